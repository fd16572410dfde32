"""What a large job meets: 100,000 shards, 192 threads, and ranks that start together."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr
import workloads
from measure import Table, megabytes, times
from memory import peak_private_bytes
from photos import photographs

SHARDS = 100_000
THREADS = (2, 16, 192)
RANKS = 6


def token_rows(count: int) -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    return [{"tokens": random.integers(2**16, size=60 + i % 9)} for i in range(count)]


def converted(count: int) -> Callable[[Path], object]:
    return lambda path: hr.convert(token_rows(count), path)


def write_arrow(path: Path) -> None:
    import pyarrow as pa

    table = pa.Table.from_pylist(token_rows(4))
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


def write_array_record(path: Path) -> None:
    from array_record.python.array_record_module import ArrayRecordWriter

    writer = ArrayRecordWriter(str(path), "group_size:1")
    for row in token_rows(4):
        writer.write(workloads.serialize({"tokens": row["tokens"].tolist()}))
    writer.close()


# For each format, the extension and the writer of one shard, and the options that open it.
SHARD_KINDS: dict[str, tuple[str, Callable[[Path], object], dict[str, Any]]] = {
    "TFRecord": (".tfrecord", converted(4), {}),
    "RecordIO": (".rec", converted(4), {}),
    "WebDataset": (".tar", lambda path: hr.convert([{"__key__": "a", "txt": "b"}], path), {}),
    "ArrayRecord": (".array_record", write_array_record, {}),
    "Arrow": (".arrow", write_arrow, {}),
    "`.npy`": (".npy", lambda path: np.save(path, np.ones((4, 64), "u2")), {}),
    "Megatron": (".bin", converted(4), {}),
    "tokens": (".bin", lambda path: np.arange(256, dtype="u2").tofile(path), {"dtype": "uint16"}),
    "pack": (".hrp", converted(4), {}),
    "pack of 40 kB": (".hrp", converted(300), {}),
}


def write_shards(kind: str, scratch: Path) -> Path:
    extension, write, _ = SHARD_KINDS[kind]
    first, data = scratch / "first", scratch / "data"
    first.mkdir()
    data.mkdir()
    write(first / f"a{extension}")
    for path in first.iterdir():
        content = path.read_bytes()
        names = [data / f"train-{i:06}-of-{SHARDS}{path.suffix}" for i in range(SHARDS)]
        # Larger shards are links to a few files, which spares gigabytes.
        copies = SHARDS if len(content) < 30_000 else 4
        for name in names[:copies]:
            name.write_bytes(content)
        for number in range(copies, SHARDS):
            names[number].hardlink_to(names[number % copies])
    return data


def first_batch(data: str, kind: str) -> list[float]:
    """The seconds and CPU seconds up to the first shuffled batch, and the process's peak memory."""
    start, start_cpu = time.perf_counter(), time.process_time()
    dataset = hr.open(data, **SHARD_KINDS[kind][2])
    next(iter(dataset.batches(256, shuffle=True)))
    seconds = [time.perf_counter() - start, time.process_time() - start_cpu]
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return [*seconds, int(peak[1]) * 1024]


def as_floats(batch: hr.Batch) -> Any:
    return batch["image"].values.astype(np.float32)


LOADERS: dict[str, Callable[[hr.Dataset], hr.Loader]] = {
    "shuffled": lambda data: data.batches(256, shuffle=True),
    "in order": lambda data: data.batches(256),
    "in blocks": lambda data: data.batches(256, shuffle="blocks"),
    "a transform that makes them four times as large": lambda data: data.batches(
        256, shuffle=True, transform=as_floats
    ),
    "photographs, decoded to 224 x 224": lambda data: data.images("image", 224).batches(
        256, shuffle=True
    ),
}


