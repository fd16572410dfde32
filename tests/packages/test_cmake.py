import shutil
import subprocess
from pathlib import Path

from support import write

ROOT = Path(__file__).parents[2]


def test_another_project_finds_the_installed_library_even_once_it_has_moved(tmp_path):
    subprocess.check_call(
        ["cmake", "--install", ROOT / "build/release", "--prefix", tmp_path / "a"]
    )
    prefix = (tmp_path / "a").rename(tmp_path / "b")
    assert {path.name for path in prefix.iterdir()} - {"lib", "lib64"} == {
        "bin",
        "include",
        "share",
    }
    configs = list(prefix.rglob("*.cmake"))
    assert configs
    assert not any(str(ROOT) in path.read_text() for path in configs)

    project = shutil.copytree(ROOT / "examples/cpp", tmp_path / "project")
    subprocess.check_call(
        ["cmake", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    )
    subprocess.check_call(["cmake", "--build", project / "build"])

    source = write(tmp_path / "rows", ({"label": i % 2} for i in range(601)))
    subprocess.check_call([prefix / "bin/headrace", "convert", source, "-o", tmp_path / "a.hrp"])
    counts = subprocess.check_output([project / "build/batches", tmp_path / "a.hrp"])
    assert counts == b"0: 301\n1: 300\n"
