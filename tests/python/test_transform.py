import threading

import pytest

import headrace as hr
from support import run_python, write


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a.tfrecord", ({"id": i} for i in range(100, 120)), atomic=False)


def test_it_runs_ahead_on_other_threads_and_keeps_the_order(path):
    second_is_done = threading.Event()

    def transform(batch):
        assert batch.step != 0 or second_is_done.wait(30)
        second_is_done.set()
        return batch.step, threading.current_thread() is threading.main_thread()

    loader = hr.open(path, threads=2).batches(2, transform=transform)
    assert list(loader) == [(step, False) for step in range(10)]
    assert loader[3] == (3, True)


def test_it_may_return_none_and_runs_only_so_far_ahead(path):
    seen = []
    loader = hr.open(path, threads=1).batches(1, transform=lambda batch: seen.append(batch.step))
    for step, result in enumerate(loader):
        assert result is None
        assert len(seen) <= step + 3
    assert seen == list(range(20))


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_its_exception_comes_at_its_step_and_stops_the_threads(path, error):
    def transform(batch):
        if batch.step == 4:
            raise error
        return batch.step

    loader = hr.open(path).batches(2, transform=transform)
    steps, others = [], set(threading.enumerate())
    with pytest.raises(error):
        steps.extend(loader)
    assert (steps, loader.state_dict()["position"], loader.epoch) == ([0, 1, 2, 3], 8, 0)
    assert set(threading.enumerate()) <= others


def test_leaving_the_loop_does_not_wait_for_a_slow_one(path):
    started, left = threading.Event(), threading.Event()
    waits, others = [], set(threading.enumerate())

    def transform(batch):
        if batch.step == 1:
            started.set()
            waits.append(left.wait(30))

    for _ in hr.open(path).batches(2, transform=transform):
        started.wait(30)
        break
    left.set()
    for thread in set(threading.enumerate()) - others:
        thread.join()
    assert waits == [True]


def test_damage_waits_for_the_batches_before_it(path):
    loader = hr.open(path).batches(1, transform=lambda batch: batch.step)
    len(loader)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 20 * 6 + 14)
        file.write(b"\xff")
    steps = []
    with pytest.raises(hr.DataError, match="record 6 "):
        steps.extend(loader)
    assert steps == list(range(6))


def test_it_runs_on_a_thread_that_outlives_the_main_one(path):
    code = """if True:
        import sys, threading, headrace as hr
        loader = hr.open(sys.argv[1]).batches(1, transform=lambda batch: batch.step)
        begun = iter(loader)
        next(begun)
        def train():
            threading.main_thread().join()
            print(sum(begun), sum(loader))
        threading.Thread(target=train).start()"""
    assert run_python(code, path) == "190 190\n"


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_leaving_early_ctrl_c_a_fork_and_an_exit_are_all_prompt(path, shuffle):
    code = f"""if True:
        import os, signal, sys, time, headrace as hr
        def threads():
            time.sleep(0.1)
            return len(os.listdir("/proc/self/task"))
        endless = hr.mix([hr.open(sys.argv[1], threads=4)], [1], length=10**12)
        loader = endless.batches(100, shuffle={shuffle!r}, transform=dict)
        idle = threads()
        for batch in loader:
            break
        assert threads() == idle
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            for batch in loader:
                pass
        except KeyboardInterrupt:
            assert threads() == idle
        alive = iter(loader)
        next(alive)
        if os.fork() == 0:
            try:
                next(alive)
            except ValueError:
                print(len(next(iter(loader))["id"]))
            sys.exit()
        assert os.wait()[1] == 0"""
    assert run_python(code, path) == "100\n"


def test_an_exit_handler_can_go_on_with_a_pass_and_start_another(path):
    code = """if True:
        import atexit, sys
        atexit.register(lambda: print(sum(begun), sum(loader)))
        import headrace as hr
        loader = hr.open(sys.argv[1], threads=2).batches(1, transform=lambda batch: batch.step)
        begun = iter(loader)
        next(begun)"""
    assert run_python(code, path) == "190 190\n"
