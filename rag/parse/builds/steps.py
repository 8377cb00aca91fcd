"""Split a CI job's log into its steps, and tell which of them failed it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rag.parse.builds.log import GAP, Rows
from rag.parse.model import Step


@dataclass(frozen=True)
class Service:
    """A CI service's markers. Each is a pattern for the start of a line."""

    signs: tuple[str, ...]  # Texts of which its logs have one.
    start: str  # Of a step. It may have the groups `name` and `command`.
    failed: str  # The step failed. It may have the same groups.
    passed: str = "(?!)"
    finished: str = "(?!)"  # The job is over. If nothing has failed, it passed.
    command: str = "(?!)"  # An echoed `command`, if the last of a step is the one that failed.
    header: str = ""  # The last line of what is printed before a step's own output.
    footer: str = "(?!)"  # The first line of what is printed after it.
    cleanup: str = "(?!)"  # What follows is done whether the job failed or not.
    error: str = "(?!)"  # As a step's last line, it means that the step failed.
    stopped: str = "(?!)"  # The service ended the step itself, for the reason that it gives here.
    skipped: str = "(?!)"  # It is not run, as an earlier one has failed.
    noise: str = "(?!)"
    goes_on: bool = False  # It runs the other steps after one has failed.
    ends_in_cleanup: bool = False  # Its cleanup has steps. Else a step after it is another job's.


