"""Data sets, batches and columns as Python objects."""

import gc
import operator
import pickle

import numpy as np
import pytest

import headrace as hr
from support import plain, rows, write

ROWS = [
    {"id": 0, "pair": [1, 2], "score": 0.5, "name": b"a", "ids": [1, 2, 3], "tags": [b"x", b""]},
    {"id": 1, "pair": [3, 4], "score": None, "name": None, "ids": [], "tags": None},
    {"id": 2, "pair": [5, 6], "score": 2.0, "name": b"", "ids": [4], "tags": [b"yz"]},
]


@pytest.fixture
def dataset(tmp_path):
    return hr.open(write(tmp_path / "a.tfrecord", ROWS))


@pytest.fixture
def batch(dataset):
    return dataset.take([0, 1, 2])


def test_a_row_holds_numpy_scalars_arrays_bytes_and_lists(dataset):
    assert {name: type(value) for name, value in dataset[0].items()} == {
        "id": np.int64,
        "ids": np.ndarray,
        "name": bytes,
        "pair": np.ndarray,
        "score": np.float32,
        "tags": list,
    }
    assert rows(dataset) == ROWS
    assert plain(dataset[-1]) == plain(dataset[np.int8(2)]) == ROWS[2]


def test_every_column_gives_what_the_data_set_would(dataset, batch):
    for name, column in batch.items():
        assert len(column) == batch.num_rows == 3
        assert column.tolist() == [row[name] for row in ROWS]
        for i in range(-3, 3):
            assert repr(column[i]) == repr(dataset[i][name])
        with pytest.raises(IndexError):
            column[3]


def test_columns_show_their_buffers(batch):
    assert (batch["pair"].shape, batch["pair"].ctypes.data % 64) == ((3, 2), 0)
    assert batch["score"].values.tolist() == [0.5, 0, 2]
    assert batch["score"].valid.tolist() == batch["tags"].valid.tolist() == [True, False, True]
    assert batch["score"].filled(-1).tolist() == [0.5, -1, 2]
    assert batch["ids"].offsets.tolist() == [0, 3, 3, 4]
    assert batch["ids"].lengths.tolist() == [3, 0, 1]
    assert batch["ids"].valid.all()
    assert batch["tags"].values.tolist() == [b"x", b"", b"yz"]
    assert batch["tags"].values.values.tobytes() == b"xyz"


def test_padding_fills_either_side_and_never_cuts(batch):
    ids = batch["ids"]
    assert ids.padded().tolist() == [[1, 2, 3], [0, 0, 0], [4, 0, 0]]
    assert ids.padded(4, fill=-1, side="left")[::2].tolist() == [[-1, 1, 2, 3], [-1, -1, -1, 4]]
    with pytest.raises(ValueError, match="the longest row has 3"):
        ids.padded(2)
    with pytest.raises(ValueError, match="fill value does not fit"):
        ids.padded(fill=0.5)
    with pytest.raises(ValueError, match="only lists of numbers"):
        batch["tags"].padded()


def test_overwritten_offsets_are_an_error_and_not_a_crash(batch):
    batch["ids"].offsets[1] = batch["name"].offsets[1] = 10**12
    for use in (batch["ids"].padded, batch["ids"].tolist, batch["name"].tolist):
        with pytest.raises(ValueError, match="overwritten"):
            use()


def test_an_empty_batch_has_the_same_types(dataset, batch):
    empty = dataset.take([])
    assert [type(column) for column in empty.values()] == [type(c) for c in batch.values()]
    assert (empty["pair"].shape, empty["ids"].padded().shape) == ((0, 2), (0, 0))


def test_a_column_outlives_its_batch_and_data_set(tmp_path):
    values = hr.open(write(tmp_path / "a", ROWS)).take([0, 2])["ids"].values
    gc.collect()
    assert values.tolist() == [1, 2, 3, 4]


def test_bfloat16_is_a_tagged_uint16(tmp_path):
    dataset = hr.open(write(tmp_path / "a", [{"x": 1.5}]), schema={"x": hr.Feature("bfloat16")})
    column = dataset.take([0])["x"]
    assert (column.tolist(), column.dtype.metadata) == ([0x3FC0], {"dtype": "bfloat16"})
    assert hr.open(write(tmp_path / "b", dataset))[0] == {"x": 1.5}


def test_slices_and_selections_are_data_sets(dataset):
    for index in (slice(1, None), slice(None, None, -2), slice(5, 9), slice(-9, -8, -1)):
        assert rows(dataset[index]) == ROWS[index]
    assert rows(dataset.select([2, -3, 2])[1:]) == [ROWS[0], ROWS[2]]
    assert rows(dataset.select(np.array([False, True, False]))) == [ROWS[1]]


@pytest.mark.parametrize("indices", [[3], [-4], np.array([2**63], "u8"), [True]])
def test_a_row_out_of_range_is_an_index_error(dataset, indices):
    with pytest.raises(IndexError):
        dataset.take(indices)


