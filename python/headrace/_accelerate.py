"""What Accelerate, and the Transformers `Trainer` above it, need of a headrace.torch.Loader."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch.distributed
from torch.utils.data import DataLoader, default_convert

from headrace._callers import TRANSFORMERS, frames_in, variables_of

if TYPE_CHECKING:
    from headrace.torch import Loader

_WAY_OUT = (
    "give Accelerate the headrace.torch.Loader itself, with no DataLoader around it, and with "
    "Transformers return it from Trainer.get_train_dataloader"
)


class Dealer(NamedTuple):
    """A `DataLoader` that Accelerate has prepared, and that divides its batches among the ranks."""

    wrapper: Any
    dispatches: bool  # rank 0 reads and sends; otherwise each rank reads all and keeps its share
    starts_pass: bool  # the call comes from the wrapper's `__iter__`

    @property
    def processes(self) -> int:
        if not self.dispatches:
            shares = self.wrapper.dataset, self.wrapper.batch_sampler
            return max(int(getattr(each, "num_processes", 1)) for each in shares)
        has_group = torch.distributed.is_available() and torch.distributed.is_initialized()
        return int(torch.distributed.get_world_size()) if has_group else 1

    @property
    def divides(self) -> bool:
        """False if Accelerate was told to leave the division among ranks to the data."""
        has_mesh = getattr(self.wrapper, "torch_device_mesh", None) is not None
        return self.dispatches or self.processes > 1 or has_mesh

    def check(self, loader: "Loader") -> None:
        """Raises ValueError unless the ranks together will get each of the loader's rows once."""
        if self.processes > 1 and (problem := self._problem(loader)):
            raise ValueError(f"Accelerate {problem}; {_WAY_OUT}")

    def _problem(self, loader: "Loader") -> str | None:
        wrapper, processes = self.wrapper, self.processes
        if loader._place.given is not None and loader._place.given.world_size > 1:
            return "would divide the share of one rank among all ranks again"
        if loader not in (wrapper.dataset, getattr(wrapper.dataset, "dataset", None)):
            return None  # the program's own data set stands between, and decides what an item is
        if wrapper.use_stateful_dataloader:
            return "would save a state that is ahead of the batches that were trained on"
        stacks = wrapper.batch_size is not None
        if not stacks and not self.dispatches:
            return "cannot divide ready batches with dispatch_batches=False"
        if wrapper.collate_fn is default_convert and loader._transform is None:
            for name, feature in loader.dataset.schema.items():
                is_tensor = (
                    feature.dtype not in ("bytes", "string", "json") and None not in feature.shape
                )
                if feature.nullable or not is_tensor:
                    return f"sends only tensors between ranks, and column {name!r} is not one"
        if getattr(wrapper, "_drop_last", False):
            return None
        rows = loader._rows_in_epoch()
        unit = loader.batch_size if stacks else 1
        if not self.dispatches and not wrapper.dataset.split_batches:
            unit *= wrapper.batch_size
        if rows % (unit * processes) != 0:
            return (
                f"would repeat rows to fill the last step, since {rows} rows do not divide into "
                f"{processes} equal shares of {'whole batches' if stacks else 'rows'}"
            )
        return None


def find_dealer() -> Dealer | None:
    """The prepared `DataLoader` that is among the callers, if any."""
    dealer = None
    for frame in frames_in(("accelerate.data_loader",)):
        wrapper = frame.f_locals.get("self")
        if (kind := type(wrapper).__name__) in ("DataLoaderDispatcher", "DataLoaderShard"):
            dealer = Dealer(wrapper, "Dispatcher" in kind, frame.f_code.co_name == "__iter__")
    return dealer


