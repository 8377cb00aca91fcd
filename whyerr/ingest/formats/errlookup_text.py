"""Read an ErrLookup record page that was saved as text."""

import re
from typing import Any

from index.links import github_url
from index.record import list_items

# In page order. A line is a heading only if it comes later here than the one before it, so source
# code or prose that happens to repeat an earlier heading stays where it is.
HEADINGS = [
    "error message",
    "what it means",
    "source",
    "solutions",
    "example fix",
    "defensive patterns",
    "validate before calling",
    "type guard",
    "try / catch",
    "prevention",
    "when it happens",
    "understand the failure class",
    "related errors",
]
_CODE_FIELDS = {
    "example fix": "exampleFix",
    "validate before calling": "validationCode",
    "type guard": "typeGuard",
    "try / catch": "tryCatchPattern",
}
_BYLINE = re.compile(
    r"^[ \t]*([\w.-]{1,100}/[\w.-]{1,100})[ \t]*·[ \t]*(critical|error|warning|info)"
    r"(?:[ \t]*·[ \t]*(\S[^\n]*))?[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_FIRST_HEADING = re.compile(r"^[ \t#]{0,8}error message[ \t]*$", re.MULTILINE | re.IGNORECASE)
# The newer layout has the source code at the end, before the footer or after it.
_APPENDIX = re.compile(r"^[ \t#]{0,8}appendix: source[ \t]*$", re.MULTILINE | re.IGNORECASE)
_FOOTER = re.compile(
    r"AI-assisted\sanalysis\sof\s[^\s@]{1,201}@([0-9a-f]{7,40})(?:\s\((\d{4}-\d\d-\d\d)\))?"
)
_ID = re.compile(r"/api/errors/([0-9a-f]{16})")
_LOCATION = re.compile(r"\A\s*\w+ at (\S[^\n]*?)(?::(\d{1,9}))?[ \t]{0,80}$", re.MULTILINE)
_LINK = re.compile(r"^[ \t]*View on GitHub(?: \(pinned to ([0-9a-f]{7,40})\))?", re.MULTILINE)
_SCENARIOS = re.compile(r"^[ \t]*(Trigger|Common situations):", re.MULTILINE | re.IGNORECASE)


def is_page(text: str) -> bool:
    return bool(_BYLINE.search(text) and _FIRST_HEADING.search(text))


def read_pages(text: str) -> list[tuple[int, dict[str, Any]]]:
    """Return the first line and the record fields of each page in the text."""
    text = text.replace("\xa0", " ")
    bylines = list(_BYLINE.finditer(text))
    pages, line, counted = [], 1, 0
    for byline, following in zip(bylines, [*bylines[1:], None], strict=False):
        body = text[byline.end() : following.start() if following else None]
        line += text.count("\n", counted, byline.start())
        counted = byline.start()
        if _FIRST_HEADING.search(body):
            pages.append((line, _fields(byline, body)))
    return pages


def _fields(byline: re.Match[str], body: str) -> dict[str, Any]:
    repo, severity, error_class = byline.groups()
    footer = _FOOTER.search(body)
    main, *appendix = (_FOOTER.split(part)[0] for part in _APPENDIX.split(body, maxsplit=1))
    sections = _sections(main)
    message = sections.get("error message", "").strip()
    ids = _ID.findall(body[footer.start() :]) if footer else []
    strategy = re.search(r"Strategy:\s*(\S+)", sections.get("defensive patterns", ""), re.I)
    scenarios = _SCENARIOS.split(sections.get("when it happens", ""))
    labelled = {k.lower(): v.strip() for k, v in zip(scenarios[1::2], scenarios[2::2], strict=True)}
    fields = {
        "id": ids[0] if ids else None,
        "repo": repo,
        "errorCode": _code(sections["title"].strip(), message),
        "errorMessage": message,
        "errorClass": error_class and error_class.strip(),
        "severity": severity,
        "documentation": sections.get("what it means", "").strip(),
        "triggerScenarios": labelled.get("trigger"),
        "commonSituations": labelled.get("common situations"),
        "solutions": list_items(sections.get("solutions", "")),
        "preventionTips": list_items(sections.get("prevention", "")),
        "handlingStrategy": strategy and strategy[1],
        "analyzedAt": footer and footer[2],
        **{field: sections.get(name, "").strip("\n") for name, field in _CODE_FIELDS.items()},
        **_source([sections.get("source", ""), *appendix], repo, footer[1] if footer else None),
    }
    return {name: value for name, value in fields.items() if value}


def _sections(body: str) -> dict[str, str]:
    sections: dict[str, list[str]] = {"title": []}
    current, ahead = "title", HEADINGS
    for line in body.split("\n"):
        name = line.strip(" \t#").lower()
        in_code = current in ("source", *_CODE_FIELDS) and line.lstrip().startswith("#")
        if name in ahead and (not in_code or line.startswith("##")):
            current, ahead = name, HEADINGS[HEADINGS.index(name) + 1 :]
            sections[name] = []
        else:
            sections[current].append(line.rstrip())
    return {name: "\n".join(lines) for name, lines in sections.items()}


def _code(title: str, message: str) -> str | None:
    """Return the error code that the title gives, or None if it only repeats the message."""
    lines = [line.strip(" \t#`") for line in title.split("\n") if line.strip()]
    marks = " #`….\n\t\ufffd"  # The last is where a title was cut within a character.
    if "".join(message.strip(marks).split()).startswith("".join(title.strip(marks).split())):
        return None
    return lines[0] if len(set(lines)) == 1 else title


def _source(parts: list[str], repo: str, sha: str | None) -> dict[str, Any]:
    """Return the file, line, source code and link, from whichever of the parts has each."""
    path, line, code = None, None, ""
    for text in parts:
        if link := _LINK.search(text):
            text, sha = text[: link.start()], sha or link[1]
        if found := _LOCATION.match(text):
            path, line, text = (
                found[1],
                int(found[2]) if found[2] else line,
                text[found.end() :],
            )
        code = "\n".join(row.rstrip() for row in text.split("\n")).strip("\n") or code
    return {
        "filePath": path,
        "lineNumber": line,
        "sourceCode": code,
        "analyzedSha": sha,
        "githubUrl": path and sha and github_url(repo, sha, path, line),
    }
