"""Reading over HTTP: how many requests it takes, and servers that misbehave."""

import email.utils
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time

import aiohttp
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from web_server import WebServer

import every_format
import headrace as hr
from support import cli, rows, run_python, write

FORMATS = [".tfrecord", ".tfrecord.gz", ".rec", ".hrp", ".bin"]


@pytest.fixture
def web(tmp_path):
    (tmp_path / "site").mkdir()
    with WebServer(tmp_path / "site") as server:
        yield server


def publish(web, name, count=300, seed=0, length=50, **options):
    """The same rows as a local data set."""
    random = np.random.default_rng(seed)
    source = ({"tokens": random.integers(2**14, 2**21, length + i % 3)} for i in range(count))
    return hr.open(hr.convert(source, web.folder / name, **options))


def test_folders_globs_shard_sets_and_lists_open(web):
    expected = rows(publish(web, "a.tfrecord", shards=3))
    (web.folder / "README.md").write_text("not data")
    (web.folder / "empty.tfrecord").touch()
    listed = [f"{web.url}/a-0000{i}-of-00003.tfrecord" for i in range(3)]
    for way in ("/", "/a-*", "/a@3.tfrecord"):
        assert rows(hr.open(web.url + way)) == expected
    assert rows(hr.open(listed)) == expected
    with pytest.raises(FileNotFoundError, match=f"{web.url}/b.hrp"):
        hr.open(f"{web.url}/b.hrp")
    with pytest.raises(ValueError, match="cannot be written to"):
        hr.convert(listed, f"{web.url}/b.hrp")


def test_a_tfds_folder_opens_and_names_nothing_outside_it(web):
    (web.folder / "set").mkdir()
    write(web.folder / "set/set-train.tfrecord-00000-of-00001", [{"x": 1}])
    split = {"name": "train", "shardLengths": ["1"]}
    info = web.folder / "set/dataset_info.json"
    info.write_text(json.dumps({"name": "set", "splits": [split]}))
    assert rows(hr.open(f"{web.url}/set")) == [{"x": 1}]
    for template in ("../x", "%2E%2E/x", "x::file:///x"):
        info.write_text(json.dumps({"splits": [split | {"filepathTemplate": template}]}))
        with pytest.raises(hr.DataError, match="leads outside the folder"):
            hr.open(f"{web.url}/set")


def test_a_query_or_a_header_reaches_side_files_too(web):
    expected = rows(publish(web, "a.rec"))
    assert cli("index", web.folder / "a.rec").returncode == 0
    web.key = "key=1.5"
    with pytest.raises(PermissionError):
        hr.open(f"{web.url}/a.rec")
    assert rows(hr.open(f"{web.url}/a.rec?key=1.5")) == expected
    assert "/a.rec.hri?key=1.5" in web.requests
    options = {"headers": {"Authorization": web.key}}
    assert rows(hr.open(f"{web.url}/a.rec", storage_options=options)) == expected


@pytest.mark.parametrize("extension", [".tfrecord", ".rec", ".hrp", ".bin"])
def test_a_shuffled_batch_takes_a_few_rounds_of_requests_for_its_own_bytes(web, extension):
    local = publish(web, f"a{extension}", count=8000, length=1000, shards=2)
    if is_records := extension in (".tfrecord", ".rec"):
        assert cli("index", web.folder).returncode == 0
    remote = hr.open(f"{web.url}/a@2{extension}")
    remote[0]
    picked = np.random.default_rng(0).permutation(8000)[:48]
    web.delay = 0.2
    pairs = [(remote, local)]
    if not is_records:  # whose lengths are known only from all their bytes
        pairs.append((remote.windows("tokens", 700), local.windows("tokens", 700)))
    for view, same in pairs:
        len(view)
        web.reset()
        assert view.take(picked)["tokens"].tolist() == same.take(picked)["tokens"].tolist()
        assert 0 < 4 * web.rounds < len(web.requests) < 2 * 48
        assert sum(web.sent) < 48 * 50_000


