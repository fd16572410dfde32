"""The threads that make the core's calls to stores and pyarrow. python/src/calls.h says why."""

import contextlib
import errno
import signal
import sys
import threading

from headrace import _core, _retries, _stores

_ERRNOS: dict[type, int] = {FileNotFoundError: errno.ENOENT, PermissionError: errno.EACCES}


class _Servers:
    """Keeps one thread free for the next call, as long as there may be more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._threads = self._idle = 0
        with self._lock:
            self._add()

    def _add(self) -> None:
        threading.Thread(target=self._serve, name="headrace-remote", daemon=True).start()
        self._threads += 1
        self._idle += 1

    def _serve(self) -> None:
        # The command line dies of SIGPIPE, which a closed socket must not raise. The threads that
        # fsspec starts from here inherit this.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        while True:
            call = _core.next_call()
            with self._lock, contextlib.suppress(RuntimeError):  # no thread can be started
                self._idle -= 1
                if self._idle <= 0 and self._threads < _stores.MOST_IN_FLIGHT:
                    self._add()
            if call.module == _stores.__name__:
                _make(call)
            else:  # pyarrow would crash the process if the exit ended this thread within it
                _core.delay_exit_for(_make, call)
            del call
            with self._lock:
                self._idle += 1


def _make(call: _core.Call) -> None:
    earlier = _retries.is_abandoned.set(call.is_abandoned)
    try:
        call.answer(getattr(sys.modules[call.module], call.function)(*call.arguments()))
    except _stores.UnusableError as error:
        call.refuse(str(error).encode(errors="backslashreplace").decode())
    except BaseException as error:  # such as asyncio's CancelledError; the caller is waiting
        number = error.errno if isinstance(error, OSError) else None
        reason = error.strerror if isinstance(error, OSError) else None
        call.fail(
            number or _ERRNOS.get(type(error), errno.EIO),
            (reason or f"{type(error).__name__}: {error}").encode(errors="replace").decode(),
        )
    _retries.is_abandoned.reset(earlier)


def start() -> None:
    _Servers()
