from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, SupportsIndex, TypeVar, overload

from headrace import _core
from headrace._arguments import Indices, position, row_numbers
from headrace._batch import drain
from headrace._errors import Damage

_Item = TypeVar("_Item")
_Self = TypeVar("_Self")


class Rows(Sequence[_Item]):
    """The sequence that `Dataset` and `Records` both are. They differ in what an item is."""

    _noun: ClassVar[str]

    def __init__(self, core: _core.Dataset, /) -> None:
        if not isinstance(core, _core.Dataset):
            raise TypeError("use headrace.open(paths) or headrace.records(paths)")
        self._core = core

    @staticmethod
    def _items(batch: _core.Batch) -> list[_Item]:
        raise NotImplementedError

    @property
    def damage(self) -> list[Damage]:
        """What `on_damage="skip"` left out of the files."""
        return [
            Damage(each.path, each.offset, each.size, each.problem) for each in self._core.damage()
        ]

    def _description(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        # Grain's checkpoints know a source by this, so it must be the same in every process.
        return f"<headrace.{type(self).__name__}: {self._description()}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What IPython prints. Unlike `__repr__`, it waits for no long pass."""
        text = self._description() if self._core.is_quick_to_count() else "not yet indexed"
        printer.text(f"<headrace.{type(self).__name__}: {text}>")

    def __len__(self) -> int:
        return len(self._core)

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Item: ...
    @overload
    def __getitem__(self: _Self, index: slice) -> _Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> object:
        if isinstance(index, slice):
            rows = range(len(self))[index]
            step = rows.step if len(rows) > 1 else 1
            return type(self)(self._core.slice(max(rows.start, 0), len(rows), step))
        if isinstance(index, str | list):
            raise TypeError(
                f"expected a {self._noun} number or a slice, got {type(index).__name__}; a Dataset "
                "has take(indices) for several rows, and select_columns(names) for several columns"
            )
        return self._items(self._core.take_one(position(index, len(self), self._noun)))[0]

    def __getitems__(self, indices: Indices) -> list[_Item]:
        """Those items, in one read. PyTorch's `DataLoader` calls this."""
        return self._items(self._core.take_to_host(row_numbers(indices, len(self))))

    def __iter__(self) -> Iterator[_Item]:
        for batch in drain(self._core.scan()):
            yield from self._items(batch)
