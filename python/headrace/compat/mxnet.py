"""`mxnet.recordio` without MXNet: `from headrace.compat import mxnet as recordio`.

Files and results are the same, except that damage raises `headrace.DataError`, and so does a whole
number that a float32 label would change. Files take their names only when they are closed.
"""

import numbers
import os
import sys
import warnings
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from headrace import _core
from headrace._arguments import Path
from headrace._errors import DataError, printable

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "unpack", "unpack_img"]


class IRHeader(NamedTuple):
    """The header of an image record.

    Attributes:
        flag: The number of labels if they are an array, and otherwise 0.
        label: A number, or an array of them.
        id: The image's number.
        id2: A second number, which is usually 0.
    """

    flag: int
    label: Any
    id: int
    id2: int


def pack(header: tuple[int, Any, int, int], s: bytes) -> bytes:
    """Makes an image record.

    Args:
        header: An `IRHeader`. Its flag is ignored.
        s: The image file.
    """
    _, label, first_id, second_id = header
    is_array = not isinstance(label, numbers.Number)
    if isinstance(label, list | tuple):
        label = np.asarray(label)
    return _core.pack_image(label, is_array, first_id, second_id, bytes(s))


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header and the image file of an image record.

    Args:
        s: The record.
    """
    is_array, data, first_id, second_id, image = _core.unpack_image(bytes(s))
    labels = np.frombuffer(data, np.float32)
    flag, label = (len(labels), labels) if is_array else (0, float(labels[0]))
    return IRHeader(flag, label, first_id, second_id), image


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray[Any, Any]]:
    """The header and the pixels of an image record, as blue, green and red. Alpha is dropped.

    Args:
        s: The record.
        iscolor: OpenCV's flag: 1 for color, 0 for gray, and -1 for whichever the file has. Gray is
            (height, width). As in OpenCV, 0 and 1 apply the EXIF orientation.
    """
    if iscolor not in (-1, 0, 1):
        raise ValueError(f"iscolor must be -1, 0 or 1, got {iscolor!r}")
    header, file = unpack(s)
    options = _core.ImageOptions()
    options.gray, options.orient = bool(iscolor == 0), bool(iscolor >= 0)
    pixels = _core.decode_image(file, options, bool(iscolor < 0))
    return header, pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., ::-1].copy()


_Self = TypeVar("_Self")


def _finish_unclosed(
    writer: _core.RecordIoWriter, path: str, pid: int, earlier_error: object
) -> None:
    """MXNet's scripts need not call `close`. But one that ends in a traceback is not done."""
    if pid == os.getpid() and getattr(sys, "last_value", None) is earlier_error:
        writer.commit()
        # An exception that was caught leaves no trace by now.
        message = f"{printable(path)} was kept, but may not be whole: its writer was never closed"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


class MXRecordIO:
    """Reads or writes a RecordIO file in order.

    A writer that is dropped is closed, with a warning. An exception in its `with` block discards
    what it wrote.

    Args:
        uri: The `.rec` file.
        flag: "r" to read, or "w" to write.
    """

    idx_path: str | None = None

    def __init__(self, uri: Path, flag: str) -> None:
        self.uri = os.fsdecode(uri)
        self.flag = flag
        self.is_open = False
        self.open()

    def open(self) -> None:
        """Opens the file again after `close`. A writer starts with an empty file."""
        if self.flag not in ("r", "w"):
            raise ValueError(f"Invalid flag {self.flag}")
        self.writable = self.flag == "w"
        self.pid = os.getpid()
        self._offset = 0
        self._reader = None if self.writable else _core.RecordIoFile(self.uri)
        self._writer = _core.RecordIoWriter(self.uri, self.idx_path) if self.writable else None
        if self._writer is not None:
            earlier = getattr(sys, "last_value", None)
            self._finisher = weakref.finalize(
                self, _finish_unclosed, self._writer, self.uri, self.pid, earlier
            )
        self.is_open = True

    def close(self) -> None:
        """Closes the file. One that was written takes its name now."""
        self._end(keep=True)

    def _end(self, keep: bool) -> None:
        writer, self._reader, self._writer, self.is_open = self._writer, None, None, False
        if writer is not None:
            self._finisher.detach()
            if keep and self.pid == os.getpid():
                writer.commit()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._end(keep=kind is None)

    def reset(self) -> None:
        """Starts again: a reader from the first record, a writer with an empty file."""
        self.close()
        self.open()

    def write(self, buf: bytes) -> None:
        """Appends a record.

        Args:
            buf: Its payload.
        """
        self._write(buf, None)

    def _write(self, buf: bytes, key: str | None) -> None:
        if self._writer is None or self.pid != os.getpid():
            raise ValueError(f"{printable(self.uri)} is not open for writing in this process")
        self._writer.write(bytes(memoryview(buf)), key)

    def read(self) -> bytes | None:
        """The next record, or None at the end."""
        record, self._offset = self._read_at(self._offset)
        return record

    def tell(self) -> int:
        """Where the next record starts."""
        return self._offset if self._writer is None else self._writer.offset()

    def _read_at(self, offset: int) -> tuple[bytes | None, int]:
        if self._reader is None:
            raise ValueError(f"{printable(self.uri)} is not open for reading")
        return self._reader.read_at(offset)

    def __getstate__(self) -> dict[str, Any]:
        if self.writable:
            raise TypeError("a writer cannot be pickled, since its copy would empty the file")
        return self.__dict__ | {"_reader": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        if self.is_open:
            self._reader = _core.RecordIoFile(self.uri)


class MXIndexedRecordIO(MXRecordIO):
    """Reads or writes a RecordIO file with an `.idx`, which finds records by key.

    Args:
        idx_path: The `.idx` file.
        uri: The `.rec` file.
        flag: "r" to read, or "w" to write.
        key_type: Makes a key of its text.
    """

    idx_path: str

    def __init__(
        self, idx_path: Path, uri: Path, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path = os.fsdecode(idx_path)
        self.key_type = key_type
        super().__init__(uri, flag)

    def open(self) -> None:
        """Opens both files again after `close`."""
        super().open()
        entries = [] if self.writable else _core.read_mxnet_index(self.idx_path)
        self.keys = [self.key_type(key) for key, _ in entries]
        self.idx = {key: offset for key, (_, offset) in zip(self.keys, entries, strict=True)}

    def seek(self, idx: Any) -> None:
        """Makes a record the next to be read.

        Args:
            idx: Its key.
        """
        self._offset = self.idx[idx]

    def read_idx(self, idx: Any) -> bytes:
        """The payload of a record.

        Args:
            idx: Its key.
        """
        try:
            record, self._offset = self._read_at(self.idx[idx])
            if record is None:
                problem = f"the file ends at the offset of key {idx!r}"
                raise DataError(f"{printable(self.uri)}: {problem}", self.uri)
        except DataError as error:
            remedy = f"rebuild {printable(self.idx_path)} with `headrace index --mxnet`"
            message = f"{error}; if this file is whole, {remedy}"
            raise DataError(message, error.path, error.offset) from None
        return record

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Appends a record, and lists it in the index.

        Args:
            idx: Its key.
            buf: Its payload.
        """
        key, offset = self.key_type(idx), self.tell()
        self._write(buf, str(key))
        self.idx[key] = offset
        self.keys.append(key)
