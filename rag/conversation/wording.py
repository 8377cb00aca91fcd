"""Tell a turn's content words from those that only carry the conversation, and its intent."""

import re
from typing import Literal

from index.text.words import STOP_WORDS, words
from rag.model import Intent
from rag.retrieve.spelling import CHAT_WORDS

MAX_FOLLOW_UP = 1000  # Characters. Anything longer is a paste.
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_INTENTS: dict[Intent, re.Pattern[str]] = {
    "prevention": re.compile(r"\bprevent|\bavoid|\bguard against|happening again|in the future"),
    "place": re.compile(
        r"\bwhere\b.{0,200}\b(?:rais|thrown?|comes? from|coming from|defined|source|code)"
        r"|^where\b|\b(?:which|what) (?:file|line|function)\b|\bshow\b.{0,20}\b(?:source|code)\b"
    ),
    "fix": re.compile(
        r"\bfix|\bsolv|\bresolve\b|\bsolution|\bworkaround|\brid of|\bexample|\bhow (?:do|can|to)\b"
        r"|\bwhat (?:should|can|do) (?:i|we) (?:do|check|try)"
    ),
}
# What a question asks of a runbook, other than its steps. Three are the names of its fields.
Topic = Literal["safety", "rollback", "verification", "escalation", "permission"]
_HOW = r"(?:^|\b(?:how|can|should|is there|what(?:'s| is| about| are)|show|need to)\b.{0,20}?)"
_CLAUSE = r"(?:^|[,.?] |\b(?:and|but|so) )"
_TOPICS: dict[Topic, re.Pattern[str]] = {
    "safety": re.compile(
        r"\b(?:is|are|would|will) (?:it|that|this|these|they|(?:step \d+|\w+ing\b.{0,60}?))"
        r"(?: be| really| still)? (?:ok|okay|fine|alright|allowed)(?: to\b| if\b|\W*$)"
        rf"|{_CLAUSE}(?:is|are|would|will|how)\b.{{0,80}}?(?<!-)\b(?:safe|dangerous|risky)\b"
        r"|^(?:safe|ok|okay) to\b|^safe\W*$"
        r"|\bwhat (?:not to|should(?:n'?t (?:i|we)| (?:i|we) not)) do"
        r"|(?:^|\b(?:any|what are the) )(?:risks?|dangers?|precautions?|caveats?)\b"
        r"|^(?:(?:are there )?any |what are the )?warnings?\W*$"
    ),
    "rollback": re.compile(rf"{_HOW}\b(?:roll(?: \w+)? ?back|undo|revert|back (?:it )?out)\b"),
    "verification": re.compile(
        rf"{_HOW}\bverif(?:y|ication)\b|\bhow (?:do|can|will|to)\b.{{0,8}}\b(?:check|confirm|know"
        r"|tell)\b.{0,30}\b(?:work(?:s|ed)|fixed|resolved|recovered|helped)\b"
    ),
    "escalation": re.compile(
        rf"{_HOW}\bescalat(?:e|ion)\b|\bwhom? (?:do|should|can|to)\b.{{0,8}}\b(?:escalate|page"
        r"|call|contact|ask|ping|wake)\b|\bwho(?:'s| is) (?:on.?call|the owner)|\bwho owns\b"
    ),
    "permission": re.compile(
        rf"{_CLAUSE}(?:(?:can|could|may|should|shall) (?:i|we)|(?:am i|are we) allowed)\b"
    ),
}
_TOPIC_WORDS = frozenset(
    """safe dangerous risky risk risks danger dangers precautions caveats warnings allowed alright
    may shall roll rollback undo revert verify verification confirm resolved recovered escalate
    escalation contact owner owns whom""".split()
)
_ANY_ACTION = frozenset("run running use call execute".split())  # What follows says what is done.
_ABOUT_THE_ANSWER = frozenset(
    """against answer away back best candidate caught cause code come comes coming defined detail
    details documented elaborate else error exactly example exception failure file fixed function
    future go guard handle last line link located make match more next nd number occur occurs one
    option other prevented prevention previous raise raised raises rd reason record recurring result
    sample show snippet solution solutions source st step steps stop th throw thrown time trigger
    triggered triggers workaround wrapper""".split()
)
_SMALL_TALK = frozenset(
    """actually afternoon all already anyway appreciate awesome btw bye cheers cool done either
    evening everything fine fyi good goodbye great hello helped helpful helps hm hmm idea isn let
    lot luck many much morning nah nice no none nope not nothing now oh ok okay only perfect really
    specific right same so sorry sure thank them they those though thx too tried ty understand
    very well work worked working works yeah yep yes yo hiya wrong""".split()
)
_FILLER = STOP_WORDS | CHAT_WORDS | _ABOUT_THE_ANSWER | _SMALL_TALK | set(ORDINALS)
_PRONOUNS = frozenset("it its this that these those they them both".split())
# How a turn begins that makes no sense without the one before.
_GOES_ON = re.compile(
    r"(?:and|but|or|so|also|only|even|then|about|after|before|when|if|on|in|with|for|from|because"
    r"|same|yes|no|works|worked|happens|happened|tried|did|do|does|is|are|was|would|will|should"
    r"|can(?!'?t|not)|could(?!n'?t| not)|any|what (?:about|if)|how about)\b"
)
_COMPARES = re.compile(
    r"\b(?:still|either|though|else|too$"
    r"|(?:i|we|it|is|are|was|have|has|ve) already(?! (?:in use|exists?|taken)))\b"
)
_OPENER = re.compile(
    r"(?:(?:hi|hey|hello|ok|okay|hmm+|oh|well|sorry|thanks|thank you|fyi|btw|note|update|edit|ps"
    r"|context|question|actually)\b(?! (?:there|again|all)\W*$)[\s,.:;!-]*)+"
)
_ERRORS = r"(?:(?:kinds?|types?|sorts?) of |possible |known |other )?(?:errors|exceptions)"
_PART = r"([\w ./@-]{2,80}?)"
_ASKS_FOR_A_LIST = re.compile(
    rf"(?:which|what) {_ERRORS} (?:can|could|does|do|may|might|will) {_PART}"
    r" (?:raise|throw|give|return|produce|emit|report|print|cause)"
    rf"|(?:list|show(?: me)?|what are|which|what) (?:all )?(?:the )?{_ERRORS}"
    r"(?: (?:that )?(?:are |can be )?(?:raised|thrown|come|exist|there|do you (?:know|have)))?"
    rf" (?:of|in|from|by|for|about) {_PART}"
    rf"|list (?:all )?(?:the )?{_PART}(?:'s)? {_ERRORS}"
)
_GENERIC = STOP_WORDS | {"module", "package", "library", "class", "function", "file", "project"}


