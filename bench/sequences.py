"""Packed sequences, robot steps and tokenizing, beside TRL, Grain, tf.data and `datasets`."""

import math
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr
from contest import Job, Process
from goals import Goal, against_the_best, table_of
from measure import NOT_INSTALLED, Table, megabytes
from readers import CORES
from workloads import TOKENS, made, packs_of_this_run

CORPUS = Path(os.environ.get("HEADRACE_CORPUS", "/nonexistent"))
LENGTH, PACKED_BATCH = 2048, 64
IMAGE, ACTION = "steps/observation/image_0", "steps/action"
STATE, TASK = "steps/observation/state", "steps/language_embedding"
OFFSETS = {IMAGE: [-1, 0], STATE: [-1, 0], ACTION: [0, 1, 2, 3]}
STEP_BATCH, SHUFFLE_BUFFER = 250, 100_000  # each copy of the RLDS folder has 250 steps


def packed(dataset: hr.Dataset) -> hr.Dataset:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pack_sequences truncated")
        return dataset.pack_sequences("input_ids", LENGTH, too_long="truncate")


class Packing(Job):
    """Counts documents. `path` is the pack of `tokens`."""

    def expected(self) -> int:
        return TOKENS.rows

    def packed_rows(self) -> int:
        raise NotImplementedError


class OurPlan(Packing):
    def packed_rows(self) -> int:
        return len(packed(hr.open(self.path)))

    def batches(self) -> Iterator[int]:
        self.packed_rows()
        yield TOKENS.rows


class OurEpoch(OurPlan):
    epoch = 0

    def batches(self) -> Iterator[int]:
        self.epoch += 1
        for batch in packed(hr.open(self.path)).batches(
            PACKED_BATCH, shuffle=True, epoch=self.epoch
        ):
            yield len(batch["rows"].values)


@dataclass
class Trl(Packing):
    """`pack_dataset` on an Arrow table in RAM."""

    processes: int | None = None

    def start(self) -> None:
        import datasets
        import pyarrow as pa
        from trl import pack_dataset

        datasets.disable_progress_bars()
        ids = hr.open(self.path)["input_ids"]
        lists = pa.ListArray.from_arrays(ids.offsets.astype(np.int32), ids.values)
        table = datasets.Dataset(pa.table({"input_ids": lists}), fingerprint="tokens")
        options = {"keep_in_memory": True, "num_proc": self.processes, "new_fingerprint": "packed"}
        self.pack = lambda: pack_dataset(table, LENGTH, "bfd", options)

    def packed_rows(self) -> int:
        return len(self.pack())

    def batches(self) -> Iterator[int]:
        self.pack()
        yield TOKENS.rows


@dataclass
class GrainFirstFit(Packing):
    """Shuffled arrays in RAM, with no reading threads, which only slow such a source down."""

    bins: int = 128

    def start(self) -> None:
        sys.modules["jax"] = None  # which Grain would import, and be charged the memory of
        import grain

        rows = [{"input_ids": ids[:LENGTH]} for ids in hr.open(self.path)["input_ids"]]
        source = grain.MapDataset.source(rows).shuffle(seed=0)
        self.packed = grain.experimental.FirstFitPackIterDataset(
            source.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)),
            length_struct={"input_ids": LENGTH},
            num_packing_bins=self.bins,
        )

    def packed_rows(self) -> int:
        return sum(1 for _ in self.packed)

    def batches(self) -> Iterator[int]:
        for batch in self.packed.batch(PACKED_BATCH):
            yield int(batch["input_ids_segment_ids"].max(1).sum())


def rows_of(job: Packing) -> int:
    job.start()
    return job.packed_rows()


def plan_copies(path: Path, copies: int) -> tuple[int, float]:
    """The rows of a plan, and the seconds that it takes."""
    dataset, start = hr.concat([hr.open(path)] * copies), time.perf_counter()
    return len(packed(dataset)), time.perf_counter() - start


