"""RecordIO, image records, InsightFace sets and image files."""

import os
import pickle
import struct

import numpy as np
import pytest

import headrace as hr
from headrace.compat import mxnet as mx
from support import cli, rows, write

MAGIC = bytes.fromhex("0a23d7ce")
SAVED_AS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last newline": str.rstrip,
}


def image(label, key, body=b"IMG"):
    return mx.pack((0, label, key, 0), body)


def write_indexed(path, records):
    writer = mx.MXIndexedRecordIO(path.with_suffix(".idx"), path, "w")
    for key, record in records.items():
        writer.write_idx(key, record)
    writer.close()
    return path


def part(flag, data):
    return MAGIC + struct.pack("<I", flag << 29 | len(data)) + data + bytes(-len(data) % 4)


def test_parts_are_joined_as_their_writer_meant(tmp_path):
    dmlc, ml_io = part(1, b"abcd") + part(3, b"x"), part(1, b"abcd") + part(2, b"e") + part(3, b"f")
    assert write(tmp_path / "a.rec", [b"abcd" + MAGIC + b"x"]).read_bytes() == dmlc
    (tmp_path / "b").write_bytes(dmlc + ml_io)
    assert list(hr.records(tmp_path / "b")) == [b"abcd" + MAGIC + b"x", b"abcdef"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_file_reads_the_same_even_if_its_writer_left_magic_words_in(tmp_path, threads):
    payloads = [bytes([255, i % 256]) * 2 * (i % 700) + part(0, b"false") for i in range(3000)]
    (tmp_path / "uncut").write_bytes(b"".join(part(0, payload) for payload in payloads))
    for path in (write(tmp_path / "a.rec", payloads), tmp_path / "uncut"):
        dataset = hr.open(path, threads=threads, payload="raw")
        assert dataset.take(range(3000))["record"].tolist() == payloads


def test_a_cut_is_an_error_except_between_records(tmp_path):
    whole = write(tmp_path / "a.rec", [b"abcde", b"abcd" + MAGIC + b"x"]).read_bytes()
    for size in set(range(1, len(whole))) - {16}:
        (tmp_path / f"{size}.rec").write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match="cut short"):
            len(hr.records(tmp_path / f"{size}.rec"))


def test_labels_are_scalars_arrays_or_ragged_and_survive_a_pack(tmp_path):
    for labels, shape in [([3, 4.5], ()), ([[1, 2], [3, 4]], (2,)), ([[1, 2], [3, 4, 5]], (None,))]:
        records = [image(label, 7 + i) for i, label in enumerate(labels)]
        dataset = hr.open(write(tmp_path / f"{shape}.rec", records))
        assert dataset.schema["label"] == hr.Feature("float32", shape)
        assert rows(dataset)[1] == {"label": labels[1], "id": 8, "id2": 0, "image": b"IMG"}
        (back,) = hr.convert(hr.convert(dataset, tmp_path / "a.hrp"), tmp_path / "back.rec")
        assert list(hr.records(back)) == records
        assert mx.MXIndexedRecordIO(tmp_path / "back.idx", back, "r").keys == [7, 8]


