"""Two processes that run the same function together, and what they should read."""

import contextlib
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from torch.utils.data import IterableDataset

import threads
from support import free_port, write


def torchrun_variables(rank, port):
    place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    return {**place, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}


def srun_variables(rank, port):
    place = {"PROCID": rank, "LOCALID": rank, "NODEID": 0, "NTASKS": 2, "NTASKS_PER_NODE": 2}
    job = {"JOB_ID": 1, "JOB_NAME": "train", "NODELIST": "127.0.0.1"}
    return {f"SLURM_{name}": value for name, value in (place | job).items()} | {"MASTER_PORT": port}


def _start(variables):
    os.environ.update({name: str(value) for name, value in variables.items()})
    os.setpgrp()  # so that close() reaches its workers too
    # Python 3.11 deadlocks in a child that is forked while a native thread is making its thread
    # state, as Gloo's do just after a collective. The pause lets them finish.
    os.register_at_fork(before=lambda: time.sleep(0.02))


class Ranks:
    """The processes last from test to test, since importing a trainer takes seconds."""

    def __init__(self, variables, count=2):
        self._variables, self._count, self._pools = variables, count, []

    def __call__(self, function, *arguments, **options):
        """Each rank's result. An error is raised only if every rank has one."""
        if not self._pools:
            port, context = free_port(), multiprocessing.get_context("spawn")
            self._pools = [
                ProcessPoolExecutor(1, context, _start, [self._variables(rank, port)])
                for rank in range(self._count)
            ]
        calls = [pool.submit(function, *arguments, **options) for pool in self._pools]
        try:
            errors = [call.exception(timeout=200) for call in calls]
            assert all(errors) or not any(errors), errors
        except BaseException:
            self.close()
            raise
        return [call.result() for call in calls]

    def close(self):
        for pool in self._pools:
            for process in pool._processes.values():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
            pool.shutdown()
        self._pools = []


def expected(dataset, batch_size, epochs, steps=None, world_size=2):
    """For each rank, the ids in each of its shuffled batches, by the loader of plain arrays."""

    def batches(rank, epoch):
        place = {"rank": rank, "world_size": world_size}
        loader = dataset.batches(batch_size, shuffle=True, epoch=epoch, **place)
        return [batch["id"].tolist() for batch in loader][:steps]

    return [
        [batch for epoch in range(epochs) for batch in batches(rank, epoch)]
        for rank in range(world_size)
    ]


def assert_exact(seen, rows, epochs):
    """The ranks' batches hold each row once in each epoch, and each epoch has its own order."""
    steps = len(seen[0]) // epochs
    assert [len(batches) for batches in seen] == [steps * epochs] * len(seen)
    orders = [
        tuple(row for batches in seen for batch in batches[first : first + steps] for row in batch)
        for first in range(0, steps * epochs, steps)
    ]
    assert [sorted(order) for order in orders] == [list(range(rows))] * epochs
    assert len(set(orders)) == epochs


def run_page(name, folder, *launcher):
    """Runs each sample of a page of the manual that starts with a file's name, and returns what
    each printed."""
    page = (Path(__file__).parents[2] / "docs/guides" / name).read_text()
    rows = ({"label": i % 2, "input_ids": [i % 2 + 1] * (i % 5 + 4)} for i in range(1001))
    write(folder / "train-0.tfrecord", rows)
    shutil.copy(threads.__file__, folder)
    printed = {}
    for code, script in re.findall(r"^```python\n(# (\w+\.py)\n.*?)^```", page, re.M | re.S):
        # A trainer keeps Gloo's threads to the end, and PyTorch aborts the process if one of them
        # is still freeing the last collective's tensors as Python exits.
        (folder / script).write_text(f"{code}import threads\nthreads.wait_until_idle()\n")
        command = [sys.executable, *launcher, script]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=folder)
        assert result.returncode == 0, result.stderr
        printed[script] = result.stdout
    return printed


class Relay(IterableDataset):
    """A program's own data set around a loader. It passes on neither `len` nor `set_epoch`."""

    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        return iter(self.loader)
