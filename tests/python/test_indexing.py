"""The index pass over files large enough for threads to enter them in the middle."""

import os
import struct

import numpy as np
import pytest

import headrace as hr
from support import reads_during, tfrecord_header, write

MEGABYTE = 1 << 20


@pytest.mark.parametrize("threads", [1, 3])
def test_records_within_a_payload_are_not_taken_for_the_files_own(tmp_path, threads):
    inner = write(tmp_path / "inner", [b"inner" * 20] * 40_000).read_bytes()
    expected = [inner, b"", inner + b"tail", b"short", inner[:-7], inner]
    path = write(tmp_path / "a.tfrecord", expected)
    assert [row["record"] for row in hr.open(path, payload="raw", threads=threads)] == expected


@pytest.mark.parametrize("name", ["a.tfrecord", "a.rec"])
def test_records_of_any_size_are_each_indexed_once(tmp_path, name):
    rng = np.random.default_rng(0)
    frame = 16 if name == "a.tfrecord" else 8
    # The second starts where a thread's range does, and the fourth covers a whole range.
    sizes = [6 * MEGABYTE - frame, 0, 5, 14 * MEGABYTE, *rng.integers(0, 90_000, 300)]
    expected = [rng.bytes(size) for size in sizes]
    dataset = hr.open(write(tmp_path / name, expected), payload="raw", threads=3)
    assert dataset.take(range(len(dataset)))["record"].tolist() == expected


def test_a_length_within_a_payload_is_not_read_on_trust(tmp_path):
    path = write(tmp_path / "a.tfrecord", [tfrecord_header(1 << 30) * 8000] * 1000)
    size, _ = reads_during(lambda: len(hr.open(path, payload="raw", threads=2)))
    assert size < 4 * path.stat().st_size


@pytest.mark.parametrize("name", ["a.tfrecord", "a.rec"])
def test_a_record_that_covers_many_ranges_is_not_searched_by_each(tmp_path, name):
    path = write(tmp_path / name, [b"", bytes(120 * MEGABYTE), b""])
    size, _ = reads_during(lambda: len(hr.open(path, payload="raw", threads=1)))
    assert size < 4 * path.stat().st_size


@pytest.mark.parametrize("record", [6143, 6144, 6145, 12_999])
@pytest.mark.parametrize("place", [0, 500])
def test_the_first_fault_is_numbered_whichever_thread_met_it(tmp_path, record, place):
    path = write(tmp_path / "a.tfrecord", [struct.pack("<H", i) * 504 for i in range(13_000)])
    with path.open("r+b") as file:
        for offset in record * 1024 + place, os.path.getsize(path) - 1:
            os.pwrite(file.fileno(), b"\xee", offset)
    with pytest.raises(hr.DataError, match=f"record {record} at byte {record * 1024}: "):
        len(hr.open(path, threads=3))
