"""The ways in which one failure reaches whyerr. `turn` picks among the versions of each."""

import json
import re

_PREFIXES = [
    "2026-03-01T09:12:44.120931Z stderr F ",
    "web-1  | ",
    "Mar  1 09:12:44 shop gunicorn[812]: ",
    "[2026-03-01 09:12:44,120] ERROR - ",
]
_AROUND = ["INFO Connected to the database", "WARNING cache directory is not writable, going on"]
_LINKS = [
    "The above exception was the direct cause of the following exception:",
    "During handling of the above exception, another exception occurred:",
]
_WRAPPERS = [
    "RuntimeError: the nightly job failed",
    "shop.errors.BadInput: invalid value in the configuration",
    "ValueError: could not process the request",
]
_CARRIERS = [
    "shop.jobs.StepFailed: step 'reprice-catalogue' of pipeline 'nightly-import' (attempt 3 of 3, queue 'bulk', tenant 'northwind-traders', scheduled by cron for region eu-west) gave up: {}",
    "RuntimeError: remote call to worker-3 for task monthly_report.build(customer='Contoso', period='February', recipients=['finance', 'audit'], draft=False) came back with: {}",
]


def in_a_log(traceback, turn):
    variant = turn // 7 % (len(_PREFIXES) + 1)
    if variant == len(_PREFIXES):
        return json.dumps({"level": "error", "message": "job failed", "exc_info": traceback})
    lines = [*_AROUND, *traceback.splitlines(), "INFO Shutting down"]
    return "\n".join(_PREFIXES[variant] + line for line in lines)


def chained(traceback, turn):
    return (
        f"{traceback}\n\n{_LINKS[turn % len(_LINKS)]}\n\nTraceback (most recent call last):\n"
        f'  File "/srv/app/jobs.py", line 31, in run\n    raise failure\n'
        f"{_WRAPPERS[turn % len(_WRAPPERS)]}"
    )


def inside_a_wrapper(message, turn):
    return _CARRIERS[turn // 7 % len(_CARRIERS)].format(message)


def without_its_class(message, turn):
    """As `log.error("...: %s", error)` prints it."""
    return f"2026-03-01 09:12:44 ERROR {['', 'job 17 failed: '][turn // 7 % 2]}{message.partition(': ')[2] or message}"


def cut_off(message):
    """Its first two thirds, as a narrow column shows them. Nothing, if that leaves too little."""
    kind, _, words = message.partition(": ")
    kept = words[: min(len(words) * 2 // 3, 120)]
    return f"{kind}: {kept}..." if len(kept.split()) >= 5 else ""


def of_another_version(traceback, last_line):
    """The last exception's frames, at other lines, and with other words raised in the innermost."""
    frames = re.findall(r'(?m)^  File ".*(?:\n    .*)*', traceback.rpartition("Traceback (")[2])
    kind = last_line.partition(":")[0].rpartition(".")[2]
    frames[-1] = f"{frames[-1].splitlines()[0]}\n    raise {kind}("
    moved = re.sub(r'", line (\d+)', lambda at: f'", line {int(at[1]) + 37}', "\n".join(frames))
    return f"Traceback (most recent call last):\n{moved}\n{last_line}"
