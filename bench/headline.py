"""The speeds that we aim for, with the page cache warm, and the figures behind them."""

import importlib.util
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import headrace as hr
import token_stores
import workloads
from contest import Job, Result, contest, size_on_disk
from goals import Goal, bytes_a_second, table_of, time_of_one
from measure import Table, megabytes, times
from readers import FirstOpen, Ours, PlainRead, TfData, Verify
from workloads import CLICKS, IMAGES, TOKENS, Workload

Results = Mapping[str, Result]

MOST_BITS = 13
IMPORT_ROUNDS = 31
IMPORT = """
import time
start = time.perf_counter()
import {}
print(time.perf_counter() - start, open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
"""


def reading_jobs(folder: Path, workload: Workload) -> dict[str, Job]:
    path, pack = workload.file(folder), workload.pack(folder)
    return {
        "tf.data": TfData(path, workload),
        "TFRecord": Ours(path, workload),
        "TFRecord, shuffled": Ours(path, workload, shuffle=True),
        "pack": Ours(pack, workload),
        "pack, shuffled": Ours(pack, workload, shuffle=True),
    }


def reading_table(key: str, title: str, results: Mapping[str, Results]) -> Table:
    """Each group's first reader is its peer."""
    rows = []
    for label, group in results.items():
        peer = next(iter(group.values()))
        for name, result in group.items():
            speeds = [f"{result.speed:,.0f}", times(result.speed / peer.speed)]
            rows.append([label, name, *speeds, megabytes(result.memory), megabytes(result.size)])
    return Table(key, title, ["workload", "reader", "rows/s", "ratio", "memory", "on disk"], rows)


def fastest(results: Results, names: Mapping[str, Job]) -> tuple[str, Result]:
    name = max(names, key=lambda name: results[name].speed)
    return name, results[name]


def by_threads(folder: Path) -> dict[str, Results]:
    cases = {}
    for workload in workloads.ALL:
        cases[f"parse `{workload.name}`"] = (workload.file(folder), workload, False)
        cases[f"shuffled `{workload.name}`, from a pack"] = (workload.pack(folder), workload, True)
    return {
        work: contest({"one": Ours(*case, threads=1), "two": Ours(*case, threads=2)})
        for work, case in cases.items()
    }


def imports() -> dict[str, Result]:
    samples: dict[str, list[list[float]]] = {"headrace": [], "numpy": []}
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as pip leaves a package
    for _ in range(IMPORT_ROUNDS):
        for name, found in samples.items():
            command = [sys.executable, "-c", IMPORT.format(name)]
            printed = subprocess.check_output(command, env=environment)
            found.append(list(map(float, printed.split())))
    results = {}
    for name, found in samples.items():
        seconds, kilobytes = map(statistics.median, zip(*found, strict=True))
        size = size_on_disk(Path(importlib.util.find_spec(name).origin).parent)
        results[name] = Result(1 / seconds, int(kilobytes) * 1024, size, 0)
    return results


def bits_a_token(pack: Path) -> float:
    """Of the whole file, the rows' ids and lengths included."""
    tokens = sum(len(batch["input_ids"].values) for batch in hr.open(pack).batches(4096))
    return 8 * pack.stat().st_size / tokens


def beside_tf_data(folder: Path) -> tuple[list[Goal], Table]:
    clicks, tokens, images = (contest(reading_jobs(folder, each)) for each in workloads.ALL)
    path = TOKENS.gzip_file(folder)
    gzip = contest({"tf.data": TfData(path, TOKENS), "TFRecord": Ours(path, TOKENS)})
    goals = [
        Goal(
            work,
            results[name],
            "tf.data" + ", in order" * ("shuffled" in name),
            results["tf.data"],
            target,
        )
        for work, results, name, target in [
            ("Parse `clicks`", clicks, "TFRecord", 10),
            ("Parse `tokens`", tokens, "TFRecord", 10),
            ("Parse `images`", images, "TFRecord", 6),
            ("Parse `tokens`, one gzip file", gzip, "TFRecord", 5),
            ("Shuffled `clicks`, from the TFRecord", clicks, "TFRecord, shuffled", 6),
            ("Shuffled `tokens`, from the TFRecord", tokens, "TFRecord, shuffled", 6),
            ("Shuffled `clicks`, from a pack", clicks, "pack, shuffled", 6),
        ]
    ]
    groups = {"`clicks`": clicks, "`tokens`": tokens, "`tokens`, gzip": gzip, "`images`": images}
    return goals, reading_table("reading", "Reading, beside tf.data", groups)


