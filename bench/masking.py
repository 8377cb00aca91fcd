"""How many credentials the masking catches, and how much harmless text it damages.

python -m bench.masking [--half fitted] [--misses]
"""

import argparse
import json
import random
import re
import string
from collections.abc import Callable, Iterator
from pathlib import Path

from index.text.masking import mask

DATA = Path(__file__).with_name("data")
_LETTERS = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _LETTERS,
    "U": string.ascii_uppercase + string.digits,
    "l": string.ascii_lowercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "b": _LETTERS + "+/",
    "u": _LETTERS + "-_",
}
_RANDOM_PART = re.compile(r"<([aUlhdbu])(\d+)>")
_TELLING = 8  # So many characters in a row give a secret away.


def secrets(half: str, seed: int = 0) -> Iterator[tuple[str, list[str]]]:
    """Each text, with the parts of its secret that must go. They are drawn here, not stored."""
    rng = random.Random(seed)
    for row in _rows(f"secrets-{half}"):
        parts = _RANDOM_PART.split(row["shape"])
        drawn = [
            "".join(rng.choices(_ALPHABETS[kind], k=int(size)))
            for kind, size in zip(parts[1::3], parts[2::3], strict=True)
        ]
        secret = "".join(a + b for a, b in zip(parts[::3], [*drawn, ""], strict=True))
        yield row["text"].replace("@@SECRET@@", secret), drawn or [secret]


def missed(half: str, masker: Callable[[str], str] = mask, seed: int = 0) -> list[str]:
    return [text for text, parts in secrets(half, seed) if _shows(masker(text), text, parts)]


def damaged(half: str, masker: Callable[[str], str] = mask) -> list[str]:
    return [row["text"] for row in _rows(f"harmless-{half}") if masker(row["text"]) != row["text"]]


def _shows(masked: str, text: str, parts: list[str]) -> bool:
    """Whether any stretch of the secret is left, beyond what the rest of the text has."""
    for part in parts:
        rest = text.replace(part, "")
        stretches = (part[at : at + _TELLING] for at in range(max(1, len(part) - _TELLING + 1)))
        if any(masked.count(stretch) > rest.count(stretch) for stretch in stretches):
            return True
    return False


def _rows(name: str) -> list[dict[str, str]]:
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["fitted", "held-out"], default="held-out")
    parser.add_argument("--misses", action="store_true", help="print each case that fails")
    options = parser.parse_args()
    for name, verb, failures in (("secrets", "missed", missed), ("harmless", "damaged", damaged)):
        found, total = failures(options.half), len(_rows(f"{name}-{options.half}"))
        print(f"{name}: {len(found)} of {total} {verb} ({len(found) / total:.1%})")
        for text in found if options.misses else []:
            print(f"  {text!r}\n  {mask(text)!r}\n")


if __name__ == "__main__":
    main()
