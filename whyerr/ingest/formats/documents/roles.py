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
    # The values of these are the record's keys.
    WARNING = "warnings"
    FORBIDDEN = "whatNotToDo"
    FAILED = "failedAttempts"
    STRUCK = "struckOut"
    VERIFY = "verification"
    ROLLBACK = "rollback"
    ESCALATION = "escalation"
    OMITTED = "omitted"
    NOTE = "notes"


STEPS = (Role.DIAGNOSIS, Role.FIX, Role.REPAIR)
CAUTIONS = (Role.WARNING, Role.FORBIDDEN)
ASIDES = (*CAUTIONS, Role.FAILED, Role.VERIFY, Role.ROLLBACK, Role.ESCALATION, Role.NOTE)

_IT = r"(?:it|this|that|them|(?:this|the|these) (?:error|issue|problem|warning|message|alert)s?)"
_NOT = r"(?:do not|don'?t|never|not to)"
_PLAN = (
    r"(?: (?:plan|procedure|steps|instructions|path|policy|criteria|checks?|contacts?|options))?"
)
_ANY = r"(?:[\w']+ ){0,4}"
_MORE = r"(?: [\w']+){0,4}"
_NAMES = {
    Role.SYMPTOM: r"symptoms?|signs|problem(?: statement| description)?|issue|error|exception"
    r"|(?:error|warning|log|alert) (?:messages?|output|text|logs?|details|string)|message|logs?"
    r"|detection"
    r"|stack ?trace|traceback|what you(?:'ll| will)? see|what happened|observed behaviou?r|alert"
    r"|actual (?:behaviou?r|result)|how to recogni[sz]e it|(?:sample|example) (?:error|message)"
    r"|presentation|indications?|what does (?:it|this) look like"
    r"|(?:what|how) (?:it|this) (?:looks(?: like)?|shows up)"
    r"|recognition"
    r"|when to use(?: this\b.*)?",
    Role.MEANING: rf"meaning|description|explanation|summary|overview|background|context|details"
    rf"|what (?:{_IT} means|does {_IT} mean|it does|went wrong)"
    r"|what(?:'s| is) (?:happening|going on)",
    Role.IMPACT: r"(?:customer |user |business )?impact|consequences|severity",
    Role.CAUSE: r"(?:root |underlying )?causes?(?: analysis)?|reasons?|contributing factors|trigger"
    rf"|why|why (?:does |did |is )?{_IT} (?:happen|occur|bad)\w*|what causes {_IT}|rca",
    Role.DIAGNOSIS: r"diagnos(?:is|e|ing|tics?)(?: steps)?|investigat\w+(?: steps)?|triage|checks?"
    rf"|debugging(?: steps)?|troubleshooting steps|what to check|(?:diagnosing|confirm) {_IT}"
    rf"|how to (?:diagnose|check|confirm|investigate|debug)(?: {_IT})?",
    Role.FIX: r"solutions?|fix(?:es)?|(?:resolution|mitigation|remediation|recovery|response)s?"
    r"(?: steps| procedure| actions)?|work ?arounds?|remed(?:y|ies)|(?:user|operator) response"
    r"|procedure|steps|checklist|method"
    r"|(?:user |corrective |operator |on call )?actions?(?: to take| required)?|instructions"
    r"|(?:how|ways?|steps|how (?:do|can) (?:i|you|we)) (?:to )?(?:fix|solve|resolve|mitigate"
    rf"|recover|work around)(?: {_IT})?|(?:to )?(?:fix|resolv|solv)(?:e|ing)? {_IT}|to fix"
    r"|what (?:to do|(?:should|can|do) (?:i|you) do)(?: now| today| next(?: time)?| about it"
    r"| instead)?"
    r"|use instead|do (?:this|instead|now|this instead|this now)|treatment|cure|hotfix"
    r"|stop the bleeding|mitigate"
    r"|what (?:actually |finally )?(?:work(?:s|ed)|fixe[sd] it)|recover|resolve|remediate"
    r"|what (?:the )?(?:\w+ ){1,3}(?:does|should do|must do)|(?:if|when) (?:it|this) happens again"
    r"|step by step|steps to (?:take|follow)|containment|first (?:\w+ )?minutes|decision tree",
    Role.PREVENTION: r"prevention|prevent(?:at)?ive (?:measures|actions)|action items|follow ?ups?"
    rf"|lessons learn(?:ed|t)|(?:how to )?(?:prevent|avoid)(?:ing)? (?:{_IT}|recurrence)"
    r"|how to (?:prevent|avoid)|prevention tips",
    Role.PLAIN_WORDS: r"in plain words",
    Role.REFERENCE: r"references?|(?:useful |related |external )?(?:links|resources)|see also"
    r"|further reading|more info(?:rmation)?|learn more|related(?: articles| pages)?",
    Role.REPRODUCTION: r"reproduction|(?:steps|how) to reproduce",
    Role.REPAIR: r"repair",
    Role.FAILED: rf"(?:what |{_ANY}(?:that|which) )?(?:did|does|do|will|wo) ?n[o']?t (?:work|help)"
    rf"{_MORE}|dead ends?"
    rf"|(?:\w+ )?(?:that )?(?:we|i)(?:'ve| have)? (?:already )?tried(?: [\w']+){{0,7}}"
    r"|red herrings?"
    rf"|(?:already|things|what was|also) tried{_MORE}|tried(?: and failed| already)?|ruled out"
    rf"|(?:failed|unsuccessful|earlier|previous) (?:attempts?|fixes)|{_NOT} bother{_MORE}"
    r"|what failed|non ?fixes|wastes? of time",
    Role.FORBIDDEN: r"(?:(?:what|things|stuff)(?: you)?(?: to| must| should)? |please "
    rf"|pls )?{_NOT}s?"
    r"(?: ever)?(?: (?:do|touch|try)\b.{0,20})?|(?:what|things) to avoid|avoid|no nos?"
    r"|nope(?: list)?"
    rf"|(?:forbidden|prohibited|banned)(?: \w+)?|prohibitions|contraindications|tempting{_MORE}"
    r"|not (?:permitted|allowed)|bad ideas|hands off|off limits|anti ?patterns"
    r"|(?:how|ways) to make (?:it|things) worse",
    Role.WARNING: r"(?:important |general |standing |safety )?(?:warnings?|(?:pre)?cautions?)"
    r"|(?:important|safety)(?: notes?| notice| first| rules| information)?|danger(?:s| zone)?"
    r"|stop|wait"
    r"|pre ?(?:conditions?|req(?:uisite)?s?|flight|checks?)(?: checks?| checklist)?|requirements"
    rf"|before (?:you|we|starting|anything|doing|touching|proceeding)(?: [\w']+){{0,6}}|attention"
    rf"|(?:please )?read (?:this |me )?(?:first|before{_MORE})|(?:\w+ )?(?:safety|hazards?|risks?)"
    r"|(?:ground|golden|house|hard|standing|general) rules?|rules(?: of engagement)?|guard ?rails"
    rf"|{_ANY}(?:[\w']+ )?before (?:i|you|we) (?:start|begin)|entry criteria"
    r"|conditions?(?: to be met)?|side effects?|assumptions|constraints|restrictions?|caveats?"
    r"|gotchas?"
    r"|foot ?guns?|sharp edges|traps|beware"
    rf"|heads up|watch out(?: for)?|(?:be )?careful|here be dragons|have{_MORE} ready"
    r"|first things first"
    r"|(?:what )?you(?:'ll| will)? need(?: first)?|(?:required )?(?:approvals?|access)(?: needed"
    r"| required)?",
    Role.ROLLBACK: rf"(?:how to |to )?(?:roll(?:ing)? ?back|back(?:ing)? ?out|undo(?:ing)?"
    rf"|revert(?:ing)?|reversal|reversion|going back)(?: {_IT}| the (?:fix|change)s?)?{_PLAN}"
    r"|(?:put(?:ting)?|roll(?:ing)?|back(?:ing)?) (?:it|this|things|everything) (?:back|out)"
    rf"|(?:what )?if {_ANY}(?:worse|sideways|(?:goes|go|went) wrong|south|backfires|undo|revert"
    rf"|roll back){_MORE}",
    Role.VERIFY: rf"(?:how to )?(?:verif(?:y|ying|ication)|validat(?:e|ion)|confirmation){_PLAN}"
    r"|(?:how to )?(?:verify|confirm|check|validate)(?:ing)? (?:the fix|recovery|(?:that )?it"
    r"(?:'s| is| has)? (?:work|fix|resolv)ed)|(?:\w+ )?(?:you|we)?(?:'re| are)? ?(?:done|good) when"
    r"|(?:fixed|resolved|success|ok|healthy) when|acceptance|all clear"
    r"|(?:is it|did (?:it|that)) (?:fixed|work|over)"
    r"|expect(?:ed)?(?: (?:result|outcome))?|(?:success|exit) criteria"
    r"|post ?(?:checks?|conditions?)"
    rf"|how (?:do )?(?:i|you|we|to) (?:know|tell) {_ANY}(?:worked|fixed|over|done|resolved)",
    Role.ESCALATION: rf"(?:when to |how to )?escalat(?:e|ions?|ing)(?: to)?{_PLAN}|contacts?"
    rf"|whom? (?:to|do (?:i|you)) (?:call|page|contact|ask|wake|ping|tell){_MORE}|phone a friend"
    r"|(?:if )?(?:you(?:'re| are) )?still stuck|if all else fails|call for help"
    r"|(?:onward )?referral",
    Role.NOTE: r"notes?|tips?|hint|info|nb|fyi|todo|comments?"
    r"|(?:revision |change |incident )?history"
    r"|change ?log|(?:past|previous) incidents|what happened last time|timeline"
    r"|(?:old|previous|former|legacy|obsolete|retired) (?:procedure|steps|fix|way|instructions)",
}
_PATTERNS = {
    role: re.compile(
        r"(?:(?:the|an?|possible|probable|likely|common|potential|known|other|recommended|suggested"
        r"|quick|immediate|temporary|permanent|typical|alternative|initial|long term|short term"
        rf"|current|so|ok|okay|right|and) )*(?:{names})(?: (?:\d{{1,2}}|[a-d]))?"
    )
    for role, names in _NAMES.items()
}
# Words that give a heading's role away. A problem's own title may have them too, as "Recovery
# fails" does, so they count only within a problem. The first to match wins.
_HINTS = {
    Role.FAILED: r"tried|ruled out|n[o'’]t (?:help|bother)|no use|useless|in vain|bright ideas"
    r"|(?:save|spare) yourself|waste",
    Role.ROLLBACK: r"roll(?:ing)? ?back|back(?:ing)?[ -]?out|undo\w*|rever[st]\w*|^fall ?back"
    r"|(?:go|going|put|putting|taken?|switching|changing|way) (?:\w+ )?back|the wrong \w+\?",
    Role.NOTE: r"old|legacy|former|previous|obsolete|deprecated|history|lessons|earlier|appendix"
    r"|revision|timeline|long.term|permanent|future|proposed|ideas?",
    Role.FORBIDDEN: r"don['’]?ts|not to|^(?:do not|don['’]?t|never)|must not|to avoid|forbidden",
    Role.WARNING: r"warnings?|cautions?|care(?:ful)?|danger\w*|risks?|safety|hazards?|attention"
    r"|pre-?(?:req|cond)\w+|entry criteria|restrictions?|^before|read .*first"
    r"|(?:house|ground) rules",
    Role.ESCALATION: r"escalat\w+|^esc$|still (?:stuck|broken)|whom? to|contacts|get(?:ting)? help",
    Role.VERIFY: r"verif\w+|validat\w+|the result|(?:it|that) worked|^after(?:wards)?$|are done",
    Role.FIX: r"solutions?|fix(?:ing)?|procedure|^method$|execution|implementation|restoration"
    r"|recovery|remed\w+|mitigat\w+|treatment|to do|we(?: would|['’]d)? do|way out|make it stop"
    r"|repair|decide$"
    r"|(?:immediate|first|response|recovery) (?:actions?|steps|aid)|^assessment$"
    r"|un(?:stick|block)ing"
    r"|get(?:ting)? (?:\w+ ){1,3}(?:moving|going|running|working|back up|again)",
    Role.MEANING: r"problem|symptoms?|saw|sees?|story|causes?|why|happen\w*|means",
}
_HINT_PATTERNS = {role: re.compile(rf"\b(?:{words})(?!\w)", re.I) for role, words in _HINTS.items()}
_STEP = re.compile(r"\W*(?:step|phase|stage|part) \w{1,5}\b\W*", re.I)


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    """Return the role that a name gives. "Symptoms and causes" is SYMPTOM, "Cause and fix" FIX."""
    plain = name[:100].lower().replace("(s)", "").replace("’", "'")
    words = " ".join(re.findall(r"[a-z\d'&/]+", plain))
    roles = [_named(part.strip()) for part in re.split(r" and |&|/", words)]
    if None in roles:
        return _named(words)
    if Role.FIX in roles and Role.SYMPTOM not in roles:
        # "Do and don't" must not all be steps.
        return Role.WARNING if Role.FORBIDDEN in roles else Role.FIX
    return Role.ROLLBACK if Role.ROLLBACK in roles else roles[0]


def _named(words: str) -> Role | None:
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)


def hinted_role(title: str) -> Role | None:
    title = title[:100].lstrip("0123456789. ")
    return next((role for role, hint in _HINT_PATTERNS.items() if hint.search(title)), None)


def is_step_title(title: str) -> bool:
    return bool(_STEP.match(title))


def role_of_heading(title: str) -> tuple[Role | None, bool]:
    """Return the role, and whether the title says more, as "Cause 2: the disk is full" does."""
    if role := role_of(title):
        return role, False
    lead = re.split(r": | [-–—] | \(", _STEP.sub("", title[:100], count=1))[0]
    role = role_of(lead)
    # "Warning: …" may be what a program prints, and "Step 4: Verify" is a step.
    is_printed = role is Role.WARNING and lead.lower().endswith("warning")
    if is_printed or (is_step_title(title) and role not in (Role.ROLLBACK, *CAUTIONS)):
        return None, False
    if role in (Role.CAUSE, Role.DIAGNOSIS, Role.FIX, Role.PREVENTION, *ASIDES):
        return role, True
    return None, False