_ERROR = r"##\[error\](?!\[notice\])"
# Of a command with several lines, only the last one's end is left here.
_TRAVIS_COMMAND = r'(?:.{0,200}?The command "(?P<command>.*)|(?!ERROR: ).*)" '
SERVICES = [
    Service(  # Azure Pipelines, whose logs have groups like GitHub's too.
        ("##[section]",),
        start=r"##\[section\]Starting: (?P<name>.*)",
        failed=rf"{_ERROR}.{{0,200}}(?:exited with code|failed with (?:exit|return) code)",
        passed=r"##\[section\]Finishing: ",
        finished=r"##\[section\]Finishing: Finalize Job",
        header=r"Help {2,20}: .*\n=+$|=+ Starting Command Output",
        error=_ERROR,
        stopped=rf"{_ERROR}The (?:operation was canceled|task has timed out|job running on agent)",
        noise=r"##\[(?:debug|group|endgroup)\]|Script contents:|Generating script",
    ),
    Service(  # GitHub Actions. Its page shows `##[error]` as "Error: ".
        ("##[group]", "##[error]", "Process completed with exit code"),
        start=r"##\[group\]Run (?P<command>.*)",
        failed=r"(?:.{0,2000}##\[error\]|Error: )Process completed with exit code",
        header=r"shell: .*\n(?:env:\n(?:.*\n){0,200}?)?##\[endgroup\]"
        r"|(?:with|env):\n(?:.*\n){0,200}?##\[endgroup\]",
        finished=r"Cleaning up orphan processes",
        cleanup=r"Post job cleanup\.|Cleaning up orphan processes",
        error=_ERROR,
        stopped=rf"{_ERROR}The (?:operation was canceled|action .{{0,200}}timed out|runner has)",
        noise=r"##\[(?:debug|group|endgroup)\]",
    ),
    Service(  # GitLab CI. A log that is copied from its page has only the sections' titles.
        ("section_start:", "ERROR: Job failed", "Running with gitlab-runner"),
        start=r"section_start:\d+:(?P<name>(?:prepare|get|restore|download|step|build)_\w+)"
        r'|Executing "\w+" stage of the job script',
        failed=r"ERROR: Job failed(?:: (?:exit|command terminated)|$)",
        command=r"\$ (?P<command>.*)",
        finished=r"Job succeeded",
        cleanup=r"section_start:\d+:(?:after_script|archive_cache|upload_artifacts|cleanup_)"
        r"|Running after.script|Uploading artifacts for failed|Cleaning up (?:project|file b)",
        stopped=r"ERROR: Job failed(?: \(system failure\)|: execution took|: failed to|: cancel)",
        noise=r"section_(?:start|end):|\d\d:\d\d$",
    ),
    Service(  # Jenkins says only at the end that something failed.
        ("[Pipeline] ", "marked build as failure", "Finished: FAILURE"),
        start=r"\[Pipeline\] \{ \((?!Declarative: Post)(?P<name>.*)\)$|\[\S+\] \$ \S+ -xe ",
        failed=r"Failed in branch (?P<name>.*)|ERROR: script returned exit code"
        r"|Build step .* marked build as failure|Finished: (?:FAILURE|UNSTABLE)",
        finished=r"Finished: SUCCESS",
        cleanup=r"\[Pipeline\] (?:\{ \(Declarative: Post|End of Pipeline)|(?<=build as failure\n)"
        r"|Performing Post build task",
        stopped=r"Cancelling nested steps due to timeout|Build timed out \(after",
        footer=r"Post stage$",
        skipped=r'Stage ".*" skipped due to earlier',
        noise=r"\[Pipeline\] |Stage \".*\" skipped|Post stage$",
        ends_in_cleanup=True,
    ),
    Service(  # Travis CI.
        ("travis_time:", "travis_fold:", "Your build exited with", "Your build has been stopped"),
        start=r"travis_time:start:.*\n+\$ (?P<command>.*)",
        failed=rf"{_TRAVIS_COMMAND}(?:failed and )?exited with [1-9]\d*(?:\.$| during)",
        passed=r'.*" exited with 0\.$',
        finished=r"Done\. Your build exited with 0",
        footer=r"travis_time:end:",
        cleanup=r"travis_fold:start:(?:cache\.2|after_(?:script|failure)|before_cache)",
        stopped=r"No output has been received in|The job exceeded the maximum|The log length has",
        noise=r"travis_(?:time|fold):|Done\. Your build|Your build has been stopped",
        goes_on=True,
        ends_in_cleanup=True,
    ),
    Service(  # Buildkite.
        ("🚨 Error: The command", "~~~ Running ", "~~~ Preparing "),
        start=r"(?:~~~|---|\+\+\+) (?!FAIL|PASS|SKIP|[ab]/|\S+[./]\w+(?:\t|$))(?P<name>.*)",
        failed=r"🚨 Error: .{0,100}(?:exited with status|was interrupted)",
        noise=r"\^\^\^ \+\+\+|user command error",
    ),
    Service(  # CircleCI.
        ("Exited with code", "CircleCI received exit code", "Too long with no output"),
        start=r"#?!/bin/(?:ba)?sh(?: -[-\w ]+)?\n(?P<command>.*)",
        failed=r"Exited with code (?:exit status )?[1-9]",
        passed=r"CircleCI received exit code 0",
        stopped=r"Too long with no output",
        noise=r"CircleCI received exit code",
    ),
]
# Steps that are commonly run after a failure too, and may then fail in turn.
_FOLLOWS_UP = re.compile(
    r"upload|artifact|report|cover|codecov|\blogs?\b|notif|slack|summary|result|clean|junit|comment"
    r"|\b(?:down|stop|cat|echo|exit|rm|ls|tail|describe|ps|df|dmesg|status)\b|kubectl get|debug"
    r"|tear ?down|^post|^finalize",
    re.IGNORECASE,
)
_MAX_NAME = 200


class Job(NamedTuple):
    service: Service
    steps: list[Step]
    failed: list[Step]  # Cut to their own output. The one that failed the job comes first.
    has_passed: bool


def service_of(rows: Rows) -> Service | None:
    return next((service for service in SERVICES if rows.has(*service.signs)), None)


