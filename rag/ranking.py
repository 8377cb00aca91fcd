"""The ranking, stage by stage: retrieve, describe, fuse, decide."""

import re

from index.template import parse_template, short_class
from rag.alignment import Text
from rag.candidate import Candidate, Scope
from rag.decision import Decision, decide_paste, decide_question
from rag.features import describe_for_question, describe_in_paste
from rag.fusion import Weights, fuse, probability
from rag.markdown import one_line
from rag.paste import Message, Paste
from rag.retrieval import by_form, by_frame, examine, in_raising_file, possible_codes, shared_code
from rag.topics import by_topic

# Above this, a message's form has settled which record printed it, and the encoder is spared.
SETTLED, SETTLED_IF_EXACT = 0.7, 0.35
# Addresses, paths, hashes and numbers cost the encoder many tokens, and mean nothing to it.
_PARTICULARS = re.compile(r"\S*[/\\]\S*[/\\]\S*|\b[\da-f]{12,}\b|\b\d[\d.:,]{3,}")


def rank(scope: Scope, paste: Paste, weights: Weights) -> Decision:
    if not paste.messages:
        return Decision([])
    fused = fused_by_form(scope, paste, weights)
    if paste.is_prose and not quotes_a_message(fused):
        fused = fuse(question_candidates(scope, paste, fused), weights.question)
        return decide_question(fused, weights.question_verdict)
    if message := unsettled_message(fused, paste):
        fused = fuse(with_rewordings(scope, paste, message, fused), weights.paste)
    return decide_paste(fused, paste, weights.paste_verdict)


def fused_by_form(scope: Scope, paste: Paste, weights: Weights) -> list[Candidate]:
    candidates = []
    for message in paste.messages:
        text = Text(message.text, message.error_class)
        found = by_form(scope, message, text)
        if not any(candidate.quoted for candidate in found):
            found += by_frame(scope, message, text)
        candidates += found
    describe_in_paste(candidates, paste, scope.search.size)
    return fuse(candidates, weights.paste)


def quotes_a_message(fused: list[Candidate]) -> bool:
    return bool(fused) and probability(fused[0].fit) >= SETTLED


def unsettled_message(fused: list[Candidate], paste: Paste) -> Message | None:
    """The likeliest root cause, if no template accounts for it."""
    message = next((m for m in paste.messages if m.text or m.error_class), None)
    settled = any(
        probability(c.fit) >= (SETTLED_IF_EXACT if c.features.get("fills_clause") else SETTLED)
        for c in fused[:10]
        if c.message is message
    )
    return None if settled else message


def with_rewordings(
    scope: Scope, paste: Paste, message: Message, fused: list[Candidate]
) -> list[Candidate]:
    """Add records that say the same in other words, as another version or a person would."""
    gist = _PARTICULARS.sub("", f"{short_class(message.error_class)} {message.text[:500]}")
    known = {c.entry.number: c for c in fused if c.message is message}
    text = Text(message.text, message.error_class)
    said = set(text.words)
    nearby = sorted(
        in_raising_file(scope, message),
        key=lambda entry: -len(said.intersection(entry.message.lower().split())),
    )
    also = {*known, *(entry.number for entry in nearby[:4])}
    topics = by_topic(scope, one_line(gist)[:160], also, typed=False)
    new = examine(scope, [e for e, _ in topics if e.number not in known], message, text)
    known |= {candidate.entry.number: candidate for candidate in new}
    for entry, topic in topics:
        known[entry.number].topic = topic
    # A message without words of its own says nothing that could have been reworded.
    new = [c for c in new if c.quoted or c.code or parse_template(c.entry.message).words]
    describe_in_paste(fused + new, paste, scope.search.size)
    return fused + new


def question_candidates(scope: Scope, paste: Paste, fused: list[Candidate]) -> list[Candidate]:
    codes = possible_codes(paste.typed)
    also = {c.entry.number for c in fused[:3]} | {c.entry.number for c in fused if c.code}
    candidates = [
        Candidate(entry, topic=topic, code=shared_code(entry, codes))
        for entry, topic in by_topic(scope, paste.typed[:1000], also, typed=True)
    ]
    describe_for_question(candidates, paste, fused[:3])
    return candidates
