"""Tell a warning from other prose, by its mark or by its words."""

import re

from whyerr.ingest.formats.documents.blocks import mask_code_spans, one_line
from whyerr.ingest.formats.documents.classify import sentences

_MAX_CHARACTERS = 1000
SIGNS = "⚠🚨⛔🛑❗‼🚫❌☠💀🔴"
_MARK = re.compile(
    rf"[^\w`]{{0,4}}[{SIGNS}]|:(?:warning|rotating_light|no_entry\w*|stop_sign|exclamation|skull):"
    r"|\(!\)|!{2,} ?\w"
    r"|\W{0,3}(?:WARNING|CAUTION|DANGER|IMPORTANT|ATTENTION|BEWARE|STOP)\b(?! \w+ed)"
    r"|\W{0,3}(?i:warning|caution|danger|important|attention|beware|careful|heads[ -]up|gotcha"
    r"|caveat|watch out|safety|pre-?conditions?|pre-?req(?:uisite)?s?|(?:golden|hard|house) rule|risk)"
    r"(?:\]|:|!|\.| [-–—]+) "
)
_NOT = r"(?:do not|don['’]?t|never(?! mind))"
_FORBIDS = re.compile(
    # At the start of a clause, where it commands. "Pods that do not start" only describes.
    rf"(?:^\W*|[,;:(] ?|[-–—] |\b(?:but|so|please|just|definitely|absolutely) )(?:and |we |you )?"
    rf"{_NOT}\b(?! (?:worry|panic|forget|hesitate|be (?:alarm|surpris|afraid)|need|have|know|see"
    r"|want|get|seem|exist|support|yet|currently|care|think|\w{2,}[^e]ed\b|\w+[^s]s\b))"
    r"|\b(?:must|should|shall)(?: not|n['’]t| never) (?!happen|occur|matter|need|have to|see)"
    r"|\bunder no circumstances|\bon no account|\bhands off\b|\boff[ -]limits"
    r"|\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned)"
    r" (?:to|during|without|here|in prod)"
    r"|\b(?:nobody|no[ -]one) (?:may|should|is allowed|\w+s\b)|^\W*no \w+ing\b|\bresist the",
    re.I,
)
_SHOUTS = re.compile(r"\b(?:DO NOT|[Dd]o NOT|DON['’]?T|NEVER|MUST NOT|must NOT|ONLY)\b")
_HARMS = re.compile(
    r"\b(?:irreversibl\w|destructive"
    r"|(?:can ?not|can['’]t) be (?:undone|reversed|recovered|recalled)"
    r"|no (?:undo|way back|going back)|not reversible|one[ -]way (?:door|operation)|data loss"
    r"|(?:lose|loses|destroys?|wipes?|corrupts?) (?:\w+ ){0,3}(?:data|writes|orders|messages)"
    r"|permanently (?:delet|remov|los|destroy)\w+|(?:is|are|be) (?:\w+ )?(?:dangerous|unsafe|risky)"
    r"|(?:is not|isn['’]t|not) safe to|be (?:\w+ )?careful|with (?:\w+ )?(?:caution|care)\b"
    r"|at your own risk|last resort|security risk)",
    re.I,
)
_REQUIRES = re.compile(
    r"^\W*only (?:do|run|use|proceed|continue|ever|once|one|if|after|during|when)\b"
    r"|^\W*(?:do|run|use) (?:this|these|it) only\b"
    r"|\b(?:get|needs?|requires?|without|obtain|have|has|wait for) (?:\S+ ){0,5}"
    r"(?:approval|sign-?off|go-ahead|a second (?:pair|person|engineer))"
    r"|\bbefore (?:you (?:start|begin|proceed|continue|touch|do anything|run any)"
    r"|(?:doing|touching|running|changing) any|starting[,:]|proceeding|anything else)",
    re.I,
)
# Above the steps, these state a condition for them. Among the steps, they are things to do.
_CONDITIONS = re.compile(
    r"^\W*(?:always|avoid|make sure|ensure|be sure|double-check|only)\b"
    r"|\b(?:you|we)(?:['’]ll| will)? (?:must|need (?!not|to know))|\bmust (?:be|have|first)\b"
    r"|^\W*(?:requires|needs?)\b|\bmust \w+ (?:\S+ ){0,8}(?:before|first)\b",
    re.I,
)


def is_marked(text: str) -> bool:
    """Return whether the text starts with a warning's sign or label, such as "⚠" or "Caution:"."""
    return bool(_MARK.match(text[:100]))


def forbids(sentence: str) -> bool:
    text = _prose(sentence)
    return bool(_FORBIDS.search(text) or _SHOUTS.search(text))


def is_warning(sentence: str) -> bool:
    """Return whether a sentence is marked as a warning, forbids, or names a harm or a permit."""
    text = _prose(sentence)
    return is_marked(text) or forbids(text) or bool(_HARMS.search(text) or _REQUIRES.search(text))


def is_condition(sentence: str) -> bool:
    return bool(_CONDITIONS.search(_prose(sentence)))


def split_warnings(text: str) -> tuple[list[str], str]:
    """Return a line of prose's warning, if it has one, and the sentences before that.

    A warning runs to the end of its paragraph, as its reason mostly follows it.
    """
    parts = list(sentences(one_line(text)))
    start = next((n for n, part in enumerate(parts) if is_warning(part)), None)
    if start is None:
        return [], text
    return [" ".join(parts[start:])], " ".join(parts[:start])


def _prose(sentence: str) -> str:
    """Return the sentence without what it quotes: a program's "do not" forbids nothing."""
    return re.sub(r'"[^"]{12,}"|“[^”]{12,}”', "…", mask_code_spans(sentence[:_MAX_CHARACTERS]))