def intent_of(question: str) -> Intent:
    text = question[:MAX_FOLLOW_UP].lower()
    return next((intent for intent, asks in _INTENTS.items() if asks.search(text)), "cause")


def topic_of(question: str) -> Topic | None:
    text = normalise(question)
    return next((topic for topic, asks in _TOPICS.items() if asks.search(text)), None)


def beyond_topic(question: str) -> list[str]:
    """Return its content words, but for those that ask: "restart", of "is it safe to restart?"."""
    return [word for word in content_words(question) if word not in _TOPIC_WORDS]


def asks_leave(question: str) -> bool:
    """Whether it asks if something is safe, or may be done."""
    return len(question) <= MAX_FOLLOW_UP and topic_of(question) in ("safety", "permission")


def proposed_words(text: str) -> list[str]:
    """Return the words that say what is to be done: "flushall", of "can I run FLUSHALL?"."""
    return [w for w in beyond_topic(text) if w not in _ANY_ACTION and not w.endswith("ally")]


def part_asked_about(question: str) -> list[str]:
    """For "which errors can X raise?", return the words of X. For any other text, return []."""
    found = _ASKS_FOR_A_LIST.fullmatch(" ".join(question[:300].lower().split()).rstrip("?.! "))
    part = next(filter(None, found.groups())) if found else ""
    return [word for word in words(part) if word not in _GENERIC]


def normalise(text: str) -> str:
    """Return the text in lower case, on one line, and without a greeting before it."""
    text = " ".join(text[:MAX_FOLLOW_UP].lower().replace("\u2019", "'").split()).strip(" .!")
    opener = _OPENER.match(text)
    return (text[opener.end() :] if opener else "") or text


def content_words(text: str) -> list[str]:
    """Return the distinct words that could name an error, or say something about one."""
    said = words(text[:MAX_FOLLOW_UP])
    return list(dict.fromkeys(w for w in said if w not in _FILLER and not w.isdigit()))


def new_words(text: str) -> int:
    """Return how many content words the text has."""
    return len(content_words(text))


def may_follow_up(text: str) -> bool:
    """Whether it refers to an earlier turn: 'it only happens under load', 'and on Windows?'"""
    text = normalise(text)
    if _GOES_ON.match(text) or _COMPARES.search(text):
        return True
    # A pronoun further on may stand for something in the turn itself.
    named = 0
    for word in words(text):
        if word in _PRONOUNS:
            return True
        named += word not in _FILLER
        if named == 2:
            break
    return False
