"""Class folders, and Dataset.classes."""

import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from support import cli, write


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).mkdir() if name.endswith("/") else (folder / name).write_bytes(b"x")
    return folder


def labels(dataset):
    return [row["label"] for row in dataset]


def test_a_nested_folder_is_a_class_with_a_warning_or_joins_its_top_folder(tmp_path):
    make(tmp_path, "cat/1.jpg", "cat/more/2.jpg", "dog/3.jpg")
    with pytest.warns(UserWarning, match='"cat/more" is a class of its own.*classes="top"'):
        each = hr.open(tmp_path)
    assert (labels(each), each.classes) == ([0, 1, 2], ["cat", "cat/more", "dog"])
    top = pickle.loads(pickle.dumps(hr.open(tmp_path, classes="top")))
    assert (labels(top), top.classes) == ([0, 0, 1], ["cat", "dog"])
    assert labels(hr.open(tmp_path, classes=each.classes)) == [0, 1, 2]


def test_an_empty_folder_warns_or_keeps_its_label(tmp_path):
    train = hr.open(make(tmp_path / "train", "a/1.jpg", "b/1.jpg", "c/1.jpg"))
    folder = make(tmp_path / "val", "a/1.jpg", "b/", "c/1.jpg")
    with pytest.warns(UserWarning, match='folder "b" has no images'):
        assert labels(hr.open(folder)) == [0, 1]
    for classes in ("top", train.classes):
        assert labels(hr.open(folder, classes=classes)) == [0, 2]
    (folder / "b").rmdir()
    assert labels(hr.open(folder, classes=train.classes)) == [0, 2]


def test_a_list_gives_the_order_of_labels_and_names_what_it_leaves_out(tmp_path):
    make(tmp_path, "a/1.jpg", "b/1.jpg", "c/1.jpg")
    with pytest.warns(UserWarning, match='does not list are left out, such as "b"'):
        assert labels(hr.open(tmp_path, classes=["c", "a"])) == [1, 0]
    for classes, problem in [
        (["x"], "no images are left"),
        (["a", "a"], 'lists "a" twice'),
        ("all", '"top" or a list'),
        ([], '"top" or a list'),
        ({"a", "b"}, '"top" or a list'),
    ]:
        with pytest.raises(ValueError, match=problem):
            hr.open(tmp_path, classes=classes)
    with pytest.raises(ValueError, match="classes is an option for a folder"):
        hr.open(write(tmp_path / "a.tfrecord", [{"a": 1}]), classes="top")


def test_a_table_of_labels_beside_the_folders_and_rarer_extensions_are_fine(tmp_path):
    make(tmp_path, "labels.CSV", "a/1.ppm", "a/2.PGM", "b/1.jfif", "b/2.avif")
    assert labels(hr.open(tmp_path)) == [0, 0, 1, 1]


def test_the_classes_follow_views_caches_and_packs(tmp_path):
    pets = hr.open(make(tmp_path / "pets", "big cat/1.jpg", "dog/1.jpg"))
    other = hr.open(make(tmp_path / "other", "ant/1.jpg"))
    pack = hr.open(hr.convert(pets, tmp_path / "a.hrp", shuffle=True, shards=2))
    for dataset in (pets[1:], pets.images("image", 8), pets.cache("ram"), pack):
        assert dataset.classes == ["big cat", "dog"]
    assert hr.mix([pets, pack], [1, 1]).classes == pets.classes
    with pytest.warns(UserWarning, match="different lists of classes"):
        assert hr.mix([pets, pack, other], [1, 1, 1]).classes is None
    packs = [hr.convert(each, tmp_path / f"{i}.hrp")[0] for i, each in enumerate([pets, other])]
    with pytest.warns(UserWarning, match="different lists of classes"):
        assert hr.open(packs).classes is None


def test_a_class_may_be_named_like_an_image_and_chosen_on_the_command_line(tmp_path):
    folder = make(tmp_path / "all", "a/1.jpg", "b.png/1.jpg", "c/more/1.jpg")
    for given, expected in [("top", ["a", "b.png", "c"]), ("c,b.png,a", ["c", "b.png", "a"])]:
        assert cli("convert", folder, "--classes", given, "-o", tmp_path / "a.hrp").returncode == 0
        pack = hr.open(tmp_path / "a.hrp")
        assert [pack.classes[label] for label in labels(pack)] == ["a", "b.png", "c"]
        assert pack.classes == expected


def test_a_hugging_face_class_label_has_its_names(tmp_path):
    def classes(*files):
        paths = [tmp_path / f"{i}.parquet" for i in range(len(files))]
        for path, columns in zip(paths, files, strict=True):
            features = {key: {"names": names, "_type": "ClassLabel"} for key, names in columns}
            metadata = {"huggingface": json.dumps({"info": {"features": features}})}
            pq.write_table(pa.table({"label": [1], "kind": [0]}, metadata=metadata), path)
        return hr.open(hr.convert(paths, tmp_path / "a.hrp")).classes

    label, kind = ("label", ["x", "y"]), ("kind", ["z"])
    assert classes([kind, label], [label]) == ["x", "y"]
    assert classes([kind]) == ["z"]
    assert classes([label], []) is None
    with pytest.warns(UserWarning, match="different lists of classes"):
        assert classes([label], [kind]) is None


@pytest.mark.parametrize("name", ["label", "objects/kind"])
def test_a_tfds_class_label_has_its_names(tmp_path, name):
    feature = {"classLabel": {"numClasses": "2"}}
    for key in reversed(name.split("/")):
        feature = {"featuresDict": {"features": {key: feature}}}
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": ["1"]}]}
    (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    (tmp_path / "features.json").write_text(json.dumps(feature))
    write(tmp_path / "d-train.tfrecord-00000-of-00001", [{name: 1}])
    assert hr.open(tmp_path).classes is None
    (tmp_path / f"{name.replace('/', '-')}.labels.txt").write_bytes(b"\xef\xbb\xbfa b\r\nc\r\n\r\n")
    assert hr.open(tmp_path).classes == ["a b", "c"]
