"""The memory that a server's workers share. They inherit it from their parent.

The manual promises that any worker enforces the rate limits, finds a fix that was just saved, and
follows up a guess, which must stay off the disk. Prometheus's counters can do none of that.
"""

import hashlib
import mmap
import threading
import time
from contextlib import AbstractContextManager
from ctypes import Structure, c_bool, c_char, c_double, c_uint64, sizeof

_RATES = 8192
_TEXTS, _TEXT_BYTES = 1000, 4096


class _State(Structure):
    _fields_ = (
        ("is_prepared", c_bool),  # Whether the PATHs are added, and an empty index is seeded.
        ("started", c_uint64),  # How many workers have begun to answer, replacements included.
        ("start_error", c_char * _TEXT_BYTES),
        ("loads", c_uint64 * 64),  # Each worker's connections plus one; 0 while it is down.
        ("writes", c_uint64),
        ("minute_ends", c_double * _RATES),
        ("rates", c_uint64 * _RATES),
        ("texts_kept", c_uint64),
        ("keys", c_uint64 * _TEXTS),
        ("texts", c_char * _TEXT_BYTES * _TEXTS),
    )


def _hash(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest())


def to_field(text: str) -> bytes:
    """Return the text as it fits a field of `_State`."""
    return text.encode(errors="replace")[:_TEXT_BYTES]


class Shared:
    def __init__(self) -> None:
        self.state = _State.from_buffer(mmap.mmap(-1, sizeof(_State)))
        self.lock: AbstractContextManager[object] = threading.Lock()  # Workers set a file lock.

    def note_started(self) -> int:
        """Count a worker that has begun to answer, and return how many have."""
        with self.lock:
            self.state.started += 1
            return int(self.state.started)

    def is_least_loaded(self, worker: int, connections: int) -> bool:
        """Note a worker's connections, and return whether no other worker has fewer."""
        self.state.loads[worker] = load = connections + 1
        return not any(0 < other < load for other in self.state.loads)

    def note_write(self) -> None:
        """Have every worker refresh its view of the index before its next answer."""
        with self.lock:
            self.state.writes += 1

    def count_in_minute(self, key: str) -> int:
        """Count an event, and return the key's count this minute. Two keys in 8,192 share one."""
        state, row, now = self.state, _hash(key) % _RATES, time.monotonic()
        with self.lock:
            if now > state.minute_ends[row]:
                state.rates[row], state.minute_ends[row] = 0, now + 60
            state.rates[row] += 1
            return int(state.rates[row])

    def keep(self, key: str, text: str) -> None:
        """Store the text under a hash of the key, in place of the oldest of 1,000."""
        state = self.state
        with self.lock:
            row = state.texts_kept % _TEXTS
            state.keys[row], state.texts[row].value = _hash(key), to_field(text)
            state.texts_kept += 1

    def recall(self, key: str) -> str | None:
        """Return the latest text that was stored under the key."""
        state, wanted = self.state, _hash(key)
        with self.lock:
            for number in reversed(range(state.texts_kept)[-_TEXTS:]):
                if state.keys[row := number % _TEXTS] == wanted:
                    return str(state.texts[row].value, errors="ignore")
        return None
