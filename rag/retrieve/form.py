"""Find candidates in a paste by their form: message template, error code and frame."""

import math

from index.entry import Entry, Hits
from index.text.template import parse_template
from rag.parse import Message, Paste
from rag.retrieve.alignment import Alignment, Text, align
from rag.retrieve.candidate import Candidate
from rag.retrieve.codes import possible_codes, shared_code
from rag.retrieve.frames import match_frames, raised_by_last_frame
from rag.retrieve.view import IndexView

# Aligning is the costly step, so few templates are taken: these for a message, and more for each
# further clause, which in a chain may be a record of its own.
_TEMPLATES, _TEMPLATES_PER_CLAUSE, _MAX_CLAUSES = 8, 3, 10
# A template that scores less shares only a pair of words, and has several more. Under the second,
# it may also be a common word or two in full, which any sentence of so many words has by chance.
_SLIGHT, _SLIGHT_IN_A_SENTENCE, _SENTENCE = 2.5, 3.2, 8
_FOR_THE_LIST = 6  # The first few are aligned however slight, as near misses are shown too.
_EXACT_BONUS = 2  # A short wording that fits exactly beats a longer one that nearly does.


def by_form(view: IndexView, paste: Paste) -> list[Candidate]:
    return [c for message in paste.messages for c in _for_message(view, message, paste)]


def _for_message(view: IndexView, message: Message, paste: Paste) -> list[Candidate]:
    text = Text(message.text, message.error_class)
    limit = _TEMPLATES + _TEMPLATES_PER_CLAUSE * min(text.clauses - 1, _MAX_CLAUSES)
    hits = view.search.by_template(text.words, limit, view.only)
    if paste.is_prose:
        hits = _from_score(hits, _SLIGHT if len(text.words) < _SENTENCE else _SLIGHT_IN_A_SENTENCE)
    elif message is paste.messages[0]:  # A slight hit may be its rewording, if none is far better.
        hits = _from_score(hits, min(_SLIGHT, max(hits.values(), default=0) / 2), _FOR_THE_LIST)
    else:
        hits = _from_score(hits, _SLIGHT, _FOR_THE_LIST // 2)
    hits |= view.search.by_code(possible_codes(text.text), view.only)
    found = examine(view, view.lookup.entries(hits), message, text)
    # Between copies, a frame tells more than their punctuation does.
    located = {c.entry.family for c in found if c.frame}
    found = [c for c in found if c.frame or c.code or c.entry.family not in located]
    if not any(candidate.quoted for candidate in found):
        found += examine(view, raised_by_last_frame(view, message), message, text)
    return found


def _from_score(hits: Hits, least: float, always: int = 0) -> Hits:
    return {n: s for rank, (n, s) in enumerate(hits.items()) if rank < always or s >= least}


def examine(view: IndexView, entries: list[Entry], message: Message, text: Text) -> list[Candidate]:
    """Gather the signs that these entries printed this message."""
    if not entries:
        return []
    codes, frames = possible_codes(text.text), match_frames(view, entries, message)
    candidates = []
    for entry in entries:
        wording, found = best_wording(view, entry, text)
        entry = entry if wording is entry.message else entry._replace(message=wording)
        code, frame = shared_code(entry, codes), frames.get(entry.number)
        candidates.append(Candidate(entry, message, found, code, frame))
    return candidates


def best_wording(view: IndexView, entry: Entry, text: Text) -> tuple[str, Alignment | None]:
    """Of an entry's messages, the one that the text is most like."""
    idf, has_examples = view.search.idf, entry.has_examples
    if not entry.other_messages:
        return entry.message, align(parse_template(entry.message, has_examples), text, idf)
    best: tuple[str, Alignment | None] = (entry.message, None)
    best_fit = -math.inf
    for wording in (entry.message, *entry.other_messages):
        found = align(parse_template(wording, has_examples), text, idf)
        if found and (fit := _fit(found)) > best_fit:
            best, best_fit = (wording, found), fit
    return best


def _fit(found: Alignment) -> float:
    text = found.text
    has_its_class = text.body and text.words[text.body - 1] == found.template.label_class.lower()
    return found.strength * math.pow(_EXACT_BONUS, found.fills_clause + bool(has_its_class))
