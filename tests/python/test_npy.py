import numpy as np
import pytest

import headrace as hr
from support import corpus, rows


@pytest.fixture
def read(tmp_path):
    def run(array, version=None, **options):
        with (tmp_path / "a.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version)
        return hr.open(hr.convert(tmp_path / "a.npy", tmp_path / "a.hrp", **options))

    return run


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(24,), (4, 6), (2, 3, 1, 4), (0, 2)])
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i4", ">u8", "<f2", ">f4", "f8", "S3", ">U2"])
def test_the_first_axis_is_the_rows(read, dtype, shape, order):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype, order)
    dataset = read(array)
    assert dataset.schema == {"array": hr.Feature(array.dtype, shape[1:])}
    assert [row["array"] for row in rows(dataset)] == array.tolist()


def test_a_large_array_in_column_order_is_read_in_parts(read):
    array = np.arange(1_500_000).reshape(-1, 3, order="F")
    np.testing.assert_array_equal(read(array).take(np.arange(len(array)))["array"], array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_the_fields_of_a_structured_array_are_columns(read, version):
    fields = [("it's é", "u1"), ("box", ">f4", (2,)), ("meta", [("a", "U3"), ("b", "i8")])]
    array = np.array([(1, [2, 3], ("é€😀", 4)), (5, [6, 7], ("", 8))], np.dtype(fields, align=True))
    assert rows(read(array, version)) == [
        {"it's é": 1, "box": [2, 3], "meta.a": "é€😀", "meta.b": 4},
        {"it's é": 5, "box": [6, 7], "meta.a": "", "meta.b": 8},
    ]


def test_a_scalar_is_one_row_and_times_are_warned_of(read):
    with pytest.warns(UserWarning, match=r'column "array" is read as plain int64, .*M8\[D\]'):
        assert rows(read(np.array("1970-01-03", "datetime64[D]"))) == [{"array": 2}]


def test_a_cast_that_fails_names_the_row(read):
    with pytest.raises(hr.DataError, match=r'a.npy: record 999999: column "array": uint8 cannot'):
        read(np.arange(1_000_000) // 999_999 * 256, schema={"array": hr.Feature("uint8")})


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}]), "pickled Python objects, which are never loaded"),
        (np.zeros(1, "c8"), 'no dtype holds NumPy\'s "<c8"'),
        (np.zeros((3, 0)), "hold no values"),
    ],
)
def test_what_no_column_holds_is_refused(read, array, message):
    with pytest.raises(hr.DataError, match=message):
        read(array)


def test_a_file_cut_anywhere_or_with_two_arrays_is_refused(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(3))
    whole = path.read_bytes()
    for content in [whole[:size] for size in range(len(whole))] + [whole * 2]:
        path.write_bytes(content)
        with pytest.raises(hr.DataError, match=r"a\.npy: "):
            hr.convert(path, tmp_path / "a.hrp")


def test_real_columns_are_joined_in_order(tmp_path):
    paths = sorted(corpus("columns").glob("tokens-*-cl100k.values.npy"))
    dataset = hr.open(hr.convert(paths, tmp_path / "a.hrp"))
    expected = np.concatenate([np.load(path) for path in paths])
    np.testing.assert_array_equal(dataset.take(np.arange(len(dataset)))["array"], expected)
