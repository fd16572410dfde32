"""Rows per second into batches, beside a tuned tf.data pipeline."""

import ctypes
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf

import headrace as hr
import workloads
from measure import Table, rates

INT = tf.io.FixedLenFeature([], tf.int64)
FEATURES = {
    "clicks": {"label": INT}
    | {f"dense_{j}": tf.io.FixedLenFeature([], tf.float32, 0.0) for j in range(13)}
    | {f"cat_{j}": INT for j in range(26)},
    "tokens": {"id": INT, "input_ids": tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64)},
    "images": {"label": INT, "image": tf.io.FixedLenFeature([], tf.string)},
}


def tf_data(path: Path, workload: workloads.Workload):
    features = FEATURES[workload.name]
    scalar = next(iter(features))
    pipeline = (
        tf.data.TFRecordDataset(str(path), buffer_size=1 << 20)
        .batch(workload.batch_size)
        .map(lambda records: tf.io.parse_example(records, features), tf.data.AUTOTUNE)
        .prefetch(2)
    )
    return lambda: sum(batch[scalar].shape[0] for batch in pipeline)


def ours(path: Path, workload: workloads.Workload, shuffle: bool):
    """Each pass opens the file anew. Every column of every batch becomes a Python object."""

    def run() -> int:
        loader = hr.open(path).batches(workload.batch_size, shuffle=shuffle)
        return sum(batch.num_rows for batch in loader)

    return run


def keep_freed_memory() -> None:
    """Stops glibc from handing each batch's memory back, which can halve tf.data's speed."""
    trim_threshold, mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 1 << 30)
    libc.mallopt(mmap_threshold, 32 << 20)


def run(folder: Path) -> Iterator[Table]:
    keep_freed_memory()
    table = []
    for workload in workloads.ALL:
        path = workload.file(folder)
        (pack,) = hr.convert(path, path.with_suffix(".hrp"))
        contenders = {
            "tf.data, in order": (path, tf_data(path, workload)),
            "TFRecord, in order": (path, ours(path, workload, False)),
            "TFRecord, shuffled": (path, ours(path, workload, True)),
            "pack, in order": (pack, ours(pack, workload, False)),
            "pack, shuffled": (pack, ours(pack, workload, True)),
        }
        speeds = rates({name: job for name, (_, job) in contenders.items()}, workload.rows)
        peer = speeds["tf.data, in order"]
        table += [
            [
                f"{workload.name}, batch {workload.batch_size}",
                name,
                f"{source.stat().st_size / 1e6:.1f} MB",
                f"{speeds[name]:,.0f}",
                f"{speeds[name] / peer:.1f}x",
            ]
            for name, (source, _) in contenders.items()
        ]
    yield Table("reading", "Reading", ["workload", "reader", "file", "rows/s", "to tf.data"], table)
