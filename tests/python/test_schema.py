"""What types are found, and what `schema=`, `columns=` and `defaults=` make of them."""

import pickle

import numpy as np
import pytest

import headrace as hr
from headrace import Feature
from support import field, rows, write

NO_KIND = field(1, field(1, field(1, b"x") + field(2, b"")))


@pytest.fixture(params=["records", "pack", "packs"])
def store(request, tmp_path):
    """Stores records, one to a file, in each form that must behave alike; gives the paths."""

    def store(*records):
        paths = [write(tmp_path / f"{i}.tfrecord", [record]) for i, record in enumerate(records)]
        sources = {"records": [], "pack": [paths], "packs": paths}[request.param]
        packs = [
            hr.convert(hr.open(source, payload="example"), tmp_path / f"{i}.hrp")[0]
            for i, source in enumerate(sources)
        ]
        return packs or paths

    return store


def test_missing_and_empty_stay_distinct_and_defaults_fill_only_the_missing(store):
    paths = store({}, NO_KIND, {"x": []}, {"x": [5]})
    assert hr.open(paths).schema == {"x": Feature("int64", (None,), nullable=True)}
    assert [row["x"] for row in rows(hr.open(paths))] == [None, None, [], [5]]
    filled = hr.open(paths, defaults={"x": -1})
    assert filled.schema == {"x": Feature("int64", (None,), default=-1)}
    assert [row["x"] for row in rows(filled)] == [[-1], [-1], [], [5]]


def test_shapes_are_exact_to_the_last_record_of_the_last_file(store):
    first = {"one": 1, "two": [0.5, 1.5], "some": [1]}
    dataset = hr.open(store(first, first, first | {"some": [1, 2], "late": b"!"}))
    assert dataset.schema == {
        "late": Feature("bytes", nullable=True),
        "one": Feature("int64"),
        "some": Feature("int64", (None,)),
        "two": Feature("float32", (2,)),
    }
    assert rows(dataset)[0] == first | {"late": None}


def test_a_feature_that_never_has_a_kind_is_null(store):
    paths = store(NO_KIND, NO_KIND)
    assert hr.open(paths).schema == {"x": Feature("null")}
    assert hr.open(paths).take([0, 1])["x"].tolist() == [None, None]
    assert rows(hr.open(paths, defaults={"*": 0.5})) == [{"x": 0.5}] * 2


def test_byte_strings_are_kept_exactly(store):
    values = [np.array([], "S"), [b"a\0"], [b"\0\0", b"", b"\xff"]]
    dataset = hr.open(store(*({"x": value} for value in values)))
    assert dataset.schema == {"x": Feature(bytes, (None,))}
    assert [row["x"] for row in dataset] == [[], *values[1:]]


def test_extreme_numbers_are_kept_bit_for_bit(store):
    floats = np.array([0x7FA00001, 0xFFC12345, 0x80000000, 1, 0x7F800000], "u4").view("f4")
    integers = np.array([-(2**63), 2**63 - 1, -1, 0, 2**56])
    records = [{"f": floats[i], "fs": floats, "i": integers[i], "is": integers} for i in range(5)]
    batch = hr.open(store(*records)).take(range(5))
    assert batch["f"].tobytes() == batch["fs"][4].tobytes() == floats.tobytes()
    assert batch["i"].tobytes() == batch["is"][4].tobytes() == integers.tobytes()


def test_a_schema_casts_reshapes_fills_and_skips(store):
    paths = store({"a": [1, 2, 3, 4], "b": 1, "t": "é", "z": 0}, {"a": [5, 6], "t": "", "z": 0})
    schema = {
        "t": Feature(str),
        "a": Feature(np.uint8, (None, 2)),
        "b": Feature("float16", default=0.1),
        "absent": Feature("int32", (2, 2), default=[[1, 2], [3, 4]]),
    }
    batch = hr.open(paths, schema=schema).take([0, 1])
    assert list(batch) == list(schema)
    assert batch["t"].tolist() == ["é", ""]
    assert (batch["a"].values.dtype, batch["a"].tolist()) == ("uint8", [[[1, 2], [3, 4]], [[5, 6]]])
    assert batch["b"].tolist() == [1, float(np.float16(0.1))]
    assert batch["absent"].tolist() == [[[1, 2], [3, 4]]] * 2


