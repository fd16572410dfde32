"""Splits of downloaded repositories, and formats that are named but not read."""

import pytest

import headrace as hr
from support import cli


def repository(root, *names, readme=None):
    """Each file has one row, which holds its name."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        hr.convert([{"name": name}], root / name, format="jsonl" if name.endswith("json") else None)
    if readme is not None:
        (root / "README.md").write_bytes(readme.encode())
    return root


def names(*arguments, **options):
    return hr.open(*arguments, **options)["name"].tolist()


@pytest.mark.parametrize(
    ("train", "split", "other"),
    [
        (
            "data/train-00000-of-00001.parquet",
            "test_sft",
            "data/test_sft-00000-of-00001-3fa.parquet",
        ),
        ("default/train/0000.parquet", "validation", "default/validation/0000.parquet"),
        ("training_set/a/test.jsonl", "test", "eval/b.jsonl"),
        ("c4-train.01.jsonl.gz", "validation", "my_dev1.jsonl.gz"),
        ("train.json", "val", "Val.json"),
    ],
)
def test_names_give_splits_and_train_is_read_with_a_warning(tmp_path, train, split, other):
    repository(tmp_path, train, other, readme="---\nlicense: mit\n---\n# A set")
    (tmp_path / ".gitattributes").touch()
    with pytest.warns(UserWarning, match='has the splits .*; reading "train"'):
        assert names(tmp_path) == [train]
    assert (names(tmp_path, split="train"), names(tmp_path, split=split)) == ([train], [other])
    with pytest.raises(ValueError, match=r'none is "trian" \(did you mean "train"\?\)'):
        hr.open(tmp_path, split="trian")


def test_a_repository_with_one_split_needs_no_name_whatever_else_it_holds(tmp_path):
    repository(tmp_path, "data/a.parquet", "data/contest.parquet")
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/logo.png").touch()
    assert names(tmp_path) == ["data/a.parquet", "data/contest.parquet"]


def test_files_in_no_split_are_named_and_other_folders_are_never_merged(tmp_path):
    repository(tmp_path / "a", "train.jsonl", "test.jsonl", "extra.jsonl")
    with pytest.warns(UserWarning, match=r"no split is named by 1 file, such as .*extra\.jsonl"):
        assert names(tmp_path / "a", split="test") == ["test.jsonl"]
    with pytest.raises(ValueError, match='holds the folder "en"'):
        hr.open(repository(tmp_path / "b", "en/train.jsonl", "fr/train.jsonl"))


def test_convert_merges_the_splits_of_one_folder_with_a_warning(tmp_path):
    folder = repository(tmp_path / "in", "test.parquet", "train.parquet")
    with pytest.warns(UserWarning, match='"test", "train", which are merged; .*--split'):
        assert len(hr.open(hr.convert(folder, tmp_path / "a.hrp"))) == 2
    assert names(hr.convert(folder, tmp_path / "a.hrp", split="test")) == ["test.parquet"]
    assert "are merged" in cli("convert", folder, "-o", tmp_path / "a.hrp").stderr
    assert names(folder / "*.parquet", split="train") == ["train.parquet"]


CARD = """---
configs:
- config_name: en
  default: true
  data_files:
  - split: train
    path: en/a-*
  - split: held out
    path: [en/b.jsonl, "more/**/*.jsonl"]
- config_name: fr
  data_dir: fr
- config_name: de
  data_files: de.json
