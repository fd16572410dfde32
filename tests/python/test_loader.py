import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support import run_python, write


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """20 classes of 1,000 rows, stored in class order."""
    records = ({"id": i, "label": i // 1000, "ids": [i] * (i % 4)} for i in range(20_000))
    return write(tmp_path_factory.mktemp("data") / "sorted.tfrecord", records)


def order(loader):
    return np.concatenate([batch["id"] for batch in loader]).tolist()


def test_the_first_shuffled_batch_has_every_class(path):
    assert len(set(hr.open(path).batches(256, shuffle=True)[0]["label"])) == 20


def test_a_finished_pass_moves_to_the_next_epoch_and_an_unfinished_one_does_not(path):
    loader = hr.open(path).batches(300, shuffle=True)
    first = next(iter(loader))
    assert (loader.epoch, first.epoch, first.step, len(loader)) == (0, 0, 0, 67)
    epoch_0, epoch_1 = order(loader), order(loader)
    assert epoch_0[:300] == first["id"].tolist() == first.indices.tolist()
    assert sorted(epoch_0) == sorted(epoch_1) == list(range(20_000))
    assert epoch_0 != epoch_1 != order(hr.open(path).batches(300, shuffle=True, seed=1))
    loader.set_epoch(1)
    assert loader[-1]["id"].tolist() == epoch_1[-200:]


@pytest.mark.parametrize("remainder", ["keep", "drop", "pad"])
def test_reading_in_order_is_the_same_with_and_without_an_index(path, remainder):
    def steps(dataset):
        loader = dataset.batches(777, remainder=remainder)
        return [(b.step, b.repeats, b.indices.tolist(), b["id"].tolist()) for b in loader]

    assert steps(hr.open(path, schema={"id": hr.Feature(int)})) == steps(hr.open(path))


def test_taking_exactly_every_step_finishes_the_pass(path):
    loader = hr.open(path).batches(9000, shuffle=True)
    passes = [list(itertools.islice(loader, len(loader))) for _ in range(3)]
    assert [batches[0].epoch for batches in passes] == [0, 1, 2]


def test_the_process_may_exit_while_a_daemon_thread_reads(path):
    code = """if True:
        import sys, threading, time, headrace as hr
        loader = hr.open(sys.argv[1]).batches(2000, shuffle=True)
        threading.Thread(target=lambda: [list(loader) for _ in range(10**6)], daemon=True).start()
        time.sleep(0.2)
        print("done")"""
    assert run_python(code, path) == "done\n"


def test_three_rows_on_four_ranks(path):
    def shares(remainder):
        options = {"shuffle": True, "world_size": 4, "remainder": remainder}
        return [list(hr.open(path)[:3].batches(2, rank=rank, **options)) for rank in range(4)]

    assert sorted(batch["id"].tolist() for (batch,) in shares("keep")) == [[], [0], [1], [2]]
    assert [(b.num_rows, b.repeats) for (b,) in shares("pad")] == [(2, 1)] * 3 + [(2, 2)]
    assert shares("drop") == [[]] * 4


def test_memory_is_used_again_but_never_while_it_is_held(path):
    kept, addresses = [], set()
    for batch in hr.open(path).batches(100, shuffle=True):
        kept.append((batch.indices, batch["ids"].values[:]))
        addresses.add(batch["label"].ctypes.data)
    assert all((values == np.repeat(indices, indices % 4)).all() for indices, values in kept)
    assert len(addresses) < len(kept) / 2


def test_threads_may_share_a_data_set(path):
    dataset = hr.open(path)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda i: dataset[i]["id"], range(0, 20_000, 7))
    assert list(found) == list(range(0, 20_000, 7))


def test_leaving_the_loop_early_stops_the_threads(path):
    def threads():
        return len(os.listdir("/proc/self/task"))

    loader = hr.open(path, threads=4).batches(10)
    before = threads()
    for _ in loader:
        assert threads() == before + 3
        break
    deadline = time.monotonic() + 10  # the kernel lists a joined thread a moment longer
    while threads() > before and time.monotonic() < deadline:
        time.sleep(0.001)
    assert threads() == before


def test_a_fork_and_an_exit_in_mid_epoch_do_not_hang(path):
    code = """if True:
        import os, sys, headrace as hr
        loader = hr.open(sys.argv[1], threads=3).batches(10, shuffle=True)
        batches = iter(loader)
        first = next(batches)["id"].tolist()
        if os.fork() == 0:
            print(next(iter(loader))["id"].tolist() == first)
            try: next(batches)
            except ValueError as error: print(error)
        else:
            print(os.wait()[1], next(batches).step)"""
    same, refusal, parent = run_python(code, path).splitlines()
    assert (same, parent) == ("True", "0 1")
    assert "began before a fork" in refusal


def test_a_signal_stops_a_long_call_and_leaves_no_output(path, tmp_path):
    code = """if True:
        import signal, sys, headrace as hr
        dataset = hr.open([sys.argv[1]] * 5000)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try: hr.convert(dataset, sys.argv[2], shuffle=True)
        except KeyboardInterrupt: print("stopped")"""
    assert run_python(code, path, tmp_path / "out.hrp") == "stopped\n"
    assert not list(tmp_path.iterdir())


def test_damage_found_ahead_is_raised_at_its_own_step(tmp_path):
    path = write(tmp_path / "a", ({"id": i} for i in range(100)))
    dataset = hr.open(path)
    assert len(dataset) == 100
    with path.open("r+b") as file:
        file.seek(55 * 31 + 20)
        file.write(b"!")
    batches = iter(dataset.batches(10))
    assert [next(batches).step for _ in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(hr.DataError, match="record 55 at byte 1705: payload CRC"):
        next(batches)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"batch_size": 0}, ValueError),
        ({"batch_size": 1.5}, TypeError),
        ({"seed": -1}, ValueError),
        ({"rank": 1}, ValueError),
        ({"shuffle": "no"}, ValueError),
        ({"remainder": "wrap"}, ValueError),
    ],
)
def test_a_wrong_argument_is_named(path, options, error):
    with pytest.raises(error, match=next(iter(options))):
        hr.open(path).batches(**{"batch_size": 1} | options)


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_three_shuffled_epochs_of_large_records_take_flat_memory(tmp_path, shuffle):
    path = write(tmp_path / "a", ({"image": bytes([i]) * 2**20} for i in range(64)), atomic=False)
    code = f"""if True:
        import sys, headrace as hr
        loader = hr.open([sys.argv[1]] * 8, threads=2).batches(4, shuffle={shuffle!r})
        for epoch in range(3):
            assert sum(batch.num_rows for batch in loader) == 512
            print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)"""
    first, _, last = map(int, run_python(code, path).split())
    assert last < min(first + 100, 150 if shuffle is True else 450)


