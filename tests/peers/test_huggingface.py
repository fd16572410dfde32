"""Folders of the datasets library, token files of datatrove, and real Parquet files."""

import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import headrace as hr
from support import CORPUS, corpus, rows

pytestmark = pytest.mark.filterwarnings("ignore")
PARQUET = sorted(str(path.relative_to(CORPUS)) for path in CORPUS.rglob("*.parquet"))


@pytest.fixture
def datasets(monkeypatch, tmp_path_factory):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path_factory.getbasetemp() / "huggingface"))
    import datasets

    return datasets


def column_of(value, name):
    """What a dotted name picks from a row of pyarrow's."""
    if value is None or not name:
        return json.loads(json.dumps(value)) if isinstance(value, list | dict) else value
    if isinstance(value, list):
        return [column_of(item, name) for item in value]
    key = next(key for key in value if f"{name}.".startswith(f"{key}."))
    return column_of(value[key], name[len(key) + 1 :])


def assert_same_rows(dataset, table):
    assert {name.split(".")[0] for name in dataset.schema} == {
        name.split(".")[0] for name in table.schema.names
    }
    expected = [
        {name: column_of(row, name) for name in dataset.schema} for row in table.to_pylist()
    ]
    assert rows(dataset) == expected


@pytest.mark.parametrize("name", PARQUET or ["no-corpus"])
def test_real_parquet_has_pyarrows_values(name):
    table = pq.read_table(corpus(name))
    if "decimal" not in name:
        return assert_same_rows(hr.open(corpus(name)), table)
    dataset = hr.open(corpus(name), schema={"value": hr.Feature("string")})
    assert dataset["value"].tolist() == list(map(str, table["value"].to_pylist()))


@pytest.mark.parametrize("name", ["olmo-mrpc", "maslegalbench", "lerobot-pusht"])
def test_real_saved_folders_are_read_alike(datasets, name):
    folder = corpus("huggingface/arrow") / name
    theirs = datasets.load_from_disk(folder)
    theirs = theirs["train"] if isinstance(theirs, dict) else theirs
    dataset = hr.open(folder)
    assert_same_rows(dataset, theirs.data.table)
    assert dataset.classes == getattr(theirs.features.get("label"), "names", None)


@pytest.fixture
def photos(datasets):
    def png(value):
        data = io.BytesIO()
        Image.new("RGB", (4, 4), (value, 0, 9)).save(data, "PNG")
        return {"bytes": data.getvalue(), "path": None}

    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=["cat", "dog"]),
        "grid": datasets.Array2D((2, 2), "int16"),
    }
    columns = {"image": [png(i) for i in range(6)], "label": [0, 1] * 3, "grid": [np.eye(2)] * 6}
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


def test_saved_splits_hold_only_the_files_that_their_state_lists(datasets, photos, tmp_path):
    datasets.DatasetDict(train=photos.select([5, 1, 3]), test=photos.select([0])).save_to_disk(
        tmp_path, num_shards={"train": 2, "test": 1}
    )
    datasets.load_from_disk(tmp_path).map(lambda row: {"label": 0})
    assert list(tmp_path.glob("train/cache-*.arrow"))
    with pytest.warns(UserWarning, match='reading "train"'):
        dataset = hr.open(tmp_path)
    pixels = dataset.images("image.bytes", 4)["image.bytes"]
    assert pixels.reshape(3, -1)[:, 0].tolist() == [5, 1, 3]
    assert (dataset.classes, rows(dataset)[0]["grid"]) == (["cat", "dog"], [[1, 0], [0, 1]])
    assert len(hr.open(tmp_path, split="test")) == len(hr.open(tmp_path / "test")) == 1
    assert len(hr.open([tmp_path / "train", tmp_path / "test"])) == 4


def test_a_repository_and_its_copy_in_the_download_cache(datasets, photos, tmp_path):
    folder = tmp_path / "repository"
    for split, numbers in {"train": [1, 2, 4], "test": [3]}.items():
        photos.select(numbers).to_parquet(folder / f"data/{split}-00000-of-00001.parquet")
    theirs = datasets.load_dataset(str(folder), cache_dir=tmp_path / "downloads")
    (info,) = (tmp_path / "downloads").rglob("dataset_info.json")
    for split, expected in theirs.items():
        for source in (folder, info.parent):
            dataset = hr.open(source, split=split)
            assert_same_rows(dataset, expected.data.table)
            assert dataset.classes == ["cat", "dog"]


def test_the_library_reads_the_chats_that_we_write_and_we_read_its(datasets, tmp_path):
    call = {"id": "1", "function": {"name": "f", "arguments": {"x": 1}}}
    chats = [
        {
            "messages": [
                {"role": "user", "content": "hi"},
                {"role": "assistant", "tool_calls": [call]},
            ]
        },
        {"messages": [{"role": "user", "content": [{"type": "image"}]}]},
    ]
    (path,) = hr.convert(chats, tmp_path / "a.jsonl")
    theirs = datasets.Dataset.from_json(str(path), cache_dir=tmp_path / "downloads")
    theirs.save_to_disk(tmp_path / "saved")
    assert rows(hr.open(tmp_path / "saved")) == list(theirs) == chats


@pytest.mark.parametrize("width", [2, 4])
def test_datatroves_files(tmp_path, width):
    from datatrove.pipeline.tokens.tokenizer import TokenizedFile

    documents = [[1, 2, 60_000], [], [5]]
    file = TokenizedFile(
        str(tmp_path),
        "a.ds",
        tokenizer_name_or_path="t",
        save_final_metadata=True,
        token_size=width,
    )
    for document in documents:
        file.write(document, None)
    file.close()
    assert hr.open(tmp_path)["tokens"].tolist() == documents
    (tmp_path / "a.ds.index").unlink()
    assert hr.open(tmp_path)["tokens"].tolist() == [[1, 2, 60_000, 5]]
