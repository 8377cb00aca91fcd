"""Pass on to a pipe what a command's background child writes after `whyerr run` has ended.

Holding the pipe open would keep its reader waiting for that child. So it is opened for each write,
which works for as long as the reader is there, as in a script that goes on.
"""

import os
import sys
from contextlib import suppress


def main(pipe: str) -> None:
    while data := os.read(0, 2**16):
        with suppress(OSError), os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb") as out:
            os.set_blocking(out.fileno(), True)
            out.write(data)


if __name__ == "__main__":
    main(sys.argv[1])
