"""How often a conversation stays on its error, or moves on, when it should.

    python -m bench.dialogues INDEX [--test] [--misses]

The dialogues are model-written. `--test` takes the third that is kept back from tuning.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rag.engine import Engine
from rag.model import Answer, Question, Turn
from whyerr.library import Library

DATA = Path(__file__).with_name("data")
Dialogue = list[dict[str, str]]


class Outcome(NamedTuple):
    said: str
    expected: str
    is_right: bool


def read(name: str) -> list[Dialogue]:
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def play(engine: Engine, dialogue: Dialogue) -> Iterator[Outcome]:
    """Yield each turn's outcome against its subject asked alone, so that ranking plays no part.

    The first turn is counted only if it is small talk: any other can't go wrong.
    """
    history: list[Turn] = []
    subject, before = "", None
    for turn in dialogue:
        said, expected = turn["say"], turn["expect"]
        first = _first(engine.ask(Question(question=said, history=history)))
        subject = said if expected == "new" else subject
        if expected == "other":
            yield Outcome(said, expected, first != before and first in _listed(engine, subject))
        elif history or expected != "new":
            yield Outcome(said, expected, first == _wanted(engine, subject, expected, before))
        history.append(Turn(role="user", content=said))
        before = first


def _first(answer: Answer) -> str | None:
    return answer.matches[0].id if answer.matches else None


def _listed(engine: Engine, subject: str) -> list[str | None]:
    return [*(match.id for match in engine.ask(Question(question=subject, limit=25)).matches), None]


def _wanted(engine: Engine, subject: str, expected: str, before: str | None) -> str | None:
    match expected.split():
        case ["new"]:
            return _first(engine.ask(Question(question=subject)))
        case ["failure", number]:
            return _first(engine.ask(Question(question=subject, failure=int(number))))
        case ["match", number]:
            return _listed(engine, subject)[int(number) - 1]
        case ["stay"]:
            return before
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--misses", action="store_true", help="list the turns that went wrong")
    options = parser.parse_args()
    engine = Engine(Library.open(options.index).reader)
    name = "dialogues-test.jsonl" if options.test else "dialogues.jsonl"
    played = [list(play(engine, dialogue)) for dialogue in read(name)]
    turns = [outcome for outcomes in played for outcome in outcomes]
    groups = {
        "dialogues": [all(one.is_right for one in outcomes) for outcomes in played],
        "turns": [one.is_right for one in turns],
        "  that stay": [one.is_right for one in turns if one.expected == "stay"],
        "  that move on": [one.is_right for one in turns if one.expected == "new"],
    }
    for label, rights in groups.items():
        print(f"{label:15} {sum(rights):4} of {len(rights):<4} {sum(rights) / len(rights):.1%}")
    for one in turns:
        if options.misses and not one.is_right:
            print(f"{one.expected:10} {one.said[:100]!r}")


if __name__ == "__main__":
    main()
