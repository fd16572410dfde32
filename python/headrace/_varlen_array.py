import operator
import os
from collections.abc import Iterator
from typing import Any, SupportsIndex

import numpy as np

from headrace import _core
from headrace._arguments import Path, flag, position, whole_number
from headrace._errors import printable
from headrace._feature import Feature


class VarLenArray:
    """Rows of any length, outside Python's heap: in RAM, or in a mapped file that outlasts a kill.

    A row is a read-only view, which stays valid after growth and `close`. Threads may share it.

    Args:
        dtype: A numeric dtype, "bfloat16" or "bytes".
        memory: "ram", or the path of a new file. A `str` path needs a "/" or a ".".
        rows: How many rows to make room for now. It is no limit.
        capacity_bytes: The same for the values of all rows.
    """

    def __init__(
        self,
        dtype: Any,
        *,
        memory: Path = "ram",
        rows: int | None = None,
        capacity_bytes: int | None = None,
    ) -> None:
        if isinstance(memory, str) and memory != "ram" and not {"/", "."} & set(memory):
            raise ValueError(f'memory must be "ram" or a path with a "/" or a ".", got {memory!r}')
        self._path = None if memory == "ram" else os.path.join(os.getcwd(), os.fsdecode(memory))
        self._core = _core.VarLenArray.create(
            Feature(dtype).dtype,
            self._path,
            0 if rows is None else whole_number("rows", rows),
            0 if capacity_bytes is None else whole_number("capacity_bytes", capacity_bytes),
        )

    @classmethod
    def open(cls, path: Path, *, writable: bool = False) -> "VarLenArray":
        """Maps the rows up to a file's last flush.

        Args:
            path: The file.
            writable: Allows changes. A file can have many readers and one writer.
        """
        array = cls.__new__(cls)
        array._path = os.path.join(os.getcwd(), os.fsdecode(path))
        array._core = _core.VarLenArray.open(array._path, flag("writable", writable))
        return array

    @property
    def dtype(self) -> str:
        """The name of the values' dtype, as in a `Feature`."""
        return self._core.dtype

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._core.closed

    def __len__(self) -> int:
        return len(self._core)

    def __getitem__(self, index: SupportsIndex) -> Any:
        """An `ndarray`, or for bytes a `memoryview`. A damaged row raises `DataError`."""
        return self._core.get(position(index, len(self), "row"))

    def __iter__(self) -> Iterator[Any]:
        return map(self._core.get, range(len(self)))

    def append(self, row: Any) -> int:
        """Copies a row to the end, and returns its number.

        Args:
            row: A flat array or list, or bytes. Python's floats are rounded to a float dtype. Any
                other change of value raises `DataError`.
        """
        return self._core.set(None, self._flat(row))

    def __setitem__(self, index: SupportsIndex, row: Any) -> None:
        """Sets the next row, or overwrites one of equal length."""
        self._core.set(self._row_or_end(index), self._flat(row))

    def offset(self, index: SupportsIndex) -> int:
        """How many values precede a row.

        Args:
            index: The row's number. `len(array)` counts the values of all rows.
        """
        return self._core.offset(self._row_or_end(index))

    def flush(self) -> None:
        """Waits for the disk. The rows so far then outlast a crash, and others can open them."""
        self._core.flush()

    def close(self) -> None:
        """Flushes, and frees the memory that no view holds."""
        self._core.close()

    def __enter__(self) -> "VarLenArray":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        self.flush()
        if self._path is not None:
            return VarLenArray.open, (self._path,)
        rows = map(bytes, self) if self.dtype == "bytes" else iter(self)
        return VarLenArray, (self.dtype,), None, rows

    def __repr__(self) -> str:
        place = "closed" if self.closed else f"in {printable(self._path or 'RAM')}"
        return f"<headrace.VarLenArray: {len(self)} rows of {self.dtype}, {place}>"

    def _row_or_end(self, index: SupportsIndex) -> int:
        number, count = operator.index(index), len(self)
        return number if number == count else position(number, count, "row")

    def _flat(self, row: Any) -> Any:
        if self.dtype == "bytes":
            if not isinstance(row, bytes | bytearray | memoryview):
                raise TypeError(f"expected bytes, got {type(row).__name__}")
            view = memoryview(row)
            return np.frombuffer(view if view.c_contiguous else bytes(view), np.uint8)
        if isinstance(row, list | tuple):
            return row
        if np.ndim(row) != 1:
            found = f"shape {np.shape(row)}" if np.ndim(row) else type(row).__name__
            raise TypeError(f"a row is a flat array or list of numbers, got {found}")
        return np.asarray(row) if isinstance(row, bytearray | memoryview) else row
