"""Find each failed test's report in the output of a test runner."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rag.parse.builds.log import Rows, indent
from rag.parse.builds.reports import Report, Strength

_MAX_BODY = 1000  # Lines.
_DEDENT = "dedent"
_TOTALS = r"\s*(?:Finished in |\d+ (?:passing|passed|failed|tests?,|examples?,|runs,|specs?,))"


@dataclass(frozen=True)
class Runner:
    """How a test runner reports a failed test. Each pattern is for the start of a line."""

    signs: tuple[str, ...]  # Texts of which its output has one.
    heading: str  # With the group `name`. What it matches of the next lines is a part of it.
    end: str = _DEDENT  # The first line after the report, if that is not the next heading.
    needs: str = r"\S"  # What a true report has below its heading.
    read: Callable[[Rows, Report], None] | None = None  # What is particular to it.
    is_brief: bool = False  # It counts only where there are no fuller reports.


def _read_pytest(rows: Rows, report: Report) -> None:
    """Leave out what the test printed, unless the error is only that a command failed."""
    captured = rows.first("-{3,} .* -{3,}$", report.first, report.last)
    if captured and not rows.first(r"E +\S*CalledProcessError", report.first, captured):
        report.cut(captured - 1)


def _read_numbered(rows: Rows, report: Report) -> None:
    """Mocha gives each suite's name a line of its own."""
    below = rows.lines[report.first + 1 : min(report.first + 8, report.last + 1)]
    depth = indent(rows.lines[report.first]) + 5
    names = [report.test]
    for number, line in enumerate(below, report.first + 1):
        if line.strip() and indent(line) < depth:
            break
        names.append(line.strip())
        if line.endswith(":"):
            report.test = " › ".join(filter(None, names))
            report.body = {n: text for n, text in report.body.items() if n > number}
            break
    report.test = report.test.rstrip(": ─")


_GO_ENTRY = re.compile(r"\s+\S+\.go:\d+:")
_GO_COMPLAINS = re.compile(r"(?i)^\s*$|\b(?:want|got)\b|expect|should|err|fail|mismatch|not |n't")


def _read_go(rows: Rows, report: Report) -> None:
    """With -v, what a test logs stands above its verdict. A panic stands below it."""
    if rows.first("panic: ", report.last + 1, report.last + 1):
        end = rows.first(r"FAIL\b|exit status", report.last + 1, report.last + _MAX_BODY)
        last = min(end - 1 if end else report.last + _MAX_BODY, rows.last)
        report.body |= {n: rows.lines[n] for n in range(report.last + 1, last + 1)}
        report.last = last
    if not any(line.strip() for line in report.body.values()):
        _read_above(rows, report)
    # What it only logs looks like its errors, but seldom comes last or sounds like one.
    entries = [n for n, line in report.body.items() if _GO_ENTRY.match(line)]
    worded = (n for n in entries if _GO_COMPLAINS.search(report.body[n].partition(": ")[2]))
    start = next(worded, entries[-1] if entries else 0)
    report.body = {n: line for n, line in report.body.items() if n >= start}


def _read_above(rows: Rows, report: Report) -> None:
    above, report.body = {}, {}
    for number in range(report.first - 1, max(0, report.first - _MAX_BODY), -1):
        line = rows.lines[number]
        if not line.startswith("=== "):
            above[number] = line
            continue
        if line.split()[2:] == [report.test]:
            report.body |= {n: text for n, text in above.items() if _is_logged(text)}
            if line.startswith("=== RUN"):
                break
        above = {}
    report.body = dict(sorted(report.body.items()))
    if not report.body and not rows.has(f"--- FAIL: {report.test}/"):
        # It failed without a word, so a framework inside it may have said more.
        report.body, report.strength = {report.first: rows.lines[report.first]}, Strength.PLACED
    report.first = min([report.first, *report.body])


def _is_logged(line: str) -> bool:
    return line[:1].isspace() and not line.lstrip().startswith("--- ")


_YAML_FIELD = re.compile(r"(\w+):(?: +|$)([|>][-+]?$)?(.*)")


def _read_tap(rows: Rows, report: Report) -> None:
    """Turn the YAML below a test into the error as it is printed elsewhere."""
    lines = {n: line for n, line in report.body.items() if line.strip()}
    if not lines or lines[min(lines)].strip() != "---":
        # prove prints the details elsewhere.
        is_told = _follows_subtests(rows, report) or (not lines and rows.has(f"'{report.test}'\n"))
        body = {n: re.sub(r"^\s*# ?", "", line) for n, line in lines.items()}
        report.body = {} if is_told else body or {report.first: report.test}
        return
    depth, key = indent(lines.pop(min(lines))), ""
    fields: dict[str, dict[int, str]] = {}
    for number, line in lines.items():
        if indent(line) == depth and (found := _YAML_FIELD.match(line, depth)):
            key, said = found[1], found[3]
            is_text = key not in ("expected", "actual")
            fields[key] = {number: said.strip("'\"") if is_text else said} if said else {}
        elif key and indent(line) > depth:
            fields[key][number] = line.strip()

    def value(*keys: str) -> str:
        return next((", ".join(fields[key].values()) for key in keys if fields.get(key)), "")

    message = fields.get("error") or fields.get("message") or {report.first: report.test}
    if name := value("name"):
        message[min(message)] = f"{name}: {message[min(message)]}"
    frames = fields.get("stack") or fields.get("at") or fields.get("location") or {}
    frames = {n: f"    at {line.removeprefix('at ')}" for n, line in frames.items() if ":" in line}
    report.expected, report.got = value("expected", "wanted"), value("actual", "found")
    report.body = {} if value("failureType") == "subtestsFailed" else message | frames


