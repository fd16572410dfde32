"""headrace.torch.Loader, alone and in PyTorch's loaders."""

import copy
import itertools
import pickle

import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

import headrace as hr
from headrace._torch_workers import Notes
from headrace.torch import Loader
from support import plain, run_python, write

pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create",  # more workers than cores
    "ignore:'set_vital' is deprecated",  # torchdata calls it
    "ignore:.*use of fork:DeprecationWarning",
)
WORKERS = [(0, None), *itertools.product([1, 2, 8], ["fork", "spawn"])]


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def wrap(loader, workers, method="fork", kind=DataLoader, **options):
    context = method if workers else None
    return kind(loader, None, num_workers=workers, multiprocessing_context=context, **options)


@pytest.mark.parametrize(("workers", "method"), WORKERS)
def test_a_dataset_works_as_it_is_in_a_dataloader(tmp_path, workers, method):
    rows = ({"id": i, "pair": [i, 0.5], "name": b"%d\0" % i} for i in range(50))
    dataset = hr.open(write(tmp_path / "a", rows))
    order = [row["id"] for row in dataset][::-1]
    options = {"sampler": order, "num_workers": workers, "multiprocessing_context": method}
    batches = list(DataLoader(dataset, 4, **options))
    assert ids(batches) == [order[i : i + 4] for i in range(0, 50, 4)]
    assert batches[-1]["pair"].tolist() == [[1, 0.5], [0, 0.5]]
    assert batches[-1]["name"] == [b"1\0", b"0\0"]


def test_getitems_gives_what_indexing_does(numbered, tmp_path):
    for rows in (numbered(9), hr.records(tmp_path / "9.tfrecord")):
        assert plain(rows.__getitems__([7, -2, 0])) == plain([rows[7], rows[7], rows[0]])
        with pytest.raises(IndexError):
            rows.__getitems__([9])


@pytest.mark.parametrize(("workers", "method"), WORKERS)
def test_any_workers_give_the_same_batches_after_the_parent_has_read(numbered, workers, method):
    dataset = numbered(103)
    loader = Loader(dataset, 5, shuffle=True, seed=3, epoch=2)
    under_way = iter(loader)
    next(under_way)
    batches = list(wrap(loader, workers, method))
    expected = list(dataset.batches(5, shuffle=True, seed=3, epoch=2))
    assert ids(batches) == ids(expected)
    for batch, core in zip(batches, expected, strict=True):
        assert (batch.epoch, batch.step) == (2, core.step)
        assert batch["list"].padded().tolist() == core["list"].padded().tolist()


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
@pytest.mark.parametrize("count", [3, 101, 102])
def test_one_file_on_two_ranks_of_four_workers_gives_each_row_once(numbered, count, shuffle):
    dataset = numbered(count)
    loaders = [Loader(dataset, 5, shuffle=shuffle, rank=r, world_size=2) for r in range(2)]
    ranks = [list(wrap(loader, 4)) for loader in loaders]
    assert len(ranks[0]) == len(ranks[1]) == len(wrap(loaders[0], 4))
    rows = [b["id"][: b.num_rows - b.repeats] for batches in ranks for b in batches]
    assert sorted(torch.cat(rows).tolist()) == list(range(count))


def test_a_rank_gets_an_empty_batch_only_if_it_asks(numbered):
    dataset = numbered(3)

    def sizes(**options):
        loaders = (Loader(dataset, 2, rank=rank, world_size=4, **options) for rank in range(4))
        return [[(len(b["id"]), b.repeats) for b in loader] for loader in loaders]

    assert sizes() == sizes(transform=dict) == [[(1, 0)]] * 3 + [[(1, 1)]]
    assert sizes(remainder="keep") == [[(1, 0)]] * 3 + [[(0, 0)]]
    assert sizes(remainder="pad") == [[(2, 1)]] * 3 + [[(2, 2)]]
    assert sizes(drop_last=True) == [[]] * 4


