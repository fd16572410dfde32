"""Faults that users have met in other tools, each tried on every format that could have it."""

import json
import os
import pickle
import struct
import subprocess
import sys

import numpy as np
import pytest

import headrace as hr
from support import run_python, write

CODECS = ["auto", "cascaded", "zstd", "none"]
FILES = ["a.tfrecord", "a.tfrecord.gz", "a.rec", "a.bin", "a.hrp"]
EXTREMES = {
    "float32": np.array([0x7FA00001, 0xFFC12345, 0x80000000, 1, 0x7F800000], "u4").view("f4"),
    "int64": np.array([-(2**63), 2**63 - 1, -1, 0, 2**53 + 1]),
}


def store(path, *rows):
    """Rows of one column, "tokens", in the format that the name stands for."""
    return hr.convert(({"tokens": np.array(row)} for row in rows), path)[0]


@pytest.mark.parametrize("values", EXTREMES.values(), ids=EXTREMES)
def test_extreme_numbers_pass_through_every_format_and_codec_bit_for_bit(tmp_path, values):
    # Among ordinary numbers, so that the encodings which suit those are tried on them.
    values = np.concatenate([values, np.arange(3000, dtype=values.dtype) % 50, values])
    source = hr.open(store(tmp_path / "source.tfrecord", values, values[:5]))
    paths = [hr.convert(source, tmp_path / f"{i}{name}")[0] for i, name in enumerate(FILES)]
    paths += [hr.convert(source, tmp_path / f"{codec}.hrp", codec=codec)[0] for codec in CODECS]
    for name in ("b.jsonl", "b.parquet"):
        (path,) = hr.convert(source, tmp_path / name)
        paths += hr.convert(path, tmp_path / f"{name}.hrp", schema=source.schema)
    copies = {path.name: hr.open(path)[0]["tokens"] for path in paths}
    copies |= {codec: hr.compress(values, codec).decompress() for codec in CODECS}
    for compression in (None, "gzip"):
        hr.nd4j.save(tmp_path / "nd4j", values, compression=compression)
        copies[f"nd4j {compression}"] = hr.nd4j.load(tmp_path / "nd4j")
    with hr.VarLenArray(values.dtype, memory=tmp_path / "a.hrv") as array:
        copies["varlen"] = array[array.append(values)]
    if values.dtype == np.int64:
        (copies["nvcomp"],) = hr.nvcomp.decompress(hr.nvcomp.compress([values]))
    assert [name for name, copy in copies.items() if copy.tobytes() != values.tobytes()] == []


@pytest.mark.parametrize("codec", CODECS)
def test_a_buffer_and_its_values_may_lie_at_odd_addresses(codec):
    values = np.frombuffer(np.random.default_rng(0).bytes(8 * 1025 + 1), np.int64, offset=1)
    stored = memoryview(b"." + hr.compress(values, codec).to_bytes())[1:]
    assert len(stored) <= values.nbytes * 1.01 + 60
    buffer = hr.CompressedBuffer.from_bytes(stored, copy=False)
    assert (buffer.decompress() == values).all()
    assert (buffer[1000:] == values[1000:]).all()


