"""The demo and the project's own checks."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_the_main_job(tmp_path):
    output = subprocess.check_output(
        [sys.executable, ROOT / "examples/demo.py", tmp_path], text=True
    )
    assert output.count("50,000 rows in") == 2


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("pack/a.cc", '#include "codec/b.h"\n#include "headrace/batch.h"', 0),
        ("codec/a.cc", '#include "pack/b.h"', 1),
        ("pack/a.cc", '#include "records/b.h"', 1),
        ("base/a.cc", '#include "headrace/dataset.h"', 1),
        ("dataset/a.cc", "#include <fcntl.h>", 1),
        ("headrace/batch.h", '#include <fmt/core.h>\n#include "base/text.h"', 2),
        ("elsewhere/a.cc", "", 1),
    ],
)
def test_the_layer_check_finds_each_kind_of_fault(name, text, count):
    faults = runpy.run_path(str(ROOT / "tools/check_layers.py"))["faults"]
    assert len(list(faults(name, text))) == count
