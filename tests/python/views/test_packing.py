"""Dataset.pack_sequences, and what it shares with windows."""

import pickle

import numpy as np
import pytest

import headrace as hr
from support import reads_during, rows
from view_models import best_fit_decreasing, windows_of

TOKENS = {"tokens": hr.Feature("int32", (None,))}


def documents_of(lengths):
    """Each value tells its row and its place there."""
    return [[1000 * row + place + 1 for place in range(n)] for row, n in enumerate(lengths)]


@pytest.fixture
def tokens(table):
    def make(lengths, extension="hrp"):
        return table(({"tokens": each} for each in documents_of(lengths)), extension, schema=TOKENS)

    return make


def pieces_of(packed):
    """Each piece's source row and values."""
    pieces = []
    for row in packed:
        segments = row["segment_ids"]
        assert segments.max() == len(row["rows"])
        assert not row["tokens"][segments == 0].any()
        for segment, source in enumerate(row["rows"], 1):
            own = segments == segment
            assert row["position_ids"][own].tolist() == list(range(own.sum()))
            pieces.append((source, row["tokens"][own].tolist()))
    return pieces


@pytest.mark.parametrize("seed", range(12))
def test_the_plan_leaves_the_room_that_best_fit_decreasing_does(tokens, seed):
    random = np.random.default_rng(seed)
    length = int(random.choice([1, 7, 64, 300]))
    lengths = random.integers(0, length // random.choice([1, 1, 3]) + 1, 400).tolist()
    packed = tokens(lengths).pack_sequences("tokens", length, seed=seed)
    room = (packed["segment_ids"] == 0).sum(1)
    assert sorted(room) == sorted(best_fit_decreasing(lengths, length))
    assert sorted(pieces_of(packed)) == [
        each for each in enumerate(documents_of(lengths)) if each[1]
    ]


@pytest.mark.parametrize("extension", ["hrp", "tfrecord", "bin"])
@pytest.mark.parametrize("eos", [None, -1])
def test_split_keeps_every_value_once(tokens, extension, eos):
    lengths = [16, 0, 15, 48, 47, 999, *np.random.default_rng(0).integers(0, 60, 200)]
    packed = tokens(lengths, extension).pack_sequences("tokens", 16, too_long="split", eos=eos)
    whole = [each if eos is None else [*each, eos] for each in documents_of(lengths)]
    expected = [
        (row, each[at : at + 16])
        for row, each in enumerate(whole)
        for at in range(0, len(each), 16)
    ]
    assert sorted(pieces_of(packed)) == sorted(expected)


def test_rows_that_are_too_long_are_an_error_or_are_counted(tokens):
    dataset = tokens([3, 8, 12, 2, 9])
    with pytest.raises(ValueError, match=r'2 of 5 rows .* first row 2, .*"tokens" has 12 values'):
        dataset.pack_sequences("tokens", 8)
    with pytest.raises(ValueError, match="3 of 5 rows that are longer than 8 with eos"):
        dataset.pack_sequences("tokens", 8, eos=0)
    with pytest.warns(UserWarning, match="truncated 2 of 5 rows .* left out 5 values"):
        truncated = dataset.pack_sequences("tokens", 8, too_long="truncate")
    assert [len(values) for _, values in sorted(pieces_of(truncated))] == [3, 8, 8, 2, 8]
    with pytest.warns(UserWarning, match="dropped 2 of 5 rows .* left out 21 values"):
        dropped = dataset.pack_sequences("tokens", 8, too_long="drop")
    assert sorted(dropped["rows"].values) == [0, 1, 3]


def test_each_column_has_its_own_eos_and_fill(table):
    records = [
        {"ids": np.array(ids, "uint16"), "labels": ids, "mask": [True] * len(ids), "w": [0.5] * 2}
        for ids in ([1, 2], [3, 4])
    ]
    eos = {"ids": 50256, "labels": 50256, "mask": True, "w": 0.25}
    packed = table(records).pack_sequences(list(eos), 7, eos=eos, fill={"labels": -100, "w": -1})
    (row,) = rows(packed)
    first, second = ([1, 2], [3, 4]) if row["rows"] == [0, 1] else ([3, 4], [1, 2])
    assert row["ids"] == [*first, 50256, *second, 50256, 0]
    assert row["labels"] == [*first, 50256, *second, 50256, -100]
    assert row["mask"] == [True] * 6 + [False]
    assert row["w"] == [0.5, 0.5, 0.25] * 2 + [-1]
    assert {name: feature.dtype for name, feature in packed.schema.items()} == {
        "ids": "uint16",
        "labels": "int64",
        "mask": "bool",
        "w": "float64",
        "position_ids": "int32",
        "segment_ids": "int32",
        "rows": "int64",
    }


def test_the_seed_decides_the_plan_which_never_changes(tokens):
    dataset = tokens([5, 3, 3, 3, 19, 2, 2, 1, 6, 3, 0, 8])
    plans = [
        dataset.pack_sequences("tokens", 8, too_long="split", seed=seed)["rows"].tolist()
        for seed in (0, 1)
    ]
    assert plans[0] == [[11], [4], [4, 9, 7], [3, 1, 6], [8, 5], [4], [0, 2]]
    assert plans[1] != plans[0]


def test_a_state_of_another_plan_is_refused(tokens):
    dataset = tokens([4] * 12)
    state = dataset.pack_sequences("tokens", 8).batches(1).state_dict()
    dataset.cache("ram").pack_sequences("tokens", 8, fill=3).batches(1).load_state_dict(state)
    for options in ({"length": 8, "seed": 1}, {"length": 9}, {"length": 10, "eos": 0}):
        with pytest.raises(ValueError, match="other"):
            dataset.pack_sequences("tokens", **options).batches(1).load_state_dict(state)


def test_a_pickle_does_not_grow_with_the_data(tokens):
    sizes = [len(pickle.dumps(tokens([3] * n).pack_sequences("tokens", 8))) for n in (5, 5000)]
    assert sizes[1] < sizes[0] + 16


def test_lengths_of_record_files_are_measured_once_for_each_version(tmp_path, cache):
    def write(lengths):
        records = ({"tokens": each} for each in documents_of(lengths))
        hr.convert(records, tmp_path / "a.tfrecord")

    def packed():
        return hr.open(tmp_path / "a.tfrecord").pack_sequences("tokens", 1000)

    write([600, 400] * 500)
    size = (tmp_path / "a.tfrecord").stat().st_size
    len(hr.open(tmp_path / "a.tfrecord"))
    assert reads_during(packed)[0] > size
    assert reads_during(packed)[0] < size / 2
    (stored,) = cache.glob("*.lengths")
    stored.write_bytes(b"\1" + stored.read_bytes()[1:])
    assert len(packed()) == 500
    write([600, 401] * 500)
    assert len(packed()) == 750


@pytest.mark.parametrize("extension", ["hrp", "tfrecord"])
@pytest.mark.parametrize("stride", [None, 3])
def test_windows_take_an_eos_and_give_positions(tokens, extension, stride):
    lengths = [0, 5, 8, 0, 7, 30, 1, 0]
    for eos in (None, 9):
        windows = tokens(lengths, extension).windows("tokens", 8, stride, eos=eos, positions=True)
        expected = windows_of(documents_of(lengths), 8, stride, eos)
        assert rows(windows.rename({"tokens": "values"})) == expected


def test_with_a_document_column_only_its_last_sentence_gets_the_eos(table):
    sentences = [("a", [1, 2]), ("a", [3]), ("c", []), ("a", [4]), ("b", [5]), ("a", [6, 7])]
    dataset = table({"book": book, "tokens": each} for book, each in sentences)
    windows = dataset.windows("tokens", 5, 1, document="book", eos=0, positions=True)
    pieces = windows.rename({"tokens": "values"}).splits(6)
    assert [row for piece in pieces for row in rows(piece)] == windows_of(
        [[1, 2, 3, 4], [5], [6, 7]], 5, 1, eos=0
    )


@pytest.mark.parametrize("view", ["pack_sequences", "windows"])
@pytest.mark.parametrize(
    ("columns", "options", "error", "message"),
    [
        (["ids", "short"], {}, ValueError, 'in row 1 column "short" has 1 item and .*"ids" has 3'),
        (["ids", "ids"], {}, ValueError, 'two columns named "ids"'),
        (["ids", "idz"], {}, KeyError, "ids"),
        ([], {}, ValueError, "one or more columns"),
        ({"ids"}, {}, TypeError, "a name or a list of names"),
        ("text", {}, ValueError, 'column "text" is string; map turns text into tokens'),
        ("grid", {}, ValueError, r'column "grid" is int64\[1, 1\]; steps takes any list'),
        (["ids", "mask"], {"eos": 7}, ValueError, 'eos does not fit column "mask"'),
        ("ids", {"eos": 0.5}, ValueError, 'eos does not fit column "ids"'),
        ("ids", {"eos": "</s>"}, TypeError, "eos must be a number"),
        ("ids", {"eos": 2**63}, ValueError, "eos must be below"),
        (["ids", "mask"], {"eos": {"ids": 7}}, ValueError, 'no value for column "mask"'),
        ("ids", {"eos": {"ids": 7, "idz": 1}}, ValueError, 'names column "idz"'),
    ],
)
def test_a_wrong_call_names_the_column_and_row(table, view, columns, options, error, message):
    common = {"text": "a", "grid": [[1]]}
    dataset = table(
        {"ids": [1] * n, "short": [1] * short, "mask": [True] * n, **common}
        for n, short in ((2, 2), (3, 1))
    )
    with pytest.raises(error, match=message):
        getattr(dataset, view)(columns, 4, **options)


def test_rows_that_move_with_the_epoch_are_refused(tokens):
    sampled = tokens([1, 2]).sample([1, 1])
    for view in (sampled.pack_sequences, sampled.windows):
        with pytest.raises(ValueError, match=r"same rows in every epoch.* at_epoch"):
            view("tokens", 4)


@pytest.mark.parametrize("name", ["labels", "loss_mask", "assistant_masks"])
def test_leaving_out_what_a_model_trains_on_warns(table, name):
    dataset = table([{"ids": [5, 6], name: [0, 1], "attention_mask": [1, 1]}])
    with pytest.warns(UserWarning, match=f'"{name}" is left out'):
        dataset.pack_sequences("ids", 4)
    with pytest.warns(UserWarning, match=f'"{name}" is left out'):
        dataset.windows("ids", 2, positions=True)
    assert dataset.pack_sequences(["ids", name], 4)[name].tolist() == [[0, 1, 0, 0]]
