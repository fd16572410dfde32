"""Columns as PyTorch tensors. Only headrace.torch imports this."""

import copy
import dataclasses
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any, Literal, NoReturn, TypeAlias, TypeVar

import numpy as np
import torch

import headrace as hr
from headrace import _core
from headrace._callers import FABRIC, module_of
from headrace._errors import no_such_column

_RAGGED = (_core.Ragged, _core.DeviceRagged)
_MASKED = (_core.Masked, _core.DeviceMasked)
_ATTRIBUTES = ("num_rows", "indices", "seeds", "epoch", "step", "repeats")
# These move or cast a batch, which they call `data`, by making a new one of its type.
_REBUILDERS = ("accelerate.", "lightning_utilities.", "transformers.")

_Device: TypeAlias = "torch.device | str | int"
_Self = TypeVar("_Self", bound="_Column")


class Batch(dict[str, Any]):
    """A dict of tensors, with the attributes of the `headrace.Batch` that it came from."""

    __module__ = "headrace.torch"

    num_rows: int
    indices: np.ndarray[Any, np.dtype[np.int64]] | None
    seeds: np.ndarray[Any, np.dtype[np.uint64]] | None
    epoch: int | None
    step: int | None
    repeats: int

    def __new__(cls, items: Any = None, /, **_named: Any) -> "Batch":
        batch = super().__new__(cls)
        if isinstance(items, dict) and module_of(sys._getframe(1)).startswith(_REBUILDERS):
            original = sys._getframe(1).f_locals.get("data")
            if isinstance(original, list) and len(original) == 1:  # Accelerate joins a list of one
                original = original[0]
            if isinstance(original, Batch) and _shapes(original) == _shapes(items):
                vars(batch).update(vars(original))
        return batch

    def __missing__(self, name: str) -> Any:
        no_such_column(name, self)

    def __getattr__(self, name: str) -> NoReturn:
        if name not in _ATTRIBUTES:
            raise AttributeError(f"a headrace.torch.Batch has no attribute {name!r}")
        raise AttributeError(
            f"this headrace.torch.Batch has no {name}, since it was rebuilt from other batches; "
            "give Accelerate the headrace.torch.Loader itself, with no DataLoader around it, or "
            f"have the loader's transform return batch.{name} among the tensors"
        )

    def to(self, device: _Device, non_blocking: bool = False) -> "Batch":
        """A batch with the same attributes, and every tensor and column on a device.

        Args:
            device: As for `Tensor.to`.
            non_blocking: As for `Tensor.to`.
        """
        # Lightning moves to a GPU without waiting, but says so only to a tensor.
        if module_of(sys._getframe(1)).startswith(FABRIC) and torch.device(device).type == "cuda":
            non_blocking = True
        moved = Batch({key: _moved(item, device, non_blocking) for key, item in self.items()})
        vars(moved).update(vars(self))
        return moved


class _Column:
    """Its parts cannot be replaced, as its methods and its pickle go by the column behind them."""

    def __init__(self, column: Any, pin: bool = False) -> None:
        self._column, self._pin = column, pin
        self._device: torch.device | None = None  # where `to` has put it
        self._values, self._valid = self._convert(column.values), self._convert(column.valid)

    @property
    def values(self) -> Any:
        """The values of all rows."""
        return self._values

    @property
    def valid(self) -> torch.Tensor:
        """A bool tensor that is False where a row is missing."""
        return self._valid

    def __len__(self) -> int:
        return len(self._column)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._device is None:
            return type(self), (self._column,)
        return _moved, (type(self)(self._column), self._device, False)

    def __repr__(self) -> str:
        return f"<tensors of {self._column!r}>"

    def pin_memory(self) -> Any:
        """A copy in page-locked memory. `DataLoader` calls this."""
        return type(self)(self._column, pin=True)

    def to(self: _Self, device: _Device, non_blocking: bool = False) -> _Self:
        """The column with its tensors on a device. Its methods give tensors there too.

        Args:
            device: As for `Tensor.to`.
            non_blocking: As for `Tensor.to`.
        """
        moved = object.__new__(type(self))
        for name, part in vars(self).items():
            setattr(moved, name, _moved(part, device, non_blocking))
        moved._device = moved._valid.device
        return moved

    def _convert(self, part: Any) -> Any:
        tensor = convert(part, None, self._pin)
        return tensor if self._device is None else _moved(tensor, self._device, False)


