"""A slow failure to get a model is remembered for a while, so that not every run waits for it."""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from index.errors import WhyerrError

_QUICK_SECONDS = 2
_PAUSE_PER_SECOND = 60
_LONGEST_PAUSE = 15 * 60


@contextmanager
def remembering_failure(note: Path, revision: str | None) -> Iterator[None]:
    """Raise the last failure again until its pause is over, or a setting has changed."""
    settings = _settings_hash(revision)
    with suppress(OSError, ValueError, TypeError):
        then, until, message = json.loads(note.read_bytes())
        if then == settings and 0 < (left := until - time.time()) <= _LONGEST_PAUSE:
            raise WhyerrError(
                f"{message} That was an earlier try. The next is in {math.ceil(left / 60)} min, "
                f"or as soon as you delete {note}."
            )
    note.unlink(missing_ok=True)
    started = time.monotonic()
    try:
        yield
    except WhyerrError as error:
        if (lost := time.monotonic() - started) > _QUICK_SECONDS:
            until = time.time() + min(lost * _PAUSE_PER_SECOND, _LONGEST_PAUSE)
            with suppress(OSError):
                note.write_text(json.dumps([settings, until, str(error)]))
        raise


def _settings_hash(revision: str | None) -> str:
    """Return a hash of the settings that affect a download, which hold tokens and passwords."""
    settings = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.upper().startswith(("HF_", "SSL_")) or name.upper().endswith("_PROXY")
    )
    return xxhash.xxh3_64_hexdigest(json.dumps([revision, settings]).encode())
