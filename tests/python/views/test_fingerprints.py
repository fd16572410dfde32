"""A saved state is refused by a view that would give other rows."""

import pytest

import headrace as hr


def fingerprint(dataset):
    return dataset.batches(1).state_dict()["fingerprint"]


@pytest.fixture
def records(table):
    """Its two lists have equal totals, so they give equally many windows and packed rows."""
    rows = ({"a": [1] * (i % 3 + 1), "b": [2] * (3 - i % 3), "id": i} for i in range(30))
    return table(rows, "tfrecord")


@pytest.mark.parametrize("verb", ["pack_sequences", "windows"])
def test_columns_of_one_name_are_told_apart_by_their_lengths(records, verb):
    a, b = (getattr(records.rename({name: "x"}), verb)("x", 6, eos=0) for name in "ab")
    assert len(a) == len(b)
    assert fingerprint(a) != fingerprint(b)
    assert fingerprint(a) == fingerprint(a.cache("ram"))


def test_a_cache_of_a_sample_is_that_samples_first_epoch(records):
    drawn = records.sample([1] * 30)
    with pytest.warns(UserWarning, match="at_epoch"):
        cached = drawn.cache("ram")
    assert fingerprint(cached) == fingerprint(drawn.at_epoch(0)) != fingerprint(drawn)


def test_the_fingerprints_that_saved_states_hold_never_change(records):
    views = [
        records.shuffle(1),
        records.sample([1] * 30),
        records.train_test_split(0.5, by="id")[0],
        records.windows("a", 6, eos=0),
        records.pack_sequences("a", 6),
        records.cache("ram").steps({"a": [0, 1]}),
        hr.concat([records, records]),
        hr.mix([records], [1], advance=True),
    ]
    assert [fingerprint(view) for view in views] == [
        "ed2bab69ee703ffd",
        "8e2d9a9eb3aea8ea",
        "e294331b0ef0e7e6",
        "07ef2c16bcab1480",
        "b8efc424cadfb882",
        "bbcc3672fe56ea1f",
        "09f459ef57b11473",
        "7900a7d86357601d",
    ]
