"""JSON Lines as a source: what `cat` prints, and what people save."""

import gzip
import json

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr
from every_type import NUMBERS, every_type, exactly
from support import cli, rows, write

# More than one of the blocks that are parsed apart.
FILLER = json.dumps({"filler": "." * 5_000_000})


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


@pytest.fixture(params=["converted", "opened"])
def read(request, tmp_path):
    def run(content, name="a.jsonl", **options):
        path = tmp_path / name
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "converted":
            path, options = hr.convert(path, tmp_path / "out.hrp", **options), {}
        dataset = hr.open(path, **options)
        len(dataset)
        return dataset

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
    ("first", "second"),
    [
        ("1", '"a"'),
        ("1", "true"),
        ("[1]", "[2, null]"),
        ("[1]", "[null]"),
        ("[1]", '[2, {"a": 1}]'),
        ("[1, 2]", "[[1], [2, 3]]"),
        ("[[1]]", "[[1, 2], 3]"),
        ("1", "[" * 9 + "]" * 9),
        (str(2**53 + 1), "0.5"),
        ("-1", str(2**63)),
        ('[{"a": 1}]', '[{"a": 1}, {}]'),
        ('[{"a": 1}]', '[{"a": 1, "a": 2}]'),
        ('[{"a": 1, "b": null}, {"a": 2}]', '[{"b": "c"}, {"b": null}]'),
        ('{"a": "b", "c": [1, 2]}', '[{"a": "d", "c": [3, 4]}, {"a": "e", "c": [5, 6]}]'),
        ('{"base64": "AP8="}', '{"base64": "no"}'),
        ("[{}, {}]", "[]"),
        ('[{"a": 1}]', '[{"a": null}, {"a": null}]'),
        ("{}", "null"),
        ("{}", "5"),
    ],
)
def test_a_field_that_flat_columns_would_not_hold_is_json(read_lines, first, second):
    lines = [f'{{"id": 0, "x": {first}}}', f'{{"id": 1, "x": {second}}}']
    found, schema = read_lines(*lines)
    assert found == [json.loads(line) for line in lines]
    assert (schema["id"].dtype, schema["x"].dtype) == ("int64", "json")


def test_an_object_that_only_has_a_tags_key_is_an_ordinary_one(read):
    assert rows(
        read('{"a": {"base64": "data:,"}, "b": {"float": "0.5"}, "c": {"n": 1, "d": {}}}')
    ) == [{"a.base64": "data:,", "b.float": "0.5", "c.n": 1, "c.d": {}}]


def test_json_keeps_what_no_column_could_and_is_nested_again_in_output(tmp_path, read):
    text = '{"x":[NaN,1e999,123456789012345678901234567890,"\\ud83d",{"bytes":"a"},"\\u009b"]}\n'
    dataset = read(text.replace(",", " ,\t").replace("\\u009b", "\x9b"), as_json=["x"])
    assert repr(dataset[0]) == repr(json.loads(text))
    assert isinstance(dataset.take([0])["x"], hr.Bytes)
    assert hr.convert(dataset, tmp_path / "b.jsonl")[0].read_text() == text


def test_a_column_that_is_named_alone_is_flat_or_an_error(read_lines, read):
    text = '{"m": [{"role": "a", "to": 1}, {"role": "b"}]}'
    assert rows(read(text, columns=["m.role"])) == [{"m.role": ["a", "b"]}]
    with pytest.raises(
        hr.DataError, match=r'line 1: column "m\.to": a list has a null item.*as_json'
    ):
        read(text, columns=["m.to"])
    with pytest.raises(hr.DataError, match='line 3: column "x": this row has it twice'):
        read_lines('{"x": 1}', "", '{"x": 1, "x": 2}')
    with pytest.raises(KeyError, match='as_json names no field "n"'):
        read(text, as_json=["n"]).schema  # noqa: B018


def test_keys_that_are_data_take_room_in_proportion(tmp_path, read):
    written = [{"id": i, "tests": {f"t{i}_{j}": "ok" for j in range(5)}} for i in range(3000)]
    text = "\n".join(map(json.dumps, written))
    dataset = read(text)
    assert rows(dataset) == written
    assert hr.convert(dataset, tmp_path / "b.hrp")[0].stat().st_size < len(text)
    wide = {"f": {f"k{j}": j for j in range(300)}}
    assert len(read(json.dumps(wide) + '\n{"id": 1}' * 100).schema) == 301


@pytest.mark.parametrize("bad", [str(2**100), '"cut \\ud83d"', "1e999", '"\xff"'])
def test_a_value_that_no_column_holds_is_a_fault_only_where_it_is_read(tmp_path, read, bad):
    lines = [
        '{"id": 0, "m": {"n": 1}}\n',
        f'{{"id": 1, "m": {{"n": 2, "odd": {bad}}}}}\n',
        '{"id": 2}',
    ]
    content = "".join(lines).encode("latin-1")
    assert [row["m.n"] for row in read(content, columns=["id", "m.n"])] == [1, 2, None]
    with pytest.raises(hr.DataError, match=r'a.jsonl: line 2: (column "m"|this is not UTF-8)'):
        read(content)
    kept = hr.open(tmp_path / "a.jsonl", on_damage="skip")
    assert [row["id"] for row in kept] == [0, 2]
    ((_, offset, size, problem),) = kept.damage
    assert (offset, size, problem[:7]) == (len(lines[0]), len(lines[1]), "line 2:")


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_objects_is_read_in_blocks(read, indent):
    written = [{"i": i, "t": '],"\\' * 2000, "m": [{"a": [i]}, {}]} for i in range(600)]
    assert rows(read("\ufeff " + json.dumps(written, indent=indent) + "\r\n", "a.json")) == written
    assert len(read("[ ]", "a.json")) == 0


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
        zstd(CLEAN[:9]) + zstd(CLEAN[9:]),
    ],
    ids=["crlf", "bom", "joined", "blank", "unended", "gzip", "zstd"],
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
        (json.dumps([{"x": 1}, 2], indent=1), 'line 5: expected a JSON object, found "2"'),
        ('[{"x": 1},\n{"x": 2}', "line 2: .*its JSON array has no end"),
        ('[{"x": 1}]\n[{"x": 2}]', "line 2: more follows the end of a JSON array"),
        (zstd(CLEAN)[:-3], ".*cut short"),
        (json.dumps({"x": 1}, indent=2), "line 1: this object spans lines"),
        ("{'x': 1}", "line 1: this is not one valid JSON object"),
        (gzip.compress(CLEAN.encode())[:-3], ".*cut short"),
    ],
    ids=range(14),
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
def test_a_structs_name_picks_all_its_columns_and_has_no_type_but_json(read, other):
    first = '{"id":1}' if other == "null" else '[{"id":1}]'
    text = f'{{"m":{first}, "n": 1}}\n{{"m":{other}}}\n'
    assert rows(read(text, columns=["m"])) == rows(read(text).select_columns(["m"]))
    assert list(read(text, columns=["m"]).schema) == ["m.id"]
    as_json = read(text, schema={"m": hr.Feature("json", nullable=True)})
    assert [row["m"] for row in as_json] == [json.loads(first), json.loads(other)]
    with pytest.raises(KeyError, match=r'"m" is a struct; .* "m\.id"'):
        read(text, schema={"m": hr.Feature("int64", (None,), True)})


def test_half_a_surrogate_pair_is_named(read):
    with pytest.raises(hr.DataError, match="surrogate"):
        read(json.dumps({"a": "\ud83d"}))