@pytest.mark.parametrize("indices", [[0.5], [[0]], ["a"], 1])
def test_row_numbers_must_be_a_list_of_integers(dataset, indices):
    with pytest.raises(TypeError):
        dataset.take(indices)


def test_everything_can_be_pickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = hr.open(write("a", ROWS), defaults={"score": 9.0})[::-1]
    objects = (dataset, dataset.batches(3)[0], hr.records("a"), hr.DataError("m", "a", 1, 2))
    pickled = pickle.dumps(objects)
    monkeypatch.chdir("/")
    copy, batch, records, error = pickle.loads(pickled)
    assert rows(copy) == rows(dataset) == [ROWS[2], ROWS[1] | {"score": 9}, ROWS[0]]
    assert batch["tags"].tolist() == [[b"yz"], None, [b"x", b""]]
    assert (batch.step, len(records), error.record) == (0, 3, 2)


def test_a_pickled_column_of_another_release_or_with_wrong_offsets_is_refused(tmp_path):
    column = hr.open(write(tmp_path / "a", [{"x": [1, 2]}, {"x": [3]}])).take([0, 1])["x"]
    state = column.__getstate__()  # its depth, and then the mark of the release
    with pytest.raises(hr.DataError, match="another release"):
        pickle.loads(pickle.dumps(column).replace(state, state[:1] + bytes(4) + state[5:]))
    column.offsets[2] = 4
    with pytest.raises(hr.DataError, match="offsets do not fit"):
        pickle.loads(pickle.dumps(column))


def test_lists_of_nulls_keep_their_shape(tmp_path):
    row = {"fixed": [None, None], "nested": [[None], [None]]}
    dataset = hr.open(hr.convert([row, {**row, "nested": []}], tmp_path / "a.hrp"))
    assert dataset[0] == row


def test_bytes_compare_by_row_and_a_missing_row_equals_nothing(batch):
    names = batch["name"]
    for other in (b"a", "a", np.bytes_(b"a"), [b"a", None, b"b"]):
        assert (names == other).tolist() == (other == names).tolist() == [True, False, False]
        assert (names != other).tolist() == [False, True, True]
    assert (names == b"").tolist() == [False, False, True]
    assert (names == names).tolist() == [True, False, True]
    assert (np.array([b"a", b"", b"c"]) == names).tolist() == [True, False, False]
    assert (batch["tags"].values == b"yz").tolist() == [False, False, True]
    with pytest.raises(ValueError, match="cannot compare 3 rows with 1 value"):
        names == [b"a"]  # noqa: B015


def test_masked_numbers_compare_by_row_and_a_missing_row_equals_nothing(batch, tmp_path):
    scores = batch["score"]
    assert (scores == 0).tolist() == [False] * 3  # though it stores 0 where a row is missing
    assert (scores == 2).tolist() == (np.float32(2) == scores).tolist() == [False, False, True]
    assert (scores != 2).tolist() == [True, True, False]
    assert (scores == scores).tolist() == (scores <= scores).tolist() == [True, False, True]
    assert (scores < 1).tolist() == (np.ones(3) > scores).tolist() == [True, False, False]
    pairs = hr.open(write(tmp_path / "b", [{"pair": [0, 1]}, {}, {"pair": [1, 1]}])).take([0, 1, 2])
    assert (pairs["pair"] == [0, 1]).tolist() == [[True, True], [False, False], [False, True]]


@pytest.mark.parametrize("compare", [operator.eq, operator.ne])
@pytest.mark.parametrize(
    ("name", "other"), [("ids", [4]), ("tags", b"x"), ("name", 1), ("name", None), ("score", None)]
)
def test_a_comparison_with_no_answer_for_each_row_raises(batch, compare, name, other):
    with pytest.raises(TypeError, match=r"headrace\.(Ragged|Bytes|Masked)"):
        compare(batch[name], other)
    assert {batch[name]: 1}[batch[name]] == 1


@pytest.mark.parametrize("convert", [np.stack, np.asarray, np.mean, lambda x: np.stack([x, x])[0]])
def test_numpy_gets_the_numbers_of_a_masked_or_an_error_but_no_objects(dataset, batch, convert):
    with pytest.raises(ValueError, match=r"row 1 .* is missing.* filled\(value\)"):
        convert(batch["score"])
    whole = convert(dataset.take([0, 2])["score"])
    assert (whole.dtype, whole.mean()) == (np.float32, 1.25)
    assert np.array(batch["score"], object).tolist() == list(batch["score"]) == [0.5, None, 2]


def test_a_mapping_for_columns_warns_that_it_renames_nothing(tmp_path):
    path, renaming = write(tmp_path / "a.tfrecord", ROWS), {"id": "row_id"}
    with pytest.warns(UserWarning, match="neither rename nor cast"):
        assert list(hr.open(path, columns=renaming).schema) == ["id"]
    with pytest.warns(UserWarning, match="neither rename nor cast"):
        hr.convert(path, tmp_path / "a.hrp", columns=renaming)
