"""What the requests to a language model and to Slack have in common."""

import functools
from typing import Any
from urllib.parse import urlsplit

import httpx
from socksio import SOCKSError

from whyerr.errors import UNUSABLE_PROXY

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# httpx lets the last two out over a proxy that it can't use.
FAILURES = (httpx.HTTPError, httpx.InvalidURL, OSError, SOCKSError, ValueError)
_certificates = functools.cache(httpx.create_ssl_context)  # Reading them takes tens of ms.


def client_options(url: str) -> dict[str, Any]:
    """No proxy could reach this machine's loopback."""
    return {"verify": _certificates(), "trust_env": urlsplit(url).hostname not in LOOPBACK}


def reason(error: Exception) -> str:
    """For the log. Not the error's own text, which may hold an address with its secret."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, SOCKSError) or (isinstance(error, ValueError) and "proxy" in str(error)):
        return UNUSABLE_PROXY
    return type(error).__name__
