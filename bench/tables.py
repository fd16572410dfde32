"""A pack's size beside Parquet's on ordinary tables, and how quickly it gives shuffled rows."""

import itertools
import os
import statistics
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import headrace as hr
from measure import Table, rates, times

ROWS = 1_000_000
BATCH, BATCHES = 4096, 8
REAL_COLUMNS = ("flights-time", "flights-delay", "weather-f32", "food-prices-f64")
REAL_TABLES = ("tfx-taxi", "ydf-adult")


def event_log(random: np.random.Generator) -> pa.Table:
    """Sessions of 50 events, with hashed ids, sorted times, and ten floats that few events have."""
    columns = {
        "user": np.sort(random.integers(2**62, size=ROWS // 50)).repeat(50),
        "time": 1_700_000_000_000 + random.integers(200, size=ROWS).cumsum(),
        "item": random.zipf(1.3, ROWS) * 0x5851F42D4C957F2D,
        "click": random.random(ROWS) < 0.02,
    }
    for i in range(10):
        values = random.standard_normal(ROWS, np.float32)
        columns[f"f{i}"] = pa.array(values, mask=random.random(ROWS) > 0.05)
    return pa.table(columns)


def generated(random: np.random.Generator) -> Iterator[tuple[str, pa.Table]]:
    yield "event log", event_log(random)
    sparse = np.where(random.random((8, ROWS)) < 0.01, random.standard_normal((8, ROWS)), 0)
    yield "sparse features", pa.table({f"f{i}": column for i, column in enumerate(sparse)})
    counts = random.integers(100_000, size=ROWS)
    counts[random.integers(ROWS, size=10)] = np.iinfo(np.int64).min
    yield "counts with markers", pa.table({"count": counts})
    hosts = enumerate(random.zipf(1.5, ROWS // 4))
    yield "urls", pa.table({"url": [f"https://www.example{h}.com/item/{i}" for i, h in hosts]})
    vectors = random.standard_normal((500, 128), np.float32)[random.integers(500, size=30_000)]
    embeddings = pa.FixedSizeListArray.from_arrays(vectors.ravel(), 128)
    yield "repeated embeddings", pa.table({"item": embeddings})
    items = random.zipf(1.2, ROWS // 5) % 1_000_003
    histories = [items[max(end - 50, end // 200 * 200) : end] for end in range(len(items))]
    yield "sliding histories", pa.table({"history": histories})


def real() -> Iterator[tuple[str, pa.Table]]:
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = "".join(path.read_text(errors="replace") for path in sources).splitlines(keepends=True)
    yield "lines of text", pa.table({"text": lines})
    starts = range(0, len(lines), 60)
    documents = ["".join(lines[at : at + 60]) for at in starts]
    yield "documents", pa.table({"text": documents})
    prompts = ["".join(documents[at : at + 4]) for at in range(0, 20, 4)]
    chats = [[prompt, text[:400]] for prompt, text in zip(itertools.cycle(prompts), documents)]
    yield "chats with system prompts", pa.table({"content": chats})
    if corpus := os.environ.get("HEADRACE_CORPUS"):
        for name in REAL_COLUMNS:
            yield name, pa.table({"value": np.load(Path(corpus, "columns", f"{name}.npy"))})
        for name in REAL_TABLES:
            yield name, pa.table(hr.open(Path(corpus, "tfrecord", name)))


def shuffled_speeds(table: pa.Table, pack: Path) -> tuple[float, float]:
    """Ours, and that of pyarrow's `take` from the plain table in memory, each on one thread."""
    dataset, table = hr.open(pack, threads=1), table.combine_chunks()
    batches = itertools.cycle(np.random.default_rng(1).integers(len(table), size=(256, BATCH)))
    if not pa.table(dataset).cast(table.schema).to_pandas().equals(table.to_pandas()):
        raise RuntimeError(f"{pack} does not hold the table")
    readers = {
        name: lambda take=take: sum(take(next(batches)).num_rows for _ in range(BATCHES))
        for name, take in {"ours": dataset.take, "pyarrow": table.take}.items()
    }
    return tuple(rates(readers, BATCH * BATCHES, rounds=3, shortest_round=0.2).values())


def run(folder: Path) -> Iterator[Table]:
    pa.set_cpu_count(1)
    rows, ratios = [], []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        pack, parquet = Path(scratch, "table.hrp"), Path(scratch, "table.parquet")
        for name, table in itertools.chain(generated(np.random.default_rng(0)), real()):
            hr.convert(table, pack)
            pq.write_table(table, parquet, compression="zstd")
            sizes = [path.stat().st_size for path in (pack, parquet)]
            ratios.append(sizes[0] / sizes[1])
            ours, plain = shuffled_speeds(table, pack)
            shape = f"{table.num_rows:,} x {table.num_columns}"
            speeds = [f"{ours:,.0f}", times(ours / plain)]
            rows.append([name, shape, f"{sizes[0] / 1e3:,.0f} kB", times(ratios[-1]), *speeds])
    rows.append(["geometric mean", "", "", times(statistics.geometric_mean(ratios)), "", ""])
    header = ["table", "rows x columns", "pack", "to Parquet", "shuffled rows/s", "to plain Arrow"]
    yield Table("tables", "Packs beside Parquet with zstd", header, rows)
