"""Find what compilers, linters and formatters say about a place in a file."""

import re
from collections.abc import Iterator
from itertools import islice

from rag.parse.builds.log import Rows, indent
from rag.parse.builds.reports import Report, Strength
from rag.parse.builds.wording import is_closing

_PATH = r"(?:[A-Za-z]:)?[\w./\\@~+\[\]$-]{0,300}(?:\.[A-Za-z][\w+]{0,9}|file)"
_ERRORS = r"(?i:(?:fatal |syntax |parse )?error|fatal)\b|[EF]:"
_WARNINGS = r"(?i:\w*warn(?:ing)?)\b"
# After a level or a sign, `file:1:2: `, `file(1,2): `, `file:[1,2] ` or `file:1:2 - `.
_INLINE = (
    r"[ \t]{0,8}"
    r"(?P<level>\[(?i:error|warn|warning)\] {1,9}|(?:[ew]:|ERROR:?(?: in)?|❌|vet:) {1,3})?"
    rf"(?:file://)?(?P<path>{_PATH})(?::\[?|\(|: \()(?P<line>\d{{1,7}})(?P<column>[:,] ?\d{{1,5}})?"
    r"(?:[-:,]\d{1,7}){0,2}[)\]]?"
    # A mere space will do before a rule's code, or after both a level and a column.
    r"(?: ?:| -|(?<=\])|(?= [A-Z]+\d)|(?(level)(?(column)|(?!))|(?!))) +(?P<text>\S.*|$)"
)
# Frames, notes, and the lines that lead up to a diagnostic.
_NO_DIAGNOSTIC = re.compile(
    r"(?i:note|info|remark|help)\b|in \S+$|in [`']|\w+(?:Error|Exception)$|recipe for target"
    r"|required (?:from|by)|(?:anonymous fn|[\w.:\"]+[.\"][^\s/]+)/\d|\(\w+\)$|in \w+ expansion"
)
_RULE = re.compile(r"[A-Z]{1,5}\d{2,5}\b|[CRW]: ")
_STYLISH = (
    r"[ \t]{0,8}(?P<line>\d{1,7}):(?P<column>\d{1,5})[ \t]+"
    r"(?P<level>error|warning|✖|⚠|)[ \t]*(?P<text>\S.*)"
)
_ARROW = rf"(?P<text>\S.*)\n *--> (?P<path>{_PATH}):(?P<line>\d{{1,7}})"
_SHELLCHECK = r"In (?P<path>\S{1,300}) line (?P<line>\d{1,7}):\n.*\n[ \t]*\^[-^]* (?P<text>SC\d+.*)"
_DIFF = (
    r"(?:--- (?!expected|Expected).*\n\+\+\+ (?:b/)?|Diff in |diff --git \S+ b/(?=.*\n@@))"
    r"(?P<path>[^\s:]{1,300})(?:(?::| at line )(?P<line>\d+):|.*\n@@ -(?P<hunk>\d+))"
)
_UNFORMATTED = r"[Ww]ould reformat:? (?P<path>\S+)$|\[warn\] (?P<file>\S+\.\w+)$"
_MAX_BODY = 40
# What goes on with a diagnostic: an excerpt, a note, or whatever is indented.
_GOES_ON = re.compile(r"$|\s|\d+\s|.{0,400}\b(?:note|help): |\[(?i:error)\]\s(?:\s|.*\n.*\^)")


def diagnostics(rows: Rows, first: int, last: int, limit: int) -> list[Report]:
    """Return the diagnostics between these lines: of each form, the first `limit`."""
    found: dict[int, Report] = {}
    for read in (_inline, _stylish, _with_arrow, _shellcheck, _diffs, _unformatted):
        reports = list(islice(read(rows, first, last), limit))
        found |= {report.first: report for report in reports}
    reports = [found[number] for number in sorted(found)]
    for report, after in zip(reports, [*(x.first for x in reports[1:]), last + 1], strict=False):
        if report.kind == "lint":
            _add_the_rest(rows, report, min(after, report.first + _MAX_BODY))
    return reports


def _add_the_rest(rows: Rows, report: Report, after: int) -> None:
    for number in range(report.last + 1, after):
        line, below = rows.lines[number], rows.lines[min(number + 1, rows.last)]
        is_source = number == report.last + 1 and below.strip()[:1] == "^"
        if not is_source and not _GOES_ON.match(f"{line}\n{below}" if line else ""):
            break
        if line.strip():
            report.body[number], report.last = line, number