def _read_brief(rows: Rows, report: Report) -> None:
    line = rows.lines[report.first]
    said = line[line.find(report.test) + len(report.test) :].lstrip(" -»")
    report.body = {report.first: said or line}


def _read_with_heading(rows: Rows, report: Report) -> None:
    report.body = {report.first: rows.lines[report.first]} | report.body


def _read_panic(rows: Rows, report: Report) -> None:
    """A test may be meant to panic. Those that failed are listed at the end."""
    _read_with_heading(rows, report)
    if not rows.has(f"\n    {report.test}\n"):
        report.body = {}


def _read_boxed(rows: Rows, report: Report) -> None:
    report.body = {n: line.lstrip()[2:] for n, line in report.body.items()}


def _read_perl(rows: Rows, report: Report) -> None:
    report.body = {n: line.lstrip().removeprefix("#") for n, line in report.body.items()}
    if _follows_subtests(rows, report):
        report.body = {}


def _follows_subtests(rows: Rows, report: Report) -> bool:
    """Whether a TAP test only fails because one of its subtests has."""
    above = next((x for x in rows.lines[report.first - 1 : report.first - 3 : -1] if x.strip()), "")
    is_deeper = indent(above) > indent(rows.lines[report.first])
    return is_deeper and above.lstrip().startswith(("# Looks like you failed", "1.."))


