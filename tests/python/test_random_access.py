"""Rows of record files in any order: small ones through mappings, and compressed ones."""

import gc
import os
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import reads_during, refusal, run_python, write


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


@pytest.mark.parametrize(("before", "is_kept"), [(range(1, 1200), True), ([7], False)])
def test_what_is_inflated_on_the_way_to_a_row_is_kept_only_after_a_run(tmp_path, before, is_kept):
    expected = payloads([1000] * 2500)
    dataset = open_raw(write(tmp_path / "a.tfrecord.gz", expected))
    take(dataset, before)
    assert take(dataset, [2499]) == expected[2499:]
    earlier = []
    size, _ = reads_during(lambda: earlier.extend(take(dataset, range(2400, 2499))))
    assert earlier == expected[2400:2499]
    assert (size < 10_000) == is_kept


def test_no_mapping_takes_from_a_limited_address_space(tmp_path):
    path = write(tmp_path / "a.tfrecord", payloads([100] * 4000))
    call = "hr.open(path).take(range(0, 4000, 2)); print(path in open('/proc/self/maps').read())"
    assert refusal(call, path) == "False\n"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the call's number is x86-64's")
def test_a_sandbox_that_refuses_to_gather_is_asked_once(tmp_path):
    code = """if True:
        import ctypes, struct, sys, headrace as hr
        prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
        def answer_process_vm_writev(action):
            steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 311), (6, 0, 0, action), (6, 0, 0, 0x7FFF0000)]
            code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
            assert prctl(38, word(1), word(0), word(0), word(0)) == 0  # no new privileges
            assert prctl(22, word(2), struct.pack("HP", 4, ctypes.addressof(code))) == 0
        dataset = hr.open(sys.argv[1], threads=1)
        for action in 0x50001, 0x80000000:  # EPERM, then death
            answer_process_vm_writev(action)
            print(dataset.take(range(0, 4000, 2))["id"].sum())"""
    path = write(tmp_path / "a.tfrecord", ({"id": i} for i in range(4000)))
    assert run_python(code, path) == "3998000\n" * 2


@pytest.fixture
def blobs(tmp_path):
    """A pack of values on both sides of the size from which they are read, and not mapped."""
    random = np.random.default_rng(0)
    values = [random.bytes(size) for size in random.choice([0, 9, 5000, 17_000, 200_000], 60)]
    return hr.convert(({"x": value} for value in values), tmp_path / "a.hrp")[0], values


@pytest.mark.parametrize("mmap", [True, False])
def test_long_and_short_values_of_a_pack_come_in_order_though_it_is_replaced(blobs, mmap):
    path, values = blobs
    dataset = hr.open(path, mmap=mmap)
    hr.convert([{"x": b"other"}], path)
    order = np.random.default_rng(1).integers(len(values), size=200)
    taken = []
    size, _ = reads_during(lambda: taken.extend(dataset.take(order)["x"].tolist()))
    assert taken == [values[i] for i in order]
    assert size > sum(len(value) for value in taken if len(value) > 16_384)


def test_a_long_value_of_a_mapped_pack_is_checked_at_every_read(blobs):
    path, values = blobs
    row = max(range(len(values)), key=lambda i: len(values[i]))
    dataset = hr.open(path)
    assert dataset[row]["x"] == values[row]
    stored = path.read_bytes()
    at = max(stored.find(values[row][start : start + 16]) for start in (100_000, 100_100))
    with path.open("r+b") as file:
        file.seek(at)
        file.write(bytes([stored[at] ^ 1]))
    with pytest.raises(hr.DataError, match=f"byte {at // 4096 * 4096}: chunk CRC"):
        dataset[row]
