"""Dataset.windows, beside a plain loop."""

import pickle

import numpy as np
import pytest

import headrace as hr
from support import corpus, rows, write

FORMATS = ["tfrecord", "tfrecord.gz", "hrp", "bin"]


def reference(documents, length, stride=None, name="tokens"):
    joined, starts = [], []
    for document in documents:
        if document:
            starts.append(len(joined))
            joined += document
    return [
        {
            name: joined[at : at + length],
            "document_starts": [start - at for start in starts if at <= start < at + length],
        }
        for at in range(0, len(joined) - length + 1, stride or length)
    ]


@pytest.fixture(scope="module")
def documents():
    random = np.random.default_rng(0)
    lengths = [0, 0, 64, 64, 5000, 1, 1, 0, *random.integers(0, 90, 150), 3000, 0]
    return [random.integers(0, 50_000, length).tolist() for length in lengths]


def make(folder, extension, documents, **options):
    """In three files. A Megatron set has its own second column."""
    records = (
        {"document": i, "tokens": np.array(each, "int64")} for i, each in enumerate(documents)
    )
    schema = {"document": hr.Feature("int64"), "tokens": hr.Feature("int32", (None,))}
    paths = hr.convert(records, folder / f"a.{extension}", schema=schema, shards=3)
    return hr.open(paths, **options)


@pytest.mark.parametrize("extension", FORMATS)
def test_windows_are_those_of_the_joined_rows(tmp_path, documents, extension):
    dataset = make(tmp_path, extension, documents)
    total = sum(map(len, documents))
    for length, stride in [(64, None), (129, 128), (500, 37), (10, 300), (1, 7), (total, None)]:
        windows, expected = (
            dataset.windows("tokens", length, stride),
            reference(documents, length, stride),
        )
        assert len(windows) == len(expected)
        assert rows(windows) == expected
        order = np.random.default_rng(1).integers(0, len(expected), 50)
        assert rows(windows.select(order)) == [expected[i] for i in order]
    assert windows.schema == {
        "tokens": hr.Feature(dataset.schema["tokens"].dtype, (total,)),
        "document_starts": hr.Feature("int64", (None,)),
    }
    for none in (dataset.windows("tokens", total + 1), dataset[:0].windows("tokens", 1)):
        assert (len(none), rows(none), list(none.batches(4))) == (0, [], [])


@pytest.mark.parametrize("extension", FORMATS)
def test_windows_over_a_view_slice_split_and_pickle(tmp_path, documents, extension):
    windows = make(tmp_path, extension, documents)[::-2].windows("tokens", 100, 60)
    expected = reference(documents[::-2], 100, 60)
    assert rows(pickle.loads(pickle.dumps(windows[3:40:5]))) == expected[3:40:5]
    for count in (1, 7, len(expected) + 2):
        pieces = [pickle.loads(pickle.dumps(piece)) for piece in windows.splits(count)]
        assert len(pieces) == count
        assert [row for piece in pieces for row in rows(piece)] == expected
    halves = [half for piece in windows.splits(3) for half in piece.splits(2)]
    assert [row for half in halves for row in rows(half)] == expected
    again = reference([window["tokens"] for window in expected], 150)
    assert rows(pickle.loads(pickle.dumps(windows.windows("tokens", 150)))) == again


def test_ranks_share_shuffled_windows_each_once(tmp_path, documents):
    windows, expected = (
        make(tmp_path, "hrp", documents).windows("tokens", 32),
        reference(documents, 32),
    )
    seen = []
    for rank in range(3):
        for batch in windows.batches(16, shuffle=True, rank=rank, world_size=3):
            for name in ("tokens", "document_starts"):
                assert batch[name].tolist() == [expected[i][name] for i in batch.indices]
            seen += batch.indices.tolist()
    assert seen != sorted(seen) == list(range(len(expected)))


@pytest.mark.parametrize("extension", ["hrp", "tfrecord"])
def test_windows_convert_with_any_columns_and_types(tmp_path, documents, extension):
    windows, expected = (
        make(tmp_path, "bin", documents).windows("tokens", 50),
        reference(documents, 50),
    )
    out = tmp_path / f"out.{extension}"
    assert rows(hr.open(hr.convert(windows, out, shards=2))) == expected
    hr.convert(windows[5:], out, columns=["tokens"])
    assert rows(hr.open(out)) == [{"tokens": row["tokens"]} for row in expected[5:]]
    schema = {"tokens": hr.Feature("uint16", (50,)), "weight": hr.Feature("int8", default=2)}
    hr.convert(windows, out, schema=schema)
    assert rows(hr.open(out)) == [{"tokens": row["tokens"], "weight": 2} for row in expected]
    with pytest.raises(hr.DataError, match=r'record 0: column "tokens".* int8'):
        hr.convert(windows, out, schema={"tokens": hr.Feature("int8", (50,))})


