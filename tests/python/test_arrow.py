"""Rows to Arrow and from it, with pyarrow, Polars and DuckDB on the other side."""

import datetime
import decimal
import gc
import pickle

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import headrace as hr
from every_type import NUMBERS, every_type, exactly
from support import rows, run_python, write

WITHOUT_BFLOAT16 = [dtype for dtype in (*NUMBERS, "bytes", "string") if dtype != "bfloat16"]


@pytest.fixture
def through_pack(tmp_path):
    return lambda source, **options: hr.open(hr.convert(source, tmp_path / "out.hrp", **options))


def test_pyarrow_sees_every_type_as_it_was_written(tmp_path):
    dataset, written = every_type(tmp_path / "a.hrp", WITHOUT_BFLOAT16)
    table = pa.table(dataset)
    table.validate(full=True)
    assert exactly(table.to_pylist()) == exactly(written)
    assert pa.schema(dataset) == table.schema
    assert table.schema.field("int8_2") == pa.field(
        "int8_2", pa.list_(pa.list_(pa.int8(), 3), 2), nullable=False
    )
    assert table.schema.field("string_3_or_none").type == pa.large_list(pa.large_string())


@pytest.mark.parametrize("start", [0, 1, 9])
def test_every_type_comes_back_from_arrow_even_when_sliced(tmp_path, through_pack, start):
    dataset, _ = every_type(tmp_path / "a.hrp")
    back = through_pack(pa.table(dataset).slice(start))
    assert back.schema == dataset.schema
    assert exactly(rows(back)) == exactly(rows(dataset[start:]))


@pytest.mark.parametrize(
    "engine",
    [lambda rows: pl.scan_arrow_c_stream(rows).collect(), duckdb.from_arrow],
    ids=["polars", "duckdb"],
)
def test_values_survive_polars_and_duckdb(tmp_path, through_pack, engine):
    dtypes = [dtype for dtype in WITHOUT_BFLOAT16 if dtype != "float16"]
    dataset, _ = every_type(tmp_path / "a.hrp", dtypes)
    assert exactly(rows(through_pack(engine(dataset)))) == exactly(rows(dataset))


def test_duckdb_queries_a_data_set_and_a_batch_by_name(tmp_path, through_pack):
    dataset = hr.open(write(tmp_path / "a", ({"x": i, "odd": i % 2} for i in range(100))))
    batch = dataset.take([1, 2, 3])
    assert duckdb.sql("select sum(x) from batch").fetchall() == [(batch["x"].sum(),)]
    sums = duckdb.sql("select odd, sum(x) as total from dataset group by odd order by odd")
    assert rows(through_pack(sums)) == [{"odd": 0, "total": 2450}, {"odd": 1, "total": 2500}]


def test_export_shares_memory_and_keeps_it_alive(tmp_path):
    records = [{"ids": [1, 2], "text": "ab", "x": 0.5}, {"ids": [3], "text": "c"}]
    batch = hr.open(write(tmp_path / "a", records)).take([0, 1])
    exported = pa.record_batch(batch)
    shared = {
        "ids": [batch["ids"].offsets, batch["ids"].values],
        "text": [batch["text"].offsets, batch["text"].values],
        "x": [batch["x"].values],
    }
    for name, arrays in shared.items():
        addresses = {buffer.address for buffer in exported[name].buffers() if buffer}
        assert {array.ctypes.data for array in arrays} <= addresses
    ids = exported["ids"]
    del batch, exported, shared, arrays
    gc.collect()
    assert ids.to_pylist() == [[1, 2], [3]]


def test_batches_that_arrow_holds_are_not_used_again(tmp_path):
    dataset = hr.open(write(tmp_path / "a", ({"x": i} for i in range(1000))))
    held = [pa.record_batch(batch) for batch in dataset.batches(7)]
    assert pa.Table.from_batches(held)["x"].to_pylist() == list(range(1000))


def test_a_pickled_batch_and_an_empty_one_export_too(tmp_path):
    dataset, written = every_type(tmp_path / "a.hrp", WITHOUT_BFLOAT16)
    batch = pickle.loads(pickle.dumps(dataset.take([4, 0])))
    assert exactly(pa.table(batch).to_pylist()) == exactly([written[4], written[0]])
    empty = pa.record_batch(dataset.take([]))
    empty.validate(full=True)
    assert (empty.num_rows, empty.schema) == (0, pa.schema(dataset))


def test_offsets_that_python_overwrote_never_reach_arrow(tmp_path):
    batch = hr.open(write(tmp_path / "a", [{"x": [1, 2]}, {"x": [3]}])).take([0, 1])
    batch["x"].offsets[-1] = 1 << 40
    with pytest.raises(ValueError, match="offsets were overwritten"):
        pa.record_batch(batch)


def test_damage_reaches_the_consumer_and_the_stream_stays_failed(tmp_path):
    path = write(tmp_path / "a", ({"x": i} for i in range(9)))
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    reader = pa.RecordBatchReader.from_stream(hr.open(path, schema={"x": hr.Feature("int64")}))
    for _ in range(2):
        with pytest.raises(pa.ArrowInvalid, match=r"record 8 at byte \d+: payload CRC"):
            reader.read_all()


