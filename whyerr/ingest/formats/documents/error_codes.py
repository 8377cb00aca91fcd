"""Find the codes, alert names and link slugs that identify a problem."""

import errno
import re

from whyerr.ingest.formats.documents.blocks import without_ticks
from whyerr.ingest.formats.documents.classify import says_problem

_CODE = re.compile(
    r"(?<![\w./-])(?!(?:CVE|RFC|SHA|ISO|UTF|AES|RSA|PEP|INC|X|CP|AS|HTTP"
    r"|[HRE]S(?=256|384|512))-?\d)"
    r"(?:[A-Z]{1,6}\d{3,6}|[A-Z]{2,5}-\d{5}|\w+\.[EWCI]\d{3}|(?:ERR|ERROR|E)_[A-Z\d_]{3,}"
    r"|[A-Z][A-Z\d_]+_ERR(?:OR)?)(?![\w-])"
)
_LEADING = re.compile(r"%?([A-Z]{1,8}-[A-Z]{0,4}-?\d{3,6}|[A-Z]{2,10}-\d-[A-Z_]{3,30}):? ")
_ERRNO = {*errno.errorcode.values(), "ENOTFOUND", "EAI_AGAIN"}
_SLUG = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[_-][A-Za-z\d]+)+")
_CAMEL = re.compile(r"[A-Za-z][A-Za-z\d]+")
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\d]+")
_KIND = re.compile(r"(?:alert|runbook|playbook|error(?: code)?|code)[: ] *", re.I)
_SUFFIX = re.compile(r" [\[(]([\w.-]+)[\])]$")
_PREFIXED = re.compile(r"(?:error|err|code|warning)[_-](.+)")


def is_code(text: str) -> bool:
    """Return whether the text is an error code in any context, like E0597 or ENOENT."""
    return bool(_CODE.fullmatch(text)) or text in _ERRNO


def leading_code(text: str) -> str:
    """Return the in-house code that a message starts with, such as `MTR-101`, or ""."""
    match = _LEADING.match(text)
    return match[1] if match else ""


def is_slug(text: str) -> bool:
    return bool(_SLUG.fullmatch(text))


def is_alert(text: str) -> bool:
    """Return whether the text is like `DiskAlmostFull`, and unlike `JavaScript` or `KeyError`."""
    if not _CAMEL.fullmatch(text) or text.endswith(("Error", "Exception", "Warning")):
        return False
    parts = _CAMEL_PART.findall(text)
    return len(parts) > 2 or (len(parts) == 2 and says_problem(" ".join(parts)))


def is_problem_alert(text: str) -> bool:
    """Return whether an alert's name has a problem word, and so is no setting or class."""
    return is_alert(text) and says_problem(" ".join(_CAMEL_PART.findall(text)))


def codes_in(text: str) -> list[str]:
    """Return the codes in the text, but for errno names, which go with too many problems."""
    text = text[:1000]
    return [code[0] for code in _CODE.finditer(text) if not _is_id(code, text)]


def _is_id(code: re.Match[str], text: str) -> bool:
    """Return whether it follows a noun in a sentence, as in "expired for asset LT-40218"."""
    before = text[max(0, code.start() - 30) : code.start()]
    noun = re.search(r" ([a-z]+) $", before)
    return "-" in code[0] and bool(noun and noun[1] not in ("error", "code", "with", "warning"))


def title_codes(title: str, in_manual: bool) -> list[str]:
    """Return the codes that a title starts or ends with. Any slug counts in an error manual."""
    title = without_ticks(title)
    kind = _KIND.match(title)
    first, *rest = re.split(r": | [-–—] | \(", title[kind.end() if kind else 0 :], maxsplit=1)
    suffix = _SUFFIX.search(title)
    found = [first] if is_code(first) or is_alert(first) else []
    if in_manual and is_slug(first) and not (rest and first.istitle()):
        found.append(first)
    if suffix and (is_code(suffix[1]) or (is_slug(suffix[1]) and title.endswith("]"))):
        found.append(suffix[1])
    return found


def anchor_codes(names: tuple[str, ...], in_manual: bool) -> list[str]:
    """Return the anchors that serve as codes, because programs print links to them."""
    found = []
    for name in names:
        short = _PREFIXED.fullmatch(name)
        if short and re.fullmatch(r"(?=.*\d)[a-zA-Z\d]{3,8}|[a-z]{4}", short[1]):
            found.append(short[1])
        elif is_code(name):
            found.append(name)
        elif in_manual and is_slug(slug := name.removeprefix("code-")):
            found.append(slug)
    return found
