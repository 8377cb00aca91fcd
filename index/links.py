"""Addresses of source files, and of the pages of ErrLookup and its mirrors."""

import re
from urllib.parse import quote

_LINES = re.compile(r"#L\d+(?:C\d+)?(?:-L\d+(?:C\d+)?)?$")
# A fragment has no slash and ends in no file's suffix, so such a # is part of the path.
_HASH_IN_PATH = re.compile(r"#(?=[^#]{0,4096}(?:/|\.[a-z]{1,5}$))")


def github_url(repo: str, ref: str, path: str, line: int | None) -> str:
    url = "https://github.com/" + _quoted(f"{repo}/blob/{ref}/{path}")
    return f"{url}#L{line}" if line else url


def mended_url(url: str, path: str | None, line: int | None) -> str:
    """Return a file's address at this line, escaped, as ErrLookup leaves the path unescaped."""
    if "/blob/" not in url:
        return url.replace(" ", "%20")
    lines = _LINES.search(url)
    url, anchor = (url[: lines.start()], lines[0]) if lines else (url, "")
    if path and url.endswith(f"/{path}"):
        url = url.removesuffix(path) + _quoted(path)
    elif "#" in url:
        url = url.replace("#", "%23") if lines else _HASH_IN_PATH.sub("%23", url)
    url = url.replace(" ", "%20")
    return f"{url.partition('#')[0]}#L{line}" if line else url + anchor


def site_of(location: str) -> str:
    """Return the site above /data/, without a login, or "" for a folder."""
    if not (parts := re.fullmatch(r"(?is)(https?://)(?:[^/?#]*@)?(.*)", location)):
        return ""
    return parts[1].lower() + parts[2].rstrip("/").removesuffix("/data")


def _quoted(path: str) -> str:
    return quote(path.replace("\\", "/"), safe="/@+", errors="replace")