TEXTS = ["a", None, "long enough not to fit in a view", "", "é", None, "a"]
LISTS = [[1], None, [], [2, 3], [4], None, [5, 6, 7]]
PAIRS = [[1, 2], None, [3, 4], [5, 6], None, [7, 8], [9, 0]]
BLOBS = [None if text is None else text.encode() for text in TEXTS]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        *[(pa.array(TEXTS, t), TEXTS) for t in (pa.string(), pa.large_string(), pa.string_view())],
        *[(pa.array(BLOBS, t), BLOBS) for t in (pa.binary(), pa.large_binary(), pa.binary_view())],
        *[
            (pa.array(LISTS, kind(pa.int8())), LISTS)
            for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
        ],
        (pa.array(PAIRS, pa.list_(pa.int8(), 2)), PAIRS),
        (pa.array([b"ab", None, b"cd", b"\0\0"], pa.binary(2)), [b"ab", None, b"cd", b"\0\0"]),
        (pa.array(TEXTS).dictionary_encode(), TEXTS),
        (pa.array(TEXTS).dictionary_encode(null_encoding="encode"), TEXTS),
        (pa.DictionaryArray.from_arrays(pa.array(range(7), pa.uint8()), LISTS), LISTS),
        (pa.RunEndEncodedArray.from_arrays([3, 5, 6], ["a", None, "b"]), [*"aaa", None, None, "b"]),
        (pa.array([0, None, -5, 2**63 - 1], pa.decimal256(40)), [0, None, -5, 2**63 - 1]),
        (pa.array([0, None, -5, 7], pa.decimal32(5)), [0, None, -5, 7]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_each_arrow_layout_is_read_whole_and_sliced(through_pack, array, expected):
    chunks = pa.chunked_array([array, array[2:], array[1:3], array[:0]])
    found = [row["x"] for row in rows(through_pack(pa.table({"x": chunks})))]
    assert found == expected + expected[2:] + expected[1:3]


def test_structs_and_maps_become_dotted_columns(through_pack):
    table = pa.table(
        {
            "a": [{"b": 0, "c": None}, {"b": 1, "c": {"d": "x"}}, None, {"b": None, "c": None}],
            "chat": [[], [{"role": "user", "n": 1}, {"role": "bot", "n": 2}], None, []],
            "map": pa.array([[], [("k", 1)], [], None], pa.map_(pa.string(), pa.int8())),
        }
    )
    assert pa.table(through_pack(table.slice(1))).to_pydict() == {
        "a.b": [1, None, None],
        "a.c.d": ["x", None, None],
        "chat.role": [["user", "bot"], None, []],
        "chat.n": [[1, 2], None, []],
        "map.key": [["k"], [], None],
        "map.value": [[1], [], None],
    }


def test_tensors_keep_their_shape(through_pack):
    values = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(values)
    np.testing.assert_array_equal(through_pack(pa.table({"x": tensors[1:]}))[2]["x"], values[3])
    assert through_pack(pa.chunked_array([tensors])).schema == {"array": hr.Feature("f4", (2, 3))}


@pytest.mark.parametrize(
    ("kind", "dtype", "unit"),
    [
        (pa.date32(), "int32", "days since 1970"),
        (pa.time32("ms"), "int32", "milliseconds since midnight"),
        (pa.time64("ns"), "int64", "nanoseconds since midnight"),
        (pa.timestamp("us", "Asia/Tokyo"), "int64", "microseconds since 1970, UTC"),
        (pa.duration("s"), "int64", "seconds"),
    ],
)
def test_times_become_integers_with_a_warning_of_their_unit(through_pack, kind, dtype, unit):
    table = pa.table({"t": pa.array([5], kind)})
    with pytest.warns(UserWarning, match=f'column "t" is read as plain {dtype}, in {unit}$'):
        assert rows(through_pack(table)) == [{"t": 5}]
    assert rows(through_pack(table, schema={"t": hr.Feature(dtype)})) == [{"t": 5}]


@pytest.mark.parametrize(
    ("array", "problem"),
    [
        (pa.array([decimal.Decimal("1.5")] * 2), "--cast odd=float64"),
        (pa.array([1, 2**63], pa.decimal128(30)), "int64 cannot hold this decimal"),
        (pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()), "cast it to a duration"),
        (pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]), "a union"),
        (pa.chunked_array([[[1]], [[2, None]]]), "a list has a null item.*as_json"),
        (pa.array([b"a", b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([[[[[[[[[[1]]]]]]]]], None]), "at most 8 dimensions"),
        (
            pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((2, 2, 3)).transpose(0, 2, 1)),
            "not row-major",
        ),
    ],
)
def test_what_cannot_be_held_is_named_and_can_be_left_out(tmp_path, through_pack, array, problem):
    table = pa.table({"id": [1, 2], "odd": array})
    with pytest.raises(hr.DataError, match=f'^(record 1: )?column "odd": .*{problem}'):
        through_pack(table)
    assert not list(tmp_path.iterdir())
    assert rows(through_pack(table, columns=["id"])) == [{"id": 1}, {"id": 2}]


