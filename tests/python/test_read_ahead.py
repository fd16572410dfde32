"""What a loader holds ahead of its consumer is bounded in bytes."""

import dataclasses
import pickle
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import headrace as hr
from headrace._sizes import size_of
from support import reads_during, run_python, write
from threads import wait_until_idle

ROW = 100_000


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    random = np.random.default_rng(0)
    source = (
        {"id": i, "blob": random.bytes(ROW + i), "some": list(range(i % 4)) or None}
        for i in range(1200)
    )
    return write(tmp_path_factory.mktemp("large") / "a.tfrecord", source)


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
@pytest.mark.parametrize("transform", [None, lambda batch: batch], ids=["plain", "transformed"])
def test_many_threads_read_no_further_ahead_than_they_may(large, shuffle, transform):
    dataset = hr.open(large, threads=32)
    len(dataset)

    def ahead(**options):
        def take_twenty():
            batches = iter(dataset.batches(10, shuffle=shuffle, transform=transform, **options))
            for _ in range(20):
                next(batches)
            wait_until_idle()

        return reads_during(take_twenty)[0] - 200 * ROW

    assert ahead() > 40e6
    assert 3e6 < ahead(prefetch_bytes=20_000_000) < 20e6


def test_two_batches_are_read_ahead_whatever_their_size(large):
    dataset = hr.open(large, threads=8)
    len(dataset)

    def take_one():
        batches = iter(dataset.batches(100, prefetch_bytes=0))
        next(batches)
        wait_until_idle()

    assert round(reads_during(take_one)[0] / (100 * ROW)) == 3


@dataclasses.dataclass
class Holder:
    parts: object


MEGABYTE = {
    "array": lambda: np.zeros(10**6, "u1"),
    "nested": lambda: {"a": (Holder([bytes(10_000)] * 100),)},
    "images": lambda: [Image.new("RGB", (250, 250))] * 4,
}


@pytest.mark.parametrize("kind", MEGABYTE)
def test_the_results_of_a_transform_count(tmp_path, kind):
    dataset = hr.open(hr.convert([{"x": 0}] * 200, tmp_path / "a.hrp"), threads=32)
    made = []

    def transform(batch):
        made.append(batch.step)
        return MEGABYTE[kind]()

    batches = iter(dataset.batches(1, transform=transform, prefetch_bytes=10**7))
    for _ in range(100):
        next(batches)
    wait_until_idle()
    assert 103 <= len(made) <= 108


def test_small_results_keep_every_thread_busy(tmp_path):
    dataset = hr.open(hr.convert([{"x": 0}] * 48, tmp_path / "a.hrp"), threads=8)
    together = threading.Barrier(8, timeout=30)

    def transform(batch):
        return batch.step < 16 or together.wait() >= 0

    assert list(dataset.batches(1, transform=transform)) == [True] * 48


def test_batches_that_threads_share_are_those_of_one_thread(large, tmp_path):
    for path in (large, hr.convert(large, tmp_path / "a.hrp")):
        loaders = (
            hr.open(path, threads=threads).batches(97, shuffle=True, prefetch_bytes=0)
            for threads in (1, 16)
        )
        for alone, shared in zip(*loaders, strict=True):
            assert np.array_equal(alone["blob"].values, shared["blob"].values)
            assert np.array_equal(alone["blob"].offsets, shared["blob"].offsets)
            assert alone["some"].tolist() == shared["some"].tolist()
            assert alone["id"].tolist() == shared["id"].tolist() == shared.indices.tolist()


def test_a_pickled_loader_keeps_its_bound_and_a_wrong_one_is_refused(large):
    dataset = hr.open(large, threads=8)
    loader = pickle.loads(pickle.dumps(dataset.batches(1, prefetch_bytes=4000)))
    assert loader._core.iterate(0, 2, True).queue_bytes == 1500
    for wrong, error in ((-1, ValueError), ("1GB", TypeError)):
        with pytest.raises(error, match="prefetch_bytes"):
            dataset.batches(1, prefetch_bytes=wrong)


@pytest.mark.parametrize("extension", [".tfrecord", ".hrp", ".bin"])
def test_ctrl_c_ends_a_long_take(tmp_path, extension):
    (path,) = hr.convert(({"tokens": [i]} for i in range(1000)), tmp_path / f"a{extension}")
    code = """if True:
        import signal, sys, threading, time, numpy as np, headrace as hr
        from pathlib import Path
        def reads():
            return int(Path("/proc/self/io").read_text().split("syscr:")[1].split()[0])
        def interrupt_once_it_reads():
            while reads() < 10_000:
                time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        dataset = hr.open(sys.argv[1], mmap=False)
        rows = np.random.default_rng(0).integers(len(dataset), size=20_000_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt_once_it_reads, daemon=True).start()
        try:
            dataset.take(rows)
        except KeyboardInterrupt:
            print(reads())"""
    assert 10_000 <= int(run_python(code, path)) < 10_000_000


@dataclasses.dataclass(slots=True)
class Slotted:
    pixels: np.ndarray
    decode: object = np.load


@pytest.mark.parametrize("wrap", [Slotted, pd.DataFrame, lambda array: SimpleNamespace(a=[array])])
def test_a_transforms_result_is_sized_by_the_arrays_within_it(wrap):
    assert 1e6 <= size_of(wrap(np.zeros(1_000_000, np.uint8))) < 2.1e6