def read_job(rows: Rows) -> Job | None:
    """Return the steps of a log that has a CI service's markers."""
    if not (service := service_of(rows)):
        return None
    steps = list(_steps(rows, service))
    own = [step for step in steps if not step.is_cleanup]
    for step in own:
        _read_outcome(rows, service, step)
    if not any(step.failed for step in own):
        # The service speaks up only after its cleanup, or the log is cut off.
        ran = (step for step in reversed(own) if _last_output(rows, service, step))
        last = next(ran, None)
        said = rows.first(f"{service.failed}|{service.stopped}", last.first if last else 1)
        if last and (said or not rows.first(service.passed, last.first, last.last)):
            last.failed = bool(said) or service.goes_on
            last.reason = rows.first(service.stopped, last.first) or 0
    failed = [step for step in own if step.failed]
    if failed and not service.goes_on:  # An earlier failure was tolerated, or the job had ended.
        usual = [step for step in failed if not follows_up(step.name or step.command)]
        culprit = usual[-1] if usual else failed[0]
        failed.sort(key=lambda step: step is not culprit)
    bad = f"{service.failed}|{service.error}|{service.stopped}"
    if rows.first(service.finished) and not rows.first(bad):
        return Job(service, steps, [], has_passed=True)
    return Job(service, steps, [_output(rows, service, step) for step in failed], has_passed=False)


def _steps(rows: Rows, service: Service) -> Iterator[Step]:
    marks = {n: found.groupdict() for n, found in rows.find(service.start)}
    cleanup = {n for n, _ in rows.find(service.cleanup)}
    # Where a step's start isn't shown, the end of the one before tells of it.
    ends = {n + 1 for n, _ in rows.find(f"{service.failed}|{service.passed}")} - {rows.last + 1}
    starts = sorted({1, *marks, *cleanup, *ends})
    is_cleanup, before = False, None
    for first, after in zip(starts, [*starts[1:], rows.last + 1], strict=True):
        is_cleanup = first in cleanup or (
            is_cleanup and (service.ends_in_cleanup or first not in marks)
        )
        said = marks.get(first, {})
        step = Step(first, after - 1, short(said.get("name")), short(said.get("command")))
        step.is_cleanup = is_cleanup
        if before and first in marks and not (step.name or step.command) and not is_cleanup:
            step.name = before.name if first - before.first < 3 else ""  # It is only a title.
        yield (before := step)


def _read_outcome(rows: Rows, service: Service, step: Step) -> None:
    for number, found in rows.find(service.failed, step.first, step.last):
        said = found.groupdict()
        step.verdict, step.name = number, short(said.get("name")) or step.name
        step.command = step.command or short(said.get("command"))
        # "Finished: FAILURE" and its like may follow the line that told of the step.
        step.failed = bool(step.name or step.command or _last_output(rows, service, step))
    if reason := rows.first(service.stopped, step.first, step.last):
        step.failed, step.reason = True, reason
    errors = [number for number, _ in rows.find(service.error, step.first, step.last)]
    if errors and not step.failed:  # The lines of a long error follow it, indented or not.
        step.failed = _last_output(rows, service, step) - errors[-1] < 10


def _last_output(rows: Rows, service: Service, step: Step) -> int:
    """Return the step's last line that is no marker, or 0."""
    for number in range(step.last, step.first - 1, -1):
        if rows.lines[number].strip() and not _is_marker(rows, service, number):
            return number
    return 0


def _is_marker(rows: Rows, service: Service, number: int) -> bool:
    patterns = (service.noise, service.failed, service.passed, service.start)
    return any(rows.first(pattern, number, number) for pattern in patterns)


def _output(rows: Rows, service: Service, step: Step) -> Step:
    """Return the part of a failed step that its command printed."""
    own = replace(step)
    headers = rows.find(service.header, step.first, step.last) if service.header else ()
    for number, found in [*headers][:1] or rows.find(service.start, step.first, step.first + 3):
        own.first = number + found[0].count("\n")
    if not own.reason:
        own.last = max(
            (n for n, _ in rows.find(service.footer, own.first, own.last)), default=own.last
        )
    for number, found in rows.find(service.command, own.first, own.last):
        if found[0][1:] != GAP and not found["command"].startswith(("exit", "false")):
            own.first, own.command, own.verdict = number + 1, short(found["command"]), number
    return own


def follows_up(step: str) -> bool:
    return bool(_FOLLOWS_UP.search(step))


def short(name: str | None) -> str:
    name = " ".join((name or "")[: 2 * _MAX_NAME].split())
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 1]}…"
