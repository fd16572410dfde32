"""Our speed when the kernels may use nothing wider than AVX2, or than SSE4."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contest import contest
from headrace import _core
from measure import Table
from readers import Ours
from workloads import CLICKS, TOKENS

# Highway's bit for each. The better a target, the lower its bit.
TARGETS = {"AVX-512": 1 << 8, "AVX2": 1 << 9, "SSE4": 1 << 11}


def supported_targets() -> int:
    """This and the next are functions of the Highway library that our module has loaded."""
    function = ctypes.CDLL(_core.__file__)._ZN3hwy16SupportedTargetsEv
    function.restype = ctypes.c_int64
    return function()


def disable_targets(bits: int) -> None:
    ctypes.CDLL(_core.__file__)._ZN3hwy14DisableTargetsEl(ctypes.c_int64(bits))


@dataclass
class Restricted(Ours):
    target: str = "AVX2"

    def start(self) -> None:
        if self.target != "AVX-512":  # which has several kinds, and may use its best
            disable_targets(TARGETS[self.target] - 1)
        super().start()


def run(folder: Path) -> Iterator[Table]:
    targets = [name for name, bit in TARGETS.items() if supported_targets() & bit]
    if not targets:
        print("\nThis CPU has none of the x86 targets.")
        return
    cases = {
        "parse `clicks`": (CLICKS.file(folder), CLICKS, False),
        "parse `tokens`": (TOKENS.file(folder), TOKENS, False),
        "shuffled `clicks`, from a pack": (CLICKS.pack(folder), CLICKS, True),
        "shuffled `tokens`, from a pack": (TOKENS.pack(folder, "uint32"), TOKENS, True),
    }
    rows = []
    for work, case in cases.items():
        results = contest({name: Restricted(*case, target=name) for name in targets})
        rows.append([work, *(f"{result.speed:,.0f}" for result in results.values())])
    header = ["work, in rows/s", f"{targets[0]}, this CPU's best", *targets[1:]]
    yield Table("targets", "By the widest instructions allowed", header, rows)
