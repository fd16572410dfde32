"""Packs of ordinary tables: about as small as Parquet, and exact whatever form a column takes."""

import itertools
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from support import cli

SHAPES = {
    "sparse": lambda random, n: np.where(
        random.random(n) < 0.01, random.integers(2**62, size=n), 0
    ),
    "markers": lambda random, n: np.where(
        random.random(n) < 1e-3, -(2**63), random.integers(999, size=n)
    ),
    "sorted": lambda random, n: 1_700_000_000_000 + random.integers(200, size=n).cumsum(),
    "falling": lambda random, n: -1000 * np.arange(n) + random.integers(3, size=n),
    "runs": lambda random, n: random.integers(2**62, size=n).repeat(50)[:n],
    "cycle": lambda random, n: np.resize(random.integers(2**62, size=700), n),
    "ids": lambda random, n: random.zipf(1.3, n) * 0x5851F42D4C957F2D,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_column_is_at_most_half_again_as_large_as_in_parquet(tmp_path, shape):
    table = pa.table({"x": SHAPES[shape](np.random.default_rng(0), 200_000)})
    hr.convert(table, tmp_path / "a.hrp")
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    assert (tmp_path / "a.hrp").stat().st_size < 1.5 * (tmp_path / "a.parquet").stat().st_size


def fixed_rows(matrix):
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def texts(random, count, length):
    return [random.bytes(length // 2).hex() for _ in range(count)]


def histories(random):
    ids = random.integers(2**40, size=5000)
    return [ids[max(end - 50, end // 200 * 200) : end] for end in range(len(ids))]


REPEATS = {
    "embeddings": lambda random: fixed_rows(
        random.random((99, 64))[random.integers(99, size=5000)]
    ),
    "prompts": lambda random: np.repeat(texts(random, 300, 4000), 3).tolist(),
    "histories": histories,
    "newest first": lambda random: [ids[::-1] for ids in histories(random)],
    "padded histories": lambda random: fixed_rows(
        np.array([np.pad(ids, (50 - len(ids), 0)) for ids in histories(random)])
    ),
    "pairs": lambda random: pa.array(
        [None if len(ids) == 7 else np.c_[ids, -ids].tolist() for ids in histories(random)],
        pa.list_(pa.list_(pa.int64(), 2)),
    ),
    "system prompts": lambda random: [
        [prompt, "", turn]
        for prompt, turn in zip(texts(random, 5, 9000) * 200, texts(random, 1000, 200), strict=True)
    ],
    "lists of histories": lambda random: [
        list(two) for two in itertools.pairwise(histories(random))
    ],
}


@pytest.mark.parametrize("kind", REPEATS)
def test_what_rows_repeat_is_stored_once(tmp_path, kind):
    random = np.random.default_rng(0)
    table = pa.table({"x": REPEATS[kind](random)})
    (path,) = hr.convert(table, tmp_path / "a.hrp")
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    assert path.stat().st_size < 1.2 * (tmp_path / "a.parquet").stat().st_size
    (column,) = json.loads(cli("info", "--json", path).stdout)["columns"]
    assert "shared" in column["encodings"]
    places = random.integers(len(table), size=300)
    for mmap in (True, False):
        dataset = hr.open(path, mmap=mmap)
        assert pa.table(dataset).cast(table.schema).equals(table)
        assert pa.table(dataset.take(places)).cast(table.schema).equals(table.take(places))


@pytest.mark.parametrize("kind", ["histories", "newest first", "padded histories"])
def test_windows_cross_rows_that_overlap(tmp_path, kind):
    table = pa.table({"x": REPEATS[kind](np.random.default_rng(0))})
    windows = hr.open(hr.convert(table, tmp_path / "a.hrp")).windows("x", 70)
    expected = table["x"].combine_chunks().flatten().to_numpy()[: 70 * len(windows)].reshape(-1, 70)
    assert np.array_equal(windows.take(range(len(windows))[::-1])["x"], expected[::-1])


@pytest.mark.parametrize("size", [100_000, 1_100_000])
def test_a_huge_row_of_one_repeated_value_is_not_shared_beyond_what_may_be_read(tmp_path, size):
    frames = [np.random.default_rng(0).bytes(size)] * (270_000_000 // size)
    (path,) = hr.convert([{"frames": frames}], tmp_path / "a.hrp")
    assert len(hr.open(path).take([0])["frames"].tolist()[0]) == len(frames)
    path.unlink()


def test_rows_of_a_fixed_shape_that_are_mostly_missing_take_little_room(tmp_path):
    random = np.random.default_rng(0)
    missing = pa.array(random.random(50_000) > 0.05)
    boxes = pa.FixedSizeListArray.from_arrays(random.random(200_000, np.float32), 4, mask=missing)
    (path,) = hr.convert(pa.table({"box": boxes}), tmp_path / "a.hrp")
    assert path.stat().st_size < 1.5 * 0.05 * 50_000 * 16


def random_column(random, rows):
    numbers = list(SHAPES.values())[random.integers(len(SHAPES))](random, 2 * rows)
    dtype = np.dtype(
        random.choice(["bool", "int8", "uint16", "int32", "int64", "uint64", "f4", "f8"])
    )
    values = (numbers / 100 if dtype.kind == "f" else numbers).astype(dtype)
    missing = pa.array(random.random(rows) < random.choice([0, 0.02, 0.5, 0.97]))
    match random.integers(5):
        case 0:
            return pa.FixedSizeListArray.from_arrays(values, 2, mask=missing)
        case 1:
            ends = np.append(0, np.cumsum(np.where(missing, 0, numbers[:rows] % 3)))
            return pa.ListArray.from_arrays(ends.astype(np.int32), values, mask=missing)
        case 2:
            return pa.array(map("item {}".format, numbers[:rows]), size=rows).filter(
                pa.array(np.where(missing, None, True), pa.bool_()),
                null_selection_behavior="emit_null",
            )
    return pa.array(values[:rows], mask=np.asarray(missing))


@pytest.mark.parametrize("seed", range(40))
def test_any_table_comes_back_in_order_and_shuffled(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([33, 256, 1000, 20_000]))
    count = 20 if seed % 8 == 0 else random.integers(1, 6)  # a wide group is planned differently
    table = pa.table({f"c{i}": random_column(random, rows) for i in range(count)})
    hr.convert(table, tmp_path / "a.hrp", codec=random.choice(["auto", "auto", "zstd", "cascaded"]))
    dataset = hr.open(tmp_path / "a.hrp", mmap=seed % 2 == 0)
    assert pa.table(dataset).cast(table.schema).equals(table)
    places = random.integers(rows, size=300)
    assert pa.table(dataset.take(places)).cast(table.schema).equals(table.take(places))
