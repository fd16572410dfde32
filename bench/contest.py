"""Measures jobs beside each other, each in a process of its own so that its memory is its own."""

import ctypes
import math
import os
import re
import socket
import statistics
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from measure import ROUNDS

LOOPBACK_ONLY = Path(__file__).parents[1] / "tools/loopback-only"
# A round is as many whole passes as fill the first, or as much of one pass as fits the second.
SHORTEST_ROUND, LONGEST_ROUND = 0.4, 4.0
# Not timed, so that what a job prepared while others had their turns does not count.
LEAD_IN = 0.2


class Lists(NamedTuple):
    values: np.ndarray
    offsets: np.ndarray


Column = np.ndarray | Lists | list[bytes]


@dataclass
class Job:
    """One way through the data at `path`. It is pickled, and then started in its process."""

    path: Path

    def make_files(self) -> None:
        """Comes first, in the main process, so that its memory is not counted."""

    def start(self) -> None:
        """Imports and opens what all passes share. It is not timed."""

    def prepare(self) -> None:
        """Comes before each pass, and is not timed."""

    def batches(self) -> Iterable[Any]:
        """One pass."""
        raise NotImplementedError

    def expected(self) -> int:
        """What a pass counts in all: by default the file's bytes."""
        return self.path.stat().st_size

    def count(self, batch: Any) -> int:
        """Its rows. A job that makes no batches gives this number in their place."""
        return batch

    def columns(self, batch: Any) -> Iterable[Column]:
        return ()


class Result(NamedTuple):
    speed: float  # what the job counts, a second
    memory: int  # at its peak
    size: int  # on disk
    fetched: float  # bytes from the disk, for each that the job counts


# The result of a peer that could not be imported.
ABSENT = Result(math.nan, 0, 0, 0)


def digest(columns: Iterable[Column]) -> int:
    """Depends on which values share a row. Modulo 2^64, it can be summed over rows in any order."""

    def row_sums(column: Column) -> np.ndarray:
        if isinstance(column, Lists):
            sums = np.concatenate([[0], np.cumsum(column.values, dtype=np.int64)])
            return np.diff(sums[column.offsets] + column.offsets)
        if isinstance(column, list):
            return np.array([zlib.crc32(value) for value in column], np.int64)
        return column.astype(np.int64)

    return int(np.sum(np.square(sum(map(row_sums, columns)))))


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def cache_afresh(path: Path) -> None:
    """Pages that came in by scattered reads are slower to map and copy, so all start alike."""
    for each in filter(Path.is_file, (path, *path.rglob("*"))):
        with each.open("rb", buffering=0) as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while file.read(1 << 20):
                pass


def private_memory(pid: int) -> int:
    """Of a process and its descendants, with what they share counted once. Files are left out."""
    try:
        sizes = re.findall(
            r"Pss_(?:Anon|Shmem): *(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text()
        )
        lists = Path(f"/proc/{pid}/task").glob("*/children")  # each thread has its own
        children = [child for each in lists for child in each.read_text().split()]
    except OSError:  # it has just ended
        return 0
    return 1024 * sum(map(int, sizes)) + sum(private_memory(int(child)) for child in children)


class Process:
    """Runs functions elsewhere. Some peers hold cloud clients, so it has no network."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            serve = f"import contest; contest.serve({theirs.fileno()})"
            start = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); {serve}"
            command = [LOOPBACK_ONLY, sys.executable, "-c", start]
            self._child = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._connection = Connection(ours.detach())

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_error: object) -> None:
        self._connection.close()
        self._child.wait()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        self._connection.send((function, arguments))
        try:
            result = self._connection.recv()
        except EOFError:
            raise RuntimeError(f"{function.__name__} failed, as its process says above") from None
        if isinstance(result, ModuleNotFoundError):
            raise result
        return result

    @contextmanager
    def watching_memory(self) -> Iterator[list[int]]:
        samples, done = [], threading.Event()

        def watch() -> None:
            while not done.wait(0.005):
                samples.append(private_memory(self._child.pid))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield samples
        finally:
            done.set()
            watcher.join()


def serve(descriptor: int) -> None:
    with Connection(descriptor) as connection, suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send(function(*arguments))
            except ModuleNotFoundError as error:
                connection.send(error)


_job: Job  # of this process


def _start(job: Job) -> None:
    global _job
    # Stops glibc from handing each batch's memory back, which can halve tf.data's speed.
    trim_threshold, mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 1 << 30)
    libc.mallopt(mmap_threshold, 32 << 20)
    _job = job
    _job.start()


def _check() -> tuple[int, int]:
    _job.prepare()
    count = total = 0
    for batch in _job.batches():
        count += _job.count(batch)
        total += digest(_job.columns(batch))
    return count, total % 2**64


def _timed_pass(longest: float) -> tuple[int, float]:
    count, start = 0, time.perf_counter()
    for batch in _job.batches():
        count += _job.count(batch)
        if (seconds := time.perf_counter() - start) > longest:
            return count, seconds
    return count, time.perf_counter() - start


def _round(shortest: float, longest: float) -> tuple[float, float]:
    def fetched() -> int:
        return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])

    _timed_pass(LEAD_IN)
    passes, before = [], fetched()
    while not passes or sum(seconds for _, seconds in passes) < shortest:
        _job.prepare()
        passes.append(_timed_pass(longest))
    count, seconds = map(math.fsum, zip(*passes, strict=True))
    return count / seconds, (fetched() - before) / count


def contest(
    jobs: Mapping[str, Job], rounds: int = ROUNDS, longest: float = LONGEST_ROUND
) -> dict[str, Result]:
    """Each job's median. They take turns, so that a slow spell of the machine hits all alike.

    First each makes a pass that is not timed, in which its memory is watched. It must count
    what it should, and all that make columns must make the same rows. A job whose library is not
    installed gets ABSENT.
    """
    results = dict.fromkeys(jobs, ABSENT)
    with ExitStack() as stack:
        processes = {}
        for name, job in jobs.items():
            with suppress(ModuleNotFoundError):
                job.make_files()
                process = stack.enter_context(Process())
                process.call(_start, job)
                processes[name] = process
        for path in {jobs[name].path for name in processes}:
            cache_afresh(path)
        memory, digests = {}, {}
        for name, process in processes.items():
            with process.watching_memory() as samples:
                count, total = process.call(_check)
                while len(samples) < 20:  # a pass can be over between two of them
                    process.call(_round, 0, longest)
            if count != (expected := jobs[name].expected()):
                raise RuntimeError(f"{name} counted {count}, expected {expected}")
            memory[name] = max(samples)
            if total:
                digests[name] = total
        if len(set(digests.values())) > 1:
            raise RuntimeError(f"the readers disagree: {digests}")
        turns = [
            {name: each.call(_round, SHORTEST_ROUND, longest) for name, each in processes.items()}
            for _ in range(rounds)
        ]
    for name in processes:
        speed, fetched = map(statistics.median, zip(*(turn[name] for turn in turns), strict=True))
        results[name] = Result(speed, memory[name], size_on_disk(jobs[name].path), fetched)
    return results
