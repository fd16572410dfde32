"""How the workers of a DataLoader share a headrace.torch.Loader."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch


class Notes:
    """Memory shared with DataLoader workers: where the next pass starts, and how far they got."""

    def __init__(self) -> None:
        self.__setstate__([torch.zeros(2048, dtype=torch.uint8, device="cpu")])

    def __getstate__(self) -> list[torch.Tensor]:
        return [self._shared]

    def __setstate__(self, state: list[torch.Tensor]) -> None:
        self._shared = state[0].share_memory_()
        self._text = self._shared.numpy()[2:]
        self.began, self.ended = self._shared[0], self._shared[1]

    def write(self, start: object) -> None:
        text = json.dumps(start).encode().ljust(len(self._text))
        self._text[:] = np.frombuffer(text, np.uint8)
        self._shared[:2] = 0

    def read(self) -> Any:
        return json.loads(self._text.tobytes())


class WorkerPass(Iterator[Any]):
    """A worker's turns at the steps of a pass. StatefulDataLoader saves how many it has had."""

    def __init__(
        self,
        iterate: Callable[[int, int], Iterator[Any]],
        notes: Notes,
        worker: int,
        layout: dict[str, int],
    ) -> None:
        self._iterate, self._notes, self._worker, self._layout = iterate, notes, worker, layout
        self._turns = self._turns_loaded = 0
        self._batches: Iterator[Any] | None = None

    def __next__(self) -> Any:
        if self._batches is None:
            stride = self._layout["workers"]
            self._batches = self._iterate(self._worker + self._turns * stride, stride)
        try:
            batch = next(self._batches)
        except StopIteration:
            if self._worker == 0 and self._turns > self._turns_loaded:
                self._notes.ended.fill_(1)
            raise
        self._turns += 1
        return batch

    def state_dict(self) -> dict[str, Any]:
        return {"layout": self._layout, "turns": self._turns}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["layout"] != self._layout:
            raise ValueError(
                f"the state of DataLoader workers was saved with {state['layout']}, and cannot "
                f"resume with {self._layout}; a loader used without workers can"
            )
        self._turns = self._turns_loaded = state["turns"]
