"""Installs the benchmarks' peers. One that will not install is left out, and the tables say so."""

import subprocess
import sys
from pathlib import Path

import tomllib


def install(*requirements: str) -> bool:
    return subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *requirements]) == 0


if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    peers = [each for group in ("peers", "bench") for each in project["dependency-groups"][group]]
    if not install(*peers):
        print("Not installed:", *(peer for peer in peers if not install(peer)))
