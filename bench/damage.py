"""What flipped bits, cuts, zeroed pages and killed writers do, beside TensorFlow and Parquet."""

import os
import random
import re
import shutil
import subprocess
import tarfile
import time
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import headrace as hr
import workloads
from formats import write_array_record
from measure import Table

PROGRAM = Path(__file__).parents[1] / "build/release/headrace"
TRIALS = 300
PAGE = 4096
BLOCK = 1 << 16  # of an ArrayRecord file
ROWS = 2_000
PACK_ROWS = 10_000  # enough for three row groups

Rows = list[bytes]


def read_ours(path: Path, on_damage: str = "raise") -> Rows:
    # With no checksums, damage could also change what is detected.
    dataset = hr.open(path, on_damage=on_damage, payload="raw" if path.suffix == ".rec" else None)
    rows: Rows = []
    for batch in dataset.batches(4096):
        column = batch[next(iter(batch))]
        values = column.values
        data, ends = values.tobytes(), column.offsets * values.itemsize
        rows += map(data.__getitem__, map(slice, ends[:-1], ends[1:]))
    return rows


def read_samples(path: Path, on_damage: str = "raise") -> Rows:
    return [repr(row).encode() for row in hr.open(path, on_damage=on_damage)]


def read_webdataset(path: Path, on_damage: str = "raise") -> Rows:
    import webdataset

    return [sample["tokens"] for sample in webdataset.WebDataset(str(path), shardshuffle=False)]


def read_llmc(path: Path, on_damage: str = "raise") -> Rows:
    return [hr.open(path)["tokens"].values.tobytes()]


def read_tensorflow(path: Path, on_damage: str = "raise") -> Rows:
    import tensorflow as tf

    dataset = tf.data.TFRecordDataset(str(path))
    dataset = dataset.ignore_errors() if on_damage == "skip" else dataset
    return [row for batch in dataset.batch(4096).as_numpy_iterator() for row in batch]


def read_parquet(path: Path, on_damage: str = "raise") -> Rows:
    lists = pq.read_table(path).column(0).combine_chunks()
    return [lists.offsets.to_numpy().tobytes(), lists.values.to_numpy(False).tobytes()]


