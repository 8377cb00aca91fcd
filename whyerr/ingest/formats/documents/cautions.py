"""Tell a warning, a rollback or a failed attempt from other prose, by its mark or by its words."""

import re

from whyerr.ingest.formats.documents.blocks import mask_code_spans
from whyerr.ingest.formats.documents.classify import SIGNS, is_command
from whyerr.ingest.formats.documents.roles import ASIDES, Role, role_of

_MAX_CHARACTERS = 1000
_MARK = re.compile(
    rf"[^\w`]{{0,4}}[{SIGNS}]|:(?:warning|rotating_light|no_entry\w*|stop_sign|exclamation|skull):"
    r"|\(!\)|!{2,} ?\w|\W{0,3}(?:WARNING|CAUTION|DANGER|IMPORTANT|ATTENTION|BEWARE"
    r"|HOLD POINT)\b(?! \w+ed)"
    r"|\W{0,3}(?i:warning|caution|danger|important|attention|beware|careful|heads[ -]up|stop)[.!,] "
)
_LABEL = re.compile(r"\W{0,3}([A-Za-z][\w '’-]{1,40}?)(?:\]|:|!| [-–—]+) +(?=\S)")
_NOT = r"(?:do not|don['’]?t|never(?! mind))"
_FORBIDS = re.compile(
    # At the start of a clause, where it commands. "Pods that do not start" only describes.
    rf"(?:^\W*|[,;:(] ?|[-–—] |\b(?:but|so|please|just|definitely|absolutely|\w+ you do) )"
    rf"(?:and |we |you )?{_NOT}\b(?! (?:worry|panic|forget|hesitate|be (?:alarm|surpris|afraid)"
    r"|need|have|know|see|want|get|seem|exist|support|yet|currently|care|think|\w{2,}[^e]ed\b"
    r"|(?!this\b)\w+[^s]s\b))|\b(?:and|or) (?:do not|never) (?:\w+ ){1,3}(?:the|it|them|any|a)\b"
    r"|\b(?:must|shall|(?:you|we) should)(?: not|n['’]t| never) (?!happen|occur|need|have to|see)"
    r"|\bshould(?: not|n['’]t| never) be \w+(?:ed|un)\b"
    r"|\b(?:is|are) (?:not|never) to be\b|\bunder no circumstances|\bon no account|\bhands off\b"
    r"|\b(?:touch|change) nothing\b"
    r"|\boff[ -]limits|\b(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not permitted)"
    r"(?:[.,]|$| (?:to|during|without|here|in prod|while|until|unless))|\bresist (?:the|\w+ing)"
    r"|\brefrain from"
    r"|\b(?:nobody|no[ -]one|nothing) (?:may|should|must|is allowed|is to)\b|^\W*no \w+ing\b"
    r"|^\W*(?:nobody|no[ -]one) \w+s\b|\bleave (?:\S+ ){1,6}alone|^\W*avoid (?:\w+ing\b|`)"
    r"|^\W*not (?:during|before|until|while|without|on|in)\b|\b(?:is|are) never (?:the|an?|ok)\b"
    r"|\bstop (?:here|now|right there|and (?:call|page|escalate))"
    r"|\b(?:stay|keep) (?:away from|out of|off)\b|\btempt(?:ing|ed|ation)\b",
    re.I,
)
_SHOUTS = re.compile(r"\b(?:NOT(?! [A-Z]{2})|DO NOT|DON['’]?T|NEVER|MUST|ONLY|ALWAYS)\b|^NO [a-z]")
_ALARMS = re.compile(
    r"\b(?:irreversibl\w|(?<!non-)destructive|(?:can ?not|can['’]t) be (?:undone|reversed"
    r"|recovered|recalled)"
    r"|no (?:undo|way back|going back)|not reversible|one[ -]way (?:door|operation)"
    r"|(?:is|are|be) (?:\w+ )?(?:dangerous|unsafe|risky)|(?:not|isn['’]t|never|only) safe\b"
    r"|be (?:\w+ )?careful|with (?:\w+ )?(?:caution|care)\b|take care|at your own risk|be warned"
    r"|security risk|beware|watch out|unless you (?:fancy|like|enjoy))",
    re.I,
)
_HARM = (
    r"(?:wipe|destroy|corrupt|discard|erase|lose|brick|orphan|invalidate|revoke|void|double.\w+?"
    r"|(?:log|lock|kick|sign)s? (?:\w+ ){0,3}(?:out|off)|takes? (?:\w+ ){0,3}(?:down|offline))"
)
_MILDER = (
    r"(?:break|drop|kill|delete|block|duplicate|skip|cause|overwrite|crash|disconnect|cancel|reset)"
)
_HARMS = re.compile(
    rf"\b(?:{_HARM}s|(?:will|would|can|may|to|['’]ll) (?:\w+ )?{_HARM}|data loss|last resort"
    r"|(?:log|lock|kick|sign)s (?:\w+ ){0,3}(?:out|off)|(?:is|are|be) (?:\w+ )?lost|for good"
    r"|permanently (?:delet|remov|los|destroy)\w+|be aware|(?:keep|bear) in mind|^mind that"
    rf"|(?:this|that|it|so|or|otherwise)(?: \w+){{0,3}}(?: will| would|['’]ll) (?:\w+ )?{_MILDER}"
    rf"|{_MILDER}s (?:every|all)\w*|reserved to)\b",
    re.I,
)
# What a deed does, as in "Flushing logs everyone out". That is no symptom, so it warns anywhere.
_DEED = re.compile(
    r"(?:^|\b(?:but|so|that|because) )(?:(?!dur|noth|someth|every|anyth)\w{3,}ing|a (?:\w+ )?"
    r"(?:re(?:start|boot|set|run|fresh|try|play)|flush|purge|failover))\b(?: \S+){0,8}? "
    rf"(?:{_HARM}s|(?:will|would|can) (?:\w+ )?(?:{_HARM}|{_MILDER})|{_MILDER}s (?:every|all)\w*"
    r"|lets anyone|makes (?:it|things) worse)\b",
    re.I,
)
_REQUIRES = re.compile(
    r"^\W*only (?:do|run|use|proceed|continue|ever|once|one|if|after|during|when)\b"
    r"|^\W*(?:do|run|use) (?:this|these|it) only\b|\bonly (?:\w+ ){1,3}(?:may|is allowed to) "
    r"|\b(?:get|needs?|requires?|without|obtain|have|has|wait for|until) (?:\S+ ){0,6}"
    r"(?:approv(?:al|e[sd])|sign(?:ed)?[- ]?off|go-ahead|agree(?:s|ing|ment)|authori[sz]ation from"
    r"|permission from|a second (?:person|engineer|operator)|(?:ack|ok|okay|consent) (?:from|in))\b"
    r"|\bsecond pair of eyes|\b(?:must|may|should) only\b"
    r"|\bonly (?:once|after|if|when) .{0,80}, or\b"
    r"|\b(?:instructions|steps|procedure) assumes?\b|^\W*only \w+ (?:if|when|after|once)\b"
    r"|\bprovided that\b"
    r"|\bbefore (?:you (?:start|begin|proceed|continue|touch|do anything|run any)"
    r"|(?:doing|touching|running|changing|making) any|starting[,:]|proceeding|anything else)"
    r"|^\W*wh(?:at|ich)ever (?:the )?(?:error|problem|alert|symptom|code|message)\b",
    re.I,
)
# Above the steps, these state a condition for them. Among the steps, they are things to do.
_CONDITIONS = re.compile(
    r"^\W*(?:always|avoid|make sure|ensure|be sure|double-check|remember)\b|\bmust\b"
    r"|\b(?:you|we)(?:['’]ll| will)? need (?!not|to (?!be\b|have\b))|^\W*(?:requires|needs?)\b"
    r"|\b(?:has|have|needs?) to (?:\S+ ){1,8}(?:before|first)\b|\bone (?:\w+ ){0,2}at a time",
    re.I,
)
_EARLIER = re.compile(r"\b(?:before(?:hand)?|prior to)\b", re.I)
_RULE_WORDS = re.compile(
    r"\b(?:never|only|must|always|before|unless|until|without|require[sd]|whatever|approv\w+"
    r"|may not|shall|ha(?:s|ve) to|needs? an?|resist|in mind|throughout|whenever you|whichever"
    r"|you can(?:not|['’]t)"
    r"|(?:is|are) not (?:allowed|permitted|ok))\b|\b(?:don['’]?t|do not)\b",
    re.I,
)
_CUES = {
    Role.FAILED: r"^(?!.*\b(?:if|when|unless|should)\b).*?(?:\b(?:we|i)(?:['’]ve| have| had)? "
    r"(?:\w+ )?tried\b|^\W*(?:\w+ )?tried\b|\b(?:was|were|been) tried\b"
    r"|\b(?:did|does|do|will|wo) ?n[o'’]t help|\bno luck|\bdid nothing"
    r"|\bdid ?n[o'’]t work|\bma(?:de|kes?) (?:it|things) worse"
    r"|\b(?:had|made) no (?:effect|difference)"
    r"|^\W*we used to\b|^\W*last time\b.*\b(?:down|broke|lost|outage|corrupted)\b)",
    Role.ROLLBACK: r"^\W*(?:to|if you (?:need|have|want) to) (?:roll (?:\w+ )?back|undo|revert"
    r"|back (?:\w+ )?out|reverse|go back)\b|^\W*(?:if|should|had) .{0,80}\b(?:worse"
    r"|(?<!is )wrong|sideways"
    r"|backfires|by mistake)\b|^\W*(?:undo|revert|roll (?:it )?back) (?:is|with|by)\b"
    r"|^\W*oops\b|^\W*if .{0,80}\b(?:restore|back to) (?:the )?previous\b"
    r"|^\W*(?:if|should) .{0,80}\b(?:undo|revert|put .{1,20} back|(?:roll|switch) (?:\w+ )?back)\b",
    Role.ESCALATION: r"^\W*(?:if|when|should|after|still|otherwise|failing)\b.{0,120}"
    r"\b(?:escalat\w+|page (?:the |[@#`])|wake|(?:ping|call|contact|ask in|in) [@#]\w|hand over"
    r"|(?:call|contact|ping|phone) the .{0,30}(?:team|lead|on-?call|manager|vendor))"
    r"|^\W*escalate\b|^\W*still (?:stuck|broken|failing|down)\b",
    Role.NOTE: r"^\W*(?:step \w+ |\w+ )goes here\W*$|^<[\w ]+>$|^(?:TB[CD]|TODO)\b|^\(deleted\b",
    Role.VERIFY: r"^\W*(?:you(?:['’]re| are) done|it(?:['’]s| is) (?:fixed|over|resolved)) when",
}
_CUE_PATTERNS = {role: re.compile(pattern, re.I) for role, pattern in _CUES.items()}


