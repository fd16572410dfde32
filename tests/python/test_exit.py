"""A process ends cleanly, whatever its other threads are doing in headrace."""

import pytest

import headrace as hr
from support import run_python

# Python ends a daemon thread when that next asks for the GIL. `lingering` is freed after the exit
# has begun, and gives every such thread the time to ask.
LINGER = """if True:
        import time
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        time.lingering = Lingering()"""


@pytest.fixture
def parquet(tmp_path):
    (path,) = hr.convert(({"id": i} for i in range(5000)), tmp_path / "a.parquet")
    return path


@pytest.mark.parametrize(
    "work",
    [
        "dataset.filter(stall)",
        "dataset.map(stall, sys.argv[1] + '.hrp')",
        "hr.convert(map(stall, [0]), sys.argv[1] + '.hrp')",
        "pq.ParquetWriter.write_batch = nap; hr.convert(dataset, sys.argv[1] + '.parquet')",
    ],
)
def test_a_daemon_thread_may_be_in_python_code_that_the_core_called(parquet, work):
    code = f"""{LINGER}
        import sys, threading, pyarrow.parquet as pq, headrace as hr
        dataset, began = hr.open(sys.argv[1]), threading.Event()
        def nap(*_):
            began.set()
            time.sleep(0.1)
        def stall(_):
            while True:
                nap()
        def work():
            {work}
        threading.Thread(target=work, daemon=True).start()
        print(began.wait(60))"""
    assert run_python(code, parquet) == "True\n"


def test_the_exit_after_ctrl_c_waits_until_pyarrow_returns(parquet):
    code = """if True:
        import os, signal, sys, threading, time, pyarrow.parquet as pq, headrace as hr
        interrupted = threading.Event()
        def iter_batches(*_, **__):
            os.kill(os.getpid(), signal.SIGINT)
            interrupted.wait()
            time.sleep(0.5)
            print("returned", flush=True)
            return []
        pq.ParquetFile.iter_batches = iter_batches
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            hr.open(sys.argv[1])[0]
        except KeyboardInterrupt:
            interrupted.set()"""
    assert run_python(code, parquet) == "returned\n"


def test_the_last_exit_handler_can_read_and_write_parquet(parquet):
    code = """if True:
        import atexit, sys
        atexit.register(lambda: print(len(hr.open(hr.convert(dataset, sys.argv[1] + ".parquet")))))
        import headrace as hr
        dataset = hr.open(sys.argv[1])"""
    assert run_python(code, parquet) == "5000\n"


def test_threads_still_read_while_python_frees_its_exit_handlers(parquet):
    code = """if True:
        import atexit, queue, sys, threading, headrace as hr
        dataset, orders = hr.open(sys.argv[1]), queue.Queue()
        def count():
            print(len(hr.open(orders.get())))
        class Job:
            def __del__(self):
                orders.put(sys.argv[1])
                thread.join()
        thread = threading.Thread(target=count, daemon=True)
        thread.start()
        atexit.register(id, Job())"""
    assert run_python(code, parquet) == "5000\n"
