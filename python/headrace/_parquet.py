"""Parquet through pyarrow, for the core. It does the reading and writing of bytes itself."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from headrace import _core

_BATCH_BYTES = 4 << 20
# A dictionary can make rows far larger than the footer says.
_MOST_BATCH_ROWS = 8192


class _File(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at = read_at
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._position, 0)
        data = self._read_at(self._position, left if size < 0 else min(size, left))
        self._position += len(data)
        return data


def read(
    read_at: Callable[[int, int], bytes], size: int, wanted: Callable[[str], bool]
) -> Iterator[tuple[pa.RecordBatch, float]]:
    """No rows of every column, then all of those that are wanted; each with its share of rows."""
    file = pq.ParquetFile(
        pa.PythonFile(_File(read_at, size), mode="r"),
        buffer_size=1 << 20,
        pre_buffer=False,
        page_checksum_verification=True,
    )
    # Made of nulls, since making an array of a list would import pandas.
    empty = [pa.nulls(0, kind) for kind in file.schema_arrow.types]
    yield pa.RecordBatch.from_arrays(empty, schema=file.schema_arrow), 0
    columns = [name for name in file.schema_arrow.names if wanted(name)]
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)
        for batch in file.iter_batches(
            min(rows + 1, _MOST_BATCH_ROWS), [number], columns, use_threads=False
        ):
            yield batch, batch.num_rows / max(file.metadata.num_rows, 1)


def _check_fits(schema: pa.Schema) -> None:
    """pyarrow would write these without a word, and not give them back."""
    if not schema.names:
        raise ValueError("Parquet cannot hold rows with no columns")
    for field in schema:
        kind = field.type
        while kind.num_fields:
            if pa.types.is_fixed_size_list(kind) and kind.list_size == 0:
                raise ValueError(
                    f"column {field.name!r}: Parquet cannot hold a fixed length of 0; "
                    "make it ragged with schema=, or leave it out"
                )
            kind = kind.value_type


class Writer:
    """Turns batches into the bytes of one file. The first has the schema."""

    def __init__(self) -> None:
        self._encoded = io.BytesIO()
        self._writer: Any = None

    def write(self, rows: _core.Batch) -> bytes:
        batch = pa.record_batch(rows)
        if self._writer is None:
            _check_fits(batch.schema)
            self._writer = pq.ParquetWriter(
                self._encoded, batch.schema, compression="zstd", write_page_checksum=True
            )
        if batch.num_rows:
            self._writer.write_batch(batch)
        return self._take()

    def close(self) -> bytes:
        self._writer.close()
        return self._take()

    def _take(self) -> bytes:
        data = self._encoded.getvalue()
        self._encoded.seek(0)
        self._encoded.truncate()
        return data