def label_of(text: str) -> tuple[Role | None, str]:
    """Return the role of a sign or label that starts the text, and the text without the label."""
    label = _LABEL.match(text[:100])
    if label and (role := role_of(label[1])) in ASIDES:
        # Without its "Don't", a prohibition would read as a command.
        return role, text if role is Role.FORBIDDEN else text[label.end() :]
    return (Role.WARNING if _MARK.match(text[:100]) else None), text


def is_marked(text: str) -> bool:
    """Return whether the text starts with a warning's sign or label, such as "⚠" or "Caution:"."""
    return label_of(text)[0] in (Role.WARNING, Role.FORBIDDEN)


def forbids(sentence: str) -> bool:
    return bool(_FORBIDS.search(_prose(sentence)))


def is_warning(sentence: str, *, among_steps: bool = True) -> bool:
    """Return whether a sentence is marked as a warning, forbids, or names a harm or a permit.

    Away from the steps, a harm is mostly what the error does.
    """
    text = _prose(sentence)
    patterns = [_FORBIDS, _SHOUTS, _ALARMS, _REQUIRES, _DEED]
    # "Run x, which wipes the cache" is a step.
    patterns += [_HARMS] * (among_steps and not is_command(sentence))
    return is_marked(text) or any(pattern.search(text) for pattern in patterns)


def is_condition(sentence: str) -> bool:
    text = _prose(sentence)
    return bool(_CONDITIONS.search(text) or (_EARLIER.search(text) and is_command(sentence)))


def may_warn(sentence: str) -> bool:
    """Return whether a sentence has any word of a rule. That is enough where rules mostly stand."""
    return bool(_RULE_WORDS.search(_prose(sentence)))


def cue_of(sentence: str) -> Role | None:
    """Return the part of a runbook, other than a step or a warning, that a sentence gives."""
    text = _prose(sentence)
    return next((role for role, cue in _CUE_PATTERNS.items() if cue.search(text)), None)


def _prose(sentence: str) -> str:
    """Return the sentence without what it quotes: a program's "do not" forbids nothing."""
    return re.sub(r'"[^"]{12,}"|“[^”]{12,}”', "…", mask_code_spans(sentence[:_MAX_CHARACTERS]))
