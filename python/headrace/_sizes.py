"""Estimates the memory that a transform's result holds."""

import contextlib
import gc
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType

from headrace import _core
from headrace._batch import Batch

_DEEPEST = 5  # which also ends a loop of references
_SAMPLED_ITEMS = 8


def size_of(value: object, depth: int = 0) -> int:
    """Counts arrays, tensors, columns and PIL's images, within containers and other objects."""
    if isinstance(value, Batch):
        return value._core.nbytes
    # A user's object may refuse any question, as a sparse tensor refuses `nbytes`.
    with contextlib.suppress(Exception):
        if isinstance(nbytes := getattr(value, "nbytes", None), int):
            return nbytes
        if depth < _DEEPEST and not isinstance(value, str | bytes | bytearray | int | float):
            return _size_of_parts(value, depth + 1)
    return sys.getsizeof(value, 0)


def _size_of_parts(value: object, depth: int) -> int:
    if isinstance(value, _core.Ragged | _core.Bytes | _core.Masked):
        return size_of(value.values, depth)
    if isinstance(value, Sequence):
        sample = range(0, len(value), max(1, len(value) // _SAMPLED_ITEMS))
        return sum(size_of(value[i], depth) for i in sample) * len(value) // max(1, len(sample))
    if hasattr(value, "getbands"):  # PIL keeps up to four bytes for each pixel
        return int(4 * value.width * value.height)  # type: ignore[attr-defined]
    if callable(value) or isinstance(value, ModuleType):
        return 0  # it is shared by all results
    parts = value.values() if isinstance(value, Mapping) else gc.get_referents(value)
    return max(sum(size_of(part, depth) for part in parts), sys.getsizeof(value, 0))
