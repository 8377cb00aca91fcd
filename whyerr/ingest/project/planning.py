"""What a run must read, write and drop.

The store has one source for each key, which holds the records of every copy that any learnt project
has. So when one project's copy changes, the other projects' editions are read again with it.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

from index.errors import WhyerrError
from index.text.characters import storable
from whyerr.ingest.project.part import Items, Part, Survey, Use, stamp_of
from whyerr.ingest.project.state import Learnt, State
from whyerr.ingest.project.surveying import survey_of

_READER_VERSION = 2  # Raise it when the same files give other records.
_MANIFEST = "manifest:"  # The state keeps each that was ever read, as a part without records.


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
        self._theirs: dict[Path, tuple[dict[str, list[Part]], set[str]]] = {}
        self.survey = survey_of(folder, python, self.state.python)
        self.state.python = str(self.survey.python) if self.survey.python else None
        self.parts = _by_key(self.survey)
        unsure = _unsure(self.survey, self.state)
        jobs = [job for key in self.parts if (job := self._job(key))]
        gone = (key for key in self.state.parts if key not in self.parts)
        jobs += [Job(key, []) for key in gone if not key.startswith(_MANIFEST)]
        self.jobs = [job for job in jobs if not self._may_lose(job, unsure)]
        if kept := {self.state.parts[job.key].group for job in jobs if self._may_lose(job, unsure)}:
            groups = " and ".join(sorted(kept))
            self.survey.notes.append(f"No {groups} are dropped until all of them can be found.")

    def theirs(self, key: str) -> list[Learnt]:
        return [state.parts[key] for state in self._others if key in state.parts]

    def is_intact(self, learnt: Learnt) -> bool:
        return not learnt.example or self._is_stored(learnt.example)

    def add_shared(self, job: Job) -> None:
        """Other projects are surveyed only if they have an edition that this one lacks."""
        editions = {part.edition for part in job.own}
        for state in self._others:
            if job.key in state.parts and not editions.issuperset(state.parts[job.key].editions):
                by_key, unsure = self._survey_of(state)
                parts, learnt = by_key.get(job.key, []), state.parts[job.key]
                job.shared += [part for part in parts if part.edition not in editions]
                editions |= {part.edition for part in parts}
                if learnt.group in unsure and not editions.issuperset(learnt.editions):
                    use = job.parts[0].use if job.parts else Use.INDIRECT
                    read = partial(_out_of_reach, state.folder)
                    job.shared.append(Part(job.key, learnt.name, learnt.group, use, "", read))
                    return

    def _may_lose(self, job: Job, unsure: set[str]) -> bool:
        """Whether it would drop an edition that the project may well still have."""
        known, editions = self.state.parts.get(job.key), {part.edition for part in job.own}
        return bool(known and known.group in unsure and not editions.issuperset(known.editions))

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
        return f"{version('whyerr')}/{_READER_VERSION}"

    def _survey_of(self, state: State) -> tuple[dict[str, list[Part]], set[str]]:
        """Another project's parts, and the groups of which it may have more."""
        if state.folder not in self._theirs:
            self._theirs[state.folder] = {}, set()
            python = state.python if state.python and Path(state.python).is_dir() else None
            with suppress(WhyerrError):
                if state.folder.is_dir():
                    survey = survey_of(state.folder, python, None)
                    self._theirs[state.folder] = _by_key(survey), _unsure(survey, state)
        return self._theirs[state.folder]


def _out_of_reach(folder: Path) -> Items:
    raise WhyerrError(f"{folder} has another version, which can't be found. Learn that to see why.")


def _unsure(survey: Survey, state: State) -> set[str]:
    """The groups that may have more parts than were found. `state` notes the manifests.

    An invalid manifest that was never read, such as a template, named no part that was learnt.
    """
    were_read = {key: state.parts.pop(key) for key in [*state.parts] if key.startswith(_MANIFEST)}
    # Parts that were learnt with no note of their manifests may have come from any.
    untraced = {p.group for p in state.parts.values()} - {p.group for p in were_read.values()}
    unsure = set(survey.unsure)
    for file, group in survey.manifests.items():
        key = storable(f"{_MANIFEST}{file}")
        if file in survey.invalid:
            if key not in were_read and group not in untraced:
                continue
            unsure.add(group)
        state.parts[key] = Learnt(file.name, group, "", [], 0, None, False)
    return unsure


def _by_key(survey: Survey) -> dict[str, list[Part]]:
    editions: dict[str, dict[str, Part]] = defaultdict(dict)
    for part in sorted(survey.parts, key=lambda part: -part.use):
        editions[part.key].setdefault(part.edition, part)
    return {key: list(parts.values()) for key, parts in editions.items()}
