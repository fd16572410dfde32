"""Writing `clicks` from Python dicts, beside tf.train.Example with TFRecordWriter."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

import headrace as hr
import workloads
from measure import Table, rates

ROWS = 20_000


def run(folder: Path) -> Iterator[Table]:
    lists = workloads.clicks(ROWS, np.random.default_rng(0))
    rows = [{name: values[0] for name, values in row.items()} for row in lists]
    path = folder / "written.tfrecord"

    def ours() -> int:
        with hr.RecordWriter(path) as writer:
            for row in rows:
                writer.write(row)
        return len(rows)

    def theirs() -> int:
        with tf.io.TFRecordWriter(os.fspath(path)) as writer:
            for row in rows:
                # Filling the map in place is quicker than the usual nest of constructors.
                example = tf.train.Example()
                features = example.features.feature
                for name, value in row.items():
                    if type(value) is float:
                        features[name].float_list.value.append(value)
                    else:
                        features[name].int64_list.value.append(value)
                writer.write(example.SerializeToString())
        return len(rows)

    speeds = rates({"TensorFlow": theirs, "headrace": ours}, ROWS)
    path.unlink()
    table = [[name, f"{n:,.0f}", f"{n / speeds['TensorFlow']:.1f}x"] for name, n in speeds.items()]
    header = ["writer", "rows/s", "to TensorFlow"]
    yield Table("writing", "Writing clicks from dicts, one thread", header, table)
