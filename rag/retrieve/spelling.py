"""Clean up a typed question: drop filler words, and correct typos."""

import re
import string

from index.reader import Snapshot
from index.text.words import words

# What people say around the thing that they ask about.
CHAT_WORDS = frozenset(
    """about again also am any anyone anything avoid because but cant cause caused causes didn
    didnt doesn doesnt don dont even explain fix fixing get gets getting give gives going got
    happen happening happens help hey hi im issue ive just keep keeps kind know like maybe me mean
    meaning means need please prevent problem really resolve rid said say saying says see seeing
    should similar solve some something somehow sort still tell tells thanks thing throws try
    trying want way whats won wont""".split()
)
_FILLER = frozenset(
    """a an anyone do help hey hi how i im just my or our please really similar some something
    the thanks we what whats why""".split()
)


def without_filler(text: str) -> str:
    """Drop the words that cost the encoder time and change nothing in what it finds."""
    return " ".join(w for w in text.split() if w.lower().strip(",?") not in _FILLER) or text


def correct_typos(snapshot: Snapshot, text: str) -> str:
    """Correct up to two words that no record has, if one edit gives a word of some message."""
    plain = [w for w in words(text) if w.isalpha() and 5 <= len(w) <= 16 and w not in CHAT_WORDS]
    unknown = [word for word, (_, count) in snapshot.keywords(plain[:40]).items() if not count]
    for word in unknown[:2]:
        count, best = max((snapshot.messages_with(edit), edit) for edit in _edits(word))
        if count:
            text = re.sub(word, best, text, flags=re.IGNORECASE)
    return text


def _edits(word: str) -> set[str]:
    """Return the words one deletion, swap, insertion or change away, with the same first letter."""
    splits = [(word[:n], word[n:]) for n in range(1, len(word) + 1)]
    edits = {a + b[1:] for a, b in splits} | {a + b[1:2] + b[:1] + b[2:] for a, b in splits}
    # Changing a letter of a short word makes another real word: "giant", "grant".
    dropped = (0, 1) if len(word) > 6 else (0,)
    return edits | {
        a + c + b[n:] for a, b in splits for c in string.ascii_lowercase for n in dropped
    }
