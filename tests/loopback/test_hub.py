"""hf:// URLs through the real huggingface_hub, against a mock of the Hub's API."""

import hashlib
import json
import pickle
import re
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from web_server import Handler, WebServer

import headrace as hr
from support import run_python

REPOSITORY = "hf://datasets/owner/name"
FIRST, SECOND = "1" * 40, "2" * 40


class HubHandler(Handler):
    """Each commit is a folder, and the last in order is main."""

    def answer(self, fault):
        found = re.fullmatch(
            r"(/api)?/datasets/owner/name(?:/(revision|tree|resolve)/([^/]+)/?(.*))?",
            unquote(urlsplit(self.path).path),
        )
        if not found:
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        _, kind, revision, name = found.groups("")
        commit = max(self.server.folder.iterdir())
        commit = commit if revision in ("", "main") else self.server.folder / revision
        if not (commit / name).exists():
            return self.reply(404, {"X-Error-Code": "EntryNotFound"})
        if kind == "resolve":
            return self.send_file(commit / name, fault)
        body = {"id": "owner/name", "sha": commit.name}
        if kind == "tree":
            below = (commit / name).glob("**/*" if "recursive=true" in self.path.lower() else "*")
            body = [described(path, commit) for path in sorted(below)]
        return self.reply(200, {"Content-Type": "application/json"}, json.dumps(body).encode())


def described(path, commit):
    content = path.read_bytes() if path.is_file() else b""
    return {
        "type": "file" if path.is_file() else "directory",
        "path": str(path.relative_to(commit)),
        "size": len(content),
        "oid": hashlib.sha1(content).hexdigest(),
    }


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    (tmp_path / "hub").mkdir()
    with WebServer(tmp_path / "hub", HubHandler) as server:
        server.options = {"endpoint": server.url, "token": False}
        yield server


def commit(hub, sha, name, seed=0, count=4000):
    (hub.folder / sha / "data").mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    rows = ({"tokens": random.integers(2**20, size=1000)} for _ in range(count))
    return hr.open(hr.convert(rows, hub.folder / sha / "data" / name, shards=4))


def test_reads_call_no_api_and_fetch_only_their_ranges(hub):
    local = commit(hub, FIRST, "train.hrp")
    remote = hr.open(f"{REPOSITORY}/data/train-*", storage_options=hub.options)
    remote[0]
    assert sum(path.startswith("/api") for path in hub.requests) <= 8
    hub.reset()
    picked = np.random.default_rng(0).permutation(4000)[:20]
    assert remote.take(picked)["tokens"].tolist() == local.take(picked)["tokens"].tolist()
    assert all(f"/resolve/{FIRST}/" in path for path in hub.requests)
    assert 0 < sum(hub.sent) < 20 * 100_000


def test_a_new_commit_changes_nothing_here_and_is_an_error_in_another_process(hub, tmp_path):
    local = commit(hub, FIRST, "train.hrp")
    remote = hr.open(f"{REPOSITORY}/data", storage_options=hub.options)
    (tmp_path / "pickle").write_bytes(pickle.dumps(remote))
    commit(hub, SECOND, "train.hrp", seed=1)
    hr.convert([{"a": 1}], "memory://elsewhere/a.hrp")
    assert np.array_equal(remote["tokens"], local["tokens"])
    code = """if True:
        import pickle, sys, headrace as hr
        try: pickle.load(open(sys.argv[1], "rb"))[2000]
        except hr.DataError as error: print(error)"""
    assert "changed" in run_python(code, tmp_path / "pickle")


def test_a_repository_opens_by_its_splits_at_any_revision(hub):
    train = commit(hub, FIRST, "train.parquet", count=40)
    commit(hub, FIRST, "test.parquet", count=8)
    newer = commit(hub, SECOND, "train.parquet", seed=1, count=40)
    for url, local in ((f"{REPOSITORY}@{FIRST}", train), (REPOSITORY, newer)):
        remote = hr.open(url, split="train", storage_options=hub.options)
        assert np.array_equal(remote["tokens"], local["tokens"])
    with pytest.raises(FileNotFoundError):
        hr.open(f"{REPOSITORY}/data/none.parquet", storage_options=hub.options)
