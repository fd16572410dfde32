"""The webdataset library reads what we do, and what we write."""

import json

import pytest

import headrace as hr
from support import CORPUS, corpus, rows

pytestmark = pytest.mark.filterwarnings("ignore")
DECODE = {"cls": int, "txt": bytes.decode, "json": json.loads}
SHARDS = sorted(str(path.relative_to(CORPUS)) for path in CORPUS.glob("webdataset/*/*"))


def theirs(path):
    import webdataset

    return [
        {"__key__": sample["__key__"]}
        | {
            name: DECODE.get(name.split(".")[-1], bytes)(value)
            for name, value in sample.items()
            if not name.startswith("__")
        }
        for sample in webdataset.WebDataset(str(path), shardshuffle=False)
    ]


def ours(path):
    return [{name: v for name, v in row.items() if v is not None} for row in rows(hr.open(path))]


@pytest.mark.parametrize("name", SHARDS or ["no-corpus"])
def test_real_shards_are_read_alike_and_written_back(tmp_path, name):
    expected = theirs(corpus(name))
    assert ours(corpus(name)) == expected
    for copy in ("a.tar", "a.tar.gz"):
        assert theirs(*hr.convert(corpus(name), tmp_path / copy)) == expected


def test_what_the_library_writes_and_decodes(tmp_path):
    import webdataset

    written = [
        {"__key__": f"d/{i}", "cls": i, "json": {"a": [i, None]}, "txt": "é"} for i in range(9)
    ]
    with webdataset.TarWriter(str(tmp_path / "a.tar")) as writer:
        for sample in written:
            writer.write(sample)
    assert rows(hr.open(tmp_path / "a.tar")) == written
    (path,) = hr.convert([{"label": 1, "text": "a", "box": [0.5]}], tmp_path / "b.tar")
    (sample,) = webdataset.WebDataset(str(path), shardshuffle=False).decode()
    assert (sample["label.cls"], sample["text.txt"], sample["box.json"]) == (1, "a", [0.5])
