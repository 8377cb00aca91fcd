"""Leases on jobs, so that one node does each. A node keeps a job while it renews the lease."""

import secrets
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from psycopg import ClientCursor

from index.errors import Unavailable
from index.store.postgres import checks, history
from index.store.postgres.pool import Pool

_UNTIL = "clock_timestamp() + make_interval(secs => %(seconds)s)"


class Jobs:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._node = pool, secrets.token_hex(8)
        self._held: set[str] = set()
        self._renewed_at = 0.0
        self._lock = threading.Lock()
        self._is_renewing = False

    def claim(self, jobs: Iterable[str], most: int) -> list[str]:
        with self._lock:
            if not self._held or self._have_expired():
                self._held, self._renewed_at = set(), time.monotonic()
            wanted = [job for job in jobs if job not in self._held]
            with self._pool.connection() as connection:
                checks.prepare_to_write(connection)
            taken = self._run(
                "DELETE FROM whyerr_jobs WHERE until < clock_timestamp() "
                "OR node = %(node)s AND job = ANY(%(jobs)s);"
                f"INSERT INTO whyerr_jobs SELECT wanted, %(node)s, {_UNTIL} "
                "FROM unnest(%(jobs)s::text[]) WITH ORDINALITY AS given (wanted, place) "
                "WHERE NOT EXISTS (SELECT FROM whyerr_jobs WHERE job = wanted) "
                "ORDER BY place LIMIT %(most)s RETURNING job",
                jobs=wanted,
                most=most,
            )
            self._held |= taken
            if taken and not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._renew, daemon=True).start()
            return [job for job in wanted if job in taken]

    def release(self, jobs: Iterable[str]) -> None:
        with self._lock, suppress(Unavailable):  # They then run out by themselves.
            if ours := self._held.intersection(jobs):
                self._held -= ours
                self._run(
                    "DELETE FROM whyerr_jobs WHERE node = %(node)s AND job = ANY(%(jobs)s) "
                    "RETURNING job",
                    jobs=list(ours),
                )

    def release_all(self) -> None:
        self.release(self._held)

    def holds(self, job: str) -> bool:
        return job in self._held and not self._have_expired()

    def _have_expired(self) -> bool:
        """Return whether the leases ran out, as in an outage, so another node may have them."""
        return time.monotonic() > self._renewed_at + history.LEASE_SECONDS

    def _renew(self) -> None:
        while True:
            time.sleep(history.LEASE_SECONDS / 5)
            with self._lock, suppress(Unavailable):
                if not self._held:
                    self._is_renewing = False
                    return
                started = time.monotonic()
                self._held = self._run(
                    f"UPDATE whyerr_jobs SET until = {_UNTIL} "
                    "WHERE node = %(node)s AND job = ANY(%(jobs)s) RETURNING job",
                    jobs=list(self._held),
                )
                self._renewed_at = started

    def _run(self, sql: str, **values: Any) -> set[str]:
        values |= {"node": self._node, "seconds": history.LEASE_SECONDS}
        with self._pool.connection() as connection, ClientCursor(connection) as cursor:
            # Sent as one message, so a node that freezes never holds the lock.
            cursor.execute(history.ADVISORY_LOCK + sql, values)
            return {job for (job,) in cursor.set_result(-1)}
