from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from headrace import _core
from headrace._arguments import flag, whole_number

_RAGGED = -1
_OWN_DTYPES = ("bfloat16", "bytes", "string", "json", "null")


def dtype_name(dtype: Any) -> str:
    if dtype is None:
        raise TypeError("a Feature needs a dtype")
    if isinstance(dtype, str) and dtype in _OWN_DTYPES:
        return dtype
    numpy_dtype = np.dtype(dtype)
    if (numpy_dtype.metadata or {}).get("dtype") == "bfloat16":
        return "bfloat16"
    name = {"S": "bytes", "U": "string"}.get(numpy_dtype.kind, numpy_dtype.name)
    _core.check_dtype(name)
    return name


@dataclass(frozen=True, init=False)
class Feature:
    """The type of one row of a column.

    Args:
        dtype: A NumPy dtype or its name, or "bfloat16", "bytes", "string", "json" or "null". It is
            kept as a name. Values stored as another dtype are cast; one that would change raises
            DataError.
        shape: `None` in it is a dimension whose length varies.
        nullable: Whether rows may be missing.
        default: What fills missing rows: one value, or all of a row's.
    """

    dtype: str
    shape: tuple[int | None, ...]
    nullable: bool
    default: Any

    def __init__(
        self,
        dtype: Any,
        shape: Iterable[int | None] | int = (),
        nullable: bool = False,
        default: Any = None,
    ) -> None:
        name = dtype_name(dtype)
        lengths = shape if isinstance(shape, Iterable) else (shape,)
        object.__setattr__(self, "dtype", name)
        object.__setattr__(self, "shape", tuple(_dimension(length) for length in lengths))
        object.__setattr__(self, "nullable", flag("nullable", nullable) or name == "null")
        object.__setattr__(self, "default", default)


def _dimension(length: SupportsIndex | None) -> int | None:
    return None if length is None else whole_number("a dimension (None if ragged)", length, bits=32)


def to_core(schema: Mapping[str, Feature] | None) -> list["_core.Field"] | None:
    if schema is None:
        return None
    if not isinstance(schema, Mapping):
        raise TypeError(f"schema must be a dict, got {type(schema).__name__}")
    fields = []
    for name, feature in schema.items():
        if not isinstance(name, str) or not isinstance(feature, Feature):
            raise TypeError(f"schema must map names to Features, got {name!r}: {feature!r}")
        shape = [_RAGGED if length is None else length for length in feature.shape]
        default = feature.default
        if isinstance(default, list | tuple) and default and isinstance(default[0], list | tuple):
            default = np.array(default, dtype=object)
        fields.append((name, feature.dtype, shape, feature.nullable, default))
    return fields


def from_core(fields: list["_core.Field"]) -> dict[str, Feature]:
    return {
        name: Feature(
            dtype,
            [None if length == _RAGGED else length for length in shape],
            nullable,
            default[0] if default is not None and len(default) == 1 else default,
        )
        for name, dtype, shape, nullable, default in fields
    }
