"""JSON Lines as a source: what `cat` prints, and what people save."""

import gzip
import json
import re

import numpy as np
import pytest

import headrace as hr
from every_type import NUMBERS, every_type, exactly
from support import cli, rows, write

# More than one of the blocks that are parsed apart.
FILLER = json.dumps({"filler": "." * 5_000_000})


@pytest.fixture
def read(tmp_path):
    def run(content, name="a.jsonl", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return hr.open(hr.convert(tmp_path / name, tmp_path / "out.hrp", **options))

    return run


@pytest.fixture(params=["in one block", "across blocks"])
def read_lines(request, read):
    """Gives the rows and the schema, which must not depend on where blocks are cut."""

    def run(*lines):
        if request.param == "across blocks":
            lines = [f"{line}{' ' * len(FILLER)}" for line in lines]
        dataset = read("\n".join(lines))
        return rows(dataset), dataset.schema

    return run


def test_what_cat_prints_converts_back_to_the_same_data(tmp_path, read):
    dataset, written = every_type(tmp_path / "a.hrp")
    text = cli("cat", tmp_path / "a.hrp").stdout
    assert cli("cat", *hr.convert(read(text), tmp_path / "b.hrp")).stdout == text
    assert exactly(rows(read(text))) == exactly(written)
    assert exactly(rows(read(text, schema=dataset.schema))) == exactly(rows(dataset))
    shapes = {name: kind.shape for name, kind in read(text).schema.items()}
    assert shapes == {name: kind.shape for name, kind in dataset.schema.items()}


@pytest.mark.parametrize("dtype", [name for name in NUMBERS if name.startswith("float")])
def test_any_bits_of_a_float_come_back(tmp_path, read, dtype):
    values = np.frombuffer(np.random.default_rng(1).bytes(1 << 16), dtype)
    (path,) = hr.convert([{"x": values}], tmp_path / "b.jsonl")
    back = read(path.read_bytes(), schema={"x": hr.Feature(dtype, (None,))})
    assert np.isnan(values).any()
    assert back[0]["x"].tobytes() == values.tobytes()


def test_a_tfrecord_comes_back_though_cat_widened_its_schema_on_the_way(tmp_path):
    records = [{"blob": bytes([i]) * 50_000, "x": [i]} for i in range(120)]
    source = write(tmp_path / "a", [*records, {"x": [1, 2], "y": 0.1}])
    (tmp_path / "a.json").write_text(cli("cat", source).stdout)
    assert '"x":0}' in (tmp_path / "a.json").read_text()
    assert cli("convert", tmp_path / "a.json", "-o", tmp_path / "b.tfrecord").stderr == ""
    assert (tmp_path / "b.tfrecord").read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["1", "2.5"], hr.Feature("float64"), [1.0, 2.5]),
        (["1", str(2**64 - 1)], hr.Feature("uint64"), [1, 2**64 - 1]),
        (["null", "true"], hr.Feature("bool", (), True), [None, True]),
        (['"a"', '{"base64":"/w=="}'], hr.Feature("bytes"), [b"a", b"\xff"]),
        (["[1,2]", "null", "[3,4]"], hr.Feature("int64", (2,), True), [[1, 2], None, [3, 4]]),
        (["[]", "[[1,2]]"], hr.Feature("int64", (None, 2)), [[], [[1, 2]]]),
        (["1", "[2,3]"], hr.Feature("int64", (None,)), [[1], [2, 3]]),
        (["[[1,2],[]]", "3"], hr.Feature("int64", (None, None)), [[[1, 2], []], [[3]]]),
        (["[]", "null"], hr.Feature("null", (None,)), [[], None]),
        (["-Infinity", "Infinity"], hr.Feature("float64"), [-np.inf, np.inf]),
    ],
)
def test_the_schema_is_exact_for_all_lines(read_lines, values, kind, expected):
    found, schema = read_lines(*(f'{{"x": {value}}}' for value in values))
    assert (exactly(found), schema) == (exactly({"x": x} for x in expected), {"x": kind})


