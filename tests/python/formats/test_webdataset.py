"""Tar shards that Python's tarfile wrote. tests/peers has the webdataset library itself."""

import gzip
import io
import json
import pickle
import random
import tarfile

import numpy as np
import pytest

import headrace as hr
from support import cli, rows

FORMS = {"ustar": tarfile.USTAR_FORMAT, "gnu": tarfile.GNU_FORMAT, "pax": tarfile.PAX_FORMAT}


def archive(members, form="gnu"):
    """Members are names with their bytes, or with a type that has none."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=FORMS[form]) as tar:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.mtime = 1.5 if form == "pax" else 1
            if isinstance(content, tuple):
                info.type, content = content[0], b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()


def samples(count, first=0, folder="", size=700):
    blobs = random.Random(first)
    return [
        {"__key__": f"{folder}{i:04}", "bin": blobs.randbytes(blobs.randrange(size)), "cls": i}
        for i in range(first, first + count)
    ]


def shard(written, form="gnu"):
    members = [
        (f"{row['__key__']}.{field}", value if field == "bin" else str(value).encode())
        for row in written
        for field, value in row.items()
        if field != "__key__"
    ]
    return archive(members, form)


@pytest.fixture
def opened(tmp_path):
    def run(content, name="a.tar", **options):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).write_bytes(content)
        return hr.open(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_header_gives_the_same_rows_and_fingerprint(opened, form, compress):
    written = samples(30, folder="hb" + "é" * 40 + "/" + "d.e" * 20 + "/")
    dataset = opened(compress(shard(written, form)))
    assert rows(dataset) == written
    assert rows(dataset.select([29, 3, 17])) == [written[i] for i in (29, 3, 17)]
    plain = opened(shard(written), "b.tar")
    assert dataset.batches(4).state_dict() == plain.batches(4).state_dict()


def test_fields_have_the_types_that_their_names_say_and_may_be_missing(opened):
    dataset = opened(
        archive(
            [
                ("d", (tarfile.DIRTYPE,)),
                ("d/a.CLS", b" +7\n"),
                ("d/._a.cls", b"resource fork"),
                ("__meta__/x.json", b"?"),
                ("d/a.seg.txt", "é\n".encode()),
                ("d/a.json", b'{"x": [NaN, null]}'),
                ("d/b.cls", b"-1"),
                ("d/b.pkl", pickle.dumps(1)),
            ]
        )
    )
    assert {name: (kind.dtype, kind.nullable) for name, kind in dataset.schema.items()} == {
        "__key__": ("string", False),
        "cls": ("int64", False),
        "json": ("json", True),
        "pkl": ("bytes", True),
        "seg.txt": ("string", True),
    }
    assert repr([list(row.values()) for row in rows(dataset)]) == repr(
        [["d/a", 7, {"x": [np.nan, None]}, None, "é\n"], ["d/b", -1, None, pickle.dumps(1), None]]
    )


@pytest.mark.parametrize(
    ("members", "warning"),
    [
        ([("a.cls", b"1"), ("b.cls", b"cat")], r'"cls" is read as bytes because of .*record 1'),
        ([("a.txt", b"\xff")], '"txt" is read as bytes'),
        ([("a.json", b"{")], '"json" is read as bytes'),
        ([("a.jpg", b""), ("a.png", (tarfile.LNKTYPE,)), ("README", b"")], '2 members.*"a.png"'),
        ([("a.jpg", b""), ("b.jpg", b""), ("a.cls", b"1"), ("b.cls", b"1")], "--sort=name"),
    ],
)
def test_what_may_not_be_read_as_it_was_meant_is_warned_of(opened, members, warning):
    with pytest.warns(UserWarning, match=warning):
        assert opened(archive(members)).schema


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ([("a.jpg", b""), ("a.JPG", b"")], 'the sample "a" has the field "jpg" twice'),
        ([("a.jpg", (tarfile.GNUTYPE_SPARSE,))], "a sparse file"),
    ],
)
def test_what_is_no_sample_is_refused(opened, members, problem):
    with pytest.raises(hr.DataError, match=problem):
        len(opened(archive(members)))


def test_joined_archives_are_all_read_and_each_starts_a_sample(opened):
    first, second = samples(3), samples(4, 2)
    empty, folder = archive([]), archive([("d", (tarfile.DIRTYPE,))])
    joined = empty + shard(first) + empty + shard(second, "pax") + folder
    for content in (joined, gzip.compress(joined)):
        dataset = opened(content)
        assert rows(dataset) == first + second
        assert [row for piece in dataset.splits(3) for row in rows(piece)] == first + second
    assert len(opened(empty)) == len(opened(folder)) == len(opened(gzip.compress(empty))) == 0


def test_an_archive_may_end_with_little_padding_or_much(opened):
    written = [{"__key__": "a", "cls": 1}]
    members = shard(written)[:1024]
    for size in (2048, 1 << 16, 1 << 20):
        assert rows(opened(members.ljust(size, b"\0"))) == written


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_a_large_shard_is_indexed_in_ranges_and_split_for_other_processes(opened, form):
    written = samples(300, size=150_000)
    written[100]["bin"] = shard(samples(3000, 5000, size=5000))  # which looks like more samples
    dataset = opened(shard(written, form), threads=2)
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in dataset.splits(5)]
    assert [row for piece in pieces for row in rows(piece)] == written


def test_reading_in_order_with_a_schema_needs_no_index(opened, cache):
    dataset = opened(shard(samples(10)), schema={"cls": hr.Feature("uint8")})
    assert [batch["cls"].tolist() for batch in dataset.batches(6)] == [[*range(6)], [6, 7, 8, 9]]
    assert not list(cache.iterdir())


def damaged_copies(whole):
    with tarfile.open(fileobj=io.BytesIO(whole)) as members:
        headers = [member.offset for member in members]
    end = len(whole.rstrip(b"\0"))
    for size in [*range(0, end + 1024, 128), 1]:
        yield whole[:size]
    for at in headers:
        for place in (3, 130, 150, 400):
            yield whole[: at + place] + bytes([whole[at + place] ^ 1]) + whole[at + place + 1 :]
        yield whole[:at] + bytes(512) + whole[at + 512 :]
        yield whole[: at + 9] + whole[at + 20 :]
    yield whole[: headers[2]] + bytes(headers[6] - headers[2]) + whole[headers[6] :]


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_a_cut_or_a_bad_header_is_an_error_and_skipping_keeps_only_whole_samples(opened, form):
    written = samples(6)
    whole = shard(written, form)
    for content in damaged_copies(whole):
        with pytest.raises(hr.DataError, match=r"a\.tar: "):
            len(opened(content))
        kept = opened(content, on_damage="skip")
        assert kept.damage
        assert all(row in written for row in rows(kept))
        assert len(kept) >= (2 if len(content) > len(whole) - 20 else 0)


def test_zeros_that_pass_for_an_end_but_run_into_data_cost_the_sample_they_began_in(opened):
    written = [(f"{i:02}.bin", bytes([i + 1]) * 1536) for i in range(20)]
    whole = archive(written)
    damaged = whole[:19_000] + bytes(30_720 - 19_000) + b"x" * 512 + whole[30_720 + 512 :]
    kept = opened(damaged, on_damage="skip")
    assert len(kept) > 10
    assert {(f"{row['__key__']}.bin", row["bin"]) for row in kept} <= set(written)


def test_a_sidecar_shows_changed_data_and_repair_keeps_the_other_samples(tmp_path):
    written = samples(5)
    path = tmp_path / "a.tar"
    path.write_bytes(shard(written))
    (tmp_path / "a.tar.idx").write_bytes(b"\1\2\3")  # as Megatron-Energon keeps one
    assert "only the structure was checked" in cli("verify", tmp_path).stdout
    assert cli("index", path).returncode == 0
    assert cli("index", "--dali", path).returncode == 2
    path.write_bytes(shard(written).replace(written[2]["bin"], written[2]["bin"][::-1]))
    with pytest.raises(hr.DataError, match=r"record 2 at byte .* has changed"):
        rows(hr.open(path))
    assert cli("verify", path).returncode == 1
    assert (
        json.loads(cli("repair", path, "-o", tmp_path / "b.tgz", "--json").stdout)["records"] == 4
    )
    assert rows(hr.open(tmp_path / "b.tgz")) == written[:2] + written[3:]


def test_braces_name_shards_and_a_folder_skips_img2datasets_files(tmp_path):
    for i in (8, 9, 10):
        (tmp_path / f"{i:03}.tar").write_bytes(shard(samples(1, i)))
        hr.convert([{"status": "failed"}], tmp_path / f"{i:03}.parquet")
        (tmp_path / f"{i:03}_stats.json").write_text('{"successes": 1}')

    def classes(pattern):
        return hr.open(f"{tmp_path}/{pattern}")["cls"].tolist()

    assert classes("") == classes("{008..010}.tar") == classes("0{0{8,9},10}.tar") == [8, 9, 10]
    assert classes("0{10..08}.tar") == [10, 9, 8]
    with pytest.raises(FileNotFoundError, match=r"011\.tar"):
        classes("{009..011}.tar")
    with pytest.raises(ValueError, match="over a million"):
        classes("{1..9999}{1..9999}.tar")
    with pytest.raises(FileNotFoundError, match="as a list"):
        classes(f"008.tar::{tmp_path}/009.tar")
    with pytest.raises(ValueError, match="never runs"):
        hr.open(f"pipe:touch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()


def test_columns_are_written_as_fields_whose_endings_say_their_types(tmp_path):
    row = {"Image": b"\xff", "label": 3, "text": "é", "box": [0.5, 1.0], "cls": 1, "gone": None}
    paths = hr.convert([row, row, row], tmp_path / "a.tar", shards=2)
    expected = {"box.json": [0.5, 1.0], "cls": 1, "image": b"\xff", "label.cls": 3, "text.txt": "é"}
    keys = ["00000_000000000", "00000_000000001", "00001_000000000"]
    assert rows(hr.open(paths)) == [{"__key__": key} | expected for key in keys]
    (again,) = hr.convert(paths[0], tmp_path / "b.tar")
    assert again.read_bytes() == paths[0].read_bytes()
    (record,) = hr.convert(paths[1], tmp_path / "c.tfrecord", columns=["cls"])
    assert rows(hr.open(record)) == [{"cls": 1}]


@pytest.mark.parametrize("size", [90, 91, 92, 100, 990, 991, 992])
def test_a_long_key_is_written_in_a_pax_header(tmp_path, size):
    key = "é" + "k" * (size - 6)
    (path,) = hr.convert([{"__key__": key, "cls": 1}], tmp_path / "a.tar")
    with tarfile.open(path) as tar:
        assert tar.getnames() == [f"{key}.cls"]


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ([{"__key__": "a.b", "x": b""}], "would not be read as the key"),
        ([{"__key__": "a", "x/y": b""}], "would not be read as the key"),
        ([{"__key__": "a", "x": b""}] * 2, "record 1: .*would join its sample"),
        ([{"x": b""}, {"x": None}], "record 1: it has no value besides its key"),
        ([{"x": b"", "X": b""}], "would both be the field"),
    ],
)
def test_rows_that_would_be_read_back_as_others_are_refused(tmp_path, written, problem):
    with pytest.raises(hr.DataError, match=problem):
        hr.convert(written, tmp_path / "a.tar")
    assert not list(tmp_path.iterdir())
