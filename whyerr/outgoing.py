"""What the requests to a language model and to Slack have in common."""

import functools
import logging
from typing import Any
from urllib.parse import urlsplit

import httpx
from socksio import SOCKSError

from whyerr.errors import UNUSABLE_PROXY

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# httpx lets the last two out over a proxy that it can't use.
FAILURES = (httpx.HTTPError, httpx.InvalidURL, OSError, SOCKSError, ValueError)
_certificates = functools.cache(httpx.create_ssl_context)  # Reading them takes tens of ms.
log = logging.getLogger("whyerr")


def client_options(url: str) -> dict[str, Any]:
    """Return httpx's options for this URL. Loopback bypasses proxies, which couldn't reach it."""
    return {"verify": _certificates(), "trust_env": urlsplit(url).hostname not in LOOPBACK}


def log_request(response: httpx.Response) -> None:
    """Log a request's method, host and status. The rest of its URL may be a secret."""
    log.debug("Sent %s to %s: %d", response.request.method, response.url.host, response.status_code)


def reason(error: Exception) -> str:
    """Return why a request failed, for the log. The error's own text may hold a secret URL."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, SOCKSError) or (isinstance(error, ValueError) and "proxy" in str(error)):
        return UNUSABLE_PROXY
    return type(error).__name__