@pytest.mark.parametrize(
    ("value", "feature", "message"),
    [
        (300, Feature("uint8"), "uint8 cannot hold the int64 value 300"),
        (2**24 + 1, Feature("float32"), "float32 cannot hold the int64 value 16777217"),
        (0.5, Feature("int64"), "int64 cannot hold the float32 value 0.5"),
        ([1, 2], Feature("int64"), "expected int64, found 2 values"),
        ([], Feature("int64", default=0), "expected int64, found 0 values"),
        (b"1", Feature("int64"), "expected int64, found bytes"),
        (b"\xff", Feature("string"), "not UTF-8"),
        (None, Feature("int64"), "found no value"),
    ],
)
def test_nothing_is_changed_silently_to_fit_a_schema(store, value, feature, message):
    with pytest.raises(hr.DataError, match=f'record 0.*"x": .*{message}'):
        hr.open(store({"x": value, "y": 0}), schema={"x": feature})[0]


def test_one_sets_schema_gives_another_the_same_types(tmp_path):
    train = hr.open(write(tmp_path / "train", [{"x": [1, 2], "y": 0.5}, {"x": [3]}]))
    test = hr.open(write(tmp_path / "test", [{"x": [4]}]), schema=train.schema)
    assert test.schema == train.schema
    assert rows(test) == [{"x": [4], "y": None}]


def test_columns_are_picked_in_the_order_given(store):
    paths = store({"a": 1, "b": 2, "c": 3})
    assert list(hr.open(paths, columns=["c", "a"])[0].items()) == [("c", 3), ("a", 1)]
    with pytest.raises(KeyError, match='no column is named "d"; the columns are "a", "b", "c"'):
        hr.open(paths, columns=["d"])[0]
    with pytest.raises(KeyError, match="matches no column"):
        hr.open(paths, defaults={"d*": 0})[0]
    with pytest.raises(ValueError, match='default of column "a" does not fit'):
        hr.open(paths, defaults={"a": 0.5})[0]


def test_a_change_of_kind_names_the_feature_and_both_records(tmp_path):
    first = write(tmp_path / "first", [{"y": 0}, {"x": 1, "y": 1}])
    second = write(tmp_path / "second", [{"y": 2}, {"y": 3}, {"x": 1.5, "y": 4}])
    message = r'second: record 2 at byte 60: .*"x" is float32 here, but int64 in record 1 .*first'
    with pytest.raises(hr.DataError, match=message):
        hr.open([first, second])[0]
    assert hr.open([first, second], columns=["y"])[4] == {"y": 4}
    as_floats = hr.open([first, second], schema={"x": Feature("float32", default=0)})
    assert as_floats.take(range(5))["x"].tolist() == [0, 1, 0, 0, 1.5]


def test_one_record_that_is_no_example_makes_all_raw_and_says_why(tmp_path):
    path = write(tmp_path / "a", [{"x": 1}, b"\xff"])
    with pytest.warns(UserWarning, match="read as raw bytes"):
        assert hr.open(path).schema == {"record": Feature("bytes")}
    with pytest.raises(KeyError, match=r"raw bytes because of .*record 1 at byte 30"):
        hr.open(path, columns=["x"])[0]
    with pytest.raises(hr.DataError, match="record 1 at byte 30: the payload is not"):
        hr.open(path, payload="example")[0]


def test_too_many_features_are_refused_unless_a_schema_picks(tmp_path):
    path = write(tmp_path / "wide", [{f"f{i}": i for i in range(100_001)}])
    with pytest.raises(hr.DataError, match="more than 100,000 features"):
        hr.open(path)[0]
    assert hr.open(path, schema={"f100000": Feature(int)})[0] == {"f100000": 100_000}


def test_a_list_of_100_megabytes_is_read(store):
    values = np.arange(25_000_000, dtype="u4").view("f4")
    assert hr.open(store({"x": values}))[0]["x"].tobytes() == values.tobytes()


def test_the_schema_is_the_callers_to_change_and_stays_out_of_pickles(tmp_path):
    dataset = hr.open(write(tmp_path / "a", [{"x": 1}]))
    len(dataset)
    before = pickle.dumps(dataset)
    dataset.schema.clear()
    assert dataset.schema == {"x": Feature("int64")}
    assert pickle.dumps(dataset) == before
