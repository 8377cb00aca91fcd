"""Tell a question that describes an error from one that only says that something is wrong."""

from index.text.stems import stems
from index.text.words import words
from rag.parse import Paste
from rag.parse.tools import TOOL_NAMED
from rag.retrieve.spelling import CHAT_WORDS

# What fails, that it does, and when. None of it says how.
_SAYS_NOTHING = frozenset(
    stems(
        """app application backend build ci code command compile compilation container database db
        deploy deployment everything frontend install installation job library machine nothing
        package page pipeline production prod program project query request run script server
        service site software staging suite system test thing tool unit integration web website
        bad boot break broke broken bug can cannot crash die died down error exception exit fail
        failure launch load no not odd pass red slow start stop strange trouble up weird work wrong
        after all always anymore constantly idea locally longer morning new now out over random
        randomly since sometimes suddenly time today update upgrade yesterday aren isn"""
    )
)


def is_vague(paste: Paste) -> bool:
    """Whether it has nothing to go on but, at most, a tool's name: "my program crashed"."""
    every = words(paste.question[:1000]) if paste.is_prose else []
    said = [word for word in every if word not in CHAT_WORDS and word not in TOOL_NAMED]
    is_english = bool(every) and all(word.isascii() for word in said)
    return is_english and _SAYS_NOTHING.issuperset(stems(" ".join(said)))
