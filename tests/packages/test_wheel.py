import os
import re
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from conftest import Venv

ROOT = Path(__file__).parents[2]
# Each library that the wheel holds as a file, and the package whose license covers it.
BUNDLED = {
    "libbrotlicommon": "libbrotlidec",
    "libbrotlidec": "libbrotlidec",
    "libgcc_hwy": "gcc-runtime",
    "libhwy": "libhwy",
    "libisal": "isa-l",
    "libjpeg": "libjpeg-turbo",
    "libpng16": "libpng",
    "libsharpyuv": "libwebp-base",
    "libsimdjson": "simdjson",
    "libsnappy": "snappy",
    "libwebp": "libwebp-base",
}
LINKED_IN = ["cli11", "cuda-cudart", "fmt", "nanobind", "robin-map", "yaml-cpp", "zlib", "zstd"]


@pytest.fixture
def wheel():
    (path,) = (ROOT / "dist").glob("*-abi3-*.whl")
    return path


def test_it_is_portable_and_under_15_mb(wheel):
    assert "-cp312-abi3-manylinux_2_28_" in wheel.name
    assert wheel.stat().st_size < 15e6


@pytest.mark.parametrize("python", ["python=3.12", "python=3.15"])
def test_it_runs_the_main_job_with_numpy_alone_and_its_own_libraries(wheel, python, tmp_path):
    conda = os.environ.get("CONDA", "micromamba")
    subprocess.check_call(
        [conda, "create", "-qy", "-p", tmp_path / "a", "-c", "conda-forge", python]
    )
    venv = Venv(tmp_path / "venv", tmp_path / "a/bin/python")
    venv.install(wheel)
    assert venv.packages() == ["headrace", "numpy"]
    ours = [path for path in venv.run_main_job() if path.name.startswith(tuple(BUNDLED))]
    assert sorted(path.name.partition("-")[0] for path in ours) == list(BUNDLED)
    assert all(path.is_relative_to(venv.folder) for path in ours)


def test_it_has_the_license_of_all_that_it_holds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        notices = {Path(name).name: archive.read(name) for name in names if "/licenses/" in name}
    assert sorted(re.findall(r"headrace\.libs/(\w+)-", "\n".join(names))) == list(BUNDLED)
    for package in ["LICENSE", *BUNDLED.values(), *LINKED_IN]:
        (text,) = (text for name, text in notices.items() if name.startswith(package))
        assert re.search(rb"copyright|\(c\)", text.lower())


def test_it_has_the_cuda_kernels(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert b".nv_fatbin" in archive.read("headrace/_core.abi3.so")


def test_the_sdist_that_it_was_built_from_holds_nothing_built():
    (path,) = (ROOT / "dist").glob("*.tar.gz")
    with tarfile.open(path) as archive:
        top = {Path(name).parts[1] for name in archive.getnames()}
    assert "environment.yml" in top
    assert not top & {"build", "dist", ".venv"}
