"""What writers do to the files around them. tests/cpp/writer_faults_test.cc fails each call."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import headrace as hr
from headrace.compat import mxnet as mx
from support import cli, open_outputs, rows, run_python, write


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def tokens(path, first=0, count=6):
    return write(path, ({"tokens": [first + i] * 2} for i in range(count)))


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    random = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("large") / "a.tfrecord"
    return write(path, ({"x": random.bytes(4000)} for _ in range(10_000)))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(("shards", "begun"), [(1, 1), (8, 1), (8, 3)])
def test_a_convert_that_is_killed_leaves_the_folder_as_it_was(
    tmp_path, out, large, stop, shards, begun
):
    hr.convert(tokens(tmp_path / "earlier"), out / "a.gz", shards=shards)
    before = contents(out)
    arguments = ["convert", large, "-o", out / "a.gz", f"--shards={shards}"]
    with subprocess.Popen([sys.executable, "-m", "headrace", *arguments]) as process:
        while open_outputs(process, out) < begun:
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(stop)
    assert (process.returncode, contents(out)) == (-stop, before)


@pytest.mark.parametrize("extension", [".hrp", ".tfrecord.gz", ".rec", ".bin"])
def test_shards_replace_those_of_another_count_and_nothing_else(tmp_path, out, extension):
    source = tokens(tmp_path / "source")
    kept = [f"a{extension}", f"ba-00000-of-00002{extension}", "a-00000-of-00002.other"]
    hr.convert(source, out / f"a{extension}", shards=3)
    expected = set(contents(out)) | set(kept)
    for path in out.iterdir():
        path.unlink()
    for name in kept:
        (out / name).write_text("other")
    for shards in (5, 2, 3):
        hr.convert(source, out / f"a{extension}", shards=shards)
    assert set(contents(out)) == expected
    assert len(hr.open(out / f"a-*{extension}")) == 6


def test_shards_that_are_being_read_are_not_replaced(tmp_path, out):
    paths = hr.convert(tokens(tmp_path / "source"), out / "a.hrp", shards=2)
    before = contents(out)
    for shards in (2, 3):
        with pytest.raises(ValueError, match=r"a-00000-of-00002\.hrp is an input"):
            hr.convert(paths, out / "a.hrp", shards=shards)
    assert contents(out) == before
    assert len(hr.open(hr.convert(paths, out / "a.hrp"))) == 6


def test_readers_see_one_version_while_two_writers_replace_a_set(tmp_path, out):
    sources = [hr.open(tokens(tmp_path / str(first), first)) for first in (0, 10)]
    hr.convert(sources[0], out / "a.hrp", shards=6)

    def rewrite(source):
        for _ in range(15):
            hr.convert(source, out / "a.hrp", shards=6)

    writers = [threading.Thread(target=rewrite, args=[source]) for source in sources]
    for writer in writers:
        writer.start()
    versions = [rows(source) for source in sources]
    while any(writer.is_alive() for writer in writers):
        try:
            found = rows(hr.open(out / "a@6.hrp"))
        except (hr.DataError, FileNotFoundError):
            continue
        assert found in versions
    assert rows(hr.open(out)) in versions
    assert len(contents(out)) == 6


@pytest.mark.parametrize("alias", [None, os.symlink, os.link])
@pytest.mark.parametrize("name", ["a.rec", "a.idx", "a.rec.hri", "b.bin", "b.idx"])
def test_no_input_of_a_mix_is_overwritten_under_any_name(tmp_path, out, name, alias):
    source = tokens(tmp_path / "source")
    hr.convert(source, out / "a.rec")
    hr.convert(source, out / "b.bin")
    assert cli("index", out / "a.rec").returncode == 0
    schema = {"tokens": hr.Feature("int64", (None,))}
    parts = [hr.open(path, schema=schema) for path in (source, out / "a.rec", out / "b.bin")]
    before, target = contents(out), out / name
    if alias:
        alias(out / name, target := tmp_path / "alias")
    with pytest.raises(ValueError, match="is an input"):
        hr.convert(hr.mix(parts, [1, 1, 1])[1:], target, format="pack")
    assert contents(out) == before


def test_an_index_is_not_written_over_its_own_data(tmp_path):
    path = tokens(tmp_path / "a.tfrecord")
    before = path.read_bytes()
    for ending, flags in [(".hri", []), (".idx", ["--dali"])]:
        os.symlink(path, f"{path}{ending}")
        assert "is an input" in cli("index", path, *flags).stderr
        os.unlink(f"{path}{ending}")
    with pytest.raises(ValueError, match="would be written twice"):
        hr.convert(path, tmp_path / "b.idx", format="recordio")
    assert contents(tmp_path) == {"a.tfrecord": before}


@pytest.mark.parametrize("atomic", [True, False])
@pytest.mark.parametrize(("name", "flag"), [("a.rec", "--mxnet"), ("a.tfrecord", "--dali")])
def test_a_replaced_file_loses_the_index_that_other_tools_keep(out, name, flag, atomic):
    path = write(out / name, [b"old", b"older"])
    assert cli("index", flag, path).returncode == 0
    write(path, [b"new"], atomic=atomic)
    assert os.listdir(out) == [name]


@pytest.mark.parametrize("atomic", [True, False])
def test_a_file_replaced_through_a_link_loses_the_indexes_of_both_names(tmp_path, out, atomic):
    link = tmp_path / "link.tfrecord"
    link.symlink_to(write(out / "a.tfrecord", [b"old", b"older"]))
    for path in link, out / "a.tfrecord":
        assert cli("index", path).returncode == cli("index", "--dali", path).returncode == 0
    write(link, [b"new"], atomic=atomic)
    assert (os.listdir(out), list(tmp_path.glob("link.*"))) == (["a.tfrecord"], [link])


@pytest.mark.parametrize(
    ("source", "target"), [("t.tfrecord.rec", "t.tfrecord"), ("x.recordio", "x.rec")]
)
def test_the_idx_of_another_file_stays(out, source, target):
    write(out / source, [{"id": 1}], format="recordio")
    index = (out / source).with_suffix(".idx")
    index.write_text("7\t0\n")
    hr.convert(out / source, write(out / target, [b"old"], format="tfrecord"), format="tfrecord")
    write(out / target, [b"new"], format="tfrecord")
    assert index.read_text() == "7\t0\n"


def test_an_inputs_idx_is_not_taken_for_the_outputs(out):
    write(out / "x.data", [{"id": 1}], format="recordio")
    write(out / "x.rec", [b"old"])
    (out / "x.idx").write_text("7\t0\n")
    before = contents(out)
    with pytest.raises(ValueError, match=r"x\.idx is an input"):
        hr.convert(out / "x.data", out / "x.rec", format="tfrecord")
    assert contents(out) == before


def test_an_idx_that_is_written_beside_the_new_file_or_is_megatrons_stays(out):
    path, index = write(out / "a.rec", [b"old"]), out / "a.idx"
    index.write_text("0\t0\n")
    with index.open("w") as file:
        write(path, [b"new"])
        file.write("7\t0\n")
    assert index.read_text() == "7\t0\n"
    with hr.RecordWriter(path) as writer:
        writer.write(b"newer")
        index.write_text("88\t0\n")
    assert index.read_text() == "88\t0\n"
    index.unlink()
    hr.convert([{"tokens": [1]}], out / "a.bin")
    write(path, [b"newest"])
    assert len(hr.open(out / "a.bin")) == 1


def test_a_file_with_the_longest_name_is_replaced(tmp_path):
    for record in (b"earlier", b"new"):
        assert list(hr.records(write(tmp_path / ("é" * 127), [record]))) == [record]


def test_many_shards_need_few_descriptors(tmp_path, out):
    code = """if True:
        import resource, sys, headrace as hr
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        hr.convert(sys.argv[1], sys.argv[2], shards=40)"""
    run_python(code, tokens(tmp_path / "source", count=40), out / "a.rec")
    assert (len(contents(out)), len(hr.open(out))) == (80, 40)


@pytest.mark.parametrize(
    ("ending", "keys"), [("", [2]), ("del writer", [2]), ("writer.close(); 1/0", [2]), ("1/0", [1])]
)
def test_an_mxnet_pair_is_kept_unless_its_script_fails(out, ending, keys):
    paths = out / "a.idx", out / "a.rec"
    with mx.MXIndexedRecordIO(*paths, "w") as writer:
        writer.write_idx(1, b"1")
    with pytest.raises(TypeError), mx.MXIndexedRecordIO(*paths, "w") as writer:
        writer.write_idx(3, "not bytes")
    code = f"""if True:
        import sys; from headrace.compat import mxnet
        writer = mxnet.MXIndexedRecordIO(*sys.argv[1:], "w")
        writer.write_idx(2, b"2")
        {ending}"""
    result = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert ("a.rec was kept, but may not be whole" in result.stderr) == ("1/0" not in ending)
    reader = mx.MXIndexedRecordIO(*paths, "r")
    assert (reader.keys, reader.read(), len(contents(out))) == (keys, b"%d" % keys[0], 2)


@pytest.mark.parametrize("entry", ["../secret.jpg", "in/../../secret.jpg", "{}/secret.jpg"])
def test_a_list_names_no_image_outside_its_root(tmp_path, out, entry):
    (tmp_path / "secret.jpg").write_bytes(b"secret")
    (out / "a.lst").write_text(f"0\t1\t{entry.format(tmp_path)}\n")
    with pytest.raises(hr.DataError, match=r"a\.lst: line 1: .* leads outside the folder"):
        hr.open(out / "a.lst")
    if entry.startswith("{}"):
        for root in (tmp_path, "/"):
            assert hr.open(out / "a.lst", image_root=root)[0]["image"] == b"secret"


@pytest.mark.parametrize("cut", ["a.hrp", "a.bin", "a.idx", "a.tfrecord", "a.tfrecord.hri"])
def test_with_no_mapping_a_file_that_shrinks_is_an_error(tmp_path, out, cut):
    random = np.random.default_rng(0)
    source = write(tmp_path / "a", ({"tokens": random.integers(9999, size=9)} for _ in range(9999)))
    (path,) = hr.convert(source, out / cut.removesuffix(".hri").replace(".idx", ".bin"))
    if cut.endswith(".hri"):
        assert cli("index", path).returncode == 0
    assert (out / cut).stat().st_size > 32 << 10  # or else it would be copied, not mapped
    code = """if True:
        import os, pickle, sys, headrace as hr
        dataset = pickle.loads(pickle.dumps(hr.open(sys.argv[1], mmap=False)))
        dataset[0]
        os.truncate(sys.argv[2], 100)
        try: dataset[-1]
        except hr.DataError as error: print(error)"""
    assert f"{cut}: " in run_python(code, path, out / cut)


def test_the_command_line_reads_a_pack_with_no_mapping(tmp_path):
    (path,) = hr.convert(tokens(tmp_path / "a"), tmp_path / "a.hrp")
    assert cli("cat", path, "--no-mmap", "--head=1").stdout == '{"tokens":[0,0]}\n'
