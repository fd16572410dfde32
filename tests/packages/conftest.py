"""These tests install what `make wheel` has built, as a user would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Venv:
    """A new environment that has no package, not even pip."""

    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.python = folder / "bin/python"
        subprocess.check_call([python, "-m", "venv", "--without-pip", folder])

    def pip(self, *arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "pip", "--python", self.python, *arguments],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def install(self, *arguments, **environment):
        result = self.pip("install", *arguments, **environment)
        assert result.returncode == 0, result.stdout

    def packages(self):
        found = self.folder.glob("lib/*/site-packages/*.dist-info")
        return sorted(path.name.partition("-")[0] for path in found)

    def run_main_job(self):
        """Gives the shared libraries that it loaded."""
        job = [self.python, "-I", "-W", "error", Path(__file__).with_name("main_job.py")]
        job.append(ROOT / "docs/guides/batch.jpg")
        return [Path(path) for path in json.loads(subprocess.check_output(job, cwd=self.folder))]


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path / "venv")


@pytest.fixture(scope="session")
def settings():
    """Those that build/release was configured with."""
    cache = (ROOT / "build/release/CMakeCache.txt").read_text()
    return dict(re.findall(r"^(\w+):\w+=(.*)", cache, re.MULTILINE))
