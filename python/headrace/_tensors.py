"""Columns as PyTorch tensors. Only headrace.torch imports this."""

import copy
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch

import headrace as hr
from headrace import _core
from headrace._errors import no_such_column

_RAGGED = (_core.Ragged, _core.DeviceRagged)
_MASKED = (_core.Masked, _core.DeviceMasked)


class Batch(dict[str, Any]):
    """A dict of tensors, with the attributes of the `headrace.Batch` that it came from."""

    __module__ = "headrace.torch"

    num_rows: int
    indices: np.ndarray[Any, np.dtype[np.int64]] | None
    epoch: int | None
    step: int | None
    repeats: int

    def __missing__(self, name: str) -> Any:
        no_such_column(name, self)


class _Column:
    """Its parts cannot be replaced, as its methods and its pickle go by the column behind them."""

    def __init__(self, column: Any, pin: bool = False) -> None:
        self._column, self._pin = column, pin
        self._values, self._valid = self._convert(column.values), self._convert(column.valid)

    @property
    def values(self) -> Any:
        return self._values

    @property
    def valid(self) -> torch.Tensor:
        return self._valid

    def __len__(self) -> int:
        return len(self._column)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._column,)

    def __repr__(self) -> str:
        return f"<tensors of {self._column!r}>"

    def pin_memory(self) -> Any:
        """A copy in page-locked memory. `DataLoader` calls this."""
        return type(self)(self._column, pin=True)

    def _convert(self, part: Any) -> Any:
        return convert(part, None, self._pin)


class Masked(_Column):
    """A `headrace.Masked` whose `values` and `valid` are tensors."""

    __module__ = "headrace.torch"

    def filled(self, value: Any) -> torch.Tensor:
        """A new tensor with `value` in the missing rows."""
        return self._convert(self._column.filled(value))


class Ragged(_Column):
    """A `headrace.Ragged` whose `values`, `offsets` and `valid` are tensors."""

    __module__ = "headrace.torch"

    def __init__(self, column: Any, pin: bool = False) -> None:
        super().__init__(column, pin)
        self._offsets = self._convert(column.offsets)

    @property
    def offsets(self) -> torch.Tensor:
        return self._offsets

    @property
    def lengths(self) -> torch.Tensor:
        return self.offsets.diff()

    def padded(
        self, length: int | None = None, fill: float = 0, side: Literal["left", "right"] = "right"
    ) -> torch.Tensor:
        """A new tensor of `(rows, length)`. `length` is the longest row's by default."""
        return self._convert(self._column.padded(length, fill, side))

    def mask(
        self, length: int | None = None, side: Literal["left", "right"] = "right"
    ) -> torch.Tensor:
        """True where `padded` has a value of the row."""
        return self._convert(self._column.mask(length, side))


def as_tensors(value: Any) -> Any:
    """A batch, a column, or dicts, lists and tuples of them, with tensors in place of arrays.

    The tensors share the arrays' memory. Columns of bytes or text become lists.
    """
    return convert(value, None, pin=False)


def convert(value: Any, source: hr.Batch | None, pin: bool) -> Any:
    """`as_tensors`. If `value` is a dict, it takes on the attributes of `source`."""
    if isinstance(value, np.ndarray):
        value = _from_array(value)
    elif isinstance(value, _core.DeviceArray):
        return torch.from_dlpack(value)
    if isinstance(value, torch.Tensor):
        return value.pin_memory() if pin and value.is_cpu else value
    if _is_text(value):
        return value.tolist()
    if isinstance(value, _RAGGED):
        return Ragged(value, pin)
    if isinstance(value, _MASKED):
        return Masked(value, pin)
    if isinstance(value, Mapping):
        return _like(value, source, {key: convert(item, None, pin) for key, item in value.items()})
    if type(value) in (list, tuple):
        return type(value)(convert(item, source, pin) for item in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(convert(item, source, pin) for item in value)
    return value


def _from_array(array: np.ndarray[Any, Any]) -> Any:
    if array.dtype.kind not in "biufc" or isinstance(array, np.ma.MaskedArray):
        return array
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    elif not array.flags.writeable or min(array.strides, default=0) < 0:  # no tensor can be these
        array = array.copy()
    tensor = torch.from_numpy(array)
    is_bfloat16 = (array.dtype.metadata or {}).get("dtype") == "bfloat16"
    return tensor.view(torch.bfloat16) if is_bfloat16 and array.dtype == np.uint16 else tensor


def is_on_gpu(batch: hr.Batch) -> bool:
    kinds = (_core.DeviceArray, _core.DeviceRagged, _core.DeviceMasked)
    return isinstance(next(iter(batch.values()), None), kinds)


def _is_text(column: Any) -> bool:
    while isinstance(column, _core.Ragged):
        column = column.values
    return isinstance(column, _core.Bytes)


def _like(original: Any, source: hr.Batch | None, items: dict[str, Any]) -> Any:
    if isinstance(original, hr.Batch):
        source = original
    elif type(original) is not dict:
        if not hasattr(original, "update"):
            return items
        clone = copy.copy(original)  # a tokenizer's own class keeps its methods
        clone.update(items)
        return clone
    if source is None:
        return items
    batch = Batch(items)
    batch.num_rows, batch.indices, batch.repeats = source.num_rows, source.indices, source.repeats
    batch.epoch, batch.step = source.epoch, source.step
    return batch
