"""Each speed beside its peer's, and beside the ratio that we aim for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from contest import ABSENT, Job, Result, contest
from measure import NOT_INSTALLED, Table, megabytes, times


def rows_a_second(speed: float) -> str:
    if speed < 1e4:
        return f"{speed:,.0f} rows/s"
    return f"{speed / 1e6:.2f} M rows/s" if speed >= 1e6 else f"{speed / 1e3:.1f} k rows/s"


def bytes_a_second(speed: float) -> str:
    return f"{speed / 1e9:.1f} GB/s"


def time_of_one(speed: float) -> str:
    return f"{1e3 / speed:.1f} ms"


@dataclass(frozen=True)
class Goal:
    work: str
    ours: Result
    peer_name: str
    peer: Result
    target: float | None  # the least ratio of the speeds, or if times are shown the most of those
    show: Callable[[float], str] = rows_a_second
    charted: bool = False
    allowed: bool = True  # false if a condition other than speed is broken

    def compares_times(self) -> bool:
        return self.show is time_of_one

    def ratio(self) -> float:
        ratio = self.ours.speed / self.peer.speed
        return 1 / ratio if self.compares_times() else ratio

    def is_met(self) -> bool:
        ratio = self.ratio()
        return self.allowed and (
            ratio <= self.target if self.compares_times() else ratio >= self.target
        )

    def verdict(self) -> str:
        if self.target is None:
            return ""
        target = f"{'at most ' if self.compares_times() else ''}{self.target:g}x"
        return f"{target}, {'met' if self.is_met() else '**missed**'}"


def table_of(key: str, title: str, goals: Iterable[Goal]) -> Table:
    header = ["work", "ours", "peer", "the peer's", "ratio", "target", "memory: ours, peer's"]
    rows, bars = [], []
    for goal in goals:
        ours, peer = goal.show(goal.ours.speed), goal.show(goal.peer.speed)
        if goal.peer is ABSENT:
            rows.append([goal.work, ours, goal.peer_name, NOT_INSTALLED, "", "", ""])
            continue
        memory = f"{megabytes(goal.ours.memory)}, {megabytes(goal.peer.memory)}"
        rows.append(
            [goal.work, ours, goal.peer_name, peer, times(goal.ratio()), goal.verdict(), memory]
        )
        if goal.charted:
            names = {"work": goal.work, "peer_name": goal.peer_name}
            bars.append(names | {"ours": ours, "peer": peer, "ratio": goal.ratio()})
    return Table(key, title, header, rows, bars)


def fastest(results: Mapping[str, Result], names: Iterable[str]) -> str:
    return max(names, key=lambda name: 0 if results[name] is ABSENT else results[name].speed)


def against_the_best(
    work: str, ours: Job, peers: dict[str, Job], target: float | None, charted: bool = False
) -> Goal:
    found = contest({"ours": ours, **peers}, rounds=3)
    best = fastest(found, peers)
    return Goal(work, found["ours"], best, found[best], target, charted=charted)
