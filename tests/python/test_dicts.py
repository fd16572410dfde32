"""An iterable of dicts as the source of `convert`."""

import types

import numpy as np
import pytest

import headrace as hr
from every_type import every_type, exactly
from support import rows


@pytest.fixture
def read(tmp_path):
    return lambda dicts, name="out.hrp": hr.open(hr.convert(dicts, tmp_path / name))


def test_the_rows_of_a_data_set_keep_every_type(tmp_path, read):
    dataset, _ = every_type(tmp_path / "a.hrp")
    back = read(iter(dataset))
    assert back.schema == dataset.schema
    assert exactly(rows(back)) == exactly(rows(dataset))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([True, False], hr.Feature("bool")),
        ([1, 2**63], hr.Feature("uint64")),
        ([0.1, 1], hr.Feature("float64")),
        (["é", np.str_("a")], hr.Feature("string")),
        ([b"a", bytearray(b"b")], hr.Feature("bytes")),
        ([np.array(["a", "b"])], hr.Feature("string", (2,))),
        ([range(2), (3, 4)], hr.Feature("int64", (2,))),
        ([np.ones(2, "u1"), np.ones(3, "u2"), []], hr.Feature("uint16", (None,))),
        (
            [np.ones((2, 3), ">f4"), None, np.ones((3, 0), "f4").T],
            hr.Feature("f4", (None, 3), True),
        ),
    ],
)
def test_the_type_is_the_narrowest_that_holds_all_values(read, values, kind):
    dataset = read({"x": value} for value in values)
    assert dataset.schema == {"x": kind}
    for row, value in zip(dataset, values, strict=True):
        assert np.array(row["x"]).tolist() == np.array(value).tolist() or row["x"] == value


def test_inner_mappings_become_dotted_columns(read):
    dicts = [{"a": None}, types.MappingProxyType({"a": types.MappingProxyType({"b": 1})})]
    assert rows(read(dicts)) == [{"a.b": None}, {"a.b": 1}]


def test_python_floats_are_rounded_only_for_examples(read):
    assert read([{"x": 0.1}], "a.tfrecord")[0]["x"] == np.float32(0.1)
    with pytest.raises(hr.DataError, match="float32 cannot hold"):
        read([{"x": np.float64(0.1)}], "a.tfrecord")


def test_an_array_that_is_filled_again_is_read_each_time(read):
    def dicts(reused):
        for i in range(20):
            reused[:] = i
            yield {"x": reused}

    dataset = read(dicts(np.empty((300, 300, 3), np.uint16)))
    assert dataset.take(np.arange(20))["x"][:, -1, -1, -1].tolist() == list(range(20))


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        ({"x": "a"}, hr.DataError, 'record 1: column "x": found string'),
        ({"x": 2**64}, hr.DataError, 'record 1: column "x": no 64-bit integer holds'),
        ({"x": {1}}, TypeError, 'column "x": expected a number'),
        ({"x": np.ma.array([1])}, TypeError, 'column "x": .*MaskedArray'),
        ({1: 1}, TypeError, "name must be a str"),
        ([1], TypeError, "expected a dict, got list"),
    ],
)
def test_a_row_that_does_not_fit_is_named(tmp_path, read, second, error, message):
    with pytest.raises(error, match=message):
        read([{"x": 1}, second])
    assert not list(tmp_path.iterdir())
