"""Makes a folder that tests and times the GPU code on a host with none of our packages.

    gpu_bundle.py BUILD FOLDER [--no-nvcomp]

The extension module must fit that host's Python, so it goes as sources and static libraries.
"""

import importlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_BYTES = 60_000_000
# The current release, and the last that takes the options that we do.
NVCOMP_RELEASES = ["6.0.0.12", "5.3.0.16"]
PYTEST_MODULES = ["pytest", "_pytest", "iniconfig", "packaging", "pluggy", "py", "pygments"]
TESTS = [
    "conftest.py",
    "support.py",
    "python/test_cuda.py",
    "python/test_docs.py",
    "frameworks/conftest.py",
    "frameworks/test_tensors.py",
]
# Every host has these, and its PyTorch may need a newer one than ours.
HOST_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def copy(source: Path, target: Path, *ignored: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", *ignored))
    else:
        shutil.copy(source, target)


def pack(folder: Path, archive: Path, **options: int) -> None:
    partial = archive.with_name("partial")
    with tarfile.open(partial, f"w:{archive.suffix[1:]}", **options) as tar:
        tar.add(folder, ".")
    partial.rename(archive)


def add_programs(build: Path, stage: Path) -> None:
    for program in (build / "tests/cpp/headrace_tests", build / "gpu_codec_bench"):
        copy(program, stage / "bin" / program.name)
        subprocess.check_call(["strip", stage / "bin" / program.name])
    # The command line needs every library that they and the extension module do.
    for name, path in re.findall(r"(\S+) => (\S+)", output_of("ldd", build / "headrace")):
        if not HOST_LIBRARIES.match(name):
            copy(Path(path), stage / "lib" / name)


def add_python(build: Path, stage: Path) -> None:
    link = output_of("ninja", "-C", build, "-t", "commands", "_core").splitlines()[-1]
    for name in link.split():
        if name.endswith(".a") and not re.search("nanobind|librt", name):
            copy(build / name, stage / "lib" / Path(name).name)
    copy(ROOT / "src", stage / "src", "*.cc", "*.cu", "*.cuh")
    for name in (
        "include",
        "python",
        "cli/cli.h",
        "bench/gpu",
        "bench/measure.py",
        "bench/workloads.py",
        "pyproject.toml",
        "README.md",
        "docs/guides/gpu.md",
    ):
        copy(ROOT / name, stage / name)
    for name in TESTS:
        copy(ROOT / "tests" / name, stage / "tests" / name)
    copy(Path("/usr/include/fmt"), stage / "include/fmt")
    for name in [*PYTEST_MODULES, "nanobind"]:
        file = Path(importlib.import_module(name).__file__)
        source = file.parent if file.stem == "__init__" else file
        copy(source, stage / "python" / source.name)


def add_nvcomp(release: str, stage: Path) -> None:
    cuda = re.search(r"release (\d+)", output_of("nvcc", "--version"))[1]
    package = f"nvidia-libnvcomp-cu{cuda}=={release}"
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.check_call([*pip, "--dest", folder, package])
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            wheel.extractall(folder)
        files = Path(folder, "nvidia/libnvcomp")
        library = next(files.glob("lib64/libnvcomp.so.*"))
        for source in (library, files / "include", files / "LICENSE"):
            copy(source, stage / "nvcomp" / release / source.name)


def main(build: Path, bundle: Path, with_nvcomp: bool) -> None:
    bundle.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "tools/gpu-run", bundle / "run")
    with tempfile.TemporaryDirectory() as stage:
        add_programs(build, Path(stage))
        add_python(build, Path(stage))
        # This window reaches from each program to the library whose code it repeats.
        pack(Path(stage), bundle / "headrace.tar.xz", preset=9)

    # The other archives never change, and are kept.
    corpus = os.environ.get("HEADRACE_CORPUS")
    if not corpus:
        print("HEADRACE_CORPUS is not set, and the benchmarks need its columns.")
    elif not (bundle / "corpus.tar.xz").exists():
        with tempfile.TemporaryDirectory() as stage:
            photos = sorted(Path(corpus).glob("photos/*/*.jpg"))[::10]  # all would not fit
            for file in [*Path(corpus, "columns").iterdir(), *photos]:
                copy(file, Path(stage, "corpus", file.relative_to(corpus)))
            pack(Path(stage), bundle / "corpus.tar.xz")
    for release in NVCOMP_RELEASES:
        archive = bundle / f"nvcomp-{release}.tar.gz"
        if not with_nvcomp:
            archive.unlink(missing_ok=True)
        elif not archive.exists():
            with tempfile.TemporaryDirectory() as stage:
                add_nvcomp(release, Path(stage))
                pack(Path(stage), archive)

    size = sum(file.stat().st_size for file in bundle.iterdir())
    print(f"{bundle} takes {size / 1e6:.1f} MB. Copy it to a host with a GPU, and run ./run there.")
    if size > MOST_BYTES:
        sys.exit(f"That is over {MOST_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), "--no-nvcomp" not in sys.argv[3:])
