"""The `headrace` command, which is the C++ program run in this process."""

import signal
import sys

from headrace import _core


def main() -> int:
    # Stop on Ctrl-C or a closed pipe as any other command does, with no traceback.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command_line(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
