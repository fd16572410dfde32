"""Text from files stays text: nothing that we print holds a character that a terminal obeys."""

import json
import re
import sys
import traceback
import warnings

import pytest

import headrace as hr
from headrace.compat import mxnet
from support import cli, write
from terminal import Terminal

CONTROLS = "\x1b]0;x\x07\r\n\x7f\x9b\u061c\u200e\u2028\u202e\u2066"
OBEYED = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
NAME = f"na{CONTROLS}me"
FILE = f"{NAME}\udc9b"  # with a byte that is not UTF-8


def assert_is_text(text):
    assert not OBEYED.search(text)
    assert "\\x1b" in text or "\\u001b" in text  # so it did come this way


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = write(tmp_path / FILE, [{NAME: CONTROLS}] * 3).read_bytes()
    (tmp_path / f"{FILE}-cut").write_bytes(whole[:-2])
    (tmp_path / f"{FILE}-00000-of-00002").write_bytes(whole)
    write("clash", [{NAME: 1}, {NAME: 0.5}])
    hr.convert(FILE, "a.hrp", schema={NAME: hr.Feature("string")})
    (tmp_path / "images" / FILE).mkdir(parents=True)
    (tmp_path / "images" / FILE / "a.png").write_bytes(b"x")
    (tmp_path / "a.lst").write_text("0\t\x1b\x9b\u202e\ta.png\n")
    (tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({NAME: x}) + "\n" for x in (CONTROLS, 2**70))
    )
    (tmp_path / "a.npy").write_bytes(
        b"\x93NUMPY\1\0\x36\0" + b"{'descr': '\x1b', 'fortran_order': False, 'shape': ()}".ljust(54)
    )
    (tmp_path / "tfds").mkdir()
    info = {"name": NAME, "splits": [{"name": NAME + n, "shardLengths": ["1"]} for n in "12"]}
    (tmp_path / "tfds/dataset_info.json").write_text(json.dumps(info))
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["info", FILE],
        ["info", "a.hrp"],
        ["info", "a.hrp", "--json"],
        ["info", "images"],
        ["info", "images", "--json"],
        ["info", "clash"],
        ["info", "a.lst"],
        ["info", "tfds"],
        ["info", f"{FILE}-absent"],
        ["info", f"{FILE}-cut"],
        ["info", f"{FILE}-cut", "--on-damage", "skip"],
        ["info", "*-of-00002"],
        ["cat", FILE],
        ["cat", "a.hrp"],
        ["cat", FILE, "--columns", "name"],
        ["cat", FILE, "--on-damage", FILE],
        ["index", FILE],
        ["convert", FILE, "-o", "a.bin"],
        ["convert", FILE, "-o", f"{FILE}/a.hrp"],
        ["convert", "a.jsonl", "-o", "b.hrp"],
        ["convert", "a.npy", "-o", "b.hrp"],
        ["report", FILE, "-o", FILE],
        ["verify", f"{FILE}-cut"],
        ["verify", f"{FILE}-cut", "--json"],
        ["repair", f"{FILE}-cut", "-o", f"{FILE}.tfrecord"],
        [FILE],
    ],
    ids=lambda arguments: ascii(" ".join(arguments).replace(FILE, "FILE")),
)
def test_no_command_passes_a_control_character_to_the_terminal(folder, arguments):
    command = [sys.executable, "-m", "headrace", *arguments]
    with Terminal(command, env={"HEADRACE_PROGRESS": "0"}) as terminal:
        assert terminal.finish() in (0, 1, 2)
    assert "\ufffd" not in terminal.text
    assert_is_text(terminal.text.replace("\r\n", "\n"))


def test_escaped_json_reads_back_as_it_was(folder):
    assert json.loads(cli("cat", "a.hrp", "--head", 1).stdout) == {NAME: CONTROLS}


def test_other_text_is_left_alone(tmp_path):
    name = "größe_名前_עברית"
    path = write(tmp_path / name, [{name: name}])
    assert name in cli("info", path).stdout
    assert cli("cat", path).stdout.count(name) == 2
    assert f"{name}x: No such file" in cli("info", f"{path}x").stderr


@pytest.mark.parametrize(
    "fail",
    [
        lambda: hr.open(f"{FILE}-absent"),
        lambda: len(hr.open(f"{FILE}-cut")),
        lambda: hr.open("*-of-00002"),
        lambda: hr.open("clash").schema,
        lambda: hr.open("a.lst"),
        lambda: hr.open("tfds"),
        lambda: hr.open(FILE).take([0])["name"],
        lambda: hr.open(FILE).windows(NAME, 2),
        lambda: hr.open(FILE, schema={NAME: hr.Feature("int64")})[0],
        lambda: hr.RecordWriter("b").__enter__().write({NAME: object()}),
        lambda: hr.VarLenArray.open(FILE),
        lambda: hr.nd4j.load(FILE),
        lambda: mxnet.MXRecordIO(FILE, "r").write(b""),
    ],
)
def test_nor_does_an_error_or_a_warning_in_python(folder, fail):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.filterwarnings("ignore", ".*never closed")
        try:
            fail()
        except Exception as error:
            assert_is_text("".join(traceback.format_exception_only(error)))
        else:
            pytest.fail("it raised nothing")


def test_nor_does_a_repr(folder):
    dataset = hr.open("a.hrp")
    with hr.VarLenArray("int32", memory=f"./{FILE}.rows") as array:
        damage = hr.open(f"{FILE}-cut", on_damage="skip").damage
        for value in (dataset, dataset.schema, dataset[0], dataset.take([0]), damage, array):
            assert_is_text(repr(value))
