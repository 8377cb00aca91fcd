"""Find a team's record by name: its alert's, its ticket's key, or its page's title."""

import re
from dataclasses import dataclass

from index.names import ALERT_NAME, MAX_NAME, mention_key, name_key
from index.text.words import STOP_WORDS, words
from rag.rank.decision import LIST_FROM, Ranked, Ranking
from rag.retrieve import Candidate, IndexView
from rag.retrieve.spelling import CHAT_WORDS

_MAX_ALERT = 4000  # Characters. An alert names itself near its start.
# As Alertmanager, Grafana and pagers print it.
_IN_AN_ALERT = re.compile(
    r"(?:\[(?:firing|resolved|alerting)(?::\d+)?\]|\balert ?name\W{1,5}|^\W*(?:alert|firing):)"
    r"[ *_`\"']*(\w{3,80})",
    re.IGNORECASE | re.MULTILINE,
)
_NAME = re.compile(
    rf"(?<![\w-])(?:[A-Za-z][A-Za-z0-9]{{1,15}}-\d{{1,9}}|(?>{ALERT_NAME}))(?![\w-])"
)
# What a person says around a name. Any other word makes it a question about something else.
_AROUND = STOP_WORDS | CHAT_WORDS
_AROUND |= set("alert fired fires firing issue jira page paged runbook show status ticket".split())
_CERTAIN = 0.95


@dataclass(frozen=True)
class NamedRanking(Ranking):
    """The records of a name. They share its score."""


def by_name(view: IndexView, text: str) -> NamedRanking | None:
    """Return the records that the text names, if it names any. Current ones come first."""
    names = _names(text)
    # A record that has the name outranks one that only mentions it.
    for key in (name_key, mention_key):
        for name in names:
            if numbers := view.snapshot.by_keys([key(name)], view.filter):
                return _ranking(view, list(numbers), name)
    return None


def _names(text: str) -> list[str]:
    names = list(dict.fromkeys(_IN_AN_ALERT.findall(text[:_MAX_ALERT])))[:5]
    if len(text := text.strip()) > MAX_NAME:
        return names
    if _AROUND.issuperset(words(_NAME.sub(" ", text))):
        names += _NAME.findall(text)[:5]
    return [text, *names]


def _ranking(view: IndexView, numbers: list[int], name: str) -> NamedRanking:
    records = {number: view.lookup.record_of(number) for number in numbers}
    old = {number for number, one in records.items() if one and one.runbook.is_deprecated}
    share = max(_CERTAIN / (len(numbers) - len(old) or len(old)), LIST_FROM)
    ranked: list[Ranked] = []
    for entry in sorted(view.lookup.entries(numbers), key=lambda entry: entry.number in old):
        yields = entry.number in old and len(old) < len(numbers)
        candidate = Candidate(entry, reason=f"goes by the name {name}")
        ranked.append(
            Ranked(candidate, "related" if ranked else "cause", LIST_FROM if yields else share)
        )
    return NamedRanking(ranked)