def beside_other_formats(folder: Path) -> tuple[list[Goal], Table]:
    pack = TOKENS.pack(folder, "uint32")
    mappings = token_stores.numpy_jobs(folder, TOKENS)
    stores = token_stores.store_jobs(folder, TOKENS)
    results = contest(
        {"pack": Ours(pack, TOKENS, shuffle=True)}
        | mappings
        | stores
        | {"pack, kept open": Ours(pack, TOKENS, shuffle=True, kept_open=True)}
        | token_stores.numpy_jobs(folder, TOKENS, kept_open=True)
    )
    ours, bits = results["pack"], bits_a_token(pack)
    work = f"Shuffled `tokens`, from a pack of {bits:.1f} bits a token"
    _, mapping = fastest(results, mappings)
    name, store = fastest(results, stores)
    goals = [
        Goal(work, ours, "NumPy mapping", mapping, 1.5, allowed=bits <= MOST_BITS),
        Goal(
            work,
            ours,
            f"{name.split(',')[0]}, the best of four",
            store,
            5,
            allowed=bits <= MOST_BITS,
        ),
    ]
    rows = [
        [
            name,
            f"{each.speed:,.0f}",
            times(ours.speed / each.speed),
            megabytes(each.memory),
            megabytes(each.size),
        ]
        for name, each in results.items()
    ]
    header = ["reader", "rows/s", "the pack, to that", "memory", "on disk"]
    return goals, Table("tokens", "Shuffled tokens as uint32", header, rows)


def verifying(folder: Path) -> Goal:
    path = IMAGES.file(folder)
    reads = {f"{size} kB": PlainRead(path, buffer_size=size << 10) for size in (64, 256, 1024)}
    results = contest({"verify": Verify(path)} | reads)
    _, read = fastest(results, reads)
    return Goal(
        "`verify` on `images`", results["verify"], "reading alone", read, 0.6, bytes_a_second, False
    )


def first_open(folder: Path) -> Goal:
    path = CLICKS.file(folder)
    opening, parsing = contest(
        {"open": FirstOpen(path, CLICKS), "parse": Ours(path, CLICKS)}
    ).values()
    return Goal(
        "First open of `clicks`", opening, "a pass of our parser", parsing, 0.8, charted=False
    )


def two_threads(folder: Path) -> tuple[list[Goal], Table]:
    results = by_threads(folder)
    goals = [
        Goal(
            f"Two threads: {work}",
            results[work]["two"],
            "our one thread",
            results[work]["one"],
            1.7,
            charted=False,
        )
        for work in ("parse `clicks`", "shuffled `tokens`, from a pack")
    ]
    rows = [
        [work, f"{one.speed:,.0f}", f"{two.speed:,.0f}", times(two.speed / one.speed)]
        for work, pair in results.items()
        for one, two in [pair.values()]
    ]
    return goals, Table(
        "threads", "Rows/s by threads", ["work", "one thread", "two", "ratio"], rows
    )


def importing() -> Goal:
    ours, numpy = imports().values()
    return Goal("`import headrace`", ours, "`import numpy`", numpy, 1.3, time_of_one, charted=False)


def run(folder: Path) -> Iterator[Table]:
    parsing, reading = beside_tf_data(folder)
    packed, tokens = beside_other_formats(folder)
    passes = [verifying(folder), first_open(folder)]
    scaling, threads = two_threads(folder)
    yield table_of([*parsing, *packed, *passes, *scaling, importing()])
    yield from (reading, tokens, threads)
