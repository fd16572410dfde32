"""Parquet and JSON Lines, opened through a pack for each file in the cache folder."""

import json
import os
import pickle
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from headrace import _cluster
from support import cli, rows, run_python

ROWS = [{"id": i, "text": f"row {i}", "ids": [i] * (i % 3)} for i in range(90)]


@pytest.fixture(params=["parquet", "jsonl"])
def paths(request, tmp_path):
    return hr.convert(ROWS, tmp_path / f"a.{request.param}", shards=3)


def packs(cache):
    return {path.name: path.stat().st_ino for path in cache.glob("*.rows")}


def write_lines(path, written):
    path.write_text("".join(json.dumps(row) + "\n" for row in written))
    return path


def test_packs_are_made_once_on_first_use_with_one_notice(paths, cache, capsys):
    dataset = hr.open(paths)
    assert not packs(cache)
    assert rows(dataset.select([89, 0, 45])) == [ROWS[89], ROWS[0], ROWS[45]]
    (notice,) = capsys.readouterr().err.splitlines()
    assert "3 " in notice
    assert " kB " in notice
    assert str(cache) in notice
    made = packs(cache)
    assert rows(hr.open(paths)) == rows(pickle.loads(pickle.dumps(dataset))) == ROWS
    assert rows(dataset.select_columns(["id"])[:1]) == [{"id": 0}]
    assert (len(made), packs(cache), capsys.readouterr().err) == (3, made, "")


def test_only_files_that_are_new_or_have_no_pack_are_read_again(paths, cache):
    state = hr.open(paths).batches(8, shuffle=True).state_dict()
    next(cache.glob("*.rows")).unlink()
    kept = packs(cache)
    assert hr.open(paths).batches(8, shuffle=True).state_dict() == state
    assert kept.items() < packs(cache).items()
    hr.convert([{"id": -1}], paths[1])
    assert len(hr.open(paths)) == 61
    assert len(packs(cache)) == 3
    with pytest.raises(ValueError, match="other data"):
        hr.open(paths).batches(8, shuffle=True).load_state_dict(state)


def test_reading_in_order_with_a_schema_and_cat_and_convert_make_no_pack(paths, cache, tmp_path):
    dataset = hr.open(paths, schema={"id": hr.Feature("uint8")})
    batches = [batch["id"].tolist() for batch in dataset.batches(40)]
    assert batches == [[*range(40)], [*range(40, 80)], [*range(80, 90)]]
    assert [json.loads(line) for line in cli("cat", *paths).stdout.splitlines()] == ROWS
    hr.convert(paths, tmp_path / "b.hrp")
    assert cli("verify", *paths).stdout.startswith("no faults in 3 files (90 records")
    assert not list(cache.iterdir())


def test_a_pass_in_order_may_be_left_unfinished_at_exit(tmp_path):
    (path,) = hr.convert(pa.table({"x": pa.array(range(3_000_000))}), tmp_path / "a.parquet")
    code = """if True:
        import sys, headrace as hr
        dataset = hr.open(sys.argv[1], schema={"x": hr.Feature("int64")})
        print(next(iter(dataset.batches(2)))["x"])
        kept = iter(dataset.batches(2))
        next(kept)"""
    assert run_python(code, path) == "[0 1]\n"


def test_ranks_share_the_work_and_one_of_them_says_so(tmp_path, cache):
    for i in range(6):
        write_lines(tmp_path / f"{i}.jsonl", ({"x": [i, j]} for j in range(100_000)))
    code = "import sys, headrace as hr; input(); print(len(hr.open(sys.argv[1])))"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    ranks = [
        subprocess.Popen([sys.executable, "-c", code, tmp_path], text=True, **pipes)
        for _ in range(3)
    ]
    for rank in ranks:
        print(file=rank.stdin, flush=True)
    printed, notices = zip(*(rank.communicate() for rank in ranks), strict=True)
    assert set(printed) == {"600000\n"}
    assert "".join(notices).count("headrace: packing") == 1
    assert len(list(cache.iterdir())) == 6


def test_a_cache_with_no_room_is_refused_before_any_work(tmp_path, cache):
    path = write_lines(tmp_path / "a.jsonl", ROWS)
    free = os.statvfs(cache).f_bavail * os.statvfs(cache).f_frsize
    os.truncate(path, 3 * free)
    with pytest.raises(OSError, match=r"need about .* is free; set HEADRACE_CACHE"):
        len(hr.open(path))


