"""Shuffled reading with none of the file in the page cache, beside a sequential read of it."""

import ctypes
import itertools
import mmap
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import headrace as hr
import workloads
from contest import contest
from measure import Table, megabytes, times
from readers import Ours, PlainRead

ROUNDS = 7
# So early in an epoch few rows are in pages that others brought in, as in data beyond memory.
START = 0.02
LONGEST_ROUND = 20.0


def cached_pages(path: Path) -> int:
    mapping = np.memmap(path, mode="r")
    states = np.zeros(-(-len(mapping) // mmap.PAGESIZE), np.uint8)
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mincore(mapping.ctypes, ctypes.c_size_t(len(mapping)), states.ctypes) != 0:
        raise OSError(ctypes.get_errno(), "mincore failed", str(path))
    return int(np.count_nonzero(states & 1))


def drop_pages(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        # Pages that an earlier pass asked for may still be arriving, and cannot be dropped yet.
        for _ in range(100):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if not (left := cached_pages(path)):
                return
            time.sleep(0.05)
    raise RuntimeError(f"{left} pages of {path} stay cached: is it mapped, or in a tmpfs?")


@dataclass
class ColdShuffle(Ours):
    steps: int | None = None

    def prepare(self) -> None:
        drop_pages(self.path)

    def batches(self) -> Iterable[hr.Batch]:
        return itertools.islice(super().batches(), self.steps)

    def expected(self) -> int:
        return self.steps * self.workload.batch_size if self.steps else self.workload.rows


class ColdRead(PlainRead):
    def prepare(self) -> None:
        drop_pages(self.path)


def measure(folder: Path, workload: workloads.Workload, part: float) -> list[list[str]]:
    steps = None if part == 1 else round(part * workload.rows / workload.batch_size)
    paths = {"TFRecord": workload.file(folder), "pack": workload.pack(folder)}
    jobs = {name: ColdShuffle(path, workload, True, steps=steps) for name, path in paths.items()}
    jobs["disk"] = ColdRead(workload.times(1).file(folder), threads=1)
    results = contest(jobs, ROUNDS, LONGEST_ROUND)
    disk = results.pop("disk").speed
    return [
        [
            f"`{workload.name}`" + (f" x{workload.copies}, first {part:.0%}" if steps else ""),
            name,
            megabytes(result.size),
            f"{result.speed:,.0f}",
            times(result.speed / results["TFRecord"].speed),
            megabytes(result.fetched * jobs[name].expected()),
            f"{megabytes(disk)}/s",
            times(result.speed * result.size / workload.rows / disk),
            megabytes(result.memory),
        ]
        for name, result in results.items()
    ]


def run(folder: Path, chosen: Iterable[workloads.Workload] = workloads.ALL) -> Iterator[Table]:
    header = ["epoch", "shuffled from", "on disk", "rows/s", "to the TFRecord", "fetched"]
    header += ["sequential read", "to that", "memory"]
    rows = [row for workload in chosen for row in measure(folder, workload, 1)]
    rows += [row for workload in chosen for row in measure(folder, workload.times(10), START)]
    yield Table("cold", "With the file's pages dropped from the cache", header, rows)
