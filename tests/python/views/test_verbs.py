"""Whole columns, filters, splits, samples, concatenations, and mixes that advance."""

import pickle

import numpy as np
import pytest

import headrace as hr
from support import reads_during, rows


def ids(dataset, epoch=0):
    return dataset.at_epoch(epoch)["id"].tolist()


def test_a_name_gives_the_whole_column_as_a_batch_would(table):
    dataset = table({"id": i, "list": [i] * (i % 3), "text": str(i)} for i in range(200_000))
    batch = dataset.take(np.arange(len(dataset)))
    for name in dataset.schema:
        assert type(dataset[name]) is type(batch[name])
        assert dataset[name].tolist() == batch[name].tolist()
    assert dataset[:0]["list"].tolist() == []
    with pytest.raises(KeyError, match="text"):
        dataset["texts"]


def test_filter_reads_only_its_columns_and_keeps_them_all(table):
    dataset = table({"id": i, "text": "a" * (i % 4)} for i in range(100_000))

    def is_long(batch):
        assert list(batch) == ["text"]
        return (batch["text"].lengths == 3) & (batch.indices > 99_990)

    assert rows(dataset.filter(is_long, columns=["text"])) == [
        {"id": i, "text": "aaa"} for i in (99_991, 99_995, 99_999)
    ]
    assert ids(dataset[:3].filter(lambda batch: [text == "a" for text in batch["text"]])) == [1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: batch["id"] % 2, "5 rows from row 0 its function gave ndarray of int64"),
        (lambda batch: True, r"gave bool of bool and shape \(\)"),
        (lambda batch: None, "gave NoneType"),
        (lambda batch: [True], "got 1 for the 5 rows from row 0"),
    ],
)
def test_filter_takes_nothing_but_a_bool_for_each_row(numbered, function, message):
    with pytest.raises(ValueError, match=message):
        numbered(5).filter(function)


def test_a_split_has_each_row_once_and_never_changes(numbered):
    for size, count in ((0.07, 7), (0.001, 1), (30, 30), (np.float32(0.25), 25)):
        train, test = numbered(100).train_test_split(size)
        assert (len(test), sorted(ids(train) + ids(test))) == (count, list(range(100)))
    assert ids(numbered(100).train_test_split(5, seed=1)[1]) == [1, 33, 70, 79, 15]
    for size in (0, 1.0, 100, -3, float("nan")):
        with pytest.raises(ValueError, match="test_size"):
            numbered(100).train_test_split(size)


def test_the_side_of_a_group_depends_only_on_its_value_and_the_seed(table):
    def held_out(users, **options):
        train, test = table({"user": user} for user in users).train_test_split(
            0.2, by="user", **options
        )
        assert len(train) + len(test) == len(users)
        assert not set(train["user"].tolist()) & set(test["user"].tolist())
        return sorted(set(test["user"].tolist()))

    few = held_out([*range(30)] * 3)
    assert few == [5, 6, 8, 12, 15, 18, 23, 24, 26]
    assert held_out(np.arange(30, dtype="float32")[::-1]) == few
    many = held_out(range(5000))
    assert many[: len(few)] == few
    assert 900 < len(many) < 1100
    assert held_out(range(30), seed=1) != few
    assert held_out("abcdefghijklmnop") == ["e", "k", "p"]


def test_a_second_split_with_the_same_seed_warns(numbered):
    train, _ = numbered(1000).train_test_split(0.2, by="id")
    with pytest.warns(UserWarning, match="earlier split with the same seed"):
        train.train_test_split(0.2, by="id")


def test_a_sample_follows_its_weights_and_draws_anew_in_each_epoch(numbered):
    sample = numbered(4).sample([1, 0, 6, 3e0], length=20_000)
    assert np.bincount(ids(sample)) / 20_000 == pytest.approx([0.1, 0, 0.6, 0.3], abs=0.01)
    assert 1 not in ids(sample)
    assert next(iter(sample.batches(50, epoch=3)))["id"].tolist() == ids(sample, 3)[:50]
    assert [ids(sample, epoch)[:12] for epoch in (0, 1)] == [
        [3, 3, 2, 2, 3, 0, 0, 0, 3, 3, 3, 2],
        [2, 2, 3, 3, 2, 2, 2, 2, 2, 2, 0, 3],
    ]
    with pytest.warns(UserWarning, match="changes with the epoch"):
        sample.cache("ram")


def test_converting_a_sample_warns_unless_an_epoch_is_fixed(numbered, tmp_path):
    sample = numbered(4).sample([1, 0, 6, 3], length=50)
    assert ids(hr.open(hr.convert(sample.at_epoch(2), tmp_path / "two.hrp"))) == ids(sample, 2)
    with pytest.warns(UserWarning, match="convert reads only epoch 0"):
        assert ids(hr.open(hr.convert(sample, tmp_path / "zero.hrp"))) == ids(sample)


def test_a_count_in_place_of_weights_is_pointed_to_length(numbered):
    with pytest.raises(ValueError, match="`length` is how many"):
        numbered(4).sample(3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2, 1], "row 1 has -2"),
        ([1, 1, float("nan")], "row 2 has nan"),
        ([0, 0, 0], "above 0"),
        ([1, 1], "each of 3 rows, got 2"),
        ([[1, 1, 1]], r"shape \(1, 3\)"),
    ],
)
def test_bad_weights_name_their_row(numbered, weights, message):
    with pytest.raises(ValueError, match=message):
        numbered(3).sample(weights)


