"""`pip install git+...`, on a machine that has the system packages and on one that lacks some."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Of a repository that holds the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", f"--git-dir={folder}"]
    subprocess.check_call([*git, "init", "--quiet", "--bare"])
    for step in (["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--message=All"]):
        subprocess.check_call([*git, f"--work-tree={ROOT}", *step], cwd=ROOT)
    return f"git+{folder.as_uri()}"


def apt_line(result):
    assert result.returncode != 0
    (packages,) = re.findall(r"sudo apt install (.*)", result.stdout)
    return packages.split()


def test_pip_builds_a_package_that_runs_the_main_job(url, venv, settings, tmp_path):
    # With the compiler, flags and relative paths of build/release, ccache has most of the objects.
    venv.install(
        url,
        "-Cbuild-dir=build/release",
        *(
            f"-Ccmake.define.{name}={settings[name]}"
            for name in ("HEADRACE_WERROR", "HEADRACE_CUDA")
        ),
        CXX=settings["CMAKE_CXX_COMPILER"],
        TMPDIR=str(tmp_path),
        CCACHE_BASEDIR=str(tmp_path),
    )
    assert venv.packages() == ["headrace", "numpy"]
    assert any(path.name.startswith("_core.") for path in venv.run_main_job())


def test_one_missing_library_is_named_alone(url, venv):
    result = venv.pip("install", url, "-Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_simdjson=ON")
    assert apt_line(result) == ["libsimdjson-dev"]


def test_a_bare_machine_is_told_of_all_that_the_docs_list(url, venv, tmp_path):
    hidden = {f"CMAKE_FIND_ROOT_PATH_MODE_{kind}": "ONLY" for kind in ("LIBRARY", "INCLUDE")}
    hidden |= {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ("fmt", "CLI11", "simdjson")}
    (empty := tmp_path / "empty").mkdir()
    hidden |= {"CMAKE_FIND_ROOT_PATH": empty, "Python_INCLUDE_DIR": empty}
    result = venv.pip("install", url, *(f"-Ccmake.define.{k}={v}" for k, v in hidden.items()))
    page = (ROOT / "docs/install.md").read_text().replace("\\\n", "")
    listed = re.findall(r"sudo apt install (.*)", page)[0].split()
    assert "python3-dev" in listed
    assert sorted([*apt_line(result), "g++"]) == sorted(listed)


def test_a_missing_compiler_is_named(url, venv, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    for name in ("git", "cmake", "ninja", "uname"):
        (tools / name).symlink_to(shutil.which(name, path=os.defpath))
    assert apt_line(venv.pip("install", url, PATH=str(tools), CXX="g++")) == ["g++"]
