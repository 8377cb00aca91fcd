"""What the index remembers of each project that it has learnt."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from index.reader import Reader
from index.text.characters import storable
from whyerr.ingest.source import Run

_PROJECTS = "learnt"


class Learnt(NamedTuple):
    """One key's parts, as they were read."""

    name: str
    group: str
    stamp: str
    editions: list[str]  # Copies of one edition give the same records.
    records: int
    example: str | None  # A record's id. If that is gone, someone has removed or replaced them.
    by_hand: bool  # A page that the user added too.


@dataclass
class State:
    folder: Path
    python: str | None = None
    parts: dict[str, Learnt] = field(default_factory=dict)

    def save(self, run: Run) -> None:
        with run.writer.transaction():
            run.writer.set_setting(_PROJECTS, sorted({*_folders(run.reader), str(self.folder)}))
            parts = {key: list(learnt) for key, learnt in self.parts.items()}
            run.writer.set_setting(_setting(self.folder), {"python": self.python, "parts": parts})


def load_states(reader: Reader) -> dict[Path, State]:
    states = {}
    for folder in map(Path, _folders(reader)):
        saved = reader.setting(_setting(folder))
        parts = {key: Learnt(*row) for key, row in saved["parts"].items()}
        states[folder] = State(folder, saved["python"], parts)
    return states


def _folders(reader: Reader) -> list[str]:
    return reader.setting(_PROJECTS) or []


def _setting(folder: Path) -> str:
    return storable(f"{_PROJECTS}:{folder}")
