"""Which of the matches a conversation has turned to."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.answer.precedence import Selection
from rag.conversation import Remark, picked
from rag.rank.decision import LIST_FROM


@dataclass(frozen=True)
class Choice:
    at: int | None  # In the selection. None once the reader has turned down every candidate.
    remarks: tuple[Remark, ...]  # Those since it was chosen, with the one that chose it.


def choose(selection: Selection, remarks: Sequence[Remark], limit: int) -> Choice:
    """A pick is among the first `limit`, which the reader was shown."""
    found = selection.found
    at: int | None = 0
    since: list[Remark] = []
    # Other records of the first one's error, and its wrappers, are no other guess.
    ruled_out = {
        n for n, one in enumerate(found) if one in selection.twins or one.match.role == "wrapper"
    }
    for remark in remarks:
        if remark.kind == "wrong":
            ruled_out.add(at or 0)
            left = (n for n in range(len(found)) if n not in ruled_out)
            at, since = next((n for n in left if found[n].match.score >= LIST_FROM), None), [remark]
        elif remark.kind != "pick":
            since.append(remark)
        elif (new := _picked(selection, remark, at or 0, limit)) is None:
            since.append(Remark(remark.text, "no such pick"))
        else:
            at, since = new, [Remark(remark.text, "explain")]
    return Choice(at, tuple(since))


def _picked(selection: Selection, remark: Remark, current: int, limit: int) -> int | None:
    if remark.which == "wrapper":
        roles = [one.match.role for one in selection.found]
        return roles.index("wrapper") if "wrapper" in roles else None
    return picked(remark, current, min(limit, len(selection.found)))