def test_a_wrong_call_says_what_to_do(numbered):
    dataset = numbered(3)
    with pytest.raises(ValueError, match="both rank and world_size"):
        Loader(dataset, 1, world_size=2)
    with pytest.raises(ValueError, match="contradicts"):
        Loader(dataset, 1, drop_last=True, remainder="pad")
    with pytest.raises(TypeError, match="got str"):
        Loader("train.tfrecord", 1)


@pytest.mark.parametrize("use", [len, iter, lambda loader: loader[0]])
def test_torchruns_variables_raise_at_the_first_use_without_a_group(numbered, monkeypatch, use):
    monkeypatch.setenv("WORLD_SIZE", "2")
    loader = pickle.loads(pickle.dumps(Loader(numbered(3), 1)))
    with pytest.raises(RuntimeError, match=r"headrace.*init_process_group"):
        use(loader)
    assert len(Loader(numbered(3), 1, rank=1, world_size=3)) == 1


@pytest.mark.parametrize("name", ["SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_several_tasks_with_no_group_warn_once(numbered, monkeypatch, name):
    monkeypatch.setenv(name, "4")
    loader = Loader(numbered(3), 1)
    with pytest.warns(UserWarning, match=f"{name} is '4'.*headrace.*every task every row"):
        assert len(loader) == 3
    assert ids(loader) == ids(Loader(numbered(3), 1, rank=0, world_size=1)) == [[0], [1], [2]]
    monkeypatch.setenv(name, "1")
    assert len(Loader(numbered(3), 1)) == 3


def test_the_place_is_found_at_use_outlasts_the_group_and_is_not_pickled(numbered, monkeypatch):
    dataset = numbered(6)
    loader, alone = Loader(dataset, 2), Loader(dataset, 2, rank=0, world_size=1)
    assert (len(loader), loader.dataset, loader.batch_size) == (3, dataset, 2)
    with monkeypatch.context() as group:
        for name, value in [("is_initialized", True), ("get_rank", 1), ("get_world_size", 3)]:
            group.setattr(torch.distributed, name, lambda value=value: value)
        assert (ids(loader), len(alone)) == ([[1, 4]], 3)
        pickled = pickle.dumps(loader)
    assert (len(loader), len(pickle.loads(pickled))) == (1, 3)


def test_the_sampler_sets_the_epoch_of_the_next_pass(numbered):
    loader = Loader(numbered(30), 4, shuffle=True)
    begun = iter(loader)
    loader.sampler.set_epoch(5)
    for batches, epoch in [(begun, 0), (loader, 5)]:
        assert ids(batches) == ids(loader.dataset.batches(4, shuffle=True, epoch=epoch))


def test_a_repeated_row_has_the_seed_of_that_row(numbered):
    (batch,) = Loader(numbered(3), 2, seed=7, rank=3, world_size=4)
    assert (batch.repeats, batch.indices.tolist()) == (1, [0])
    assert batch.seeds == numbered(3).batches(1, seed=7)[0].seeds


def test_state_moves_to_other_ranks_and_into_workers_and_copies(numbered):
    dataset = numbered(60)
    whole = ids(Loader(dataset, 12, shuffle=True))
    first = Loader(dataset, 3, shuffle=True, rank=1, world_size=4)
    ids(itertools.islice(first, 2))
    ranks = []
    for rank, use in enumerate([lambda x: wrap(x, 2), copy.deepcopy, lambda x: x]):
        loader = Loader(dataset, 4, shuffle=True, rank=rank, world_size=3)
        loader.load_state_dict(first.state_dict())
        loader.set_epoch(0)  # which changes nothing
        ranks.append(ids(use(pickle.loads(pickle.dumps(loader)))))
    steps = zip(*ranks, strict=True)
    assert [sorted(itertools.chain(*step)) for step in steps] == list(map(sorted, whole[2:]))


@pytest.mark.parametrize(("method", "persistent"), [("fork", 0), ("fork", 1), ("spawn", 1)])
def test_set_epoch_and_loaded_state_reach_workers(numbered, method, persistent):
    dataset = numbered(30)
    core = dataset.batches(4, shuffle=True)
    epochs = [ids(core) for _ in range(3)]
    loader = Loader(dataset, 4, shuffle=True)
    outer = wrap(loader, 2, method, persistent_workers=persistent)
    for epoch, steps in [(0, 8), (2, 7), (2, 8), (1, 8)]:
        loader.set_epoch(epoch)
        assert ids(itertools.islice(outer, steps)) == epochs[epoch][:steps]
    other = dataset.batches(4, shuffle=True, seed=9)
    rest = iter(other)
    next(rest)
    loader.load_state_dict(other.state_dict())
    assert ids(outer) == ids(rest)
    loader.set_epoch(1)
    assert ids(outer) == ids(other)  # the state's seed stays


def test_workers_say_what_they_cannot_know(numbered):
    loader = Loader(numbered(30), 4, shuffle=True)
    list(wrap(loader, 2))
    with pytest.raises(RuntimeError, match="StatefulDataLoader"):
        loader.state_dict()
    with pytest.raises(UserWarning, match="repeats the order of epoch 0"):  # errors in tests
        list(wrap(loader, 2))


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (3, False), (2, True)])
def test_a_stateful_dataloader_resumes_at_every_step(numbered, workers, persistent):
    dataset = numbered(19)

    def run(checkpoint=None):
        loader = Loader(dataset, 4, shuffle=True)
        outer = wrap(loader, workers, kind=StatefulDataLoader, persistent_workers=persistent)
        if checkpoint:
            outer.load_state_dict(checkpoint["data"])
        for epoch in range(checkpoint["epoch"] if checkpoint else 0, 2):
            loader.set_epoch(epoch)
            for batch in outer:
                yield batch["id"].tolist(), {"epoch": epoch, "data": outer.state_dict()}
            yield None, {"epoch": epoch + 1, "data": outer.state_dict()}

    core = dataset.batches(4, shuffle=True)
    batches, checkpoints = zip(*run(), strict=True)
    assert list(filter(None, batches)) == ids(core) + ids(core)
    for done, checkpoint in enumerate(checkpoints, 1):
        rest = list(run(checkpoint))
        assert [b for b, _ in rest if b] == list(filter(None, batches[done:])), done
        if rest:  # and a second time
            assert [b for b, _ in run(rest[0][1]) if b] == [b for b, _ in rest[1:] if b], done


