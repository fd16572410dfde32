"""Which rank a headrace.torch.Loader reads for, and of how many."""

import os
import warnings
from multiprocessing.context import get_spawning_popen
from typing import Any, NamedTuple

import torch.distributed

from headrace import _accelerate, _lightning

# SLURM_NTASKS is also set in a batch script, which is one process. A step's own count comes first.
_TASK_COUNTS = ("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"), ("OMPI_COMM_WORLD_SIZE",), ("PMI_SIZE",)


class Place(NamedTuple):
    rank: int
    world_size: int


class PlaceFinder:
    """Finds the place at each use, since trainers start their processes after a loader is made."""

    def __init__(self, rank: int | None, world_size: int | None) -> None:
        if (rank is None) != (world_size is None):
            raise ValueError("give both rank and world_size, or neither")
        self.given = None if rank is None or world_size is None else Place(rank, world_size)
        # The place that was found last. It outlasts the process group.
        self._known: Place | None = None
        self._has_warned = False

    def __getstate__(self) -> dict[str, Any]:
        # A spawned DataLoader worker has no process group, so it reads for its parent's rank.
        is_for_child = get_spawning_popen() is not None
        return {**vars(self), "_known": (_from_job() or self._known) if is_for_child else None}

    def find(self) -> Place:
        if self.given is not None:
            return self.given
        self._known = _from_job() or self._known
        if self._known is None:
            self._check_launcher()
        return self._known or Place(0, 1)

    def _check_launcher(self) -> None:
        if (launched := os.environ.get("WORLD_SIZE", "1")) != "1":
            raise RuntimeError(
                f"WORLD_SIZE is {launched!r}, so this headrace.torch.Loader would give every rank "
                "every row; call torch.distributed.init_process_group before its first use (under "
                "Lightning, ask for its len within a hook), or give it rank and world_size"
            )
        for names in _TASK_COUNTS:
            name = next((each for each in names if each in os.environ), None)
            if name is None or os.environ[name] == "1" or self._has_warned:
                continue
            self._has_warned = True
            warnings.warn(
                f"{name} is {os.environ[name]!r} but there is no process group, so this "
                "headrace.torch.Loader gives every task every row; call "
                "torch.distributed.init_process_group before its first use, or give it rank and "
                "world_size, which are 0 and 1 if the tasks are independent",
                stacklevel=5,
            )


def _from_job() -> Place | None:
    if (dealer := _accelerate.find_dealer()) is not None and dealer.divides:
        return Place(0, 1)  # Accelerate divides the batches among the ranks itself
    has_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    if not has_group:
        return None
    if (trainer := _lightning.find_trainer()) is not None:
        # Under tensor parallelism, or on one device, these are not the process group's.
        replicas = trainer.distributed_sampler_kwargs or {"rank": 0, "num_replicas": 1}
        return Place(replicas["rank"], replicas["num_replicas"])
    return Place(torch.distributed.get_rank(), torch.distributed.get_world_size())