def test_a_mask_matches_the_padding(path):
    ids = hr.open(path).take([3, 4, 1])["ids"]
    assert ids.mask().tolist() == [[True] * 3, [False] * 3, [True, False, False]]
    mask = ids.mask(5, side="left")
    assert mask.dtype == bool
    np.testing.assert_array_equal(mask, ids.padded(5, fill=-1, side="left") != -1)
    with pytest.raises(ValueError, match="the longest row has 3"):
        ids.mask(2)


def test_a_rows_seed_depends_only_on_the_seed_the_epoch_and_the_row(path):
    def seeds(dataset, batch_size=700, world_size=1, **options):
        by_row = np.zeros(20_000, np.uint64)
        for rank in range(world_size):
            for batch in dataset.batches(batch_size, rank=rank, world_size=world_size, **options):
                by_row[batch.indices] = batch.seeds
        return by_row

    unindexed = seeds(hr.open(path, schema={"id": hr.Feature(int)}), seed=3, epoch=2)
    dataset = hr.open(path)
    for shuffle in (False, True, "blocks"):
        assert (seeds(dataset, 333, 3, seed=3, epoch=2, shuffle=shuffle) == unindexed).all()
    others = [seeds(dataset, seed=seed, epoch=epoch) for seed, epoch in [(2, 3), (3, 3), (0, 0)]]
    assert len(np.unique([unindexed, *others])) == 80_000
    assert unindexed[:2].tolist() == [15601526074628112667, 14412608106436921874]
    assert dataset.take([0]).seeds is None
