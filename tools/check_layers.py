"""Checks that includes point down the layers and form no cycle, that public headers stand alone,
and that no folder is crowded."""

import collections
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# From the bottom up. Folders in one tuple lie side by side, and may not include each other.
LAYERS = [
    ("base",),
    ("io",),
    ("column", "streams"),
    ("arrow", "codec", "image", "varlen"),
    ("cuda",),
    ("array_files", "pack", "records"),
    ("payload",),
    ("index", "open"),
    ("table",),
    ("views",),
    ("formats",),
    (
        "formats/array_record",
        "formats/images",
        "formats/megatron",
        "formats/pack",
        "formats/records",
        "formats/tokens",
    ),
    ("formats/spool",),
    ("formats/arrow", "formats/json_lines", "formats/npy", "formats/parquet"),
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
    "image_options.h": "image",
    "cascaded.h": "codec",
    "compressed_buffer.h": "codec",
    "cuda.h": "cuda",
    "example.h": "payload",
    "nd4j.h": "array_files",
    "record_writer.h": "records",
    "recordio.h": "records",
    "batch_stream.h": "table",
    "convert_options.h": "formats",
    "dataset_info.h": "table",
    "open_options.h": "open",
    "view_options.h": "views",
    "arrow.h": "dataset",
    "convert.h": "dataset",
    "dataset.h": "dataset",
    "loader.h": "loader",
    "headrace.h": "loader",
}
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
FILE_HEADERS = {"dirent.h", "fcntl.h", "fstream", "glob.h", "sys/mman.h", "sys/stat.h"}
ALLOCATOR = "base/buffer.cc"  # advises the kernel on memory, for which it needs <sys/mman.h>
MOST_FILES = 48
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]', re.MULTILINE)


def layer_of(include: str) -> str | None:
    folder, _, name = include.partition("/")
    if folder == "formats":  # each format is a layer of its own
        folder = str(PurePosixPath(include).parent)
    layer = PUBLIC_HEADERS.get(name) if folder == "headrace" else folder
    return layer if layer in HEIGHTS else None


def faults(name: str, text: str) -> Iterator[str]:
    """What is wrong with a file, named as an include would name it."""
    own = layer_of(name)
    if own is None:
        yield f"{name} belongs to no layer"
        return
    is_public = name.startswith("headrace/")
    for bracket, include in INCLUDE.findall(text):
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


def cycles(files: dict[str, str]) -> Iterator[str]:
    """A header and the source file of the same name count as one unit."""
    needs = collections.defaultdict(set)
    for name, text in files.items():
        unit = name.rpartition(".")[0]
        included = (path for bracket, path in INCLUDE.findall(text) if bracket == '"')
        needs[unit] |= {path.rpartition(".")[0] for path in included} - {unit}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " -> ".join(reversed(error.args[1]))


def crowded(names: list[str]) -> Iterator[str]:
    for folder, count in collections.Counter(name.rpartition("/")[0] for name in names).items():
        if count > MOST_FILES:
            yield f"{folder} has {count} files; split it, since {MOST_FILES} is the most"


def main() -> int:
    root = Path(__file__).parent.parent
    files = {
        str(path.relative_to(root / base)): path.read_text()
        for folder, base in [("include", "include"), ("src", "src"), ("cli", ""), ("python", "")]
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in (".cc", ".h", ".cu", ".cuh")
    }
    found = [fault for name, text in files.items() for fault in faults(name, text)]
    found += [*cycles(files), *crowded(list(files))]
    print("\n".join(found) or "Includes point down the layers, and form no cycle.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
