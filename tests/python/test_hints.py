"""A mistyped name gets the one that was meant, and every example in --help runs."""

import re
import shlex

import numpy as np
import pytest

import headrace as hr
from support import cli, write

ROW = {"label": 1, "input_ids": [1, 2], "image/encoded": b"x", "dense_1": 0.5, "dense_2": 0.5}
HINT = re.escape('"lable" (did you mean "label"?)')


@pytest.fixture(params=[".tfrecord", ".hrp"])
def path(request, tmp_path):
    return hr.convert([ROW] * 3, tmp_path / f"a{request.param}")[0]


@pytest.mark.parametrize(
    "use",
    [
        lambda path: hr.open(path, columns=["lable"]).schema,
        lambda path: hr.open(path, defaults={"lable": 0}).schema,
        lambda path: hr.open(path).take([0])["lable"],
        lambda path: next(iter(hr.open(path).batches(2)))["lable"],
        lambda path: hr.open(path).windows("lable", 2),
        lambda path: hr.convert(hr.open(path)[1:], path.with_name("b.hrp"), columns=["lable"]),
    ],
)
def test_a_mistyped_column_gets_a_hint(path, use):
    with pytest.raises(KeyError, match=HINT):
        use(path)


def test_so_does_one_in_a_schema(path):
    schema = {"lable": hr.Feature("int64")}
    with pytest.raises(hr.DataError, match=HINT):
        hr.open(path, schema=schema)[0]
    with pytest.raises(hr.DataError, match=HINT):
        hr.convert(hr.open(path), path.with_name("b.hrp"), schema=schema)
    assert hr.open(path, schema=schema, defaults={"lable": 7})[0] == {"lable": 7}


def test_so_does_one_of_a_format_with_fixed_columns(tmp_path):
    (path,) = hr.convert([{"tokens": np.arange(3)}], tmp_path / "a.bin")
    with pytest.raises(hr.DataError, match='did you mean "tokens"'):
        hr.open(path, schema={"token": hr.Feature("int64", (None,))})[0]


def test_a_column_that_the_schema_also_lists_is_not_offered(path):
    schema = dict.fromkeys(["dense_1", "dense_2", "dense_3"], hr.Feature("float32"))
    with pytest.raises(hr.DataError, match="no value") as error:
        hr.open(path, schema=schema)[0]
    assert "did you mean" not in str(error.value)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("LABEL", "label"),
        ("labels", "label"),
        ("inputids", "input_ids"),
        ("encoded", "image/encoded"),
        ("dense2", "dense_2"),
        ("weight", None),
        ("l", None),
        ("", None),
    ],
)
def test_the_hint_is_the_nearest_name_or_none(tmp_path, typed, meant):
    with pytest.raises(KeyError) as error:
        hr.open(write(tmp_path / "a", [ROW])).take([0])[typed]
    assert re.findall(r'did you mean "(.*?)"', error.value.args[0]) == ([meant] if meant else [])


def test_a_batch_is_still_a_mapping_for_keys_of_any_kind(tmp_path):
    batch = hr.open(write(tmp_path / "a", [ROW])).take([0])
    assert [batch.get(key) for key in ("lable", 0, "\udcff")] == [None] * 3
    assert ("label" in batch, "lable" in batch) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("covnert a", "convert"),
        ("cat a --columns lable", "label"),
        ("cat a --colums label", "--columns"),
        ("cat a --payload exmaple", "example"),
        ("convert a -o b --format tfrecords", "tfrecord"),
        ("convert a -o b.tfrecrod", ".tfrecord"),
        ("convert a -o b.hrp --codec zsdt", "zstd"),
        ("convert a -o b.tfrecord --compression gizp", "gzip"),
    ],
)
def test_the_command_line_gives_hints(tmp_path, arguments, meant):
    write(tmp_path / "a", [ROW])
    result = cli(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert f'(did you mean "{meant}"?)' in result.stderr


def test_so_does_converting_from_other_inputs(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"label": 1}\n')
    for source in (tmp_path / "a.jsonl", [ROW]):
        with pytest.raises(KeyError, match=HINT):
            hr.convert(source, tmp_path / "a.hrp", columns=["lable"])
        with pytest.raises(hr.DataError, match=HINT):
            hr.convert(source, tmp_path / "a.hrp", schema={"lable": hr.Feature("int64")})


def test_every_command_has_an_example_that_runs(tmp_path):
    write(tmp_path / "train-0.tfrecord", [ROW] * 5)
    overview = cli("--help").stdout
    commands = re.findall(r"^  ([a-z]+) {2,}", overview, re.MULTILINE)
    assert {"info", "cat", "convert"} < set(commands)
    for command in commands:
        (example,) = re.findall(r"^  headrace (.*)", cli(command, "--help").stdout, re.MULTILINE)
        assert example.startswith(command)
        assert example in overview
        result = cli(*shlex.split(example), cwd=tmp_path)
        assert result.returncode == 0, result.stderr


def test_a_field_that_was_split_into_columns_is_pointed_to_as_json(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"messages": [{"role": "user", "content": "hi"}]}')
    with pytest.raises(KeyError, match=re.escape('as_json=["messages"]')):
        hr.open(path).take([0])["messages"]
    assert "messages" in hr.open(path, as_json=["messages"]).take([0])


@pytest.mark.parametrize("name", ["a.hrp", "a.tfrecord", "a.bin", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("shards", [1, 2])
def test_a_missing_folder_is_named_as_the_reason(tmp_path, name, shards):
    with pytest.raises(FileNotFoundError, match="no such folder"):
        hr.convert([{"tokens": [1, 2]}] * 2, tmp_path / "missing" / name, shards=shards)
