"""Arrow's IPC files, and nested Arrow data from any source."""

import json
import pickle
import random
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from every_type import every_type, exactly
from support import cli, reads_during, rows


def write_ipc(path, table, kind="stream", compression=None, batch_rows=7):
    new = pa.ipc.new_stream if kind == "stream" else pa.ipc.new_file
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with new(path, table.schema, options=options) as writer:
        writer.write_table(table, batch_rows)
    return path


@pytest.mark.parametrize("kind", ["stream", "file"])
def test_every_type_is_read_in_place(tmp_path, cache, kind):
    original, _ = every_type(tmp_path / "a.hrp")
    dataset = hr.open(write_ipc(tmp_path / "a.arrow", pa.table(original), kind, batch_rows=2))
    assert dataset.schema == original.schema
    assert exactly(rows(dataset.shuffle())) == exactly(rows(original.shuffle()))
    assert not list(cache.iterdir())


@pytest.mark.parametrize("way", [{"compression": "lz4"}, {"compression": "zstd"}, {"mmap": False}])
def test_a_file_that_cannot_be_mapped_goes_through_a_pack(tmp_path, cache, way):
    table = pa.table({"x": list(range(100)), "t": pa.array(["a", None] * 50).dictionary_encode()})
    path = write_ipc(tmp_path / "a.feather", table, "file", way.get("compression"))
    dataset = hr.open(path, mmap=way.get("mmap", True))
    assert rows(pickle.loads(pickle.dumps(dataset))) == table.to_pylist()
    assert len(list(cache.iterdir())) == 1
    assert dataset.batches(1).state_dict() == hr.open(path).batches(1).state_dict()


def test_files_with_other_columns_and_types_are_joined_and_split(tmp_path):
    tables = [
        pa.table({"n": pa.array([1, 2], pa.int8()), "l": [[1], [2]]}),
        pa.table({"n": [300], "l": [[None, 3]], "s": pa.array(["long " * 9], pa.string_view())}),
    ]
    paths = [write_ipc(tmp_path / f"{i}.arrow", table) for i, table in enumerate(tables)]
    expected = [
        {"n": 1, "l": [1], "s": None},
        {"n": 2, "l": [2], "s": None},
        {"n": 300, "l": [None, 3], "s": "long " * 9},
    ]
    dataset = hr.open(paths)
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in dataset.splits(4)]
    assert rows(dataset) == [row for piece in pieces for row in rows(piece)] == expected
    assert all(piece.schema == dataset.schema for piece in pieces)
    with pytest.raises(hr.DataError, match=r'1\.arrow: record 0: column "n": int8 cannot hold'):
        rows(hr.open(paths, schema={"n": hr.Feature("int8")}))
    assert "2 (66.7%)" in cli("info", *paths).stdout


def test_windows_and_packing_take_their_tokens_in_place(tmp_path):
    lists = [None if i == 3 else list(range(i * 10, i * 11)) for i in range(30)]
    table = pa.table({"t": pa.array(lists, pa.list_(pa.int32()))})
    dataset = hr.open(write_ipc(tmp_path / "a.arrow", table))
    pack = hr.open(hr.convert(table, tmp_path / "a.hrp"))
    assert rows(dataset.windows("t", 8, 5)) == rows(pack.windows("t", 8, 5))
    assert rows(dataset.pack_sequences(["t"], 32)) == rows(pack.pack_sequences(["t"], 32))
    assert reads_during(lambda: dataset.take([29, 1]))[0] < 1000


def test_a_cut_anywhere_is_an_error(tmp_path):
    whole = write_ipc(tmp_path / "a.arrow", pa.table({"x": range(20)})).read_bytes()
    for size in range(8, len(whole), 8):
        path = tmp_path / f"{size}.arrow"
        path.write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match=r"\.arrow: "):
            hr.open(path)


@pytest.mark.parametrize("offset", [-5, 2**30, 1])
@pytest.mark.parametrize("values", [["ab", "c" * 75, "d"], [[1, 2], [3] * 75, [4]]])
def test_an_offset_is_checked_before_it_is_followed(tmp_path, values, offset):
    whole = write_ipc(tmp_path / "a.arrow", pa.table({"x": values})).read_bytes()
    path = tmp_path / "b.arrow"
    path.write_bytes(whole.replace(struct.pack("<2i", 2, 77), struct.pack("<2i", 2, offset)))
    for options in ({}, {"as_json": ["x"]}):
        with pytest.raises(hr.DataError, match=r"b\.arrow: record 1: .*malformed"):
            hr.open(path, **options)[1]
    assert cli("verify", path).returncode == 1


NESTED = {
    "null in a list": pa.array([[0.5], [None, float("inf")], None]),
    "null list in a list": pa.array([[["a"]], [None, []], []]),
    "chat": pa.array([[{"role": "a", "name": None}, {"role": 'é"\n', "name": "n"}], [None], []]),
    "struct": pa.array([{"on": True, "l": [None, 1]}, None, {"on": None, "l": None}]),
    "dictionary": pa.array(
        [["a", None], [], ["a"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))
    ),
}


@pytest.fixture(params=["table", "parquet", "arrow"])
def through(request, tmp_path):
    def run(table, **options):
        if request.param == "table":
            return hr.open(hr.convert(table, tmp_path / "a.hrp", **options))
        path = tmp_path / f"a.{request.param}"
        pq.write_table(table, path) if request.param == "parquet" else write_ipc(path, table)
        return hr.open(path, **options)

    return run


