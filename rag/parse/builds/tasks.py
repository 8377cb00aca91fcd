"""The steps inside a step: what BuildKit, Maven, Gradle, make, npm and the shell say they run."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from rag.parse.builds.harmless import TRACED, harmless_lines
from rag.parse.builds.log import GAP, Log
from rag.parse.builds.reports import Report, Strength, lines_of
from rag.parse.builds.steps import short


class Tool(NamedTuple):
    signs: tuple[str, ...]
    start: str  # Of a task, with the group `name` or `command`, and maybe `id`.
    failed: str = ""  # It names the `id` of a task that failed. The others then passed.
    end: str = "(?!)"  # What follows is no task's.


TOOLS = [
    Tool(  # Docker's old builder.
        ("returned a non-zero code",),
        start=r"(?P<name>Step \d+/\d+) : (?:RUN )?(?P<command>.*)",
    ),
    Tool(
        ("[INFO] --- ",),
        start=r"\[INFO\] --- (?P<name>\S+) (?P<id>\(\S+\) @ \S+) ---",
        failed=r"\[ERROR\] Failed to execute goal \S+ (\(\S+\)) on project ([^\s:]+)",
        end=r"\[INFO\] (?:BUILD |Reactor Summary|-+< )",
    ),
    Tool(
        ("> Task :",),
        start=r"> Task (?P<name>(?P<id>:\S+))",
        failed=r"(?:> Task |Execution failed for task ')(:[^\s']+)(?:'| FAILED)",
        end=r"FAILURE: Build |BUILD (?:FAILED|SUCCESSFUL)",
    ),
    Tool(("\n> ",), start=r"> \S+@\S* (?P<name>[\w:.-]+)(?: \S+)?\n> (?P<command>.*)"),  # npm.
    Tool(("[command]",), start=r"(?:##)?\[command\](?P<command>.*)"),  # Azure's and GitHub's.
    Tool(("$ ",), start=r"(?:\(\S{1,40}\) )?(?:\S{1,80}@\S{1,120})?\$ (?P<command>[a-z./].*)"),
    Tool(("\n+ ",), start=TRACED),
]
_MAKE = r"g?make(?:\[\d+\])?: \*\*\* \[(?:\S+ )?(?P<target>[^\]\n]{1,200})\] (?!.*\(ignored\))"
_VERTEX = r"#(\d{1,3}) (?:(\[[^\]\n]{1,100}\]) (.*)|(ERROR)|)"
_GAP = re.escape(GAP)
_MAKE_WITHIN = 200  # Lines between an error and the target that it failed.


class Task(NamedTuple):
    line: int
    name: str
    command: str


@dataclass
class Tasks:
    """The tasks of some lines of a log."""

    passed: set[int] = field(default_factory=set)  # The lines of those that did not fail.
    starts: list[Task] = field(default_factory=list)
    targets: list[Task] = field(default_factory=list)  # make names one when it has failed.
    vertices: dict[int, Task] = field(default_factory=dict)  # BuildKit names one in each line.
    is_traced: bool = False  # A shell echoes each command.

    def command_above(self, line: int) -> int:
        return max((x.line for x in self.starts if x.command and x.line < line), default=0)

    def at(self, line: int) -> Task | None:
        """Return the innermost task that printed the line."""
        above = self.starts[: bisect_right(self.starts, line, key=lambda task: task.line)][-1:]
        below = (one for one in self.targets if 0 <= one.line - line < _MAKE_WITHIN)
        named = (task for task in above if task.name or task.line == line)
        return self.vertices.get(line) or next(named, None) or next(below, next(iter(above), None))


def read_tasks(log: Log, first: int, last: int, reports: list[Report]) -> Tasks:
    """Read the tasks between these lines. What the reports quote, as a diff does, starts none."""
    tasks, rows, quoted = Tasks(), log.bare, lines_of(reports)
    for tool in TOOLS:
        if not rows.has(*tool.signs):
            continue
        starts = [(n, found.groupdict()) for n, found in rows.find(tool.start, first, last)]
        starts = [(n, said) for n, said in starts if n not in quoted]
        tasks.starts += [Task(n, short(x.get("name")), short(x.get("command"))) for n, x in starts]
        failed = tool.failed and {" @ ".join(x.groups()) for _, x in rows.find(tool.failed, first)}
        if not failed or not starts:
            continue
        afters = [*(n for n, _ in starts[1:]), last + 1]
        name = next((said["name"] for _, said in starts if said["id"] in failed), "")
        for (start, said), after in zip(starts, afters, strict=True):
            end = rows.first(f"{tool.end}|{_GAP}", start, after - 1)
            if said["id"] not in failed:
                tasks.passed.update(range(start, end or after))
            if end and rows.lines[end] != GAP:  # The build's closing report is about that task.
                tasks.starts.append(Task(end, name, ""))
    # A compiler's errors come by another stream, and may stand under any task's name.
    tasks.passed -= lines_of([one for one in reports if one.strength == Strength.DIAGNOSED])
    tasks.passed.update(*harmless_lines(rows, first, last, quoted))
    if rows.has(GAP):
        tasks.starts += [Task(n, "", "") for n, _ in rows.find(_GAP, first, last)]
    tasks.starts.sort()
    tasks.is_traced = any(rows.lines[task.line].startswith("+ ") for task in tasks.starts)
    if rows.has("make"):
        made = rows.find(_MAKE, first, last)
        tasks.targets = [Task(n, f"make {short(found['target'])}", "") for n, found in made]
    if log.marked.has(" ERROR"):
        _read_vertices(log, first, last, tasks)
    return tasks


def _read_vertices(log: Log, first: int, last: int, tasks: Tasks) -> None:
    """BuildKit runs its steps at once, and numbers their lines."""
    lines = list(log.marked.find(_VERTEX, first, last))
    if not (ends := {found[1]: number for number, found in lines if found[4]}):
        return
    heads: dict[str, Task] = {}
    for number, found in lines:
        if found[2]:
            heads[found[1]] = Task(number, found[2], short(found[3].removeprefix("RUN ")))
        if found[1] not in ends or log.marked.lines[number] == f"#{found[1]} ...":
            tasks.passed.add(number)
        elif found[1] in heads:
            tasks.vertices[number] = heads[found[1]]
    # It repeats the failed step's last lines, and then lists the Dockerfile.
    replay = log.marked.first("------\n > ", min(ends.values()), last)
    if replay and (end := log.marked.first(".{0,80}failed to solve", replay, last)):
        tasks.passed.update(range(replay, end))
