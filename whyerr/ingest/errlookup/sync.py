"""The source for `sync`: ErrLookup's published dataset, one repository a transaction."""

import hashlib
import json
import re
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from index import mirror_login
from index.errors import WhyerrError
from index.provenance import ERRLOOKUP_SITE, Kind, Origin, Provenance
from index.record import Record
from index.text.characters import well_formed
from whyerr.ingest.errlookup.mirror import Download, FetchError, Mirror, is_folder, open_mirror
from whyerr.ingest.formats.decoding import decode
from whyerr.ingest.source import Batch, Run, Steps
from whyerr.ingest.validation import TOO_LARGE, OnProblem, Problem, to_record

SCHEMA_VERSION = 2
_AT_ONCE = 4
_DAY = 86_400
# The listing can miss an edit, so each repository is asked for again this often regardless.
_REVALIDATE_AFTER = 30 * _DAY
_REPO_NAME = re.compile(r"(?!\.+/)[\w.-]{1,100}/(?!\.+$)[\w.-]{1,100}", re.ASCII)
_SIGNS_OF_CHANGE = ("analyzedAt", "analyzedSha", "contentChangedAt", "errorCount")

Json = dict[str, Any]


@dataclass
class Sync:
    """`location` and `patterns` default to those of the last sync."""

    login_folder: Path  # Where a mirror's login is remembered.
    location: str | None = None
    patterns: Sequence[str] = ()
    full: bool = False
    repos: int = 0  # How many were chosen,
    fetched: int = 0  # and how many of those had to be asked for.
    _failed: bool = False

    def read(self, run: Run) -> Steps:
        last, writer = run.reader.setting("sync") or {}, run.writer
        location, login = mirror_login.split(
            self.location or last.get("location") or ERRLOOKUP_SITE
        )
        if is_folder(location):
            location = str(Path(location).resolve())
        login = login or mirror_login.remembered(self.login_folder, location)
        with closing(open_mirror(location, login)) as mirror:
            cached = last if last.get("location") == location and not self.full else {}
            try:
                state = {**_listing(mirror, cached), "location": location}
            except FetchError as error:
                raise WhyerrError(
                    f"Can't sync from {mirror_login.shown(location)}: {error}. Nothing was "
                    "changed. Check the address (the site, above /data/), or try again later."
                ) from error
            listed = _named_repos(state["listing"], partial(self._report, run))
            unmatched = [p for p in self.patterns if not any(_chosen(r, [p]) for r in listed)]
            for pattern in unmatched:
                self._report(run, Problem(pattern, "no repository of the dataset has this name"))
            if self.patterns and len(unmatched) == len(self.patterns):
                return
            patterns = state["patterns"] = list(self.patterns) or last.get("patterns") or ["*"]
            chosen = {repo: row for repo, row in listed.items() if _chosen(repo, patterns)}
            with writer.transaction():
                writer.set_setting("sync", state)
                writer.set_mirror(chosen, location)
                mirror_login.remember(self.login_folder, location, login)
            yield from self._changed_repos(mirror, chosen, run)

        for repo in {*writer.keys(Origin.SYNCED), *writer.sync_states()} - listed.keys():
            if _chosen(repo, patterns):
                with writer.transaction():
                    yield Batch(Provenance(Kind.SYNCED, repo), [])
                    writer.set_synced_repo(repo, None)
        if run.changes or not self._failed:
            writer.set_setting("dataset_version", state["version"])
        if not self._failed:
            writer.set_setting("last_good_sync", time.time())

    def _report(self, run: Run, problem: Problem) -> None:
        self._failed |= not problem.harmless
        run.on_problem(problem)

    def _changed_repos(self, mirror: Mirror, chosen: dict[str, Json], run: Run) -> Steps:
        known, now = run.writer.sync_states(), time.time()
        waiting = deque(
            repo
            for repo, row in chosen.items()
            if self.full
            or _has_changed(row, known.get(repo, {}))
            or not known[repo]["doubted_until"] < now < known[repo]["checked"] + _REVALIDATE_AFTER
        )
        self.repos, self.fetched = len(chosen), len(waiting)
        running: deque[tuple[str, Future[Download | None]]] = deque()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            while waiting or running:
                run.on_progress(self.fetched - len(waiting) - len(running), self.fetched)
                while waiting and len(running) < _AT_ONCE:
                    repo = waiting.popleft()
                    old = known.get(repo, {})
                    etag = None if _has_changed(chosen[repo], old) else old["etag"]
                    running.append((repo, pool.submit(mirror.fetch, f"repos/{repo}.json", etag)))
                repo, download = running.popleft()
                try:
                    yield from self._repo(chosen[repo], known.get(repo, {}), download.result(), run)
                except FetchError as error:
                    self._report(run, Problem(repo, f"left as it was: {error}"))

    def _repo(self, row: Json, old: Json, download: Download | None, run: Run) -> Steps:
        """`row` is the listing's, and `old` the state that the last sync stored."""
        repo, now = row["repo"], time.time()
        if download is None:
            run.writer.set_synced_repo(repo, {**old, "checked": now})
            return
        records, problems = _records(row, download, run.on_problem)
        if problems:  # A bad record may be one that we hold, so nothing can be said to be gone.
            yield Batch(Provenance(Kind.SYNCED, repo), records, complete=False)
            for problem in problems[:10]:
                self._report(run, problem)
            return
        digest = hashlib.sha256(download.body).hexdigest()
        # Caches keep a file for a day. If the listing changed and the file didn't, it may be stale.
        doubted_until = 0.0
        if digest == old.get("digest"):
            doubted_until = now + _DAY if _has_changed(row, old) else old["doubted_until"]
        state = {"row": row, "etag": download.etag, "digest": digest, "checked": now}
        with run.writer.transaction():
            yield Batch(Provenance(Kind.SYNCED, repo), records)
            run.writer.set_synced_repo(repo, state | {"doubted_until": doubted_until})


