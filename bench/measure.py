"""Timing and tables."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

ROUNDS = 5


def rates(
    contenders: Mapping[str, Callable[[], int]],
    expected: int,
    rounds: int = ROUNDS,
    shortest_round: float = 0.5,
) -> dict[str, float]:
    """Each contender's median items per second. A call does the job once and counts its items.

    Contenders take turns within each round, so that a slow spell of the machine hits all alike.
    """
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for name, run in contenders.items():
        if (count := run()) != expected:
            raise RuntimeError(f"{name} gave {count} items, expected {expected}")
    for _ in range(rounds):
        for name, run in contenders.items():
            start, count = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < shortest_round:
                count += run()
            samples[name].append(count / elapsed)
    return {name: statistics.median(values) for name, values in samples.items()}


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)
