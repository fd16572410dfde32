"""Dataset.map."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import headrace as hr
from support import rows


@pytest.fixture
def dest(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/mapped.hrp"


def test_lists_arrays_and_our_own_columns_are_all_taken(table, dest):
    records = [{"text": "ab" * i, "list": [1] * i, "maybe": i % 2 or None} for i in range(5)]

    def function(batch):
        lengths = batch["list"].lengths
        return {
            **batch,
            "codes": [list(text.encode()) for text in batch["text"]],
            "arrays": tuple(np.full((n, 2), n, "int8") for n in lengths),
            "matrix": np.stack([lengths, lengths]).astype(">f4").T,
            "words": np.array(batch["text"].tolist()),
            "arrow": pa.array([n or None for n in lengths.tolist()]),
            "inner": [{"n": n} for n in lengths.tolist()],
        }

    mapped = table(records).map(function, dest, batch_size=2)
    assert rows(mapped) == [
        {
            **record,
            "codes": [97, 98] * i,
            "arrays": [[i, i]] * i,
            "matrix": [i, i],
            "words": "ab" * i,
            "arrow": i or None,
            "inner.n": i,
        }
        for i, record in enumerate(records)
    ]
    assert mapped.schema["arrays"].dtype == "int8"
    assert mapped.schema["matrix"] == hr.Feature("float32", (2,))
    assert rows(hr.open(dest)) == rows(mapped)


def test_a_result_may_have_any_length_and_types_widen(numbered, dest):
    def function(batch):
        (i,) = batch["id"].tolist()
        columns = {"x": [i if i < 7 else i / 2] * (i % 3), "y": [[0] * i] * (i % 3)}
        return columns if i % 2 else dict(reversed(columns.items()))

    mapped = numbered(9).map(function, dest, batch_size=1)
    assert mapped["x"].tolist() == [1, 2, 2, 4, 5, 5, 3.5, 4, 4]
    assert mapped["y"].lengths.tolist() == [1, 2, 2, 4, 5, 5, 7, 8, 8]
    none = numbered(3).map(lambda batch: {"id": batch["id"][:0]}, dest)
    assert (len(none), none.schema["id"].dtype) == (0, "int64")


def test_the_first_call_runs_alone_and_the_others_side_by_side(tmp_path, dest):
    dataset = hr.open(hr.convert(({"id": i} for i in range(4)), tmp_path / "a.hrp"), threads=3)
    started, together = [], threading.Barrier(3, timeout=30)

    def function(batch):
        started.append(batch.step)
        if batch.step == 0:
            assert started == [0]
        else:
            together.wait()
        return {"row": batch.indices}

    assert dataset.map(function, dest, batch_size=1)["row"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ({"a": [1, 2], "b": [1]}, ValueError, 'rows 4 to 5: .*"b" has 1 row, and column "a" has 2'),
        ({"a": [1], "c": [1]}, ValueError, "rows 4 to 5: the columns are .*c.*earlier ones were"),
        ({"a": ["x"], "b": [1]}, ValueError, 'rows 4 to 5: column "a": found string'),
        ({"a": [1, "x"], "b": [1, 1]}, ValueError, 'rows 4 to 5: row 1 of column "a": found'),
        ({"a": [object()], "b": [1]}, TypeError, 'rows 4 to 5: row 0 of column "a"'),
        ({"a": "text", "b": [1]}, TypeError, "column 'a' needs a value for each row, got str"),
        ({"a": np.ma.array([1]), "b": [1]}, TypeError, "column 'a': a masked array"),
        ([{"a": 1}], TypeError, "rows 4 to 5: the result must be a dict"),
        (None, TypeError, "got NoneType"),
        ({}, ValueError, "one or more columns"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_bad_result_names_its_rows_and_leaves_the_old_file(
    numbered, dest, result, error, message
):
    def function(batch):
        if batch.step == 2 and isinstance(result, BaseException):
            raise result
        return result if batch.step == 2 else {"a": batch["id"], "b": batch["id"]}

    dest.write_text("old")
    with pytest.raises(error, match=message):
        numbered(6).map(function, dest, batch_size=2)
    assert [path.read_text() for path in dest.parent.iterdir()] == ["old"]


def test_a_bad_destination_fails_before_the_first_call(tmp_path):
    (path,) = hr.convert([{"id": 1}], tmp_path / "a.hrp")
    for dest, error, message in [
        (path, ValueError, "input"),
        (tmp_path / "a.parquet", ValueError, "map writes a pack"),
        (tmp_path / "a.hrp/b.hrp", OSError, "b.hrp"),
    ]:
        with pytest.raises(error, match=message):
            hr.open(path).map(pytest.fail, dest)
    with pytest.raises(ValueError, match="one or more rows"):
        hr.open(path)[:0].map(pytest.fail, tmp_path / "b.hrp")


@pytest.mark.parametrize("batch_size", [1, 3])
def test_numpys_empty_arrays_do_not_make_floats_of_integers(numbered, dest, batch_size):
    def function(batch):  # as a tokenizer does with return_tensors="np"
        arrays = [np.array([7] * i) for i in batch["id"].tolist()]
        return {"ids": np.stack(arrays) if batch_size == 1 else np.array(arrays, object)}

    mapped = numbered(3).map(function, dest, batch_size=batch_size)
    assert mapped.schema["ids"] == hr.Feature("int64", (None,))
    assert mapped["ids"].tolist() == [[], [7], [7, 7]]


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.array, lambda x: pd.Series(pd.array(x))])
@pytest.mark.parametrize("values", [[2**53 + 1, None], ["a", None], [True, None], [0.5, None]])
def test_the_nulls_of_data_frames_stay_missing(numbered, make, values):
    assert numbered(2).with_columns({"x": make(values)})["x"].tolist() == values
