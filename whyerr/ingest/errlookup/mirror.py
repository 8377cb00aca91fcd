"""Fetch the files of a published dataset from a site or a folder, with retries and limits."""

import os
import time
import zlib
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from socksio import SOCKSError

from index.errors import UNUSABLE_PROXY, WhyerrError
from index.links import site_of
from index.mirror_login import Login, shown

MAX_DOWNLOAD_BYTES = 64 * 2**20  # Packed or not. ErrLookup's host caps its files at 25 MiB.
_TRIES = 3
_TIMEOUT_SECONDS = 180
_MAX_WAIT_SECONDS = 120
_RETRIED_STATUSES = {408, 429, 500, 502, 503, 504}
_TOO_LARGE = f"it is over the limit of {MAX_DOWNLOAD_BYTES // 2**20} MB"


class FetchError(Exception):
    """One file could not be fetched."""


@dataclass(frozen=True)
class Download:
    body: bytes
    etag: str | None = None


class Mirror(Protocol):
    def fetch(self, path: str, etag: str | None = None) -> Download | None:
        """Return the file at this path under data/, or None if it still has this ETag."""

    def close(self) -> None: ...


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  # A Path would raise over a long name, and quote it.


def open_mirror(location: str, login: Login | None = None) -> Mirror:
    if site := site_of(location):
        return _Site(site, login)
    folder = Path(
        url2pathname(urlsplit(location).path) if location.startswith("file:") else location
    )
    if not is_folder(folder):
        raise WhyerrError(
            f"{shown(location)} is neither an http(s) address nor a folder. Check it."
        )
    return _Folder(folder / "data" if (folder / "data").is_dir() else folder)


@dataclass(frozen=True)
class _Folder:
    root: Path

    def fetch(self, path: str, etag: str | None = None) -> Download:
        try:
            with (self.root / path).open("rb") as file:
                return Download(_within_limit(file.read(MAX_DOWNLOAD_BYTES + 1)))
        except OSError as error:
            raise FetchError(error.strerror) from error

    def close(self) -> None:
        pass


class _Site:
    def __init__(self, url: str, login: Login | None) -> None:
        try:
            httpx.URL(url)
        except (httpx.InvalidURL, UnicodeError):  # Their text may quote part of a password.
            raise WhyerrError(
                f"{shown(url)} is no valid address. In a password, write / ? # as %2F %3F %23."
            ) from None
        self._root = f"{url}/data/"
        headers = {"User-Agent": "whyerr", "Accept-Encoding": "gzip", "Cache-Control": "no-cache"}
        try:
            self._client = httpx.Client(
                auth=login, headers=headers, timeout=20, follow_redirects=True, max_redirects=5
            )
        except (ValueError, httpx.InvalidURL):
            raise WhyerrError(f"Can't sync: {UNUSABLE_PROXY}.") from None
        self._retry_at = 0.0  # A Retry-After holds for all threads.

    def fetch(self, path: str, etag: str | None = None) -> Download | None:
        reason = ""
        for attempt in range(_TRIES):
            wait = max(self._retry_at - time.time(), 0.5 * (2**attempt - 1))
            if wait > _MAX_WAIT_SECONDS:
                raise FetchError(f"the server asks to wait {wait:.0f} seconds")
            time.sleep(wait)
            try:
                headers = {"If-None-Match": etag} if etag else {}
                with self._client.stream("GET", self._root + path, headers=headers) as response:
                    if response.status_code == 304 and etag:
                        return None
                    if response.status_code == 200:
                        return Download(_read(response), response.headers.get("etag"))
                    reason = f"the server answered {response.status_code}"
                    if response.status_code == 401:
                        reason += " (give its login in the address, as https://USER:PASSWORD@HOST)"
                    if response.status_code not in _RETRIED_STATUSES:
                        break
                    self._retry_at = max(self._retry_at, _retry_time(response))
            except SOCKSError:
                reason = UNUSABLE_PROXY
            except (httpx.HTTPError, httpx.InvalidURL, zlib.error, UnicodeError) as error:
                reason = f"the download failed ({error or type(error).__name__})"
        raise FetchError(reason)

    def close(self) -> None:
        self._client.close()


def _read(response: httpx.Response) -> bytes:
    """Return the body, within the limits. httpx would unpack a chunk whole, however large."""
    body, deadline = bytearray(), time.monotonic() + _TIMEOUT_SECONDS
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_DOWNLOAD_BYTES:
            raise FetchError(_TOO_LARGE)
        if time.monotonic() > deadline:
            raise FetchError(f"it took over {_TIMEOUT_SECONDS} seconds")
    if response.headers.get("content-encoding") == "gzip":
        return _within_limit(zlib.decompressobj(wbits=31).decompress(body, MAX_DOWNLOAD_BYTES + 1))
    return bytes(body)


def _within_limit(body: bytes) -> bytes:
    if len(body) > MAX_DOWNLOAD_BYTES:
        raise FetchError(_TOO_LARGE)
    return body


def _retry_time(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "").strip()
    try:
        if value.isdigit():
            return time.time() + int(value)
        return parsedate_to_datetime(value).timestamp()
    except (ValueError, OverflowError):
        return 0.0
