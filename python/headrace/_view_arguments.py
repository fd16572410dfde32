"""Converts the arguments of views, and what users' functions return, to what the core takes."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from headrace import _core
from headrace._arguments import plain_array, whole_number
from headrace._batch import Batch

ColumnValue: TypeAlias = float | Mapping[str, float]


def _signed(name: str, value: SupportsIndex) -> int:
    if hasattr(value, "__index__") and value.__index__() < 0:
        return -whole_number(name, -value.__index__(), bits=63)
    return whole_number(name, value, bits=63)


def number(name: str, value: object) -> float:
    """A Python int or float, whichever `value` is like."""
    if isinstance(value, numbers.Integral | np.bool_):
        return _signed(name, int(value))
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"{name} must be a number, got {type(value).__name__}")


def by_column(name: str, mapping: object) -> Mapping[str, Any]:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a dict by column name, got {type(mapping).__name__}")
    for key in mapping:
        if not isinstance(key, str):
            raise TypeError(f"{name} must have column names as keys, got {key!r}")
    return mapping


def column_value(name: str, value: ColumnValue) -> float | dict[str, float]:
    if not isinstance(value, Mapping):
        return number(name, value)
    return {key: number(f"{name}[{key!r}]", each) for key, each in by_column(name, value).items()}


def step_offsets(offsets: Mapping[str, Iterable[int]]) -> dict[str, list[int]]:
    lists = {}
    for column, own in by_column("offsets", offsets).items():
        if not isinstance(own, Iterable) or isinstance(own, str | set):
            raise TypeError(f"the offsets of column {column!r} must be a list, got {own!r}")
        lists[column] = [_signed(f"an offset of column {column!r}", offset) for offset in own]
    return lists


def row_weights(weights: Any) -> np.ndarray[Any, np.dtype[np.float64]]:
    array = plain_array(np.asanyarray(weights))
    if array.ndim == 0:
        raise ValueError("weights must have one number for each row; `length` is how many to draw")
    if array.ndim != 1:
        raise ValueError(f"weights must have one number for each row, got shape {array.shape}")
    return array.astype(np.float64, copy=False)


def row_mask(result: Any, batch: Batch) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """What `filter`'s function gave for `batch`."""
    mask = np.asanyarray(result)
    if mask.dtype != np.bool_ or mask.ndim != 1 or isinstance(mask, np.ma.MaskedArray):
        first = 0 if batch.indices is None else batch.indices[0]
        raise ValueError(
            f"filter needs a bool for each row, but for the {batch.num_rows} rows from row {first} "
            f"its function gave {type(result).__name__} of {mask.dtype} and shape {mask.shape}"
        )
    return np.ascontiguousarray(mask)


def _column(name: str, value: Any) -> object:
    if isinstance(value, _core.Masked | _core.Ragged | _core.Bytes | list):
        return value
    if isinstance(value, tuple):
        return list(value)
    # In NumPy, the nulls of pyarrow, Polars and pandas would be NaN, and their integers floats.
    if hasattr(value, "to_pylist") and (value.null_count or value.type.num_fields):
        return value.to_pylist()
    if hasattr(value, "has_nulls") and value.has_nulls():
        return value.to_list()
    if (
        hasattr(value, "isna")
        and value.isna().any()
        and value.dtype not in (np.float32, np.float64)
    ):
        return value.to_numpy(object, na_value=None).tolist()
    array = np.asanyarray(value)
    if array.ndim == 0:
        raise TypeError(f"column {name!r} needs a value for each row, got {type(value).__name__}")
    has_no_type = array.size == 0 and array.dtype == np.float64  # as NumPy makes it of []
    if array.dtype.kind in "SUTO" or has_no_type:
        return array.tolist()
    try:
        return plain_array(array)
    except TypeError as error:
        raise TypeError(f"column {name!r}: {error}") from None


def batch_of(name: str, columns: object) -> _core.Batch:
    """A mapping of lists, arrays and our own columns, as a batch."""
    items = by_column(name, columns).items()
    return _core.batch_of({column: _column(column, value) for column, value in items})
