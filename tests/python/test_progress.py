"""Progress bars and Ctrl-C, on a real terminal."""

import gzip
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import write
from terminal import ERASE, Terminal

BARE = [Path(__file__).parents[2] / "build/release/headrace"]
PACKAGED = [Path(sys.executable).with_name("headrace")]
BAR = r"\r{} \[[= ]+\] +\d+%  .+ of .+  .+/s  .+ left\x1b\[K"


def python(code):
    return [sys.executable, "-c", f"import headrace as hr\n{code}"]


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A file that takes minutes to read: it inflates to 100 GB."""
    folder = tmp_path_factory.mktemp("endless")
    member = gzip.compress(write(folder / "a", [{"x": bytes(100_000)}] * 100).read_bytes())
    (folder / "a.gz").write_bytes(member * 10_000)
    return folder / "a.gz"


@pytest.fixture
def work(tmp_path, endless):
    """A folder with that file, a small one, and an output that must stay as it is."""
    (tmp_path / "big.gz").symlink_to(endless)
    write(tmp_path / "small", ({"ids": np.arange(row, row + 500)} for row in range(100)))
    (tmp_path / "out.hrp").write_text("earlier")
    return tmp_path


def contents(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.iterdir()}


def stop_at_the_bar(command, label, work, cache):
    before = contents(work, cache)
    with Terminal(command, cwd=work) as terminal:
        terminal.wait_for(BAR.format(label))
        terminal.press_ctrl_c()
        assert terminal.finish() == -signal.SIGINT
    assert contents(work, cache) == before
    return terminal.text


@pytest.mark.parametrize("program", [BARE, PACKAGED], ids=["bare", "packaged"])
@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ("info big.gz", "indexing"),
        ("index big.gz", "indexing"),
        ("convert big.gz -o out.hrp", "indexing"),
        ("convert big.gz -o out.tfrecord.gz", "converting"),
        ("report big.gz -o out.html", "indexing"),
        ("verify big.gz", "verifying"),
        ("repair big.gz -o out.tfrecord.gz", "indexing"),
    ],
)
def test_long_commands_show_a_bar_and_ctrl_c_leaves_nothing(program, arguments, label, work, cache):
    assert stop_at_the_bar([*program, *arguments.split()], label, work, cache).endswith(ERASE)


MANY = "hr.mix([hr.open('small')], [1], length=10**8)"


@pytest.mark.parametrize(
    ("code", "label"),
    [
        ("len(hr.open('big.gz'))", "indexing"),
        (f"hr.convert({MANY}, 'out.hrp', shards=10**4)", "converting"),
        (f"{MANY}.cache('ram')", "caching"),
        (f"{MANY}.cache('./cache.hrp')", "caching"),
        (f"len({MANY}.windows('ids', 9))", "measuring"),
    ],
)
def test_so_do_long_calls_in_python(code, label, work, cache):
    write(work / "small", ({"ids": np.arange(500 + row)} for row in range(100)))
    assert len(hr.open(work / "small")) == 100
    text = stop_at_the_bar(python(code), label, work, cache)
    assert f"{ERASE}Traceback" in text
    assert text.rstrip().endswith("KeyboardInterrupt")


ENDLESS_ARROW = """
import itertools, pyarrow as pa
batch = pa.record_batch({"x": [0] * 100})
stream = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
hr.convert(stream, "out.hrp")
"""


def test_a_stream_of_unknown_length_shows_its_rows_so_far(work):
    with Terminal(python(ENDLESS_ARROW), cwd=work) as terminal:
        terminal.wait_for(r"\rreading .*[1-9].* rows")
        terminal.press_ctrl_c()
        assert terminal.finish() == -signal.SIGINT
    assert (work / "out.hrp").read_text() == "earlier"


def held_up(command, work, **options):
    """Runs a conversion into a pipe that stays full for a second, and gives the screen's text."""
    write(work / "rows", [{"x": b"x" * 1000}] * 5000)
    os.mkfifo(work / "out.jsonl")
    with Terminal(command, cwd=work, **options) as terminal, open(work / "out.jsonl", "rb") as pipe:
        assert pipe.read(1) == b"{"
        time.sleep(1)
        assert pipe.read().count(b"\n") == 5000
        assert terminal.finish() == 0
    return terminal.text


COMMAND = [*PACKAGED, "convert", "rows", "-o", "out.jsonl"]
CALL = "hr.convert('rows', 'out.jsonl')"


@pytest.mark.parametrize("columns", [20, 80, 200])
def test_a_bar_fits_its_line_and_is_gone_at_the_end(tmp_path, columns):
    text = held_up(COMMAND, tmp_path, columns=columns)
    lines = re.findall(r"\r(.*?)\x1b\[K", text)
    assert lines[0].startswith("converting")
    assert lines[-1] == ""
    assert max(map(len, lines)) < columns
    assert "\n" not in text


@pytest.mark.parametrize(
    ("command", "environment"),
    [
        ([*COMMAND, "--no-progress"], {}),
        (COMMAND, {"HEADRACE_PROGRESS": "0"}),
        (COMMAND, {"TERM": "dumb"}),
        (["sh", "-mc", '"$@" & wait $!', "sh", *COMMAND], {}),
        (python(f"import os; os.environ['HEADRACE_PROGRESS'] = '0'; {CALL}"), {}),
        (python(f"import io, sys; sys.stderr = io.StringIO(); {CALL}"), {}),
        (python(CALL), {"LOCAL_RANK": "1"}),
    ],
    ids=["flag", "variable", "dumb", "background", "os.environ", "sys.stderr", "rank"],
)
def test_no_bar_is_drawn_where_it_is_not_wanted(tmp_path, command, environment):
    assert "converting" not in held_up(command, tmp_path, env=environment)


@pytest.mark.parametrize("command", [COMMAND, python(CALL)], ids=["command", "python"])
def test_a_log_gets_no_bar(tmp_path, command):
    with open(tmp_path / "log", "wb") as log:
        assert held_up(command, tmp_path, stderr=log) == ""
    assert (tmp_path / "log").read_bytes() == b""


def test_ctrl_c_stops_cat_while_its_reader_is_stalled(work):
    with Terminal([*BARE, "cat", "big.gz"], cwd=work, stdout=subprocess.PIPE) as terminal:
        assert terminal.process.stdout.read(1) == b"{"
        terminal.press_ctrl_c()
        assert terminal.finish() == -signal.SIGINT
