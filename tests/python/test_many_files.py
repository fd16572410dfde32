"""More shards than the process has descriptors or mappings, and ranks that open them together."""

import fcntl
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import cli, rows, run_python, write

MANY = 1500


def shard_rows(shard):
    return [{"id": 10 * shard + i} for i in range(shard % 3)]


def write_many(folder, name=lambda shard: f"{shard:04}.tfrecord"):
    folder.mkdir()
    for shard in range(MANY):
        write(folder / name(shard), shard_rows(shard), atomic=False)
    return [row for shard in range(MANY) for row in shard_rows(shard)]


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def stamps(cache):
    return {path.name: path.stat().st_mtime_ns for path in cache.iterdir()}


def test_many_record_files_share_a_few_indexes(tmp_path, cache):
    def name(shard):
        return f"{shard:04}.tfrecord" + (".gz" if 700 <= shard < 720 else "")

    expected = write_many(tmp_path / "data", name)
    assert cli("index", tmp_path / "data/0005.tfrecord").returncode == 0
    assert rows(hr.open(tmp_path / "data")[::-1]) == expected[::-1]
    built = stamps(cache)
    assert len(built) < 30
    dataset = hr.open(tmp_path / "data")
    assert [row for split in dataset.splits(7) for row in rows(split)] == expected
    assert stamps(cache) == built

    # Saved states must not notice how the files were indexed.
    whole = hr.open(write(tmp_path / "whole.tfrecord", expected))
    assert dataset.batches(1).state_dict() == whole.batches(1).state_dict()


def test_a_changed_or_added_file_costs_only_its_own_bundle(tmp_path, cache):
    expected = write_many(tmp_path / "data")
    len(hr.open(tmp_path / "data"))
    for name, position in (("0000.tfrecord", 0), ("0001a.tfrecord", 2)):
        built = stamps(cache)
        write(tmp_path / "data" / name, [{"id": -1}])
        expected.insert(position, {"id": -1})
        assert rows(hr.open(tmp_path / "data")) == expected
        assert 1 <= len(stamps(cache).items() - built.items()) <= 2


def test_damage_in_a_bundle_is_named_by_its_file(tmp_path):
    expected = write_many(tmp_path / "data")
    for shard in (302, 1001):
        flip(tmp_path / f"data/{shard:04}.tfrecord", 15)
        expected.remove({"id": 10 * shard})
    for _ in ("built", "cached"):
        dataset = hr.open(tmp_path / "data", on_damage="skip")
        assert rows(dataset) == expected
        assert [Path(each.path).stem for each in dataset.damage] == ["0302", "1001"]
        with pytest.raises(hr.DataError, match=r"0302\.tfrecord: record 0"):
            len(hr.open(tmp_path / "data"))


def test_verify_caches_no_small_file_and_drops_the_bundle_of_a_damaged_one(tmp_path, cache):
    write_many(tmp_path / "data")
    len(hr.open(tmp_path / "data"))
    built = stamps(cache)
    assert cli("verify", tmp_path / "data").returncode == 0
    # A hash of each path decides where bundles end, so a file may have an index to itself.
    # `verify` writes such an index again, which changes its time but not its name.
    verified = stamps(cache)
    assert verified.keys() == built.keys()
    assert all(verified[name] == built[name] for name in built if name.endswith(".bundle"))
    flip(tmp_path / "data/0302.tfrecord", 15)
    assert cli("verify", tmp_path / "data/0302.tfrecord").returncode == 1
    assert len(stamps(cache)) == len(built) - 1


def test_a_damaged_bundle_is_built_again(tmp_path, cache):
    expected = write_many(tmp_path / "data")
    len(hr.open(tmp_path / "data"))
    for place in (0.5, 0.99):
        for path in cache.iterdir():
            flip(path, int(path.stat().st_size * place))
        assert rows(hr.open(tmp_path / "data")) == expected


