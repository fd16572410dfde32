"""The planning and committing that Ray and Spark share, with no engine."""

import os

import pyarrow as pa
import pytest

import headrace as hr
from headrace import _cluster
from headrace._cluster_output import Output
from support import corpus, for_corpus_entries, rows, write


def planned(paths, count, **options):
    return _cluster.plan(
        hr.open(paths, **options), count, 4, lambda jobs: map(_cluster.survey, jobs)
    )


def table_of(plan):
    batches = [batch for split in plan.splits for batch in split.read()]
    assert sum(split.rows for split in plan.splits) == sum(map(len, batches))
    return pa.Table.from_batches(batches, plan.schema)


@pytest.mark.parametrize("count", [1, 2, 7, 500])
@pytest.mark.parametrize("extension", ["tfrecord", "tfrecord.gz", "rec"])
def test_splits_cover_each_row_once_with_the_schema_of_all_files(tmp_path, extension, count):
    files = [
        [{"id": i, "x": 1} for i in range(200)],
        [],
        [{}],
        [{"id": 200 + i, "x": [1, 2], "late": "a"} for i in range(50)],
    ]
    paths = [write(tmp_path / f"{i}.{extension}", records) for i, records in enumerate(files)]
    plan = planned(paths, count)
    assert len(plan.splits) == count
    assert table_of(plan).equals(pa.table(hr.open(paths)))
    assert table_of(planned(paths, count, columns=["late"])).column_names == ["late"]


def test_the_splits_of_one_file_are_even_and_by_default_not_tiny(tmp_path):
    path = write(tmp_path / "a", ({"x": bytes(1000)} for _ in range(2400)))
    assert [split.rows for split in planned(path, 4).splits] == [600] * 4
    assert len(planned(path, None).splits) == 3


@for_corpus_entries(lambda entry: entry["file"].startswith(("tfrecord/", "recordio/", "megatron/")))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_real_files_give_what_opening_them_gives(entry):
    path = corpus(entry["file"])
    try:
        expected = pa.table(hr.open(path))
    except hr.DataError as error:
        expected = error
    if isinstance(expected, hr.DataError):
        with pytest.raises(hr.DataError):
            table_of(planned(path, 3))
    else:
        assert repr(table_of(planned(path, 3)).to_pydict()) == repr(expected.to_pydict())


def test_a_feature_that_changes_kind_between_files_is_named(tmp_path):
    paths = [write(tmp_path / "a", [{"x": 1}]), write(tmp_path / "b", [{}, {"x": 0.5}])]
    with pytest.raises(hr.DataError, match='b: record 1: feature "x" is float32 here'):
        planned(paths, 2)


def test_damage_that_is_skipped_is_warned_of(tmp_path):
    path = write(tmp_path / "a", ({"x": i} for i in range(9)))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="a: skipped"):
        plan = planned(path, 2, on_damage="skip")
    assert table_of(plan)["x"].to_pylist() == [0, 1, 2, 3, 5, 6, 7, 8]


@pytest.mark.parametrize("format", ["pack", "tfrecord", "recordio", "megatron"])
def test_only_accepted_attempts_appear_and_only_at_the_commit(tmp_path, format):
    for mode, expected in [("error", [[1, 2]]), ("append", [[1, 2]] * 2), ("overwrite", [[1, 2]])]:
        output = Output(tmp_path, format, mode, {})
        visible = set(tmp_path.glob("part-*"))
        attempts = [output.write(0, [pa.table({"tokens": [[1, 2]]})]) for _ in range(2)]
        assert set(tmp_path.glob("part-*")) == visible
        output.commit([attempts[1], output.write(1, [])])
        assert [row["tokens"] for row in rows(hr.open(tmp_path))] == expected
    assert [name for name in os.listdir(tmp_path) if name[0] == "_"] == ["_SUCCESS"]


@pytest.mark.parametrize("mode", ["error", "overwrite"])
def test_files_that_are_not_parts_are_never_replaced(tmp_path, mode):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(FileExistsError, match=r"thesis\.tex"):
        Output(tmp_path, "pack", mode, {})


def test_a_url_is_written_and_read(tmp_path):
    url = f"memory://{tmp_path.name}/out"
    output = Output(url, "tfrecord", "append", {"compression": "gzip"})
    output.commit([output.write(task, [pa.table({"x": [task]})]) for task in range(2)])
    assert table_of(planned(url, 3))["x"].to_pylist() == [0, 1]
