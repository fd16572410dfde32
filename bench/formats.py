"""Hugging Face folders, Parquet, WebDataset and ArrayRecord, each beside its own library."""

import atexit
import functools
import io
import itertools
import os
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr
from contest import Column, Job, Lists
from goals import against_the_best, table_of
from measure import Table
from readers import CORES, Ours, Reader
from workloads import IMAGES, TOKENS, made

SHUFFLE_BUFFER = 10_000


def token_table(records: Path) -> Any:
    """`tokens` with int32 ids, which is how `datasets` stores a column of that name."""
    import pyarrow as pa

    dataset = hr.open(records)
    ids = dataset["input_ids"]
    lists = pa.ListArray.from_arrays(ids.offsets.astype(np.int32), ids.values.astype(np.int32))
    return pa.table({"id": dataset["id"], "input_ids": lists})


def write_saved(records: Path, path: Path) -> None:
    import datasets

    datasets.Dataset(token_table(records), fingerprint="tokens").save_to_disk(path)


def write_parquet(records: Path, path: Path) -> None:
    """Row groups of 1,000 rows, as most files on the Hub have."""
    import pyarrow.parquet as pq

    pq.write_table(token_table(records), path, row_group_size=1000)


def write_tar(records: Path, path: Path) -> None:
    """As webdataset's writer does it: with a pax header for each member's time."""
    with tarfile.open(path, "w") as archive:
        for number, row in enumerate(hr.open(records)):
            for field, data in (("cls", b"%d" % row["label"]), ("jpg", row["image"])):
                member = tarfile.TarInfo(f"{number:06}.{field}")
                member.size, member.mtime = len(data), 0.5
                archive.addfile(member, io.BytesIO(data))


def write_array_record(records: Path, path: Path) -> None:
    """One record a chunk, as Grain asks, with the library's default compression."""
    from array_record.python.array_record_module import ArrayRecordWriter

    writer = ArrayRecordWriter(str(path), "group_size:1")
    for record in hr.records(records):
        writer.write(record)
    writer.close()


class TokenPeer(Reader):
    """Gives batches whose `input_ids` is a sequence of arrays."""

    def count(self, batch: Any) -> int:
        return len(batch["id"])

    def columns(self, batch: Any) -> Iterator[Column]:
        yield np.asarray(batch["id"])
        offsets = np.cumsum([0, *map(len, batch["input_ids"])])
        yield Lists(np.concatenate(batch["input_ids"]), offsets)


class DatasetsRandom(TokenPeer):
    def start(self) -> None:
        import datasets

        self.dataset = datasets.load_from_disk(self.path).with_format("numpy")
        self.random = np.random.default_rng(0)

    def batches(self) -> Iterator[Any]:
        order, size = self.random.permutation(len(self.dataset)), self.workload.batch_size
        return (self.dataset[order[at : at + size]] for at in range(0, len(order), size))


@dataclass
class DatasetsStreaming(TokenPeer):
    format: str | None = None

    def start(self) -> None:
        import datasets

        self.folder = tempfile.TemporaryDirectory(dir=self.path.parent)
        stream = datasets.IterableDataset.from_parquet(str(self.path), cache_dir=self.folder.name)
        self.stream = stream.with_format(self.format).shuffle(0, buffer_size=SHUFFLE_BUFFER)

    def batches(self) -> Iterable[Any]:
        return self.stream.iter(self.workload.batch_size)


class FirstBatch(Reader):
    """Counts all rows for one shuffled batch, which comes after they are cached."""

    def start(self) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=self.path.parent)
        self.cache = os.environ["HEADRACE_CACHE"] = f"{self.folder.name}/cache"
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # each pass announces its cache

    def prepare(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)


class OurFirstBatch(FirstBatch):
    def batches(self) -> Iterator[int]:
        dataset = hr.open(self.path)
        next(iter(dataset.batches(self.workload.batch_size, shuffle=True)))
        yield len(dataset)


class DatasetsFirstBatch(FirstBatch):
    def batches(self) -> Iterator[int]:
        import datasets

        dataset = datasets.Dataset.from_parquet(str(self.path), cache_dir=self.cache)
        picks = np.random.default_rng(0).choice(len(dataset), self.workload.batch_size)
        dataset.with_format("numpy")[picks]
        yield len(dataset)


class OurSamples(Ours):
    def columns(self, batch: hr.Batch) -> Iterable[Column]:
        return batch["cls"], batch["jpg"].tolist()


