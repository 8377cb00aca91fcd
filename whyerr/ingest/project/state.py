"""What the index remembers of each project that it has learnt."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from index.reader import Reader
from index.text.characters import storable
from whyerr.ingest.source import Run

_PROJECTS = "learnt"  # The setting that lists the folders. Each has its own, "learnt:FOLDER".


class SavedComponent(NamedTuple):
    """All variants of a component, as they were last read. It is stored as a list in this order."""

    name: str
    group: str
    fingerprint: str
    variants: list[str]
    records: int
    example: str | None  # A record's id. If that is gone, someone has removed or replaced them.
    user_added: bool  # A document that the user also gave to `whyerr add`.


@dataclass
class State:
    folder: Path
    python: str | None = None
    components: dict[str, SavedComponent] = field(default_factory=dict)

    def save(self, run: Run) -> None:
        rows = {key: list(saved) for key, saved in self.components.items()}
        with run.writer.transaction():
            folders = {*(run.reader.setting(_PROJECTS) or []), str(self.folder)}
            run.writer.set_setting(_PROJECTS, sorted(folders))
            run.writer.set_setting(_setting(self.folder), {"python": self.python, "parts": rows})


def load_states(reader: Reader) -> dict[Path, State]:
    states = {}
    for folder in map(Path, reader.setting(_PROJECTS) or []):
        saved = reader.setting(_setting(folder))
        components = {key: SavedComponent(*row) for key, row in saved["parts"].items()}
        states[folder] = State(folder, saved["python"], components)
    return states


def _setting(folder: Path) -> str:
    return storable(f"{_PROJECTS}:{folder}")