def test_pythons_nan_is_read_but_not_within_text(read):
    row = {"text": 'NaN \\" NaN', "x": [float("nan"), 1.0]}
    assert exactly(rows(read(json.dumps(row)))) == exactly([row])


def test_objects_and_lists_of_objects_become_dotted_columns(read_lines):
    found, _ = read_lines(
        '{"meta": null, "chat": []}',
        '{"meta": {"id": 1}, "chat": [{"role": "a", "to": []}, {"to": [{"n": 5}], "role": "b"}]}',
        '{"meta": {}, "chat": [{"role": "c", "to": []}]}',
        '{"chat": null}',
    )
    assert found == [
        {"meta.id": None, "chat.role": [], "chat.to.n": []},
        {"meta.id": 1, "chat.role": ["a", "b"], "chat.to.n": [[], [5]]},
        {"meta.id": None, "chat.role": ["c"], "chat.to.n": [[]]},
        {"meta.id": None, "chat.role": None, "chat.to.n": None},
    ]


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("1", '"a"', "found string, but earlier values are int64"),
        ("1", "true", "found bool, but earlier values are int64"),
        ("[1]", "[2, null]", "a list has a null item"),
        ("[1]", "[null]", "a list has a null item"),
        ("[1]", '[2, {"a": 1}]', "a list mixes objects with other values"),
        ("1", '1, "x": 2', "this row has it twice"),
        ("1", "[" * 9 + "]" * 9, "lists are nested more than 8 deep"),
        ("1", '{"float": "0.5"}', 'expected "inf" or "nan"'),
        ('""', '{"base64": "a"}', "its base64 is malformed"),
    ],
)
def test_a_value_that_does_not_fit_is_named_by_line_and_column(read_lines, first, second, problem):
    with pytest.raises(hr.DataError, match=f'a.jsonl: line 3: column "x": {re.escape(problem)}'):
        read_lines(f'{{"x": {first}}}', "", f'{{"x": {second}}}')


def test_an_object_in_a_list_may_not_lack_a_key_or_repeat_one(read):
    with pytest.raises(hr.DataError, match=r'line 1: column "a\.x": a list has a null item'):
        read('{"a": [{"x": 1}, {}]}')
    with pytest.raises(hr.DataError, match=r'line 1: column "a\.x": an object has it twice'):
        read('{"a": [{"x": 1, "x": 2}]}')


def test_objects_with_no_members_in_a_list_count_as_nulls(tmp_path, read):
    read('{"a": [{}, {}]}')
    assert cli("cat", tmp_path / "out.hrp").stdout == '{"a":[null,null]}\n'
    with pytest.raises(hr.DataError, match=r'line 2: column "a\.x": a list has a null item'):
        read('{"a": [{"x": 1}]}\n{"a": [{}, {}]}')


@pytest.mark.parametrize("line", ['{"a": [], "a.n": 0}', '{"a.n": 0, "a": []}'])
def test_a_dotted_key_is_not_also_filled_by_an_empty_list_beside_it(read, line):
    assert rows(read(line)) == [{"a.n": 0}]
    assert rows(read(f'{{"m": {line}}}')) == [{"m.a.n": 0}]


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ('{"x": {"a": []}, "x.a.b": [5]}', "x.a.b", [5]),
        ('{"a": [], "a.b": {"c": [5]}}', "a.b.c", [5]),
        ('{"a": [], "a.b": []}', "a.b.c", []),
        ('{"a": [], "a.b": null}', "a.b", None),
    ],
)
def test_an_empty_list_fills_a_chosen_column_only_if_nothing_else_does(read, line, name, value):
    found = rows(read(f'{line}\n{{"{name}": [1]}}', columns=[name]))
    assert [row.get(name) for row in found] == [value, [1]]


