"""Hybrid retrieval, by keywords and vectors, for questions and pastes that no template fits."""

import re
from dataclasses import replace
from heapq import nlargest

from index.entry import Entry
from index.text.template import parse_template, short_class
from rag.parse import Message, Paste
from rag.retrieve.candidate import Candidate, Relevance
from rag.retrieve.codes import possible_codes, shared_code
from rag.retrieve.frames import in_raising_file
from rag.retrieve.pairing import Text
from rag.retrieve.relevance import hybrid_search
from rag.retrieve.structural import best_wording, build_candidates, structural_candidates
from rag.retrieve.view import IndexView

# Addresses, paths, hashes and numbers cost the encoder many tokens, and mean nothing to it.
_NOISE = re.compile(r"\S*[/\\]\S*[/\\]\S*|\b[\da-f]{12,}\b|\b\d[\d.:,]{3,}")
# In characters. A message says what it is first.
_MESSAGE_START, _MAX_QUESTION = 160, 1000
_FROM_RAISING_FILE = 4  # A reworded message is mostly still raised in the same file.
_REWORDINGS = 6  # How many of the hits for a message are aligned with it.
_FROM_STRUCTURAL = 3  # A question may quote its message in part.


def question_candidates(
    view: IndexView, paste: Paste, structural: list[Candidate]
) -> list[Candidate]:
    """Return the candidates for a question in plain words. `structural` comes best first."""
    codes, best = possible_codes(paste.question), structural[:_FROM_STRUCTURAL]
    also = {c.entry.number for c in best} | {c.entry.number for c in structural if c.code}
    quoted = {c.entry.number for c in best if _is_quoted_whole(c)}
    candidates = []
    question = paste.question[:_MAX_QUESTION]
    for entry, relevance in hybrid_search(view, question, also, is_question=True):
        if entry.number in quoted:  # The words that its record lacks are then values.
            relevance = replace(relevance, query_coverage=1.0, local_coverage=1.0)
        candidates.append(Candidate(entry, code=shared_code(entry, codes), relevance=relevance))
    return candidates


def guess_candidates(
    view: IndexView, paste: Paste, guess: Paste
) -> tuple[list[Candidate], list[Candidate]]:
    """Return the candidates for a question with its guessed message, and for it alone."""
    question = paste.question[:_MAX_QUESTION]
    guessed = " ".join(message.headline for message in guess.messages[:2])
    structural = structural_candidates(view, guess)
    quoted = {c.entry.number for c in structural if c.code or (c.alignment and c.alignment.whole)}
    codes = possible_codes(paste.question)  # A guessed code is no evidence.
    hits = hybrid_search(view, f"{question} {guessed}", quoted, is_question=True)
    alone = hybrid_search(view, question, {entry.number for entry, _ in hits}, is_question=True)
    text = Text(guessed)
    together = [
        Candidate(e, None, best_wording(view, e, text)[1], shared_code(e, codes), relevance=r)
        for e, r in hits
    ]
    return together, [Candidate(e, code=shared_code(e, codes), relevance=r) for e, r in alone]


def _is_quoted_whole(candidate: Candidate) -> bool:
    """Whether the question is this message, with names or numbers and no prose for its values."""
    alignment = candidate.alignment
    if not alignment or candidate.quoted or alignment.only_in_class or not alignment.spans_message:
        return False
    return not any(map(str.isalpha, " ".join(text for _, text in alignment.slot_texts()).split()))


def with_rewordings(
    view: IndexView, paste: Paste, message: Message, structural: list[Candidate]
) -> list[Candidate]:
    """Add records that say the same in other words, as another version or a person would.

    `structural` comes best first.
    """
    plain = _NOISE.sub("", f"{short_class(message.error_class)} {message.text[:500]}")
    known = {c.entry.number: c for c in structural if c.message is message}
    text = Text(message.text, message.error_class, message.prefix)
    said = set(text.words)
    same_file = in_raising_file(view, message)
    same_file.sort(key=lambda entry: -len(said.intersection(entry.message.lower().split())))
    also = {*list(known)[:_REWORDINGS], *(entry.number for entry in same_file[:_FROM_RAISING_FILE])}
    start = " ".join(plain.split())[:_MESSAGE_START]
    # A known tool's rewordings share words or a file, and the encoder would only add other tools'
    # records. An exception's line by itself shows too little of who raised it.
    by_vector = not paste.printer.tools or bool(message.error_class and not message.frames)
    hits = hybrid_search(view, start, also, is_question=False, by_vector=by_vector)
    wanted = (also | _likeliest([one for one in hits if one[0].number not in known])) - known.keys()
    new = build_candidates(
        view, [entry for entry, _ in hits if entry.number in wanted], message, text
    )
    known |= {candidate.entry.number: candidate for candidate in new}
    measured = {known[entry.number]: r for entry, r in hits if entry.number in known}
    # A message without words of its own says nothing that could have been reworded.
    new = [c for c in new if c.quoted or c.code or parse_template(c.entry.message).words]
    return [replace(c, relevance=measured[c]) if c in measured else c for c in structural + new]


def _likeliest(hits: list[tuple[Entry, Relevance]]) -> set[int]:
    """Return the hits worth aligning, with the most similar, which features compare others to."""
    cosine = {entry.number: relevance.similarity or 0.0 for entry, relevance in hits}
    fused = {e.number: cosine[e.number] + r.query_coverage + r.message_coverage for e, r in hits}
    best = nlargest(_REWORDINGS, fused, key=fused.__getitem__)
    return {*best, *nlargest(1, cosine, key=cosine.__getitem__)}
