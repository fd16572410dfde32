"""Shuffled `tokens` as uint32 from other formats, each in the quickest way that we found.

A batch is the rows' ids, all their tokens in one array, and offsets into that. The order within a
batch is the reader's choice. Each file is written once, and kept.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import headrace as hr
from contest import Column, Job, Lists, Process
from readers import CORES, Reader
from workloads import Workload, made


class Tokens(NamedTuple):
    ids: np.ndarray
    values: np.ndarray
    offsets: np.ndarray

    def rows(self) -> Iterator[tuple[int, np.ndarray]]:
        return zip(self.ids.tolist(), np.split(self.values, self.offsets[1:-1]), strict=True)


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@dataclass
class Store(Reader):
    """At `path` is a copy of `source`, a pack. So many `threads` take batches ahead of the loop."""

    source: Path
    threads: int = 1

    def write(self, tokens: Tokens, path: Path) -> None:
        raise NotImplementedError

    def open(self) -> None:
        """Once, for all passes."""

    def take(self, rows: np.ndarray) -> Tokens:
        raise NotImplementedError

    def copy_source(self, path: Path) -> None:
        dataset = hr.open(self.source)
        batch = dataset.take(range(len(dataset)))
        lists = batch["input_ids"]
        self.write(Tokens(batch["id"], lists.values, lists.offsets), path)

    def make_files(self) -> None:
        with Process() as process:
            made(self.path, lambda path: process.call(self.copy_source, path))

    def start(self) -> None:
        self.random = np.random.default_rng(0)
        self.pool = ThreadPoolExecutor(self.threads)
        self.open()

    def batches(self) -> Iterable[Tokens]:
        order, size = self.random.permutation(self.workload.rows), self.workload.batch_size
        steps = (order[first : first + size] for first in range(0, len(order), size))
        if self.threads == 1:
            yield from map(self.take, steps)
            return
        tasks = (self.pool.submit(self.take, rows) for rows in steps)
        ahead = deque(itertools.islice(tasks, 2 * self.threads))
        while ahead:
            ahead.extend(itertools.islice(tasks, 1))
            yield ahead.popleft().result()

    def count(self, batch: Tokens) -> int:
        return len(batch.ids)

    def columns(self, batch: Tokens) -> list[Column]:
        if batch.values.dtype != np.uint32:
            raise TypeError(f"the tokens are {batch.values.dtype}")
        return [batch.ids, Lists(batch.values, batch.offsets)]


@dataclass
class NumPy(Store):
    """Unless the files are kept open, each pass maps them anew, as ours does."""

    kept_open: bool = False

    def write(self, tokens: Tokens, path: Path) -> None:
        path.mkdir()
        for name, array in tokens._asdict().items():
            np.save(path / f"{name}.npy", array)

    def open(self) -> None:
        # A plain view is much quicker to slice than an np.memmap.
        arrays = (np.load(self.path / f"{name}.npy", mmap_mode="r") for name in Tokens._fields)
        self.tokens = Tokens(*map(np.asarray, arrays))

    def batches(self) -> Iterable[Tokens]:
        if not self.kept_open:
            self.open()
        return super().batches()

    def take(self, rows: np.ndarray) -> Tokens:
        ids, values, offsets = self.tokens
        starts, ends = offsets[rows], offsets[rows + 1]
        joined = self.join(values, zip(starts.tolist(), ends.tolist(), strict=True))
        return Tokens(ids[rows], joined, offsets_of(ends - starts))

    def join(self, values: np.ndarray, ranges: Iterable[tuple[int, int]]) -> np.ndarray:
        return np.concatenate([values[start:end] for start, end in ranges])


class NumPyByBytes(NumPy):
    def join(self, values: np.ndarray, ranges: Iterable[tuple[int, int]]) -> np.ndarray:
        view = memoryview(values)
        return np.frombuffer(b"".join([view[start:end] for start, end in ranges]), values.dtype)


@dataclass
class ArrowStore(Store):
    """A row's tokens are a list, or with `as_bytes` one byte string."""

    as_bytes: bool = False

    def to_arrow(self, tokens: Tokens) -> Any:
        import pyarrow as pa

        offsets = tokens.offsets.astype(np.int32)
        if self.as_bytes:
            buffers = [None, pa.py_buffer(4 * offsets), pa.py_buffer(tokens.values)]
            rows = pa.Array.from_buffers(pa.binary(), len(tokens.ids), buffers)
        else:
            rows = pa.ListArray.from_arrays(offsets, tokens.values)
        return pa.table({"id": tokens.ids, "input_ids": rows})

    def from_arrow(self, table: Any) -> Tokens:
        ids, column = table["id"].to_numpy(), table["input_ids"]
        rows = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if not self.as_bytes:
            return Tokens(ids, rows.values.to_numpy(), rows.offsets.to_numpy())
        _, offsets, values = rows.cast("binary").buffers()
        offsets = np.frombuffer(offsets, np.int32, len(rows) + 1) // 4
        return Tokens(ids, np.frombuffer(values, np.uint32, offsets[-1]), offsets)


