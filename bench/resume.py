"""The time and private memory to the first shuffled batch of 10^8 rows, anywhere in an epoch."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import headrace as hr
from measure import ROUNDS, Table

ROWS = 10**8
BLOCK = 10**5
BATCH = 256

# In a process of its own, after the import.
FIRST_BATCH = """
import json, re, sys, time
import headrace as hr

start = time.perf_counter()
state = json.loads(sys.argv[2])
shuffle = "blocks" if state["block_size"] else True
loader = hr.open(sys.argv[1]).batches(int(sys.argv[3]), shuffle=shuffle)
loader.load_state_dict(state)
batches = iter(loader)
step = next(batches).step
seconds = time.perf_counter() - start
private = re.search(r"RssAnon:\\s*(\\d+) kB", open("/proc/self/status").read())
print(json.dumps([step, seconds, int(private[1]) * 1024]))
"""


def write_rows(path: Path) -> None:
    with hr.RecordWriter(path) as writer:
        for row in range(BLOCK):
            writer.write({"id": row})
    block = path.read_bytes()
    with path.open("ab") as out:  # TFRecord files can be joined
        for _ in range(ROWS // BLOCK - 1):
            out.write(block)


def first_batch(path: Path, state: dict[str, object], step: int) -> tuple[float, int]:
    saved = json.dumps(state | {"position": step * BATCH})
    command = [sys.executable, "-c", FIRST_BATCH, str(path), saved, str(BATCH)]
    found, seconds, private = json.loads(subprocess.check_output(command))
    if found != step:
        raise RuntimeError(f"resumed at step {found}, expected {step}")
    return seconds, private


def run(folder: Path) -> Iterator[Table]:
    table = []
    with tempfile.TemporaryDirectory(dir=folder) as name:
        path = Path(name) / "rows.tfrecord"
        write_rows(path)
        os.environ["HEADRACE_CACHE"], cache = name, os.environ.get("HEADRACE_CACHE", "")
        for shuffle in (True, "blocks"):
            state = hr.open(path).batches(BATCH, shuffle=shuffle).state_dict()
            for step in (0, 10, ROWS // BATCH - 1000):
                runs = [first_batch(path, state, step) for _ in range(ROUNDS)]
                seconds, private = map(statistics.median, zip(*runs, strict=True))
                table.append(
                    [
                        str(shuffle),
                        f"{step:,}",
                        f"{seconds * 1e3:.0f} ms",
                        f"{private / 1e6:.0f} MB",
                    ]
                )
        os.environ["HEADRACE_CACHE"] = cache
    header = ["shuffle", "resumed at step", "open and first batch", "private memory"]
    yield Table("resume", f"A TFRecord of {ROWS:,} rows, with its index cached", header, table)