class Masked(_Column):
    """A `headrace.Masked` whose `values` and `valid` are tensors."""

    __module__ = "headrace.torch"

    def filled(self, value: Any) -> torch.Tensor:
        """A new tensor with no missing rows.

        Args:
            value: What takes their place.
        """
        return self._convert(self._column.filled(value))

    __hash__ = _Column.__hash__

    def __eq__(self, other: object) -> Any:
        """A bool tensor. A missing row equals nothing."""
        return self._compare(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return ~self._compare(operator.eq, other)

    def __lt__(self, other: object) -> Any:
        return self._compare(operator.lt, other)

    def __le__(self, other: object) -> Any:
        return self._compare(operator.le, other)

    def __gt__(self, other: object) -> Any:
        return self._compare(operator.gt, other)

    def __ge__(self, other: object) -> Any:
        return self._compare(operator.ge, other)

    def _compare(self, compare: Callable[[Any, Any], Any], other: object) -> torch.Tensor:
        if isinstance(other, Masked):
            return self._compare(compare, other.values) & other._valid_values()
        if other is None:
            raise TypeError("a Masked compares with numbers; `valid` tells which rows are missing")
        right = other if isinstance(other, int | float) else torch.as_tensor(other)
        return compare(self.values, right) & self._valid_values()

    def _valid_values(self) -> torch.Tensor:
        return self.valid.view(-1, *[1] * (self.values.ndim - 1))


class Ragged(_Column):
    """A `headrace.Ragged` whose `values`, `offsets` and `valid` are tensors."""

    __module__ = "headrace.torch"

    def __init__(self, column: Any, pin: bool = False) -> None:
        super().__init__(column, pin)
        self._offsets = self._convert(column.offsets)

    __hash__ = _Column.__hash__

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("a Ragged cannot be compared; compare its lengths, values or padded()")

    @property
    def offsets(self) -> torch.Tensor:
        """int64: row i is `values[offsets[i]:offsets[i + 1]]`."""
        return self._offsets

    @property
    def lengths(self) -> torch.Tensor:
        """int64: the length of each row, 0 for a missing one."""
        return self.offsets.diff()

    def padded(
        self, length: int | None = None, fill: float = 0, side: Literal["left", "right"] = "right"
    ) -> torch.Tensor:
        """A new tensor of `(rows, length)`.

        Args:
            length: By default the longest row's. A longer row raises ValueError.
            fill: The value of the padding.
            side: Where the padding goes.
        """
        return self._convert(self._column.padded(length, fill, side))

    def mask(
        self, length: int | None = None, side: Literal["left", "right"] = "right"
    ) -> torch.Tensor:
        """A bool tensor that is True where `padded` has a value of the row.

        Args:
            length: By default the longest row's. A longer row raises ValueError.
            side: Where the padding goes.
        """
        return self._convert(self._column.mask(length, side))


def as_tensors(value: Any) -> Any:
    """Puts tensors in place of arrays, sharing their memory. Bytes and text become lists.

    Args:
        value: A batch, a column, or dicts, lists and tuples of them.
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
    for name in _ATTRIBUTES:
        setattr(batch, name, getattr(source, name))
    return batch


def _moved(value: Any, device: _Device, non_blocking: bool) -> Any:
    """`value` with all that it holds on `device`, as Lightning and Accelerate would move it."""
    if isinstance(value, torch.Tensor | _Column | Batch):
        return value.to(torch.device(device), non_blocking=non_blocking)
    if callable(getattr(value, "to", None)):
        return value.to(device)
    if isinstance(value, Mapping):
        items = {key: _moved(item, device, non_blocking) for key, item in value.items()}
        return _like(value, None, items)
    if isinstance(value, list | tuple):
        moved = [_moved(item, device, non_blocking) for item in value]
        return value._make(moved) if hasattr(value, "_make") else type(value)(moved)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = copy.copy(value)
        for field in dataclasses.fields(value):
            item = _moved(getattr(value, field.name), device, non_blocking)
            object.__setattr__(value, field.name, item)  # it may be frozen
    return value


def _shapes(batch: dict[str, Any]) -> dict[str, object]:
    return {name: getattr(value, "shape", None) for name, value in batch.items()}
