"""What Lightning's loops need of a headrace.torch.Loader, beyond its `sampler` and its state."""

from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from headrace._callers import FABRIC, LIGHTNING, variables_of

if TYPE_CHECKING:
    from headrace.torch import Loader


def find_trainer() -> Any:
    """The Lightning `Trainer` that is running the caller, or None."""
    modules = tuple(package + "trainer.trainer" for package in LIGHTNING)
    return variables_of(modules, "_run").get("self")


def is_fetching() -> bool:
    """Whether one of Lightning's loops is the caller, as it starts a pass or takes a batch."""
    modules = tuple(package + "loops.fetchers" for package in LIGHTNING)
    return bool(variables_of(modules, "__iter__", "__next__"))


def is_batch_unfinished() -> bool:
    """Whether Lightning is saving a checkpoint within a step, which it will take again."""
    loop = variables_of(LIGHTNING, "on_save_checkpoint").get("self")
    if loop is None or not hasattr(loop, "epoch_progress"):
        return False
    batches = loop.epoch_loop.batch_progress.current
    return bool(batches.ready > batches.processed)


class LightningEpochs:
    """Maps Lightning's epochs to a loader's, which goes on from where it was before the fit."""

    def __init__(self) -> None:
        self._offset: int | None = None  # the loader's epoch less Lightning's, once they have met
        self._is_set = False  # Lightning or the program sets the loader's epochs

    def epoch_to_set(self, epoch: int) -> int:
        self._is_set = True
        if not variables_of(FABRIC, "_set_sampler_epoch"):
            return epoch
        overfits = getattr(find_trainer(), "overfit_batches", 0)  # on the same batches each epoch
        return (0 if overfits else epoch) + (self._offset or 0)

    def note_state(self, epoch: int) -> None:
        """Notes that a state of that epoch was loaded, perhaps from Lightning's checkpoint."""
        self._is_set = True
        if loop := variables_of(LIGHTNING, "_load_combined_loader_states").get("self"):
            self._offset = max(epoch - max(loop.epoch_progress.current.started - 1, 0), 0)

    def hidden_epoch(self) -> int | None:
        """The epoch of a loop that reads the loader through a wrapper which does not pass it on."""
        if self._is_set:
            return None
        if wrapper := variables_of(FABRIC, "__iter__").get("self"):
            return int(getattr(wrapper, "_num_iter_calls", 1)) - 1
        trainer = find_trainer() if is_fetching() else None
        return int(trainer.current_epoch) if trainer is not None and trainer.training else None

    def connect(self, loader: "Loader") -> None:
        """If Lightning is setting up `loader`, or a `DataLoader` around it, gets ready for the fit.

        Lightning gives the epoch only to a wrapper's sampler, and on a resume only after it has
        started the workers. So a wrapped loader is moved now to where the trainer will go on.
        """
        given: Any = variables_of(LIGHTNING, "has_len_all_ranks").get("dataloader")
        is_wrapped = isinstance(given, DataLoader) and given.dataset is loader
        if is_wrapped:
            given.sampler.set_epoch = loader.set_epoch
        loop: Any = variables_of(LIGHTNING, "setup_data").get("self")
        if not (is_wrapped or given is loader) or not hasattr(loop, "epoch_progress"):
            return  # an evaluation loop sets the epoch in time
        epoch, steps = _progress_of(loop)
        if (epoch, steps) == (0, 0):
            self._offset = loader.epoch
            return
        if self._offset is None:  # the program may have made this loader for Lightning's epoch
            self._offset = 0 if loader.epoch == loop.trainer.current_epoch else loader.epoch
        if is_wrapped:
            self._move(loader, given, loop)

    def _move(self, loader: "Loader", wrapper: Any, loop: Any) -> None:
        epoch, steps = _progress_of(loop)
        if hasattr(wrapper, "load_state_dict"):  # a StatefulDataLoader restores the position itself
            if loop._combined_loader_states_to_load and loop.restarting and wrapper.num_workers:
                _check_workers_can_resume(steps)
            steps = 0
        loader.set_epoch((0 if loop.trainer.overfit_batches else epoch) + (self._offset or 0))
        if steps > 0:
            loader._seek(steps * (wrapper.batch_size or 1))


def _progress_of(loop: Any) -> tuple[int, int]:
    """The epoch of the fit loop's next batch, and how many batches of it are done."""
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    if not loop.restarting or epochs.started == epochs.processed:
        return epochs.processed, 0
    if batches.is_last_batch and batches.current.processed == batches.current.ready:
        return epochs.processed + 1, 0
    return epochs.processed, batches.current.processed


def _check_workers_can_resume(steps: int) -> None:
    if steps == 0:
        raise RuntimeError(
            "this checkpoint is from the end of an epoch, where the workers of a "
            "StatefulDataLoader would give Lightning an empty epoch; wrap the "
            "headrace.torch.Loader in a plain DataLoader(loader, batch_size=None), which resumes "
            "exactly"
        )
