"""Among the records that printed parts of a paste, find the root cause and its wrappers."""

import re
from functools import cmp_to_key

from index.entry import project_name
from index.text.template import parse_template
from rag.parse import Paste, Salience
from rag.rank.scorer import Scored
from rag.rank.wordings import wording_of
from rag.retrieve import Candidate

MIN_LINK = 0.12  # A link is a record that printed a part of the chain. It is at least this likely.
_SURE = 0.5
_LANGUAGE_SUBJECTS = ("python", "java", "javascript")  # Of the handbook.
_CLEARER_BY = 2.0  # In log odds.
_ERROR_PLACEHOLDER = re.compile(r"%w|\be(?:xc?)?\b|err|exc|cause|reason|trace|\bmsg|message", re.I)
_POINTS_ELSEWHERE = re.compile(r"root cause|(?:see|check|error|logs?)\b[^.\n]{0,40}\babove", re.I)


def best_per_span(scored: list[Scored], min_probability: float) -> list[Scored]:
    """Return the best candidate, and each likely one that matches another part of the paste."""
    best: list[Scored] = []
    for one in scored:
        if best and one.probability < min_probability:
            break
        new, taken = one.candidate, (old.candidate for old in best)
        if not any(new.competes_with(link) or link.competes_with(new) for link in taken):
            best.append(one)
    return best


def as_links(spans: list[Scored], paste: Paste) -> list[Scored]:
    """Order the matches of a paste's parts from the root cause outwards, without repeats."""
    if len(spans) < 2:
        return spans
    best = {one.candidate: one for one in spans}
    order = {id(message): n for n, message in enumerate(paste.messages)}
    links = sorted(best, key=cmp_to_key(_inner_first))
    links.sort(key=lambda link: (points_elsewhere(link), order[id(link.message)]))
    # A log repeats its errors. Each counts where it first stands, unless it is far clearer later.
    distinct: dict[int, Scored] = {}
    for link in links:
        first = distinct.setdefault(link.entry.family, best[link])
        if best[link].log_odds > first.log_odds + _CLEARER_BY:
            del distinct[link.entry.family]
            distinct[link.entry.family] = best[link]
    return _most_specific_first(list(distinct.values()))


def _most_specific_first(links: list[Scored]) -> list[Scored]:
    """If documents cover several lines of a failure, move the most specific one to the front."""
    sure = [link for link in links if link.probability >= _SURE]
    if not sure or not sure[0].candidate.entry.document_source:
        return links
    others = [one for one in sure[1:] if one.candidate.entry.document_source]
    better = [one for one in others if _is_more_specific(one.candidate, sure[0].candidate)]
    best = min(
        better or sure[:1],
        key=lambda s: (not _is_teams_document(s.candidate), _position(s.candidate)),
    )
    # A doubtful link that would lose to it if it were sure takes none of its chance either.
    doubtful = links[: links.index(sure[0])]
    documents = (one for one in doubtful if one.candidate.entry.document_source)
    beaten = (one for one in documents if _is_more_specific(best.candidate, one.candidate))
    at = links.index(next(beaten, sure[0]))
    return [*links[:at], best, *(link for link in links[at:] if link is not best)]


def _is_more_specific(other: Candidate, root: Candidate) -> bool:
    assert other.message and root.message
    if _is_teams_document(root) != _is_teams_document(other):
        return _is_teams_document(other) and not _wrapped_text(other)
    alignment = other.alignment
    only_a_class = root.alignment is not None and root.alignment.only_in_class
    if not alignment or (alignment.only_in_class and not only_a_class):
        return False
    if points_elsewhere(other) or _wrapped_text(other):
        return False
    if other.message.chain != root.message.chain or other.message is root.message:
        # What follows, such as "verification failed", accompanies many failures.
        is_said_first = _position(other) < _position(root)
        same_message = other.message is root.message
        contains = same_message and alignment.ends_in_placeholder and _contains(other, root)
        contains = contains and not _could_be_anyones(root)
        return is_said_first and not contains and other.message.salience >= Salience.PLAIN
    # A library's own words explain more than the language's general error inside them.
    is_general = project_name(root.entry.repo) in _LANGUAGE_SUBJECTS
    return is_general and (other.entry.repo != root.entry.repo or only_a_class)


