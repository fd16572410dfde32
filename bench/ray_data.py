"""Rows per second into Ray's object store, beside Ray's own TFRecord reader."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import headrace as hr
import workloads
from contest import Process
from measure import Table, rates

# Ray's reader makes a table of each record, and would take many minutes over all of them.
ROWS = 10_000


def run(folder: Path) -> Iterator[Table]:
    """Ray looks for a cloud's metadata as it starts, so it runs where it can reach none."""
    with tempfile.TemporaryDirectory() as scratch, Process() as process:
        yield process.call(compare, workloads.CLICKS.file(folder), Path(scratch))


def compare(source: Path, scratch: Path) -> Table:
    cache = scratch / "cache"
    os.environ["HEADRACE_CACHE"] = str(cache)
    import ray

    import headrace.ray

    # Ray's reader gives each file to one task, so it needs a file for each core.
    cores = len(os.sched_getaffinity(0))
    paths = hr.convert(hr.open(source)[:ROWS], scratch / "a.tfrecord", shards=cores)
    shards = [str(path) for path in paths]
    ray.init(num_cpus=cores, include_dashboard=False, logging_level="error", log_to_driver=False)
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False

    def ours(keeps_index: bool) -> int:
        if not keeps_index:
            shutil.rmtree(cache, ignore_errors=True)
        return headrace.ray.read(shards).materialize().count()

    speeds = rates(
        {
            "read_tfrecords": lambda: ray.data.read_tfrecords(shards).materialize().count(),
            "headrace, first read": lambda: ours(keeps_index=False),
            "headrace, index cached": lambda: ours(keeps_index=True),
        },
        ROWS,
        rounds=3,
    )
    ray.shutdown()
    table = [
        [name, f"{speed:,.0f}", f"{speed / speeds['read_tfrecords']:.1f}x"]
        for name, speed in speeds.items()
    ]
    header = ["reader", "rows/s", "to read_tfrecords"]
    return Table("ray", f"Ray Data {ray.__version__}", header, table)