@dataclass
class Steps(Job):
    """Shuffled steps with two decoded frames, two states, four actions and the task's embedding."""

    steps: int

    def expected(self) -> int:
        return self.steps

    def count(self, batch: Any) -> int:
        assert tuple(batch[IMAGE].shape[1:]) == (2, 64, 64, 3)
        assert tuple(batch[f"{ACTION}_mask"].shape[1:]) == (4,)
        return batch[IMAGE].shape[0]


class OurSteps(Steps):
    def start(self) -> None:
        steps = hr.open(self.path, columns=[*OFFSETS, TASK]).steps(OFFSETS)
        self.loader = steps.images(IMAGE, 64).batches(STEP_BATCH, shuffle=True)

    def batches(self) -> Iterable[Any]:
        return self.loader


class TfDataSteps(Steps):
    """As Octo's loader: only the wanted features, and images still encoded in the buffer."""

    def start(self) -> None:
        sys.modules["jax"] = None
        import tensorflow as tf

        def windows(record: Any) -> Any:
            shapes = {IMAGE: [], STATE: [7], ACTION: [7], TASK: [512]}
            features = {
                name: tf.io.FixedLenSequenceFeature(shape, tf.float32 if shape else tf.string, True)
                for name, shape in shapes.items()
            }
            episode = tf.io.parse_single_example(record, features)
            count = tf.shape(episode[ACTION])[0]
            for name, offsets in OFFSETS.items():
                places = tf.range(count)[:, None] + offsets
                episode[name] = tf.gather(episode[name], tf.clip_by_value(places, 0, count - 1))
                episode[f"{name}_mask"] = (places >= 0) & (places < count)
            return episode

        def decode(step: Any) -> Any:
            return step | {IMAGE: tf.stack([tf.io.decode_jpeg(step[IMAGE][i], 3) for i in (0, 1)])}

        self.stream = iter(
            tf.data.TFRecordDataset(str(self.path), buffer_size=1 << 20)
            .repeat()
            .map(windows, CORES, deterministic=False)
            .flat_map(tf.data.Dataset.from_tensor_slices)
            .shuffle(SHUFFLE_BUFFER)
            .map(decode, CORES, deterministic=False)
            .batch(STEP_BATCH)
            .prefetch(2)
        )

    def batches(self) -> Iterator[Any]:
        return (next(self.stream) for _ in range(self.steps // STEP_BATCH))


@dataclass
class Tokenizing(Job):
    """Turns text in one file to ids in another. The folder `path` also has the tokenizer."""

    rows: int

    def expected(self) -> int:
        return self.rows

    def start(self) -> None:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.path, model_max_length=10**9)
        self.tokenize = lambda texts: tokenizer(texts, return_attention_mask=False)


class OurMap(Tokenizing):
    def batches(self) -> Iterator[int]:
        texts = hr.open(self.path / "text.hrp")
        yield len(
            texts.map(lambda batch: self.tokenize(batch["text"].tolist()), self.path / "a.hrp")
        )


@dataclass
class DatasetsMap(Tokenizing):
    processes: int | None = None

    def batches(self) -> Iterator[int]:
        import datasets

        datasets.disable_progress_bars()
        tokenize = self.tokenize
        mapped = datasets.Dataset.from_file(str(self.path / "text.arrow")).map(
            lambda batch: tokenize(batch["text"]),
            batched=True,
            remove_columns=["text"],
            num_proc=self.processes,
            cache_file_name=str(self.path / "mapped.arrow"),
            load_from_cache_file=False,
            new_fingerprint="mapped",
        )
        yield len(mapped)


def write_text(folder: Path, rows: int) -> None:
    """Stretches of about 500 tokens from the corpus's novel, and GPT-2's tokenizer."""
    import pyarrow as pa
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokenizer.save_pretrained(folder)
    ids, random = np.load(CORPUS / "columns/tokens-novel-gpt2.values.npy"), np.random.default_rng(0)
    starts, lengths = random.integers(0, len(ids) - 1000, rows), random.integers(1, 1000, rows)
    stretches = [ids[at : at + length].tolist() for at, length in zip(starts, lengths, strict=True)]
    table = pa.table({"text": tokenizer.batch_decode(stretches)})
    hr.convert(table, folder / "text.hrp")
    with pa.ipc.new_stream(folder / "text.arrow", table.schema) as file:
        file.write_table(table, 1000)


def step_row(folder: Path) -> Goal:
    (shard,) = (CORPUS / "tfrecord/rlds-bridge").glob("*.tfrecord-*")
    episodes = hr.open(shard.parent)
    copies = math.ceil(1e9 / shard.stat().st_size)
    records = made(
        folder / "rlds.tfrecord", lambda path: path.write_bytes(shard.read_bytes() * copies)
    )
    cache = Path(packs_of_this_run(folder).name) / "rlds.hrp"
    hr.open(records, schema=episodes.schema).cache(cache)
    steps = copies * len(episodes[ACTION].values)
    peers: dict[str, Job] = {"tf.data": TfDataSteps(records, steps)}
    return against_the_best("Shuffled steps with images", OurSteps(cache, steps), peers, 1.3)


def map_row(folder: Path) -> Goal:
    rows = 10_000
    text = Path(packs_of_this_run(folder).name) / "text"
    write_text(text, rows)
    peers: dict[str, Job] = {
        "`datasets.map`": DatasetsMap(text, rows),
        f"`datasets.map`, {CORES} processes": DatasetsMap(text, rows, CORES),
    }
    return against_the_best("`map` with GPT-2's tokenizer", OurMap(text, rows), peers, None)


def padding_table(pack: Path, jobs: dict[str, Packing]) -> Table:
    values = int(np.minimum(hr.open(pack)["input_ids"].lengths, LENGTH).sum())
    rows = []
    for name, job in jobs.items():
        with Process() as process:
            try:
                count = process.call(rows_of, job)
            except ModuleNotFoundError:
                rows.append([name, NOT_INSTALLED, ""])
                continue
        rows.append([name, f"{count:,}", f"{1 - values / (count * LENGTH):.3%}"])
    return Table("padding", "Packed rows", ["packer", "packed rows", "padding"], rows)


def large_plan_table(pack: Path) -> Table:
    rows = []
    for copies in (10, 100, 1000):
        with Process() as process:
            count, seconds = process.call(plan_copies, pack, copies)
            with process.watching_memory() as samples:  # which slows the work that it watches
                process.call(plan_copies, pack, copies)
        documents, peak = copies * TOKENS.rows, max(samples)
        rows.append([f"{documents:,}", f"{count:,}", f"{seconds:.2f} s", megabytes(peak)])
    return Table("plans", "Large plans", ["documents", "packed rows", "time", "memory"], rows)


def run(folder: Path) -> Iterator[Table]:
    pack = TOKENS.pack(folder, "uint32")
    trl: dict[str, Job] = {"TRL": Trl(pack), f"TRL, {CORES} processes": Trl(pack, CORES)}
    grain: dict[str, Job] = {f"Grain, {n} bins": GrainFirstFit(pack, n) for n in (128, 1024)}
    rows = [
        against_the_best("Planning the packing of `tokens`", OurPlan(pack), trl, 50),
        against_the_best(
            "An epoch of packed `tokens`, plan included", OurEpoch(pack), grain, 20, charted=True
        ),
    ]
    if CORPUS.exists():
        rows += [step_row(folder), map_row(folder)]
    yield table_of("sequences", "Sequences, steps and tokens", rows)
    yield padding_table(pack, {"ours": OurPlan(pack), "TRL": trl["TRL"], **grain})
    yield large_plan_table(pack)
