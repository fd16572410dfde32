"""Real files give the answers of their reference implementations."""

import hashlib

import numpy as np
import pytest

import headrace as hr
from support import cli, corpus, for_corpus_entries

KINDS = {"int64": "int64", "float32": "float", "bytes": "bytes", "null": None}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def framed(items):
    return b"".join(len(item).to_bytes(8, "little") + item for item in items)


def counts_hash(counts):
    return sha256(np.array(counts, "<i8").tobytes())


def as_list(value):
    if value is None:
        return []
    return (
        [value] if isinstance(value, bytes) else value if isinstance(value, list) else value.ravel()
    )


def describe(dtype, items):
    """The manifest's facts about these rows of a feature, or steps of a feature list."""
    lists = [as_list(item) for item in items]
    if dtype == "bytes":
        data = framed(value for values in lists for value in values)
    else:
        data = b"".join(values.tobytes() for values in lists if len(values))
    return {
        "kind": KINDS[dtype],
        "values": sum(map(len, lists)),
        "sha256": sha256(data),
        "counts_sha256": counts_hash([len(values) for values in lists]),
    }


@pytest.fixture(params=["as it is", "packed"])
def dataset(request, entry, tmp_path):
    source = corpus(entry["file"])
    if request.param == "packed":
        source = hr.convert(source, tmp_path / "packed.hrp")
    return hr.open(source)


@for_corpus_entries(lambda entry: True)
def test_payloads_are_the_reference_bytes(entry):
    records = hr.records(corpus(entry["file"]))
    assert sha256(framed(iter(records))) == entry["records_sha256"]
    assert len(records) == entry["records"]
    assert sha256(framed(reversed(list(records[::-1])))) == entry["records_sha256"]


@for_corpus_entries(lambda entry: "features" in entry)
def test_features_have_the_reference_values(entry, dataset):
    schema, batch = dataset.schema, dataset.take(range(entry["records"]))
    lists = entry.get("feature_lists", {})
    assert len(schema) == entry.get("feature_count", len(entry["features"])) + len(lists)
    for name, expected in (entry["features"] | lists).items():
        column = list(batch[name])
        present = [row for row in column if row is not None]
        if name in lists:
            found = describe(schema[name].dtype, [step for row in present for step in row])
            steps = [0 if row is None else len(row) for row in column]
            found |= {"steps": sum(steps), "steps_sha256": counts_hash(steps)}
        else:
            found = describe(schema[name].dtype, column)
        assert found | {"rows": len(present)} == expected, name


@for_corpus_entries(lambda entry: entry["payload"] == "other")
def test_other_messages_are_not_mistaken_for_examples(entry, dataset):
    assert dataset.schema == {"record": hr.Feature("bytes")}
    assert sha256(framed(row["record"] for row in dataset)) == entry["records_sha256"]


@for_corpus_entries(lambda entry: True)
@pytest.mark.filterwarnings("ignore:shuffling compressed files")
def test_a_shuffled_epoch_gives_each_row_once_and_the_same_from_a_pack(entry, tmp_path):
    source = hr.open(corpus(entry["file"]))
    pack = hr.open(hr.convert(source, tmp_path / "packed.hrp"))
    stored = {name: column.tolist() for name, column in source.take(range(len(source))).items()}
    seen = []
    loaders = [dataset.batches(256, shuffle=True, seed=0) for dataset in (source, pack)]
    for ours, packed in zip(*loaders, strict=True):
        assert ours.indices.tolist() == packed.indices.tolist()
        seen += ours.indices.tolist()
        for name, column in stored.items():
            expected = repr([column[i] for i in ours.indices])  # NaN equals itself as text
            assert repr(ours[name].tolist()) == repr(packed[name].tolist()) == expected
    assert sorted(seen) == list(range(entry["records"]))


@for_corpus_entries(lambda entry: entry["format"] == "recordio")
def test_recordio_offsets_are_the_reference_ones(entry, tmp_path):
    (tmp_path / "a.rec").symlink_to(corpus(entry["file"]))
    cli("index", "--mxnet", tmp_path / "a.rec")
    offsets = [int(line.split()[1]) for line in (tmp_path / "a.idx").read_text().splitlines()]
    assert counts_hash(offsets) == entry["offsets_sha256"]


@for_corpus_entries(lambda entry: entry["payload"] == "image_record")
def test_image_records_have_the_reference_values(entry, dataset):
    batch = dataset.take(range(entry["records"]))
    assert batch["label"][:8, None].tolist() == entry["first_labels"]
    assert (batch["id"][:8].tolist(), batch["label"].sum()) == (
        entry["first_ids"],
        entry["label_sum"],
    )
    assert sha256(framed(batch["image"])) == entry["contents_sha256"]


@for_corpus_entries(lambda entry: entry["format"] == "megatron")
def test_megatron_has_the_reference_values_and_is_written_back_to_the_byte(
    entry, dataset, tmp_path
):
    batch = dataset.take(range(entry["sequences"]))
    assert (batch["tokens"].values.dtype, len(batch["tokens"].values)) == (
        entry["dtype"],
        entry["tokens"],
    )
    assert sha256(framed(row.tobytes() for row in batch["tokens"])) == entry["records_sha256"]
    boundaries = np.searchsorted(batch["document"], range(entry["documents"] + 1))
    assert counts_hash(boundaries) == entry["document_index_sha256"]
    hr.convert(dataset, tmp_path / "a.bin")
    assert sha256((tmp_path / "a.bin").read_bytes()) == entry["sha256"]
    assert sha256((tmp_path / "a.idx").read_bytes()) == entry["index_sha256"]
