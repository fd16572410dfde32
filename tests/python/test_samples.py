"""The files that each release stored, which every later one must read."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from samples import contents
from support import cli, rows

RELEASES = sorted(path.parent for path in Path(contents.__file__).parent.glob("*/table.hrp"))
ENCODINGS = list(contents.arrays())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "samples")


def test_this_release_has_samples():
    assert [release.name for release in RELEASES] == ["0.1", "0.2"]


@pytest.mark.parametrize("encoding", [*ENCODINGS, "cascaded"])
def test_a_buffer_in_each_encoding_has_its_values(folder, encoding):
    stored = (folder / f"{encoding}.hrb").read_bytes()
    buffer = hr.CompressedBuffer.from_bytes(stored)
    expected = contents.arrays()["runs" if encoding == "cascaded" else encoding]
    assert (buffer.descriptor.dtype, buffer.descriptor.shape) == (expected.dtype, expected.shape)
    assert buffer.decompress().tobytes() == expected.tobytes()
    assert buffer[100:103].tobytes() == expected[100:103].tobytes()
    if encoding != "cascaded":  # its one chunk ends the file, and starts with the encoding's id
        chunk_size = int.from_bytes(stored[16 + 8 * expected.ndim :][:8], "little")
        assert stored[-chunk_size] == ENCODINGS.index(encoding)


def test_a_pack_in_every_encoding_has_its_rows(folder):
    dataset = hr.open(folder / "table.hrp")
    batch = dataset.take(range(len(dataset)))
    assert {name: column.tolist() for name, column in batch.items()} == contents.table()
    assert dataset.schema["page_pair"] == hr.Feature("int16", (2,), nullable=True)
    assert dataset.schema["text"] == hr.Feature("string")
    info = json.loads(cli("info", "--json", folder / "table.hrp").stdout)
    used = {column["name"]: column["encodings"] for column in info["columns"]}
    maps = ["page_divisor", "page_dictionary", "page_decimal"]
    assert [
        name for name in [*ENCODINGS[:-1], *maps] if name.split("_")[-1] not in used[name]
    ] == []
    assert (used["text"], used["page_strings"]) == (["zstd"], ["dictionary"])


def test_a_pack_of_split_lists_has_its_rows(folder):
    assert [row["tokens"] for row in rows(hr.open(folder / "tokens.hrp"))] == contents.token_rows()
    (column,) = json.loads(cli("info", "--json", folder / "tokens.hrp").stdout)["columns"]
    assert "split" in column["encodings"]


def test_a_pack_of_aligned_raw_bytes_has_its_rows(folder):
    assert hr.open(folder / "images.hrp").take(range(3))["image"].tolist() == contents.image_rows()
    assert (folder / "images.hrp").read_bytes()[8192] == ENCODINGS.index("raw")


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_packs_with_tails_and_shared_dictionaries_have_their_rows(release):
    for name, columns in contents.page_forms().items():
        dataset = hr.open(release / f"{name}.hrp")
        batch = dataset.take(range(len(dataset) - 1, -1, -1))
        assert {key: column.tolist()[::-1] for key, column in batch.items()} == columns


INDEXED = {
    "plain.tfrecord": contents.RECORDS,
    "records.rec": contents.RECORDS,
    "gzip.tfrecord": contents.PADDED_RECORDS,
    "snappy.tfrecord": contents.RECORDS,
    "tokens.bin": [{"tokens": row, "document": i} for i, row in enumerate(contents.SEQUENCES)],
}


@pytest.mark.parametrize("name", INDEXED)
def test_a_sidecar_finds_its_rows_and_still_guards_them(folder, cache, name):
    assert rows(hr.open(folder / name)[::-1]) == INDEXED[name][::-1]
    assert not list(cache.iterdir())
    assert cli("verify", folder / name).returncode == 0
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 2] ^= 1
    (folder / name).write_bytes(data)
    assert cli("verify", folder / name).returncode == 1


def test_a_varlen_array_has_its_rows_and_takes_more(folder):
    with hr.VarLenArray.open(folder / "rows.hrv", writable=True) as array:
        array.append([5.0])
    array = hr.VarLenArray.open(folder / "rows.hrv")
    expected = [np.float32(row).tobytes() for row in [*contents.VARLEN_ROWS, [5.0]]]
    assert [row.tobytes() for row in array] == expected


# By the number of rows: the next four after a first batch of two, at seed 11 and epoch 3.
ORDERS = {
    4: {"in_order": [2, 3], "shuffled": [3, 1], "blocks": [0, 2]},
    12: {"in_order": [2, 3, 4, 5], "shuffled": [11, 9, 6, 7], "blocks": [0, 10, 7, 8]},
    128: {"in_order": [2, 3, 4, 5], "shuffled": [49, 69, 5, 111], "blocks": [114, 6, 70, 48]},
}


def test_a_saved_state_fits_its_data_and_goes_on_in_the_same_order(folder):
    states = json.loads((folder / "states.json").read_text())
    assert len(states) == 12
    for key, state in states.items():
        name, order = key.split()
        shuffle = {"in_order": False, "shuffled": True, "blocks": "blocks"}[order]
        loader = hr.open(folder / name).batches(4, shuffle=shuffle)
        loader.load_state_dict(state)
        batch = next(iter(loader))
        assert (batch.epoch, batch.indices.tolist()) == (3, ORDERS[state["rows"]][order]), key
