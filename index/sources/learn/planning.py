"""What a run must read, write and drop.

The store has one source for each key, which holds the records of every copy that any learnt project
has. So when one project's copy changes, the other projects' editions are read again with it.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from index.errors import WhyerrError
from index.sources.learn import survey_of
from index.sources.learn.part import Part, Survey, stamp_of
from index.sources.learn.state import Learnt, State


@dataclass
class Job:
    key: str
    own: list[Part]  # One of each edition. None, if the project has it no longer.
    stamp: str = ""
    shared: list[Part] = field(default_factory=list)  # The editions that only other projects have.

    @property
    def parts(self) -> list[Part]:
        return self.own + self.shared


class Plan:
    def __init__(
        self,
        folder: Path,
        python: str | None,
        states: dict[Path, State],
        is_stored: Callable[[str], bool],
    ) -> None:
        """`is_stored` says whether the index has the record of an id."""
        self.state = states.get(folder) or State(folder)
        self._others = [state for state in states.values() if state is not self.state]
        self._is_stored = is_stored
        self._their_parts: dict[Path, dict[str, list[Part]]] = {}
        self.survey = survey_of(folder, python, self.state.python)
        self.state.python = str(self.survey.python) if self.survey.python else None
        self.parts = _by_key(self.survey)
        self.jobs = [job for key in self.parts if (job := self._job(key))]
        if self.survey.is_whole:
            self.jobs += [Job(key, []) for key in self.state.parts if key not in self.parts]

    def theirs(self, key: str) -> list[Learnt]:
        return [state.parts[key] for state in self._others if key in state.parts]

    def is_intact(self, learnt: Learnt) -> bool:
        return not learnt.example or self._is_stored(learnt.example)

    def add_shared(self, job: Job) -> None:
        """Other projects are surveyed only if they have an edition that this one lacks."""
        editions = {part.edition for part in job.own}
        for state in self._others:
            if job.key in state.parts and not editions.issuperset(state.parts[job.key].editions):
                parts = self._parts_of(state).get(job.key, [])
                job.shared += [part for part in parts if part.edition not in editions]
                editions |= {part.edition for part in parts}

    def _job(self, key: str) -> Job | None:
        parts, known = self.parts[key], self.state.parts.get(key)
        # Another whyerr may read the same files better.
        stamp = f"{self._whyerr}:{stamp_of(*(part.stamp for part in parts))}"
        if not known:  # What another project has read of the same editions needn't be read again.
            editions = [part.edition for part in parts]
            for other in self.theirs(key):
                if other.editions == editions and other.stamp.startswith(f"{self._whyerr}:"):
                    known = self.state.parts[key] = other._replace(name=parts[0].name, stamp=stamp)
        is_current = known and known.stamp == stamp and self.is_intact(known)
        return None if is_current else Job(key, parts, stamp)

    @cached_property
    def _whyerr(self) -> str:
        return version("whyerr")

    def _parts_of(self, state: State) -> dict[str, list[Part]]:
        if state.folder not in self._their_parts:
            self._their_parts[state.folder] = {}
            python = state.python if state.python and Path(state.python).is_dir() else None
            with suppress(WhyerrError):
                if state.folder.is_dir():
                    self._their_parts[state.folder] = _by_key(survey_of(state.folder, python, None))
        return self._their_parts[state.folder]


def _by_key(survey: Survey) -> dict[str, list[Part]]:
    editions: dict[str, dict[str, Part]] = defaultdict(dict)
    for part in sorted(survey.parts, key=lambda part: -part.use):
        editions[part.key].setdefault(part.edition, part)
    return {key: list(parts.values()) for key, parts in editions.items()}
