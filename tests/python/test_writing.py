"""RecordWriter and convert."""

import subprocess
import sys

import numpy as np
import pytest

import headrace as hr
from support import rows, run_python, write


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, 1),
        (np.uint8(200), 200),
        (0.1, float(np.float32(0.1))),
        ("é", "é".encode()),
        (bytearray(b"ab"), b"ab"),
        ((1, 2.5), [1.0, 2.5]),
        ([np.int16(1), np.bool_(True)], [1, 1]),
        (np.array([0.5, 2.0]), [0.5, 2.0]),
        (np.arange(6, dtype=">u2").reshape(2, 3).T, [0, 3, 1, 4, 2, 5]),
        (np.array([1.5, 2], "f2"), [1.5, 2.0]),
        (np.array(["a", "bc"]), [b"a", b"bc"]),
    ],
)
def test_a_dicts_values_become_features(tmp_path, value, expected):
    assert repr(rows(hr.open(write(tmp_path / "a", [{"x": value}])))) == repr([{"x": expected}])


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (np.array([0.1]), hr.DataError),
        (np.array([2**63], "u8"), hr.DataError),
        (2**63, hr.DataError),
        (1e300, hr.DataError),
        ([0.5, 2**24 + 1], hr.DataError),
        ([1, b"a"], TypeError),
        ([[1], [2]], TypeError),
        ([1, None], TypeError),
        ({"y": 1}, TypeError),
        (1j, TypeError),
        (np.datetime64("2020-01-01"), TypeError),
        (np.array(["2020-01-01"], "M8[ns]"), TypeError),
        (np.ma.masked_array([1, 2], [True, False]), TypeError),
    ],
)
def test_a_value_that_would_change_is_refused_and_the_writer_goes_on(tmp_path, value, error):
    with hr.RecordWriter(tmp_path / "a") as writer:
        with pytest.raises(error, match='feature "x"'):
            writer.write({"before": 1, "x": value})
        writer.write({"after": 2})
    assert rows(hr.open(tmp_path / "a")) == [{"after": 2}]


def test_an_empty_list_takes_its_features_kind(tmp_path):
    records = [{"x": [0.5], "y": []}, {"x": [], "y": [1]}]
    assert rows(hr.open(write(tmp_path / "a", records))) == records
    with pytest.raises(ValueError, match="earlier empty lists were written as int64"):
        write(tmp_path / "b", [{"x": []}, {"x": [0.5]}])


def test_an_exception_in_the_block_leaves_the_earlier_file(tmp_path):
    path = write(tmp_path / "a", [b"earlier"])
    with pytest.raises(TypeError):
        write(path, [b"new", 5])
    assert (list(hr.records(path)), list(tmp_path.iterdir())) == ([b"earlier"], [path])