def test_a_tfds_shard_that_is_cut_between_records_is_caught_by_its_count(tmp_path):
    shard = write(tmp_path / "d-train.tfrecord-00000-of-00001", [{"x": 1}] * 3)
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": ["3"]}]}
    (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    for size in reversed(range(shard.stat().st_size)):
        os.truncate(shard, size)
        for read in (len, lambda records: list(iter(records))):
            with pytest.raises(hr.DataError, match="cut short"):
                read(hr.records(tmp_path))


def test_megatron_offsets_astride_2_to_the_31_and_32_give_the_right_rows(tmp_path):
    lengths = [2**30 - 1, 2, 2**30 - 2, 2, 1]  # of uint16 tokens
    starts = 2 * np.cumsum([0, *lengths])
    with (tmp_path / "a.bin").open("wb") as file:  # sparse
        for row in (1, 3, 4):
            file.seek(starts[row])
            file.write(np.arange(row, row + lengths[row], dtype="u2").tobytes())
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, 5, 6)
    index = struct.pack("<5i5q6q", *lengths, *starts[:-1], *range(6))
    (tmp_path / "a.idx").write_bytes(header + index)
    assert hr.open(tmp_path / "a.bin").take([4, 1, 3])["tokens"].tolist() == [[4], [1, 2], [3, 4]]


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_seed_0_at_epoch_1_is_not_seed_1_at_epoch_0(tmp_path, shuffle):
    dataset = hr.open(write(tmp_path / "a", [{"x": 1}] * 1000))
    first, second = (
        dataset.batches(1000, shuffle=shuffle, seed=seed, epoch=1 - seed)[0].indices
        for seed in (0, 1)
    )
    assert np.mean(first == second) < 0.02


@pytest.mark.parametrize("name", FILES)
def test_thousands_of_shards_need_few_descriptors(tmp_path, name):
    (tmp_path / "one").mkdir()
    store(tmp_path / "one" / name, [1], [2, 3])
    (tmp_path / "all").mkdir()
    for path in (tmp_path / "one").iterdir():
        for i in range(2000):
            (tmp_path / "all" / f"{i:04}{path.name}").write_bytes(path.read_bytes())
    code = """if True:
        import resource, sys, headrace as hr
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        loader = hr.open(sys.argv[1], threads=4).batches(64, shuffle="blocks")
        print(sum((batch["tokens"].lengths == batch.indices % 2 + 1).sum() for batch in loader))"""
    assert run_python(code, tmp_path / "all") == "4000\n"


def test_read_only_data_and_cache_folders_serve_processes_at_once(tmp_path, cache):
    paths = [store(tmp_path / f"{i}{name}", [1], [2, 3]) for i, name in enumerate(FILES)]
    assert len(hr.open(paths[0])) == 2  # so that one index is in the cache, and the others not
    code = """if True:
        import os, sys, headrace as hr
        assert not os.access(os.path.dirname(sys.argv[1]), os.W_OK, effective_ids=True)
        print([hr.open(path)[1]["tokens"].tolist() for path in sys.argv[1:]])"""
    # Root heeds permissions only without this capability.
    obedient = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    everything = [*tmp_path.iterdir(), *cache.iterdir()]
    try:
        for path in (*everything, tmp_path, cache):
            path.chmod(0o555)
        command = [*obedient, sys.executable, "-W", "error", "-c", code, *paths]
        processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
        outputs = [process.communicate(timeout=60)[0] for process in processes]
    finally:
        for folder in (tmp_path, cache):
            folder.chmod(0o755)
    assert outputs == [f"{[[2, 3]] * len(paths)}\n"] * 4
    assert {*tmp_path.iterdir(), *cache.iterdir()} == set(everything)


@pytest.mark.parametrize("name", FILES)
def test_a_shard_replaced_by_one_of_equal_size_and_time_never_gives_wrong_rows(tmp_path, name):
    def tokens(dataset):
        return dataset.take([0, 1])["tokens"].tolist()

    path = store(tmp_path / name, [1, 2], [3, 4])
    before, stat = hr.open(path), path.stat()
    state = before.batches(1).state_dict()
    pickles = [pickle.dumps(each) for each in (before, before.splits(1)[0])]
    store(path, [3, 4], [1, 2])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size

    assert tokens(before) == [[1, 2], [3, 4]]  # it holds the earlier file open
    assert tokens(hr.open(path)) == [[3, 4], [1, 2]]
    with pytest.raises(ValueError, match="other data"):
        hr.open(path).batches(1).load_state_dict(state)
    for saved in pickles:
        with pytest.raises(hr.DataError, match="has changed"):
            pickle.loads(saved)
