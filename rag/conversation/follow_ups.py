"""Classify a follow-up: a turn that stays on the same error."""

import re
from dataclasses import dataclass
from typing import Literal

from rag.conversation.wording import ORDINALS, content_words, intent_of, normalise, topic_of

Kind = Literal[
    "hello",
    "thanks",
    "noted",  # "ok"
    "wrong",  # "that's the wrong error"
    "failed",  # "that didn't work"
    "all failed",  # "I tried all of that"
    "done",  # "I already restarted it"
    "step",  # "what's step 3?"
    "pick",  # "the second one"
    "no such pick",
    "example",
    "detail",  # "what if I'm on Windows?"
    "more",  # "show the full record"
    "explain",  # "why?", "how do I fix it?"
]

_NTH = rf"(?:{'|'.join(ORDINALS)}|\d{{1,2}}(?:st|nd|rd|th))"
_STEP = re.compile(
    rf"\b(?:step|solution|fix) #?(\d{{1,2}})\b|\b({_NTH}) (?:step|solution|fix|command|suggestion)"
)
_LISTED = r"(?:one|match|candidate|failure|error|record|result|option)"
_PICK = re.compile(
    rf"\b({_NTH}|last|next|other|previous) {_LISTED}\b"
    r"|(?:\b(?:match|candidate|failure|result|option|number) #?|#)(\d{1,2})\b"
    rf"|^(?:(?:and|what about|how about|show|show me) )?(?:the |error )?(\d{{1,2}}|{_NTH})\W*$"
    r"|\bthe (wrapper)\b"
)
_NOT = r"(?:n't|\b(?:did|does|do|is|was|has|wo)nt|\bnot|\bno|\bnever)"
_WRONG = re.compile(
    r"\bwrong (?:error|one|thing|match|record|answer|problem|issue|entry)\b"
    rf"|{_NOT} (?:my|our|the(?: right| same| correct)?) (?:error|problem|issue|one|match|case)\b"
    rf"|{_NOT} (?:it|right|related|relevant|what (?:i|we) (?:have|get|got|see|asked|meant))$"
    r"|^(?:no,? )?(?:(?:that|this|it)(?:'?s| is) )?(?:wrong|incorrect|a different error)$"
)
_FAILED = re.compile(
    rf"{_NOT} (?:\w+ )?(?:work|help|fix|solve|change|luck|difference|effect|good|do anything)"
    r"|\bstill (?:the same|broken|fail|happen|get|see|there|not|no|\w+$)|\bnothing changed"
    r"|\bsame (?:error|thing|problem|issue|result)\b|\b(?:came|comes) back|\bfailed too|^nope?$"
    r"|^no$|\b(?:what|anything|something) else\b|\bwhat(?:'s| is)? (?:now|next)\b|\bnow what\b"
    r"|\b(?:any )?(?:other|another|more) (?:way|idea|cause|reason|suggestion|option)s?\W*$"
    r"|\bnext step|^next\W*$|\bgo on$|\b(?:tried|did) (?:that|this|it)\b|\bthen what\b"
)
_ALL = re.compile(
    r"\b(?:tried|did|done) (?:it all|all|everything)\b|\bnone of (?:th|it)|\bnothing (?:work|help)"
    r"|\b(?:other|another) (?:cause|reason)|\bwhat else (?:could|can) (?:it be|cause)"
)
_DONE = re.compile(r"\b(?:i|we)(?:'ve| have)? (?:already|tried|did)\b|^already |\balready$|^tried ")
_THANKS = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|bye|goodbye|perfect|awesome|appreciate)\b"
    r"|\b(?:that|it|this) (?:worked|helped|did it|did the trick)$|\bworks now\b"
    r"|\b(?:fixed|solved)(?: it)?(?: now)?$"
)
_HELLO = re.compile(
    r"(?:hi|hey|hello|hiya|yo|good (?:morning|afternoon|evening))(?: there| again| all)?\W*"
    r"|(?:help|what can you do|who are you|what are you|how are you)\W*"
)
_NOTED = re.compile(r"(?:(?:ok|okay|yes|yeah|yep|hm+|got it|i see|cool|great|nice|done)\b\W*)+")
_AGREES = re.compile(r"(?:yes|yeah|yep|(?:that|this) one|that(?:'s| is) (?:it|the one)|open it)\b")
_DECLINES = re.compile(r"no|nope|(?:no,? )?n(?:one|either)(?: one| of th\w+)?")
_EXAMPLE = re.compile(r"\b(?:example|sample|snippet)s?\b|\b(?:the|which|what) command\b")
_MORE = re.compile(
    r"(?:(?:show|tell|give)(?: me)? )?(?:more(?: details?)?|everything|it all|the rest"
    r"|(?:the )?(?:full|whole) (?:record|runbook|page|ticket|answer))(?:,? please)?\W*"
)
_ASKS = re.compile(r"\?|\b(?:how|what|why|where|which|but)\b")


