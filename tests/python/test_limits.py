"""What is refused as too large, and that it is refused before the memory is taken."""

import gzip
import json
import struct
import zlib

import numpy as np
import pytest

import headrace as hr
from headrace import Feature
from support import field, refusal, tfrecord_header, varint, write

LIMIT = "HEADRACE_EXPANSION_LIMIT_MB"


@pytest.mark.parametrize(
    ("length", "cause"),
    [(2**60, "over the limit of 2 GiB"), (2**31, "over the limit"), (2**31 - 9, "cut short")],
)
@pytest.mark.parametrize("read", ["len(hr.open(path))", "next(iter(hr.records(path)))"])
def test_a_huge_length_is_refused_without_allocating_it(tmp_path, length, cause, read):
    (tmp_path / "a").write_bytes(tfrecord_header(length) + bytes(100))
    assert cause in refusal(read, tmp_path / "a")


def test_the_longest_recordio_length_is_not_allocated_either(tmp_path):
    (tmp_path / "a").write_bytes(struct.pack("<II", 0xCED7230A, 2**29 - 1) + bytes(100))
    assert "cut short" in refusal("len(hr.open(path))", tmp_path / "a")


@pytest.mark.parametrize(
    ("name", "record", "cause"),
    [
        ("a.tfrecord", "bytes(2**31)", "over the limit of 2 GiB"),
        ("a.tfrecord.gz", "bytes(2**31)", "over the limit of 2 GiB"),
        ("a.tfrecord", "{'x': bytes(2**31)}", "over the limit of 2 GiB"),
        ("a.tfrecord", "{'x': np.zeros(2**29, 'f4')}", "over the limit of 2 GiB"),
        ("a.tfrecord", "{'x': np.zeros(2**31, 'u1')}", "over the limit of 2 GiB"),
        ("a.rec", "bytes(2**29)", "over RecordIO's limit of 2^29"),
    ],
)
def test_a_record_that_is_too_large_is_refused_and_the_writer_goes_on(
    tmp_path, name, record, cause
):
    setup = f"record, writer = {record}, hr.RecordWriter(path)"
    go_on = "import atexit; atexit.register(lambda: (writer.write(b'next'), writer.close()))"
    assert cause in refusal("writer.write(record)", tmp_path / name, setup=f"{setup}; {go_on}")
    assert list(hr.records(tmp_path / name)) == [b"next"]


def test_a_hundred_thousand_columns_are_read_and_packed_and_one_more_is_refused(tmp_path):
    row = {f"{i:06}": i for i in range(100_000)}
    (pack,) = hr.convert(write(tmp_path / "wide", [row]), tmp_path / "wide.hrp")
    assert hr.open(pack)[0] == row
    hr.convert([{"more": 1}], tmp_path / "more.hrp")
    assert "more than 100,000 columns" in refusal("hr.open(path + '/*.hrp')", tmp_path)
    write(tmp_path / "more", [{"more": 1}])
    call = "hr.convert([path + '/wide', path + '/more'], path + '/both.hrp')"
    assert "more than 100,000 features" in refusal(call, tmp_path)
    with pytest.raises(ValueError, match="at most 100,000 columns"):
        hr.open(pack, schema=dict.fromkeys([*row, "more"], Feature(int)))


def tensor(shape):
    """A serialized int64 tensor that stores one 7 for all its values, as TensorFlow allows."""
    dimensions = b"".join(field(2, b"\x08" + varint(length)) for length in shape)
    return b"\x08\x09" + field(2, dimensions) + field(10, b"\x07")


def test_eight_ragged_levels_are_read_and_packed_and_nine_are_refused(tmp_path):
    shape = (2, 1, 1, 3, 1, 1, 1, 2)
    deepest = {"x": Feature("int64", [None] * 8)}
    source = write(tmp_path / "a", [{"x": tensor(shape)}])
    (pack,) = hr.convert(source, tmp_path / "a.hrp", schema=deepest)
    assert hr.open(pack).take([0])["x"].tolist() == [np.full(shape, 7).tolist()]
    with pytest.raises(ValueError, match="at most 8 dimensions"):
        hr.open(source, schema={"x": Feature("int64", [None] * 9)})
    with pytest.raises(hr.DataError, match="8 dimensions"):
        hr.open(write(tmp_path / "b", [{"x": tensor([1] * 9)}]), schema=deepest)[0]


@pytest.mark.parametrize("shape", [[2**27], [2**27, 0]], ids=["repeated", "empty"])
def test_a_few_bytes_of_tensor_cannot_claim_a_gigabyte(tmp_path, shape):
    path = write(tmp_path / "a", [{"x": tensor(shape)}])
    call = f"hr.open(path, schema={{'x': hr.Feature(int, {[None] * len(shape)})}})[0]"
    assert LIMIT in refusal(call, path)


