"""A process takes its share of the cores that its container and its launcher leave it."""

import os
import subprocess
import sys

import pytest

import headrace as hr

CORES = len(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(CORES < 2, reason="one core cannot be shared")
SLURM = {"SLURM_STEP_TASKS_PER_NODE": f"{CORES}(x3),1"}


@pytest.fixture
def threads(tmp_path):
    """Gives the default of a process whose cgroups have those files, and those variables."""
    (path,) = hr.convert([{"x": 1}], tmp_path / "a.hrp")
    code = "import sys, headrace as hr; print(hr.open(sys.argv[1]).batches(1)._core.threads)"
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("mount namespaces are not allowed here")

    def run(files, variables, listing="0::/job/step"):
        for name, text in {"listing": listing, **files}.items():
            (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "groups" / name).write_text(text + "\n")
        script = (
            'mount -B "$0" /sys/fs/cgroup && mount -B "$0/listing" /proc/$$/cgroup && exec "$@"'
        )
        command = ["unshare", "-rm", "sh", "-c", script, tmp_path / "groups", sys.executable]
        return int(
            subprocess.check_output([*command, "-c", code, path], env=os.environ | variables)
        )

    return run


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "50000 100000"}, 1),
        ({"job/cpu.max": "100000 100000", "job/step/cpu.max": "max 100000"}, 1),
        ({"job/step/cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, CORES),
    ],
)
def test_a_quota_of_the_cgroup_or_its_parents_is_the_limit(threads, files, expected):
    assert threads(files, {}) == expected


@pytest.mark.parametrize(("quota", "expected"), [("100000", 1), ("-1", CORES)])
def test_so_is_one_of_version_1(threads, quota, expected):
    files = {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    assert threads(files, {}, "5:cpuset:/a\n4:cpu,cpuacct:/docker/a") == expected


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
def test_ranks_share_the_cores(threads, variables, expected):
    assert threads({}, variables) == expected
