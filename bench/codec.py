"""Real columns through our codec and others, on one thread."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import blosc2
import numpy as np
import pcodec
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

import headrace as hr
from measure import Table, rates

PACKING = Path(__file__).parent.parent / "build/release/tests/peers/packing_bench"
BLOSC = {"codec": blosc2.Codec.ZSTD, "clevel": 1, "nthreads": 1}


class Codec(NamedTuple):
    """From an array to its serialized bytes, and back. It may decode into the array given."""

    encode: Callable[[np.ndarray], Any]
    decode: Callable[[bytes, np.ndarray], np.ndarray]


def into(decode: Callable[[bytes, np.ndarray], object]) -> Callable[..., np.ndarray]:
    return lambda data, out: (decode(data, out), out)[1]


def ours(codec: str) -> Codec:
    # Each decoding opens the bytes anew, so it checks every checksum and decodes the dictionary.
    return Codec(
        lambda array: hr.compress(array, codec, threads=1).data,
        lambda data, out: hr.CompressedBuffer.from_bytes(data).decompress(out, threads=1),
    )


def to_parquet(array: np.ndarray) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"x": array}), sink, compression="zstd", compression_level=3)
    return sink.getvalue()


def from_parquet(data: bytes, _out: np.ndarray) -> np.ndarray:
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)["x"].to_numpy()


def codecs() -> dict[str, Codec]:
    packer, unpacker = zstandard.ZstdCompressor(3), zstandard.ZstdDecompressor()
    return {
        "zstd level 3": Codec(
            packer.compress, into(lambda data, out: unpacker.stream_reader(data).readinto(out))
        ),
        "auto": ours("auto"),
        "cascaded": ours("cascaded"),
        "Blosc2": Codec(
            lambda array: blosc2.compress2(array, typesize=array.itemsize, **BLOSC),
            into(lambda data, out: blosc2.decompress2(data, out, nthreads=1)),
        ),
        "pcodec": Codec(
            lambda array: pcodec.standalone.simple_compress(array, pcodec.ChunkConfig()),
            into(pcodec.standalone.simple_decompress_into),
        ),
        "Parquet": Codec(to_parquet, from_parquet),
    }


class Result(NamedTuple):
    ratio: float
    encode: float  # bytes of values a second
    decode: float


def measure(array: np.ndarray, contenders: dict[str, Codec]) -> dict[str, Result]:
    out = np.empty_like(array)
    stored = {name: bytes(codec.encode(array)) for name, codec in contenders.items()}
    jobs = {}
    for name, codec in contenders.items():
        out.fill(0)
        if codec.decode(stored[name], out).tobytes() != array.tobytes():
            raise RuntimeError(f"{name} did not restore the column")
        jobs[f"encode {name}"] = lambda c=codec: (c.encode(array), array.nbytes)[1]
        jobs[f"decode {name}"] = lambda c=codec, data=stored[name]: c.decode(data, out).nbytes
    speed = rates(jobs, array.nbytes, rounds=9, shortest_round=0.04)
    return {
        name: Result(array.nbytes / len(data), speed[f"encode {name}"], speed[f"decode {name}"])
        for name, data in stored.items()
    }


def run(_folder: Path) -> Iterator[Table]:
    if "HEADRACE_CORPUS" not in os.environ:
        print("\nThe codec's benchmark needs real columns: set HEADRACE_CORPUS.")
        return
    folder = Path(os.environ["HEADRACE_CORPUS"]) / "columns"
    columns = json.loads((folder / "columns.json").read_text())
    contenders = codecs()
    results, rows = [], []
    for column in columns:
        array = np.load(folder / column["file"])
        results.append(measure(array, contenders))
        auto, zstd = results[-1]["auto"], results[-1]["zstd level 3"]
        rows.append(
            [
                column["name"],
                *(f"{8 * array.itemsize / result.ratio:.2f}" for result in results[-1].values()),
                f"{auto.encode / zstd.encode:.1f}x",
                f"{auto.decode / zstd.decode:.1f}x",
            ]
        )
    header = ["column", *contenders, "auto encodes", "auto decodes"]
    yield Table("codec-columns", "Bits a value, and auto's speed beside zstd's", header, rows)

    means = {
        name: Result(*map(statistics.geometric_mean, zip(*(r[name] for r in results), strict=True)))
        for name in contenders
    }
    zstd = means["zstd level 3"]
    yield Table(
        "codec-means",
        f"Geometric means, with zstd {'.'.join(map(str, zstandard.ZSTD_VERSION))}",
        ["codec", "ratio", "encode MB/s", "decode MB/s", "size", "encoding", "decoding"],
        [
            [
                name,
                f"{mean.ratio:.2f}",
                f"{mean.encode / 1e6:,.0f}",
                f"{mean.decode / 1e6:,.0f}",
                f"{zstd.ratio / mean.ratio:.2f}x",
                f"{mean.encode / zstd.encode:.2f}x",
                f"{mean.decode / zstd.decode:.2f}x",
            ]
            for name, mean in means.items()
        ],
    )

    rows = []
    for column in columns:
        if column["name"].startswith("tokens"):
            ids = np.load(folder / column["file"]).tobytes()
            lines = subprocess.run([PACKING], input=ids, stdout=subprocess.PIPE, check=True).stdout
            rows += [[column["name"], *line.split()] for line in lines.decode().splitlines()]
    header = ["column", "target", "memcpy GB/s", "decoding", "decoding, first time"]
    yield Table("packing", "Packing alone, beside a memcpy of the output", header, rows)
