"""Batches as PyTorch tensors, on any number of ranks: see docs/guides/training.md."""

import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex

import torch
from torch.utils.data import IterableDataset, SequentialSampler, get_worker_info

import headrace as hr
from headrace import _accelerate, _core, _lightning
from headrace._arguments import flag, function_argument
from headrace._causal_lm import causal_lm
from headrace._place import PlaceFinder
from headrace._tensors import Batch, Masked, Ragged, as_tensors
from headrace._torch_steps import RankSteps
from headrace._torch_workers import Notes, WorkerPass

__all__ = ["Batch", "Loader", "Masked", "Ragged", "as_tensors", "causal_lm"]

_State = dict[str, Any]


class Loader(IterableDataset[Any]):  # type: ignore[misc]
    """`Dataset.batches` for PyTorch. Iterate over it directly: it needs no `DataLoader`.

    Lightning and Accelerate take it as it is, and so does a Transformers `Trainer` from its
    `get_train_dataloader`: see docs/guides/lightning.md and docs/guides/transformers.md.

    In a `DataLoader`, with `batch_size=None`, it gives the same batches with any number of workers.
    Then call `set_epoch` before each pass, and leave saving state to a `StatefulDataLoader`.

    Args:
        dataset: The rows.
        batch_size: Rows in each rank's batch.
        shuffle: True, False or "blocks", as for `Dataset.batches`.
        seed: Must be the same on all ranks.
        epoch: The first epoch.
        rank: By default, the rank in `torch.distributed` when the loader is used, or else 0.
        world_size: By default, the size of that process group, or else 1.
        drop_last: Drops a short last step.
        remainder: By default a short last step is kept, and a rank that it leaves no row gets one
            repeat, which `Batch.repeats` counts. Otherwise as for `Dataset.batches`.
        transform: Takes a `headrace.Batch`, ahead of the consumer. The arrays and columns in what
            it returns become tensors.
        pin_memory: Copies tensors to page-locked memory, ahead of the consumer.
        block_size: As for `Dataset.batches`.
        prefetch_bytes: As for `Dataset.batches`. The workers of a `DataLoader` share it.
    """

    # `accelerate.skip_first_batches` copies this to a DataLoader, which refuses its default.
    prefetch_factor = None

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
        prefetch_bytes: int = _core.DEFAULT_PREFETCH_BYTES,
    ) -> None:
        if not isinstance(dataset, hr.Dataset):
            raise TypeError(f"expected a headrace.Dataset, got {type(dataset).__name__}")
        if transform is not None:
            function_argument("transform", transform)
        if flag("drop_last", drop_last):
            if remainder not in (None, "drop"):
                raise ValueError(f"drop_last=True contradicts remainder={remainder!r}")
            remainder = "drop"
        if flag("pin_memory", pin_memory) and not torch.cuda.is_available():
            warnings.warn("pin_memory=True does nothing, as PyTorch finds no GPU", stacklevel=2)
            pin_memory = False
        self._place = PlaceFinder(rank, world_size)
        # This loader holds the state. Each use reads through a copy for the rank of that moment.
        self._loader = dataset.batches(
            batch_size,
            shuffle=shuffle,
            seed=seed,
            epoch=epoch,
            rank=0 if rank is None else rank,
            world_size=1 if world_size is None else world_size,
            remainder=remainder or "keep",
            block_size=block_size,
            prefetch_bytes=prefetch_bytes,
        )
        self._dataset, self._batch_size, self._seed = dataset, int(batch_size), int(seed)
        self._remainder, self._transform, self._pins = remainder, transform, pin_memory
        self._lightning = _lightning.LightningEpochs()
        self._dealt = _accelerate.DealtPasses()
        self._skippable: weakref.ref[_accelerate.SkippableSteps] | None = None
        self._loaded: _State | None = None  # whose seed holds for later epochs too
        self._resumes = False  # the next pass starts at that state
        self._pass_start = 0  # the position at which the latest pass in this process began
        self._worker_start: _State | None = None  # in a worker, where its latest pass started
        self._notes = Notes()
        self._announce()

    def __getstate__(self) -> dict[str, Any]:
        self._follow_trainer()  # a spawned worker will not see the trainer
        return {**vars(self), "_skippable": None}

    def __len__(self) -> int:
        """The steps in a whole epoch, the same on every rank."""
        # Trainers ask this first, as they set a loader up.
        self._lightning.connect(self)
        _accelerate.connect_wrapper(self)
        if (dealer := _accelerate.find_dealer()) is not None:
            dealer.check(self)
        return len(self._steps())

    def __getitem__(self, step: SupportsIndex) -> Any:
        """That step of the current epoch."""
        return self._steps()[step]

    def __iter__(self) -> Iterator[Any]:
        steps = self._steps()
        self._follow_trainer()
        if (dealer := _accelerate.find_dealer()) is not None:
            dealer.check(self)
        _accelerate.check_evaluation(self, steps.place.world_size)
        if (worker := get_worker_info()) is not None:
            return self._share_of_pass(steps, worker.id, worker.num_workers)
        self._dealt.note_pass()
        return self._deferred_pass(steps) if _lightning.is_fetching() else self._pass(steps)

    @property
    def dataset(self) -> hr.Dataset:
        """The rows that the loader was given."""
        return self._dataset

    @property
    def batch_size(self) -> int:
        """The rows in each rank's batch."""
        return self._batch_size

    @property
    def sampler(self) -> SequentialSampler:
        """The numbers of the steps. Its `set_epoch` is the loader's, and Lightning calls that."""
        sampler = SequentialSampler(self)
        sampler.set_epoch = self.set_epoch
        return sampler

    @property
    def batch_sampler(self) -> _accelerate.SkippableSteps:
        """With `collate_fn`, it lets `accelerate.skip_first_batches` skip steps unread."""
        steps = self._skippable() if self._skippable is not None else None
        if steps is None:
            steps = _accelerate.SkippableSteps(self)
            self._skippable = weakref.ref(steps)
        return steps

    @property
    def collate_fn(self) -> Callable[[list[Any]], Any]:
        """Gives the batch of the step that `batch_sampler` has reached."""
        return self.batch_sampler.collate

    @property
    def epoch(self) -> int:
        """The current epoch. It moves on when a pass ends, unless workers made that pass."""
        return self._loader.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next pass, for persistent `DataLoader` workers too.

        Args:
            epoch: If this is the current one already, a state that was just loaded is kept.
        """
        before = self.epoch
        epoch = self._dealt.epoch_to_set(self, self._lightning.epoch_to_set(epoch))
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
        state = self._loader.state_dict()
        self._dealt.check_state(state["position"])
        if _lightning.is_batch_unfinished() and state["position"] > self._pass_start:
            step = self._batch_size * self._place.find().world_size
            state["position"] -= (state["position"] - self._pass_start - 1) % step + 1
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a saved state, on any world size and batch size.

        Args:
            state: What `state_dict` gave.
        """
        self._loader.load_state_dict(state)
        self._loaded, self._resumes = self._loader.state_dict(), True
        self._dealt.note_choice()
        self._lightning.note_state(self._loaded["epoch"])
        self._announce()

    def _steps(self) -> RankSteps:
        refill = self._dataset if self._remainder is None else None
        return RankSteps(self._loader, self._place.find(), refill, self._transform, self._pins)

    def _follow_trainer(self) -> None:
        """Takes the epoch from a trainer among the callers, if a wrapper keeps it from us."""
        _accelerate.follow_trainer(self)
        if (epoch := self._lightning.hidden_epoch()) is not None and epoch > self.epoch:
            self._loader.set_epoch(epoch)
            self._announce()

    def _pass(self, steps: RankSteps) -> Iterator[Any]:
        batches = steps.iterate()
        self._pass_start = self._loaded["position"] if self._loaded and self._resumes else 0
        self._resumes = False
        self._announce()
        return batches

    def _deferred_pass(self, steps: RankSteps) -> Iterator[Any]:
        """Begins with its first batch, since Lightning sets the epoch after it calls `iter`."""
        yield from self._pass(steps)

    def _seek(self, step: int) -> None:
        """Makes the next pass start at that step of the current epoch."""
        state = {**self._loader.state_dict(), "epoch": self.epoch}
        position = min(step * self._batch_size * self._place.find().world_size, state["rows"])
        if self._resumes and state["position"] not in (0, position):
            raise ValueError(
                f"this headrace.torch.Loader has loaded a state at row {state['position']} of its "
                f"epoch, but is asked to skip to row {position}; do one or the other"
            )
        self.load_state_dict({**state, "position": position})

    def _rows_in_epoch(self, world_size: int = 1) -> int:
        """The rows that so many ranks get together, with the repeats that `remainder` asks for."""
        if self._remainder not in ("drop", "pad"):
            return len(self._dataset)
        return len(self._loader._for_rank(0, world_size, None)) * self._batch_size * world_size

    def _announce(self) -> None:
        if get_worker_info() is None:
            self._notes.write([self.epoch, self._loaded, self._resumes])

    def _share_of_pass(self, steps: RankSteps, worker: int, workers: int) -> WorkerPass:
        if self._pins:
            raise ValueError("workers cannot pin memory; give pin_memory=True to the DataLoader")
        # No worker knows if the consumer finished a pass, so the parent says where each starts.
        # A new worker has a fresh copy of this object, and a persistent one must catch up.
        epoch, loaded, resumes = self.epoch, self._loaded, self._resumes
        if self._worker_start is not None:
            epoch, loaded, resumes = self._notes.read()
        start = loaded or self._loader.state_dict()
        self._worker_start = start if resumes else {**start, "epoch": epoch, "position": 0}
        self._loader.load_state_dict(self._worker_start)
        if worker == 0 and self._notes.ended and start["shuffle"]:
            warnings.warn(
                f"this pass repeats the order of epoch {epoch}; with DataLoader workers, call "
                "set_epoch on the headrace.torch.Loader before each pass",
                stacklevel=2,
            )
        layout = {
            "batch_size": self._batch_size,
            "world_size": int(steps.place.world_size),
            "seed": self._seed,
            "workers": workers,
        }
        return WorkerPass(steps.iterate, self._notes, worker, layout)
