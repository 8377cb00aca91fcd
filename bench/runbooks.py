"""How whole a runbook's warnings reach an answer, and whether only its steps are given as steps.

    python -m bench.runbooks WORK [--held-out] [--misses] [--answers]

The runbooks are model-written and model-labelled. A label is a few words of its page. Those in
`fitted/` shaped the reader. `WORK` keeps the index, so give each set its own.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from rag.model import Answer, Block
from whyerr.library import Library

DATA = Path(__file__).with_name("data") / "runbooks"


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _text(blocks: Iterable[Block]) -> str:
    return _words(" ".join(block.text for block in blocks))


def judge(answer: Answer, labels: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    """Yield each check's name, its label, and whether the answer passes it."""
    steps = {one.n for one in answer.citations if one.field == "solutions"}
    given = [block for block in answer.blocks if block.citation in steps]
    before = takewhile(lambda block: block.citation not in steps, answer.blocks)
    first, as_steps, whole = _text(before), _text(given), _text(answer.blocks)
    for label in labels["warnings"]:
        yield "warnings before the steps", label, _words(label) in first
        yield "warnings shown", label, _words(label) in whole
    for label in labels["not_steps"]:
        yield "non-steps kept out of the steps", label, _words(label) not in as_steps
    for label in labels["steps"]:
        yield "steps given as steps", label, _words(label) in as_steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--answers", action="store_true", help="print each, to count by reading")
    arguments = parser.parse_args()
    folder = DATA / ("held-out" if arguments.held_out else "fitted")
    pages = [path for path in sorted(folder.iterdir()) if path.suffix != ".json"]
    passed, total = Counter[str](), Counter[str]()
    with Library.open(arguments.work) as library:
        library.add(*pages, handbook=True, repo="acme/runbooks", on_problem=print)
        for page in pages:
            labels = json.loads(page.with_suffix(".json").read_text("utf-8"))
            for asked in labels["asks"]:
                answer = library.ask(asked["paste"])
                first = library.record(answer.matches[0].id) if answer.matches else None
                is_first = bool(first and (first.file_path or "").endswith(page.name))
                is_answered = is_first and answer.verdict == "answered"
                checks = [("pastes answered from their page", asked["paste"], is_answered)]
                checks += judge(answer, asked) if is_answered else []
                if arguments.answers:
                    print(f"===== {page.name}\n{asked['paste']}\n-----\n{answer.answer}\n")
                for name, label, is_passed in checks:
                    passed[name] += is_passed
                    total[name] += 1
                    if arguments.misses and not is_passed:
                        print(f"{page.name}: not among the {name}: {label!r}")
    for name, count in total.items():
        print(f"{passed[name]} of {count} {name}")


if __name__ == "__main__":
    main()
