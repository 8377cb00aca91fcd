"""What a single line of a build's output sounds like."""

import re

from rag.parse.builds.reports import Strength
from rag.parse.model import Line, Message, Salience

_READ = 250  # Characters of a line.
_FAILS = r"fail(?:s|ed|ing|ures?)?|error(?:s|ed)?|abort(?:ed|ing)?|problems?|offenses?|issues?"
_EXIT = re.compile(
    r"\b(?:exit(?:ed|ing)?|return(?:ed)?|failed|terminated|finished|completed)"
    r"(?: with| an?| non-?zero| error| exit| return){0,4}"
    r" (?:code|status|value)[ :=('\"]{1,3}-?[1-9]"
    r"|\bexit(?:ed with)? [1-9]|\(ignored\)$|\*\*\* .* error \d"
    r"|(?:n't|not) (?:exit|complete|run|finish)(?: \S+){0,3} successfully|too many warnings",
)
_NONE = re.compile(r"\b(?:0|no) (?:tests? )?(?:fail|error)\w*|\b(?:fail|error)\w*[:=] *0\b")
_COUNTS = re.compile(
    r"(?:^|[^\w\s] |\b(?:found|detected|with|to|were|was|and|had|has|generated) )"
    r"(?:[1-9]\d*|one|two|three|four)(?:(?:/| of | out of )\d+)?(?: [a-z()]+){0,2}"
    rf" (?:{_FAILS})\b|\b(?:fail(?:ed|ures)?|errors)\s?[:=]? +[1-9]\d*(?:$|[,/;)]| tests?\b|\.$)"
)
_TESTS = re.compile(r"test|spec|example|scenario|assertion|pass|failing|failure|\d failed")
_FAILED = re.compile(rf"\b(?:{_FAILS}|fatal|unsuccessful|stopped|incomplete)\b")
# A line that has no other words only says that something failed.
_GENERIC = frozenset(
    """fail fails failed failing failure failures error errors errored aborted aborting
    fatal unsuccessful stopped incomplete problem problems issues a an the to of in on at for with
    by due during after some there was were is are has have had not did no one or more and see
    above below previous details output log logs full please check found detected occurred
    encountered generated build builds building compile compilation command task tasks job step
    script process run running execution execute executing test tests testing suite suites result
    results summary total time exiting exit status code target finished completed ms s min sec
    seconds following this waiting other jobs err warning""".split()
)
_WHOLE = re.compile(r"\b(?:build|suite|target|task|job|step|stage)\b")
_WORD = re.compile(r"[a-z][\w'./:@-]*[a-z\d]|[a-z]")
_PASSES = re.compile(
    r"[✓✔√]|\[\+\] *$|\b(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|OK|SUCCESS)\b|^ok\b"
    r"|\.\.\. ?(?:ok|done|yes|no)\b|^(?:=== RUN|# Subtest|◇|checking |-- [A-Z]|note: )"
    r"|^(?:Compiling|Checking|Download(?:ing|ed)|Installing|Collecting|Fetching|Using|Copying) "
)
_CROSSED = re.compile(
    r"^[✗✘✕×✖❌⨯]\s*\w|(?<![\w/.-])FAIL(?:ED|URE)?(?![\w/.-])|\*\*\*Failed|\[-\] *$"
    r"|\b[Aa]ssert(?:ion)? ?[Ff]ail(?:ed|ure)\b|^(?:Actual|Received|But was|Got) *: "
    r"|\b[Tt]est [Ff]ailed at\b|── (?:Failure|Error)|^(?:Failure|Failed|Error) (?:->|→|in \()"
)
_LABELLED = re.compile(
    r"(?:^|\s)(?:ERROR|FATAL|[Ee]rror|[Ff]atal|[Ee]xception)"
    r"(?: ?[(\[][\w -]{1,30}[)\]])?(?::(?!:)|!)"
    r"|^(?:[\w.-]{1,30} )?(?:ERROR|Error|error) (?!0|\S+$)|\bERROR\b|^\*\* \([\w.]+\) |^E: |^\[!\] "
    r"|^! [A-Z]|\b(?:undefined reference to|[Ss]egmentation fault|core dumped|command not found)\b"
    r"|No rule to make target|\b[Kk]illed(?: |$)|Sanitizer: |^[\w./-]{1,60}: \(\d+\) "
)
_LABEL = re.compile(r"(?i:err|fatal|panic|critical|severe)|\b[EF][ \d]|\bE$")
_WORDED = re.compile(
    r"(?<![\w/.=-])(?:error|exception|fail(?:s|ed|ure|ing)?|cannot|can't|could ?n.t|unable|invalid"
    r"|denied|refused|not (?:found|defined|exist|allowed|supported|match|available|installed|set)"
    r"|(?:is|are|was|were|does|did|do)(?: not|n't)|missing|unknown|unexpected|unsupported|undefined"
    r"|unrecognized|unresolved|timed? ?out|not meet"
    r"|no such|no space|exceed(?:s|ed)|must|out of memory"
    r"|forbidden|unauthorized|expected|mismatch|broken|crashed|rejected|conflicts?"
    r"|no \w+ (?:named|found|specified)|already (?:exists|in use)|too (?:long|many|large|few)|bad"
    r"|corrupt(?:ed)?|illegal|wrong|unbound|violat\w+|disconnected|unreachable"
    r"|unavailable)(?![\w/-]|\.\w)"
)
_ROUTINE = re.compile(
    r"(?:real|user|sys)\s+\d|(?:Total )?[Tt]ime\b|(?:Done|Finished|Ran|Took|Duration|Elapsed)\b"
    r"|\W*$|(?i:.{0,40}\b(?:leaving directory|new release of|for more info|deprecat))"
    r"|plugins: |\S+: In (?:member )?function "
    r"|\D{0,40}https?://\S+$"
)