@pytest.mark.parametrize("extension", FORMATS)
def test_a_schema_casts_the_values_or_names_the_row_that_does_not_fit(
    tmp_path, documents, extension
):
    wide = make(tmp_path, extension, documents, schema={"tokens": hr.Feature("float64", (None,))})
    assert wide.windows("tokens", 70)[0]["tokens"].dtype == "float64"
    assert rows(wide.windows("tokens", 70)) == reference(documents, 70)
    narrow = make(tmp_path, extension, documents, schema={"tokens": hr.Feature("int8", (None,))})
    with pytest.raises(hr.DataError, match="int8") as caught:
        narrow.windows("tokens", 70)[0]
    assert caught.value.record == 2


@pytest.mark.parametrize("extension", ["tfrecord", "hrp"])
@pytest.mark.parametrize("default", [None, 7])
@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 3, 4, 5],
        [1, None, 3, 4, 5],
        [[i] * 3 for i in range(5)],
        [[1] * 20, None, [3] * 20],
        [[1, 2], None, [3], [4, 5, 6]],
    ],
    ids=["scalar", "masked", "narrow", "wide", "ragged"],
)
def test_scalars_fixed_shapes_and_missing_rows(tmp_path, values, default, extension):
    source = write(tmp_path / "source", ({"x": value, "other": b"a"} for value in values))
    path = hr.convert(source, tmp_path / f"a.{extension}")
    dataset = hr.open(path, defaults=None if default is None else {"x": default})
    documents = [[] if row["x"] is None else np.ravel(row["x"]).tolist() for row in rows(dataset)]
    assert rows(dataset.windows("x", 3, 1)) == reference(documents, 3, 1, "x") != []


def test_a_window_of_a_pack_reads_only_its_own_chunks(tmp_path):
    tokens = np.random.default_rng(0).integers(0, 1 << 40, 200_000)
    (path,) = hr.convert([{"tokens": tokens}, {"tokens": [1]}], tmp_path / "a.hrp")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    windows = hr.open(path)[:1].windows("tokens", 1000)
    assert windows.take([199, 0])["tokens"].tolist() == [list(tokens[-1000:]), list(tokens[:1000])]
    with pytest.raises(hr.DataError):
        rows(windows)


def test_a_window_of_a_megatron_set_reads_only_its_own_tokens(tmp_path):
    (path,) = hr.convert([{"tokens": np.arange(9000)}, {"tokens": [1]}], tmp_path / "a.bin")
    windows = hr.open(path).windows("tokens", 100)
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size // 2)
    assert windows[3]["tokens"].tolist() == list(range(300, 400))
    with pytest.raises(hr.DataError, match="shrank"):
        windows[80]


def test_windows_of_files_that_megatron_wrote():
    paths = sorted(corpus("megatron").rglob("*.bin"))
    assert paths
    for path in paths:
        dataset = hr.open(path)[:300]
        documents = [row["tokens"] for row in rows(dataset)]
        assert rows(dataset.windows("tokens", 65, 64)) == reference(documents, 65, 64)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("token", 4), KeyError, "tokens"),
        ((0, 4), TypeError, "column must be a name"),
        (("text", 4), ValueError, 'list of numbers in each row, but column "text" is bytes'),
        (("document_starts", 4), ValueError, 'two columns named "document_starts"'),
        (("tokens", 0), ValueError, "length must be at least 1"),
        (("tokens", 1 << 40), ValueError, "length must be from 1"),
        (("tokens", 4, 0), ValueError, "stride must be at least 1"),
        (("tokens", 4.0), TypeError, "length must be an integer"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(tmp_path, arguments, error, message):
    path = write(tmp_path / "a", [{"tokens": [1, 2], "text": b"a", "document_starts": [0]}])
    with pytest.raises(error, match=message):
        hr.open(path).windows(*arguments)


@pytest.mark.parametrize("through_pack", [False, True])
def test_windows_over_sentences_warn_and_offer_the_true_documents(
    tmp_path, documents, through_pack
):
    sentences = [
        {"document": number, "tokens": np.array(part, "int32")}
        for number, document in enumerate(documents)
        for part in ([], document[:3], [], document[3:40], document[40:])
    ]
    dataset = hr.open(hr.convert(sentences, tmp_path / "a.bin"))
    if through_pack:
        dataset = hr.open(hr.convert(dataset, tmp_path / "a.hrp"))
    with pytest.warns(UserWarning, match='are sentences.* document="document"'):
        by_row = dataset[:-1].windows("tokens", 17, 11)
    assert rows(by_row) == reference([each["tokens"].tolist() for each in sentences], 17, 11)

    windows = dataset.windows("tokens", 17, 11, document="document")
    assert rows(windows) == reference(documents, 17, 11)
    pieces = [pickle.loads(pickle.dumps(piece)) for piece in windows.splits(97)]
    assert [row for piece in pieces for row in rows(piece)] == rows(windows)
    with pytest.raises(ValueError, match='or string in every row, but column "tokens"'):
        dataset.windows("tokens", 17, document="tokens")