class DealtPasses:
    """Keeps a loader's epoch and state right while a prepared `DataLoader` makes its passes."""

    def __init__(self) -> None:
        self._has_chosen_epoch = True  # the program has set one since the last pass began
        self._processes: int | None = None  # among which the last pass was divided, if it was

    def note_choice(self) -> None:
        self._has_chosen_epoch = True

    def note_pass(self) -> None:
        if find_dealer() is None:
            self._processes = None

    def epoch_to_set(self, loader: "Loader", epoch: int) -> int:
        """Each pass of the wrapper sets the epoch by its own count, which starts again from 0 in a
        resumed job. An epoch that the program has chosen wins."""
        dealer = find_dealer()
        if dealer is None or not dealer.starts_pass:
            self.note_choice()
            return epoch
        dealer.check(loader)
        if self._has_chosen_epoch:
            epoch = dealer.wrapper.iteration = loader.epoch
        self._has_chosen_epoch, self._processes = False, dealer.processes
        return epoch

    def check_state(self, position: int) -> None:
        """The wrapper reads a step ahead. Only it knows when to save the state."""
        if self._processes is None or find_dealer() is not None:
            return
        if self._processes > 1 or position > 0:
            raise RuntimeError(
                "Accelerate reads this loader ahead of the training loop, so it cannot know what "
                f"was consumed; resume with skip_first_batches, or {_WAY_OUT}"
            )


class SkippableSteps:
    """A loader's steps, in the form that `accelerate.skip_first_batches` takes apart.

    That function builds a `DataLoader` from a loader's `dataset`, `batch_sampler` and `collate_fn`,
    and drops the sampler's first items. Each item here lists no rows, so the `DataLoader` reads
    nothing. `collate` gives the loader's own batches, from the first step that was not dropped.
    """

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader
        self._step = 0
        self._batches: Iterator[Any] | None = None

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[int]]:
        follow_trainer(self._loader)
        self._batches = None
        try:
            for step in range(len(self)):
                self._step = step
                yield []
            if self._batches is None:  # every step was skipped, which finishes the epoch too
                self._loader.set_epoch(self._loader.epoch + 1)
        finally:
            self._batches = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._loader,)

    def collate(self, _rows: list[Any]) -> Any:
        if self._batches is None:
            if self._step > 0:
                self._loader._seek(self._step)
            self._batches = iter(self._loader)
        return next(self._batches)


def follow_trainer(loader: "Loader") -> None:
    """Gives the loader the epoch that a `Trainer` resumes in, if it is skipping the loader's steps.

    The `Trainer` sets the epoch on what `skip_first_batches` returns, which does not pass it on.
    """
    owners = (frame.f_locals.get("self") for frame in frames_in(("accelerate.data_loader",)))
    if any(type(owner).__name__ in ("SkipDataLoader", "SkipBatchSampler") for owner in owners):
        epoch = variables_of(TRANSFORMERS, "_run_epoch", "_inner_training_loop").get("epoch")
        if epoch is not None:
            loader.set_epoch(epoch)


def connect_wrapper(loader: "Loader") -> None:
    """If a `Trainer` is setting up a `DataLoader` around `loader`, passes its epochs through."""
    wrapper = variables_of(TRANSFORMERS, "set_initial_training_values").get("dataloader")
    if not isinstance(wrapper, DataLoader):
        return
    if wrapper.dataset is loader and not hasattr(wrapper, "set_epoch"):
        wrapper.set_epoch = loader.set_epoch
    collator = getattr(wrapper.collate_fn, "data_collator", wrapper.collate_fn)
    is_stock = getattr(collator, "__module__", "").startswith("transformers.")
    if is_stock and loader in (wrapper.dataset, getattr(wrapper.dataset, "dataset", None)):
        warnings.warn(
            "Trainer takes each batch of this headrace.torch.Loader for one row, and stacks them; "
            "give it the headrace.Dataset as train_dataset, or return the Loader from "
            "get_train_dataloader",
            stacklevel=1,
        )


def check_evaluation(loader: "Loader", world_size: int) -> None:
    """`Trainer` gathers the ranks' results as if their batches were equal, and in order."""
    variables = variables_of(TRANSFORMERS, "evaluation_loop")
    source = variables.get("dataloader")
    if world_size == 1 or loader not in (source, getattr(source, "dataset", None)):
        return
    rows = len(loader.dataset)
    is_even = rows % world_size == 0 and loader._rows_in_epoch(world_size) <= rows
    if not is_even or variables.get("description") == "Prediction":
        raise ValueError(
            "Trainer cannot put together what several ranks get from this headrace.torch.Loader; "
            "give it the headrace.Dataset itself as eval_dataset or test_dataset"
        )