def is_closing(line: str, message: Message | None = None) -> bool:
    """Whether the line only says that something failed, or how many things did."""
    if message and message.is_summary:
        return True
    text = _NONE.sub("", line[:_READ].lower())
    if _EXIT.search(text):
        return True
    if message and message.error_class:
        said = set(_WORD.findall(message.text[:_READ].lower()))
        return said <= _GENERIC and any(map(_FAILED.match, said))
    if not _FAILED.search(text):
        return False
    if _COUNTS.search(text) and not _PASSES.match(line):
        return len(set(_WORD.findall(text)) - _GENERIC) < 6
    # It may have the name of what failed.
    return len(set(_WORD.findall(text)) - _GENERIC) <= bool(_WHOLE.search(text))


def counts_failed_tests(text: str) -> bool:
    text = _NONE.sub("", text[:_READ].lower())
    return bool(_TESTS.search(text) and "fail" in text)


def strength_of(line: Line, message: Message | None) -> Strength:
    """Return how strongly a line that no reader knows suggests a failure."""
    text = line.text[:_READ]
    if message and is_labelled(message):
        return Strength.LABELLED
    tagged = f"{text} {line.prefix[-40:]}".removesuffix("- ")  # As in `[ FAILED ]`.
    if _CROSSED.search(tagged) and line.level != Salience.WARNING:
        return Strength.CROSSED
    is_quiet = message and message.salience <= Salience.WARNING
    if is_quiet or _PASSES.search(tagged):
        return Strength.LAST_LINE
    if _LABELLED.search(text):
        return Strength.LABELLED
    is_worded = _WORDED.search(text.lower()) or (message and message.frames)
    return Strength.WORDED if is_worded else Strength.LAST_LINE


def is_labelled(message: Message) -> bool:
    """Whether it calls itself an error. Frames make an exception of whatever stands above them."""
    has_label = message.error_class or _LABEL.search(message.prefix) or message.depth
    return message.salience >= Salience.ERROR and bool(has_label or not message.frames)


def is_routine(text: str) -> bool:
    """Whether a line says nothing of a failure, even as a failed command's last."""
    return bool(_ROUTINE.match(text) or _PASSES.search(text[:_READ]))
