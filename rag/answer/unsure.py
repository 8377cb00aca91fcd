"""What to say when no record is likely enough: the candidates, and none of their steps."""

import re
from collections.abc import Sequence

from index.record import Record
from rag.answer.draft import Draft, excerpt, says_something
from rag.answer.markdown import code
from rag.answer.matches import Result
from rag.answer.naming import credit_of, name_of, percent
from rag.answer.no_match import FOREIGN_HINT, is_foreign
from rag.conversation.follow_ups import FollowUp
from rag.parse import Paste

_MAX_SENTENCE = 240
_MARKER = re.compile(r"(?:\d{1,2}[.)]|[-*•]) +")
# A code span is matched only to be passed over, as its full stops end nothing.
_SENTENCE_END = re.compile(
    r"`[^`\n]+`"
    r"|(?P<stop>(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\.)[.!?][\"')]?(?=\s|$))"
    rf"|(?P<gap>\n\s*(?:\n|```|~~~|{_MARKER.pattern}))"
)
_APOLOGIES = {"wrong": "Sorry. ", "no such pick": "I have no such one. "}


def write(
    candidates: Sequence[Result],
    follow_ups: Sequence[FollowUp] = (),
    advice: str = "",
    *,
    scored: bool = True,
) -> Draft:
    """List the candidates. Each front end adds its own way to open one."""
    draft = Draft()
    draft.say("text", _lead(len(candidates), follow_ups))
    for number, one in enumerate(candidates, 1):
        _candidate(draft, one.record, number, f" ({percent(one)} likely)" * scored)
    if advice:
        draft.say("text", advice)
    ids = ", ".join(code(one.record.id) for one in candidates)
    credits = "; ".join(dict.fromkeys(filter(None, (credit_of(one.record) for one in candidates))))
    source = "Sources: records" if candidates[1:] else "Source: record"
    draft.say("note", f"{source} {ids}{f' ({credits})' if credits else ''}.")
    return draft


def next_step(paste: Paste, unknown_cause: str) -> str:
    if unknown_cause:
        return f"Your error wraps another. The text to chase is {code(unknown_cause, 400)}."
    if is_foreign(paste):
        return FOREIGN_HINT
    if paste.is_prose:
        return "Paste the exact message, and I can check it."
    if paste.finding:  # It is the whole log already.
        return ""
    return "If yours isn't here, paste more of the log around the error."


def _lead(count: int, follow_ups: Sequence[FollowUp]) -> str:
    kind = follow_ups[-1].kind if follow_ups else None
    if kind and kind not in _APOLOGIES:
        question = "Which of these is your error?" if count > 1 else "Is this your error?"
        return f"I'm not sure of the error, so I have no steps to give yet. {question}"
    which = "one of these" if count > 1 else "this one"
    return f"{_APOLOGIES.get(kind or '', '')}I'm not sure. It may be {which}:"


def _candidate(draft: Draft, record: Record, number: int, chance: str) -> None:
    name = name_of(record, 120)
    if sentence := _first_sentence(record.documentation or ""):
        citation = draft.cite(record, "documentation", quote := excerpt(sentence, _MAX_SENTENCE))
        text = f"{name}{chance}. {quote}{' …' * (quote != sentence)}"
    else:
        citation = draft.cite(record, "errorMessage", excerpt(record.error_message, _MAX_SENTENCE))
        message = code(record.error_message, 120)
        text = f"{name}{chance}." if message in name else f"{name}{chance}: {message}."
    draft.say(
        "step", text, number=number, citation=citation, candidate=record.id, restates_matches=True
    )


def _first_sentence(text: str) -> str:
    """Return the text's first sentence, letter for letter, or "" if it begins with none."""
    text = text[: 10 * _MAX_SENTENCE].strip()
    if not says_something(text) or text.startswith(("```", "~~~")):
        return ""
    if marker := _MARKER.match(text):
        text = text[marker.end() :]
    for found in _SENTENCE_END.finditer(text):
        if found.lastgroup:
            return text[: found.end() if found["stop"] else found.start()].rstrip()
    return text