def fill_queues(data: str, job: str, threads: str) -> None:
    """Takes a few batches, and each time waits until the loader has stopped reading ahead."""
    dataset = hr.open(data, threads=int(threads))
    batches = iter(LOADERS[job](dataset.select(np.arange(200_000) % len(dataset))))
    for _ in range(3):
        for _ in range(4):
            next(batches)
        busy = 1.0
        while busy > 0.02:
            before = time.process_time()
            time.sleep(0.2)
            busy = time.process_time() - before


def index(data: str) -> float:
    """Waits for a line, so that all ranks start at once. Returns the CPU seconds of the pass."""
    print(flush=True)
    input()
    start = time.process_time()
    len(hr.open(data))
    return time.process_time() - start


def command(function: Callable[..., object], *arguments: object) -> list[str]:
    return [sys.executable, __file__, function.__name__, *map(str, arguments)]


def many_shards(folder: Path) -> Table:
    table = []
    for kind in SHARD_KINDS:
        with tempfile.TemporaryDirectory(dir=folder) as name:
            cache = Path(name) / "cache"
            line = command(first_batch, write_shards(kind, Path(name)), kind)
            environment = os.environ | {"HEADRACE_CACHE": str(cache)}
            cold, warm = (json.loads(subprocess.check_output(line, env=environment)) for _ in "12")
            seconds = [f"{each:.1f} s" for each in (cold[0], warm[0], warm[1])]
            table.append([kind, *seconds, megabytes(warm[2]), f"{len(list(cache.glob('*'))):,}"])
    header = ["format", "first time", "again", "its CPU time", "its peak memory", "cache files"]
    return Table("many-shards", f"Opening {SHARDS:,} shards, and one batch", header, table)


def read_ahead(folder: Path) -> Table:
    def write_photographs(path: Path) -> None:
        hr.convert([{"image": file.read_bytes()} for file in photographs()], path)

    table = []
    for job in LOADERS:
        data = workloads.IMAGES.file(folder)
        if "photographs" in job:
            if "HEADRACE_CORPUS" not in os.environ:
                continue
            data = workloads.made(folder / "corpus-photographs.tfrecord", write_photographs)
        lines = (command(fill_queues, data, job, threads) for threads in THREADS)
        table.append([job, *(megabytes(peak_private_bytes(line)) for line in lines)])
    header = ["batches of 256 `images`", *(f"{threads} threads" for threads in THREADS)]
    return Table("read-ahead", "Peak private memory of a loader", header, table)


def seconds_to_index(data: Path, ranks: int) -> float:
    with tempfile.TemporaryDirectory(dir=data.parent) as cache:
        environment = os.environ | {"HEADRACE_CACHE": cache, "LOCAL_WORLD_SIZE": str(ranks)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment}
        processes = [subprocess.Popen(command(index, data), **pipes) for _ in range(ranks)]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.write(b"\n")
            process.stdin.flush()
        return sum(json.loads(process.communicate()[0]) for process in processes)


def shared_indexing(folder: Path) -> Table:
    table = []
    source = workloads.CLICKS.file(folder)
    for files, copies in ((1, 10), (10, 1)):
        with tempfile.TemporaryDirectory(dir=folder) as name:
            (data := Path(name) / "data").mkdir()
            for number in range(files):
                with (data / f"{number}.tfrecord").open("wb") as out:
                    for _ in range(copies):
                        with source.open("rb") as records:
                            shutil.copyfileobj(records, out)
            one, six = (
                np.median([seconds_to_index(data, ranks) for _ in range(3)]) for ranks in (1, RANKS)
            )
            table.append([str(files), f"{one:.2f} s", f"{six:.2f} s", times(six / one)])
    header = ["files", "one rank", f"{RANKS} ranks together", "ratio"]
    return Table("shared-indexing", "CPU time to index `clicks` x10", header, table)


def run(folder: Path) -> Iterator[Table]:
    yield many_shards(folder)
    yield read_ahead(folder)
    yield shared_indexing(folder)


if __name__ == "__main__":
    jobs = {function.__name__: function for function in (first_batch, fill_queues, index)}
    if (result := jobs[sys.argv[1]](*sys.argv[2:])) is not None:
        print(json.dumps(result))
