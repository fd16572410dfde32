"""Google Cloud Storage, through the real gcsfs and a mock of the few calls that reading makes."""

import json
import os
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pytest
from web_server import Handler, WebServer

import headrace as hr
from support import rows

# Otherwise gcsfs asks Google itself, by gRPC, what kind of bucket this is.
os.environ["GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT"] = "false"


def resource(path):
    status = path.stat()
    version = {"generation": str(status.st_mtime_ns), "etag": f"CL{status.st_ctime_ns}"}
    return {"kind": "storage#object", "name": path.name, "size": str(status.st_size), **version}


class Gcs(Handler):
    def answer(self, fault):
        url = urlsplit(self.path)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        name = unquote(url.path.partition("/o/")[2])
        path = self.server.folder / name
        if not name:
            paths = self.server.folder.glob(query.get("prefix", "") + "*")
            self.send_json(200, {"kind": "storage#objects", "items": [*map(resource, paths)]})
        elif not path.is_file() or query.get("generation") not in (
            None,
            resource(path)["generation"],
        ):
            self.send_json(404, {"error": {"code": 404, "message": "No such object"}})
        elif query.get("alt") == "media":
            self.send_file(path, fault)
        else:
            self.send_json(200, resource(path))

    def send_json(self, status, content):
        self.reply(status, {"Content-Type": "application/json"}, json.dumps(content).encode())


@pytest.fixture
def gcs(tmp_path):
    (tmp_path / "bucket").mkdir()
    with WebServer(tmp_path / "bucket", Gcs) as server:
        yield server


def publish(gcs, seed):
    random = np.random.default_rng(seed)
    source = ({"tokens": random.integers(2**20, size=1000)} for _ in range(2000))
    return hr.open(hr.convert(source, gcs.folder / "a.hrp"))


def open_remote(gcs):
    options = {"token": "anon", "project": "none", "endpoint_url": gcs.url}
    return hr.open("gs://bucket/a.hrp", storage_options=options)


def test_reads_name_the_generation_and_ask_nothing_else(gcs):
    local, remote = publish(gcs, 0), open_remote(gcs)
    gcs.reset()
    (gcs.folder / "a.hrp").chmod(0o600)  # stands for new metadata, which changes the ETag
    assert rows(remote[::97]) == rows(local[::97])
    assert gcs.requests
    assert all("alt=media&generation=" in request for request in gcs.requests)


def test_an_object_that_is_overwritten_while_open_is_an_error(gcs):
    publish(gcs, 0)
    remote = open_remote(gcs)
    local = publish(gcs, 1)
    with pytest.raises(hr.DataError, match="changed while it was open"):
        remote[1000]
    assert rows(open_remote(gcs)[1000:1001]) == rows(local[1000:1001])