@pytest.mark.parametrize(("first", "second"), [(2**53 + 1, 0.5), (-1, 2**63)])
def test_an_integer_is_never_changed_to_fit_its_column(read_lines, first, second):
    with pytest.raises(hr.DataError, match=f'column "x": .* cannot hold the int64 value {first} '):
        read_lines(f'{{"x": {first}}}', f'{{"x": {second}}}')


def test_columns_and_a_schema_pick_and_cast(read):
    text = '{"x": 0.1, "odd": 1, "a": []}\n{"x": 2, "odd": "?", "a": [{"b": 300}]}\n'
    assert rows(read(text, columns=["a.b"])) == [{"a.b": []}, {"a.b": [300]}]
    assert read(text, schema={"x": hr.Feature("float32")})[0]["x"] == np.float32(0.1)
    with pytest.raises(hr.DataError, match=r'line 2: column "a\.b": uint8 cannot hold'):
        read(text, schema={"a.b": hr.Feature("uint8", (None,))})
    with pytest.raises(hr.DataError, match=r'line 1: column "od" \(did you mean "odd"\?\)'):
        read(text, schema={"od": hr.Feature("uint8")})


CLEAN = '{"id": 1, "text": "<html> é"}\n{"id": 2, "text": ""}\n'


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n{", "\n\ufeff{"),
        "\n \n" + CLEAN.replace("\n", "\t\n\n"),
        CLEAN.strip(),
        gzip.compress(CLEAN[:9].encode(), mtime=0) + gzip.compress(CLEAN[9:].encode(), mtime=0),
    ],
    ids=["crlf", "bom", "joined", "blank", "unended", "gzip"],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content, name):
    assert rows(read(content, name)) == [json.loads(line) for line in CLEAN.splitlines()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "line 1: .*UTF-16"),
        (CLEAN.encode("utf-16-be"), "line 1: .*UTF-16"),
        (CLEAN.encode("latin-1"), "line 1: this is not UTF-8"),
        (CLEAN.replace("\n", "\r"), "line 1: lines end in a lone CR"),
        (CLEAN[:-4], "line 2: .*cut short"),
        (CLEAN + "the end", 'line 3: expected a JSON object, found "the end"'),
        (f'{FILLER}\n{{"x": {2**64}}}', "line 2: .*too large for 64 bits"),
        (json.dumps([{"x": 1}]), "line 1: this starts a JSON array"),
        (json.dumps({"x": 1}, indent=2), "line 1: this object spans lines"),
        ("{'x': 1}", "line 1: this is not one valid JSON object"),
        (gzip.compress(CLEAN.encode())[:-3], ".*cut short"),
    ],
    ids=range(11),
)
def test_any_other_file_gets_its_cause_and_line(read, content, message):
    with pytest.raises(hr.DataError, match=f"a.jsonl: {message}"):
        read(content)


def test_an_empty_file_has_no_rows(read):
    assert len(read("")) == len(read("\n\n")) == len(read(gzip.compress(b""), "a.jsonl.gz")) == 0


def test_a_line_that_inflates_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setenv("HEADRACE_EXPANSION_LIMIT_MB", "1")
    with pytest.raises(hr.DataError, match=r"line 1 .*HEADRACE_EXPANSION_LIMIT_MB"):
        read(gzip.compress(FILLER.encode()))


@pytest.mark.parametrize("other", ["null", "[]"])
def test_a_struct_cannot_be_chosen_as_a_column(read, other):
    first = '{"id":1}' if other == "null" else '[{"id":1}]'
    for choice in ({"columns": ["m"]}, {"schema": {"m": hr.Feature("int64", (None,), True)}}):
        with pytest.raises(KeyError, match=r'"m" is a struct; .* "m\.id"'):
            read(f'{{"m":{first}}}\n{{"m":{other}}}\n', **choice)


def test_half_a_surrogate_pair_is_named(read):
    with pytest.raises(hr.DataError, match="surrogate"):
        read(json.dumps({"a": "\ud83d"}))
