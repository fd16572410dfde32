"""The headline table: each speed beside its peer's, and beside the ratio that we aim for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from contest import Job, Result, contest
from measure import Table, megabytes, times


def rows_a_second(speed: float) -> str:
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
    target: float  # the least ratio of the speeds, or if times are shown the most of those
    show: Callable[[float], str] = rows_a_second
    charted: bool = True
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


def table_of(goals: Iterable[Goal]) -> Table:
    header = ["work", "ours", "peer", "the peer's", "ratio", "target", "result"]
    header += ["memory: ours, peer's", "on disk: ours, peer's"]
    rows, bars = [], []
    for goal in goals:
        ours, peer = goal.show(goal.ours.speed), goal.show(goal.peer.speed)
        rows.append(
            [
                goal.work,
                ours,
                goal.peer_name,
                peer,
                times(goal.ratio()),
                f"{'at most ' if goal.compares_times() else ''}{goal.target:g}x",
                "met" if goal.is_met() else "**missed**",
                f"{megabytes(goal.ours.memory)}, {megabytes(goal.peer.memory)}",
                f"{megabytes(goal.ours.size)}, {megabytes(goal.peer.size)}",
            ]
        )
        if goal.charted:
            names = {"work": goal.work, "peer_name": goal.peer_name}
            bars.append(names | {"ours": ours, "peer": peer, "ratio": goal.ratio()})
    return Table("headline", "Each speed beside its peer's", header, rows, bars)


RATIO_HEADER = [
    "work",
    "ours, rows/s",
    "peer",
    "the peer's",
    "ratio",
    "target",
    "memory: ours, peer's",
]


def ratio_row(work: str, ours: Result, name: str, peer: Result, target: float | None) -> list[str]:
    ratio = ours.speed / peer.speed
    verdict = "" if target is None else f"{target:g}x, {'met' if ratio >= target else '**missed**'}"
    speeds = [f"{ours.speed:,.0f}", name, f"{peer.speed:,.0f}", times(ratio)]
    return [work, *speeds, verdict, f"{megabytes(ours.memory)}, {megabytes(peer.memory)}"]


def against_the_best(
    work: str, ours: Job, peers: dict[str, Job], target: float | None
) -> list[str]:
    found = contest({"ours": ours, **peers}, rounds=3)
    best = max(peers, key=lambda name: found[name].speed)
    return ratio_row(work, found["ours"], best, found[best], target)