def _report(strength: Strength, number: int, text: str, path: str, line: str) -> Report:
    return Report("lint", strength, number, number, {number: text}, number, place=f"{path}:{line}")


def _inline(rows: Rows, first: int, last: int) -> Iterator[Report]:
    for number, found in rows.find(_INLINE, first, last):
        level, text, line = (found["level"] or "").lower(), found["text"], rows.lines[number]
        if _NO_DIAGNOSTIC.match(text) or _is_a_host(found):
            continue
        if re.match(_WARNINGS, text) or level.startswith(("[w", "w")):
            strength = Strength.WARNING
        elif re.match(_ERRORS, text) or level or _RULE.match(text):
            strength = Strength.DIAGNOSED
        elif not text or not (found["column"] or _stands_alone(rows, number, text)):
            continue
        else:
            strength = Strength.PLACED
        yield _report(strength, number, line, found["path"], found["line"])


def _stands_alone(rows: Rows, number: int, text: str) -> bool:
    """Whether a bare `file:line: text` is a finding, and not a test's remark or a logger's line."""
    is_a_remark = indent(rows.lines[number]) or "SKIP" in rows.lines[number - 1]
    return not is_a_remark and not is_closing(text)


def _is_a_host(found: re.Match[str]) -> bool:
    is_a_name = bool(re.search(r"\.(?:com|org|net|io|dev|local|internal|svc)$", found["path"]))
    return is_a_name and not found["column"]


def _stylish(rows: Rows, first: int, last: int) -> Iterator[Report]:
    """ESLint and its like name the file once, above its problems."""
    path, previous = "", -1
    for number, found in rows.find(_STYLISH, first, last):
        if named := re.fullmatch(_PATH, rows.lines[number - 1].strip()):
            path = named[0]
        elif number - previous > 6 or not path:
            continue
        previous, is_warning = number, found["level"] in ("warning", "⚠")
        said = re.sub(r"\s{2,}(\S+)\s*$", r" [\1]", found["text"][:1000])
        place = f"{path}:{found['line']}:{found['column']}"
        text = f"{place}: {'warning' if is_warning else 'error'}: {said}"
        strength = Strength.WARNING if is_warning else Strength.DIAGNOSED
        yield _report(strength, number, text, path, found["line"])


def _with_arrow(rows: Rows, first: int, last: int) -> Iterator[Report]:
    """rustc, ruff and their like put the place below the message."""
    for number, found in rows.find(_ARROW, first, last) if rows.has("--> ") else ():
        if not _NO_DIAGNOSTIC.match(text := found["text"]):
            strength = Strength.WARNING if re.match(_WARNINGS, text) else Strength.DIAGNOSED
            yield _report(strength, number, text, found["path"], found["line"])


def _shellcheck(rows: Rows, first: int, last: int) -> Iterator[Report]:
    for number, found in rows.find(_SHELLCHECK, first, last) if rows.has(" SC") else ():
        text = f"{found['path']}:{found['line']}: {found['text']}"
        report = _report(Strength.DIAGNOSED, number, text, found["path"], found["line"])
        report.body[number + 1], report.last = f"  {rows.lines[number + 1]}", number + 2
        yield report


def _diffs(rows: Rows, first: int, last: int) -> Iterator[Report]:
    """Yield each file's first change."""
    previous = ""
    for number, found in rows.find(_DIFF, first, last) if rows.has("\n@@", "Diff in ") else ():
        start = number + found[0].count("\n")
        end = rows.first(r"(?:[^-+ @\\\n]|--- .*\n\+\+\+ )", start, last) or last + 1
        signed = (islice(rows.find(sign, start, end - 1), 3) for sign in ("-", r"\+"))
        changed = {n: rows.lines[n] for n in sorted(n for some in signed for n, _ in some)}
        report = Report("format", Strength.PLACED, number, end - 1, changed, number)
        line = int(found["line"] or found["hunk"]) + min(changed, default=start) - start
        report.place = f"{found['path']}:{line}"
        if changed and found["path"] != previous:
            yield report
        previous = found["path"]


def _unformatted(rows: Rows, first: int, last: int) -> Iterator[Report]:
    is_a_list = rows.has("ould reformat", "Checking formatting", "Code style issues")
    if is_a_list and not rows.has("\n@@"):
        for number, found in rows.find(_UNFORMATTED, first, last):
            report = Report("format", Strength.DIAGNOSED, number, number, {}, number)
            report.place = found["path"] or found["file"]
            yield report
