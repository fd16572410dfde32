"""Reading over HTTP, from a server on loopback: requests, memory, and Ctrl-C in a stalled read."""

import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import headrace as hr
import workloads
from measure import Table, megabytes
from memory import peak_private_bytes

sys.path.append(str(Path(__file__).parents[1] / "tests/loopback"))
from web_server import WebServer

ROWS, LENGTH, SHARDS, BATCH = 160_000, 1024, 4, 256
TRIES = 100
EXTENSIONS = (".tfrecord", ".hrp", ".bin")


def make(folder: Path) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    with hr.RecordWriter(folder / "a.tfrecord", shards=SHARDS) as writer:
        for i in range(ROWS):
            writer.write({"tokens": random.integers(2**20, size=LENGTH + i % 3)})
    source = folder / f"a@{SHARDS}.tfrecord"
    subprocess.check_output([sys.executable, "-m", "headrace", "index", source])
    for extension in EXTENSIONS[1:]:
        schema = {"tokens": hr.Feature("int32", (None,))}
        hr.convert(source, folder / f"a{extension}", shards=SHARDS, schema=schema)


def count(web: WebServer, extension: str) -> list[list[str]]:
    size = sum(path.stat().st_size for path in web.folder.glob(f"*{extension}"))

    def line(job: str, batches: int, rounds: bool = False) -> list[str]:
        wanted = size * batches * BATCH / ROWS
        figures = [f"{len(web.requests) / batches:.2f}", f"{sum(web.sent) / wanted:.2f}"]
        return [extension, job, *figures, f"{web.rounds / batches:.1f}" if rounds else ""]

    def opened() -> hr.Dataset:
        dataset = hr.open(f"{web.url}/a@{SHARDS}{extension}")
        len(dataset)
        web.reset()
        return dataset

    loader = opened().batches(BATCH, shuffle=True)
    web.delay = 0.2  # so that requests which are sent together overlap
    loader[0]
    lines = [line("the first shuffled batch", 1, rounds=True)]
    web.reset()
    for step in range(1, 6):
        loader[step]
    lines.append(line("the next five", 5, rounds=True))
    del loader
    web.delay = 0
    for job, shuffle in [("an epoch of blocks", "blocks"), ("an epoch in order", False)]:
        lines.append(line(job, sum(1 for _ in opened().batches(BATCH, shuffle=shuffle))))
    return lines


def epoch_memory(web: WebServer) -> Table:
    code = """if True:
        import sys, headrace as hr
        for batch in hr.open(sys.argv[1]).batches(256, shuffle=eval(sys.argv[2])): pass"""
    table = []
    for extension in EXTENSIONS:
        url = f"{web.url}/a@{SHARDS}{extension}"
        commands = ([sys.executable, "-c", code, url, order] for order in ("False", "'blocks'"))
        table.append([extension, *(megabytes(peak_private_bytes(line)) for line in commands)])
    header = ["Format", "In order", "In blocks"]
    return Table("remote-memory", "Peak private memory in an epoch", header, table)


def interrupts(web: WebServer) -> Table:
    """Sends SIGINT to a process whose requests get no answer, and times its KeyboardInterrupt."""
    code = """if True:
        import signal, sys, headrace as hr
        signal.signal(signal.SIGINT, signal.default_int_handler)
        data = hr.open(sys.argv[1])
        print(len(data), flush=True)
        for seed, _ in enumerate(sys.stdin):
            try:
                eval(sys.argv[2])
            except KeyboardInterrupt:
                print(flush=True)"""
    reads = {
        "a shuffled loader": "next(iter(data.batches(8, shuffle=True, seed=seed)))",
        "`take`": "data.take(range(seed * 50, len(data), 10_000))",
    }
    table = []
    for name, read in reads.items():
        command = [sys.executable, "-c", code, f"{web.url}/a@{SHARDS}.tfrecord", read]
        waits = []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            for _ in range(TRIES):
                web.reset()
                web.flowing.clear()
                os.write(process.stdin.fileno(), b"\n")
                while not web.requests:
                    time.sleep(0.01)
                start = time.perf_counter()
                process.send_signal(signal.SIGINT)
                process.stdout.readline()
                waits.append(time.perf_counter() - start)
                web.flowing.set()
                time.sleep(0.1)  # for the requests that were given up
        quick = sum(wait < 1 for wait in waits)
        table.append([name, f"{quick} of {TRIES}", f"{max(waits):.2f} s"])
    header = ["Stalled in", "Ended within a second", "Longest"]
    return Table("interrupts", "Ctrl-C", header, table)


def measure(folder: Path) -> list[Table]:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HEADRACE_CACHE"] = cache
        with WebServer(workloads.made(folder / "remote", make)) as web:
            lines = [line for extension in EXTENSIONS for line in count(web, extension)]
            others = [epoch_memory(web), interrupts(web)]
    header = ["Format", "Job", "Requests a batch", "Bytes fetched / stored", "Rounds a batch"]
    title = f"{ROWS:,} rows in {SHARDS} shards, {BATCH} a batch"
    return [Table("remote", title, header, lines), *others]


def run(folder: Path) -> Iterator[Table]:
    command = [Path(__file__).parents[1] / "tools/loopback-only", sys.executable, __file__, folder]
    for fields in json.loads(subprocess.check_output(command)):
        yield Table(**fields)


if __name__ == "__main__":
    print(json.dumps([dataclasses.asdict(table) for table in measure(Path(sys.argv[1]))]))
