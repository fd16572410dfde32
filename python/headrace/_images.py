"""The arguments of `Dataset.images`, as the core takes them."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from headrace import _core
from headrace._arguments import whole_number

Size: TypeAlias = int | Sequence[int] | None
Statistic: TypeAlias = float | Sequence[float] | None


def image_size(name: str, size: Size) -> _core.ImageSize | None:
    if size is None:
        return None
    sides: list[Any] = list(size) if isinstance(size, Iterable) else [size]
    if len(sides) not in (1, 2):
        raise ValueError(f"{name} must be a number or (height, width), got {size!r}")
    height, *width = (whole_number(name, side, least=1, bits=32) for side in sides)
    return _core.ImageSize(height, width[0] if width else 0)


def numbers_of(name: str, values: Statistic, count: int | None = None) -> list[float]:
    """A number or a flat list of them, as a list. `count` is how many there must be."""
    if values is not None and hasattr(values, "tolist"):
        values = values.tolist()
    items = [] if values is None else list(values) if isinstance(values, Iterable) else [values]
    if not all(isinstance(item, numbers.Real) for item in items) or count not in (None, len(items)):
        raise TypeError(f"{name} must be {count or 'one or more'} numbers, got {values!r}")
    return [float(item) for item in items]
