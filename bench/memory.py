"""The private memory that `headrace convert` takes, at ten times each workload."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import workloads
from measure import Table


def peak_private_bytes(command: list[str], **variables: str) -> int:
    """Runs the command, sampling its anonymous memory: mapped files are not private."""
    peak = 0
    with subprocess.Popen(command, env=os.environ | variables) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"RssAnon:\s*(\d+) kB", status):
                peak = max(peak, int(found[1]) * 1024)
            time.sleep(0.002)
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed")
    return peak


def run(folder: Path) -> Iterator[Table]:
    table = []
    for workload in workloads.ALL:
        for scale, threads in ((1, 2), (10, 2), (10, 64)):
            source = workload.times(scale).file(folder)
            with tempfile.TemporaryDirectory(dir=folder) as name:
                scratch = Path(name)
                pack = scratch / "out.hrp"
                arguments = ["convert", str(source), "-o", str(pack), "--threads", str(threads)]
                command = [sys.executable, "-m", "headrace", *arguments]
                peak = peak_private_bytes(command, HEADRACE_CACHE=name)
                sizes = [source.stat().st_size, pack.stat().st_size, peak]
                cells = [f"{size / 1e6:,.0f} MB" for size in sizes]
                table.append([f"{workload.name} x{scale}", str(threads), *cells])
    header = ["workload", "threads", "TFRecord", "pack", "peak private memory"]
    yield Table("memory", "Converting, with no index cached", header, table)