def test_the_tensors_of_a_feature_share_the_limit(tmp_path, monkeypatch):
    path = write(tmp_path / "a", [{"x": [tensor([50_000])] * count} for count in (2, 3)])
    dataset = hr.open(path, schema={"x": Feature(int, (None, None))})
    monkeypatch.setenv(LIMIT, "1")
    assert dataset.take([0, 0])["x"].values.values.sum() == 7 * 200_000
    with pytest.raises(hr.DataError, match=f"record 1 .*{LIMIT}"):
        dataset[1]


ZEROS = np.zeros(3 << 20, np.uint8)


def zeros_in_tfds(folder):
    write(folder / "d-train.tfrecord-00000-of-00001", [{"x": zlib.compress(ZEROS)}])
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": [1]}]}
    raw = {"tensor": {"dtype": "uint8", "shape": [None], "encoding": "zlib"}}
    (folder / "dataset_info.json").write_text(json.dumps(info))
    (folder / "features.json").write_text(json.dumps({"featuresDict": {"features": {"x": raw}}}))
    return lambda: hr.open(folder)[0]["x"]


def zeros_in_nd4j(folder):
    hr.nd4j.save(folder / "a", ZEROS, compression="gzip")
    return lambda: hr.nd4j.load(folder / "a")


def zeros_in_gzip(folder):
    write(folder / "a.gz", [ZEROS.tobytes()])
    return lambda: hr.records(folder / "a.gz")[0]


def zeros_in_a_pack(codec):
    def store(folder):
        hr.convert([{"x": ZEROS.tobytes()}], folder / "a.hrp", codec=codec)
        return lambda: hr.open(folder / "a.hrp")[0]["x"]

    return store


STORES = {
    "tfds": zeros_in_tfds,
    "nd4j": zeros_in_nd4j,
    "gzip": zeros_in_gzip,
    "zstd pack": zeros_in_a_pack("zstd"),
    "auto pack": zeros_in_a_pack("auto"),
}


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
def test_what_expands_past_the_limit_is_refused_until_the_limit_is_raised(
    tmp_path, monkeypatch, store
):
    read = store(tmp_path)
    assert bytes(read()) == ZEROS.tobytes()
    monkeypatch.setenv(LIMIT, "2")
    with pytest.raises(hr.DataError, match=f"would expand .* limit of 2 MiB .* raise {LIMIT}"):
        read()
    monkeypatch.setenv(LIMIT, "4")
    assert bytes(read()) == ZEROS.tobytes()
    monkeypatch.setenv(LIMIT, "4 GB")
    with pytest.raises(ValueError, match=f"{LIMIT} must be a whole number"):
        read()


def test_data_that_compresses_as_usual_is_never_refused(tmp_path, monkeypatch):
    monkeypatch.setenv(LIMIT, "0")
    record = np.random.default_rng(0).integers(0, 2, 1 << 20, np.uint8).tobytes()
    (pack,) = hr.convert(write(tmp_path / "a.gz", [record]), tmp_path / "a.hrp")
    assert hr.open(pack)[0] == {"record": record}


def snappy_block(data):
    block = varint(len(data)) + bytes([len(data) - 1 << 2]) + data
    return struct.pack(">I", len(block)) + block


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress, snappy_block])
@pytest.mark.parametrize("on_damage", ["raise", "skip"])
def test_a_compressed_record_is_refused_by_its_header(tmp_path, compress, on_damage):
    (tmp_path / "a").write_bytes(compress(tfrecord_header(2**30) + bytes(40)))
    call = f"print(hr.open(path, on_damage={on_damage!r}).damage, len(hr.records(path)))"
    assert LIMIT in refusal(call, tmp_path / "a")


def test_an_nd4j_array_is_refused_by_its_header(tmp_path):
    hr.nd4j.save(tmp_path / "a", np.zeros(999, np.uint8), compression="gzip")
    head, _, tail = (tmp_path / "a").read_bytes().rpartition(struct.pack(">QQ", 999, 999))
    (tmp_path / "a").write_bytes(head + struct.pack(">QQ", 2**40, 2**40) + tail)
    assert LIMIT in refusal("hr.nd4j.load(path)", tmp_path / "a")


def test_a_row_of_a_pack_is_refused_before_it_is_decoded(tmp_path):
    hr.convert([{"x": bytes(300 << 20)}], tmp_path / "a.hrp", codec="zstd")
    assert LIMIT in refusal("hr.open(path)[0]", tmp_path / "a.hrp")
