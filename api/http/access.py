"""Which right each route needs, and what a request tells about its caller."""

from starlette.datastructures import Headers

from api.settings import Settings
from whyerr.access import Access, Right, key_access

# These give out no records, or, in Slack's case, check a signature. All else needs the key.
_OPEN_PATHS = {"/", "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json", "/slack/events"}
_OPEN_PREFIXES = ("/static/", "/docs/static/", "/errors/")
_WRITERS_PREFIXES = ("/api/fixes", "/api/records", "/api/gaps")


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


def right_needed(method: str, path: str) -> Right | None:
    if path.startswith(_WRITERS_PREFIXES):
        return "read_gaps" if method == "GET" else "write"
    if path.startswith("/api/votes") and method != "GET":
        return "vote"
    return None if is_open(path) else "read"


def request_access(headers: Headers, settings: Settings) -> Access:
    scheme, _, key = headers.get("authorization", "").partition(" ")
    return key_access(
        key.strip(" \t").encode("latin-1") if scheme.lower() == "bearer" else b"",
        api_key=settings.api_key,
        write_key=settings.write_key,
        from_another_site=_is_from_another_site(headers, settings),
    )


def _is_from_another_site(headers: Headers, settings: Settings) -> bool:
    """Return whether another site's page sent it, even a site that --cors-origin names."""
    if site := headers.get("sec-fetch-site"):  # Better than Host, which a proxy may change.
        return site not in ("same-origin", "none")
    if (origin := headers.get("origin")) is None:
        return False
    return origin.partition("://")[2] not in (headers.get("host"), *settings.allowed_host)
