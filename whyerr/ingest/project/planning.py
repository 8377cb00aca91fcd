"""Compare a project with its saved state, to decide which components to read and which to drop.

Projects share a component's key, so the records under it are those of all their variants. When one
project's variant changes, the other projects' variants are read again with it.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

from index.errors import WhyerrError
from index.reader import Reader
from index.text.characters import storable
from whyerr.ingest.project.discovery import take_inventory
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of
from whyerr.ingest.project.state import SavedComponent, State, load_states
from whyerr.ingest.validation import OnProblem, Problem

_READER_VERSION = 3  # Raise it when the same files give other records.
_MANIFEST = "manifest:"  # The state keeps each that was ever read, as a component without records.


@dataclass
class Job:
    """Replace a key's records with those of `own` and `shared`."""

    key: str
    own: list[Component]  # This project's variants. Empty if it no longer has any.
    fingerprint: str = ""
    shared: list[Component] = field(default_factory=list)  # Those that only other projects have.

    @property
    def components(self) -> list[Component]:
        return self.own + self.shared

    def lacks_any(self, saved: SavedComponent) -> bool:
        """Return whether the job leaves out a variant that a project had."""
        return not {component.variant for component in self.components} >= set(saved.variants)


class Plan:
    def __init__(self, folder: Path, python: str | None, reader: Reader | None) -> None:
        self._reader = reader
        self._others = load_states(reader) if reader else {}
        self.state = self._others.pop(folder, State(folder))
        self.inventory = take_inventory(folder, python, self.state.python)
        self.state.python = next(map(str, self.inventory.environments), None)
        _track_manifests(self.inventory, self.state)
        self.components = self.inventory.by_key()
        self.jobs = self._without_risky([*self._changed(), *self._removed()])

    def saved_by_others(self, key: str) -> list[SavedComponent]:
        return [other.components[key] for other in self._others.values() if key in other.components]

    def is_intact(self, saved: SavedComponent) -> bool:
        """Return whether the index still has the component's records."""
        reader = self._reader
        return not saved.example or bool(reader and reader.lookup.entry_of(saved.example))

    def complete_jobs(self, on_problem: OnProblem) -> list[Job]:
        """Return the jobs with other projects' variants, less those that can't have them all."""

        @cache
        def find(folder: Path) -> tuple[dict[str, list[Component]], set[str]]:
            inventory = _inventory_again(self._others[folder])
            return inventory.by_key(), inventory.incomplete_groups

        def complete(job: Job) -> bool:
            for folder, other in self._others.items():
                if (saved := other.components.get(job.key)) and job.lacks_any(saved):
                    components, incomplete_groups = find(folder)
                    known = {component.variant for component in job.components}
                    job.shared += [c for c in components.get(job.key, []) if c.variant not in known]
                    if saved.group in incomplete_groups and job.lacks_any(saved):
                        why = f"skipped: {folder} has another version, which can't be found."
                        on_problem(Problem(saved.name, f"{why} Learn that to see why.", True))
                        return False
            return True

        return [job for job in self.jobs if complete(job)]

    def _changed(self) -> list[Job]:
        """Return a job for each component that is new, has changed or has lost its records."""
        prefix = f"{version('whyerr')}/{_READER_VERSION}:"  # Another release may read it better.
        jobs, saved = [], self.state.components
        for key, own in self.components.items():
            fingerprint = prefix + fingerprint_of(*(component.fingerprint for component in own))
            variants = [component.variant for component in own]
            # What another project has read of the same variants needn't be read again.
            for other in [] if key in saved else self.saved_by_others(key):
                if other.variants == variants and other.fingerprint.startswith(prefix):
                    saved[key] = other._replace(name=own[0].name, fingerprint=fingerprint)
            last = saved.get(key)
            if not (last and last.fingerprint == fingerprint and self.is_intact(last)):
                jobs.append(Job(key, own, fingerprint))
        return jobs

    def _removed(self) -> list[Job]:
        gone = (key for key in self.state.components if key not in self.components)
        return [Job(key, []) for key in gone if not key.startswith(_MANIFEST)]

    def _without_risky(self, jobs: list[Job]) -> list[Job]:
        """Leave out, with a note, the jobs that would drop what the project may still have."""
        safe, held_groups = [], set()
        for job in jobs:
            saved = self.state.components.get(job.key)
            if saved and saved.group in self.inventory.incomplete_groups and job.lacks_any(saved):
                held_groups.add(saved.group)
            else:
                safe.append(job)
        if groups := " and ".join(sorted(held_groups)):
            self.inventory.notes.append(f"No {groups} are dropped until all of them can be found.")
        return safe


def _inventory_again(state: State) -> Inventory:
    """Return what another learnt project has now, which is nothing if its folder is gone."""
    python = state.python if state.python and Path(state.python).is_dir() else None
    with suppress(WhyerrError):
        if state.folder.is_dir():
            _track_manifests(inventory := take_inventory(state.folder, python, None), state)
            return inventory
    return Inventory(state.folder, [])


def _track_manifests(inventory: Inventory, state: State) -> None:
    """Save the manifests in the state, and mark a group incomplete if one of its own has broken.

    An invalid manifest that was never read, such as a template, listed nothing that was learnt.
    """
    saved = state.components
    were_read = {key: saved.pop(key) for key in list(saved) if key.startswith(_MANIFEST)}
    # Components that were saved without their manifests may have come from any.
    untraced = {c.group for c in saved.values()} - {c.group for c in were_read.values()}
    for file, group in inventory.manifests.items():
        key = storable(f"{_MANIFEST}{file}")
        if file in inventory.invalid:
            if key not in were_read and group not in untraced:
                continue
            inventory.incomplete_groups.add(group)
        saved[key] = SavedComponent(file.name, group, "", [], 0, None, False)
