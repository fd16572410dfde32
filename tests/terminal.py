"""A process on a terminal of its own, as a person would run it."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

ERASE = "\r\x1b[K"


class Terminal:
    def __init__(self, command, columns=120, **options):
        self._master, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        options = {"stdin": theirs, "stdout": theirs, "stderr": theirs} | options
        options["env"] = os.environ | {"TERM": "xterm"} | options.get("env", {})
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], **options)
        os.close(theirs)
        self._received = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)
        os.close(self._master)

    @property
    def text(self):
        return self._received.decode(errors="replace")

    def _receive(self):
        assert select.select([self._master], [], [], 60)[0], f"it hangs after {self.text!r}"
        with contextlib.suppress(OSError):  # at the end
            self._received += (more := os.read(self._master, 1 << 16))
            return bool(more)
        return False

    def wait_for(self, pattern):
        while not (found := re.search(pattern, self.text)):
            assert self._receive(), f"it ended with {self.text!r}"
        return found

    def press_ctrl_c(self):
        os.write(self._master, b"\x03")

    def finish(self):
        """Gives the exit status."""
        while self._receive():
            pass
        return self.process.wait()
