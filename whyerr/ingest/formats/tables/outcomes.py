"""Tell from a ticket's status and resolution whether it was fixed."""

import re

from index.runbook import is_deprecated

_WONT = (
    r"(?:won['’]?t|will not) ?(?:do|fix|be \w+|implement)|not[ _]planned|duplicate of"
    r"|(?:can ?not|can['’]?t|could ?n[o'’]t|unable to) repro(?:duce)?|not repro(?:ducible)?"
    r"|not (?:a bug|a problem|an issue|(?:re)?solved|fixed)|(?:as|by) design(?:ed)?|out of scope"
    r"|work(?:s|ing) ?(?:for ?me|as \w+)|no (?:fix|resolution|response|action|repro)"
)
_DECLINED = (
    rf"(?:{_WONT})\b.{{0,200}}|duplicated?|declined|rejected|invalid|obsolete|abandoned|cancell?ed"
    r"|deferred|later|moved|removed|incomplete|unresolved|known error|timed out|stale|expired"
)
_DONE = (
    r"(?:done|fixed|resolved|closed|completed?|solved|answered|verified|released|deployed|shipped"
    r"|merged)"
)
_OPEN = (
    r"(?:re-?)?open(?:ed)?|new|to ?do|backlog|triage|blocked|(?:on[- ])?hold|assigned|unconfirmed"
    r"|(?:work )?in[-_ ](?:progress|review|dev\w*|test\w*|qa)|(?:pending|a?waiting|needs)\b.*"
    r"|investigating|under investigation|escalated|selected for development"
)
_VERDICT = re.compile(
    rf"(?:{_DECLINED}|{_OPEN}|{_DONE}(?: remotely)?"
    r"(?: ?\(.*\)| by (?:caller|change|problem|request))?"
    r"|(?:workaround|solution)(?: provided)?|user error|self[- ]\w+|yes|no)\.?",
    re.I,
)


def is_verdict(text: str) -> bool:
    """Return whether a resolution says only how the ticket ended, and not what to do."""
    return bool(_VERDICT.fullmatch(text[:300]))


def is_declined(text: str) -> bool:
    parts = [text[:300].rstrip("."), *re.split(r"[()/:]| [-–] ", text[:300])]  # "Closed (Won't Do)"
    return is_deprecated(text) or any(re.fullmatch(_DECLINED, p.strip(), re.I) for p in parts)


def has_no_fix(status: str, resolution: str, is_tracker: bool) -> bool:
    """Return whether a ticket is open, or won't be done."""
    if is_declined(status) or is_declined(resolution) or re.fullmatch(_OPEN, status[:100], re.I):
        return True
    # Workflows have statuses of their own. In a team's own list, "Active" means that it holds.
    return is_tracker and bool(status) and not resolution and not re.match(_DONE, status, re.I)
