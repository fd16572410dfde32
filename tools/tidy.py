"""Runs clang-tidy on all our C++, skipping files that have passed before as they are now."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace-tidy"


@functools.cache
def own_includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+?)"', path.read_text(), re.MULTILINE)
    candidates = (ROOT / folder / name for name in names for folder in ("include", "src", ""))
    return [candidate for candidate in candidates if candidate.exists()]


def inputs(source: Path) -> list[Path]:
    found = {source, *(folder / ".clang-tidy" for folder in source.parents)}
    found = {path for path in found if path.exists()}
    pending = [source]
    while pending:
        new = set(own_includes(pending.pop())) - found
        found |= new
        pending += new
    return sorted(found)


def own_files(entry: dict[str, str]) -> list[tuple[Path, list[str]]]:
    """The files of one compile command, each with its flags. A unity build's are taken singly."""
    words = shlex.split(entry["command"])
    flags, unit = words[1 : words.index("-o")], Path(entry["file"])
    if unit.parent.name != "Unity":
        return [(unit, flags)]
    return [(Path(name), flags) for name in re.findall(r'#include "(.+?)"', unit.read_text())]


def check(source: Path, flags: list[str], version: str) -> bool:
    digest = hashlib.sha256((version + " ".join(flags).replace(str(ROOT), "")).encode())
    for path in inputs(source):
        digest.update(path.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", source, "--", *flags], capture_output=True)
    if result.returncode != 0:
        print((result.stdout or result.stderr).decode(), flush=True)
        return False
    stamp.touch()
    return True


def main(build: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    files = [
        file
        for entry in json.loads(Path(build, "compile_commands.json").read_text())
        # This clang cannot read CUDA 13's headers.
        if "site-packages" not in entry["file"] and not entry["file"].endswith(".cu")
        for file in own_files(entry)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda file: check(*file, version), files))
    print(f"{TIDY}: {sum(results)} of {len(results)} files are clean.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