def test_two_columns_of_one_name_are_refused(through_pack):
    with pytest.raises(hr.DataError, match=r'two columns are named "a\.b"'):
        through_pack(pa.table({"a": [{"b": 1}], "a.b": [2]}))


def test_a_column_is_nullable_only_if_some_row_is_missing(through_pack):
    count = 600_000  # several batches
    late = pa.array(np.arange(count), mask=np.arange(count) == count - 1)
    batch = through_pack(pa.table({"full": np.arange(count), "late": late})).take([5, -1])
    assert (type(batch["full"]), batch["late"].tolist()) == (np.ndarray, [5, None])


def test_a_stream_with_no_rows_keeps_its_types(through_pack):
    schema = pa.schema({"x": pa.list_(pa.int16()), "y": pa.string()})
    dataset = through_pack(pa.RecordBatchReader.from_batches(schema, []))
    assert len(dataset) == 0
    assert dataset.schema == {"x": hr.Feature("int16", (None,)), "y": hr.Feature("string")}


def test_tables_whose_types_differ_are_widened_or_refused(through_pack):
    tables = [pa.table({"x": [None]}), pa.table({"x": pa.array([1], "int8"), "y": [0.5]})]
    dataset = through_pack([*tables, pa.table({"x": [300]})])
    assert pa.table(dataset).to_pydict() == {"x": [None, 1, 300], "y": [None, 0.5, None]}
    with pytest.raises(hr.DataError, match='record 2: column "x": found string, but earlier'):
        through_pack([*tables, pa.table({"x": ["a"]})])


def test_a_schema_casts_and_fills_and_never_rounds(through_pack):
    table = pa.table({"x": [[1, 2], None, [3, 300]], "y": [0.5, 0.25, 0.1]})
    schema = {"x": hr.Feature("uint16", (2,), default=9)}
    assert through_pack(table, schema=schema).take([1, 2])["x"].tolist() == [[9, 9], [3, 300]]
    with pytest.raises(hr.DataError, match='record 2: column "y": float32 cannot hold'):
        through_pack(table, schema={"y": hr.Feature("float32")})
    with pytest.raises(KeyError, match='"x", "y"'):
        through_pack(table, columns=["z"])


@pytest.mark.parametrize("extension", ["hrp", "tfrecord", "rec", "bin", "parquet", "jsonl.gz"])
def test_a_stream_is_shuffled_and_sharded_into_every_format(tmp_path, through_pack, extension):
    lists = [[i] * (1 + i % 3) for i in range(50)]
    table = pa.table({"tokens": lists})
    paths = hr.convert(table, tmp_path / f"a.{extension}", shards=3, shuffle=True, seed=2)
    order = through_pack(table).batches(50, shuffle=True, seed=2)[0].indices
    found = [row["tokens"] for row in rows(through_pack(paths))]
    assert (len(paths), found) == (3, [lists[i] for i in order])


def test_a_stream_that_fails_leaves_nothing(tmp_path):
    def batches():
        yield pa.record_batch({"x": [1]})
        raise RuntimeError("the source broke")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    with pytest.raises(hr.DataError, match="the source broke"):
        hr.convert(stream, tmp_path / "a.hrp")
    assert not list(tmp_path.iterdir())


def test_a_wrong_destination_is_refused_before_the_stream_is_read(tmp_path):
    stream = pa.table({"day": [datetime.date.min]}).to_reader()
    with pytest.raises(ValueError, match="cannot tell a format"):
        hr.convert(stream, tmp_path / "a.csv")
    with pytest.raises(FileNotFoundError):
        hr.convert(stream, tmp_path / "nowhere/a.hrp")
    assert stream.read_all().num_rows == 1


def test_memory_does_not_grow_with_the_stream_or_with_a_dictionary(tmp_path):
    code = """if True:
        import re, resource, sys, numpy as np, pyarrow as pa, headrace as hr
        indices = pa.array(np.zeros(400, np.int8))
        table = pa.table({"x": pa.DictionaryArray.from_arrays(indices, [bytes(1 << 20)])})
        used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + (300 << 20), -1))
        print(len(hr.open(hr.convert(table, sys.argv[1]))))"""
    assert run_python(code, tmp_path / "a.hrp") == "400\n"


@pytest.mark.filterwarnings("ignore:column")
@pytest.mark.parametrize("schema", [None, {"t": hr.Feature("int64")}])
def test_times_of_two_units_are_not_merged(through_pack, schema):
    tables = [pa.table({"t": pa.array([5], pa.timestamp(unit))}) for unit in ("ms", "ns")]
    with pytest.raises(hr.DataError, match=r"nanoseconds.*earlier rows.*milliseconds"):
        through_pack(tables, schema=schema)


def test_a_null_column_is_kept_whatever_the_other_names(through_pack):
    assert list(through_pack(pa.table({"n": pa.nulls(1), "n.x": [1]})).schema) == ["n", "n.x"]


def test_an_array_is_not_taken_for_a_list_of_paths(through_pack):
    with pytest.raises(TypeError, match=r"expected paths, a Dataset.*got Int64Array"):
        through_pack(pa.array([1]))
