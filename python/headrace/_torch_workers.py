"""How the workers of a DataLoader share a headrace.torch.Loader."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch


class Notes:
    """Memory shared with DataLoader workers: where the next pass starts, and how far they got."""

    # The bytes before the text. `_ENDED` holds the number of the note whose pass has ended, since a
    # worker may reach the end of an abandoned pass after the next note was written.
    _BEGAN, _ENDED, _NUMBER, _TEXT = range(4)

    def __init__(self) -> None:
        self.__setstate__([torch.zeros(2048, dtype=torch.uint8, device="cpu")])

    def __getstate__(self) -> list[torch.Tensor]:
        return [self._shared]

    def __setstate__(self, state: list[torch.Tensor]) -> None:
        self._shared = state[0].share_memory_()
        self._bytes = self._shared.numpy()
        self._text = self._bytes[self._TEXT :]

    @property
    def began(self) -> bool:
        """Whether a worker has begun a pass since the last note was written."""
        return bool(self._bytes[self._BEGAN])

    @property
    def ended(self) -> bool:
        """Whether a pass that began since the last note has ended."""
        return bool(self._bytes[self._ENDED] == self._bytes[self._NUMBER])

    def begin(self) -> int:
        """Marks a pass as begun, and returns what `end` takes."""
        self._bytes[self._BEGAN] = 1
        return int(self._bytes[self._NUMBER])

    def end(self, number: int) -> None:
        self._bytes[self._ENDED] = number

    def write(self, start: object) -> None:
        text = json.dumps(start).encode().ljust(len(self._text))
        self._text[:] = np.frombuffer(text, np.uint8)
        self._bytes[: self._TEXT] = 0, 0, int(self._bytes[self._NUMBER]) % 255 + 1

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
        self._note_number = notes.begin()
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
                self._notes.end(self._note_number)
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
