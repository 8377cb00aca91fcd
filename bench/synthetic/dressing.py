"""Put a message into what people paste around it: frames, chains, log formats, cuts."""

import json
from random import Random

from bench.synthetic.values import NAMES, path
from index.entry import language_of, package_of, project_name
from index.record import Record

_PREFIXES = [
    "2026-03-01T10:00:00.123Z ",
    "2026-03-01 10:00:00,123 ",
    "[rank0]: ",
    "web-1  | ",
    "(Worker pid=71) ",
    "Mar  1 10:00:00 box app[12]: ",
    "[2026-03-01 10:00:00] ",
]
_CHATTER = [
    "INFO starting up with 4 workers",
    "INFO loading configuration from {path}",
    "WARNING {name} is deprecated and will be removed",
    "DEBUG retrying request to {name}",
    "Downloading {name}: 100%|██████████| 12/12",
    "INFO finished step {name} without error",
]
_ASKING = ["why do I get this?", "anyone seen this before?", "this started after an upgrade:"]


def _line(record: Record, rng: Random) -> int:
    """Return a line number near the record's, mostly that of another version."""
    return max(
        1,
        (record.line_number or 100) + rng.choice([0, rng.randint(-40, 40), rng.randint(-400, 400)]),
    )


def _python(record: Record, text: str, rng: Random, framed: bool) -> str:
    last = f"{record.error_class}: {text}" if record.error_class else f"ERROR {text}"
    if not record.error_class:
        name = (record.file_path or "").rpartition("/")[2]
        return f"ERROR 03-01 10:00:00 [{name}:{_line(record, rng)}] {text}" if framed else last
    own = f'  File "{path(rng)}.py", line {rng.randint(1, 200)}, in main\n    result = run()\n'
    if not framed:
        return f"Traceback (most recent call last):\n{own}{last}" if rng.random() < 0.12 else last
    inside = (
        (record.file_path or "").removeprefix("python/").removeprefix("src/").removeprefix("lib/")
    )
    one_line = len(record.error_message) < 60 and "\n" not in record.error_message
    source = (
        f'raise {record.error_class}(f"{record.error_message}")'
        if one_line
        else f"raise {record.error_class}("
    )
    source = rng.choice([source] * 4 + [f"raise {record.error_class}(msg)"])
    root = rng.choice(["/opt/venv/lib/python3.11/site-packages"] * 5 + ["/workspace"])
    frame = f'  File "{root}/{inside}", line {_line(record, rng)}, in call\n    {source}\n'
    return f"Traceback (most recent call last):\n{own}{frame}{last}"


def printed(record: Record, text: str, rng: Random, framed: bool, outer: str = "") -> str:
    """Return the error as its language prints it, inside the message `outer` if there is one."""
    file, name = record.file_path or "", project_name(record.repo)
    language, error_class = language_of(file), record.error_class or "Error"
    if language == "python":
        shown = _python(record, text, rng, framed)
        link = "\n\nThe above exception was the direct cause of the following exception:\n\n"
        return f"{shown}{link}{outer}" if outer else shown
    if language == "jvm":
        package = f"org.{package_of(file) or name}"
        owner = file.rpartition("/")[2]
        shown = f"{package}.{error_class}: {text}"
        if framed:
            shown += (
                f"\n\tat {package}.{owner.partition('.')[0]}.call({owner}:{_line(record, rng)})"
            )
            shown += "\n\tat com.acme.App.main(App.java:12)"
        return f"{outer}\nCaused by: {shown}" if outer else shown
    if language == "javascript":
        where = f"/app/node_modules/{name}/{rng.choice([file, 'dist/index.js'])}"
        frame = f"\n    at call ({where}:{_line(record, rng)}:11)"
        return f"{error_class}: {text}" + frame * framed
    prompt = f"$ {name} {rng.choice(['build', 'install', 'up'])} {rng.choice(NAMES)}\n" * framed
    if language == "rust" and outer:
        return f"{prompt}error: {outer}\n\nCaused by:\n  {text}"
    return prompt + rng.choice(["Error: ", "error: ", ""]) + (outer or text)


def in_a_log(text: str, rng: Random) -> str:
    draw = rng.random()
    if draw < 0.04:
        return json.dumps({"level": "error", "ts": 1772359200, "msg": text})
    if draw < 0.07:
        return f'time="2026-03-01T10:00:00Z" level=error msg={json.dumps(text)}'
    lines = text.split("\n")
    if rng.random() < 0.25:
        chatter = rng.sample(_CHATTER, rng.randint(1, 4))
        lines = [line.format(path=path(rng), name=rng.choice(NAMES)) for line in chatter] + lines
    if draw < 0.25:
        prefix = rng.choice(_PREFIXES)
        lines = [prefix + line for line in lines]
    return "\n".join([rng.choice(_ASKING)] * (rng.random() < 0.05) + lines)


def cut_off(text: str, rng: Random) -> str:
    """A long message may lose its end, or be only its first line."""
    if len(text) < 90 or rng.random() > 0.2:
        return text
    first = text.partition("\n")[0]
    return first if 50 < len(first) < len(text) else text[: rng.randint(60, len(text) - 20)]
