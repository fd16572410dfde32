"""Checks that includes point down the layers, and that public headers stand alone."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. Folders in one tuple lie side by side, and may not include each other.
LAYERS = [
    ("base",),
    ("io",),
    ("column",),
    ("arrow", "codec", "varlen"),
    ("cuda",),
    ("array_files", "pack", "payload", "records"),
    ("dataset",),
    ("loader", "report"),
    ("cli",),
    ("python",),
]
PUBLIC_HEADERS = {
    "arrow_abi.h": "base",
    "buffer.h": "base",
    "error.h": "base",
    "sink.h": "io",
    "batch.h": "column",
    "schema.h": "column",
    "varlen_array.h": "varlen",
    "cascaded.h": "codec",
    "compressed_buffer.h": "codec",
    "cuda.h": "cuda",
    "example.h": "payload",
    "nd4j.h": "array_files",
    "record_writer.h": "records",
    "recordio.h": "records",
    "arrow.h": "dataset",
    "convert.h": "dataset",
    "dataset.h": "dataset",
    "loader.h": "loader",
    "headrace.h": "loader",
}
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
FILE_HEADERS = {"dirent.h", "fcntl.h", "fstream", "glob.h", "sys/mman.h", "sys/stat.h"}
ALLOCATOR = "base/buffer.cc"  # advises the kernel on memory, for which it needs <sys/mman.h>


def layer_of(include: str) -> str | None:
    folder, _, name = include.partition("/")
    layer = PUBLIC_HEADERS.get(name) if folder == "headrace" else folder
    return layer if layer in HEIGHTS else None


def faults(name: str, text: str) -> Iterator[str]:
    """What is wrong with a file, named as an include would name it."""
    own = layer_of(name)
    if own is None:
        yield f"{name} belongs to no layer"
        return
    is_public = name.startswith("headrace/")
    for bracket, include in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE):
        if bracket == "<":
            if is_public and not re.fullmatch(r"[a-z_]+", include):
                yield f"{name} is public, but includes <{include}>"
            if include in FILE_HEADERS and own != "io" and name != ALLOCATOR:
                yield f"{name} includes <{include}>, but only io touches files"
            continue
        theirs = layer_of(include)
        if theirs is None or (theirs != own and HEIGHTS[theirs] >= HEIGHTS[own]):
            yield f"{name} includes {include}, which is not below {own}"
        elif is_public and not include.startswith("headrace/"):
            yield f"{name} is public, but includes {include}"


def main() -> int:
    root = Path(__file__).parent.parent
    found = [
        fault
        for folder, base in [("include", "include"), ("src", "src"), ("cli", ""), ("python", "")]
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in (".cc", ".h", ".cu", ".cuh")
        for fault in faults(str(path.relative_to(root / base)), path.read_text())
    ]
    print("\n".join(found) or "Includes point down the layers.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
