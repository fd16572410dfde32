"""Parquet and Arrow files through pyarrow, for the core, which reads and writes the bytes."""

import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from headrace import _core

_BATCH_BYTES = 4 << 20
# A dictionary can make rows far larger than the footer says.
_MOST_BATCH_ROWS = 8192
# Handing over batches takes a switch of threads, so those that are only mapped go many at a time.
_MAPPED_AT_ONCE = 512

# Some batches, each with its size in memory and the share of the file that it stands for.
_Batches = list[tuple[pa.RecordBatch, int, float]]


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


def take(_: str, generator: Iterator[_Batches]) -> _Batches | str:
    """The next batches, none at the end, or what pyarrow has to say against the file."""
    try:
        return next(generator, [])
    except MemoryError:
        raise
    except Exception as error:
        return str(error).encode(errors="replace").decode()


def _no_rows(schema: pa.Schema) -> _Batches:
    # Made of nulls, since making an array of a list would import pandas.
    empty = [pa.nulls(0, kind) for kind in schema.types]
    return [(pa.RecordBatch.from_arrays(empty, schema=schema), 0, 0)]


def read_parquet(
    read_at: Callable[[int, int], bytes], size: int, wanted: Callable[[str], bool]
) -> Iterator[_Batches]:
    """No rows of every column, then all rows of those that are wanted."""
    file = pq.ParquetFile(
        pa.PythonFile(_File(read_at, size), mode="r"),
        buffer_size=1 << 20,
        pre_buffer=False,
        page_checksum_verification=True,
    )
    yield _no_rows(file.schema_arrow)
    columns = [name for name in file.schema_arrow.names if wanted(name)]
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        rows = group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)
        for batch in file.iter_batches(
            min(rows + 1, _MOST_BATCH_ROWS), [number], columns, use_threads=False
        ):
            share = batch.num_rows / max(file.metadata.num_rows, 1)
            yield [(batch, batch.get_total_buffer_size(), share)]


def _open_ipc(source: pa.NativeFile) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """The core checks each offset that it follows, given that the buffers fit their lengths."""

    def checked(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch.validate()
        return batch

    def whole(stream: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from stream
        # pyarrow stops at the first end mark, and takes zeros for one.
        if source.read(1):
            raise ValueError(
                f"the stream ends at byte {source.tell() - 1}, before its file does; the file is "
                "damaged, or is several streams joined"
            )

    is_file = source.read(6) == b"ARROW1"
    source.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source, options=options)
    batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else whole(reader)
    return reader.schema, map(checked, batches)


def read_ipc(read_at: Callable[[int, int], bytes], size: int) -> Iterator[_Batches]:
    source = pa.PythonFile(_File(read_at, size), mode="r")
    schema, batches = _open_ipc(source)
    yield _no_rows(schema)
    for batch in batches:
        # Freeing buffers that lie in Python's bytes would take the GIL.
        own = batch.copy_to(pa.default_cpu_memory_manager())
        yield [(own, own.get_total_buffer_size(), own.get_total_buffer_size() / size)]


def find_ipc_batches(address: int, size: int) -> Iterator[_Batches]:
    """Batches whose buffers lie in the core's mapping of a file, or none if it is compressed."""
    mapping = pa.foreign_buffer(address, size)
    schema, batches = _open_ipc(pa.BufferReader(mapping))
    batches = (batch for batch in batches if batch.num_rows)
    first = list(itertools.islice(batches, 1))
    buffers = [buffer for batch in first for column in batch.columns for buffer in column.buffers()]
    if any(each and not 0 <= each.address - mapping.address < mapping.size for each in buffers):
        return
    yield _no_rows(schema)
    batches = itertools.chain(first, batches)
    while some := list(itertools.islice(batches, _MAPPED_AT_ONCE)):
        yield [(batch, batch.get_total_buffer_size(), 0) for batch in some]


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
