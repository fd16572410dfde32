"""The jobs that read TFRecord files and packs: ours, tf.data's, and a plain read."""

import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import headrace as hr
from contest import Column, Job, Lists
from headrace import _core
from workloads import Workload

CORES = len(os.sched_getaffinity(0))


@dataclass
class Reader(Job):
    """A job that counts the rows of a workload."""

    workload: Workload

    def expected(self) -> int:
        return self.workload.rows


@dataclass
class Ours(Reader):
    """Every column of every batch becomes a Python object.

    Unless the file is kept open, each pass opens it anew, and so checks every checksum again.
    """

    shuffle: bool = False
    threads: int | None = None
    kept_open: bool = False

    def make_files(self) -> None:
        len(hr.open(self.path))  # which caches the index

    def start(self) -> None:
        self.dataset = hr.open(self.path, threads=self.threads) if self.kept_open else None
        self.epochs = itertools.count()

    def batches(self) -> Iterable[hr.Batch]:
        dataset = self.dataset if self.kept_open else hr.open(self.path, threads=self.threads)
        size = self.workload.batch_size
        return dataset.batches(size, shuffle=self.shuffle, epoch=next(self.epochs))

    def count(self, batch: hr.Batch) -> int:
        return batch.num_rows

    def columns(self, batch: hr.Batch) -> Iterator[Column]:
        for column in batch.values():
            if isinstance(column, hr.Ragged):
                yield Lists(column.values, column.offsets)
            elif isinstance(column, hr.Bytes):
                yield column.tolist()
            else:
                yield column.filled(0) if isinstance(column, hr.Masked) else column


def tf_features(workload: Workload) -> dict[str, Any]:
    import tensorflow as tf

    number = tf.io.FixedLenFeature([], tf.int64)
    return {
        "clicks": {"label": number}
        | {f"dense_{j}": tf.io.FixedLenFeature([], tf.float32, 0.0) for j in range(13)}
        | {f"cat_{j}": number for j in range(26)},
        "tokens": {
            "id": number,
            "input_ids": tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64),
        },
        "images": {"label": number, "image": tf.io.FixedLenFeature([], tf.string)},
    }[workload.name]


class TfData(Reader):
    """One iterator serves all passes. With a new one for each, tf.data often stays on one core."""

    def start(self) -> None:
        sys.modules["jax"] = None  # which TensorFlow would import, and be charged the memory of
        import tensorflow as tf

        features = tf_features(self.workload)
        self.scalar = next(iter(features))
        compression = "GZIP" if self.path.suffix == ".gz" else ""
        self.pipeline = iter(
            tf.data.TFRecordDataset(str(self.path), compression, buffer_size=1 << 20)
            .batch(self.workload.batch_size)
            .repeat()
            .map(lambda records: tf.io.parse_example(records, features), tf.data.AUTOTUNE)
            .prefetch(2)
        )

    def batches(self) -> Iterable[dict[str, Any]]:
        return itertools.islice(self.pipeline, -(-self.workload.rows // self.workload.batch_size))

    def count(self, batch: dict[str, Any]) -> int:
        return batch[self.scalar].shape[0]

    def columns(self, batch: dict[str, Any]) -> Iterator[Column]:
        for column in batch.values():
            if hasattr(column, "row_splits"):
                yield Lists(column.values.numpy(), column.row_splits.numpy())
            else:
                yield column.numpy().tolist() if column.dtype.name == "string" else column.numpy()


class FirstOpen(Reader):
    """The pass that finds the offsets and the schema, and caches them."""

    def start(self) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=self.path.parent)
        os.environ["HEADRACE_CACHE"] = f"{self.folder.name}/cache"

    def prepare(self) -> None:
        shutil.rmtree(os.environ["HEADRACE_CACHE"], ignore_errors=True)

    def batches(self) -> Iterator[int]:
        dataset = hr.open(self.path)
        yield len(dataset) if dataset.schema else 0


class Verify(Job):
    """`headrace verify`, without the start of a process. It counts bytes."""

    def start(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def batches(self) -> Iterator[int]:
        if _core.run_command_line(["verify", "--no-progress", str(self.path)]) == 0:
            yield self.path.stat().st_size


@dataclass
class PlainRead(Job):
    """Each thread reads its share of the file in order, over and over into one buffer."""

    threads: int = CORES
    buffer_size: int = 256 << 10

    def start(self) -> None:
        self.pool = ThreadPoolExecutor(self.threads)

    def batches(self) -> Iterator[int]:
        # One call fills the buffer many times, so that Python's own cost does not count.
        call_size = 4 << 20
        share = -(-self.path.stat().st_size // (self.threads * call_size)) * call_size

        def read(first: int) -> int:
            buffers = [bytearray(self.buffer_size)] * (call_size // self.buffer_size)
            with self.path.open("rb", buffering=0) as file:
                offsets = range(first, first + share, call_size)
                return sum(os.preadv(file.fileno(), buffers, offset) for offset in offsets)

        yield sum(self.pool.map(read, range(0, share * self.threads, share)))
