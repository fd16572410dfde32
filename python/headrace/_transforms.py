"""Running a loader's `transform` ahead of its consumer."""

import atexit
import collections
import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any

from headrace import _core
from headrace._batch import Batch
from headrace._errors import DataError
from headrace._sizes import size_of


class _Pool:
    """A ThreadPoolExecutor would refuse work once the main thread ends, though others train on."""

    def __init__(self, transform: Callable[[Batch], Any], size: int) -> None:
        self._transform, self._size = transform, size
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Batch] | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        _pools.add(self)

    def submit(self, batch: Batch) -> Future[Any]:
        future: Future[Any] = Future()
        if _is_exiting.is_set():  # a later exit handler is reading, and the threads have ended
            self._run(future, batch)
            return future
        if len(self._threads) < self._size:
            thread = threading.Thread(target=self._work, name="headrace-transform", daemon=True)
            thread.start()
            self._threads.append(thread)
        self._jobs.put((future, batch))
        return future

    def _work(self) -> None:
        while job := self._jobs.get():
            self._run(*job)
            del job  # so that the next batch can have its memory
        self._jobs.put(None)  # for the next thread

    def _run(self, future: Future[Any], batch: Batch) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._transform(batch))
            except BaseException as error:
                future.set_exception(error)

    def stop(self) -> None:
        self._jobs.put(None)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()


_pools: weakref.WeakSet[_Pool] = weakref.WeakSet()
_is_exiting = threading.Event()


@atexit.register
def _end_pools() -> None:
    """A transform that is within native code as the interpreter exits could abort the process."""
    _is_exiting.set()
    for pool in list(_pools):
        pool.stop()
        pool.join()


def transformed(
    stream: _core.Stream,
    transform: Callable[[Batch], Any],
    threads: int,
    known_size: int | None = None,
) -> Iterator[Any]:
    """The results in order. `known_size` is the bytes of one that the caller has already made."""
    process = os.getpid()
    room = _core.ReadAhead(stream.queue_bytes, 2, 2 * threads + 1)
    if known_size is not None:
        room.note(known_size)

    def measured(batch: Batch) -> Any:
        result = transform(batch)
        room.note(size_of(batch) + (0 if result is batch else size_of(result)))
        return result

    pool = _Pool(measured, threads)
    ahead: collections.deque[Future[Any]] = collections.deque()
    has_ended = False
    try:
        while True:
            if os.getpid() != process:
                raise ValueError("this pass began before a fork; start a new one in the child")
            while not has_ended and len(ahead) < room.depth:
                try:
                    core = stream.next()
                except (OSError, DataError) as fault:  # it waits for its turn
                    core = None
                    ahead.append(Future())
                    ahead[-1].set_exception(fault)
                has_ended = core is None
                if core is not None:
                    ahead.append(pool.submit(Batch(core)))
            if not ahead:
                break
            result = [ahead[0].result()]
            ahead.popleft()
            stream.count()
            yield result.pop()
        stream.count()
    finally:
        del stream
        if os.getpid() == process:
            running = [future for future in ahead if not future.cancel()]
            pool.stop()
            # A transform cannot be stopped. One that takes long ends by itself, with its thread.
            if not wait(running, timeout=0.2).not_done:
                pool.join()
