"""Structural retrieval: find a paste's candidates by message template, error code and frame."""

import math

from index.entry import Entry, Hits
from index.text.template import parse_template
from rag.parse import Message, Paste
from rag.retrieve.alignment import Alignment, align
from rag.retrieve.candidate import Candidate
from rag.retrieve.codes import possible_codes, shared_code
from rag.retrieve.frames import match_frames, raised_by_last_frame
from rag.retrieve.pairing import Text
from rag.retrieve.view import IndexView

# Aligning is the costly step, so few templates are taken: these for a message, and more for each
# further clause, which in a chain may be a record of its own.
_TEMPLATES, _TEMPLATES_PER_CLAUSE, _MAX_CLAUSES = 8, 3, 10
# Below the first score, a template shares only a pair of its many words. Below the second, it may
# be a common word or two in full, which any sentence of `_SENTENCE` words has by chance.
_MIN_SCORE, _MIN_PROSE_SCORE, _SENTENCE = 2.5, 3.2, 8
_ALWAYS_KEPT = 6  # The first hits are aligned however weak, as near misses are shown too.
_EXACT_BONUS = 2  # A short wording that fits exactly beats a longer one that nearly does.


def structural_candidates(view: IndexView, paste: Paste) -> list[Candidate]:
    return [c for message in paste.messages for c in _for_message(view, message, paste)]


def _for_message(view: IndexView, message: Message, paste: Paste) -> list[Candidate]:
    text = Text(message.text, message.error_class, message.prefix)
    limit = _TEMPLATES + _TEMPLATES_PER_CLAUSE * min(len(text.breaks) - 2, _MAX_CLAUSES)
    hits = view.snapshot.by_template(text.words, limit, view.filter)
    if paste.is_prose:
        hits = _keep_from(hits, _MIN_SCORE if len(text.words) < _SENTENCE else _MIN_PROSE_SCORE)
    elif message is paste.messages[0]:  # A weak hit may be its rewording, if none is far better.
        hits = _keep_from(hits, min(_MIN_SCORE, max(hits.values(), default=0) / 2), _ALWAYS_KEPT)
    else:
        hits = _keep_from(hits, _MIN_SCORE, _ALWAYS_KEPT // 2)
    hits |= view.snapshot.by_code(possible_codes(text.text), view.filter)
    candidates = build_candidates(view, view.lookup.entries(hits), message, text)
    # Between copies of a message, a frame tells more than their punctuation does.
    located = {c.entry.family for c in candidates if c.frame}
    candidates = [c for c in candidates if c.frame or c.code or c.entry.family not in located]
    if not any(candidate.quoted for candidate in candidates):
        candidates += build_candidates(view, raised_by_last_frame(view, message), message, text)
    return candidates


def _keep_from(hits: Hits, least: float, always: int = 0) -> Hits:
    return {n: s for rank, (n, s) in enumerate(hits.items()) if rank < always or s >= least}


def build_candidates(
    view: IndexView, entries: list[Entry], message: Message, text: Text
) -> list[Candidate]:
    """Return the entries as candidates, each with its alignment, shared code and frame match."""
    if not entries:
        return []
    codes, frames = possible_codes(text.text), match_frames(view, entries, message)
    candidates = []
    for entry in entries:
        wording, alignment = best_wording(view, entry, text)
        entry = entry if wording is entry.message else entry._replace(message=wording)
        code, frame = shared_code(entry, codes), frames.get(entry.number)
        candidates.append(Candidate(entry, message, alignment, code, frame))
    return candidates


def best_wording(view: IndexView, entry: Entry, text: Text) -> tuple[str, Alignment | None]:
    """Return the entry's message that aligns best with the text, and that alignment."""
    idf, has_examples = view.snapshot.idf, entry.has_examples
    wordings = (entry.message, *entry.other_messages)
    every = [(one, align(parse_template(one, has_examples), text, idf)) for one in wordings]
    return max(every, key=lambda pair: _quality(pair[1])) if entry.other_messages else every[0]


def _quality(alignment: Alignment | None) -> tuple[float, bool]:
    if not alignment:
        return -math.inf, False
    text = alignment.text
    label = alignment.template.label_class.lower()
    has_its_class = text.body and text.words[text.body - 1] == label
    flaws = (not alignment.has_label) + (alignment.whole and alignment.mistyped)
    bonuses = alignment.fills_clause + bool(has_its_class) - flaws
    return alignment.strength * math.pow(_EXACT_BONUS, bonuses), alignment.verbatim
