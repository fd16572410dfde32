"""A bucket that is mounted as a folder, by a mock that behaves as Mountpoint for S3 does."""

import contextlib
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import rows, run_python, write

pytestmark = pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="FUSE is not allowed")


class Bucket:
    def __init__(self, top):
        self.objects, self.folder = top / "objects", top / "mount"
        self.objects.mkdir()
        self.folder.mkdir()
        self._first_inodes = itertools.count(100, 100)

    @contextlib.contextmanager
    def mounted(self):
        program = Path(__file__).with_name("bucket_mount.py")
        arguments = [program, self.objects, self.folder, str(next(self._first_inodes))]
        self.objects.with_suffix(".log").write_text("")
        with subprocess.Popen([sys.executable, *arguments]) as server:
            try:
                while not os.path.ismount(self.folder):
                    assert server.poll() is None
                    time.sleep(0.01)
                yield self.folder
            finally:
                server.terminate()

    def bytes_of(self, kind):
        lines = map(str.split, self.objects.with_suffix(".log").read_text().splitlines())
        return sum(int(size) for own, size in lines if own == kind)


@pytest.fixture
def bucket(tmp_path):
    return Bucket(tmp_path)


def source(seed=0):
    random = np.random.default_rng(seed)
    return [{"tokens": random.integers(10**6, 2 * 10**6, 500).tolist()} for _ in range(1000)]


@pytest.mark.parametrize("name", ["a.tfrecord", "a.jsonl"])
def test_what_one_mount_has_cached_serves_the_next(bucket, tmp_path, name):
    hr.convert(source(), bucket.objects / name)
    read = []
    for _ in range(2):
        with bucket.mounted() as folder:
            assert len(hr.open(folder / name).cache(tmp_path / "copy.hrp")) == 1000
            read.append(bucket.bytes_of("read"))
    assert read[1] < 500_000 < 1_500_000 < read[0]


def test_an_object_that_is_replaced_within_the_second_is_read_anew(bucket):
    for seed in range(2):
        os.utime(hr.convert(source(seed), bucket.objects / "a.jsonl")[0], (1, 1))
        with bucket.mounted() as folder:
            assert rows(hr.open(folder / "a.jsonl")) == source(seed)


def test_a_file_that_was_closed_may_come_back_with_another_inode(bucket):
    write(bucket.objects / "a.tfrecord", source()[:100], shards=50)
    code = """if True:
        import pathlib, resource, sys, headrace as hr
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        dataset = hr.open(sys.argv[1])
        pathlib.Path(sys.argv[2]).touch()
        print(dataset[-1]["tokens"].tolist())"""
    with bucket.mounted() as folder:
        printed = run_python(code, folder, bucket.objects.with_suffix(".renumbered"))
    assert printed == f"{source()[99]['tokens']}\n"


def test_output_is_refused_before_anything_is_written(bucket, tmp_path):
    records = hr.open(write(bucket.objects / "a.tfrecord", source()))
    with bucket.mounted() as folder:
        for attempt in (
            lambda: hr.convert(records, folder / "b.hrp"),
            lambda: hr.convert(source(), folder / "b.hrp", shards=2),
            lambda: records.map(lambda batch: batch, folder / "b.hrp"),
            lambda: records.cache(folder / "b.hrp"),
            lambda: hr.RecordWriter(folder / "b.tfrecord"),
        ):
            with pytest.raises(OSError, match=r"cannot be renamed here.*s3://"):
                attempt()
        assert bucket.bytes_of("write") == 0
        assert os.listdir(folder) == ["a.tfrecord"]
        write(folder / "b.tfrecord", source(), atomic=False)
    assert rows(hr.open(bucket.objects / "b.tfrecord")) == source()


def test_a_cache_folder_there_is_done_without(bucket, tmp_path, monkeypatch):
    path = write(tmp_path / "a.tfrecord", source())
    with bucket.mounted() as folder:
        monkeypatch.setenv("HEADRACE_CACHE", str(folder))
        assert len(hr.open(path)) == 1000
        assert os.listdir(folder) == []