def test_a_mix_that_advances_gives_every_row_once_before_any_twice(numbered):
    sources = [numbered(50), numbered(7, first=100)]
    mixed = hr.mix(sources, [3, 1], length=16, advance=True, source_column="source")
    epochs = [np.array(ids(mixed, epoch)) for epoch in range(25)]
    assert mixed["source"].tolist() == (epochs[0] >= 100).tolist()
    drawn = np.concatenate(epochs)
    for own, source in ((drawn[drawn < 100], sources[0]), (drawn[drawn >= 100], sources[1])):
        for start in range(0, len(own) - len(source) + 1, len(source)):
            assert sorted(own[start : start + len(source)]) == ids(source)
    assert epochs[1].tolist() == [23, 39, 48, 104, 101, 17, 16, 2, 29, 49, 21, 105, 31, 3, 103, 12]
    with pytest.raises(ValueError, match='two columns named "id"'):
        hr.mix(sources, [1, 1], source_column="id")


def test_concat_joins_formats_under_the_types_of_a_mix(table):
    first = table([{"id": 0, "list": [1, 2]}], "tfrecord")
    second = table([{"list": [3], "id": 1}, {"list": None, "id": 2}])
    joined = hr.concat([first, first[:0], second])
    assert rows(joined) == [*rows(first), *rows(second)]
    assert joined.schema["list"] == hr.Feature("int64", (None,), nullable=True)
    with pytest.raises(ValueError, match='column "id" is float64 in data set 1'):
        hr.concat([first, table([{"id": 0.5, "list": [1]}])])
    with pytest.raises(TypeError, match="list of one or more data sets"):
        hr.concat([first, [1]])


def test_columns_are_chosen_renamed_and_added(table, numbered):
    dataset = table({"id": i, "text": str(i)} for i in range(3))
    added = dataset.rename({"id": "row"}).with_columns({"w": [0.1, None, 2], "v": np.eye(3)[:, :2]})
    assert rows(
        added.with_columns(numbered(3, first=7)).select_columns(["id", "w", "row", "v"])
    ) == [
        {"id": 7, "w": 0.1, "row": 0, "v": [1, 0]},
        {"id": 8, "w": None, "row": 1, "v": [0, 1]},
        {"id": 9, "w": 2, "row": 2, "v": [0, 0]},
    ]
    for call, error, message in [
        (lambda: dataset.rename({"id": "text"}), ValueError, 'two columns named "text"'),
        (lambda: dataset.rename({"idd": "a"}), KeyError, "id"),
        (lambda: dataset.with_columns({"id": [1, 2, 3]}), ValueError, 'two columns named "id"'),
        (lambda: dataset.with_columns({"w": [1]}), ValueError, r"has 3 rows, .*w.* have 1"),
        (lambda: dataset.with_columns({"w": 1}), TypeError, "'w' needs a value for each row"),
        (lambda: dataset.select_columns([]), ValueError, "one or more names"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_column_that_is_left_out_is_not_read(tmp_path):
    random = np.random.default_rng(0)
    path = hr.convert(
        ({"id": i, "big": random.bytes(50_000)} for i in range(99)), tmp_path / "a.hrp"
    )
    dataset = hr.open(path, mmap=False)
    chain = hr.mix([hr.concat([dataset, dataset]), dataset], [1, 1], source_column="source")
    chain = chain.rename({"id": "row"}).with_columns({"w": np.ones(len(chain))}).shuffle()
    assert reads_during(lambda: chain["row"])[0] < 500_000


def test_views_that_do_not_grow_with_the_data_pickle_small(numbered):
    dataset = numbered(100_000)
    mixed = hr.mix([dataset, dataset], [1, 2], advance=True)
    for view in (
        dataset.shuffle(),
        *dataset.train_test_split(0.5),
        hr.concat([dataset] * 2),
        mixed,
    ):
        assert len(pickle.dumps(view.rename({"id": "row"}))) < 1000


def test_a_mix_that_advances_takes_all_rows_of_a_source_that_advances(numbered):
    def nested(length):
        inner = hr.mix([numbered(100)], [1], length=length, advance=True)
        return hr.mix([inner], [1], length=10, advance=True)

    with pytest.raises(ValueError, match="make it with length=10"):
        nested(20)
    assert sorted(i for epoch in range(10) for i in ids(nested(10), epoch)) == list(range(100))


def test_a_mask_of_one_epochs_rows_selects_nothing_from_a_sample(numbered):
    drawn = numbered(9).sample([1] * 9)
    with pytest.raises(ValueError, match="at_epoch"):
        drawn.select(drawn["id"] < 5)
    assert ids(drawn.select([2, 0]), 1) == [ids(drawn, 1)[2], ids(drawn, 1)[0]]


def test_the_keys_of_a_dict_are_not_taken_for_weights(numbered):
    with pytest.raises(TypeError, match="must be a list"):
        hr.mix([numbered(2), numbered(2)], {0: 0.9, 1: 0.1})


def test_a_columns_name_is_in_its_data_set(numbered):
    assert [value in numbered(2) for value in ("id", "ids", {"id": 1})] == [True, False, True]
