"""The `symra` command, whose program is inside the package."""

import os
import signal
import sys
from pathlib import Path

import symra


def main() -> None:
    program = Path(symra.__file__).with_name("bin") / "symra"
    # Python ignores these, and every PE of `symra run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
