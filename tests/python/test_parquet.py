import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from every_type import every_type, exactly
from support import cli, reads_during, rows, run_python, write


def test_every_type_comes_back_from_parquet(tmp_path):
    dataset, _ = every_type(tmp_path / "a.hrp")
    back = hr.open(hr.convert(hr.convert(dataset, tmp_path / "a.parquet"), tmp_path / "b.hrp"))
    assert back.schema == dataset.schema
    assert exactly(rows(back)) == exactly(rows(dataset))


def test_the_command_reads_and_writes_what_other_tools_do(tmp_path):
    frame = pl.DataFrame({"id": [1, 2, 3], "text": ["a", None, "c"], "ids": [[1], [], [2, 3]]})
    (tmp_path / "in").mkdir()
    (tmp_path / "in/_SUCCESS").touch()
    frame[:2].write_parquet(tmp_path / "in/a.parquet")
    duckdb.from_arrow(frame[2:].to_arrow()).write_parquet(str(tmp_path / "in/b"))
    assert cli("convert", tmp_path / "in", "-o", tmp_path / "a.hrp").stderr == ""
    assert hr.open(tmp_path / "a.hrp").schema["id"] == hr.Feature("int64")
    assert cli("convert", tmp_path / "a.hrp", "-o", tmp_path / "out.parquet").stderr == ""
    assert pl.read_parquet(tmp_path / "out.parquet").equals(frame)
    assert duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall() == frame.rows()


def test_no_rows_keep_their_schema(tmp_path):
    dataset = hr.open(write(tmp_path / "a", [{"x": [0.5, 1.5]}]))
    paths = hr.convert(dataset[:0], tmp_path / "a.parquet")
    assert hr.open(hr.convert(paths, tmp_path / "a.hrp")).schema == dataset.schema


def test_columns_that_are_not_wanted_are_not_read(tmp_path):
    table = pa.table({"big": [bytes(4 << 20)], "meta": [{"id": 7, "other": 1}]})
    pq.write_table(table, tmp_path / "a.parquet", compression="none")
    hr.convert(tmp_path / "a.parquet", tmp_path / "a.hrp")  # so that all is imported

    def convert(*columns):
        return hr.convert(tmp_path / "a.parquet", tmp_path / "a.hrp", columns=columns)

    assert reads_during(lambda: convert("meta.id"))[0] < 1 << 20
    assert rows(hr.open(tmp_path / "a.hrp")) == [{"meta.id": 7}]
    with pytest.raises(KeyError, match='did you mean "big"'):
        convert("bigg")


@pytest.mark.parametrize(("damage", "reason"), [("cut", "magic"), ("flipped", "CRC")])
def test_a_damaged_file_is_named(tmp_path, damage, reason):
    (path,) = hr.convert(({"x": i * 7919 % 1000} for i in range(5000)), tmp_path / "a.parquet")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data[:-9] if damage == "cut" else data)
    result = cli("convert", path, "-o", tmp_path / "a.hrp")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "a.parquet: pyarrow cannot read this as Parquet: " in result.stderr
    assert reason in result.stderr


@pytest.mark.parametrize("arguments", [("a.parquet", "-o", "b.hrp"), ("a", "-o", "b.parquet")])
def test_the_bare_program_and_a_package_without_pyarrow_say_what_to_install(tmp_path, arguments):
    hr.convert(write(tmp_path / "a", [{"x": 1}]), tmp_path / "a.parquet")
    program = Path(__file__).parents[2] / "build/release/headrace"
    result = subprocess.run([program, "convert", *arguments], cwd=tmp_path, capture_output=True)
    assert result.returncode == 2
    assert b"pip install '.[parquet]'" in result.stderr
    code = """if True:
        import sys, headrace as hr
        sys.modules["pyarrow"] = None
        try: hr.convert(sys.argv[1], sys.argv[2])
        except ValueError as error: print(error)"""
    assert "headrace[parquet]" in run_python(code, tmp_path / arguments[0], tmp_path / arguments[2])


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.jsonl.gz"])
def test_converting_spares_the_input(tmp_path, name):
    (path,) = hr.convert([{"x": 1}], tmp_path / name)
    with pytest.raises(ValueError, match="is an input"):
        hr.convert(hr.open(path), path)
    with pytest.raises(ValueError, match="is an input"):
        hr.convert(path, path)


@pytest.mark.parametrize(
    "source", [[{}, {}], pa.table({"a": pa.array([[]], pa.list_(pa.int8(), 0))})]
)
def test_what_would_not_be_read_back_is_refused(tmp_path, source):
    with pytest.raises(hr.DataError, match="Parquet cannot hold"):
        hr.convert(source, tmp_path / "a.parquet")
    assert not list(tmp_path.iterdir())
