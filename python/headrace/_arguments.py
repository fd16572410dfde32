"""Checks that turn a wrong argument into a message that names it."""

import operator
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Indices: TypeAlias = Sequence[int] | np.ndarray[Any, Any]


def path_list(paths: Paths) -> list[str]:
    if isinstance(paths, str | bytes | os.PathLike):
        return [os.fsdecode(paths)]
    if not isinstance(paths, Iterable):
        raise TypeError(f"expected a path or a list of paths, got {type(paths).__name__}")
    return [os.fsdecode(path) for path in paths]


def name_list(columns: Iterable[str] | None, argument: str = "columns") -> list[str] | None:
    if columns is None:
        return None
    if isinstance(columns, Mapping):
        warnings.warn(
            "columns only picks columns, so the values of this mapping neither rename nor cast "
            "them; give a list of names, and any types in schema",
            stacklevel=4,
        )
    names = [columns] if isinstance(columns, str) else list(columns)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{argument} must be a list of names, got {names!r}")
    return names


def whole_number(name: str, value: SupportsIndex, least: int = 0, bits: int = 64) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, got {type(value).__name__}")
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    if number >> bits:
        raise ValueError(f"{name} must be below 2**{bits}, got {number}")
    return number


def choice(name: str, value: str | None) -> str:
    """An optional name, as the core takes it."""
    if not isinstance(value, str | None):
        raise TypeError(f"{name} must be a str, got {type(value).__name__}")
    return value or ""


def one_of(name: str, value: object, allowed: Sequence[str | None]) -> int:
    """The place of `value` among those that the argument allows."""
    if not isinstance(value, str | None) or value not in allowed:
        names = ["None" if each is None else f'"{each}"' for each in allowed]
        raise ValueError(f"{name} must be {', '.join(names[:-1])} or {names[-1]}, got {value!r}")
    return allowed.index(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def function_argument(name: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be callable, got {type(value).__name__}")


def position(index: SupportsIndex, count: int, noun: str) -> int:
    """`index` among `count` items, counting from the end if it is negative."""
    number = operator.index(index)
    if not -count <= number < count:
        raise IndexError(f"{noun} {number} is out of range for {count} {noun}s")
    return number % count


def row_numbers(indices: Indices, count: int) -> np.ndarray[Any, np.dtype[np.uint64]]:
    """Integers, which may be negative, or a bool for each row, as the core takes them."""
    rows = np.asarray(indices)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
        raise TypeError("expected a flat list of row numbers, or a bool for each row")
    if rows.dtype.kind == "b":
        if len(rows) != count:
            raise IndexError(f"a mask of {len(rows)} does not match {count} rows")
        rows = np.flatnonzero(rows)
    elif rows.dtype.kind == "i":
        rows = rows.astype(np.int64)
        rows[(rows < 0) & (rows >= -count)] += count
    return rows.astype(np.uint64)


def json_text(value: object) -> str:
    """A value of dtype json, as the core takes it."""
    import json  # which `import headrace` does not wait for

    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        raise TypeError(f"JSON cannot hold {type(item).__name__}; give it a column of its own")

    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=plain)
    return text.encode(errors="backslashreplace").decode()  # which escapes a lone surrogate


def plain_array(value: object) -> np.ndarray[Any, Any]:
    """Numbers in row-major and native byte order, aligned. They are copied only if need be."""
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass array.filled(value)")
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise TypeError(f"expected an array of bools, integers or floats, got {array.dtype}")
    if getattr(value, "null_count", 0):
        raise TypeError("an array with nulls would lose them; fill them first")
    if isinstance(value, list | tuple) and array.dtype.kind == "f":
        exact = np.asarray(value, object)
        if ((exact != array.astype(object)) & ~np.isnan(array)).any():
            raise ValueError("no one dtype holds these numbers exactly; pass an array")
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return np.require(array, dtype, ["C", "A"])
