"""Reading and writing against moto's S3 server, and fsspec's own stores."""

import contextlib
import http.client
import os
import pickle
import re
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

import fsspec
import numpy as np
import pyarrow
import pytest
import s3fs
from aiobotocore.client import AioBaseClient
from fsspec.implementations.memory import MemoryFileSystem
from web_server import Handler, WebServer

import every_format
import headrace as hr
from headrace._cluster_output import Output
from headrace.compat import mxnet as mx
from support import cli, free_port, rows, run_python, write

PART = 5 << 20  # the least that S3 allows


@pytest.fixture(scope="module")
def endpoint():
    address = ("127.0.0.1", free_port())
    command = [sys.executable, "-m", "moto.server", "-H", address[0], "-p", str(address[1])]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                assert server.poll() is None
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.1)
            yield "http://{}:{}".format(*address)
        finally:
            server.terminate()


@pytest.fixture(autouse=True)
def no_other_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def options(endpoint):
    return {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy", "default_block_size": PART}


@pytest.fixture
def s3(options):
    return s3fs.S3FileSystem(**options, use_listings_cache=False)


@pytest.fixture
def bucket(s3):
    name = uuid.uuid4().hex
    s3.mkdir(name)
    return f"s3://{name}"


@pytest.fixture
def environment(monkeypatch, endpoint):
    """For what takes no storage_options."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "dummy")


def sample(path, first=0, count=200):
    return hr.open(write(path, ({"tokens": [first + i] * (40 + i % 3)} for i in range(count))))


def tokens(dataset):
    return [row["tokens"] for row in rows(dataset)]


def contents(s3, bucket):
    assert s3.list_multipart_uploads(bucket.removeprefix("s3://")) == []
    return {path.split("/", 1)[1]: s3.cat_file(path) for path in s3.find(bucket)}


@pytest.mark.parametrize("extension", [".tfrecord", ".tfrecord.gz", ".rec", ".hrp", ".bin"])
def test_shards_go_up_as_they_are_written_locally_and_open_in_every_way(
    tmp_path, s3, bucket, options, extension
):
    source = sample(tmp_path / "source")
    (tmp_path / "d").mkdir()
    hr.convert(source, tmp_path / f"d/a{extension}", shards=2)
    for shards in (3, 2):
        urls = hr.convert(
            source, f"{bucket}/d/a{extension}", shards=shards, storage_options=options
        )
    assert urls == [f"{bucket}/d/a-0000{i}-of-00002{extension}" for i in range(2)]
    local = {f"d/{path.name}": path.read_bytes() for path in (tmp_path / "d").iterdir()}
    assert contents(s3, bucket) == local
    s3.pipe({f"{bucket}/d/_SUCCESS": b""})
    for way in (urls, *(f"{bucket}/d{end}" for end in ("", "/", "/a-*", f"/a@2{extension}"))):
        assert tokens(hr.open(way, storage_options=options)) == tokens(source)


@pytest.mark.parametrize("extension", [".parquet", ".jsonl.gz"])
def test_parquet_and_json_go_up_and_come_back(tmp_path, bucket, options, extension):
    source = sample(tmp_path / "source")
    hr.convert(source, f"{bucket}/a{extension}", shards=2, storage_options=options)
    urls = hr.convert(f"{bucket}/a-*", f"{bucket}/b.hrp", storage_options=options)
    assert pyarrow.table(hr.open(urls, storage_options=options)).to_pylist() == rows(source)


def test_a_large_object_goes_up_in_parts_and_comes_back(tmp_path, s3, bucket, options):
    records = [np.random.default_rng(i).bytes(100_000) for i in range(120)]
    url = write(f"{bucket}/a b+é.tfrecord", records, storage_options=options)
    assert s3.info(url)["ETag"].endswith('-3"')
    assert list(hr.records(url, storage_options=options)) == records
    (path,) = hr.convert(url, tmp_path / "back.rec", storage_options=options)
    assert list(hr.records(path)) == records
    assert list(hr.records(write(url, [], storage_options=options), storage_options=options)) == []
    hr.convert([{"x": 1}], url, storage_options=options)
    assert rows(hr.open(url, storage_options=options)) == [{"x": 1}]


@pytest.mark.parametrize("earlier", [False, True])
def test_a_writer_that_fails_leaves_the_bucket_as_it_was(s3, bucket, options, earlier):
    if earlier:
        write(f"{bucket}/a", [b"earlier"], storage_options=options)
    before = contents(s3, bucket)
    with pytest.raises(TypeError):
        write(f"{bucket}/a", [bytes(PART), bytes(PART), 5], storage_options=options)
    code = f"""if True:
        import headrace as hr
        writer = hr.RecordWriter("{bucket}/a", storage_options={options})
        writer.write(bytes({2 * PART}))"""
    run_python(code)
    assert contents(s3, bucket) == before


@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_at_any_request_leaves_no_set_that_opens_wrongly(
    tmp_path, monkeypatch, s3, bucket, options, earlier
):
    old, new = sample(tmp_path / "old", 0, 6), sample(tmp_path / "new", 50, 6)
    real = AioBaseClient._make_api_call
    changes = ("UploadPart", "CompleteMultipartUpload", "DeleteObject")
    left = None

    async def call(client, operation, parameters):
        nonlocal left
        if left is not None and operation in changes and (left := left - 1) == -1:
            raise OSError("made to fail")
        return await real(client, operation, parameters)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", call)
    for failing in range(99):
        if earlier:
            hr.convert(old, f"{bucket}/a.hrp", shards=2, storage_options=options)
        before, left = contents(s3, bucket), failing
        try:
            hr.convert(new, f"{bucket}/a.hrp", shards=2, storage_options=options)
        except OSError:
            left = None
        else:
            break
        if contents(s3, bucket) != before:
            assert earlier
            with pytest.raises(hr.DataError, match="not whole"):
                hr.open(bucket, storage_options=options)
    assert failing >= 6
    assert rows(hr.open(bucket, storage_options=options)) == rows(new)


def test_an_input_is_not_overwritten_and_a_url_is_not_written_in_place(tmp_path, bucket, options):
    (url,) = hr.convert(sample(tmp_path / "a"), f"{bucket}/a.rec", storage_options=options)
    for target in (url, url.replace("s3:", "s3a:"), f"{bucket}/a.idx"):
        with pytest.raises(ValueError, match=f"^{target} is an input"):
            hr.convert(url, target, format="pack", storage_options=options)
    with pytest.raises(ValueError, match="is an input"):
        hr.convert(tmp_path / "a", f"file://{tmp_path}/a", format="pack")
    with pytest.raises(ValueError, match="cannot be written in place"):
        hr.RecordWriter(url, atomic=False, storage_options=options)


@pytest.mark.parametrize("store", ["s3", "memory", "file"])
def test_an_object_that_changes_is_noticed(tmp_path, bucket, options, store):
    folder = {"s3": bucket, "memory": f"memory://{tmp_path.name}", "file": f"file://{tmp_path}"}
    url, options = f"{folder[store]}/a.bin", options if store == "s3" else None
    hr.convert(sample(tmp_path / "old"), url, storage_options=options)
    dataset = hr.open(url, storage_options=options)
    state = pickle.dumps(dataset)
    new = sample(tmp_path / "new", 500)
    hr.convert(new, url, storage_options=options)
    with pytest.raises(hr.DataError, match="changed while it was open") as caught:
        dataset[-1]
    assert caught.value.path == url
    with pytest.raises(hr.DataError, match="has changed since"):
        pickle.loads(state)
    assert tokens(hr.open(url, storage_options=options)) == tokens(new)


def test_any_other_store_gets_whole_objects_or_none(tmp_path):
    folder, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    with pytest.raises(TypeError):
        write(f"{folder}/a", [bytes(1 << 20), 5])
    assert memory.find(folder) == []
    source = sample(tmp_path / "a")
    hr.convert(source, f"{folder}/a.rec", shards=2)
    assert (len(memory.find(folder)), rows(hr.open(f"{folder}/*"))) == (4, rows(source))


def test_pickles_carry_their_options_to_another_process(tmp_path, bucket, options):
    source = sample(tmp_path / "a")
    urls = hr.convert(source, f"{bucket}/a.tfrecord", shards=2, storage_options=options)
    dataset = hr.open(urls, storage_options=options)
    mixed = hr.mix([source, dataset], [1, 1])
    (tmp_path / "state").write_bytes(pickle.dumps([dataset.splits(3), mixed.batches(400)]))
    code = """if True:
        import pickle, sys
        splits, loader = pickle.load(open(sys.argv[1], "rb"))
        print([int(row["tokens"][0]) for split in splits for row in split], loader[0].num_rows)"""
    assert run_python(code, tmp_path / "state") == f"{list(range(200))} 400\n"
    assert b"dummy" not in pickle.dumps(source)


def test_a_cache_of_remote_rows_is_kept_while_they_stay_the_same(tmp_path, bucket, options):
    def cached(key):
        opened = hr.open(f"{bucket}/a.hrp", storage_options=options | {"key": key})
        return rows(opened.cache(tmp_path / "cache.hrp")), (tmp_path / "cache.hrp").stat().st_ino

    for first in (0, 7):
        source = sample(tmp_path / "a", first)
        hr.convert(source, f"{bucket}/a.hrp", storage_options=options)
        assert cached("dummy") == cached("renewed")
        assert cached("dummy")[0] == rows(source)


def test_errors_and_warnings_name_the_url_as_it_was_given(tmp_path, s3, bucket, options):
    urls = hr.convert(sample(tmp_path / "a"), f"{bucket}/a.hrp", shards=2, storage_options=options)
    s3.rm(urls[1])
    with pytest.warns(UserWarning, match=f"^{bucket}/a-.*missing 00001"):
        hr.open(bucket, storage_options=options)
    with pytest.raises(FileNotFoundError) as caught:
        hr.open(f"{bucket}/a@2.hrp", storage_options=options)
    assert caught.value.filename == urls[1]
    with pytest.raises(OSError, match=f"credentials.*{urls[0]}"):
        hr.open(urls[0], storage_options={"endpoint_url": options["endpoint_url"]})
    with pytest.raises(ValueError, match="Protocol not known: nowhere"):
        hr.open("nowhere://a")


@pytest.mark.usefixtures("environment")
def test_the_packages_command_takes_urls_and_the_bare_program_says_so(tmp_path, s3, bucket):
    sample(tmp_path / "a")
    assert cli("convert", tmp_path / "a", "-o", f"{bucket}/a.tfrecord").returncode == 0
    assert cli("index", f"{bucket}/*.tfrecord").stdout == f"{bucket}/a.tfrecord.hri\n"
    assert cli("cat", bucket).stdout == cli("cat", tmp_path / "a").stdout
    assert cli("convert", tmp_path / "a", "-o", f"{bucket}/a.tfrecord").returncode == 0
    assert list(contents(s3, bucket)) == ["a.tfrecord"]
    program = Path(__file__).parents[2] / "build/release/headrace"
    bare = subprocess.run([program, "cat", bucket], capture_output=True, text=True)
    assert (bare.returncode, "pip install '.[remote]'" in bare.stderr) == (2, True)


def test_mxnets_classes_take_urls(tmp_path):
    urls = f"memory://{tmp_path.name}/a.idx", f"memory://{tmp_path.name}/a.rec"
    with mx.MXIndexedRecordIO(*urls, "w") as writer:
        writer.write_idx(7, b"seven")
    assert mx.MXIndexedRecordIO(*urls, "r").read_idx(7) == b"seven"


@pytest.mark.parametrize("extension", every_format.FORMATS)
def test_each_format_opens_as_a_folder(tmp_path, s3, bucket, options, extension):
    how, written = every_format.write_shards(tmp_path / "data", extension)
    s3.put(str(tmp_path / "data"), f"{bucket}/data", recursive=True)
    assert rows(hr.open(f"{bucket}/data", storage_options=options, **how)) == written


class AccountStore(MemoryFileSystem):
    """As with abfss://container@account/path, the account is an option and no part of a path."""

    protocol = "account"

    def __init__(self, account):
        super().__init__()

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(re.sub(r"^account://(\w+)(@\w+)?", r"/\1", path))

    @staticmethod
    def _get_kwargs_from_urls(path):
        return {"account": path.split("/")[2].partition("@")[2]} if "@" in path else {}


def test_globs_and_a_clusters_output_keep_the_account_of_a_url():
    fsspec.register_implementation("account", AccountStore, clobber=True)
    output = Output("account://box@mine/out", "pack", "append", {})
    output.commit([output.write(task, [pyarrow.record_batch({"x": [task]})]) for task in (0, 1)])
    assert hr.open("account://box@mine/out/part-*")["x"].tolist() == [0, 1]


class FlakyProxy(Handler):
    """Passes requests on to the server's `store`, and spoils the answers as told."""

    def answer(self, fault):
        if fault in ("drop", "stall") or isinstance(fault, tuple):
            return super().answer(fault)
        with contextlib.closing(http.client.HTTPConnection(self.server.store)) as store:
            store.request(self.command, self.path, headers=dict(self.headers))
            response = store.getresponse()
            headers, body = dict(response.getheaders()), response.read()
        if response.status == 206 and fault in ("cut", "short"):
            body = body[:-1]
            self.close_connection = True
            if fault == "short":
                headers["Content-Length"] = len(body)
        return self.reply(response.status, headers, body)


@pytest.mark.parametrize(
    "fault", ["drop", "cut", "short", "stall", (429,), (500,), (503,)], ids=str
)
def test_an_epoch_is_right_while_a_tenth_of_the_requests_fail(
    tmp_path, endpoint, bucket, options, fault
):
    written = [{"id": i, "blob": bytes([i]) * 20_000} for i in range(200)]
    hr.convert(written, f"{bucket}/a.tfrecord", shards=8, storage_options=options)
    with WebServer(tmp_path, FlakyProxy) as proxy:
        proxy.store = endpoint.removeprefix("http://")
        proxy.fault = lambda number: fault if number % 10 == 3 else None
        flaky = options | {"endpoint_url": proxy.url, "config_kwargs": {"read_timeout": 0.7}}
        loader = hr.open(f"{bucket}/a-*", storage_options=flaky).batches(10, shuffle=True)
        found = [pair for batch in loader for pair in zip(batch["id"], batch["blob"], strict=True)]
    assert sorted(found) == [(row["id"], row["blob"]) for row in written]
    assert len(proxy.requests) > 30
