import itertools
import json
import pickle
import shutil

import numpy as np
import pytest

import headrace as hr
from support import reads_during, write

ORDERS = [False, True, "blocks"]


def records(count, first=0):
    return [{"id": i, "ids": [i] * (1 + i % 4)} for i in range(first, first + count)]


@pytest.fixture
def dataset(tmp_path):
    return hr.open(write(tmp_path / "a.tfrecord", records(50)))


def until_epoch(loader, epochs):
    while loader.epoch < epochs:
        for batch in loader:
            yield batch.epoch, batch.step, batch["id"].tolist()


def through_json(loader):
    return json.loads(json.dumps(loader.state_dict()))


@pytest.mark.parametrize("transform", [None, lambda batch: batch], ids=["plain", "transformed"])
@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
@pytest.mark.parametrize("shuffle", ORDERS)
def test_a_state_saved_at_any_step_gives_the_rest_of_the_run(
    dataset, shuffle, remainder, transform
):
    options = {"shuffle": shuffle, "remainder": remainder, "transform": transform}
    loader = dataset.batches(8, seed=5, **options)
    saved, run = [(0, through_json(loader))], []
    while loader.epoch < 3:
        for batch in loader:
            run.append((batch.epoch, batch.step, batch["id"].tolist()))
            saved.append((len(run), through_json(loader)))
        saved.append((len(run), through_json(loader)))
    assert len(run) == 3 * len(loader)
    for done, state in saved:
        resumed = dataset.batches(8, **options)
        resumed.load_state_dict(state)
        resumed.set_epoch(state["epoch"])
        assert resumed.state_dict() == state
        assert list(until_epoch(resumed, 3)) == run[done:]


def global_batches(loaders, steps=None):
    passes = [itertools.islice(loader, steps) for loader in loaders]
    return [sorted(np.concatenate([b["id"] for b in step])) for step in zip(*passes, strict=True)]


