"""Dataset.cache, in RAM and at a path."""

import os
import pathlib
import pickle
import subprocess
import sys

import pytest

import headrace as hr
from support import rows, write


def records(count, first=0):
    return [
        {"id": i, "tokens": list(range(i % 9)), "name": b"n%d" % i, "weight": i % 2 * 0.5 or None}
        for i in range(first, first + count)
    ]


def identity(path):
    status = path.stat()
    return status.st_ino, status.st_ctime_ns


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "a.tfrecord", records(3000))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "caches").mkdir()
    return tmp_path / "caches" / "a.hrp"


@pytest.fixture(params=["ram", "path"])
def memory(request, path):
    return "ram" if request.param == "ram" else path


def test_a_cache_is_the_same_data_set_without_its_files(source, memory, tmp_path):
    dataset = hr.open(source, defaults={"weight": 1.0})[::-3]
    expected, schema = rows(dataset), dataset.schema
    order = next(iter(dataset.batches(64, shuffle=True)))["id"].tolist()
    windows = rows(dataset.windows("tokens", 16))
    cached = dataset.cache(memory)
    source.write_bytes(b"")

    assert cached.schema == schema
    assert rows(cached) == expected
    assert next(iter(cached.batches(64, shuffle=True)))["id"].tolist() == order
    assert rows(cached.windows("tokens", 16)) == windows
    pieces = pickle.loads(pickle.dumps(cached.splits(3)))
    assert [row for piece in pieces for row in rows(piece)] == expected
    assert rows(cached[5:9].cache("ram")) == expected[5:9]
    out = hr.convert(cached[:9], tmp_path / "out.rec", columns=["id"])
    assert rows(hr.open(out)) == [{"id": row["id"]} for row in expected[:9]]


def test_no_rows_and_windows_can_be_cached(source, memory):
    for dataset in (hr.open(source)[:0], hr.open(source).windows("tokens", 16, 5)):
        cached = pickle.loads(pickle.dumps(dataset.cache(memory)))
        assert (cached.schema, rows(cached)) == (dataset.schema, rows(dataset))


def test_a_cache_in_ram_is_compressed_and_one_at_a_path_pickles_small(source, path):
    assert 5000 < len(pickle.dumps(hr.open(source).cache("ram"))) < source.stat().st_size / 3
    assert len(pickle.dumps(hr.open(source).cache(path))) < 1000


def test_a_cache_in_ram_grows_past_its_first_pages(tmp_path):
    blobs = [os.urandom(1 << 20) for _ in range(40)]
    cached = hr.open(write(tmp_path / "a", blobs)).cache("ram")
    assert [row["record"] for row in cached] == blobs


def test_the_file_is_used_again_until_anything_changes(source, path):
    hr.open(source).cache(path)
    built = identity(path)
    assert len(hr.open(source, threads=3).cache(str(path))) == 3000
    assert identity(path) == built

    first = hr.open(source).cache(path)
    for dataset in (
        hr.open(source)[:10],
        hr.open(source)[10:20],
        hr.open(source, columns=["id"])[10:20],
        hr.open(source, defaults={"weight": 1.0})[10:20],
        hr.open(source, defaults={"weight": 2.0})[10:20],
        hr.open(source)[:10].cache("ram"),
        hr.open(source)[10:20].cache("ram"),
    ):
        assert rows(dataset.cache(path)) == rows(dataset)
    assert rows(first) == rows(hr.open(source))
    assert os.listdir(path.parent) == [path.name]


def test_a_source_that_changes_under_the_same_size_and_time_is_noticed(tmp_path, path):
    for value in (1, 2):
        source = write(tmp_path / "a", [{"x": value}])
        os.utime(source, (0, 0))
        assert hr.open(source).cache(path)[0]["x"] == value


def test_a_changed_image_or_megatron_index_is_noticed(tmp_path, path):
    (tmp_path / "images/cat").mkdir(parents=True)
    for content in (b"one", b"other"):
        (tmp_path / "images/cat/a.jpg").write_bytes(content)
        assert hr.open(tmp_path / "images").cache(path)[0]["image"] == content

    hr.convert([{"tokens": [1, 2]}, {"tokens": [3]}], tmp_path / "a.bin")
    hr.convert([{"tokens": [1]}, {"tokens": [2, 3]}], tmp_path / "b.bin")
    assert hr.open(tmp_path / "a.bin").cache(path)[0]["tokens"].tolist() == [1, 2]
    (tmp_path / "b.idx").replace(tmp_path / "a.idx")
    assert hr.open(tmp_path / "a.bin").cache(path)[0]["tokens"].tolist() == [1]


def test_only_a_cache_or_an_empty_file_is_ever_replaced(source, path, tmp_path):
    path.touch()
    cached = hr.open(source).cache(path)
    (copy,) = hr.convert(cached, tmp_path / "copy.hrp")
    for taken in (source, copy):
        before = taken.read_bytes()
        with pytest.raises(ValueError, match="is not a whole cache"):
            hr.open(source)[:5].cache(taken)
        assert taken.read_bytes() == before
    with pytest.raises(ValueError, match="is an input"):
        cached[:5].cache(path)


def test_a_failed_build_leaves_nothing(source, path):
    dataset = hr.open(source, schema={"id": hr.Feature("int8")})
    with pytest.raises(hr.DataError, match="int8"):
        dataset.cache(path)
    assert os.listdir(path.parent) == []
    with pytest.raises(FileNotFoundError):
        hr.open(source).cache(path / "nowhere" / "a.hrp")


def test_a_bare_word_is_not_taken_for_a_path(source, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(ValueError, match='unknown memory "RAM"'):
        hr.open(source).cache("RAM")
    hr.open(source).cache(pathlib.Path("ram"))
    assert os.listdir() == ["ram"]


RANK = """
import os, sys
import headrace as hr
dataset = hr.open(sys.argv[1])
print(len(dataset), flush=True)
cached = dataset.cache(sys.argv[2])
assert cached[2999]["id"] == 2999
print(*{line.split()[4] for line in open("/proc/self/maps") if sys.argv[2] in line})
"""
HOLDER = """
import fcntl, sys
marker = open(sys.argv[1], "w")
fcntl.flock(marker, fcntl.LOCK_EX)
print("held", flush=True)
sys.stdin.read()
"""


def test_ranks_outlive_a_killed_builder_build_once_and_map_one_file(tmp_path, path):
    source = write(tmp_path / "a", ({"id": i, "blob": os.urandom(200)} for i in range(3000)))

    def start(code, *arguments):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        assert process.stdout.readline()
        return process

    with start(HOLDER, path.with_name(".a.hrp.lock")) as builder:
        ranks = [start(RANK, source, path) for _ in range(3)]
        assert not path.exists()
        builder.kill()
    mapped = [rank.communicate(timeout=60)[0].strip() for rank in ranks]
    assert mapped == [str(path.stat().st_ino)] * 3
    assert os.listdir(path.parent) == [path.name]
