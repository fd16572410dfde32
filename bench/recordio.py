"""Scanning RecordIO from C++, beside both ways of using dmlc's InputSplit with chunk readers."""

import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import headrace as hr
from measure import ROUNDS, Table

PROGRAM = Path(__file__).parents[1] / "build/release/tests/peers/recordio_bench"
FILE_SIZE = 1_000_000_000
WAYS = ("headrace", "dmlc-splits", "dmlc-chunks")


def make_file(folder: Path, size: int) -> Path:
    path = folder / f"random-{size}.rec"
    if not path.exists():
        noise = np.random.default_rng(0).bytes(1 << 20)
        with hr.RecordWriter(path) as writer:
            for i in range(FILE_SIZE // size):
                start = i * 97 % (len(noise) - size)
                writer.write(noise[start : start + size])
    return path


def run(folder: Path) -> Iterator[Table]:
    threads = str(len(os.sched_getaffinity(0)))
    table = []
    for size in (200, 110_000):
        path = make_file(folder, size)
        seconds: dict[str, list[float]] = {way: [] for way in WAYS}
        results = set()
        for _ in range(1 + 2 * ROUNDS):
            for way in WAYS:
                records, total, taken = subprocess.check_output(
                    [PROGRAM, path, threads, way]
                ).split()
                results.add((int(records), total))
                seconds[way].append(float(taken))
        if [records for records, _ in results] != [FILE_SIZE // size]:
            raise RuntimeError(f"the readers disagree: {results}")
        speeds = [path.stat().st_size / statistics.median(seconds[way][1:]) / 1e9 for way in WAYS]
        ratio = speeds[0] / max(speeds[1:])
        table.append([f"{size:,} B", *(f"{speed:.1f} GB/s" for speed in speeds), f"{ratio:.2f}x"])
    header = [
        "record",
        "headrace",
        "dmlc, a split a thread",
        "dmlc, shared chunks",
        "to the better",
    ]
    yield Table("recordio", "Scanning RecordIO", header, table)
