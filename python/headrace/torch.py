"""Batches as PyTorch tensors, on any number of ranks: see docs/training.md."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np
import torch
import torch.distributed
from torch.utils.data import IterableDataset, get_worker_info

import headrace as hr
from headrace._arguments import flag
from headrace._tensors import Batch, Masked, Ragged, as_tensors, convert, is_on_gpu
from headrace._torch_workers import Notes, WorkerPass

__all__ = ["Batch", "Loader", "Masked", "Ragged", "as_tensors"]

_State = dict[str, Any]


class Loader(IterableDataset[Any]):  # type: ignore[misc]
    """`Dataset.batches` for PyTorch. Iterate over it directly: it needs no `DataLoader`.

    In one, with `batch_size=None`, it gives the same batches with any number of workers. Then call
    `set_epoch` before each pass, and leave saving state to a `StatefulDataLoader`.

    Args:
        dataset: The rows.
        batch_size: Rows in each rank's batch.
        shuffle: True, False or "blocks", as for `Dataset.batches`.
        seed: Must be the same on all ranks.
        epoch: The first epoch.
        rank: By default, that in `torch.distributed`, or else 0.
        world_size: By default, that of `torch.distributed`, or else 1.
        drop_last: Drops a short last step.
        remainder: By default a short last step is kept, and a rank that it leaves no row gets one
            repeat, which `Batch.repeats` counts. Otherwise as for `Dataset.batches`.
        transform: Takes a `headrace.Batch`, ahead of the consumer. The arrays and columns in what
            it returns become tensors.
        pin_memory: Copies tensors to page-locked memory, ahead of the consumer.
        block_size: As for `Dataset.batches`.
    """

    def __init__(
        self,
        dataset: hr.Dataset,
        batch_size: int,
        *,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        epoch: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        remainder: Literal["keep", "drop", "pad"] | None = None,
        transform: Callable[[hr.Batch], Any] | None = None,
        pin_memory: bool = False,
        block_size: int | None = None,
    ) -> None:
        if not isinstance(dataset, hr.Dataset):
            raise TypeError(f"expected a headrace.Dataset, got {type(dataset).__name__}")
        if transform is not None and not callable(transform):
            raise TypeError(f"transform must be callable, got {type(transform).__name__}")
        if flag("drop_last", drop_last):
            if remainder not in (None, "drop"):
                raise ValueError(f"drop_last=True contradicts remainder={remainder!r}")
            remainder = "drop"
        rank, world_size = _place(rank, world_size)
        self._prepare = _Prepare(
            dataset if remainder is None else None, rank, world_size, transform, _gpu(pin_memory)
        )
        # Wrapping arrays takes less time than handing them to another thread.
        self._prepares_ahead = transform is not None or self._prepare.gpu is not None
        self._loader = dataset.batches(
            batch_size,
            shuffle=shuffle,
            seed=seed,
            epoch=epoch,
            rank=rank,
            world_size=world_size,
            remainder=remainder or "keep",
            transform=self._prepare if self._prepares_ahead else None,
            block_size=block_size,
        )
        self._layout = {
            "batch_size": int(batch_size),
            "world_size": int(world_size),
            "seed": int(seed),
        }
        self._loaded: _State | None = None  # whose seed holds for later epochs too
        self._resumes = False  # the next pass starts at that state
        self._worker_start: _State | None = None  # in a worker, where its latest pass started
        self._notes = Notes()
        self._announce()

    def __len__(self) -> int:
        """The steps in a whole epoch, the same on every rank."""
        return len(self._loader)

    def __getitem__(self, step: SupportsIndex) -> Any:
        """That step of the current epoch."""
        return self._finish(self._loader[step])

    def __iter__(self) -> Iterator[Any]:
        if (worker := get_worker_info()) is not None:
            return self._share_of_pass(worker.id, worker.num_workers)
        batches = self._iterate()
        self._resumes = False
        self._announce()
        return batches

    @property
    def epoch(self) -> int:
        """The current epoch. It moves on when a pass ends, unless workers made that pass."""
        return self._loader.epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the current one, for persistent `DataLoader` workers too."""
        before = self.epoch
        self._loader.set_epoch(epoch)
        if self._notes.ended and self._resumes:  # workers have used up the state that was loaded
            self._loader.load_state_dict({**self._loader.state_dict(), "position": 0})
            self._resumes = False
        self._resumes &= self.epoch == before
        self._announce()

    def state_dict(self) -> _State:
        """How far training has come: a small dict that JSON can hold, equal on all ranks."""
        if self._worker_start is not None:
            return self._worker_start  # the worker's pass has the rest
        if self._notes.began and get_worker_info() is None:
            raise RuntimeError(
                "DataLoader workers are reading this loader, so it cannot know what was consumed; "
                "iterate over it directly, or save the state of a StatefulDataLoader"
            )
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from `state`, on any world size and batch size."""
        self._loader.load_state_dict(state)
        self._loaded, self._resumes = self._loader.state_dict(), True
        self._announce()

    def _iterate(self, skip: int = 0, stride: int = 1) -> Iterator[Any]:
        return map(self._finish, self._loader._iterate(skip, stride))

    def _finish(self, item: Any) -> Any:
        if not self._prepares_ahead:
            item = self._prepare(item)
        return convert(item.result, item.batch, pin=False) if isinstance(item, _OnGpu) else item

    def _announce(self) -> None:
        if get_worker_info() is None:
            self._notes.write([self.epoch, self._loaded, self._resumes])

    def _share_of_pass(self, worker: int, workers: int) -> WorkerPass:
        if self._prepare.gpu is not None:
            raise ValueError("workers cannot pin memory; give pin_memory=True to the DataLoader")
        # No worker knows if the consumer finished a pass, so the parent says where each starts.
        # A new worker has a fresh copy of this object, and a persistent one must catch up.
        epoch, loaded, resumes = self.epoch, self._loaded, self._resumes
        if self._worker_start is not None:
            epoch, loaded, resumes = self._notes.read()
        start = loaded or self._loader.state_dict()
        self._worker_start = start if resumes else {**start, "epoch": epoch, "position": 0}
        self._loader.load_state_dict(self._worker_start)
        self._notes.began.fill_(1)
        if worker == 0 and self._notes.ended and start["shuffle"]:
            warnings.warn(
                f"this pass repeats the order of epoch {epoch}; with DataLoader workers, call "
                "set_epoch on the headrace.torch.Loader before each pass",
                stacklevel=2,
            )
        return WorkerPass(self._iterate, self._notes, worker, {**self._layout, "workers": workers})


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is not None and world_size is not None:
        return rank, world_size
    if rank is not None or world_size is not None:
        raise ValueError("give both rank and world_size, or neither")
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    if (launched := os.environ.get("WORLD_SIZE", "1")) != "1":
        raise RuntimeError(
            f"WORLD_SIZE is {launched!r}, so every rank would read every row; call "
            "torch.distributed.init_process_group first, or give rank and world_size"
        )
    return 0, 1


def _gpu(pin_memory: bool) -> int | None:
    """The GPU to pin for. Another thread would pick the first, on every rank."""
    if not flag("pin_memory", pin_memory):
        return None
    if torch.cuda.is_available():
        return int(torch.cuda.current_device())
    warnings.warn("pin_memory=True does nothing, as PyTorch finds no GPU", stacklevel=3)
    return None


class _OnGpu(NamedTuple):
    """It becomes tensors on the consumer's thread, so that the consumer's stream waits for it."""

    result: Any
    batch: hr.Batch


class _Prepare:
    """Turns a batch into what the consumer gets. With `refill`, an empty one gets a row from it."""

    def __init__(
        self,
        refill: hr.Dataset | None,
        rank: int,
        world_size: int,
        transform: Callable[[hr.Batch], Any] | None,
        gpu: int | None,
    ) -> None:
        self.refill, self.rank, self.world_size = refill, rank, world_size
        self.transform, self.gpu = transform, gpu

    def __call__(self, batch: hr.Batch) -> Any:
        if batch.num_rows == 0 and self.refill is not None:
            empty = batch
            row = ((empty.epoch or 0) * self.world_size + self.rank) % len(self.refill)
            batch = self.refill.take([row])
            batch.indices, batch.repeats = np.array([row], np.int64), 1
            batch.epoch, batch.step = empty.epoch, empty.step
        result = batch if self.transform is None else self.transform(batch)
        if is_on_gpu(batch):
            return _OnGpu(result, batch)
        if self.gpu is None:
            return convert(result, batch, pin=False)
        with torch.cuda.device(self.gpu):
            return convert(result, batch, pin=True)