RUNNERS = [
    Runner(  # pytest.
        ("\nE ", "= FAILURES =", "= ERRORS ="),
        r"_+ (?:ERROR (?:at \w+ of|collecting) )?(?P<name>[^_\s].{0,300}|_\w.{0,300}) _+$",
        end=r"={3,} ",
        needs=r"(?m)^E |Error|Exception|Expected|FAILED|XPASS|crashed",
        read=_read_pytest,
    ),
    Runner(  # unittest, and Django's runner.
        ("FAIL: ", "ERROR: "),
        r"(?:FAIL|ERROR): (?P<name>.{1,300}?)(?: \([\w.]+\).*)?\n(?:.*\n)?-{40,}$",
        end=r"={40,}$|-{40,}\nRan ",
    ),
    Runner(  # Jest.
        ("● ",),
        r" *● (?!Console$|\w+ Warning|\S+\.(?:service|socket|timer|mount)\b)(?P<name>.+)\n\s*$",
    ),
    Runner(  # Vitest.
        ("FAIL  ",),
        r" ?FAIL  (?:\|\S+\| +)?(?:\S+ > (?P<name>.+)|\S+ \[ (?P<file>.+) \])",
        end=r"⎯| *Test Files ",
    ),
    Runner(  # node:test's `spec` reporter.
        ("✖ ",),
        r" *✖ (?P<name>.+) \([\d.]+ms\)$",
    ),
    Runner(  # TAP: node:test, tape, Bats, Test::More.
        ("not ok",),
        r" *not ok\b(?!.* # (?i:todo|skip)) ?\d* ?(?:- )?(?P<name>.*)",
        end=r" *(?:(?:not )?ok\b|# Subtest|# Looks like|# tests |1\.\.\d|\.\.\.$)|[^\s#]",
        needs="",
        read=_read_tap,
    ),
    Runner(  # Test::More under prove.
        ("Failed test",),
        r" *# +Failed test(?: '(?P<name>.*)'$)?",
        end=r"(?! *#  )",
        needs="",
        read=_read_perl,
    ),
    Runner(  # A Perl test that died.
        ("Looks like your test exited",),
        r"(?P<name>)[^#\s].* line \d+\.(?=\n# Looks like your test exited)",
        end="",
        needs="",
        read=_read_brief,
    ),
    Runner(  # Minitest.
        ("Failure:\n", "Error:\n"),
        r" *(?:\d+\) )?(?:Failure|Error):"
        r"(?=\n(?P<name>[A-Z][^#\n]{0,200}#test[^\n\[]*?)(?: \[|:$))",
        end=rf"{_TOTALS}|(?:bin/)?rails test |[.EFS]+$",
    ),
    Runner(  # PHPUnit.
        ("There was 1 ", "There were "),
        r"\d+\) (?P<name>[\w\\]{1,300}::\w+.*)",
        end=r"--$|(?:FAILURES|ERRORS)!|There w(?:as|ere) \d",
    ),
    Runner(  # PHPUnit's `--testdox`.
        ("✘ ",),
        r" *✘ (?P<name>.+)(?=\n *[│┐])",
        end=r"(?! *[│├┐┴])",
        read=_read_boxed,
    ),
    Runner(  # Mocha, RSpec, ExUnit, and others that number their failures.
        (" failing", "Failure", " failure", " failed", ") test "),
        r"(?P<indent> {0,8})\d{1,4}\) ?(?P<name>.*)(?=\n\s*\n?(?P=indent) {2,}\S)",
        end=rf"{_TOTALS}|[.*F]+$|Failures:|(?:npm|yarn|make|\$|>|\[\d\d:)\S* |(?<=\n\n\n)",
        needs=r"Error|Exception|Failure|[Ee]xpect|[Aa]ssert|\*\* \(",
        read=_read_numbered,
    ),
    Runner(  # Surefire and Failsafe, under Maven.
        ("<<< ",),
        r"(?:\[ERROR\] )?(?!Tests run)(?P<name>[^\s\[].{0,300}?)(?: --)?"
        r" +Time elapsed: .* <<< [FE]",
        end=r"\[(?:INFO|ERROR|WARNING)\]|Running |Results ?:|Tests run: |(?<=\)\n)$",
    ),
    Runner((" FAILED",), r"(?P<name>[^\s>].{0,300} > .{1,300}) FAILED$"),  # Gradle.
    Runner(  # go test.
        ("--- FAIL: ",),
        r" *--- FAIL: (?P<name>\S+)",
        end=r"\s*--- [A-Z]{4}: |(?<!got:\n)(?<!want:\n)(?!got:|want:)\S",
        needs="",
        read=_read_go,
    ),
    Runner(  # go test, when it runs out of time.
        ("test timed out",),
        r"(?=panic: test timed out.*\n\s+running tests:\n\s+(?P<name>\S+))",
        end=r"FAIL\b|exit status",
        read=_read_with_heading,
    ),
    Runner(  # cargo test.
        (" stdout ----",),
        r"---- (?P<name>.{1,300}) stdout ----",
        end=r"failures:|test result: ",
    ),
    Runner(  # dotnet test.
        ("Error Message:",),
        r" *(?:Failed|X) +(?P<name>\S.{0,300}?)(?: \[[^\]\n]{1,20}\])?\n *Error Message:",
        end=r" *(?:(?:Passed|Failed|Skipped)[ !]|Test Run |Total tests|Standard \w+ Messages)",
    ),
    Runner(  # cargo test with `--nocapture`.
        ("test result: FAILED",),
        r"(?=thread '(?P<name>(?!main')[\w:]{1,300})' (?:\(\d+\) )?panicked)",
        end=r"FAILED|test |failures:",
        read=_read_panic,
        is_brief=True,
    ),
    Runner(  # pytest's short summary.
        ("FAILED ", "ERROR "),
        r"(?:FAILED|ERROR) (?P<name>\S{1,300}\.py::[^\s\[]+(?:\[.*?\])?)(?: - |$)",
        end="",
        needs="",
        read=_read_brief,
        is_brief=True,
    ),
]


def failed_tests(rows: Rows, first: int, last: int, limit: int) -> list[Report]:
    """Return the first reports between these lines."""
    for is_brief in (False, True):
        runners = [one for one in RUNNERS if one.is_brief == is_brief and rows.has(*one.signs)]
        found = [x for runner in runners for x in _reports(rows, runner, first, last, limit)]
        reports, end = [], 0
        for report in sorted(found, key=lambda one: one.heading):
            if report.heading > end:  # Else another's report quotes it.
                reports.append(report)
                end = report.last
        if reports:
            return reports
    return []


def _reports(rows: Rows, runner: Runner, first: int, last: int, limit: int) -> Iterator[Report]:
    if not (headings := list(rows.find(runner.heading, first, last))):
        return
    # RSpec lists its pending examples as it does the failed ones.
    pending = range(
        rows.first("Pending:", first) or 0, rows.first("Failures:$|Finished", first) or 0
    )
    afters = [*(number for number, _ in headings[1:]), last + 1]
    for (number, found), after in zip(headings[:limit], afters, strict=False):
        start, after = number + found[0].count("\n"), min(after, number + _MAX_BODY)
        if runner.end == _DEDENT:
            end = rf"[ \t]{{0,{min(indent(rows.lines[number]), 40)}}}\S"
        else:
            end = runner.end
        after = rows.first(end, start, after - 1) or after
        body = {n: rows.lines[n] for n in range(start, after)}
        name = found["name"] or found.groupdict().get("file") or ""
        report = Report("test", Strength.TEST, number, after - 1, body, number, name.strip())
        if (pending.start and number in pending) or not re.search(runner.needs, report.text):
            continue
        if runner.read:
            runner.read(rows, report)
        if report.body:
            yield report