def test_lists_that_rows_share_take_a_few_rounds_too(web):
    random = np.random.default_rng(0)
    parts = [random.bytes(2000) for _ in range(3000)]
    picks = random.integers(3000, size=(4000, 3))
    expected = [{"one": parts[a // 3], "two": [parts[b // 9], parts[c]]} for a, b, c in picks]
    hr.convert(expected, web.folder / "a.hrp")
    remote = hr.open(f"{web.url}/a.hrp")
    remote[0], remote[-1]
    picked = random.permutation(4000)[:48]
    web.delay = 0.2
    web.reset()
    assert rows(remote.__getitems__(picked)) == [expected[row] for row in picked]
    assert 0 < web.rounds < 10

    many = [{"parts": [parts[i % 600][:300] if i % 2 else b"%d" % i for i in range(70_000)]}]
    hr.convert(many, web.folder / "b.hrp")
    web.delay = 0
    web.reset()
    assert rows(hr.open(f"{web.url}/b.hrp")) == many
    assert len(web.requests) < 20


def test_nested_lists_strings_and_images_take_a_few_rounds_too(web, tmp_path):
    random = np.random.default_rng(0)
    source = ({"parts": [random.bytes(500)] * 4, "kind": "ab"[i % 2]} for i in range(9000))
    hr.convert(source, web.folder / "a.hrp", codec="none")
    for i in range(40):
        (web.folder / f"{i}.jpg").write_bytes(b"%d" % i)
    (web.folder / "a.lst").write_text("".join(f"{i}\t0\t{i}.jpg\n" for i in range(40)))
    for name in ("a.hrp", "a.lst"):
        web.delay = 0
        remote, local = hr.open(f"{web.url}/{name}"), hr.open(web.folder / name)
        picked = random.permutation(len(local))[:40]
        web.delay = 0.2
        web.reset()
        assert rows(remote.__getitems__(picked)) == rows(local.__getitems__(picked))
        assert 0 < 3 * web.rounds < len(web.requests)


@pytest.mark.parametrize("extension", FORMATS)
def test_reading_in_order_takes_few_requests_and_each_byte_once(web, extension):
    local = publish(web, f"a{extension}", count=4000, length=1000)
    remote = hr.open(f"{web.url}/a{extension}")
    for ours, theirs in zip(remote.batches(16), local.batches(16), strict=True):
        assert np.array_equal(ours["tokens"].values, theirs["tokens"].values)
    assert len(web.requests) < 60
    assert sum(web.sent) < 1.01 * sum(path.stat().st_size for path in web.folder.iterdir())


def test_an_index_is_fetched_or_built_once_for_each_version(web):
    def bytes_to_count(name):
        web.reset()
        options = {"headers": {"Authorization": os.urandom(4).hex()}}
        assert len(hr.open(f"{web.url}/{name}", storage_options=options)) == 9000
        return sum(web.sent)

    for seed in (0, 1):
        for name in ("built.tfrecord", "beside.tfrecord", "a.bin"):
            publish(web, name, count=9000, seed=seed)
            if name == "beside.tfrecord":
                assert cli("index", web.folder / name).returncode == 0
            assert 40_000 < bytes_to_count(name) < (2e6 if name == "built.tfrecord" else 3e5)
            assert bytes_to_count(name) < 25_000


@pytest.mark.parametrize("extension", [".tfrecord", ".hrp", ".bin"])
def test_an_object_that_changes_while_open_is_an_error(web, extension):
    publish(web, f"a{extension}", count=3000)
    len(hr.open(f"{web.url}/a{extension}"))
    remote = hr.open(f"{web.url}/a{extension}")
    remote[0]
    expected = rows(publish(web, f"a{extension}", count=3000, seed=1))
    with pytest.raises(hr.DataError, match="changed while it was open"):
        rows(remote)
    assert rows(hr.open(f"{web.url}/a{extension}")) == expected


def test_a_server_that_gives_no_version_serves_no_stale_index(web):
    web.has_versions = False
    for name in ("x", "y"):
        write(web.folder / "a", [{name: 1}])
        assert rows(hr.open(f"{web.url}/a")) == [{name: 1}]


@pytest.mark.parametrize("fault", ["drop", "busy", "cut", "short", "ignore range", "other range"])
@pytest.mark.parametrize("extension", FORMATS)
def test_a_fault_at_any_request_gives_the_right_rows_or_an_error(
    web, tmp_path, monkeypatch, extension, fault
):
    monkeypatch.setenv("HEADRACE_RETRIES", "0")
    expected = publish(web, f"a{extension}", count=600).take(range(300))["tokens"].tolist()

    def read(attempt):
        monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / f"cache{attempt}"))
        web.reset()
        dataset = hr.open(f"{web.url}/a{extension}", threads=1)
        return dataset.take(range(300))["tokens"].tolist()

    assert read("") == expected
    errors = 0
    for first in range(len(web.requests)):
        web.fault = lambda number, first=first: fault if first <= number <= first + 1 else None
        try:
            assert read(first) == expected
        except OSError:
            errors += 1
        web.fault = lambda number: None
        assert read(first) == expected  # nothing wrong was cached
    assert errors > 0


def test_a_failed_request_is_not_skipped_as_damage(web, monkeypatch):
    monkeypatch.setenv("HEADRACE_RETRIES", "1")
    publish(web, "a.tfrecord", count=3000)
    dataset = hr.open(f"{web.url}/a.tfrecord", on_damage="skip")
    web.fault = lambda number: "short"
    with pytest.raises(OSError, match="asked for"):
        len(dataset)
    web.fault = lambda number: None
    assert (len(dataset), dataset.damage) == (3000, [])


def test_a_server_with_no_ranges_is_named_and_the_remedy_works(web):
    expected = rows(publish(web, "a.tfrecord"))
    web.fault = lambda number: "ignore range"
    with pytest.raises(OSError, match=r"ignores requests for a range.*simplecache::"):
        hr.open(f"{web.url}/a.tfrecord")
    assert rows(hr.open(f"simplecache::{web.url}/a.tfrecord")) == expected


@pytest.mark.parametrize("cache", ["simplecache", "filecache", "blockcache"])
@pytest.mark.parametrize("extension", [".hrp", ".tfrecord"])
def test_a_url_in_one_of_fsspecs_caches_is_read_whole(web, cache, extension):
    publish(web, f"a{extension}", count=4000, length=500, shards=4)
    paths = sorted(web.folder.glob(f"*{extension}*"))
    web.delay = 0.05
    code = """if True:  # a process of its own, since blockcache leaves files open
        import sys, headrace as hr
        for paths in sys.argv[1:5], sys.argv[5:]:
            tokens = hr.open(paths).take(range(4000))["tokens"]
            print(hash(tokens.values.tobytes()))"""
    urls = [f"{cache}::{web.url}/{path.name}" for path in paths]
    remote, local = run_python(code, *urls, *paths).split()
    assert remote == local
    # fsspec asks whether a file exists by requesting it, and then downloads it.
    assert cache != "simplecache" or sum(web.sent) < 2.5 * sum(
        path.stat().st_size for path in paths
    )


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_a_cached_url_of_unknown_size_is_not_taken_for_empty(web, cache):
    publish(web, "a.tfrecord")
    web.has_lengths = False
    with pytest.raises(OSError, match="does not give this file's size"):
        hr.open(f"{cache}::{web.url}/a.tfrecord")


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_what_a_failed_download_left_in_a_cache_is_not_taken_for_the_file(web, tmp_path, cache):
    (web.folder / "a.jsonl").write_text('{"id": 1}\n' * 1000)
    options = {cache: {"cache_storage": str(tmp_path / "copies")}}
    url = f"{cache}::{web.url}/a.jsonl"
    assert len(hr.open(url, storage_options=options)) == 1000
    copy = max((tmp_path / "copies").iterdir(), key=lambda path: path.stat().st_size)
    os.truncate(copy, 5000)
    with pytest.raises(OSError, match=r"asked for \d+ bytes, but got"):
        rows(hr.open(url, storage_options=options, columns=["id"]))


@pytest.mark.parametrize("ending", ["input(); del batches", "input()", "next(batches)"])
def test_a_server_that_hangs_stops_neither_a_pass_nor_the_exit_nor_ctrl_c(web, ending):
    publish(web, "a.bin", count=4000, length=500)
    code = f"""if True:
        import sys, headrace as hr
        loader = hr.open(sys.argv[1], threads=4).batches(8, shuffle=True)
        print(len(loader), flush=True); input()
        try:
            batches = iter(loader)
            {ending}
        except KeyboardInterrupt: pass
        print("ended")"""
    command = [sys.executable, "-c", code, f"{web.url}/a.bin"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "500\n"
        web.reset()
        web.flowing.clear()
        print(file=process.stdin, flush=True)
        deadline = time.monotonic() + 30
        while len(web.requests) < 16:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        if "next" in ending:
            os.kill(process.pid, signal.SIGINT)
        assert process.communicate("\n", timeout=30) == ("ended\n", "")
    assert process.returncode == 0


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_a_process_can_exit_while_pyarrow_reads_from_a_server_that_hangs(web, name):
    table = pa.table({"id": np.random.default_rng(0).integers(2**62, size=500_000)})
    (pq.write_table if name == "a.parquet" else feather.write_feather)(table, web.folder / name)
    code = """if True:
        import sys, threading, headrace as hr
        from headrace import _pyarrow
        began = threading.Event()
        def read(file, size, real=_pyarrow._File.read):
            # pyarrow reads the footer of an Arrow file on a thread of its own.
            is_footer = threading.current_thread().name.startswith("Dummy")
            if (is_footer or size > 2**19) and not began.is_set():
                print(flush=True); input()
                file.seek(2_000_000)  # where nothing has been fetched yet
                began.set()
            return real(file, size)
        _pyarrow._File.read = read
        threading.Thread(target=lambda: hr.open(sys.argv[1])[0], daemon=True).start()
        print(began.wait())"""
    command = [sys.executable, "-c", code, f"{web.url}/{name}"]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdout.readline()
        web.flowing.clear()
        try:
            assert process.communicate("\n", timeout=30)[0] == "True\n"
        finally:
            process.kill()
    assert process.returncode == 0


def test_children_forked_during_a_pass_read_on_their_own(web):
    publish(web, "a.bin", count=4000, length=500)
    code = """if True:
        import multiprocessing, sys, headrace as hr
        remote, local = (hr.open(path, threads=3) for path in sys.argv[1:])
        def agrees(seed):
            loaders = (each.batches(20, shuffle=True, seed=seed) for each in (remote, local))
            ours, theirs = (next(iter(loader)) for loader in loaders)
            return ours["tokens"].tolist() == theirs["tokens"].tolist()
        batches = iter(remote.batches(20, shuffle=True))
        next(batches)
        with multiprocessing.get_context("fork").Pool(3) as pool:
            print(all(pool.map(agrees, range(1, 7))), agrees(7), next(batches).num_rows)"""
    web.delay = 0.02
    assert run_python(code, f"{web.url}/a.bin", web.folder / "a.bin") == "True True 20\n"


@pytest.mark.parametrize("extension", every_format.FORMATS)
def test_each_format_opens_by_a_brace_pattern(web, extension):
    options, written = every_format.write_shards(web.folder, extension)
    dataset = hr.open(f"{web.url}/a-{{0..2}}.{extension}", **options)
    assert rows(dataset[::-1]) == written[::-1]
    assert [row for split in dataset.splits(2) for row in rows(split)] == written


FAULTS = ["drop", "cut", "short", "other range", "stall", (429,), (500,), (503,)]


@pytest.mark.parametrize("extension", [".tfrecord", ".hrp"])
def test_an_epoch_is_right_while_a_tenth_of_the_requests_fail_in_each_way(web, extension):
    local = publish(web, f"a{extension}", count=2000, length=2000, shards=8)
    web.most_faults_in_a_row = 4  # so that no request uses up its attempts by chance
    for faults in (FAULTS[::2], FAULTS[1::2]):
        for path in web.folder.iterdir():
            os.utime(path)  # so that nothing that was fetched is used again
        picks = random.Random(0)
        web.reset()
        web.fault = lambda number, picks=picks, ways=faults + [None] * 6: picks.choice(ways)
        options = {"timeout": aiohttp.ClientTimeout(sock_read=0.5)}
        remote = hr.open(f"{web.url}/a@8{extension}", storage_options=options)
        epochs = (data.batches(100, shuffle=True) for data in (remote, local))
        for found, expected in zip(*epochs, strict=True):
            assert np.array_equal(found["tokens"].values, expected["tokens"].values)
        assert len(web.requests) > 40


@pytest.mark.parametrize("as_date", [False, True])
def test_a_retry_waits_as_long_as_the_server_asks(web, as_date):
    publish(web, "a.hrp")
    ready = int(time.time()) + 2
    asked = email.utils.formatdate(ready, usegmt=True) if as_date else "2"
    web.fault = lambda number: (429, {"Retry-After": asked}) if time.time() < ready else None
    assert len(hr.open(f"{web.url}/a.hrp")) == 300
    waited = len(web.requests)
    web.reset()
    os.utime(web.folder / "a.hrp")
    assert len(hr.open(f"{web.url}/a.hrp")) == 300
    assert waited <= len(web.requests) + 1


def test_retries_end_and_a_wrong_address_gets_none(web, monkeypatch):
    monkeypatch.setenv("HEADRACE_RETRIES", "2")
    web.fault = lambda number: "busy"
    with pytest.raises(OSError, match="503 Service Unavailable, after 3 attempts"):
        hr.open(f"{web.url}/a.hrp")
    assert len(web.requests) == 3
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(OSError, match="onnect") as refused:
            hr.open(f"http://127.0.0.1:{closed.getsockname()[1]}/a.hrp")
    assert "attempts" not in str(refused.value)


def test_a_request_is_not_repeated_once_ctrl_c_has_ended_its_read(web):
    code = """if True:
        import signal, sys, time, headrace as hr
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        hr.convert([{"a": 1}], "memory://a.hrp")  # which imports the clients
        signal.setitimer(signal.ITIMER_REAL, 1)
        try: hr.open(sys.argv[1])
        except KeyboardInterrupt: print(time.time())
        time.sleep(4)"""
    times = []
    web.fault = lambda number: times.append(time.time()) or (503, {"Retry-After": "2"})
    interrupted = float(run_python(code, f"{web.url}/a.hrp"))
    assert max(times, default=0) < interrupted + 0.8


def test_an_object_with_a_content_encoding_is_read_as_it_is_stored(web):
    expected = rows(publish(web, "a.tfrecord.gz", count=3000))
    web.encoding = "gzip"
    assert rows(hr.open(f"{web.url}/a.tfrecord.gz")) == expected


def test_a_signature_that_is_refused_is_not_taken_for_a_glob(web):
    publish(web, "a.hrp")
    web.key = "signature=new"
    with pytest.raises(PermissionError):
        hr.open(f"{web.url}/a.hrp?signature=old")


def test_a_listing_is_repeated_and_a_glob_never_loses_a_folder(web, monkeypatch):
    expected = []
    for seed, folder in enumerate(("x", "y", "y/z")):
        (web.folder / folder).mkdir()
        expected += rows(publish(web, f"{folder}/a.hrp", count=3, seed=seed))
    assert rows(hr.open(f"{web.url}/*/a.hrp")) == expected[:6]
    for fault in ("drop", "busy"):
        web.fault = lambda number, fault=fault: fault if number % 3 == 1 else None
        assert rows(hr.open(f"{web.url}/**/*.hrp")) == expected
    monkeypatch.setenv("HEADRACE_RETRIES", "1")
    web.fault = lambda number: "drop" if web.requests[number] == "/y/" else None
    with pytest.raises(OSError, match="after 2 attempts"):
        hr.open(f"{web.url}/*/a.hrp")
