from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any

import numpy as np

from headrace import _core
from headrace._errors import no_such_column


class Batch(Mapping[str, Any]):
    """Some rows, as a mapping from name to column. Each column owns its memory.

    A column is an `ndarray` of `(rows, *shape)`, a `Masked`, a `Bytes` or a `Ragged`.

    Attributes:
        num_rows: How many rows there are; `len` counts the columns.
        indices: From a loader, the rows' numbers in the data set that the loader was given. For a
            view they are the view's numbers in that epoch, and not those of its files. Otherwise
            None.
        seeds: From a loader, a uint64 for each row, to seed a transform's randomness with. It
            depends only on the loader's seed, the epoch and the row's number. Otherwise None.
        epoch: From a loader, the epoch; otherwise None.
        step: From a loader, the batch's number within the epoch; otherwise None.
        repeats: So many rows at the end only pad the last step (`remainder="pad"`).
    """

    indices: np.ndarray[Any, np.dtype[np.int64]] | None
    seeds: np.ndarray[Any, np.dtype[np.uint64]] | None
    epoch: int | None
    step: int | None
    repeats: int

    def __init__(self, core: _core.Batch, /) -> None:
        if not isinstance(core, _core.Batch):
            raise TypeError("use Dataset.batches(batch_size) or Dataset.take(indices)")
        self._core = core
        self._columns = core.columns()
        self.num_rows = core.num_rows
        step = core.step() or (None, None, None, None, 0)
        self.indices, self.seeds, self.epoch, self.step, self.repeats = step

    def __getitem__(self, name: str) -> Any:
        if name not in self._columns:
            no_such_column(name, self._columns)
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def values(self) -> ValuesView[Any]:
        """The columns, in order."""
        return self._columns.values()

    def items(self) -> ItemsView[str, Any]:
        """Each column's name, and the column."""
        return self._columns.items()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._columns = self._core.columns()

    def __arrow_c_schema__(self) -> object:
        return self._core.arrow_schema()

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """The batch as an Arrow struct array, which shares its memory."""
        return self._core.__arrow_c_array__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._core.arrow_stream()

    def __repr__(self) -> str:
        return f"<headrace.Batch: {self.num_rows} rows of {list(self._columns)}>"


def drain(stream: _core.Stream) -> Iterator[_core.Batch]:
    """The stream's batches. Its threads stop as soon as the iterator is dropped or fails."""
    try:
        while (batch := stream.next()) is not None:
            yield batch
            del batch  # so that the next can have its memory
    finally:
        del stream  # a traceback would keep it
