"""hr.nd4j, on files that ND4J wrote and on files put together here from its layout."""

import gzip
import hashlib
import json
import struct
import zipfile

import numpy as np
import pytest

import headrace as hr
from support import cli, corpus

BFLOAT16 = np.dtype("uint16", metadata={"dtype": "bfloat16"})
# The dtype, ordinal and extras of each type name.
TYPES = {
    "DOUBLE": ("f8", 0, 0x4000),
    "FLOAT": ("f4", 1, 0x2000),
    "HALF": ("f2", 2, 0x1000),
    "LONG": ("i8", 3, 0x40000),
    "INT": ("i4", 4, 0x20000),
    "SHORT": ("i2", 5, 0x10000),
    "UBYTE": ("u1", 6, 0x808000),
    "BYTE": ("i1", 7, 0x8000),
    "BOOL": ("?", 8, 0x80000),
    "BFLOAT16": (BFLOAT16, 11, 0x800),
    "UINT16": ("u2", 12, 0x810000),
    "UINT32": ("u4", 13, 0x820000),
    "UINT64": ("u8", 14, 0x840000),
}
NEW, OLD = "MIXED_DATA_TYPES", "JAVACPP"
JAVA_OBJECTS = b"\xac\xed\x00\x05anything"


def string(text):
    return struct.pack(">H", len(text)) + text.encode()


def header(count, name, mode=NEW):
    return string(mode) + struct.pack(">i" if mode == OLD else ">q", count) + string(name)


def buffer(values, name="FLOAT", mode=NEW):
    values = np.array(values, np.dtype(TYPES[name][0]).newbyteorder(">"))
    return header(values.size, name, mode) + values.tobytes()


def shape_info(shape, strides, extras=0x2000):
    return buffer([len(shape), *shape, *strides, extras, 1, 99], "LONG")


def vector(values):
    return shape_info([len(values)], [1]) + buffer(values)


def compressed(algorithm, payload, count, item_size=4, ordinal=None, stated=None):
    """A vector. With no ordinal, it has the form before 1.0.0-beta4."""
    size = len(payload) if stated is None else stated
    return (
        shape_info([count], [1])
        + header(size, "COMPRESSED", OLD if ordinal is None else NEW)
        + string(algorithm)
        + struct.pack(">qqq", size, count * item_size, count)
        + (b"" if ordinal is None else struct.pack(">i", ordinal))
        + payload
    )


def threshold(entries, count):
    payload = struct.pack(f"<iifi{len(entries)}i", len(entries), count, 0.25, 0, *entries)
    return compressed("THRESHOLD", payload, count)


@pytest.fixture
def load(tmp_path):
    def load_bytes(content):
        (tmp_path / "a.bin").unlink(missing_ok=True)
        (tmp_path / "a.bin").write_bytes(content)
        return hr.nd4j.load(tmp_path / "a.bin")

    return load_bytes


def assert_same(found, values, dtype):
    np.testing.assert_array_equal(found, np.array(values, dtype), strict=True)


def real_files():
    entries = json.loads(corpus("nd4j/manifest.json").read_text())["files"]
    assert len(entries) >= 8
    return [(corpus("nd4j") / entry["file"], entry) for entry in entries]


def test_files_that_nd4j_wrote_give_their_reference_values(load):
    for path, entry in real_files():
        if entry["kind"] == "model_zip":
            with zipfile.ZipFile(path) as model:
                arrays = [load(model.read(each["name"])) for each in entry["arrays"]]
            with pytest.raises(hr.DataError, match=r"zip archive.*coefficients\.bin"):
                hr.nd4j.load(path)
        elif entry["kind"] == "dataset":
            found = hr.nd4j.load(path)
            assert list(found) == [each["name"] for each in entry["arrays"]]
            arrays = found.values()
        else:
            arrays = [hr.nd4j.load(path)]
        for array, expected in zip(arrays, entry["arrays"], strict=True):
            assert list(array.shape) == expected["shape"]
            assert array.dtype == TYPES[expected["dtype"]][0]
            assert hashlib.sha256(array).hexdigest() == expected["sha256_c_order_le"], path.name


def test_saving_what_nd4j_wrote_gives_its_bytes(tmp_path):
    path = corpus("nd4j/CustomLayerExample_Input_100b6_half.bin")
    hr.nd4j.save(tmp_path / "a", hr.nd4j.load(path))
    assert (tmp_path / "a").read_bytes() == path.read_bytes()


