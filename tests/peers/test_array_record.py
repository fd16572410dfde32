"""Files that the array_record library wrote."""

import json
import pickle
import random

import pytest

import headrace as hr
from support import CORPUS, cli, corpus, rows, write

pytestmark = pytest.mark.filterwarnings("ignore")
FILES = sorted(
    str(path.relative_to(CORPUS)) for path in CORPUS.glob("arrayrecord/*/*.array_record-*")
)


def written(path, records, options="group_size:1"):
    from array_record.python.array_record_module import ArrayRecordWriter

    writer = ArrayRecordWriter(str(path), options)
    for record in records:
        writer.write(record)
    writer.close()
    return path


def blobs(count, longest):
    picks = random.Random(count)
    return [picks.randbytes(picks.randrange(longest)) for _ in range(count)]


@pytest.mark.parametrize("name", FILES or ["no-corpus"])
def test_real_files_are_read_alike(name):
    from array_record.python.array_record_module import ArrayRecordReader

    assert list(hr.records(corpus(name))) == ArrayRecordReader(str(corpus(name))).read_all()
    assert cli("verify", corpus(name)).returncode == 0


def test_real_examples_equal_their_tfrecord_twins():
    folder = corpus("arrayrecord/maxtext-c4")
    dataset, twin = hr.open(folder / "*.array_record-*"), hr.open(folder / "*.tfrecord-*")
    assert dataset.schema == twin.schema
    assert sorted(map(repr, dataset.shuffle())) == sorted(map(repr, twin))


@pytest.mark.parametrize("group", ["1", "7", "65536", "3,pad_to_block_boundary:true"])
@pytest.mark.parametrize("compression", ["uncompressed", "zstd", "brotli:2", "snappy"])
def test_each_compression_and_group_size(tmp_path, compression, group):
    records = [*blobs(60, 9000), b"", bytes(200_000), *blobs(1, 200_000)]
    path = written(tmp_path / "a", records, f"group_size:{group},{compression}")
    dataset = hr.open([path, written(tmp_path / "b", []), path])
    order = random.Random(0).sample(range(len(dataset)), len(dataset))
    assert dataset.take(order)["record"].tolist() == [(records * 2)[row] for row in order]
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in dataset.splits(3)]
    assert [row["record"] for piece in pieces for row in piece] == records * 2
    assert cli("verify", path).returncode == 0


def test_chunks_may_start_anywhere_near_a_block_and_be_smaller_than_their_count(tmp_path):
    for size in range(65536 - 190, 65536 - 90):
        records = [bytes(size), b"next", b"last"]
        path = written(tmp_path / str(size), records, "group_size:1,uncompressed")
        assert list(hr.records(path)) == records
    path = written(tmp_path / "empty", [b""] * 140_000, "group_size:65480")
    assert (len(hr.open(path)), cli("verify", path).returncode) == (140_000, 0)


def test_a_changed_byte_loses_its_chunk_alone_or_nothing(tmp_path):
    records = blobs(40, 4000)
    whole = written(tmp_path / "a", records, "group_size:4").read_bytes()
    places = [*range(0, len(whole), 1499), *range(65536, 65536 + 24, 8), len(whole) - 65536 + 70]
    for at in places:
        path = tmp_path / f"{at}.array_record"
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        kept = hr.records(path, on_damage="skip") if at else records
        assert len(kept) >= 36
        assert list(kept) == [record for record in records if record in set(kept)]
        if len(kept) < 40:
            with pytest.raises(hr.DataError, match=r"record \d+ at byte \d+: .* hash is"):
                list(hr.records(path))
        if at % 7 == 0:
            assert cli("verify", path).returncode == 1


def test_a_cut_file_is_refused_and_skipping_reads_its_whole_chunks(tmp_path):
    records = blobs(40, 9000)
    whole = written(tmp_path / "a", records).read_bytes()
    for size in (70, 30_000, 65536, 131072, len(whole) - 65536, len(whole) - 1):
        path = tmp_path / str(size)
        path.write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match="cut short"):
            len(hr.open(path))
        kept = hr.records(path, on_damage="skip")
        assert (list(kept), len(kept.damage)) == (records[: len(kept)], 1)
        assert sum(map(len, kept)) > min(size, sum(map(len, records))) - 13_000


def test_the_transposed_form_is_refused_by_name(tmp_path):
    path = written(tmp_path / "a", [b"\x08\x01"] * 3, "group_size:3,transpose:true")
    for on_damage in ("raise", "skip"):
        with pytest.raises(hr.DataError, match="transposed"):
            list(hr.open(path, on_damage=on_damage))


@pytest.mark.parametrize("file_format", ["array_record", "parquet"])
def test_a_tfds_folder_has_its_declared_types(tmp_path, file_format):
    import numpy as np
    from tensorflow_datasets import features as f
    from tensorflow_datasets.core import file_adapters

    features = f.FeaturesDict(
        {"x": f.Tensor(shape=(2,), dtype=np.uint8), "label": f.ClassLabel(names="ab")}
    )
    features.save_config(str(tmp_path))
    examples = [{"label": i % 2, "x": [i, 200]} for i in range(5)]
    adapter = file_adapters.ADAPTER_FOR_FORMAT[file_adapters.FileFormat(file_format)]
    shard = tmp_path / f"d-train.{file_format}-00000-of-00001"
    adapter.write_examples(shard, enumerate(map(features.serialize_example, examples)))
    info = {
        "name": "d",
        "fileFormat": file_format,
        "splits": [{"name": "train", "shardLengths": ["5"]}],
    }
    (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    dataset = hr.open(tmp_path)
    assert (rows(dataset), dataset.classes) == (examples, ["a", "b"])
    assert dataset.schema["x"] == hr.Feature("uint8", (2,))
    assert rows(pickle.loads(pickle.dumps(dataset.splits(2)[1]))) == examples[3:]
    (copy,) = hr.convert(tmp_path, tmp_path / "copy.tfrecord")
    assert copy.read_bytes() == write(tmp_path / "b", hr.records(tmp_path)).read_bytes()
    (tmp_path / "dataset_info.json").write_text(json.dumps(info).replace('"5"', '"6"'))
    with pytest.raises(hr.DataError, match="says 6"):
        len(hr.open(tmp_path))
