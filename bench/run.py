"""Runs the benchmarks. Each measures headrace beside its peer, in one run."""

import argparse
import dataclasses
import importlib
import json
import os
import re
from pathlib import Path

import workloads

SUITES = (
    "headline",
    "photos",
    "sequences",
    "formats",
    "cold",
    "tenfold",
    "targets",
    "writing",
    "recordio",
    "memory",
    "codec",
    "tables",
    "resume",
    "ray_data",
    "scaling",
    "cluster",
    "remote",
    "damage",
)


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
        for table in importlib.import_module(suite).run(args.folder):
            print(table, end="", flush=True)
            saved = json.dumps(dataclasses.asdict(table), indent=1)
            (results / f"{table.key}.json").write_text(saved)


if __name__ == "__main__":
    main()