def test_opening_one_as_a_data_set_points_to_load():
    for path, entry in real_files():
        if entry["kind"] != "model_zip":
            with pytest.raises(hr.DataError, match=r"found an ND4J .* hr\.nd4j\.load"):
                hr.open(path)
    result = cli("info", corpus("nd4j/mnist-train-0.bin"))
    assert result.returncode == 1
    assert "hr.nd4j.load" in result.stderr


@pytest.mark.parametrize("name", TYPES)
def test_each_type_is_saved_in_nd4js_layout_and_comes_back(tmp_path, name):
    dtype, ordinal, extras = TYPES[name]
    array = (np.arange(24).reshape(2, 3, 4) * 37 % 101).astype(dtype)
    info, data = shape_info([2, 3, 4], [12, 4, 1], extras), buffer(array, name)
    hr.nd4j.save(tmp_path / "plain", array)
    assert (tmp_path / "plain").read_bytes() == info + data

    hr.nd4j.save(tmp_path / "gzip", array, compression="gzip")
    head, magic, rest = (tmp_path / "gzip").read_bytes().partition(b"\x1f\x8b\x08")
    size = len(magic + rest)
    descriptor = string("GZIP") + struct.pack(">qqqi", size, array.nbytes, 24, ordinal)
    assert head == info + header(size, "COMPRESSED") + descriptor
    assert gzip.decompress(magic + rest) == data

    for path in (tmp_path / "plain", tmp_path / "gzip"):
        assert_same(hr.nd4j.load(path), array, dtype)
        assert hr.nd4j.load(path).dtype.metadata == array.dtype.metadata


@pytest.mark.parametrize("compression", [None, "GZIP"])
@pytest.mark.parametrize(
    "array",
    [
        np.arange(300_000.0).reshape(600, 500).T,
        np.arange(10, dtype=">i2")[::-2],
        np.zeros((3, 0, 2), "int8"),
        np.zeros((1,) * 32, "float16"),
        np.float32(2.5),
    ],
    ids=["transposed", "swapped", "empty", "rank-32", "scalar"],
)
def test_any_shape_and_memory_order_comes_back(tmp_path, array, compression):
    hr.nd4j.save(tmp_path / "a", array, compression)
    assert_same(hr.nd4j.load(tmp_path / "a"), np.atleast_1d(array), array.dtype.name)


