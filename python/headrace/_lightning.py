"""What Lightning's loops need of a headrace.torch.Loader, beyond its `sampler` and its state."""

from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from headrace._callers import LIGHTNING, variables_of

if TYPE_CHECKING:
    from headrace.torch import Loader


def find_trainer() -> Any:
    """The Lightning `Trainer` that is running the caller, or None."""
    modules = tuple(package + "trainer.trainer" for package in LIGHTNING)
    return variables_of(modules, "_run").get("self")


def wants_one_order() -> bool:
    """Whether Lightning is setting the epoch of a run that overfits the same few batches."""
    is_caller = bool(variables_of(("lightning.fabric.", "lightning_fabric."), "_set_sampler_epoch"))
    return is_caller and bool(getattr(find_trainer(), "overfit_batches", 0))


def connect_wrapper(loader: "Loader") -> None:
    """If Lightning is setting up a `DataLoader` around `loader`, passes its progress through.

    Lightning gives the epoch only to the wrapper's sampler, and on a resume only after it has
    started the workers. So the loader is moved now to where the trainer will go on.
    """
    wrapper = variables_of(LIGHTNING, "has_len_all_ranks").get("dataloader")
    if not isinstance(wrapper, DataLoader) or wrapper.dataset is not loader:
        return
    wrapper.sampler.set_epoch = loader.set_epoch
    loop = variables_of(LIGHTNING, "setup_data").get("self")
    if loop is None or not hasattr(loop, "epoch_progress"):
        return  # an evaluation loop sets the epoch in time
    epoch, steps = _progress_of(loop)
    if epoch == 0 and not loop.restarting:
        return  # a state that the program has loaded stays
    if hasattr(wrapper, "load_state_dict"):  # a StatefulDataLoader restores the position itself
        if loop._combined_loader_states_to_load and loop.restarting and wrapper.num_workers:
            _check_workers_can_resume(steps)
        steps = 0
    loader.set_epoch(0 if loop.trainer.overfit_batches else epoch)
    if steps > 0:
        loader._seek(steps * (wrapper.batch_size or 1))


def _progress_of(loop: Any) -> tuple[int, int]:
    """The epoch of the fit loop's next batch, and how many batches of it are done."""
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    if not loop.restarting or epochs.started == epochs.processed:
        return epochs.processed, 0
    if batches.is_last_batch:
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
