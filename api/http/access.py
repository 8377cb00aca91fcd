"""Who may read and who may write: the keys, the page that a request comes from, and its rate."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from api.runtime.shared import Shared
from api.settings import Settings

WRITES_PER_MINUTE, VOTES_PER_MINUTE = 600, 300  # From one address.
# These give out no records, or, in Slack's case, check a signature. All else needs the key.
_OPEN_PATHS = {"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json", "/slack/events"}
_OPEN_PREFIXES = ("/static/", "/docs/static/", "/errors/")
_WRITERS_PREFIXES = ("/api/fixes", "/api/records", "/api/gaps")

Refusal = tuple[int, str]  # A status, and why.


def host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


def is_for_writers(path: str) -> bool:
    return path.startswith(_WRITERS_PREFIXES)


def _has_key(headers: Headers, key: str | None) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not key or scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(given.strip(" \t").encode("latin-1"), key.encode())


class Access:
    def __init__(self, settings: Settings, shared: Shared) -> None:
        self._settings, self._shared = settings, shared

    def may_write(self, headers: Headers) -> bool:
        return _has_key(headers, self._settings.write_key) and not self._from_another_site(headers)

    def refusal(self, method: str, path: str, headers: Headers, client: str) -> Refusal | None:
        settings = self._settings
        has_write_key = _has_key(headers, settings.write_key)
        has_api_key = _has_key(headers, settings.api_key)
        if for_writers := is_for_writers(path):
            if not settings.write_key:
                return 403, "This server has no write key. Start it with WHYERR_WRITE_KEY set."
            if has_api_key and not has_write_key:
                return 403, "That is the API key, which only reads. This needs the write key."
            if not has_write_key:
                return 401, "This needs the write key. Send it as Authorization: Bearer KEY."
        if settings.api_key and not (is_open(path) or has_api_key or has_write_key):
            return 401, "This server needs its API key. Send it as Authorization: Bearer KEY."
        if method == "GET" or not (for_writers or path.startswith("/api/votes")):
            return None
        if self._from_another_site(headers):
            return 403, "Another site's page may not write here. Use whyerr's own page."
        return self.count("writes" if for_writers else "votes", client)

    def count(self, kind: str, client: str) -> Refusal | None:
        limit = WRITES_PER_MINUTE if kind == "writes" else VOTES_PER_MINUTE
        if self._shared.count_in_minute(f"{kind} {client}") > limit:
            return 429, f"That is over the limit of {limit} {kind} a minute. Wait for a minute."
        return None

    def _from_another_site(self, headers: Headers) -> bool:
        """Even one that --cors-origin names. A proxy may change Host, so the browser is asked."""
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        if (origin := headers.get("origin")) is None:
            return False
        authority = origin.partition("://")[2]
        return authority != headers.get("host") and authority not in self._settings.allowed_host
