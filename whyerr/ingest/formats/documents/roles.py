"""Name the part of a problem that a subheading or a label introduces: Symptom, Cause, Fix…"""

import re
from enum import Enum
from functools import lru_cache


class Role(Enum):
    """The part of a problem that a subheading or a label introduces."""

    SYMPTOM = "symptom"
    MEANING = "meaning"
    IMPACT = "impact"
    CAUSE = "cause"
    DIAGNOSIS = "diagnosis"
    FIX = "fix"
    PREVENTION = "prevention"
    PLAIN_WORDS = "plain words"
    REFERENCE = "reference"
    REPRODUCTION = "reproduction"
    REPAIR = "repair"


_IT = r"(?:it|this|that|them|(?:this|the|these) (?:error|issue|problem|warning|message|alert)s?)"
_NAMES = {
    Role.SYMPTOM: r"symptoms?|signs|problem(?: statement| description)?|issue|error|exception"
    r"|(?:error|warning|log) (?:messages?|output|text|logs?|details|string)|message|logs?|detection"
    r"|stack ?trace|traceback|what you(?:'ll| will)? see|what happened|observed behaviou?r"
    r"|actual (?:behaviou?r|result)|how to recogni[sz]e it|(?:sample|example) (?:error|message)",
    Role.MEANING: rf"meaning|description|explanation|summary|overview|background|context|details"
    rf"|what (?:{_IT} means|does {_IT} mean|is happening|it does|went wrong)",
    Role.IMPACT: r"(?:customer |user |business )?impact|consequences|severity|timeline",
    Role.CAUSE: r"(?:root |underlying )?causes?(?: analysis)?|reasons?|contributing factors|trigger"
    rf"|why|why (?:does |did |is )?{_IT} (?:happen|occur|bad)\w*|what causes {_IT}|rca",
    Role.DIAGNOSIS: r"diagnos(?:is|e|ing|tics?)(?: steps)?|investigat\w+(?: steps)?|triage|checks?"
    rf"|debugging(?: steps)?|troubleshooting steps|what to check|(?:diagnosing|confirm) {_IT}"
    rf"|how to (?:diagnose|check|confirm|investigate|debug)(?: {_IT})?",
    Role.FIX: r"solutions?|fix(?:es)?|(?:resolution|mitigation|remediation|recovery)s?(?: steps)?"
    r"|work ?arounds?|remed(?:y|ies)|(?:user |corrective )?actions?|user response|procedure|steps"
    r"|(?:how|ways?|steps|how (?:do|can) (?:i|you|we)) (?:to )?(?:fix|solve|resolve|mitigate"
    rf"|recover|work around)(?: {_IT})?|(?:to )?(?:fix|resolv|solv)(?:e|ing)? {_IT}|to fix|rollback"
    r"|what (?:to do|(?:should|can) (?:i|you) do)|escalat(?:e|ion)|verif(?:y|ication|ying the fix)"
    r"|use instead",
    Role.PREVENTION: r"prevention|prevent(?:at)?ive (?:measures|actions)|action items|follow ?ups?"
    rf"|lessons learn(?:ed|t)|(?:how to )?(?:prevent|avoid)(?:ing)? (?:{_IT}|recurrence)"
    r"|how to (?:prevent|avoid)|prevention tips",
    Role.PLAIN_WORDS: r"in plain words",
    Role.REFERENCE: r"references?|(?:useful |related |external )?(?:links|resources)|see also"
    r"|further reading|more info(?:rmation)?|learn more|related(?: articles| pages)?",
    Role.REPRODUCTION: r"reproduction|(?:steps|how) to reproduce",
    Role.REPAIR: r"repair",
}
_PATTERNS = {
    role: re.compile(
        r"(?:(?:the|an?|possible|probable|likely|common|potential|known|other|recommended|suggested"
        r"|quick|immediate|temporary|permanent|typical|alternative|initial|long term|short term) )*"
        rf"(?:{names})(?: (?:\d{{1,2}}|[a-d]))?"
    )
    for role, names in _NAMES.items()
}


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    """Return the role that a name gives. "Symptoms and causes" is SYMPTOM, "Cause and fix" FIX."""
    words = " ".join(re.findall(r"[a-z\d'&/]+", name[:100].lower().replace("(s)", "")))
    roles = [
        next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(part.strip())), None)
        for part in re.split(r" and |&|/", words)
    ]
    if None in roles:
        return None
    return Role.FIX if Role.FIX in roles and Role.SYMPTOM not in roles else roles[0]


def role_of_heading(title: str) -> tuple[Role | None, bool]:
    """Return the role, and whether the title says more, as "Cause 2: the disk is full" does."""
    if role := role_of(title):
        return role, False
    role = role_of(re.split(r": | [-–—] | \(", title[:100])[0])
    if role in (Role.CAUSE, Role.DIAGNOSIS, Role.FIX, Role.PREVENTION):
        return role, True
    return None, False
