"""Whether time and memory stay linear: each job at one size, and at ten times that."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import headrace as hr
from measure import Table, megabytes

SIZES = {"columns": 2_000, "files": 300, "packs": 500, "records": 100_000}


def write(path: Path, rows: list[dict[str, object]]) -> None:
    with hr.RecordWriter(path, atomic=False) as writer:
        for row in rows:
            writer.write(row)


def make(folder: Path, axis: str, size: int) -> None:
    row: dict[str, object] = {"id": 1, "tokens": [1, 2, 3]}
    if axis == "columns":
        wide = {f"c{i}": i for i in range(size - len(row))}
        write(folder / "a", [row | wide] * 8 + [row])
    elif axis == "records":
        write(folder / "a", [row] * 1000)
        (folder / "a").write_bytes((folder / "a").read_bytes() * (size // 1000))
    elif axis == "files":
        for i in range(size):
            write(folder / f"{i:06}", [row] * 4)
    else:  # each is a row group, of which one pack has only one for every 16 MB
        (pack,) = hr.convert([row] * 4, folder / "0.hrp")
        for i in range(1, size):
            (folder / f"{i}.hrp").write_bytes(pack.read_bytes())


def count(batches: hr.Loader) -> int:
    return sum(batch.num_rows for batch in batches)


def with_defaults(data: Path) -> object:
    names = list(hr.open(data).schema)
    dataset = hr.open(data, columns=names, defaults=dict.fromkeys(names, 0))
    return hr.convert(dataset[::2], data.parent / "out.hrp", schema=dataset.schema)


def in_splits(data: Path) -> int:
    pieces = pickle.loads(pickle.dumps(hr.open(data).splits(8)))
    return sum(count(piece.batches(4096)) for piece in pieces)


def from_a_cache(data: Path) -> int:
    return count(hr.open(data).cache("ram").batches(4096, shuffle=True))


def mixed(data: Path) -> int:
    dataset = hr.open(data)
    return count(hr.mix([dataset, dataset[::2]], [1, 1]).batches(4096, shuffle="blocks"))


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "headrace", *map(str, arguments)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


JOBS: dict[str, Callable[[Path], object]] = {
    "index and shuffled epoch": lambda data: count(hr.open(data).batches(4096, shuffle=True)),
    "defaults, schema, convert": with_defaults,
    "to TFRecord shards": lambda data: hr.convert(data, data.parent / "out.tfrecord", shards=4),
    "pickled splits": in_splits,
    "cache": from_a_cache,
    "mix in blocks": mixed,
    "windows": lambda data: count(hr.open(data).windows("tokens", 8).batches(4096)),
    "info and cat": lambda data: [command(name, data) for name in ("info", "cat")],
}


def run_one(job: str, data: Path) -> list[float]:
    """The CPU seconds that a job takes, and by how many bytes it raises this process's peak."""

    def used() -> list[float]:
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        children = os.times()
        seconds = time.process_time() + children.children_user + children.children_system
        return [seconds, int(peak) * 1024]

    before = used()
    JOBS[job](data)
    return [now - then for now, then in zip(used(), before, strict=True)]


def measure(folder: Path, axis: str, size: int) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        data = Path(name) / "data"
        data.mkdir()
        make(data, axis, size)
        environment = os.environ | {"HEADRACE_CACHE": f"{name}/cache"}
        return {
            job: json.loads(
                subprocess.check_output([sys.executable, __file__, job, data], env=environment)
            )
            for job in JOBS
        }


def run(folder: Path) -> Iterator[Table]:
    rows = []
    for axis, size in SIZES.items():
        small, large = (measure(folder, axis, each) for each in (size, 10 * size))
        worst = max(JOBS, key=lambda job: large[job][0] / small[job][0])
        seconds = [f"{each[worst][0]:.2f} s" for each in (small, large)]
        memory = [megabytes(max(used for _, used in each.values())) for each in (small, large)]
        rows.append([f"{size:,} {axis}", worst, *seconds, *memory])
    header = ["size", "the job that grows most", "CPU time", "at ten times"]
    yield Table("scaling", "At ten times the size", [*header, "most memory", "at ten times"], rows)


if __name__ == "__main__":
    print(json.dumps(run_one(sys.argv[1], Path(sys.argv[2]))))
