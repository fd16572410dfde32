"""A process takes its share of the cores that its launcher leaves it."""

import os

import pytest

import headrace as hr

CORES = len(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(CORES < 2, reason="one core cannot be shared")
SLURM = {"SLURM_STEP_TASKS_PER_NODE": f"{CORES}(x3),1"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LOCAL_WORLD_SIZE": str(CORES)}, 1),
        ({"MASTER_ADDR": "127.0.0.1", "WORLD_SIZE": str(CORES)}, 1),
        ({"MASTER_ADDR": "node1", "WORLD_SIZE": str(CORES)}, CORES),
        (SLURM | {"SLURM_CPUS_ON_NODE": str(CORES)}, 1),
        (SLURM | {"SLURM_CPUS_ON_NODE": str(CORES**2)}, CORES),
    ],
    ids=["torchrun", "lightning", "several-nodes", "srun", "srun-bound"],
)
def test_ranks_share_the_cores(tmp_path, monkeypatch, variables, expected):
    path = hr.convert([{"x": 1}], tmp_path / "a.hrp")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert hr.open(path).batches(1)._core.threads == expected
