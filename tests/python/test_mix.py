import itertools
import pickle

import numpy as np
import pytest

import headrace as hr
from support import rows, write


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Source s has the ids from 1000 s on."""
    folder = tmp_path_factory.mktemp("data")
    return [
        hr.open(write(folder / str(s), ({"id": 1000 * s + i} for i in range(count))))
        for s, count in enumerate([700, 20, 300])
    ]


def ids(dataset):
    return dataset.take(np.arange(len(dataset)))["id"]


@pytest.mark.parametrize("weights", [(0.7, 0.3, 0), (1, 1, 1), (1e-3, 5, 2), (0, 0, 1e300)])
def test_every_stretch_has_the_proportions(sources, weights):
    mixed = hr.mix(sources, weights)
    assert len(mixed) == 1020
    for source, weight in enumerate(weights):
        share = weight / sum(weights)
        taken = np.cumsum(ids(mixed) // 1000 == source)
        assert abs(taken[-1] - share * 1020) < 1
        assert np.abs(taken - share * np.arange(1, 1021)).max() < 2.5


def test_a_source_starts_again_and_a_partial_pass_is_spread_over_it(sources):
    mixed = ids(hr.mix(sources[:2], [0.7, 0.3], length=150))
    large, small = mixed[mixed < 1000], mixed[mixed >= 1000] - 1000
    assert small[:40].tolist() == 2 * list(range(20))
    assert (small[40:] // 4).tolist() == list(range(5))
    assert (large * 105 // 700).tolist() == list(range(105))


def test_the_seed_decides_the_turns_and_they_never_change(sources):
    known = [3, 1002, 1008, 148, 298, 2139, 1011, 437, 1019, 518, 645, 2284]
    assert ids(hr.mix(sources, [3, 2, 1], length=12, seed=1)).tolist() == known
    assert ids(hr.mix(sources, [3, 2, 1], length=12, seed=2)).tolist() != known
    halves = ids(hr.mix(sources[::2], [1, 1]))
    assert 0.4 < (halves[::2] < 1000).mean() < 0.6


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_a_mix_resumes_just_after_the_smaller_source_wraps(sources, shuffle):
    def loader():
        return hr.mix(sources[:2], [0.7, 0.3], length=200).batches(10, shuffle=shuffle)

    unbroken = [batch["id"].tolist() for batch in loader()]
    first, second = loader(), loader()
    head = [batch["id"].tolist() for batch in itertools.islice(first, 7)]
    second.load_state_dict(first.state_dict())
    assert head + [batch["id"].tolist() for batch in second] == unbroken
    with pytest.raises(ValueError, match="other data"):
        hr.mix(sources[:2], [0.6, 0.4], length=200).batches(10, shuffle=shuffle).load_state_dict(
            first.state_dict()
        )


def test_types_widen_and_columns_are_matched_by_name(tmp_path):
    a = hr.open(write(tmp_path / "a", [{"x": 1, "y": b"p"}]))
    write(tmp_path / "b", [{"x": [2, 3], "y": b"q"}, {"x": [4]}])
    b = hr.open(tmp_path / "b", columns=["y", "x"]).cache("ram")
    mixed = hr.mix([a, b], [1, 2])
    assert mixed.schema == {
        "x": hr.Feature("int64", (None,)),
        "y": hr.Feature("bytes", nullable=True),
    }
    assert sorted(rows(mixed), key=str) == [
        {"x": [1], "y": b"p"},
        {"x": [2, 3], "y": b"q"},
        {"x": [4], "y": None},
    ]


def test_a_mix_is_a_data_set_like_any_other(sources, tmp_path):
    mixed = hr.mix([hr.mix(sources[:2], [1, 1])[::2], sources[2]], [1, 2], length=90)[5:]
    expected = rows(mixed)
    assert rows(pickle.loads(pickle.dumps(mixed))) == expected
    assert [row for piece in mixed.splits(4) for row in rows(piece)] == expected
    assert rows(mixed.cache(tmp_path / "cache.hrp")) == expected
    for name in ("a.hrp", "a.tfrecord"):
        paths = hr.convert(mixed, tmp_path / name, schema={"id": hr.Feature("int16")})
        assert rows(hr.open(paths)) == expected
    assert mixed.windows("id", 85)[0]["id"].tolist() == [row["id"] for row in expected]


def test_no_source_is_overwritten(tmp_path):
    paths = [write(tmp_path / f"{name}.tfrecord", [{"id": 1}]) for name in "ab"]
    with pytest.raises(ValueError, match="input"):
        hr.convert(hr.mix(map(hr.open, paths), [1, 1]), paths[1])


def test_a_wrong_mix_says_why(sources, tmp_path):
    floats = hr.open(write(tmp_path / "a", [{"id": 0.5}]))
    wider = hr.open(write(tmp_path / "b", [{"id": 1, "x": 1}]))
    for datasets, weights, message in [
        ([], [], "one or more"),
        (sources, [1, 1], "3 data sets and 2 weights"),
        (sources, [1, -1, 1], "at least 0"),
        (sources, [1, float("nan"), 1], "finite"),
        (sources, [0, 0, 0], "above 0"),
        ([sources[0], sources[1][:0]], [1, 1], "data set 1 has no rows"),
        ([sources[0], floats], [1, 1], "float32 in data set 1, but int64"),
        ([sources[0], wider], [1, 1], 'data set 1 has the columns "id", "x"'),
    ]:
        with pytest.raises(ValueError, match=message):
            hr.mix(datasets, weights)


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[5:], lambda x: x.cache("ram")])
def test_a_second_epoch_over_a_mix_that_leaves_rows_out_warns_once(sources, view):
    loader = view(hr.mix(sources[:2], [1, 1], length=100)).batches(10, shuffle=True)
    list(loader)
    with pytest.warns(UserWarning, match="same 50 of the 700 rows of data set 0 in every epoch"):
        list(pickle.loads(pickle.dumps(loader)))
    with pytest.warns(UserWarning, match="raise its length"):
        list(loader)
    assert len(list(loader)) == len(loader)  # a warning would be an error here


def test_a_mix_that_takes_every_row_or_is_made_for_its_epoch_does_not_warn(sources):
    whole = hr.mix(sources, [0, 1, 1], length=600).batches(100)
    assert [len(list(whole)) for _ in range(2)] == [6, 6]
    fresh = hr.mix(sources, [1, 1, 1], seed=4).batches(510)
    fresh.set_epoch(4)
    assert len(list(fresh)) == 2
