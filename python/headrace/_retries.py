"""Repeats a request to a store that failed in a way that may pass."""

import errno
import os
import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

_Result = TypeVar("_Result")

_RETRIES = 12
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0
_LONGEST_ASKED_PAUSE = 300.0

# Tells whether the caller of this thread's request has stopped waiting, as after Ctrl-C.
is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)


class PassingError(OSError):
    """A failure after which the same request may succeed, perhaps only after `pause` seconds."""

    def __init__(self, reason: str, pause: float = 0, number: int = errno.EIO) -> None:
        super().__init__(number, reason)
        self.pause = pause


def _allowed_retries() -> int:
    text = os.environ.get("HEADRACE_RETRIES", "").strip() or str(_RETRIES)
    if not text.isdecimal():
        raise OSError(errno.EINVAL, f"HEADRACE_RETRIES must be a whole number, got {text!r}")
    return int(text)


def _pause(seconds: float) -> None:
    end = time.monotonic() + seconds
    while not is_abandoned.get()():
        if (left := end - time.monotonic()) <= 0:
            return
        time.sleep(min(left, _FIRST_PAUSE))
    raise OSError(errno.ECANCELED, os.strerror(errno.ECANCELED))


def retrying(request: Callable[[], _Result]) -> _Result:
    # The process's own generator belongs to the user, and is seeded alike on every rank.
    jitter, longest = random.SystemRandom(), _FIRST_PAUSE
    retries, attempts = _allowed_retries(), 0
    while True:
        attempts += 1
        try:
            return request()
        except PassingError as error:
            if attempts > retries:
                tried = f", after {attempts} attempts" if retries else ""
                raise OSError(error.errno, f"{error.strerror}{tried}") from error
            asked = min(error.pause, _LONGEST_ASKED_PAUSE)
        _pause(asked + jitter.uniform(longest / 2, longest))
        longest = min(2 * longest, _LONGEST_PAUSE)
