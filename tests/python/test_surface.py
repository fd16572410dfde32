"""What is public stays as it is: see "Compatibility" in CONTRIBUTING.md."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import headrace as hr
from support import run_python

HERE = Path(__file__).parent


def test_public_names_signatures_and_flags_are_those_listed():
    found = subprocess.check_output([sys.executable, HERE / "surface.py"], text=True)
    assert found.splitlines() == (HERE / "surface.txt").read_text().splitlines()


def test_every_public_name_has_a_docstring_with_its_arguments():
    code = f"import runpy; print(*runpy.run_path({str(HERE / 'surface.py')!r})['undocumented']())"
    assert run_python(code).strip() == ""


def test_pickles_name_no_private_module():
    values = hr.compress([1]).descriptor, hr.Damage("a", 0, 0, ""), hr.Feature("bool"), hr.open
    assert b"headrace._" not in pickle.dumps(values)


@pytest.mark.parametrize("kind", [hr.Dataset, hr.Records, hr.Loader, hr.Batch, hr.CompressedBuffer])
def test_a_class_that_only_functions_make_names_them(kind):
    with pytest.raises(TypeError, match=r"use (headrace|Dataset)\.\w+\("):
        kind("train.tfrecord")


def test_a_newcomers_likely_slips_are_told_the_way(tmp_path):
    dataset = hr.open(hr.convert([{"label": 1}], tmp_path / "a.hrp"))
    for index in (["label"], [0, 0]):
        with pytest.raises(TypeError, match=r"expected a row number .* take\(indices\)"):
            dataset[index]
    with pytest.raises(ValueError, match="the source is empty"):
        hr.convert(iter([]), tmp_path / "b.hrp")


def test_importing_it_loads_little_more_than_numpy():
    code = """if True:
        import sys, numpy
        before = set(sys.modules)
        import headrace
        print(*{name.split(".")[0] for name in set(sys.modules) - before})"""
    slow = {"concurrent", "json", "logging", "multiprocessing", "pathlib", "subprocess"}
    assert set(run_python(code).split()) - (sys.stdlib_module_names - slow) == {"headrace"}
