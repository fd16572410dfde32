"""Rows of record files in any order: small ones through mappings, and compressed ones."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import reads_during, write


def payloads(sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.bytes(size) for size in sizes]


def open_raw(paths, **options):
    return hr.open(paths, payload="raw", **options)


def take(dataset, rows):
    return dataset.take(rows)["record"].tolist()


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


def test_rows_of_any_size_come_whole_from_files_of_any_kind(tmp_path):
    rng = np.random.default_rng(1)
    parts = {
        "tiny-rows.tfrecord": payloads(rng.integers(0, 9, 6000)),
        "mixed-rows.tfrecord": payloads(rng.choice([5, 900, 8176, 8177, 70_000], 200)),
        "small-file.tfrecord": payloads([10] * 50),
        "compressed.tfrecord.gz": payloads([300] * 100),
    }
    dataset = open_raw([write(tmp_path / name, part) for name, part in parts.items()])
    expected = [payload for part in parts.values() for payload in part]
    for rows in rng.integers(0, len(expected), 9000), rng.permutation(6000):
        assert take(dataset, rows) == [expected[row] for row in rows]


@pytest.mark.parametrize("name", ["a.tfrecord", "a.rec"])
@pytest.mark.parametrize("mmap", [True, False])
def test_small_rows_take_no_read_each_unless_mapping_is_refused(tmp_path, name, mmap):
    expected = payloads([100] * 4000)
    path = write(tmp_path / name, expected)
    dataset = open_raw(path, mmap=mmap)
    assert take(dataset, [7]) == [expected[7]]
    assert not is_mapped(path)
    _, calls = reads_during(lambda rows=range(0, 4000, 2), of=dataset: take(of, rows))
    assert (calls < 100) == is_mapped(path) == mmap
    del dataset
    gc.collect()
    assert not is_mapped(path)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.rec"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file.truncate(0), "shrank"),
        (lambda file: file.truncate(200_001), "shrank"),
        (lambda file: file.truncate(file.seek(-20, os.SEEK_END)), "damaged|changed|shrank"),
        (lambda file: (file.seek(-20, os.SEEK_END), file.write(b"other")), "damaged|changed"),
    ],
    ids=["emptied", "halved", "cut within its last page", "rewritten"],
)
def test_a_file_that_changes_under_its_mapping_is_an_error(tmp_path, name, change, message):
    expected = payloads([100] * 4000)
    path = write(tmp_path / name, expected)
    dataset = open_raw(path)
    rows = range(1, 4000, 2)
    assert take(dataset, rows) == expected[1::2]
    assert is_mapped(path)
    with path.open("r+b") as file:
        change(file)
    with pytest.raises(hr.DataError, match=message):
        take(dataset, rows)


@pytest.mark.parametrize("compression", ["gzip", "snappy"])
def test_compressed_files_read_the_same_backwards_and_on_many_threads(tmp_path, compression):
    parts = [payloads(np.arange(2500) % 5 * 700, seed) for seed in range(2)]
    paths = [write(tmp_path / f"{i}.tfrecord", parts[i], compression=compression) for i in range(2)]
    dataset, expected = open_raw(paths, threads=4), parts[0] + parts[1]
    for end in range(2500, 0, -130):
        for rows in range(max(0, end - 150), end), range(2350 + end, 2500 + end):
            assert take(dataset, rows) == expected[rows.start : rows.stop]
    for rank, world_size in (0, 1), (1, 3):
        loader = dataset.batches(50, rank=rank, world_size=world_size)
        read = [payload for batch in loader for payload in batch["record"].tolist()]
        assert read == expected[rank::world_size]


def test_what_was_inflated_on_the_way_to_a_row_is_not_inflated_again(tmp_path):
    expected = payloads([1000] * 400)
    dataset = open_raw(write(tmp_path / "a.tfrecord.gz", expected))
    assert take(dataset, [399]) == expected[399:]
    earlier = []
    size, _ = reads_during(lambda: earlier.extend(take(dataset, range(399))))
    assert earlier == expected[:399]
    assert size < 10_000
