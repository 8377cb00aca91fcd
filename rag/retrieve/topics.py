"""Find candidates by what a text is about, where its form doesn't settle it."""

import re
from dataclasses import replace
from heapq import nlargest

from index.entry import Entry
from index.text.template import parse_template, short_class
from rag.parse import Message, Paste
from rag.retrieve import form
from rag.retrieve.alignment import Text
from rag.retrieve.candidate import Candidate, Topic
from rag.retrieve.codes import possible_codes, shared_code
from rag.retrieve.frames import in_raising_file
from rag.retrieve.nearest import nearest
from rag.retrieve.view import IndexView

# Addresses, paths, hashes and numbers cost the encoder many tokens, and mean nothing to it.
_PARTICULARS = re.compile(r"\S*[/\\]\S*[/\\]\S*|\b[\da-f]{12,}\b|\b\d[\d.:,]{3,}")
# In characters. A message says what it is first.
_START, _QUESTION = 160, 1000
_FROM_RAISING_FILE = 4  # A reworded message is mostly still raised in the same file.
_REWORDINGS = 6  # Of the records near a message, so many are lined up with it.
_FROM_FORM = 3  # A question may quote its message in part.


def by_topic(view: IndexView, paste: Paste, by_form: list[Candidate]) -> list[Candidate]:
    """The candidates for a question in plain words. Those `by_form` come best first."""
    codes, best = possible_codes(paste.question), by_form[:_FROM_FORM]
    also = {c.entry.number for c in best} | {c.entry.number for c in by_form if c.code}
    recited = {c.entry.number for c in best if _is_recited(c)}
    candidates = []
    for entry, topic in nearest(view, paste.question[:_QUESTION], also, is_question=True):
        if entry.number in recited:  # The words that its record lacks are then values.
            topic = replace(topic, in_record=1.0, distinctive=1.0)
        candidates.append(Candidate(entry, code=shared_code(entry, codes), topic=topic))
    return candidates


def by_guess(
    view: IndexView, paste: Paste, guess: Paste
) -> tuple[list[Candidate], list[Candidate]]:
    """The candidates for a question with a guessed message, and the same by the question alone."""
    both = f"{paste.question[:_QUESTION]} {' '.join(m.headline for m in guess.messages[:2])}"
    by_form = form.by_form(view, guess)
    quoted = {c.entry.number for c in by_form if c.code or (c.alignment and c.alignment.whole)}
    codes = possible_codes(paste.question)  # A guessed code is no evidence.
    near = nearest(view, both, quoted, is_question=True)
    text = Text(" ".join(m.headline for m in guess.messages[:2]))
    numbers = {entry.number for entry, _ in near}
    alone = nearest(view, paste.question[:_QUESTION], numbers, is_question=True)
    return (
        [
            Candidate(
                entry,
                None,
                form.best_wording(view, entry, text)[1],
                shared_code(entry, codes),
                topic=topic,
            )
            for entry, topic in near
        ],
        [Candidate(entry, code=shared_code(entry, codes), topic=topic) for entry, topic in alone],
    )


def _is_recited(candidate: Candidate) -> bool:
    """Whether the question is this message, with names or numbers and no prose for its values."""
    found = candidate.alignment
    if not found or candidate.quoted or found.only_in_class or not found.spans_message:
        return False
    return not any(word.isalpha() for value in found.values().values() for word in value.split())


def with_rewordings(view: IndexView, message: Message, by_form: list[Candidate]) -> list[Candidate]:
    """Add records that say the same in other words, as another version or a person would."""
    plain = _PARTICULARS.sub("", f"{short_class(message.error_class)} {message.text[:500]}")
    known = {c.entry.number: c for c in by_form if c.message is message}
    text = Text(message.text, message.error_class)
    said = set(text.words)
    same_file = sorted(
        in_raising_file(view, message),
        key=lambda entry: -len(said.intersection(entry.message.lower().split())),
    )
    also = {*known, *(entry.number for entry in same_file[:_FROM_RAISING_FILE])}
    near = nearest(view, " ".join(plain.split())[:_START], also, is_question=False)
    wanted = (also | _likeliest([one for one in near if one[0].number not in known])) - known.keys()
    new = form.examine(view, [entry for entry, _ in near if entry.number in wanted], message, text)
    known |= {candidate.entry.number: candidate for candidate in new}
    topics = {known[entry.number]: topic for entry, topic in near if entry.number in known}
    # A message without words of its own says nothing that could have been reworded.
    new = [c for c in new if c.quoted or c.code or parse_template(c.entry.message).words]
    return [replace(c, topic=topics[c]) if c in topics else c for c in by_form + new]


def _likeliest(near: list[tuple[Entry, Topic]]) -> set[int]:
    """Those worth aligning, and the nearest in meaning, which the others are measured against."""
    by_meaning = {entry.number: topic.similarity or 0.0 for entry, topic in near}
    by_all = {e.number: by_meaning[e.number] + t.in_record + t.of_message for e, t in near}
    return {
        *nlargest(_REWORDINGS, by_all, key=by_all.__getitem__),
        *nlargest(1, by_meaning, key=by_meaning.__getitem__),
    }
