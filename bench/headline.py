"""The speeds that we aim for, with the page cache warm, and the figures behind them."""

import importlib.util
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import headrace as hr
import token_stores
import workloads
from contest import ABSENT, Job, Result, contest, size_on_disk
from goals import Goal, bytes_a_second, fastest, table_of, time_of_one
from measure import NOT_INSTALLED, Table, megabytes, times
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


def cells(result: Result, ratio: float) -> list[str]:
    if result is ABSENT:
        return [NOT_INSTALLED, "", "", ""]
    return [f"{result.speed:,.0f}", times(ratio), megabytes(result.memory), megabytes(result.size)]


def reading_table(
    key: str, title: str, results: Mapping[str, Results], shown: Sequence[Result] = ()
) -> Table:
    """Each group's first reader is its peer. Results that are `shown` elsewhere are left out."""
    rows = []
    for label, group in results.items():
        peer = next(iter(group.values()))
        for name, result in group.items():
            if result not in shown and not (shown and result is peer):
                rows.append([label, name, *cells(result, result.speed / peer.speed)])
    return Table(key, title, ["workload", "reader", "rows/s", "ratio", "memory", "on disk"], rows)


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

    def goal(work: str, results: Results, reader: str, target: float) -> Goal:
        peer = "tf.data, in order" if "shuffled" in reader else "tf.data"
        charted = reader == "TFRecord, shuffled"
        return Goal(work, results[reader], peer, results["tf.data"], target, charted=charted)

    goals = [
        goal("Parse `clicks`", clicks, "TFRecord", 16),
        goal("Parse `tokens`", tokens, "TFRecord", 16),
        goal("Parse `images`", images, "TFRecord", 6),
        goal("Parse `tokens`, one gzip file", gzip, "TFRecord", 5),
        goal("Shuffled `clicks`, from the TFRecord", clicks, "TFRecord, shuffled", 10),
        goal("Shuffled `tokens`, from the TFRecord", tokens, "TFRecord, shuffled", 10),
        goal("Shuffled `clicks`, from a pack", clicks, "pack, shuffled", 6),
    ]
    groups = {"`clicks`": clicks, "`tokens`": tokens, "`images`": images}
    shown = [goal.ours for goal in goals]
    return goals, reading_table("reading", "Reading, beside tf.data", groups, shown)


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

    def goal(peer: str, reader: str, target: float) -> Goal:
        work = f"Shuffled `tokens`, from a pack of {bits:.2f} bits a token"
        return Goal(work, ours, peer, results[reader], target, allowed=bits <= MOST_BITS)

    best = fastest(results, stores)
    goals = [
        goal("NumPy mapping", fastest(results, mappings), 1.5),
        goal(f"{best.split(',')[0]}, the best of four", best, 5),
    ]
    rows = [[name, *cells(result, ours.speed / result.speed)] for name, result in results.items()]
    header = ["reader", "rows/s", "the pack, to that", "memory", "on disk"]
    return goals, Table("tokens", "Shuffled tokens as uint32", header, rows)


def verifying(folder: Path) -> Goal:
    path = IMAGES.file(folder)
    reads = {f"{size} kB": PlainRead(path, buffer_size=size << 10) for size in (64, 256, 1024)}
    results = contest({"verify": Verify(path)} | reads)
    ours, peer = results["verify"], results[fastest(results, reads)]
    work = "`verify` on `images`"
    return Goal(work, ours, "reading alone", peer, 0.6, bytes_a_second)


def first_open(folder: Path) -> Goal:
    path = CLICKS.file(folder)
    ours, peer = contest({"open": FirstOpen(path, CLICKS), "parse": Ours(path, CLICKS)}).values()
    return Goal("First open of `clicks`", ours, "a pass of our parser", peer, 0.8)


def two_threads(folder: Path) -> tuple[list[Goal], Table]:
    cases = {}
    for each in workloads.ALL:
        cases[f"parse `{each.name}`"] = (each.file(folder), each, False)
        pack = each.pack(folder, "uint32" if each is TOKENS else None)
        cases[f"shuffled `{each.name}`, from a pack"] = (pack, each, True)
    goals, rows = [], []
    for work, case in cases.items():
        one, two = contest({"1": Ours(*case, threads=1), "2": Ours(*case, threads=2)}).values()
        rows.append([work, f"{one.speed:,.0f}", f"{two.speed:,.0f}", times(two.speed / one.speed)])
        if work in ("parse `clicks`", "shuffled `tokens`, from a pack"):
            name = f"Two threads: {work}"
            goals.append(Goal(name, two, "our one thread", one, 1.7))
    header = ["work, in rows/s", "one thread", "two threads", "ratio"]
    return goals, Table("threads", "By threads", header, rows)


def importing() -> Goal:
    ours, numpy = imports().values()
    return Goal("`import headrace`", ours, "`import numpy`", numpy, 1.3, time_of_one)


def run(folder: Path) -> Iterator[Table]:
    parsing, reading = beside_tf_data(folder)
    packed, tokens = beside_other_formats(folder)
    passes = [verifying(folder), first_open(folder)]
    scaling, threads = two_threads(folder)
    yield table_of("records", "Records", [*parsing, *packed, *passes, *scaling, importing()])
    yield from (reading, tokens, threads)
