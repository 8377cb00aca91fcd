"""whyerr's log on standard error: notices, and with --verbose a debug log too."""

import logging
import os
import sys
import traceback
from typing import Any

VERBOSE = "WHYERR_VERBOSE"
log = logging.getLogger("whyerr")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from whyerr.text import printable  # Slow to import, and `run` must start at once.

        text = super().format(record)
        if record.levelno == logging.DEBUG:
            text = f"debug {record.process} {record.relativeCreated / 1000:7.3f}s {text}"
        return printable(text)

    def formatException(self, exc_info: Any) -> str:
        """Return the traceback of an error and its causes, without their messages.

        A message may quote a paste or a password.
        """
        error, parts = traceback.TracebackException(*exc_info), list[str]()
        while True:
            parts += [f"{error.exc_type.__name__}, raised at:\n", *error.stack.format()]
            if not (cause := error.__cause__ or error.__context__):
                return "".join(parts).rstrip()
            error = cause
            parts.append("Caused by ")


def show_notices() -> None:
    """Have this process print what whyerr logs. Other libraries' loggers stay as they are."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if os.environ.get(VERBOSE) == "1" else logging.INFO)
    log.propagate = False


def be_verbose() -> None:
    """Turn the debug log on, here and in the workers that this process starts."""
    os.environ[VERBOSE] = "1"
    log.setLevel(logging.DEBUG)