def test_workers_use_a_loaded_position_for_one_pass_only(numbered):
    loader = Loader(numbered(20), 4)
    loader.load_state_dict({**loader.state_dict(), "position": 8})
    workers = wrap(loader, 2)
    for steps in (3, 5):
        loader.set_epoch(0)
        assert len(ids(workers)) == steps


@pytest.mark.parametrize("change", [{"world_size": 2}, {"seed": 1}])
def test_the_state_of_workers_is_refused_on_another_world_size_or_seed(numbered, change):
    dataset = numbered(40)
    first, second = (
        wrap(Loader(dataset, 4, **{"rank": 0, "world_size": 1, **own}), 2, kind=StatefulDataLoader)
        for own in ({}, change)
    )
    next(iter(first))
    second.load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="cannot resume with"):
        list(second)


def test_importing_headrace_imports_no_framework():
    code = "import sys, headrace; print({'torch', 'jax', 'pyarrow'} & set(sys.modules))"
    assert run_python(code) == "set()\n"


def test_the_late_end_of_an_abandoned_pass_is_not_taken_for_the_next_ones():
    notes = Notes()
    notes.write("epoch 0")
    abandoned = notes.begin()
    notes.write("epoch 1")
    notes.end(abandoned)
    assert not notes.ended
    notes.end(notes.begin())
    assert notes.ended
