"""hr.nvcomp, beside the streams of nvCOMP 2.2's own kernels."""

import json

import numpy as np
import pytest

import headrace as hr
from support import corpus

DTYPES = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]


@pytest.fixture(scope="module")
def vectors():
    path = corpus("../formats/nvcomp-cascaded-vectors.json")
    found = json.loads(path.read_text())["vectors"]
    assert len(found) > 50
    return found


def values_of(vector):
    if "input_ramp" in vector:
        start, step, count = vector["input_ramp"]
        return np.array([start + step * i for i in range(count)], vector["type"])
    runs = [value for value, repeat in vector.get("input_runs", []) for _ in range(repeat)]
    return np.array(vector.get("input_values", runs), vector["type"])


def test_we_write_nvcomps_bytes_with_zeros_for_padding(vectors):
    for vector in vectors:
        options = {
            "num_rles": vector["num_RLEs"],
            "num_deltas": vector["num_deltas"],
            "use_bp": vector["use_bp"],
        }
        if "nvcomp_2_2_decoder" in vector:
            with pytest.raises(ValueError, match=r"nvCOMP 2\.2 decodes .* wrongly"):
                hr.nvcomp.compress([values_of(vector)], **options)
            continue
        (stream,) = hr.nvcomp.compress([values_of(vector)], **options)
        # For no values nvCOMP writes no bytes, which it cannot read. It does read a bare header.
        assert stream.hex() == (vector["output_hex"] or "0201010400000000"), vector["name"]


@pytest.mark.parametrize("padding", [0x00, 0xFF, 0x5A])
def test_we_read_nvcomps_streams_whatever_their_padding(vectors, padding):
    streams = [bytearray.fromhex(vector["output_hex"]) for vector in vectors]
    for stream, vector in zip(streams, vectors, strict=True):
        for start, end in vector["undefined"]:
            stream[start:end] = [padding] * (end - start)
    for array, vector in zip(hr.nvcomp.decompress(streams), vectors, strict=True):
        assert array.tolist() == values_of(vector).tolist(), vector["name"]
        assert array.dtype == (vector["type"] if vector["output_hex"] else "uint8")


def test_one_batch_may_mix_dtypes_and_sizes():
    random = np.random.default_rng(0)
    arrays = [
        np.repeat(random.integers(-3, 300, count), 7).astype(dtype)
        for count in (0, 1, 1000, 30_000)
        for dtype in DTYPES
    ]
    streams = hr.nvcomp.compress(iter(arrays))
    assert sum(map(len, streams)) < sum(array.nbytes for array in arrays) / 8
    for restored, array in zip(hr.nvcomp.decompress(iter(streams)), arrays, strict=True):
        np.testing.assert_array_equal(restored, array, strict=True)
        assert restored.flags.writeable
    assert hr.nvcomp.compress([]) == hr.nvcomp.decompress([]) == []


def test_how_an_array_lies_in_memory_does_not_matter():
    array = np.arange(3000, dtype="int32")
    misaligned = np.frombuffer(b"\0" + array.tobytes(), "int32", offset=1)
    streams = hr.nvcomp.compress([array, array.astype(">i4"), array.repeat(2)[::2], misaligned])
    assert len(set(streams)) == 1


@pytest.mark.parametrize(
    ("arrays", "options", "error", "message"),
    [
        ([np.zeros(3, "float32")], {}, ValueError, "integers, not float32"),
        ([np.zeros(3, "bool")], {}, ValueError, "integers, not bool"),
        ([np.zeros((3, 2), "int8")], {}, ValueError, "keeps no shape"),
        ([np.ma.masked_all(3, "int8")], {}, TypeError, "lose its mask"),
        ([b"abc"], {}, TypeError, "expected an array"),
        (np.arange(3), {}, TypeError, r"pass \[array\]"),
        ([], {"num_rles": 8}, ValueError, "num_rles is 8"),
        ([], {"num_deltas": -1}, ValueError, "num_deltas must be at least 0"),
        ([], {"use_bp": "yes"}, ValueError, "use_bp must be True or False"),
        ([np.arange(3)], {"num_rles": 7, "num_deltas": 4}, ValueError, "72 bytes of metadata"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(arrays, options, error, message):
    with pytest.raises(error, match=message):
        hr.nvcomp.compress(arrays, **options)


def test_four_gibibytes_are_refused():
    with pytest.raises(ValueError, match="array 0 has 4294967296 bytes"):
        hr.nvcomp.compress([np.zeros(1 << 29, "int64")])


def test_damage_names_the_stream_and_its_chunk():
    (stream,) = hr.nvcomp.compress([np.arange(1500, dtype="int32")], num_rles=0)
    with pytest.raises(hr.DataError, match="an array") as caught:
        hr.nvcomp.decompress([stream, stream[:-1]])
    assert (caught.value.record, caught.value.offset) == (1, 28)
    with pytest.raises(hr.DataError, match=r"record 0.* too short for 4294967292 bytes"):
        hr.nvcomp.decompress([stream[:4] + b"\xfc\xff\xff\xff" + stream[8:]])
    with pytest.raises(TypeError, match=r"pass \[stream\]"):
        hr.nvcomp.decompress(stream)
