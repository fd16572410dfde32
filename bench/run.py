"""Runs the benchmarks. Each measures headrace beside its peer, in one run."""

import argparse
import dataclasses
import importlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import NOT_INSTALLED, Table

# The module of each suite, and the keys of the tables that it makes.
SUITES = {
    "headline": ["records", "reading", "tokens", "threads"],
    "photos": ["photos", "photos-more"],
    "sequences": ["sequences", "padding", "plans"],
    "formats": ["formats"],
    "cold": ["cold"],
    "tenfold": ["tenfold"],
    "targets": ["targets"],
    "writing": ["writing"],
    "recordio": ["recordio"],
    "memory": ["memory"],
    "codec": ["codec-columns", "codec-means", "packing"],
    "tables": ["tables"],
    "resume": ["resume"],
    "ray_data": ["ray"],
    "scaling": ["scaling"],
    "cluster": ["many-shards", "read-ahead", "shared-indexing"],
    "remote": ["remote", "remote-memory", "interrupts"],
    "damage": ["damage", "killed"],
}


def tables_of(suite: str, folder: Path) -> Iterator[Table]:
    """If the suite cannot go on without some library, its remaining tables each say so."""
    left = list(SUITES[suite])
    try:
        for table in importlib.import_module(suite).run(folder):
            left.remove(table.key)
            yield table
    except ModuleNotFoundError as error:
        row = [error.name, NOT_INSTALLED]
        yield from (Table(key, key, ["peer", "result"], [row]) for key in left)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the workloads and results are kept")
    parser.add_argument("--only", choices=SUITES, action="append", help="run just this suite")
    args = parser.parse_args()
    results = args.folder / "results"
    results.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unknown CPU'}")
    if not workloads.real_token_files():
        print("HEADRACE_CORPUS is not set, so `tokens` has stand-in ids and not real text.")
    for suite in args.only or SUITES:
        for table in tables_of(suite, args.folder):
            print(table, end="", flush=True)
            saved = json.dumps(dataclasses.asdict(table), indent=1)
            (results / f"{table.key}.json").write_text(saved)


if __name__ == "__main__":
    main()
