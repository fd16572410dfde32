"""The standard benchmark inputs, written by TensorFlow so that their bytes are not of our making.

clicks   200,000 rows: a label, 13 floats (15% missing) and 26 ids. Synthetic, shaped like a click
         log. Key order is protobuf's, which is not fixed.
tokens   100,000 rows: an id and about 500 token ids, cut at random from real cl100k text in the
         corpus ($HEADRACE_CORPUS), or with no corpus drawn from a Zipf law.
images   3,000 rows: a label and 30 to 190 kB of incompressible bytes, as JPEG files are.
"""

import functools
import gzip
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr

Row = dict[str, Any]


def real_token_files() -> list[Path]:
    corpus = os.environ.get("HEADRACE_CORPUS")
    return sorted(Path(corpus).glob("columns/tokens-*-cl100k.values.npy")) if corpus else []


def clicks(rows: int, rng: np.random.Generator) -> Iterator[Row]:
    dense = np.floor(rng.lognormal(2, 2, (rows, 13))).astype(np.float32)
    present = rng.random((rows, 13)) >= 0.15
    ids = rng.zipf(1.2, (rows, 26)) % np.geomspace(4, 1e7, 26).astype(np.int64)
    labels = rng.random(rows) < 0.25
    for i in range(rows):
        yield (
            {"label": [int(labels[i])]}
            | {f"dense_{j}": [float(dense[i, j])] for j in np.flatnonzero(present[i])}
            | {f"cat_{j}": [value] for j, value in enumerate(ids[i].tolist())}
        )


def tokens(rows: int, rng: np.random.Generator) -> Iterator[Row]:
    if files := real_token_files():
        text = np.concatenate([np.load(path) for path in files])
    else:
        text = (rng.zipf(1.1, 1 << 21) + 10) % 100_000
    for i in range(rows):
        length = 1 + int(min(8191, rng.lognormal(5.8, 0.9)))
        start = rng.integers(len(text) - length)
        yield {"id": [i], "input_ids": text[start : start + length].tolist()}


def images(rows: int, rng: np.random.Generator) -> Iterator[Row]:
    for i in range(rows):
        yield {"label": [i % 1000], "image": [rng.bytes(rng.integers(30_000, 190_000))]}


def serialize(row: Row) -> bytes:
    import tensorflow as tf

    example = tf.train.Example()
    features = example.features.feature
    for name, values in row.items():
        kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
        getattr(features[name], kind).value.extend(values)
    return example.SerializeToString()


def made(path: Path, write: Callable[[Path], object]) -> Path:
    """A file or a folder, which `write` is asked for if it is not there yet."""
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(Path(scratch) / path.name)
            (Path(scratch) / path.name).rename(path)
    return path


@functools.cache
def packs_of_this_run(folder: Path) -> tempfile.TemporaryDirectory:
    """Packs are not kept, since the code that writes them is part of what is measured."""
    return tempfile.TemporaryDirectory(prefix="packs-", dir=folder)


@dataclass(frozen=True)
class Workload:
    name: str
    generate: Callable[[int, np.random.Generator], Iterator[Row]]
    rows: int
    batch_size: int
    copies: int = 1  # of the standard rows, one after another

    def times(self, copies: int) -> "Workload":
        return replace(self, rows=self.rows // self.copies * copies, copies=copies)

    @property
    def stem(self) -> str:
        stand_in = "-stand-in" if self.generate is tokens and not real_token_files() else ""
        return self.name + stand_in + (f"-x{self.copies}" if self.copies > 1 else "")

    def file(self, folder: Path) -> Path:
        """The workload as a TFRecord file."""

        def write(path: Path) -> None:
            import tensorflow as tf

            with tf.io.TFRecordWriter(str(path)) as writer:
                for row in self.generate(self.rows, np.random.default_rng(0)):
                    writer.write(serialize(row))

        def join(path: Path) -> None:
            records = self.times(1).file(folder).read_bytes()
            with path.open("wb") as out:
                out.writelines([records] * self.copies)

        return made(folder / f"{self.stem}.tfrecord", write if self.copies == 1 else join)

    def gzip_file(self, folder: Path) -> Path:
        """One gzip stream at zlib's default level, which is TensorFlow's."""
        return made(
            folder / f"{self.stem}.tfrecord.gz",
            lambda path: path.write_bytes(gzip.compress(self.file(folder).read_bytes(), 6)),
        )

    def pack(self, folder: Path, token_dtype: str | None = None) -> Path:
        """With `token_dtype`, the token ids are stored as that and not as int64."""
        schema = token_dtype and {
            "id": hr.Feature("int64"),
            "input_ids": hr.Feature(token_dtype, (None,)),
        }
        name = f"{self.stem}-{token_dtype}.hrp" if token_dtype else f"{self.stem}.hrp"
        return made(
            Path(packs_of_this_run(folder).name) / name,
            lambda path: hr.convert(self.file(folder), path, schema=schema),
        )


CLICKS = Workload("clicks", clicks, 200_000, 4096)
TOKENS = Workload("tokens", tokens, 100_000, 256)
IMAGES = Workload("images", images, 3_000, 64)
ALL = (CLICKS, TOKENS, IMAGES)