class WebDatasetInOrder(Reader):
    def batches(self) -> Iterable[Any]:
        import webdataset

        samples = webdataset.WebDataset(str(self.path), shardshuffle=False).to_tuple("cls", "jpg")
        return samples.batched(self.workload.batch_size)

    def count(self, batch: Any) -> int:
        return len(batch[0])

    def columns(self, batch: Any) -> Iterable[Column]:
        return np.array(list(map(int, batch[0]))), list(batch[1])


@functools.cache
def example_class() -> Any:
    """Each worker imports it, since it cannot be pickled."""
    from tensorflow_datasets.proto.tf_example_generated_pb2 import Example

    return Example


def parse_tokens(record: bytes) -> dict[str, Any]:
    """With protobuf's own parser, which is quicker for one record than TensorFlow's op."""
    features = example_class().FromString(record).features.feature
    ids = np.asarray(features["input_ids"].int64_list.value)
    return {"id": features["id"].int64_list.value[0], "input_ids": ids}


def join_rows(rows: Any) -> dict[str, Any]:
    """Makes two arrays of a batch's lists, since workers pass each array through shared memory."""
    lists = [row["input_ids"] for row in rows]
    ids = np.array([row["id"] for row in rows])
    return {"id": ids, "values": np.concatenate(lists), "offsets": np.cumsum([0, *map(len, lists)])}


@dataclass
class Grain(TokenPeer):
    threads: int = 0
    workers: int = 0

    def start(self) -> None:
        sys.modules["jax"] = None  # which Grain would import, and be charged the memory of
        import grain
        from absl import flags

        flags.FLAGS.mark_as_parsed()
        options = {"index_storage_option": "in_memory"}
        source = grain.sources.ArrayRecordDataSource(str(self.path), options)
        rows = grain.MapDataset.source(source).shuffle(seed=0).map(parse_tokens)
        batches = rows.batch(self.workload.batch_size, batch_fn=join_rows)
        self.batches_in_epoch = len(batches)
        stream = batches.repeat().to_iter_dataset(grain.ReadOptions(self.threads, 2 * self.threads))
        self.stream = iter(stream.mp_prefetch(grain.MultiprocessingOptions(self.workers)))
        atexit.register(self.stream.close)

    def batches(self) -> Iterable[Any]:
        return itertools.islice(self.stream, self.batches_in_epoch)

    def columns(self, batch: Any) -> Iterator[Column]:
        yield from (np.asarray(batch["id"]), Lists(batch["values"], batch["offsets"]))


def run(folder: Path) -> Iterator[Table]:
    tokens, images = TOKENS.file(folder), IMAGES.file(folder)
    stem = folder / TOKENS.stem
    saved = made(stem.with_suffix(".saved"), lambda path: write_saved(tokens, path))
    parquet = made(stem.with_suffix(".hub.parquet"), lambda path: write_parquet(tokens, path))
    chunks = made(
        stem.with_suffix(".examples.array_record"), lambda path: write_array_record(tokens, path)
    )
    tar = made(folder / "images.tar", lambda path: write_tar(images, path))

    streaming: dict[str, Job] = {
        f"`datasets` streaming, {name}": DatasetsStreaming(parquet, TOKENS, format)
        for name, format in (("lists", None), ("NumPy", "numpy"))
    }
    grain: dict[str, Job] = {
        "Grain": Grain(chunks, TOKENS),
        f"Grain, {CORES} threads": Grain(chunks, TOKENS, threads=CORES),
        f"Grain, {CORES} workers": Grain(chunks, TOKENS, workers=CORES),
    }
    rows = [
        against_the_best(
            "Shuffled `tokens`, from `save_to_disk`",
            Ours(saved, TOKENS, shuffle=True, kept_open=True),
            {"`datasets`, random rows": DatasetsRandom(saved, TOKENS)},
            20,
            charted=True,
        ),
        against_the_best(
            "Shuffled `tokens`, from Parquet",
            Ours(parquet, TOKENS, shuffle=True, kept_open=True),
            streaming,
            100,
            charted=True,
        ),
        against_the_best(
            "The same, first batch with no cache",
            OurFirstBatch(parquet, TOKENS),
            {"`Dataset.from_parquet`": DatasetsFirstBatch(parquet, TOKENS)},
            0.7,
        ),
        against_the_best(
            "Shuffled `images`, from tar",
            OurSamples(tar, IMAGES, shuffle=True),
            {"`webdataset`, in order": WebDatasetInOrder(tar, IMAGES)},
            8,
            charted=True,
        ),
        against_the_best(
            "Shuffled `tokens`, from ArrayRecord", Ours(chunks, TOKENS, shuffle=True), grain, 10
        ),
    ]
    yield table_of("formats", "Other formats, beside their own libraries", rows)
