"""What the other threads of this process are doing, as Linux reports it."""

import os
import threading
import time
from pathlib import Path

import pytest


def _others(report):
    """The file `report` of each other thread. It raises OSError if one has just ended."""
    others = set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}
    return [Path("/proc/self/task", thread, report).read_text() for thread in others]


def _is_any_runnable():
    try:
        return any(stat.rpartition(") ")[2][0] in "RD" for stat in _others("stat"))
    except OSError:
        return True


def wait_until_idle():
    """Threads that a busy machine keeps waiting use no time, and yet are not idle."""
    for _ in range(600):
        before = time.process_time()
        time.sleep(0.1)
        if time.process_time() - before < 0.005 and not _is_any_runnable():
            return
    pytest.fail("the threads never came to rest")


def names_when_idle():
    wait_until_idle()
    return [name.strip() for name in _others("comm")]