def _chosen(repo: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(repo.lower(), pattern.lower()) for pattern in patterns)


def _parsed(download: Download, kind: type) -> Any:
    try:
        value = json.loads(decode(download.body))
    except (ValueError, RecursionError) as error:
        what = "a web page" if download.body.lstrip().startswith(b"<") else "cut off or malformed"
        raise FetchError(f"the file is {what}, not JSON") from error
    if not isinstance(value, kind):
        raise FetchError(f"the file is not a JSON {'array' if kind is list else 'object'}")
    return value


def _check_schema(version: Any) -> None:
    if version != SCHEMA_VERSION:
        raise FetchError(
            f"its schema version is {str(version)[:20]}, and this whyerr reads {SCHEMA_VERSION}; "
            "upgrade whyerr"
        )


def _listing(mirror: Mirror, cached: Json) -> Json:
    """Return the dataset's version and its repositories, checked against the manifest."""
    name = "manifest.json"
    try:
        download = mirror.fetch(name, cached.get("etag"))
        if download is None:
            return cached
        manifest = _parsed(download, dict)
        _check_schema(manifest.get("schemaVersion"))
        version, files = manifest.get("datasetVersion"), manifest.get("files")
        if not isinstance(version, str) or not version.isprintable() or not isinstance(files, dict):
            raise FetchError("it lacks datasetVersion or files")
        name = "repos.json"
        described = [file for file in files.values() if isinstance(file, dict)]
        digest = next(
            (f.get("sha256") for f in described if str(f.get("path")).endswith(name)), None
        )
        listing = cached.get("listing") if digest and digest == cached.get("digest") else None
        if listing is None and (repos := mirror.fetch(name)):
            if digest and hashlib.sha256(repos.body).hexdigest() != digest:
                raise FetchError("its hash is not the manifest's, as happens during publishing")
            listing = _parsed(repos, list)
        if not listing or not _named_repos(listing, lambda _: None):
            raise FetchError("it lists no repository")
    except FetchError as error:
        raise FetchError(f"{name}: {error}") from error
    return {"etag": download.etag, "version": version, "digest": digest, "listing": listing}


def _named_repos(listing: list[Any], on_problem: OnProblem) -> dict[str, Json]:
    """Return the rows by name. Only owner/name passes, as it becomes part of a path and a URL."""
    repos = {}
    for row in listing:
        name = row.get("repo") if isinstance(row, dict) else None
        if isinstance(name, str) and _REPO_NAME.fullmatch(name):
            repos[name] = json.loads(well_formed(json.dumps(row, ensure_ascii=False)))
        else:
            on_problem(Problem("repos.json", f"{name!a:.80} is not owner/name; skipped"))
    return repos


def _has_changed(row: Json, known: Json) -> bool:
    return not known or any(row.get(key) != known["row"].get(key) for key in _SIGNS_OF_CHANGE)


def _records(
    row: Json, download: Download, on_skipped: OnProblem
) -> tuple[list[Record], list[Problem]]:
    """Return a repository's good records, and the problems that suggest a bad download."""
    repo, values = row["repo"], _parsed(download, list)
    if not values and row.get("errorCount") != 0:
        raise FetchError("the file is empty, though the listing counts errors")
    records, problems = [], []
    for number, value in enumerate(values, 1):
        item = to_record(value, f"{repo}, record {number}")
        if isinstance(value, dict):
            _check_schema(value.get("schemaVersion", SCHEMA_VERSION))
        if isinstance(item, Problem) and (reason := _never_of_use(value, item)):
            on_skipped(Problem(item.where, f"skipped: {reason}", harmless=True))
        elif isinstance(item, Problem):
            problems.append(item)
        elif item.repo.lower() != repo.lower():
            problems.append(Problem(f"{repo}, record {number}", "it names another repository"))
        else:
            records.append(item)
    return records, problems


def _never_of_use(value: Any, problem: Problem) -> str | None:
    """Return why a record is skipped, if ErrLookup's schema allows such a record."""
    if problem.reason == TOO_LARGE:
        return "it is over the limit of 1 MB"
    message = value.get("errorMessage") if isinstance(value, dict) else None
    return "its message is blank" if isinstance(message, str) and not message.strip() else None
