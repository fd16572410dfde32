import io
import json
import mmap
import pickle
import re
import types

import numpy as np
import pytest

import headrace as hr
from support import cli, corpus, rows, write

CODECS = ["auto", "cascaded", "zstd", "none"]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_any_bits_come_back(dtype, codec):
    rng = np.random.default_rng(0)
    noise = np.frombuffer(rng.bytes(48_000), dtype) if dtype != "?" else rng.random(6000) < 0.1
    array = np.concatenate([noise, (np.arange(9000) // 7 % 100).astype(dtype)]).reshape(-1, 3)
    buffer = hr.compress(array, codec)
    assert buffer.descriptor == (codec, array.dtype, array.shape, array.nbytes, buffer.nbytes)
    assert buffer.nbytes == len(buffer.to_bytes()) <= array.nbytes * 1.01 + 80
    back = hr.CompressedBuffer.from_bytes(buffer.to_bytes()).decompress()
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize(
    "array",
    [
        np.float32(3.5),
        np.zeros((0, 4), np.int16),
        np.arange(24).reshape(2, 3, 4).T,
        np.arange(50)[::-3],
        np.arange(9, dtype=">u4"),
        np.frombuffer(bytes(range(33)), np.int64, offset=1),
        [[1, 2], [3, 4]],
    ],
    ids=["scalar", "empty", "transposed", "strided", "big-endian", "misaligned", "list"],
)
def test_any_layout_is_taken(array):
    back = np.asarray(hr.compress(array))
    assert back.shape == np.shape(array)
    np.testing.assert_array_equal(back, array)


@pytest.mark.parametrize("codec", CODECS)
def test_extremes_and_awkward_lengths_are_exact_and_within_the_bound(codec):
    limits = np.iinfo(np.int64)
    for length in (0, 1, 1023, 1025, 2047, 2049):
        array = np.resize([limits.min, limits.max], length)
        buffer = hr.compress(array, codec)
        assert buffer.nbytes <= array.nbytes * 1.01 + 60
        np.testing.assert_array_equal(buffer, array)


def test_a_hundred_million_equal_values():
    buffer = hr.compress(np.full(10**8, 7, np.uint8))
    assert buffer.nbytes < 100_000
    assert (buffer.decompress() == 7).all()


def test_bfloat16_keeps_its_tag():
    array = np.arange(5, dtype=np.dtype(np.uint16, metadata={"dtype": "bfloat16"}))
    buffer = hr.compress(array)
    for values in (buffer.decompress(), buffer[1:], buffer[1]):
        assert values.dtype.metadata == {"dtype": "bfloat16"}


def test_indexing_is_numpys():
    array = np.random.default_rng(1).integers(0, 999, (40, 30, 50))
    buffer = hr.compress(array)
    keys = [3, -1, np.int8(2), ..., None, True, np.array(True), [4, 0, 4], array[:, 0, 0] > 500]
    keys += [
        slice(*s) for s in [(5, 9), (9, 5), (None,), (2, None, 7), (None, None, -1), (35, 1, -9)]
    ]
    for index in [
        *keys,
        *((a, b) for a in keys for b in keys),
        (1, 2, 3),
        (1, slice(4), [2, 3]),
        (),
    ]:
        try:
            expected = array[index]
        except IndexError:
            with pytest.raises(IndexError):
                buffer[index]
        else:
            assert type(buffer[index]) is type(expected), index
            np.testing.assert_array_equal(buffer[index], expected, strict=True)
    assert len(buffer) == len(list(buffer)) == 40
    with pytest.raises(IndexError, match="40 is out of range"):
        buffer[40]


def test_an_element_or_a_slice_decodes_only_its_own_chunks():
    array = np.random.default_rng(2).integers(0, 999, (2, 50_000))
    data = bytearray(hr.compress(array).to_bytes())
    data[len(data) * 3 // 4] ^= 1
    damaged = hr.CompressedBuffer.from_bytes(data)
    for index in [0, (1, 7), (1, slice(100, 900)), (1, slice(None, None, 49_000))]:
        np.testing.assert_array_equal(damaged[index], array[index])
    with pytest.raises(hr.DataError, match="chunk CRC"):
        damaged[1]


def test_each_cascaded_option_is_honoured():
    steps = np.arange(100_000, dtype=np.int32) // 10

    def size(**options):
        buffer = hr.compress(steps, "cascaded", **options)
        np.testing.assert_array_equal(buffer.decompress(), steps)
        return buffer.nbytes

    packed = size(num_rles=0, num_deltas=0)
    assert size(num_rles=0, num_deltas=0, use_bp=False) > steps.nbytes > 4 * packed
    assert packed > size(num_rles=0) > size(num_rles=1) > size(num_rles=1, chunk_size=16384)
    assert size(num_rles=1, num_deltas=0) > size(num_rles=1)


def test_phrases_that_repeat_and_values_that_are_half_zeros_are_found():
    rng = np.random.default_rng(5)
    periodic = np.tile(rng.integers(0, 2**30, 100), 2000)
    colours = rng.integers(0, 256, (8, 8, 3), np.uint8).repeat(64, 0).repeat(64, 1)
    rectified = np.maximum(rng.normal(size=200_000), 0).astype(np.float32)
    for array, ratio in [(periodic, 200), (colours, 50), (rectified, 1.8)]:
        buffer = hr.compress(array)
        assert array.nbytes > ratio * buffer.nbytes
        np.testing.assert_array_equal(buffer[77:], array[77:])


def test_writing_to_a_file_that_does_not_say_how_much_it_took():
    pieces = []
    buffer = hr.compress([1, 2, 3])
    buffer.write(types.SimpleNamespace(write=pieces.append))
    assert pieces == [buffer.to_bytes()]


def test_decompressing_into_an_array():
    array = np.arange(12.0).reshape(3, 4)
    buffer = hr.compress(array)
    out = np.zeros((3, 4))
    assert buffer.decompress(out) is out
    np.testing.assert_array_equal(out, array)
    out.flags.writeable = False
    for wrong in [out, np.zeros((4, 3)).T, np.zeros(12), np.zeros((3, 4), np.int64)]:
        with pytest.raises(ValueError, match=r"read-only|contiguous|but the buffer is"):
            buffer.decompress(wrong)


def test_memory_is_shared_only_when_asked(tmp_path):
    array = np.arange(5000)
    (tmp_path / "a").write_bytes(hr.compress(array).data)
    with (tmp_path / "a").open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    view = hr.CompressedBuffer.from_bytes(mapping, copy=False)
    assert np.shares_memory(view.data, np.frombuffer(mapping, np.uint8))
    assert view.data.readonly
    copies = [
        view.copy(),
        hr.CompressedBuffer.from_bytes(mapping),
        pickle.loads(pickle.dumps(view)),
    ]
    with pytest.raises(BufferError):
        mapping.close()
    del view
    mapping.close()
    for copy in copies:
        np.testing.assert_array_equal(copy, array)


def test_a_file_holds_compressed_and_plain_buffers_in_turn():
    file = io.BytesIO()
    for count, codec in enumerate(CODECS):
        hr.compress(np.arange(count * 3000), codec).write(file)
    file.seek(0)
    for count, codec in enumerate(CODECS):
        buffer = hr.CompressedBuffer.read(file)
        assert (buffer.descriptor.algorithm, len(buffer)) == (codec, count * 3000)
    with pytest.raises(hr.DataError, match="the stream ends after 0 bytes"):
        hr.CompressedBuffer.read(file)
    file.close()
    with pytest.raises(ValueError, match="closed file"):
        hr.CompressedBuffer.read(file)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hr.compress([1], "lz4"), ValueError, "choose auto, cascaded, zstd or none"),
        (lambda: hr.compress([1], num_rles=1), ValueError, 'option of codec="cascaded"'),
        (lambda: hr.compress([1], "cascaded", chunk_size=100), ValueError, "512 to 16384"),
        (lambda: hr.compress([1], "cascaded", num_deltas=8), ValueError, "at most 7"),
        (lambda: hr.compress(["a"]), TypeError, "bools, integers or floats"),
        (lambda: hr.compress(np.ma.array([1], mask=[1])), TypeError, "lose its mask"),
        (lambda: hr.compress([2**63 + 1, -1]), ValueError, "exactly"),
        (lambda: hr.compress([1]).write("a.bin"), TypeError, "binary file"),
        (lambda: hr.CompressedBuffer(b"x"), TypeError, "from_bytes"),
        (lambda: hr.CompressedBuffer.from_bytes(b"PK"), hr.DataError, "not a compressed buffer"),
        (lambda: hr.CompressedBuffer.read(io.StringIO("x")), TypeError, "binary file"),
    ],
)
def test_a_wrong_call_says_why(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_real_columns_come_back_and_token_ids_take_at_most_13_bits():
    folder = corpus("columns")
    for column in json.loads((folder / "columns.json").read_text()):
        array = np.load(folder / column["file"])
        for codec in CODECS:
            assert hr.compress(array, codec).decompress().tobytes() == array.tobytes()
        if "cl100k" in column["name"]:
            assert 8 * hr.compress(array).nbytes <= 13 * len(array)


def packed_columns(path):
    return {c["name"]: c for c in json.loads(cli("info", "--json", path).stdout)["columns"]}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(3)
    words = [b"alpha", b"beta", b"gamma", b"delta", b"", b"epsilon"]
    records = [
        {
            "time": 1_700_000_000_000 + 60_000 * int(rng.integers(1000)),
            "price": float("nan") if i % 50 == 0 else int(rng.integers(-999, 99_999)) / 100,
            "user": int(rng.integers(16)) ** 15,
            "label": words[rng.integers(6)] if i % 9 else None,
            "tags": [words[j] for j in rng.integers(6, size=(i + 1) % 4)],
            "text": b" ".join(words[j] for j in rng.integers(6, size=30)),
            "image": rng.bytes(300),
            "tokens": np.minimum(rng.zipf(1.5, 1 + i % 40), 500) * 7919 % 100_003,
        }
        for i in range(3000)
    ]
    return hr.open(write(tmp_path_factory.mktemp("table") / "a.tfrecord", records))


def test_a_pack_stores_each_column_as_suits_it_and_info_says_how(table, tmp_path):
    (path,) = hr.convert(table, tmp_path / "a.hrp")
    columns = packed_columns(path)
    for name, encoding, ratio in [
        ("time", "divisor", 6),
        ("price", "decimal", 1.8),
        ("user", "dictionary", 14),
        ("label", "dictionary", 20),
        ("tags", "dictionary", 10),
        ("text", "zstd", 4),
        ("image", "raw", 1),
        ("tokens", "dictionary", 10),
    ]:
        assert encoding in columns[name]["encodings"], name
        assert columns[name]["decoded_bytes"] >= ratio * columns[name]["bytes"], name
    assert re.search(r"^text .* kB +\d\.\dx  zstd$", cli("info", path).stdout, re.MULTILINE)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int64"])
def test_a_large_vocabulary_is_split_and_read_in_any_order(tmp_path, dtype):
    rng = np.random.default_rng(5)
    ids = (rng.permutation(60_000) - 9 * (dtype == "int64")).astype(dtype)
    tokens = ids[np.minimum(rng.zipf(1.25, 500_000), rng.integers(20_000, size=500_000))]
    lists = np.split(tokens, np.sort(rng.integers(len(tokens), size=1500)))
    schema = {"tokens": hr.Feature(dtype, (None,))}
    (path,) = hr.convert(({"tokens": row} for row in lists), tmp_path / "a.hrp", schema=schema)
    column = packed_columns(path)["tokens"]
    assert "split" in column["encodings"]
    assert 8 * column["bytes"] < 12 * len(tokens)
    for mapped, shuffle in [(True, True), (True, False), (False, True)]:
        dataset = hr.open(path, mmap=mapped)
        for batch in dataset.batches(100, shuffle=shuffle):
            expected = np.concatenate([lists[i] for i in batch.indices])
            np.testing.assert_array_equal(batch["tokens"].values, expected)
        for batch in dataset.windows("tokens", 1000).batches(64, shuffle=shuffle):
            np.testing.assert_array_equal(batch["tokens"], tokens.reshape(-1, 1000)[batch.indices])


@pytest.mark.parametrize("codec", CODECS)
def test_a_pack_has_the_same_rows_in_every_codec(table, tmp_path, codec):
    (path,) = hr.convert(table, tmp_path / "a.hrp", codec=codec)
    order = np.random.default_rng(4).permutation(len(table))
    for indices in (order, np.sort(order)):
        np.testing.assert_equal(rows(hr.open(path).select(indices)), rows(table.select(indices)))
    expected = {"auto": "dictionary", "cascaded": "runs", "zstd": "zstd", "none": "raw"}
    assert expected[codec] in packed_columns(path)["tokens"]["encodings"]
    assert cli("convert", path, "-o", tmp_path / "b.hrp", "--codec", codec).returncode == 0
    assert (tmp_path / "b.hrp").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("codec", ["auto", "none"])
def test_a_pack_of_one_narrow_column_of_noise_grows_by_under_one_percent(tmp_path, codec):
    noise = ({"x": x} for x in np.random.default_rng(6).bytes(100_000))
    (path,) = hr.convert(noise, tmp_path / "a.hrp", schema={"x": hr.Feature("uint8")}, codec=codec)
    assert path.stat().st_size < 101_000


def test_only_a_pack_takes_a_codec(table, tmp_path):
    with pytest.raises(ValueError, match="only a pack has a codec"):
        hr.convert(table, tmp_path / "a.tfrecord", codec="zstd")
    (path,) = hr.convert(table[:1], tmp_path / "a.hrp")
    result = cli("convert", path, "-o", tmp_path / "b.hrp", "--codec", "lz4")
    assert (result.returncode, "choose auto" in result.stderr) == (2, True)