@pytest.mark.parametrize(
    ("array", "compression", "error"),
    [
        (np.array(["a"]), None, TypeError),
        (np.zeros(2, "complex64"), None, TypeError),
        ({"features": np.zeros(2)}, None, TypeError),
        (np.zeros(2), "FLOAT16", ValueError),
    ],
)
def test_a_refused_save_leaves_the_earlier_file(tmp_path, array, compression, error):
    (tmp_path / "a").write_bytes(b"earlier")
    with pytest.raises(error):
        hr.nd4j.save(tmp_path / "a", array, compression)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_the_strides_alone_decide_the_layout(load):
    random = np.random.default_rng(0)
    for _ in range(100):
        shape = random.integers(1, 4, random.integers(1, 6))
        stored = np.arange(shape.prod(), dtype="f4").reshape(shape)
        array = stored.transpose(random.permutation(len(shape)))
        strides = [s // 4 if n > 1 else 77 for n, s in zip(array.shape, array.strides, strict=True)]
        assert_same(load(shape_info(array.shape, strides) + buffer(stored)), array, "f4")
    assert_same(load(shape_info([2], [2]) + buffer([1, 2, 3, 4], "INT")), [1, 3], "i4")


def test_scalars_empty_arrays_and_several_in_a_file(load):
    for info in ([0, 0x2000, 1, 99], [0, 0, 1, 0x2000, 1, 99]):
        assert_same(load(buffer(info, "LONG") + buffer([7])), 7, "f4")
    empty = shape_info([], [], 0x40008)
    assert_same(load(empty), [], "i8")
    first, second, third = load(vector([1, 2]) + empty + vector([3]))
    assert (first.tolist(), second.tolist(), third.tolist()) == ([1, 2], [], [3])


@pytest.mark.parametrize(
    ("content", "values", "dtype"),
    [
        (compressed("GZIP", gzip.compress(buffer([1, -2], "INT", OLD)), 2), [1, -2], "i4"),
        (compressed("NOOP", struct.pack("<2d", 1, -2), 2, 8), [1, -2], "f8"),
        (compressed("NOOP", struct.pack("<2h", 1, -2), 2, 2, ordinal=5, stated=0), [1, -2], "i2"),
        (compressed("FLOAT16", struct.pack("<2e", 0.5, np.nan), 2), [0.5, np.nan], "f4"),
        (compressed("INT8", b"\x01\xfe", 2, 8), [1, -2], "f8"),
        (compressed("UINT8", b"\x01\xfe", 2), [1, 254], "f4"),
        (compressed("INT16", struct.pack("<2h", 32767, -2), 2, 2), [32767, -2], "f4"),
        (
            compressed("FLOAT8", bytes([0x00, 0x0F, 0x10, 0x30, 0xB8, 0x6F, 0xF0, 0x71]), 8),
            [0, 15 / 64, 0.25, 1, -1.5, 15.5, -np.inf, np.nan],
            "f4",
        ),
        (threshold([-5, 1], 5), [0.25, 0, 0, 0, -0.25], "f4"),
    ],
    ids=["GZIP", "NOOP", "NOOP-0", "FLOAT16", "INT8", "UINT8", "INT16", "FLOAT8", "THRESHOLD"],
)
def test_each_compressed_buffer_is_read(load, content, values, dtype):
    assert_same(load(content), values, dtype)
    assert_same(load(content + vector([9]))[1], [9], "f4")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            b"\x1b" + vector([1]) + vector([2]) + vector([3]) + vector([4]),
            {"features": [1], "labels": [2], "features_mask": [3], "labels_mask": [4]},
        ),
        (
            b"\x35" + vector([1]) + vector([4]) + JAVA_OBJECTS,
            {"features": [1], "labels": [1], "labels_mask": [4]},
        ),
        (
            struct.pack(">4i", 2, 1, 2, 0)
            + b"".join(vector([value]) for value in (1, -1, 3, -1, 5))
            + struct.pack(">i", 1)
            + JAVA_OBJECTS,
            {"features_0": [1], "features_1": [-1], "labels_0": [3], "features_mask_1": [5]},
        ),
    ],
    ids=["masks", "shared-labels", "multi"],
)
def test_a_data_set_is_a_dict_of_its_parts(load, content, expected):
    assert {name: array.tolist() for name, array in load(content).items()} == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "found an empty file"),
        (b"label,text\n", "found neither"),
        (vector([1, 2])[:-1], "2 FLOAT values is cut short after 7 bytes"),
        (vector([1]) + b"\0\3end", 'byte 117: .* mode is "end"'),
        (b"\x01" + vector([1]) + vector([2]), "expected the end of the DataSet"),
        (b"\x07" + vector([1]) + vector([2]), "flags 0x07"),
        (b"\x21" + vector([1]), "expected the DataSet's metadata"),
        (shape_info([2], [1]) + header(2, "UTF8"), "of strings"),
        (shape_info([1], [1]) + header(1, "BOOL") + b"\2", "a BOOL is 2"),
        (shape_info([1], [1], 0x2002) + buffer([1]), "sparse"),
        (shape_info([1], [1], 0x2008) + buffer([1]), r"empty array cannot have shape \[1\]"),
        (shape_info([2], [1]) + buffer([1, 2, 3]), "has 2 elements, but its buffer has 3"),
        (shape_info([2, 2], [1, 1]) + buffer([1, 2, 3, 4]), r"strides \[1, 1\] does not fit"),
        (shape_info([2], [-1]) + buffer([1, 2]), "does not fit"),
        (shape_info([1 << 40], [0]) + buffer([1], "INT"), "does not fit"),
        (shape_info([0, 1 << 62], [0, 0]) + buffer([]), "cannot have shape"),
        (shape_info([1 << 40], [1]) + header(1 << 40, "FLOAT"), "cut short"),
        (
            compressed("GZIP", gzip.compress(buffer([1])), 1 << 40),
            "would expand from 52 B to 4.4 TB",
        ),
        (compressed("GZIP", gzip.compress(buffer([1]) + bytes(1 << 20)), 1), "not the 1 element"),
        (compressed("GZIP", gzip.compress(buffer([1]))[:-1], 1), "does not decompress"),
        (compressed("INT8", b"a", 1 << 40), "1 byte for 1099511627776 items"),
        (compressed("LZ4", b"abcd", 1), 'unknown compression algorithm "LZ4"'),
        (threshold([1, 6], 5), "entry is 6"),
        (threshold([1, 2], 1 << 30), "the limit is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_an_error_that_names_it_and_the_cause(load, tmp_path, content, message):
    with pytest.raises(hr.DataError, match=message) as caught:
        load(content)
    assert caught.value.path == str(tmp_path / "a.bin")