@pytest.mark.parametrize("name", NESTED)
def test_a_field_with_a_null_in_a_list_is_json_with_pyarrows_values(through, tmp_path, name):
    table = pa.table({"id": [1, 2, 3], "x": NESTED[name]})
    dataset = through(table)
    assert rows(dataset) == table.to_pylist()
    assert dataset.schema["x"].dtype == "json"
    again = hr.open(hr.convert(dataset, tmp_path / "b.parquet"))
    assert (again.schema, rows(again)) == (dataset.schema, table.to_pylist())


def test_as_json_keeps_any_field_whole(through):
    maps = pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8()))
    table = pa.table({"m": [[{"a": 1}], []], "map": maps, "b": [{"raw": b"\xff"}, None]})
    assert rows(through(table, as_json=["m", "map", "b"])) == [
        {"m": [{"a": 1}], "map": [["k", 1]], "b": {"raw": {"base64": "/w=="}}},
        {"m": [], "map": None, "b": None},
    ]


@pytest.mark.parametrize("paths", [[None, None], ["a.png", None]])
def test_images_in_a_list_stay_bytes_whatever_their_paths_are(through, paths):
    kind = pa.list_(pa.struct([("bytes", pa.binary()), ("path", pa.string())]))
    images = pa.array([[{"bytes": b"\xff", "path": path} for path in paths]], kind)
    assert rows(through(pa.table({"images": images}))) == [
        {"images.bytes": [b"\xff"] * 2, "images.path": paths if paths[0] else None}
    ]


def test_a_late_null_in_a_list_makes_a_files_field_json(tmp_path):
    table = pa.table({"x": [[1]] * 20_000 + [[None]]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1000)
    for path in (tmp_path / "a.parquet", write_ipc(tmp_path / "a.arrow", table, batch_rows=1000)):
        assert rows(hr.open(path)[-2:]) == [{"x": [1]}, {"x": [None]}]
        assert rows(hr.open(hr.convert(path, tmp_path / "a.hrp"))[-1:]) == [{"x": [None]}]


def test_dicts_in_lists_are_json_and_go_through_map(tmp_path):
    chats = [{"m": [{"role": "a", "n": np.int8(1)}, {}], "o": {"k": 1}}, {"m": [], "o": {}}]
    dataset = hr.open(hr.convert(chats, tmp_path / "a.hrp", as_json=["o"]))
    assert rows(dataset) == chats
    mapped = dataset.map(
        lambda batch: {"m": batch["m"].tolist(), "o": batch["o"]}, tmp_path / "b.hrp"
    )
    assert rows(mapped) == chats
    with pytest.raises(TypeError, match='column "m": JSON cannot hold bytes'):
        hr.convert([{"m": [{"a": b""}]}], tmp_path / "c.hrp")


def test_only_json_is_taken_for_json(tmp_path):
    picks = random.Random(1)
    pieces = [*'[]{},:"\\ 0-.e', "1", "true", "null", "NaN", '"a"', '"\\u00e9"', "\n", "Infinity"]
    texts = {"".join(picks.choices(pieces, k=picks.randrange(1, 6))) for _ in range(4000)}
    path = hr.convert([{"x": text} for text in sorted(texts)], tmp_path / "a.hrp")
    dataset = hr.open(path, schema={"x": hr.Feature("json")})

    def accepts(parse, error):
        try:
            parse()
        except error:
            return False
        return True

    for row, text in enumerate(sorted(texts)):
        ours = accepts(lambda row=row: dataset.take([row]), hr.DataError)
        assert ours == accepts(lambda text=text: json.loads(text), ValueError), text


def test_chats_from_dicts_and_from_json_lines_have_one_type(tmp_path):
    chats = [{"m": [{"role": "user"}, {"role": "tool", "id": 1}]}, {"m": []}]
    packed = hr.open(hr.convert(chats, tmp_path / "a.hrp"))
    lines = hr.open(hr.convert(packed, tmp_path / "a.jsonl"))
    assert packed.schema == lines.schema == {"m": hr.Feature("json")}
    listed = hr.open(
        hr.convert(chats, tmp_path / "b.hrp", schema={"m": hr.Feature("json", (None,))})
    )
    assert rows(hr.concat([packed, lines, listed])) == chats * 3


def test_parquets_json_type_is_parsed_where_the_datasets_library_would(tmp_path):
    messages = pa.ExtensionArray.from_storage(pa.json_(), pa.array(['{"a": 1}', "[]"]))
    table = pa.table({"m": pa.ListArray.from_arrays([0, 2], messages)})
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(table.replace_schema_metadata({"huggingface": "{}"}), tmp_path / "b.parquet")
    assert rows(hr.open(tmp_path / "a.parquet")) == table.to_pylist()
    assert rows(hr.open(tmp_path / "b.parquet")) == [{"m": [{"a": 1}, []]}]


@pytest.mark.parametrize("mmap", [True, False])
def test_a_stream_that_ends_before_its_file_is_an_error(tmp_path, mmap):
    path = write_ipc(tmp_path / "a.arrow", pa.table({"x": range(20)}))
    whole = path.read_bytes()
    last = whole.rindex(b"\xff" * 4, 0, -8)
    for content in (whole + whole, whole[:last] + bytes(8) + whole[last + 8 :]):
        path.unlink()
        path.write_bytes(content)
        with pytest.raises(hr.DataError, match="before its file does"):
            len(hr.open(path, mmap=mmap))
