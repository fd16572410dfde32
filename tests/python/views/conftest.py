import itertools

import pytest

import headrace as hr


@pytest.fixture
def table(tmp_path):
    """Makes a data set of dicts, in a file of its own."""
    numbers = itertools.count()

    def make(records, extension="hrp", **options):
        path = tmp_path / f"{next(numbers)}.{extension}"
        return hr.open(hr.convert(records, path, **options), schema=options.get("schema"))

    return make


@pytest.fixture
def numbered(table):
    return lambda count, first=0: table({"id": first + i} for i in range(count))