---
# A set
"""


@pytest.mark.parametrize("card", [CARD, "\ufeff" + CARD.replace("\n", "\r\n")], ids=["lf", "crlf"])
def test_the_readme_gives_configs_and_their_splits(tmp_path, card):
    held_out = ["en/b.jsonl", "more/c.jsonl", "more/d/e.jsonl"]
    repository(tmp_path, "en/a-1.jsonl", *held_out, "fr/test.jsonl", "de.json", readme=card)
    assert names(tmp_path, split="train") == ["en/a-1.jsonl"]
    assert names(tmp_path, split="held out") == held_out
    assert names(tmp_path, config="fr") + names(tmp_path, config="de") == [
        "fr/test.jsonl",
        "de.json",
    ]
    assert cli("cat", tmp_path, "--config", "de").stdout == '{"name":"de.json"}\n'
    (tmp_path / "en/b.jsonl").unlink()
    with pytest.warns(UserWarning, match=r'lists "en/b\.jsonl", but no such file'):
        assert names(tmp_path, split="held out") == held_out[1:]
    (tmp_path / "README.md").write_text(CARD.replace("  default: true\n", ""))
    with pytest.raises(ValueError, match='has the configs "en", "fr", "de"; name one'):
        hr.open(tmp_path)


@pytest.mark.parametrize(
    ("path", "problem"), [("../a.jsonl", "leads outside"), ("[a", "configs cannot be read")]
)
def test_a_readme_that_is_wrong_is_named(tmp_path, path, problem):
    folder = repository(
        tmp_path / "in", "a.jsonl", readme=f"---\nconfigs:\n- data_files: {path}\n---"
    )
    with pytest.raises(hr.DataError, match=rf"README\.md: .*{problem}"):
        hr.open(folder)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("shard.00000.mds", b"\2\0\0\0\xff" * 9, "MDS.*streaming.StreamingDataset"),
        ("shard.00000.mds.zstd", b"\x28\xb5\x2f\xfd" * 9, "MDS"),
        ("a.bagz", b"\x28\xb5\x2f\xfd" * 9, "Bagz.*bagz.Reader"),
        ("a.CSV", b"a,b\n1,2\n", "CSV.*pyarrow.csv.open_csv"),
        ("_versions/1.manifest", b"", "Lance.*lance.dataset"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_the_line_that_converts_it(
    tmp_path, name, content, line
):
    if "/" in name:
        (tmp_path / "data").mkdir()
        (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_bytes(content)
    (tmp_path / "index.json").write_text('{"shards": []}')
    with pytest.raises(hr.DataError, match=f"{line}.*data.hrp"):
        hr.open(tmp_path)


def test_a_split_is_picked_from_every_path(tmp_path):
    repository(
        tmp_path, "a/train.jsonl", "a/test.jsonl", "b/train.jsonl", "b/test.jsonl", "c/x.json"
    )
    paths = [tmp_path / "a", tmp_path / "b/*.jsonl"]
    assert names(paths, split="train") == ["a/train.jsonl", "b/train.jsonl"]
    assert names(tmp_path / "c", split="train") == ["c/x.json"]
    with pytest.raises(ValueError, match='none is "test"'):
        hr.open([tmp_path / "a", tmp_path / "c"], split="test")


def test_another_word_for_a_split_picks_only_the_files_that_have_it(tmp_path):
    assert names(repository(tmp_path, "eval.jsonl", "test.jsonl"), split="eval") == ["eval.jsonl"]


def test_pushed_shards_are_the_data_whatever_lies_in_other_folders(tmp_path):
    shard = "data/train-00000-of-00001.parquet"
    assert names(repository(tmp_path, shard, "raw/train.jsonl")) == [shard]


def test_patterns_that_overlap_give_a_file_once_and_a_field_is_refused(tmp_path):
    card = "---\nconfigs:\n- data_files: [a.*, '*.jsonl']\n"
    assert names(repository(tmp_path, "a.jsonl", readme=card + "---")) == ["a.jsonl"]
    with pytest.raises(hr.DataError, match='within the field "data"'):
        hr.open(repository(tmp_path, readme=card + "  field: data\n---"))


@pytest.mark.parametrize(
    "configs", ["- {config_name: en, data_files: en.jsonl}", "- a: b: c"], ids=["sound", "broken"]
)
def test_no_readme_keeps_convert_from_merging_a_flat_folder(tmp_path, configs):
    card = f"---\nconfigs:\n{configs}\n---"
    folder = repository(tmp_path / "in", "en.jsonl", "fr.jsonl", readme=card)
    with pytest.warns(UserWarning, match="all files of .* are merged"):
        assert len(hr.open(hr.convert(folder, tmp_path / "a.hrp"))) == 2


def test_records_named_bin_have_no_splits(tmp_path):
    for name in ("train.bin", "test.bin"):
        hr.convert([{"x": 1}], tmp_path / name, format="tfrecord")
    assert len(hr.open(tmp_path)) == 2


def test_what_holds_only_part_of_a_split_is_refused_or_warned_of(tmp_path):
    repository(tmp_path, "a/partial-train/0000.parquet", "b.incomplete/a.parquet")
    with pytest.warns(UserWarning, match="only the start of its split"):
        hr.open(tmp_path / "a")
    with pytest.raises(hr.DataError, match="did not finish"):
        hr.open(tmp_path / "b.incomplete")