@pytest.mark.parametrize("extension", [".hrp", ".npy", ".arrow"])
def test_shards_beyond_the_limit_of_mappings_are_read(tmp_path, extension):
    import pyarrow as pa

    values = np.random.default_rng(0).integers(2**62, size=5000)
    first = tmp_path / f"a{extension}"
    if extension == ".arrow":
        with pa.ipc.new_file(first, pa.schema({"x": pa.int64()})) as file:
            file.write_table(pa.table({"x": values}))
    elif extension == ".npy":
        np.save(first, values)
    else:
        hr.convert(({"x": value} for value in values), first)
    count = int(Path("/proc/sys/vm/max_map_count").read_text()) + 100
    if count > 100_000:
        pytest.skip("this machine allows too many mappings to use them up quickly")
    code = """if True:
        import sys, headrace as hr
        dataset = hr.open([sys.argv[1]] * int(sys.argv[2]), threads=4)
        (last,) = dataset[-1].values()
        print(len(dataset), last, next(iter(dataset.batches(64, shuffle=True))).num_rows)"""
    assert run_python(code, first, count) == f"{5000 * count} {values[-1]} 64\n"


@pytest.mark.parametrize("extension", [".hrp", ".bin", "tokens", "documents"])
def test_a_split_carries_and_opens_only_its_own_shards(tmp_path, extension):
    (folder := tmp_path / "data").mkdir()
    options = {"tokens": {"dtype": "uint16"}, "documents": {"dtype": "uint16", "eos": 0}}
    if extension in options:
        for shard in range(120):
            np.array([shard + 1, 0, 7, 7][: shard % 5], "u2").tofile(folder / f"{shard:03}.bin")
    else:
        source = ({"tokens": [i] * (1 + i % 4)} for i in range(500))
        hr.convert(source, folder / f"a{extension}", shards=120)
    dataset = hr.open(folder, **options.get(extension, {}))
    expected, splits = rows(dataset), dataset.splits(12)
    pickles = [pickle.dumps(split) for split in splits]
    assert sum(map(len, pickles)) < 2 * len(pickle.dumps(dataset))
    assert [row for each in pickles for row in rows(pickle.loads(each))] == expected
    sorted(folder.iterdir())[-1].unlink()
    assert rows(pickle.loads(pickles[0])) == expected[: len(splits[0])]


@pytest.mark.parametrize("extension", [".hrp", ".bin"])
def test_a_state_of_a_split_is_that_of_the_same_slice(tmp_path, extension):
    source = ({"tokens": [i]} for i in range(100))
    dataset = hr.open(hr.convert(source, tmp_path / f"a{extension}", shards=7))
    split = pickle.loads(pickle.dumps(dataset.splits(4)[2]))
    assert split.batches(5).state_dict() == dataset[50:75].batches(5).state_dict()


RANK = """if True:
    import sys, headrace as hr
    from support import reads_during
    dataset = hr.open(sys.argv[1], threads=1)
    print(flush=True)
    input()
    print(reads_during(lambda: len(dataset))[0], len(dataset))"""


def start_rank(folder):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", RANK, folder], env=environment, **pipes)


def release(ranks):
    for rank in ranks:
        rank.stdout.readline()
    for rank in ranks:
        print(file=rank.stdin, flush=True)


@pytest.mark.parametrize("shards", [1, 8])
def test_ranks_read_each_file_once_between_them(tmp_path, shards):
    (folder := tmp_path / "data").mkdir()
    write(folder / "a.tfrecord", [{"x": bytes(20_000)}] * 2000, shards=shards)
    ranks = [start_rank(folder) for _ in range(4)]
    release(ranks)
    read, counts = zip(*(map(int, rank.communicate()[0].split()) for rank in ranks), strict=True)
    assert counts == (2000,) * 4
    assert 40e6 < sum(read) < 60e6


def test_a_rank_indexes_the_other_files_first_and_takes_over_from_one_that_dies(tmp_path, cache):
    (folder := tmp_path / "data").mkdir()
    write(folder / "a.tfrecord", [{"x": i} for i in range(30)], shards=3)
    len(hr.open(min(folder.iterdir())))
    (index,) = cache.iterdir()
    index.unlink()
    # A process that dies leaves its lock file, and closes it.
    with (cache / f".{index.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rank = start_rank(folder)
        release([rank])
        deadline = time.monotonic() + 60
        while len(list(cache.glob("*.hri"))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert not index.exists()
    assert rank.communicate()[0].split()[1] == "30"
    assert len(list(cache.iterdir())) == 3