def test_a_cache_that_cannot_be_written_says_what_to_do(paths, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", "/dev/null")
    with pytest.raises(OSError, match=r"set HEADRACE_CACHE .* schema="):
        len(hr.open(paths))


def test_a_damaged_pack_is_named_and_then_made_again(paths, cache):
    len(hr.open(paths[0]))
    (pack,) = cache.glob("*.rows")
    data = bytearray(pack.read_bytes())
    data[200] ^= 1
    pack.write_bytes(data)
    with pytest.raises(hr.DataError, match=f"{paths[0].name}: its cached pack was damaged"):
        rows(hr.open(paths[0]))
    assert rows(hr.open(paths[0])) == ROWS[:30]


def test_the_command_lists_and_clears_only_what_is_ours(paths, cache):
    len(hr.open(paths))
    (cache / "notes.rows").write_text("mine")
    listing = cli("cache").stdout
    assert "packs: " in listing
    assert all(str(path) in listing for path in paths)
    entries = json.loads(cli("cache", "--json").stdout)["entries"]
    assert sorted(entry["source"] for entry in entries) == list(map(str, paths))
    assert cli("cache", "--clear").stdout.endswith(" in 3 files\n")
    assert [path.name for path in cache.iterdir()] == ["notes.rows"]


FILES = [
    [{"id": 1, "n": 1, "chat": [], "meta": {}, "tags": [{"a": 1}]}],
    [{"id": "b", "n": 2.5, "chat": [{"role": "c"}], "meta": {"k": 1}, "tags": [{"a": 1}, {}]}],
    [{"id": 3, "late": True}],
]
TOGETHER = [
    {"id": 1, "n": 1.0, "chat.role": [], "meta.k": None, "tags": [{"a": 1}], "late": None},
    {"id": "b", "n": 2.5, "chat.role": ["c"], "meta.k": 1, "tags": [{"a": 1}, {}], "late": None},
    {"id": 3, "n": None, "chat.role": None, "meta.k": None, "tags": None, "late": True},
]


def test_files_have_one_schema_however_they_are_read(tmp_path, cache, monkeypatch):
    paths = [write_lines(tmp_path / f"{i}.jsonl", written) for i, written in enumerate(FILES)]
    dataset, converted = hr.open(paths), hr.open(hr.convert(paths, tmp_path / "a.hrp"))
    assert rows(dataset) == rows(converted) == TOGETHER
    assert dataset.schema == converted.schema
    assert rows(hr.open(paths[0]))[0]["meta"] == {}
    plan = _cluster.plan(hr.open(paths), 3, 2, lambda jobs: map(_cluster.survey, jobs))
    for number, split in enumerate(plan.splits):
        monkeypatch.setenv("HEADRACE_CACHE", str(cache / str(number)))  # as on another node
        assert rows(hr.Dataset(pickle.loads(split.pickled))) == [TOGETHER[number]]
        entries = json.loads(cli("cache", "--json").stdout)["entries"]
        assert {entry["source"] for entry in entries} == {str(paths[number])}


def test_cat_widens_as_it_reads_on(tmp_path):
    paths = [write_lines(tmp_path / f"{i}.jsonl", written) for i, written in enumerate(FILES)]
    printed = [json.loads(line) for line in cli("cat", *paths).stdout.splitlines()]
    assert [row["id"] for row in printed] == [1, "b", 3]
    assert printed[1]["chat.role"] == ["c"]
    assert cli("cat", *paths, "--columns", "late").stdout.splitlines()[-1] == '{"late":true}'


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_folders_give_their_columns(tmp_path, extension):
    root = tmp_path / "run=1"
    for i, folder in enumerate(["k=__HIVE_DEFAULT_PARTITION__/y=-1", "k=a%2Fb/y=2024"]):
        (root / folder).mkdir(parents=True)
        hr.convert([{"x": i}], root / folder / f"part-0.{extension}")
    expected = [{"x": 0, "k": None, "y": -1}, {"x": 1, "k": "a/b", "y": 2024}]
    for source in (root, f"{root}/*/*/*.{extension}", sorted(root.glob("*/*/*"))):
        dataset = hr.open(source)
        assert rows(dataset) == rows(hr.open(hr.convert(source, tmp_path / "a.hrp"))) == expected
        assert rows(pickle.loads(pickle.dumps(dataset.splits(2)[1]))) == expected[1:]
    as_text = hr.open(root, schema={"y": hr.Feature("string")})
    assert rows(as_text) == [{"y": "-1"}, {"y": "2024"}]


def test_a_json_file_in_a_folder_is_data_if_its_rows_are_like_the_others(tmp_path):
    write_lines(tmp_path / "part-0.json", [{"t": 0}])
    (tmp_path / "part-1.json").touch()
    (tmp_path / "array.json").write_text('[\n {"t": 1}\n]')
    write_lines(tmp_path / "x.jsonl", [{"t": 9}])
    assert hr.open(tmp_path)["t"].tolist() == hr.open(tmp_path / "*")["t"].tolist() == [1, 0, 9]
    for text in ('{"version": 2}', '{\n"t": 2\n}'):
        (tmp_path / "about.json").write_text(text)
        with pytest.warns(UserWarning, match=r"about\.json is skipped"):
            assert len(hr.open(tmp_path)) == 3


@pytest.mark.parametrize("kind", [pa.decimal32(9, 2), pa.decimal128(20, 2), pa.decimal256(70, 2)])
def test_decimals_are_read_only_by_a_cast(tmp_path, kind):
    texts = ["0.05", "-1234567.80", None]
    path = tmp_path / "a.parquet"
    pq.write_table(
        pa.table({"v": pa.array([text and Decimal(text) for text in texts], kind)}), path
    )
    assert "--cast v=float64" in cli("cat", path).stderr
    assert cli("cat", path, "--cast", "v=string").stdout.split() == [
        json.dumps({"v": text}).replace(" ", "") for text in texts
    ]
    (pack,) = hr.convert(path, tmp_path / "a.hrp", cast={"v": "float64"})
    assert hr.open(pack)["v"].tolist() == [0.05, -1234567.8, None]


def test_a_cast_rounds_floats_and_nothing_else(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"score": [0.1], "n": 2**24 + 1}])
    assert "--cast score=float32" in cli("convert", path, "-o", tmp_path / "a.tfrecord").stderr
    cast = ["--cast", "score=float32,n=float32"]
    assert cli("convert", path, "-o", tmp_path / "a.tfrecord", *cast).stderr == ""
    assert rows(hr.open(tmp_path / "a.tfrecord")) == [{"n": 2**24, "score": 0.10000000149011612}]
    with pytest.raises(hr.DataError, match="int8 cannot hold"):
        hr.convert(hr.open(path), tmp_path / "b.hrp", cast={"n": "int8"})
    assert "did you mean" in cli("cat", path, "--cast", "scor=float32").stderr
    assert "NAME=DTYPE" in cli("cat", path, "--cast", "score").stderr