def test_a_writer_that_is_never_closed_says_so(tmp_path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        hr.RecordWriter(tmp_path / "a").write(b"lost")
    assert not list(tmp_path.iterdir())


def test_a_closed_writer_refuses_more(tmp_path):
    with hr.RecordWriter(tmp_path / "a") as writer:
        writer.close()
    with pytest.raises(ValueError, match="closed"):
        writer.write(b"")


@pytest.mark.parametrize("name", ["out.hrp", "out.tfrecord", "out.jsonl"])
def test_a_failed_write_leaves_nothing(tmp_path, name):
    source = write(tmp_path / "a", ({"x": np.random.default_rng(i).bytes(999)} for i in range(999)))
    code = """if True:
        import resource, sys, headrace as hr
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        try: hr.convert(sys.argv[1], sys.argv[2])
        except OSError as error: print(error.strerror, error.filename)"""
    assert run_python(code, source, tmp_path / name) == f"File too large {tmp_path / name}\n"
    assert list(tmp_path.iterdir()) == [source]


def test_convert_picks_casts_shards_and_shuffles(tmp_path):
    source = hr.open(write(tmp_path / "a", ({"id": i, "other": 0} for i in range(12))))[2:]
    schema = {"id": hr.Feature("uint8")}
    paths = hr.convert(source, tmp_path / "b.HRP", schema=schema, shards=3, shuffle=True, seed=4)
    assert [path.name for path in paths] == [f"b-0000{i}-of-00003.HRP" for i in range(3)]
    assert [len(hr.open(path)) for path in paths] == [4, 3, 3]
    assert hr.open(paths).schema == schema
    expected = source.batches(10, shuffle=True, seed=4)[0]["id"].tolist()
    assert [row["id"] for row in hr.open(paths)] == expected
    (path,) = hr.convert(source, tmp_path / "c", format="tfrecord", columns=["other"])
    assert rows(hr.open(path)) == [{"other": 0}] * 10


def test_a_data_set_with_no_rows_keeps_its_schema_in_a_pack(tmp_path):
    source = hr.open(write(tmp_path / "a", [{"x": [1.0, 2.0]}]))
    pack = hr.open(hr.convert(source[:0], tmp_path / "b.hrp"))
    assert (len(pack), pack.schema, list(pack.batches(4, shuffle=True))) == (0, source.schema, [])


def test_unparsed_records_come_back_from_a_pack_as_they_were(tmp_path):
    source = write(tmp_path / "a", [b"\xff", b""])
    (back,) = hr.convert(hr.convert(source, tmp_path / "b.hrp"), tmp_path / "c.tfrecord")
    assert back.read_bytes() == source.read_bytes()


def test_a_replaced_file_keeps_its_mode(tmp_path):
    write(tmp_path / "a", []).chmod(0o600)
    assert write(tmp_path / "a", [b""]).stat().st_mode & 0o777 == 0o600


def test_standard_output_that_leads_to_a_file_is_appended_to(tmp_path):
    (tmp_path / "all").write_text("earlier\n")
    arguments = ["convert", write(tmp_path / "a", [{"x": 1}]), "--format=jsonl", "-o/dev/stdout"]
    with (tmp_path / "all").open("a") as out:
        subprocess.check_call([sys.executable, "-m", "headrace", *arguments], stdout=out)
    assert (tmp_path / "all").read_text() == 'earlier\n{"x":1}\n'


def test_a_bfloat16_array_is_written_as_floats(tmp_path):
    schema = {"x": hr.Feature("bfloat16", (2,))}
    row = hr.open(write(tmp_path / "a", [{"x": [1.0, 2.5]}]), schema=schema)[0]
    assert rows(hr.open(write(tmp_path / "b", [row]))) == [{"x": [1.0, 2.5]}]


def test_a_new_schema_keeps_the_defaults(tmp_path):
    source = hr.open(write(tmp_path / "a", [{"x": 1}, {}]), defaults={"x": 5})
    paths = hr.convert(source, tmp_path / "b.hrp", schema={"x": hr.Feature("uint8")})
    assert rows(hr.open(paths)) == [{"x": 1}, {"x": 5}]


def test_examples_that_end_up_raw_and_leftover_shards_are_warned_of(tmp_path):
    source = write(tmp_path / "a", [{"x": 1}, b"\xff"])
    with pytest.warns(UserWarning, match="read as raw bytes"):
        paths = hr.convert(source, tmp_path / "b.hrp", shards=2)
    (tmp_path / "b-00000-of-00001.hrp").write_bytes(paths[0].read_bytes())
    with pytest.warns(UserWarning, match="two counts"):
        hr.open(tmp_path / "b-*")


def test_a_url_that_fsspec_would_take_for_a_glob_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cannot write to a URL that has"):
        hr.convert([{"x": 1}], f"memory://{tmp_path.name}/x?.hrp")


@pytest.mark.parametrize("name", ["x.hrp", "x.PARQUET", "x.jsonl.gz", "x.bin", "x.npy"])
def test_a_record_writer_warns_of_a_name_that_promises_another_format(tmp_path, name):
    with pytest.warns(UserWarning, match="writes a TFRecord there; use headrace.convert"):
        write(tmp_path / name, [b"a"])
    write(tmp_path / name, [b"b"], format="tfrecord")
    assert list(hr.records(tmp_path / name)) == [b"b"]
