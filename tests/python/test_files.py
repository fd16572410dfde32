"""Finding files, telling what they are, and the index cache."""

import gzip
import io
import os
import signal
import subprocess
import sys
import tarfile
import time
import zipfile

import pytest

import headrace as hr
from support import open_outputs, rows, run_python, write


def ids(paths):
    return [row["id"] for row in hr.open(paths)]


@pytest.fixture
def shards(tmp_path):
    return [write(tmp_path / f"x-{i:05}-of-00003.tfrecord", [{"id": i}]) for i in (0, 1, 2)]


def test_folders_globs_and_shard_sets_are_sorted_and_a_list_keeps_its_order(tmp_path, shards):
    for name in ("_SUCCESS", ".x.crc", "meta.json", "x.idx"):
        (tmp_path / name).write_text("not data")
    for paths in (tmp_path, tmp_path / "*", f"{tmp_path}/x@3.tfrecord", os.fsencode(tmp_path)):
        assert ids(paths) == [0, 1, 2]
    assert ids([shards[2], shards[0], shards[2]]) == [2, 0, 2]


def test_a_path_that_exists_is_never_a_glob(tmp_path):
    write(tmp_path / "a1", [{"id": 1}])
    assert ids(write(tmp_path / "a[1]", [{"id": 2}])) == [2]


@pytest.mark.parametrize("name", ["absent.tfrecord", "absent-*", "absent@2"])
def test_a_path_that_names_nothing_is_an_error_at_once(tmp_path, name):
    with pytest.raises(FileNotFoundError, match="absent"):
        hr.open(tmp_path / name)


def test_a_gap_in_a_numbered_set_is_named(tmp_path, shards):
    shards[1].unlink()
    with pytest.warns(UserWarning, match=r"found 2 of 3 shards; missing 00001$"):
        assert ids(tmp_path / "x-*") == [0, 2]


def test_a_stray_file_in_a_folder_is_named(tmp_path, shards):
    (tmp_path / "notes").write_text("to do\n")
    with pytest.raises(hr.DataError, match=r"notes: byte 0: .*found text"):
        hr.open(tmp_path)


def archive(kind):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as file:
            file.writestr("a", "b")
    else:
        with tarfile.open(fileobj=data, mode="w") as file:
            file.addfile(tarfile.TarInfo("a"))
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE HTML>\r\n<title>404</title>", "HTML page"),
        (archive("zip"), "zip archive"),
        (archive("tar"), "tar archive"),
        (bytes(4096), "zeros"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_called_what_it_is(tmp_path, content, kind):
    path = tmp_path / "train.tfrecord"
    path.write_bytes(content)
    with pytest.raises(hr.DataError, match=kind) as raised:
        hr.open(path)
    assert (raised.value.path, raised.value.offset) == (str(path), 0)


@pytest.mark.parametrize("size", [376, 40_056, 559_903])
def test_a_plain_file_that_starts_like_a_compressed_one_is_read(tmp_path, size):
    assert hr.records(write(tmp_path / "a", [bytes(size)]))[0] == bytes(size)


def test_records_before_damage_are_served_at_once_with_no_index(tmp_path, cache):
    path = write(tmp_path / "a", ({"id": i, "pad": bytes(1000)} for i in range(10_000)))
    os.truncate(path, path.stat().st_size - 1)
    dataset = hr.open(path, schema={"id": hr.Feature("int64")})
    assert next(iter(dataset.batches(3)))["id"].tolist() == [0, 1, 2]
    assert next(iter(dataset)) == {"id": 0}
    whole = []
    with pytest.raises(hr.DataError, match=r"record 9999 .*cut short"):
        whole.extend(iter(hr.records(path)))
    assert len(whole) == 9999
    with pytest.raises(hr.DataError, match=r"record 9999 .*cut short"):
        len(dataset)
    assert not list(cache.iterdir())


def test_the_index_is_cached_and_rebuilt_when_its_file_changes(tmp_path, cache):
    path = write(tmp_path / "a", [{"id": 1}])
    assert ids(path) == [1]
    (index,) = cache.iterdir()
    inode = index.stat().st_ino
    assert ids(path) == [1]
    assert index.stat().st_ino == inode

    before = path.stat()
    write(path, [{"no": 2}])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert rows(hr.open(path)) == [{"no": 2}]
    assert list(cache.iterdir()) == [index]


def test_entries_that_were_long_unused_go_when_a_new_one_is_made(tmp_path, cache):
    unused = ["0" * 16 + ".hri", f"{'1' * 16}-{'2' * 16}.copy"]
    others = ["train.hri", "3" * 16, "3" * 16 + ".hri"]  # data and sidecars
    others += ["2024-01-01-120000.copy", "5" * 16 + ".copy", "6" * 17 + ".hri"]
    read = "4" * 16 + ".hri"
    for name in [*unused, *others, read]:
        (cache / name).touch()
        os.utime(cache / name, (os.stat(cache).st_mtime if name == read else 0, 0))
    run_python(
        "import sys, headrace; len(headrace.open(sys.argv[1]))", write(tmp_path / "a", [b""])
    )
    left = set(os.listdir(cache))
    assert left > {*others, read}
    assert not left & set(unused)


def test_a_cache_that_cannot_be_written_is_done_without(shards, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(shards[0] / "below-a-file"))
    assert ids(shards) == [0, 1, 2]


def test_processes_that_index_at_once_all_work_even_if_one_is_killed(tmp_path, cache):
    records = write(tmp_path / "a", ({"id": i, "pad": bytes(100_000)} for i in range(100)))
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(records.read_bytes()) * 50)  # about a second's work
    code = "import sys, headrace as hr; print(hr.open(sys.argv[1])[-1]['id'])"
    command = [sys.executable, "-c", code, path]
    victim = subprocess.Popen(command)
    while not open_outputs(victim, f"{cache}/"):
        assert victim.poll() is None
        time.sleep(0.001)
    victim.send_signal(signal.SIGSTOP)
    others = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    while others[0].poll() is None and not open_outputs(others[0], f"{cache}/"):
        time.sleep(0.001)
    victim.kill()
    assert victim.wait() == -signal.SIGKILL
    assert [process.communicate()[0].strip() for process in others] == [b"99"] * 3
    assert [index.suffix for index in cache.iterdir()] == [".hri"]


def test_a_name_that_is_not_utf8_works_and_is_escaped_in_messages(tmp_path):
    path = write(tmp_path / os.fsdecode(b"\xff\x1b"), [{"id": 1}])
    assert ids(path) == [1]
    os.truncate(path, 20)
    with pytest.raises(hr.DataError, match=r"\\xff\\x1b") as raised:
        ids(path)
    assert raised.value.path == str(path)