def test_a_json_file_with_one_key_in_common_or_the_same_rows_is_no_data(tmp_path):
    write_lines(tmp_path / "data.jsonl", [{"id": 0, "text": "a"}])
    write_lines(tmp_path / "data.json", [{"id": 0, "text": "a"}])
    write_lines(tmp_path / "labels.json", [{"id": 0, "name": "cat"}])
    with pytest.warns(UserWarning, match=r"(data|labels)\.json is skipped"):
        assert len(hr.open(tmp_path)) == 1


def test_a_folders_value_fills_every_line_that_has_none_at_any_depth(tmp_path):
    (tmp_path / "x/k=1").mkdir(parents=True)
    write_lines(tmp_path / "x/k=1/a.jsonl", [{"k": 9}, *[{"text": "a" * 1000}] * 9000, {"k": None}])
    assert hr.open(tmp_path / "**/*.jsonl")["k"].tolist() == [9] + [1] * 9001


def test_a_null_in_a_list_before_its_first_object_makes_it_json(tmp_path):
    written = [{"x": [None]}, {"x": [{"c": 1}]}]
    assert rows(hr.open(write_lines(tmp_path / "a.jsonl", written))) == written
    apart = [write_lines(tmp_path / f"{i}.jsonl", [row]) for i, row in enumerate(written)]
    assert rows(hr.open(apart)) == rows(hr.open(hr.convert(apart, tmp_path / "a.hrp"))) == written


def test_cat_warns_when_a_field_that_it_printed_flat_turns_out_to_be_json(tmp_path):
    paths = [
        write_lines(tmp_path / f"{i}.jsonl", [{"m": {"a": a}}]) for i, a in enumerate([1, "b"])
    ]
    assert '"m" is one JSON value from here on' in cli("cat", *paths).stderr
    assert cli("cat", *paths, "--as-json", "m").stderr == ""