def record_ends(path: Path, frame: int, alignment: int) -> np.ndarray:
    sizes = np.array([len(record) for record in hr.records(path)])
    return np.cumsum(frame + -(-sizes // alignment) * alignment)


def unharmed_records(frame: int, alignment: int = 1) -> Callable[[Path], Callable]:
    def prepare(path: Path) -> Callable[[int, int], np.ndarray]:
        ends = record_ends(path, frame, alignment)
        return lambda begin, end: (ends <= begin) | (np.append(0, ends[:-1]) >= end)

    return prepare


def unharmed_samples(path: Path) -> Callable[[int, int], np.ndarray]:
    with tarfile.open(path) as archive:
        starts = np.array([member.offset for member in archive])
    ends = np.append(starts[1:], path.stat().st_size)
    return lambda begin, end: (ends <= begin) | (starts >= end)


def unharmed_chunks(path: Path) -> Callable[[int, int], np.ndarray]:
    """Each record is a chunk with a header of 40 bytes, and each block has one of 24."""
    data, ends = path.read_bytes(), [64]
    for _ in range(ROWS):
        start = ends[-1] + (24 if ends[-1] % BLOCK == 0 else 0)
        header = data[start : start + 64]
        if (to_block := -start % BLOCK) < 40:
            header = header[:to_block] + header[to_block + 24 :]
        end = start + 40 + int.from_bytes(header[8:16], "little")
        ends.append(end + 24 * ((end - 1) // BLOCK - start // BLOCK))
    return lambda begin, end: (np.array(ends[1:]) <= begin) | (np.array(ends[:-1]) >= end)


def records_before(path: Path) -> Callable[[int, int], np.ndarray]:
    ends, data = record_ends(path, 16, 1), path.read_bytes()
    return lambda begin, end: ends <= len(zlib.decompressobj(31).decompress(data[:begin]))


def unharmed_groups(path: Path) -> Callable[[int, int], np.ndarray]:
    data = path.read_bytes()
    starts = np.array([match.start() for match in re.finditer(b"HRPGROUP", data)])
    ends = np.append(starts[1:], len(data) - 20 - int.from_bytes(data[-20:-12], "little"))
    # The row count follows the group's header, its version and its salt, in two bytes here.
    rows = [data[start + 26] & 0x7F | data[start + 27] << 7 for start in starts]
    return lambda begin, end: np.repeat((ends <= begin) | (starts >= end), rows)


@dataclass
class Case:
    label: str
    name: str
    has_sidecar: bool = False
    # Makes a function from the harmed bytes to which rows are still intact.
    intact: Callable[[Path], Callable] | None = None
    read: Callable[..., Rows] = read_ours


CASES = [
    Case("TFRecord", "a.tfrecord", intact=unharmed_records(16)),
    Case("TFRecord, sidecar", "a.tfrecord", True, unharmed_records(16)),
    Case("TFRecord, gzip", "a.tfrecord.gz", intact=records_before),
    Case("RecordIO", "a.rec", intact=unharmed_records(8, 4)),
    Case("RecordIO, sidecar", "a.rec", True, unharmed_records(8, 4)),
    Case("WebDataset", "a.tar", False, unharmed_samples, read_samples),
    Case("WebDataset, sidecar", "a.tar", True, unharmed_samples, read_samples),
    Case("ArrayRecord", "a.array_record", intact=unharmed_chunks),
    Case("llm.c's tokens", "a.tokens", read=read_llmc),
    Case("Megatron", "a.bin"),
    Case("Megatron, sidecar", "a.bin", True),
    Case("pack", "a.hrp", intact=unharmed_groups),
    Case("TFRecord in TensorFlow", "a.tfrecord", False, unharmed_records(16), read_tensorflow),
    Case("WebDataset in `webdataset`", "a.tar", read=read_webdataset),
    Case("Parquet in pyarrow", "a.parquet", read=read_parquet),
]


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def write(path: Path) -> None:
    count = PACK_ROWS if path.suffix == ".hrp" else ROWS
    rows = [
        {"tokens": row["input_ids"]} for row in workloads.tokens(count, np.random.default_rng(0))
    ]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".tar":
        hr.convert([{"tokens": np.uint32(row["tokens"]).tobytes()} for row in rows], path)
    elif path.suffix == ".tokens":
        tokens = np.concatenate([row["tokens"] for row in rows])
        np.concatenate([[20240801, 7, len(tokens)], [0] * 253, tokens]).astype("u4").tofile(path)
    elif path.suffix == ".array_record":
        write_array_record(hr.convert(rows, path.with_suffix(".tfrecord"))[0], path)
    else:
        hr.convert(rows, path)
    if path.suffix == ".rec":
        path.with_suffix(".idx").unlink()


@contextmanager
def changed(path: Path, whole: bytes, at: int, new: bytes | None) -> Iterator[None]:
    """The file with `new` in place from `at` on, or with None cut there."""
    with path.open("r+b", buffering=0) as file:
        if new is None:
            file.truncate(at)
        else:
            os.pwrite(file.fileno(), new, at)
        yield
        os.pwrite(file.fileno(), whole[at:] if new is None else whole[at : at + len(new)], at)


def is_silently_wrong(case: Case, path: Path, right: Rows) -> bool:
    try:
        return case.read(path) != right
    except Exception as error:
        if case.read in (read_ours, read_samples, read_llmc) and not isinstance(
            error, hr.DataError
        ):
            raise
        return False


def try_damage(case: Case, folder: Path) -> list[str]:
    path = empty_folder(folder) / case.name
    write(path)
    if case.has_sidecar:
        subprocess.run([PROGRAM, "index", path], check=True, stdout=subprocess.DEVNULL)
    whole, right, rng = path.read_bytes(), case.read(path), random.Random(0)
    intact = case.intact(path) if case.intact else None
    count: Counter[str] = Counter()
    for _ in range(TRIALS):
        at = rng.randrange(len(whole))
        with changed(path, whole, at, bytes([whole[at] ^ 1 << rng.randrange(8)])):
            count["flip"] += is_silently_wrong(case, path, right)
        with changed(path, whole, at, None):
            count["cut"] += is_silently_wrong(case, path, right)
        if not intact:
            continue
        page = whole[at // PAGE * PAGE :][:PAGE]
        begin = at // PAGE * PAGE + len(page) - len(page.lstrip(b"\0"))
        end = begin + len(page.strip(b"\0"))
        with changed(path, whole, begin, bytes(end - begin)):
            kept = Counter(case.read(path, "skip"))
        expected = Counter(right[i] for i in np.flatnonzero(intact(begin, end)))
        count.update(intact=expected.total(), kept=(expected & kept).total())
        count["false"] += bool(kept.keys() - set(right))
    skipping = (
        [f"{count['kept'] / count['intact']:.2%}", str(count["false"])] if intact else ["", ""]
    )
    return [case.label, str(count["flip"]), str(count["cut"]), *skipping]


def try_killing(folder: Path, name: str, *options: str) -> list[str]:
    """Kills `convert` at a random moment, as it replaces other rows under the same name."""
    source, out = empty_folder(folder) / "source.tfrecord", empty_folder(folder / "out")
    write(source)

    def convert(*more: str) -> subprocess.Popen:
        return subprocess.Popen([PROGRAM, "convert", source, "-o", out / name, *options, *more])

    start = time.perf_counter()
    convert("--shuffle").wait()
    duration, new, rng = time.perf_counter() - start, read_ours(out), random.Random(0)
    count: Counter[str] = Counter()
    while count["killed"] < TRIALS:
        empty_folder(out)
        convert().wait()
        old, process = read_ours(out), convert("--shuffle")
        time.sleep(rng.uniform(0, duration))
        process.kill()
        if process.wait() == 0:
            continue
        try:
            found = read_ours(out)
            outcome = "old" if found == old else "new" if found == new else "partial"
        except hr.DataError:
            outcome = "refused"
        count.update(["killed", outcome])
    outcomes = ("old", "new", "refused", "partial")
    return [" ".join([name, *options]), *(str(count[outcome]) for outcome in outcomes)]


def run(folder: Path) -> Iterator[Table]:
    folder /= "damage"
    warnings.simplefilter("ignore")
    header = ["file", "silent flips", "silent cuts", "intact rows kept", "trials with a false row"]
    table = [try_damage(case, folder) for case in CASES]
    yield Table("damage", f"Damage, {TRIALS} trials each", header, table)
    writers = [["a.tfrecord"], ["a.hrp"], ["a.bin"], ["a.tfrecord", "--shards", "4"]]
    header = ["output", "old rows", "new rows", "refuses to open", "opens with other rows"]
    table = [try_killing(folder, *writer) for writer in writers]
    yield Table("killed", f"Killed writers, {TRIALS} trials each", header, table)
