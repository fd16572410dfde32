"""One rank's steps of a headrace.torch.Loader, as tensors."""

from collections.abc import Iterator
from typing import Any, NamedTuple, SupportsIndex

import torch

import headrace as hr
from headrace._loader import Transform
from headrace._place import Place
from headrace._tensors import convert, is_on_gpu


class RankSteps:
    """Reads for one place, and moves the state of `loader`.

    With `refill`, a step that leaves this rank no row gets one repeated row of that data set.
    """

    def __init__(
        self,
        loader: hr.Loader,
        place: Place,
        refill: hr.Dataset | None,
        transform: Transform | None,
        pins: bool,
    ) -> None:
        self.place = place
        self._loader, self._refill, self._transform, self._pins = loader, refill, transform, pins

    def __len__(self) -> int:
        return len(self._loader._for_rank(*self.place, None))

    def __getitem__(self, step: SupportsIndex) -> Any:
        return _finish(self._loader._for_rank(*self.place, self._prepare())[step])

    def iterate(self, skip: int = 0, stride: int = 1) -> Iterator[Any]:
        """Starts a pass over the steps number skip, skip + stride, and so on."""
        prepare = self._prepare()
        # Wrapping arrays takes less time than handing them to another thread.
        works_ahead = self._transform is not None or self._pins
        loader = self._loader._for_rank(*self.place, prepare if works_ahead else None)
        batches = loader._iterate(skip, stride)
        return map(_finish, batches if works_ahead else map(prepare, batches))

    def _prepare(self) -> Transform:
        # Another thread would pin for the first GPU, on every rank.
        gpu = int(torch.cuda.current_device()) if self._pins else None

        def prepare(batch: hr.Batch) -> Any:
            if batch.num_rows == 0 and self._refill is not None:
                rank, world_size = self.place
                row = ((batch.epoch or 0) * world_size + rank) % len(self._refill)
                batch = hr.Batch(self._refill._core.refill(batch._core, row))
            result = batch if self._transform is None else self._transform(batch)
            if is_on_gpu(batch):
                return _OnGpu(result, batch)
            if gpu is None:
                return convert(result, batch, pin=False)
            with torch.cuda.device(gpu):
                return convert(result, batch, pin=True)

        return prepare


class _OnGpu(NamedTuple):
    """It becomes tensors on the consumer's thread, so that the consumer's stream waits for it."""

    result: Any
    batch: hr.Batch


def _finish(item: Any) -> Any:
    return convert(item.result, item.batch, pin=False) if isinstance(item, _OnGpu) else item