def _could_be_anyones(link: Candidate) -> bool:
    """Whether its own words are all stock ones: the "File not found" of an HTTP status."""
    own, distinctive = wording_of(link.alignment.template.words if link.alignment else ())
    return bool(own) and not distinctive


def _is_teams_document(link: Candidate) -> bool:
    return link.entry.document_source == "document"


def _position(link: Candidate) -> tuple[int, int]:
    return link.message.number if link.message else 0, link.alignment.first if link.alignment else 0


def root_probabilities(links: list[Scored]) -> list[float]:
    """Return each link's probability of being right while none of those inside it is."""
    probabilities, none_yet = [], 1.0
    for link in links:
        probabilities.append(none_yet * link.probability)
        none_yet *= 1 - link.probability
    return probabilities


def is_summary(link: Candidate) -> bool:
    """Whether it is a record of a line that only says that a step failed."""
    message, alignment = link.message, link.alignment
    if not message or not message.is_summary:
        return False
    if not alignment or not message.summary_end:
        return True
    lead = len(alignment.text.text) - len(message.text)  # The class.
    return alignment.text.starts[alignment.first] - lead < message.summary_end


def points_elsewhere(link: Candidate) -> bool:
    message = link.message
    return bool(message and (message.is_summary or _POINTS_ELSEWHERE.search(message.text[:200])))


def wraps(outer: Candidate, inner: Candidate) -> bool:
    assert outer.message and inner.message
    if outer.message is inner.message:
        return _contains(outer, inner)
    if outer.message.chain == inner.message.chain:
        return outer.message.depth < inner.message.depth
    repeats = inner.alignment is not None and inner.alignment.span() in outer.message.text
    return repeats or points_elsewhere(outer)


def _inner_first(a: Candidate, b: Candidate) -> int:
    if a.message is not b.message:
        return id(a.message) - id(b.message)
    if _contains(a, b) != _contains(b, a):
        return 1 if _contains(a, b) else -1
    # Neither wraps the other: the later one is then advice that follows the error.
    return (a.alignment.first if a.alignment else 0) - (b.alignment.first if b.alignment else 0)


def _contains(outer: Candidate, inner: Candidate) -> bool:
    """Whether, in one message, `inner` stands in a placeholder of `outer` or after a colon."""
    ours, theirs = outer.alignment, inner.alignment
    if not ours or not theirs:
        return not ours and outer.quoted
    if ours.first < theirs.first and theirs.last < ours.last:
        return True
    if theirs.first < ours.first:  # "%w: details", where the wrapped error comes first.
        leading = [slot.name for slot in ours.template.slots if slot.position == 0]
        return "%w" in leading and theirs.last == ours.first - 1
    if theirs.first == ours.first or _contains(inner, outer):
        return False
    between = ours.text.text[ours.text.ends[ours.last] : ours.text.starts[theirs.first]]
    if ours.text.same_line(ours.last, max(ours.last, theirs.first)):
        return ours.ends_in_placeholder or ":" in between or "(" in between
    return between.partition("\n")[0].rstrip().endswith(":") or bool(_wrapped_text(outer))


def unknown_cause(root: Candidate, links: list[Scored], paste: Paste) -> str:
    """Return the error text inside the root, or "" if it wraps nothing that the links lack."""
    inside = (link for link in links if link.candidate is not root and wraps(root, link.candidate))
    if not root.message or any(link.probability >= _SURE for link in inside):
        return ""
    chain = [m for m in paste.messages if m.chain == root.message.chain and m.text]
    deepest = max(chain, key=lambda message: message.depth, default=root.message)
    if deepest.depth > root.message.depth and deepest.salience >= Salience.ERROR:
        return deepest.headline
    return _wrapped_text(root)


def _wrapped_text(link: Candidate) -> str:
    template = parse_template(link.entry.message)
    if not template.slots or not link.message:
        return ""
    if not template.words:
        return link.message.text.partition("\n")[0]
    slot = template.slots[-1]
    if not link.alignment or not link.alignment.ends_in_placeholder:
        return ""
    value = dict(link.alignment.slot_texts()).get(slot, "")
    unnamed = slot.name in ("%v", "%s", "{}") and slot.before.rstrip().endswith(":")
    holds_an_error = _ERROR_PLACEHOLDER.search(slot.name) or (unnamed and value.count(" ") >= 2)
    return value if holds_an_error else ""