def ranks(dataset, world_size, batch_size, state=None, **options):
    loaders = [
        dataset.batches(batch_size, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]
    for loader in loaders if state else []:
        loader.load_state_dict(state)
    return loaders


@pytest.mark.parametrize("shuffle", ORDERS)
def test_a_state_fits_any_number_of_ranks(dataset, shuffle):
    unbroken = global_batches(ranks(dataset, 4, 3, shuffle=shuffle))
    before = ranks(dataset, 4, 3, shuffle=shuffle)
    head = global_batches(before, 2)
    state = before[0].state_dict()
    assert all(loader.state_dict() == state for loader in before)
    assert head + global_batches(ranks(dataset, 3, 4, state, shuffle=shuffle)) == unbroken
    rest = global_batches(ranks(dataset, 5, 2, state, shuffle=shuffle))
    assert [len(batch) for batch in rest] == [10, 10, 6]
    assert sorted(itertools.chain(*head, *rest)) == list(range(50))


@pytest.mark.parametrize("shuffle", ORDERS)
def test_shards_of_10_and_15_rows_give_two_ranks_equal_steps(tmp_path, shuffle):
    paths = [write(tmp_path / "a", records(10)), write(tmp_path / "b", records(15, 10))]
    batches = global_batches(ranks(hr.open(paths), 2, 4, shuffle=shuffle))
    assert (len(batches), sorted(itertools.chain(*batches))) == (4, list(range(25)))


def test_a_loaded_state_holds_until_a_batch_is_taken_or_another_epoch_is_set(dataset):
    loader = dataset.batches(8, shuffle=True)
    state = {**loader.state_dict(), "epoch": 4, "position": 16}
    loader.load_state_dict(state)
    iter(loader)
    loader[0]
    assert next(iter(loader)).step == 2
    assert (next(iter(loader)).step, loader.epoch) == (0, 4)
    loader.load_state_dict(state)
    loader.set_epoch(5)
    assert next(iter(loader)).step == 0


def test_a_pass_that_began_before_a_state_was_loaded_no_longer_counts(dataset):
    loader = dataset.batches(8)
    old = iter(loader)
    state = {**loader.state_dict(), "position": 16}
    loader.load_state_dict(state)
    assert len(list(old)) == 7
    assert loader.state_dict() == state


@pytest.mark.parametrize("schema", [None, {"id": hr.Feature("int64")}], ids=["index", "no index"])
def test_a_loop_that_counts_its_steps_goes_through_the_epochs(tmp_path, schema):
    loader = hr.open(write(tmp_path / "a", records(20)), schema=schema).batches(10)
    epochs = []
    while loader.epoch < 3:
        loader.set_epoch(loader.epoch)
        for batch in itertools.islice(loader, 2):
            epochs.append((batch.epoch, loader.epoch))
    assert epochs == [(epoch, epoch) for epoch in (0, 0, 1, 1, 2, 2)]
    loader.set_epoch(2)
    assert next(iter(loader)).epoch == 2


def test_a_copy_made_during_a_pass_goes_on_from_there(dataset):
    loader = dataset.batches(20)
    for _ in loader:
        copy = pickle.loads(pickle.dumps(loader))
        break
    assert [batch.step for batch in copy] == [1, 2]
    assert [batch.step for batch in pickle.loads(pickle.dumps(loader))] == [0, 1, 2]


def test_reading_with_no_index_counts_too(tmp_path):
    path = write(tmp_path / "a.tfrecord", records(50))
    loader = hr.open(path, schema={"id": hr.Feature("int64")}).batches(8)
    batches = iter(loader)
    next(batches), next(batches)
    resumed = hr.open(path).batches(8)
    resumed.load_state_dict(loader.state_dict())
    assert next(iter(resumed))["id"][0] == 16


@pytest.mark.parametrize("shuffle", ORDERS)
def test_a_loader_pickles_with_its_state_and_workers_share_out_its_steps(dataset, shuffle):
    loader = dataset.batches(4, shuffle=shuffle, seed=2, rank=1, world_size=2, transform=dict)
    loader.load_state_dict({**loader.state_dict(), "position": 8})
    workers = [pickle.loads(pickle.dumps(loader)) for _ in range(3)]
    expected = [batch["id"].tolist() for batch in loader]
    for number, worker in enumerate(workers):
        assert [b["id"].tolist() for b in worker._iterate(number, 3)] == expected[number::3]


def test_resuming_late_reads_no_more_than_resuming_early(tmp_path):
    # Mapped reads would not be counted. No replay of the last step would ever end.
    dataset = hr.open(write(tmp_path / "a.tfrecord", records(50)), mmap=False)
    loader = hr.mix([dataset], [1], length=10**13).batches(100, shuffle=True)

    def resume(step):
        loader.load_state_dict({**loader.state_dict(), "position": 100 * step})
        batch = next(iter(loader))
        assert (batch.step, batch.indices.tolist()) == (step, loader[step].indices.tolist())

    for step in (10, 10**6, 10**10):
        assert 100 < reads_during(lambda s=step: resume(s))[1] < 50_000


def fingerprint(dataset):
    return dataset.batches(1).state_dict()["fingerprint"]


def test_the_fingerprint_survives_copying_resharding_caching_and_picking_columns(tmp_path, dataset):
    same = [
        hr.open(shutil.copy(tmp_path / "a.tfrecord", tmp_path / "copy")),
        hr.open(hr.convert(dataset, tmp_path / "b.tfrecord.gz", shards=3)),
        hr.open(tmp_path / "a.tfrecord", columns=["id"]),
        dataset.cache("ram"),
        dataset.cache(tmp_path / "cache.hrp"),
        pickle.loads(pickle.dumps(dataset)),
    ]
    assert {fingerprint(each) for each in same} == {fingerprint(dataset)}


@pytest.mark.parametrize("extension", ["tfrecord", "rec", "hrp", "bin"])
def test_a_state_of_other_data_is_refused(tmp_path, extension):
    def stored(name, rows):
        return hr.convert(rows, tmp_path / f"{name}.{extension}", columns=["ids"])[0]

    a, b = stored("a", records(25)), stored("b", records(25, 25))
    changed = stored("c", [*records(24, 25), {"ids": [7, 7]}])
    dataset = hr.open([a, b])
    state = dataset.batches(8, shuffle=True).state_dict()
    hr.open([stored("d", records(25)), b]).batches(8, shuffle=True).load_state_dict(state)
    others = [hr.open([b, a]), hr.open([a, changed]), dataset[::-1], dataset.select([0] * 50)]
    for other in others:
        with pytest.raises(ValueError, match="other data: the row counts agree"):
            other.batches(8, shuffle=True).load_state_dict(state)
    with pytest.raises(ValueError, match="it has 50 rows, and this data set has 25"):
        hr.open(a).batches(8, shuffle=True).load_state_dict(state)
    del state["fingerprint"]
    others[0].batches(8, shuffle=True).load_state_dict(state)


def test_image_folders_have_a_fingerprint(tmp_path):
    for root, content in [("a", b"1"), ("b", b"1"), ("c", b"2")]:
        for label in ("cat", "dog"):
            (tmp_path / root / label).mkdir(parents=True)
            (tmp_path / root / label / "0.jpg").write_bytes(b"\xff\xd8\xff" + content)
    a, b, c = (fingerprint(hr.open(tmp_path / root)) for root in "abc")
    assert a == b != c


def test_states_and_their_fingerprints_never_change(dataset):
    assert dataset.batches(8, shuffle="blocks", seed=3, epoch=2).state_dict() == {
        "version": 1,
        "shuffle": True,
        "block_size": 1,
        "seed": 3,
        "epoch": 2,
        "position": 0,
        "rows": 50,
        "fingerprint": "e0b6556f38f6d945",
    }
    views = [dataset[1::2], dataset.select([3, 1]), dataset.windows("ids", 4)]
    views.append(hr.mix([dataset, dataset[:5]], [2, 1]))
    assert [fingerprint(view) for view in views] == [
        "2eca14177f9a39ef",
        "11940c861ddedd4e",
        "a6050c6ced4b6c61",
        "8c312324566500f3",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shuffle": False}, "a loader that does not shuffle, but this one shuffles all rows"),
        ({"block_size": 4}, "a loader that shuffles blocks"),
        ({"position": 51}, "past its 50 rows"),
        ({"epoch": -1}, "epoch must be at least 0"),
        ({"fingerprint": 5}, "16 hex digits"),
        ({"version": 2}, "a newer headrace"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_changes_nothing(dataset, change, message):
    loader = dataset.batches(8, shuffle=True)
    state = loader.state_dict()
    with pytest.raises(ValueError, match=message):
        loader.load_state_dict({**state, "seed": 9, **change})
    with pytest.raises(ValueError, match="not a loader's state"):
        loader.load_state_dict({"model": {}})
    assert loader.state_dict() == state
