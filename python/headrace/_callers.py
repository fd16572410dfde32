"""Finds a training framework among the callers of the current function.

Lightning, Accelerate and Transformers tell a data set nothing about who iterates over it or from
which step. The call stack is the only place where a data set can learn that.
"""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

LIGHTNING = ("lightning.pytorch.", "pytorch_lightning.")
FABRIC = ("lightning.fabric.", "lightning_fabric.")
TRANSFORMERS = ("transformers.trainer",)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def frames_in(modules: tuple[str, ...]) -> Iterator[FrameType]:
    """The callers whose module's name starts with one of `modules`, from the nearest outwards."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if module_of(frame).startswith(modules):
            yield frame
        frame = frame.f_back


def variables_of(modules: tuple[str, ...], *functions: str) -> dict[str, Any]:
    """The local variables of the nearest caller with one of those names; empty if there is none."""
    for frame in frames_in(modules):
        if frame.f_code.co_name in functions:
            return dict(frame.f_locals)
    return {}
