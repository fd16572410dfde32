"""Timing and tables."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

ROUNDS = 5
NOT_INSTALLED = "not installed"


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


@dataclass(frozen=True)
class Table:
    key: str  # by which a page of the docs asks for it
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    bars: Sequence[Mapping[str, Any]] = ()  # what a chart shows of it

    def markdown(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = (self.header, ["-" * width for width in widths], *self.rows)
        return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)

    def __str__(self) -> str:
        return f"\n{self.title}\n\n{self.markdown()}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{1 if size < 1e7 else 0}f} MB"


def times(ratio: float) -> str:
    return f"{ratio:,.{3 if ratio < 0.1 else 2 if ratio < 3 else 1 if ratio < 100 else 0}f}x"
