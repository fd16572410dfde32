import importlib.metadata
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import cli, write


@pytest.fixture
def path(tmp_path):
    records = [{"id": 1, "ids": [1], "score": 0.1}, {"id": 2**63 - 1, "ids": [2, 3, 4]}]
    return write(tmp_path / "a.tfrecord", records)


def test_info_shows_the_schema_and_lengths(path):
    assert cli("info", path).stdout.splitlines() == [
        "format   tfrecord",
        "payload  example",
        "files    1",
        "records  2",
        "size     119 B",
        "",
        "column  type      missing    values per row    size",
        "id      int64                1                 10 B",
        "ids     int64[*]             1 to 3, mean 2.0   4 B",
        "score   float32?  1 (50.0%)  1                  4 B",
    ]


def test_a_pack_has_the_same_info_and_rows(path, tmp_path):
    converted = cli("convert", path, "-o", tmp_path / "a.hrp")
    assert (converted.returncode, converted.stdout) == (0, "")
    ours, packed = (json.loads(cli("info", p, "--json").stdout) for p in (path, tmp_path / "a.hrp"))
    assert (packed["format"], packed["records"]) == ("pack", 2)
    storage = dict.fromkeys(["bytes", "decoded_bytes", "encodings"])
    assert [c | storage for c in ours["columns"]] == [c | storage for c in packed["columns"]]
    assert (
        cli("cat", path).stdout
        == cli("cat", tmp_path / "a.hrp").stdout
        == '{"id":1,"ids":[1],"score":0.10000000149011612}\n'
        '{"id":9223372036854775807,"ids":[2,3,4],"score":null}\n'
    )


def test_cat_tags_what_json_lacks_and_escapes_what_terminals_obey(tmp_path):
    floats = np.array([0x7FC00000, 0xFF800000, 0x7FC00001, 0x80000000], "u4").view("f4")
    record = {"\x1b": ['é"\n\x9b', b"\xff", b"a\0", b"\xfb\xff\0\1"], "f": floats}
    path = write(tmp_path / "a", [record])
    assert cli("cat", path).stdout == (
        r'{"\u001b":[{"bytes":"é\"\n\u009b"},{"base64":"/w=="},{"base64":"YQA="},'
        '{"base64":"+/8AAQ=="}],'
        '"f":[{"float":"nan"},{"float":"-inf"},{"float":"nan(0x8000020000000)"},-0.0]}\n'
    )
    assert "\x1b" not in cli("info", path).stdout


def test_cat_starts_at_once_and_loses_nothing_that_comes_late(tmp_path, cache):
    records = [{"x": 1, "pad": bytes(50_000)}] * 200 + [{"x": [2, 3], "late": 4}]
    path = write(tmp_path / "a", records)
    assert cli("cat", path, "--columns", "x", "--head", 2).stdout == '{"x":1}\n' * 2
    last = json.loads(cli("cat", path).stdout.splitlines()[-1])
    assert last == {"late": 4, "pad": None, "x": [2, 3]}
    assert not list(cache.iterdir())
    assert cli("cat", path, "--columns", "late").stdout.endswith('{"late":null}\n{"late":4}\n')


def test_cat_ends_quietly_when_its_reader_leaves(tmp_path):
    path = write(tmp_path / "a", [{"x": bytes(5000)}] * 500)
    command = [Path(sys.executable).with_name("headrace"), "cat", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(5) == b'{"x":'
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("command", [["info"], ["cat"], ["convert", "-o", "out.hrp"]])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: os.truncate(p, 100), "record 1 at byte 64: the file is cut short"),
        (lambda p: p.write_bytes(p.read_bytes()[:-1] + b"!"), "record 1 at byte 64: payload CRC"),
        (lambda p: p.write_text("<html>"), "byte 0: expected .* found an HTML page"),
        (Path.unlink, "No such file or directory"),
    ],
)
def test_bad_data_names_the_file_offset_and_cause(path, command, damage, message):
    damage(path)
    before = set(path.parent.iterdir())
    result = cli(*command, path.name, cwd=path.parent)
    assert result.returncode == 1
    assert re.match(f"headrace: a.tfrecord: {message}", result.stderr)
    assert set(path.parent.iterdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage"),
        (["info"], "PATH is required"),
        (["cat", "a.tfrecord", "--head", "-1"], "expected a whole number"),
        (["cat", "a.tfrecord", "--columns", "id,nope"], 'no column is named "nope"'),
        (["convert", "a.tfrecord", "-o", "a.csv"], "cannot tell a format"),
        (["convert", "a.tfrecord", "-o", "./a.tfrecord"], "is an input"),
    ],
)
def test_a_wrong_call_exits_with_2(path, arguments, message):
    result = cli(*arguments, cwd=path.parent)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_command_and_the_package_have_one_version():
    assert cli("--version").stdout == f"headrace {importlib.metadata.version('headrace')}\n"
    assert hr.__version__ == importlib.metadata.version("headrace")
