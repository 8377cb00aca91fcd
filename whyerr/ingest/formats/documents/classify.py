"""Classify a line or a sentence by its words. Each test reads only the start of the text."""

import re
from collections.abc import Iterator

from whyerr.ingest.formats.documents.blocks import mask_code_spans

_MAX_CHARACTERS = 1000
SIGNS = "⚠🚨⛔🛑❗‼🚫❌☠💀🔴"

_ERROR_WORD = re.compile(
    r"\b(?:err(?:ors?|no)?|fail\w*|fatal|panic\w*|exception|can ?not|unable|\w+n['’]t|not|no|never"
    r"|invalid|illegal|unknown|unexpected\w*|unrecogni[sz]ed|unsupported|undefined|unresolved"
    r"|unavailable|unreachable|unauthori[sz]ed|unhealthy|uncaught|unhandled|undeclared|unmet"
    r"|denied|refused|rejected|forbidden|missing|timed? ?out|exceed\w+|expired|corrupt\w*|crash\w*"
    r"|abort\w*|killed|broken|bad|wrong|incorrect|incompatible|insufficient|mismatch\w*|malformed"
    r"|conflict\w*|deadlock\w*|already|too (?:many|few|much|long|large|big|old|short|low|high)"
    r"|out of|exhausted|overflow|segfaults?|segmentation|violat\w+|duplicate|deprecated|lost|oom"
    r"|reset by|blocked|locked|closed|stuck|hangs?|hung|stall\w*|disallowed|warning)\b"
    r"|\w(?:Error|Exception)\b",
    re.I,
)
_PROBLEM_WORD = re.compile(
    r"\b(?:slow\w*|down|outage|leak\w*|freez\w+|frozen|stops?|stopped|breaks?|stale|outdated|lag\w*"
    r"|ignored|problems?|issues?|prevents?|blank|full|high|keeps|disappear\w*|spik\w+|[45]\d\ds?"
    r"|5xx|flak\w+|pending|dies|why (?:is|am|are|do|does) (?:my|i))\b",
    re.I,
)
# How programs mark a line as a failure.
_ERROR_PREFIX = re.compile(
    r"(?:Uncaught |Unhandled |Caused by: |\(|E +)?[\w.$]*(?:Error|Exception|Warning|Fault)\b\)?"
    r"(?: ?[\[(][\w. -]{1,60}[\])])?:\s*\S"
    r"|(?:[\w./-]{1,60}: ){0,2}(?i:(?:fatal |parse |syntax )?error|fatal|panic|warning|critical)"
    r"(?:\[[\w-]+\]| [A-Z]*\d+(?: \(\w+\))?)?:\s*\S"
    r"|\[(?:ERROR|FATAL|WARN\w*|error|emerg|crit)\] \S|(?:ERROR|FATAL|ERRO|FATA|WARN)[ \[]"
    r"|[A-Z]{2,8} Error: \S"
    r"|npm (?:ERR!|error) |Error (?:from server|response from)|Exception in thread|E: \w"
    r"|[A-Z]{2,5}-?\d{4,6}: \w|\(\w+\.[\w.]+\) \w|(?:[a-z_]\w*\.){2,}[A-Z]\w+: \w"
)
# An in-house program's code and its words, as in "LGL-4417 Number range is held".
_CODED = re.compile(
    r"(?:\S+:? |\w+ \w+: )?(?:%?[A-Z]{2,10}[-_][A-Z\d_-]{2,30}:"
    r"|[A-Z]{1,8}(?:-[A-Z]{0,4} ?)?\d{3,6}[A-Z]?:?)"
    r" [A-Za-z]+ \S+ \S"
)
_COMMAND = re.compile(
    r"(?:[A-Z_]+=\S* +)*(?:sudo|kubectl|oc|helm|docker|podman|git|npm|npx|yarn|pnpm|pip3?|uv|conda"
    r"|python[\d.]*|node|cargo|go|make|mvn|gradle|brew|apt(?:-get)?|dnf|yum|systemctl|journalctl"
    r"|curl|wget|ssh|cat|ls|cd|rm|cp|mv|mkdir|chmod|chown|echo|export|set|grep|tail|sed|find|aws"
    r"|gcloud|az|terraform|psql|mysql|\w+ctl|\./\S+)(?: (?!ERR!|error\b|WARN|is\b|failed)|$)"
    r"|[a-z][\w.-]*(?: [a-z$<][\w./>-]*){0,3} --?[a-zA-Z]"
)
_SOURCE = re.compile(
    r"(?:import|from \S+ import|def|class|raise|throw|return|assert|except|catch|let|const|var|fn"
    r"|func|pub|impl|async|await|print|elif|SELECT|INSERT|UPDATE|CREATE|ALTER|RUN|FROM)\b(?!['’])"
    r"|(?:if|for|while|with|try|else)\b.*:$|.*[;{](?: +//.*)?$"
    r"|[\w.\[\]\"'-]+ ?[+:]?= ?\S|[\w.!]+\(.*[(),]$"
    r"|[@}\])]|//|/\*|</?\w+[^>]*>$|[\"'][^\"']+[\"'] ?[:,]|(?:- )?[\w.-]+: ?\S*$|#"
)
_VERBS = (
    "ack acknowledge add adjust allow apply ask attach avoid bounce bring bump call cancel change "
    "check choose clean clear click close collect compare configure confirm connect consider "
    "contact convert copy cordon correct create decide declare decrease define delete deploy "
    "determine disable downgrade download drain drop edit email enable ensure enter escalate "
    "execute export fetch find fix flip flush follow force free generate get give go grab grant "
    "grep identify import increase inform inspect install investigate keep kill leave let look "
    "lower make mark merge migrate modify monitor mount move navigate notify open page pass paste "
    "pause pick pin ping point press promote provide prune publish pull purge push put raise "
    "re-[a-z]+ read reboot rebuild recompile reconnect recreate redeploy reduce refresh "
    "regenerate reinstall reload remove rename renew reopen repeat replace replay requeue rerun "
    "resend reset resize restart restore resubmit resume retry revert review roll rollback rotate "
    "run save scale search select send set specify ssh start stop submit swap switch take talk "
    "tell try turn uninstall unlock unset update upgrade upload use verify wait watch wrap"
)
_LEADS = (
    r"[^A-Za-z`\"“(]{0,5}(?:(?:Step|Option) \w{1,2}\W{1,3})?"
    r"(?:(?:If|When|To|For|On|In|After|Before|Once|Otherwise|Alternatively|Instead|From|As|While)"
    r"\b(?:[^,]{0,150}, |[^,]{0,100} then ))?"
    r"(?:(?:please|just|simply|then|next|first|finally|afterwards|also|always|either|now|and|or|so"
    r"|otherwise|\w+ly|do not|don't)[,:]? ){0,4}"
)
_IMPERATIVE = re.compile(
    rf"{_LEADS}(?:{'|'.join(_VERBS.split())}|do not|don't|(?:log|sign) (?:in|on)\w*)"
    r"(?! (?:this|the following|an?) (?:example|case|code)\b[^.]{0,30}:)"
    r"(?! (?:\w+ )?(?:is|are|was|were|has|can|may|will)\b(?<! it is)"
    r"| (?:of|fail\w*|errors?)\b)[ :]",
    re.I,
)
# Any other verb is known by the object that follows it, as in "Book it in the open month".
_VERB_AND_OBJECT = re.compile(
    rf"{_LEADS}(?!(?:if|when|where|while|once|until|unless|since|because|though|although|after|and"
    r"|before|but|or|so|as|for|from|in|into|on|at|by|to|of|with|without|under|over|inside|within"
    r"|the|an?|all|both|half|such|not|no|only|here|there|then|now|that|what|why|how|whether|see"
    r"|note"
    r"|are|were|did|do|can|could|will|would|should|like|per|via|about|even|just|often|also|each|any"
    r"|every|some|this|our|your|their|its|one|two|between|through|assume|suppose|say|imagine"
    r"|consider|today"
    r"|however|otherwise|maybe|either|whenever|given|unlike|example|error"
    r"|\w+(?:ing|ed|ly|[^s]s))\b)"
    r"[a-z][a-z-]+ (?:(?:up|out|down|off|back|over) )?"
    r"(?:(?:it|them)\.|(?:the|an?|your|all|any|each|every|it|them"
    r"|both) (?!\w* ?(?:is|are|was|has)\b)|`[^`]+`\W*$)"
    r"|[^`]{3,80}? (?:->|→|=>) (?-i:[a-z]+ [a-z])",  # As in "no blocker -> shed the exports".
    re.I,
)
_REMEDY = re.compile(
    r"\b(?:to (?:\w+ly )?(?:fix|solve|resolve|avoid|remedy|correct|address|recover|mitigate|silence"
    r"|work around|get around|get rid)|(?:fixed|solved|resolved|avoided|mitigated|corrected"
    r"|addressed) (?:it |this )?(?:by|with)|work[ -]?around|solutions?|the (?:\w+ )?fix|remedy"
    r"|(?:can|could|will|should) (?:fix|solve|resolve|avoid)|(?:fixes|solves) (?:it|this|the)"
    r"|(?:another|one) (?:option|way|approach) is|make sure"
    r"|you(?: will|'ll| may| might)? (?:need|have) to|you can try"
    r"|(?:operator|analyst|engineer|administrator) (?:shall|must|will|should)"
    r"|we (?:restarted|rolled back"
    r"|reverted|raised|increased|fixed))\b",
    re.I,
)
_SUGGESTION = re.compile(
    r"\b(?:you (?:can|could|should|must|may want|might want)"
    r"(?! (?:see|get|notice|receive|also see))"
    r"|(?:should|must|needs? to) be \w+ed|instead\b(?! of)"
    r"|recommend\w*|advis\w+|we can|consider(?! (?:this|the following)))\b",
    re.I,
)
_STOP = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?][\"')]? +"
_SENTENCE_END = re.compile(
    rf"{_STOP}(?=[A-Z`])|(?<=[\w.!?`)]) +(?=[{SIGNS}]\W{{0,3}}[A-Z])"
    r"|(?<=`{12}) +(?=[A-Z][a-z]+ [a-z])"  # A command takes no full stop.
)
_LOWER_CASE_END = re.compile(rf"(?<!\.){_STOP}(?=[A-Za-z`{SIGNS}])")


def says_error(text: str) -> bool:
    return bool(_ERROR_WORD.search(text, 0, _MAX_CHARACTERS))


def says_problem(text: str) -> bool:
    """Return whether the text has an error word, or a person's word such as "slow" or "down"."""
    return says_error(text) or bool(_PROBLEM_WORD.search(text, 0, _MAX_CHARACTERS))


def is_error_line(line: str) -> bool:
    """Return whether the line starts with a prefix such as `Error:`, `[FATAL]` or `KeyError:`."""
    return bool(_ERROR_PREFIX.match(line[:200]))


def is_coded(line: str) -> bool:
    return bool(_CODED.match(line[:200])) and not is_input(line)


def is_input(line: str) -> bool:
    """Return whether the line is a command, source code or configuration, and so no output."""
    line = line[:_MAX_CHARACTERS]
    return not is_error_line(line) and bool(_COMMAND.match(line) or _SOURCE.match(line))


def is_command(sentence: str) -> bool:
    """Return whether the sentence is in the imperative."""
    sentence = sentence[:_MAX_CHARACTERS]
    return bool(_IMPERATIVE.match(sentence) or _VERB_AND_OBJECT.match(sentence))


def is_instruction(sentence: str) -> bool:
    return is_command(sentence) or says_remedy(sentence)


def says_remedy(sentence: str) -> bool:
    return bool(_REMEDY.search(sentence, 0, _MAX_CHARACTERS))


def is_suggestion(sentence: str) -> bool:
    return bool(_SUGGESTION.search(sentence, 0, _MAX_CHARACTERS))


def count_words(text: str) -> int:
    return len(re.findall(r"(?<!\S)\W{0,3}[^\W\d]/?[^\W\d]", text[:_MAX_CHARACTERS]))


def sentences(text: str) -> Iterator[str]:
    """Split one line of prose into sentences. A full stop inside a code span ends none."""
    start = 0
    ends = _LOWER_CASE_END if text[:1].islower() else _SENTENCE_END
    for end in ends.finditer(mask_code_spans(text)):
        yield text[start : end.end()].strip()
        start = end.end()
    yield text[start:]
