"""Speed, memory and size at ten times each workload, with the page cache warm."""

from collections.abc import Iterator
from pathlib import Path

import token_stores
import workloads
from contest import contest
from headline import reading_jobs, reading_table
from measure import Table
from readers import Ours

ROUNDS = 3


def run(folder: Path) -> Iterator[Table]:
    results = {}
    for workload in (each.times(10) for each in workloads.ALL):
        results[f"`{workload.name}` x10"] = contest(reading_jobs(folder, workload), ROUNDS)
    tokens = workloads.TOKENS.times(10)
    ours = {"pack, shuffled": Ours(tokens.pack(folder, "uint32"), tokens, shuffle=True)}
    results["`tokens` x10, uint32"] = contest(
        token_stores.numpy_jobs(folder, tokens) | ours, ROUNDS
    )
    yield reading_table("tenfold", "At ten times the workloads", results)
