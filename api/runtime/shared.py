"""What a server's workers know together: counters, rates, guesses, and who has most connections.

Each worker writes only its own page of one piece of memory, and reads them all. So no lock is held
between processes, and a worker may die at any moment; its successor goes on with its page.
"""

import hashlib
import mmap
import os
import tempfile
import threading
import time
import zlib
from collections import defaultdict
from typing import Any

_COUNTERS, _NAME_BYTES = 2048, 120
_RATES = 8192
_TEXTS, _TEXT_BYTES = 1000, 4096
_PID, _CONNECTIONS, _WRITES, _COUNTERS_USED, _TEXTS_KEPT = range(5)
_PAGE_BYTES = 5 * 2**20  # Only what is written takes memory.


class _Page:
    def __init__(self, memory: memoryview) -> None:
        def take(size: int, kind: Any = "B") -> Any:
            nonlocal memory
            part, memory = memory[:size], memory[size:]
            return part.cast(kind)

        self.head = take(8 * 8, "q")
        self.names, self.values = take(_NAME_BYTES * _COUNTERS), take(8 * _COUNTERS, "d")
        self.minute_ends, self.rates = take(8 * _RATES, "d"), take(8 * _RATES, "q")
        self.keys, self.kept_at = take(8 * _TEXTS), take(8 * _TEXTS, "d")
        self.texts = take(_TEXT_BYTES * _TEXTS)

    def counters(self) -> list[str]:
        return [_read(self.names, n, _NAME_BYTES) for n in range(self.head[_COUNTERS_USED])]


def _read(table: memoryview, row: int, width: int) -> str:
    return bytes(table[row * width : (row + 1) * width]).rstrip(b"\0").decode(errors="ignore")


def _write(table: memoryview, row: int, width: int, value: bytes) -> None:
    table[row * width : (row + 1) * width] = value[:width].ljust(width, b"\0")


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest()


def new_memory(workers: int) -> int:
    """An open file without a name, so nothing is left behind."""
    if hasattr(os, "memfd_create"):
        file = os.memfd_create("whyerr")
    else:
        with tempfile.TemporaryFile() as temporary:
            file = os.dup(temporary.fileno())
    os.ftruncate(file, workers * _PAGE_BYTES)
    return file


class Shared:
    def __init__(self, file: int | None = None, number: int = 0) -> None:
        """As the worker of this `number` sees it. A lone worker needs no `file`."""
        memory = memoryview(mmap.mmap(-1, _PAGE_BYTES) if file is None else mmap.mmap(file, 0))
        self._pages = [_Page(memory[at:]) for at in range(0, len(memory), _PAGE_BYTES)]
        self._own = self._pages[number]
        self._others = [page for page in self._pages if page is not self._own]
        self._rows = {name: row for row, name in enumerate(self._own.counters())}
        self._lock = threading.Lock()

    def join(self) -> None:
        self._own.head[_CONNECTIONS], self._own.head[_PID] = 0, os.getpid()

    def leave(self) -> None:
        self._own.head[_PID] = 0

    def process_ids(self) -> list[int]:
        return [os.getpid(), *filter(None, (page.head[_PID] for page in self._others))]

    def note_connections(self, count: int) -> None:
        self._own.head[_CONNECTIONS] = count

    def others_connections(self) -> list[int]:
        return [page.head[_CONNECTIONS] for page in self._others if page.head[_PID]]

    def note_write(self) -> None:
        with self._lock:
            self._own.head[_WRITES] += 1

    def others_writes(self) -> int:
        return sum(page.head[_WRITES] for page in self._others)

    def add(self, counter: str, amount: float = 1) -> None:
        page = self._own
        with self._lock:
            if (row := self._rows.get(counter)) is None:
                if (row := len(self._rows)) == _COUNTERS:
                    return
                _write(page.names, row, _NAME_BYTES, counter.encode())
                self._rows[counter], page.head[_COUNTERS_USED] = row, row + 1
            page.values[row] += amount

    def totals(self) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        for page in self._pages:
            for row, counter in enumerate(page.counters()):
                totals[counter] += page.values[row]
        return dict(totals)

    def count_in_minute(self, key: str) -> int:
        """Count one more, and tell how many that makes. One pair of keys in 8,192 counts as one."""
        page, now, row = self._own, time.monotonic(), zlib.crc32(_digest(key)) % _RATES
        with self._lock:
            if now > page.minute_ends[row]:
                end = max(other.minute_ends[row] for other in self._pages)
                page.rates[row], page.minute_ends[row] = 0, end if end > now else now + 60
            page.rates[row] += 1
        return sum(page.rates[row] for page in self._pages if now <= page.minute_ends[row])

    def keep(self, key: str, text: str) -> None:
        """In the place of this worker's oldest. Only a hash of the key is kept."""
        page = self._own
        with self._lock:
            row = page.head[_TEXTS_KEPT] % _TEXTS
            _write(page.keys, row, 8, b"")
            _write(page.texts, row, _TEXT_BYTES, text.encode(errors="replace"))
            page.kept_at[row] = time.monotonic()
            _write(page.keys, row, 8, _digest(key))
            page.head[_TEXTS_KEPT] += 1

    def recall(self, key: str) -> str | None:
        digest, found = _digest(key), []
        for page in self._pages:
            keys, at = bytes(page.keys), -1
            while (at := keys.find(digest, at + 1)) >= 0:
                found.append((page.kept_at[at // 8], _read(page.texts, at // 8, _TEXT_BYTES)))
        return max(found)[1] if found else None