@dataclass(frozen=True)
class FollowUp:
    text: str
    kind: Kind
    which: str = ""  # A step's or a pick's number, or a word such as "next", or a rejected id.


def read_follow_up(text: str) -> FollowUp:
    said = normalise(text)
    names_nothing = not content_words(said)
    # A number picks something only if the turn is about nothing else.
    step, pick = _STEP.search(said), _PICK.search(said) if names_nothing else None
    if _WRONG.search(said) and not (pick and re.search(r"[,.;]", said[: pick.start()])):
        return FollowUp(text, "wrong")
    if _MORE.fullmatch(said):
        return FollowUp(text, "more")
    if topic_of(said) not in (None, "permission"):  # "that didn't work, how do I roll back?"
        return FollowUp(text, "detail")
    if _ALL.search(said):
        return FollowUp(text, "all failed")
    if _FAILED.search(said) or (step and _DONE.search(said)):
        return FollowUp(text, "failed", _which(step or pick))
    if step or pick:
        return FollowUp(text, "step" if step else "pick", _which(step or pick))
    return FollowUp(text, _kind(text, said, names_nothing))


def _kind(text: str, said: str, names_nothing: bool) -> Kind:
    if _THANKS.search(text[:200].lower().rstrip(" .!")) and not _ASKS.search(said):
        return "thanks"
    if _HELLO.fullmatch(said):
        return "hello"
    if _NOTED.fullmatch(said):
        return "noted"
    if _EXAMPLE.search(said):
        return "example"
    if _DONE.search(said) and intent_of(said) == "cause":
        return "failed" if names_nothing else "done"
    return "explain" if names_nothing else "detail"


def _which(found: re.Match[str] | None) -> str:
    """Return the number or word that a step or pick was named by, with ordinals as digits."""
    word = next(filter(None, found.groups())) if found else ""
    if word in ORDINALS:
        return str(ORDINALS.index(word) + 1)
    return word.rstrip("stndrh") if word[:1].isdigit() else word


def agrees(follow_up: FollowUp) -> bool:
    """Whether it says yes to "Is this your error?"."""
    return follow_up.kind in ("noted", "explain") and bool(_AGREES.match(normalise(follow_up.text)))


def declines(follow_up: FollowUp) -> bool:
    """Whether it says "none" to "Which of these is your error?"."""
    return follow_up.kind == "all failed" or bool(_DECLINES.fullmatch(normalise(follow_up.text)))


def picked(follow_up: FollowUp, current: int, count: int) -> int | None:
    """Return which of `count` things the follow-up picks, from 0, or None if there is none such."""
    by_word = {"last": count - 1, "previous": current - 1, "next": current + 1}
    by_word["other"] = (current + 1) % max(count, 2)
    at = int(follow_up.which) - 1 if follow_up.which.isdigit() else by_word.get(follow_up.which, -1)
    return at if 0 <= at < count else None
