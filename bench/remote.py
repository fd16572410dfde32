"""Counts the requests that reading over HTTP takes. Run it through tools/loopback-only."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import headrace as hr
from measure import Table

sys.path.append(str(Path(__file__).parents[1] / "tests/loopback"))
from web_server import WebServer

ROWS, LENGTH, SHARDS, BATCH = 160_000, 1024, 4, 256
EXTENSIONS = (".tfrecord", ".hrp", ".bin")


def make(folder: Path) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files are kept")
    folder = parser.parse_args().folder / "remote"
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HEADRACE_CACHE"] = cache
        if not folder.exists():
            folder.mkdir(parents=True)
            make(folder)
        with WebServer(folder) as web:
            lines = [line for extension in EXTENSIONS for line in count(web, extension)]
    header = ["Format", "Job", "Requests a batch", "Bytes fetched / stored", "Rounds a batch"]
    print(Table("remote", f"{ROWS:,} rows in {SHARDS} shards, {BATCH} a batch", header, lines))


if __name__ == "__main__":
    main()
