import os
import warnings
from collections.abc import Mapping
from types import TracebackType
from typing import Any

from headrace import _core
from headrace._arguments import Path, choice, flag, whole_number
from headrace._errors import printable
from headrace._urls import StorageOptions, located


class RecordWriter:
    """Writes a TFRecord or RecordIO file. Use it in a `with` block, or call `close`.

    Args:
        path: The file or URL to write.
        format: "tfrecord" or "recordio". By default, RecordIO for a name that ends in .rec.
        compression: For TFRecord: "gzip", "zlib", "snappy" or "none". A name in .gz means gzip.
        atomic: The file takes its name only when closed, whole and synced; an exception in the
            `with` block leaves an earlier file as it was. Pass False for a log that others follow,
            where `flush` makes the records so far readable.
        shards: With more than one, records go in turn to name-00000-of-00008.ext and so on.
        storage_options: For a URL, as fsspec takes them.
        level: zlib's level, from 0 to 9, or -1 for its default.
        window_bits: zlib's, from 9 to 15. Unlike TensorFlow's, it does not choose the wrapper.
        mem_level: zlib's, from 1 to 9.
        strategy: zlib's.
        input_buffer_size: As in `tf.io.TFRecordOptions`.
        output_buffer_size: As in `tf.io.TFRecordOptions`.
    """

    def __init__(
        self,
        path: Path,
        *,
        format: str | None = None,
        compression: str | None = None,
        atomic: bool = True,
        shards: int = 1,
        storage_options: StorageOptions = None,
        level: int = -1,
        window_bits: int = 15,
        mem_level: int = 9,
        strategy: int = 0,
        input_buffer_size: int = 256 << 10,
        output_buffer_size: int = 256 << 10,
    ) -> None:
        self._path = os.fsdecode(path)
        self._atomic = flag("atomic", atomic)
        self._pid = os.getpid()
        options = {
            "name": choice("compression", compression),
            "level": level,
            "window_bits": window_bits,
            "mem_level": mem_level,
            "strategy": strategy,
            "input_buffer_size": input_buffer_size,
            "output_buffer_size": output_buffer_size,
        }
        count = whole_number("shards", shards, least=1)
        if not format and (warning := _core.warn_of_record_file_name(self._path)):
            warnings.warn(warning, stacklevel=2)
        self._core = _core.Writer(
            located(path, storage_options), choice("format", format), options, count, self._atomic
        )

    def write(self, record: bytes | bytearray | memoryview | Mapping[str, Any]) -> None:
        """Writes one record.

        Args:
            record: Bytes, which are written as they are, or a dict, which becomes a
                `tf.train.Example`. Its values are numbers, bytes, strs, arrays or flat lists; None
                is missing. Python floats become float32.

        Raises:
            DataError: An Example would change a value, such as a float64 array that would round.
                Nothing is written, and the writer can go on.
        """
        if isinstance(record, dict | bytes):
            self._core.write(record)
        elif isinstance(record, Mapping):
            self._core.write(dict(record))
        elif isinstance(record, bytearray | memoryview):
            self._core.write(bytes(record))
        else:
            raise TypeError(f"expected bytes or a dict, got {type(record).__name__}")

    def flush(self) -> None:
        """Passes every record so far to the file."""
        self._core.flush()

    def close(self) -> None:
        """Finishes the file. It may be called again."""
        self._core.close(True)

    def __enter__(self) -> "RecordWriter":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._core.close(kind is None or not self._atomic)

    def __del__(self) -> None:
        if not hasattr(self, "_core") or self._core.closed or self._pid != os.getpid():
            return
        if self._atomic:
            message = f"{printable(self._path)} was not written: its RecordWriter was never closed"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        self._core.close(not self._atomic)