def test_a_label_that_float32_would_change_is_refused(tmp_path):
    for label in (16_777_217, 16_777_217.0, [1, 16_777_217]):
        with pytest.raises(hr.DataError, match="16777217"):
            image(label, 0)
    with pytest.raises(hr.DataError, match=r"record 0: a label does not fit.*16777217"):
        hr.convert([{"label": 16_777_217, "image": b""}], tmp_path / "a.rec")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "order", [[1, 2, 3, 4, 0, 5, 6], [1, 2, 3, 4, 5, 6, 0], range(7), [1, 2, 3, 4]]
)
@pytest.mark.parametrize("aligned", [False, True])
def test_an_insightface_set_has_a_row_for_each_image(tmp_path, order, aligned):
    records = {i: image([(i - 1) // 2, 1] if aligned else (i - 1) // 2, i) for i in (1, 2, 3, 4)}
    records |= {0: image([5, 7], 0, b""), 5: image([1, 3], 5, b""), 6: image([3, 5], 6, b"")}
    path = write_indexed(tmp_path / "train.rec", {key: records[key] for key in order})
    if len(order) == 4:
        (tmp_path / "property").write_text("2,112,112")
    (tmp_path / "lfw.bin").write_bytes(pickle.dumps([]))
    dataset = hr.open(tmp_path)
    assert (len(dataset), len(hr.records(path))) == (4, len(order))
    assert dataset.schema["label"] == hr.Feature("int64")
    assert [(row["id"], row["label"]) for row in dataset] == [(1, 0), (2, 0), (3, 1), (4, 1)]
    pieces = pickle.loads(pickle.dumps(dataset.splits(3)))
    assert [row for piece in pieces for row in rows(piece)] == rows(dataset)
    assert rows(hr.open(path, schema=dataset.schema)) == rows(dataset)
    assert len(cli("cat", path).stdout.splitlines()) == 4


def test_an_insightface_header_that_counts_other_images_is_a_warning_and_no_row(tmp_path):
    dataset = hr.open(write(tmp_path / "a.rec", [image(0, 1), image([7, 9], 0, b"")]))
    with pytest.warns(UserWarning, match="no header gives the number of images"):
        assert (dataset.schema["label"].dtype, len(dataset)) == ("int64", 1)


def test_skipping_drops_a_record_whose_length_swallowed_others(tmp_path):
    payloads = [bytes([255 - i]) * 32 for i in range(10)]
    data = bytearray(write(tmp_path / "a.rec", payloads).read_bytes())
    data[44] ^= 0x80
    (tmp_path / "a.rec").write_bytes(data)
    assert list(hr.records(tmp_path / "a.rec", on_damage="skip")) == payloads[:1] + payloads[2:]


def test_skipping_still_reports_records_that_only_the_idx_has(tmp_path):
    path = write_indexed(tmp_path / "a.rec", {0: b"zero", 1: b"one"})
    os.truncate(path, 12)
    for _ in range(2):
        assert "a.idx" in hr.records(path, on_damage="skip").damage[0].problem


def test_an_idx_that_cannot_be_made_again_is_never_replaced(tmp_path):
    path = write_indexed(tmp_path / "a.rec", {100: b"x"})
    assert cli("index", "--mxnet", path).returncode == 0
    with pytest.raises(ValueError, match=r"is the index of .*a\.rec"):
        hr.convert([{"tokens": [1]}], tmp_path / "a.bin")
    assert (tmp_path / "a.idx").read_text() == "100\t0\n"


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_an_idx_is_read_however_it_was_saved(tmp_path, save):
    path = write_indexed(tmp_path / "a.rec", {5: b"five", 2: b"two"})
    index = tmp_path / "a.idx"
    index.write_bytes(save(index.read_text()).encode())
    reader = pickle.loads(pickle.dumps(mx.MXIndexedRecordIO(index, path, "r")))
    assert (reader.keys, reader.read_idx(2), len(hr.open(path))) == ([5, 2], b"two", 2)


@pytest.mark.parametrize("text", ["0\t0\n1\t4\n", "0\t0\n1\t999\n", "0\t0\n", "0,0\n"])
def test_a_wrong_idx_names_both_files_and_the_remedy_works(tmp_path, text):
    path = write_indexed(tmp_path / "a.rec", {0: b"zero", 1: b"one"})
    assert len(hr.open(path)) == 2
    (tmp_path / "a.idx").write_text(text)
    for _ in range(2):
        with pytest.raises(hr.DataError, match=r"a\.idx: .*`headrace index --mxnet .*a\.rec`"):
            len(hr.open(path))
    assert cli("index", "--mxnet", path).returncode == 0
    assert ((tmp_path / "a.idx").read_text(), len(hr.open(path))) == ("0\t0\n1\t12\n", 2)


def test_reading_with_no_index_notices_a_cut_that_only_the_idx_shows(tmp_path, cache):
    paths = [write_indexed(tmp_path / name, {0: b"zero", 1: b"one"}) for name in ("a.rec", "b.rec")]
    assert list(iter(hr.records(paths))) == [b"zero", b"one"] * 2
    os.truncate(paths[1], 12)
    read = []
    with pytest.raises(hr.DataError, match=r"b\.idx: it lists 2 records"):
        read.extend(iter(hr.records(paths)))
    assert read == [b"zero", b"one", b"zero"]
    result = cli("cat", *paths)
    assert (result.returncode, result.stdout.count("\n")) == (1, 3)
    assert "b.idx: it lists 2 records" in result.stderr
    assert not list(cache.rglob("*.hri"))


def test_offsets_astride_2_to_the_31_and_32_give_the_right_rows(tmp_path):
    size = 2**26 + 8
    with (tmp_path / "a.rec").open("wb") as file:  # sparse
        for i in range(65):
            file.write(part(0, b"small%d" % i) + MAGIC + struct.pack("<I", size))
            file.seek(size, os.SEEK_CUR)
        file.write(part(0, b"last"))
    records = hr.open(tmp_path / "a.rec", payload="raw", threads=1)
    assert records.take([62, 64, 126, 128, 130])["record"].tolist() == [
        b"small31",
        b"small32",
        b"small63",
        b"small64",
        b"last",
    ]


@pytest.fixture
def pictures(tmp_path):
    for name in ("dog/b.JPG", "cat/a b.png", "dog/a.jpeg"):
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pets" / name).write_bytes(name.encode())
    return tmp_path / "pets"


@pytest.mark.parametrize("name", ["a.rec", "a.tfrecord"])
def test_class_folders_become_records_with_their_bytes_unchanged(pictures, tmp_path, name):
    dataset = hr.open(hr.convert(pictures, tmp_path / name))
    found = [(row["id"], row["label"], row["image"]) for row in dataset]
    assert found == [(0, 0, b"cat/a b.png"), (1, 1, b"dog/a.jpeg"), (2, 1, b"dog/b.JPG")]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_list_is_read_however_it_was_saved(pictures, tmp_path, save):
    (tmp_path / "a.lst").write_bytes(
        save("9\t1.000000\t0.1\tdog/b.JPG\n4\t2\t3\tcat/a b.png\n").encode()
    )
    assert (
        cli(
            "convert", tmp_path / "a.lst", "--image-root", pictures, "-o", tmp_path / "a.rec"
        ).returncode
        == 0
    )
    reader = mx.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "r")
    header, body = mx.unpack(reader.read_idx(9))
    assert (reader.keys, body) == ([9, 4], b"dog/b.JPG")
    assert header.label.tolist() == [1, np.float32(0.1)]


def test_a_bad_line_or_a_missing_image_is_named(pictures):
    (pictures / "a.lst").write_text("0\t1\tdog/a.jpeg\n\n1,2,dog/b.JPG\n")
    with pytest.raises(hr.DataError, match=r"a\.lst: line 3: .*with tabs between them"):
        hr.open(pictures / "a.lst")
    (pictures / "a.lst").write_text("0\t1\tgone.jpg\n")
    with pytest.raises(FileNotFoundError, match=r"gone\.jpg"):
        hr.convert(pictures / "a.lst", pictures / "a.rec")


def test_a_list_can_be_converted_again_beside_its_output(pictures):
    (pictures / "a.lst").write_text("0\t1\tdog/a.jpeg\n")
    for _ in range(2):
        assert len(hr.open(hr.convert(pictures / "a.lst", pictures / "a.rec"))) == 1
    with pytest.raises(ValueError, match=r"a\.rec lies beside folders of images"):
        hr.open(pictures)


def test_class_folders_of_one_name_are_warned_of(pictures):
    with pytest.warns(UserWarning, match='two class folders are named "cat"'):
        hr.open([pictures, pictures])


@pytest.mark.parametrize("change", ["add", "remove", "rename"])
def test_a_pickled_class_folder_refuses_a_listing_that_has_changed(tmp_path, change):
    for name in ("cat/1.jpg", "cat/2.jpg", "dog/1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(name.encode())
    dataset = hr.open(tmp_path)
    pickled = pickle.dumps(dataset[1:])
    assert rows(pickle.loads(pickled)) == rows(dataset)[1:]
    if change != "remove":
        (tmp_path / "cat/0.jpg").write_bytes(b"new")
    if change != "add":
        (tmp_path / "cat/2.jpg").unlink()
    with pytest.raises(hr.DataError, match="added, removed or renamed since"):
        pickle.loads(pickled)
