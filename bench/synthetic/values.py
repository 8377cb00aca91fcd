"""Fill a template's placeholders with what a program might print there."""

import re
from random import Random

from index.text.template import Slot, parse_template

NAMES = """orders billing ledger tenant worker cache report encoder price email user_id batch_size
    hidden_states max_length checkout web-api db-main default input_ids config model layer_norm
    customer shipping retries""".split()
SYSTEM_ERRORS = [
    "permission denied",
    "no such file or directory",
    "connection refused",
    "context deadline exceeded",
    "unexpected EOF",
    "i/o timeout",
    "invalid argument",
    "exit status 1",
    "exit code: 2",
    "unexpected status code 403",
    "context canceled",
    "not found",
    "timed out waiting for the condition",
]
_NUMBER = re.compile(
    r"%[\d.]*[dif]|len\(|size|count|num|dim|rank|port|pid|line|index|idx|^[nN]$|max|min"
)
_ERROR = re.compile(r"%w|^e$|^exc?$|err|exception|reason|cause")


def path(rng: Random) -> str:
    return "/" + "/".join([rng.choice(["srv", "home/user", "tmp", "data"]), *rng.sample(NAMES, 2)])


def value(slot: Slot, rng: Random, inner: str) -> str:
    name = slot.name.lower()
    if slot.example:  # A document's example: sometimes the user's too.
        if rng.random() < 0.35:
            return slot.example
        name = "size" if slot.example[0].isdigit() else "path" if "/" in slot.example else "x"
    if not name or "url" in name:
        return f"https://example.com/{rng.choice(NAMES)}"
    if _ERROR.search(name) or (
        name in ("%v", "{}") and slot.before.endswith(": ") and not slot.after
    ):
        return inner
    if "shape" in name:
        return str(tuple(rng.choices([1, 3, 16, 224, 768], k=rng.randint(2, 3))))
    if _NUMBER.search(name):
        return str(rng.choice([0, 1, 2, 8, 64, 512, 4096, rng.randint(1, 99999)]))
    if re.search("path|file|dir", name):
        return path(rng) + rng.choice(["", ".json", ".yaml"])
    if re.search("type|cls|class", name):
        return rng.choice(["<class 'str'>", "NoneType", "list", "Tensor", "torch.float16"])
    if re.search(r"join|keys|list|s\)?$", name) and name != "%s":
        return str(rng.sample(NAMES, rng.randint(1, 5)))
    if name == "%q":
        return f'"{rng.choice(NAMES)}"'
    return rng.choice([rng.choice(NAMES)] * 4 + [str(rng.randint(0, 500)), "None"])


def fill(message: str, rng: Random, inner: str = "", *, has_examples: bool = False) -> str:
    """`inner` goes where the template has a place for another error."""
    template = parse_template(message, has_examples)
    inner = inner or rng.choice(SYSTEM_ERRORS)
    label = message[: len(message) - len(template.text)] if message.endswith(template.text) else ""
    pieces = [piece for slot in template.slots for piece in (value(slot, rng, inner), slot.after)]
    return label + (template.slots[0].before + "".join(pieces) if template.slots else template.text)