class Lance(ArrowStore):
    def write(self, tokens: Tokens, path: Path) -> None:
        import lance

        table = self.to_arrow(tokens)
        if self.as_bytes:
            plain = table.field(1).with_metadata({"lance-encoding:compression": "none"})
            table = table.cast(table.schema.set(1, plain))
        lance.write_dataset(table, path)

    def open(self) -> None:
        import lance

        self.dataset = lance.dataset(self.path)

    def take(self, rows: np.ndarray) -> Tokens:
        return self.from_arrow(self.dataset.take(np.sort(rows)))


@dataclass
class Vortex(ArrowStore):
    """A scan of the mapped file for each batch, or rows of the `whole` as one compressed array."""

    whole: bool = False

    def write(self, tokens: Tokens, path: Path) -> None:
        import vortex

        vortex.io.write(self.to_arrow(tokens), str(path))

    def open(self) -> None:
        import pyarrow as pa
        import vortex

        vortex.set_worker_threads(0)  # whole batches divide better among the cores
        self.indices = lambda rows: vortex.array(pa.array(np.sort(rows).astype(np.uint64)))
        self.file = vortex.open(str(self.path), memory_map=True)
        self.array = self.file.scan().read_all() if self.whole else None

    def take(self, rows: np.ndarray) -> Tokens:
        indices = self.indices(rows)
        taken = (
            self.array.take(indices) if self.whole else self.file.scan(indices=indices).read_all()
        )
        return self.from_arrow(taken.to_arrow_table())


class ArrayRecord(Store):
    """A record is a row's id and its tokens, as they lie in memory."""

    def write(self, tokens: Tokens, path: Path) -> None:
        from array_record.python.array_record_module import ArrayRecordWriter

        writer = ArrayRecordWriter(str(path), "group_size:1,uncompressed")
        for number, values in tokens.rows():
            writer.write(number.to_bytes(8, "little") + values.tobytes())
        writer.close()

    def open(self) -> None:
        from array_record.python.array_record_module import ArrayRecordReader

        options = "readahead_buffer_size:0,max_parallelism:0"
        self.reader = ArrayRecordReader(str(self.path), options, file_reader_buffer_size=4096)

    def take(self, rows: np.ndarray) -> Tokens:
        records = self.reader.read(rows.tolist())
        return Tokens(
            np.frombuffer(b"".join([record[:8] for record in records]), np.int64),
            np.frombuffer(b"".join([record[8:] for record in records]), np.uint32),
            offsets_of([len(record) // 4 - 2 for record in records]),
        )


def collate(rows: list[tuple[int, np.ndarray]]) -> Tokens:
    ids, lists = zip(*rows, strict=True)
    return Tokens(np.array(ids), np.concatenate(lists), offsets_of(list(map(len, lists))))


class LitData(Store):
    """By row number, which is its only way to a global order."""

    def write(self, tokens: Tokens, path: Path) -> None:
        import litdata

        options = {"num_workers": 1, "start_method": "fork", "verbose": False}
        litdata.optimize(tuple, list(tokens.rows()), str(path), chunk_bytes="64MB", **options)

    def open(self) -> None:
        import litdata

        self.dataset = litdata.StreamingDataset(str(self.path), batch_decode=0)

    def take(self, rows: np.ndarray) -> Tokens:
        return collate([self.dataset[row] for row in rows.tolist()])


class LitDataLoader(LitData):
    """Its own shuffle: of chunks, of runs of 256 rows within each, and of the rows of a run."""

    def open(self) -> None:
        import litdata

        self.loader = litdata.StreamingDataLoader(
            litdata.StreamingDataset(str(self.path), shuffle=True),
            batch_size=self.workload.batch_size,
            collate_fn=collate,
        )

    def batches(self) -> Iterable[Tokens]:
        return self.loader


def numpy_jobs(folder: Path, workload: Workload, kept_open: bool = False) -> dict[str, Job]:
    common = (folder / f"{workload.stem}.numpy", workload, workload.pack(folder, "uint32"))
    when = ", kept open" if kept_open else ""
    return {
        f"NumPy, `concatenate`{when}": NumPy(*common, kept_open=kept_open),
        f"NumPy, `bytes.join`{when}": NumPyByBytes(*common, kept_open=kept_open),
    }


def store_jobs(folder: Path, workload: Workload) -> dict[str, Job]:
    def at(extension: str) -> tuple[Path, Workload, Path]:
        return folder / f"{workload.stem}.{extension}", workload, workload.pack(folder, "uint32")

    return {
        "Lance, lists": Lance(*at("lance"), CORES),
        "Lance, bytes": Lance(*at("bytes.lance"), CORES, as_bytes=True),
        "Vortex, a scan a batch": Vortex(*at("bytes.vortex"), CORES, as_bytes=True),
        "Vortex, one array": Vortex(*at("vortex"), CORES, whole=True),
        "ArrayRecord": ArrayRecord(*at("array_record"), CORES),
        "litData, by row number": LitData(*at("litdata")),
        "litData, not a global shuffle": LitDataLoader(*at("litdata")),
    }
