"""Reading files of which the page cache holds nothing."""

import os
import resource
import time

import numpy as np
import pytest

import headrace as hr

LENGTH = 1000


def drop_pages(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.fixture(scope="module")
def tokens():
    return np.random.default_rng(0).integers(1 << 30, size=(8000, LENGTH), dtype=np.int32)


@pytest.mark.parametrize("name", ["a.hrp", "a.tfrecord", "a.bin"])
def test_scattered_rows_are_asked_for_together_and_little_else_is_read(tmp_path, tokens, name):
    schema = {"tokens": hr.Feature("int32", (None,))}
    path = hr.convert(({"tokens": row} for row in tokens), tmp_path / name, schema=schema)[0]
    indices = np.random.default_rng(1).permutation(len(tokens))[:64]
    hr.open(path).take(indices)  # which builds the index, and loads our own code
    drop_pages(path)
    before = resource.getrusage(resource.RUSAGE_SELF)
    dataset = hr.open(path)
    assert len(dataset) == len(tokens)
    time.sleep(0.002)  # the counters of disk reads are looked at once a millisecond
    opened = resource.getrusage(resource.RUSAGE_SELF)
    if opened.ru_inblock == before.ru_inblock:
        pytest.skip("this file system keeps its pages")
    column = dataset.take(indices)["tokens"]
    after = resource.getrusage(resource.RUSAGE_SELF)
    values = column.values if isinstance(column, hr.Ragged) else column
    np.testing.assert_array_equal(values.reshape(-1, LENGTH), tokens[indices])
    # Left to itself, the kernel takes a fault for each row, and may read far around it.
    assert after.ru_majflt - opened.ru_majflt < len(indices) / 4
    assert 512 * (after.ru_inblock - opened.ru_inblock) < path.stat().st_size / 4
