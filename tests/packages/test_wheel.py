import re
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUNDLED = [
    "libfmt",
    "libhwy",
    "libisal",
    "libjpeg",
    "libpng16",
    "libsimdjson",
    "libwebp",
    "libyaml",
]
LINKED_IN = [
    "libbrotli",
    "libhighwayhash",
    "libcli11",
    "libsnappy",
    "libzstd",
    "nanobind",
    "robin-map",
    "zlib",
]


@pytest.fixture
def wheel():
    (path,) = (ROOT / "dist").glob("*.whl")
    return path


def test_it_is_portable_and_under_15_mb(wheel):
    assert "manylinux" in wheel.name
    assert wheel.stat().st_size < 15e6


def test_it_runs_the_main_job_with_numpy_alone_and_its_own_libraries(wheel, venv):
    venv.install(wheel)
    assert venv.packages() == ["headrace", "numpy"]
    ours = [path for path in venv.run_main_job() if path.name.startswith(tuple(BUNDLED))]
    assert sorted(path.name.partition("-")[0] for path in ours) == BUNDLED
    assert all(path.is_relative_to(venv.folder) for path in ours)


def test_it_has_the_license_of_all_that_it_holds(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        notices = {Path(name).name: archive.read(name) for name in names if "/licenses/" in name}
    assert sorted(re.findall(r"headrace\.libs/(\w+)-", "\n".join(names))) == BUNDLED
    for library in ["LICENSE", *BUNDLED, *LINKED_IN]:
        (text,) = (
            text for name, text in notices.items() if name.startswith(library.removesuffix("16"))
        )
        assert b"copyright" in text.lower()


def test_it_has_the_cuda_kernels_if_nvcc_was_found(wheel, settings):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        module = archive.read(next(name for name in names if re.search(r"_core\..*so$", name)))
    expected = "CUDA_cudart_static_LIBRARY" in settings
    assert (b".nv_fatbin" in module) == expected
    assert any(name.endswith("cuda-runtime.txt") for name in names) == expected
