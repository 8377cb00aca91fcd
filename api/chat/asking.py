"""From a chat's messages to the questions that they ask."""

from api.chat.client_tasks import task_reply
from api.chat.messages import ChatMessage, Content, read
from whyerr.model import MAX_QUESTION_CHARACTERS, MAX_TURNS, Question, Turn
from whyerr.pastes import Salience, may_follow_up, new_words, parse

_END_LENGTH = 20_000  # This much of each end of a long text tells whether it is a log.
_NO_TEXT = "I read text only. Describe the error, or paste it with its log."
_UNREAD = (
    "I couldn't read the attached file: it isn't text, or only its name was sent. "
    "Paste the log, or attach it as a text file."
)


def questions_in(messages: list[ChatMessage]) -> list[Question] | str:
    """Return the last turn's readings, the likeliest first, or a reply that needs no search."""
    said = [read(message) for message in messages if message.role == "user"]
    system = [read(message) for message in messages if message.role in ("system", "developer")]
    last = system[-1:] if messages[-1].role == "system" else said[-1:]
    if last and (reply := task_reply(last[0].words)):
        return reply
    context = "\n".join(filter(None, (one.context for one in [*system, *said[-1:]])))
    background = context or "\n".join(filter(None, map(_log_in, system)))
    if not said and not background:
        return []
    turn = said[-1] if said else Content("", "", "", unread=False)
    words = turn.words if turn.words.strip() else ""
    earlier = [_joined(one.files or one.context, one.words) for one in said[:-1]]

    if log := turn.files or (background if not words or (context and not earlier) else ""):
        texts = [_joined(log, words), *([words] if new_words(words) else [])]
        return [Question(question=text, history=_latest(earlier)) for text in texts]
    if turn.unread and not background and _is_prose(words):
        return _UNREAD
    if not words:
        return _NO_TEXT
    # The log may be an old one, or an example: the words come first, and may go on about it.
    history = _latest([*earlier, background] if earlier else [])
    questions = [Question(question=words, history=history)]
    if (
        background
        and _is_prose(words)
        and (new_words(words) or (not earlier and _is_question(words)))
    ):
        questions.append(Question(question=_joined(background, words)))
    return questions


def _is_question(words: str) -> bool:
    return "?" in words or may_follow_up(words)


def _log_in(system: Content) -> str:
    """Return a system message's text if it holds an error. Most are only instructions."""
    text = _joined(system.files, system.words)
    has_error = any(message.salience >= Salience.ERROR for message in parse(_ends(text)).messages)
    return text if has_error else ""


def _is_prose(text: str) -> bool:
    return not text or parse(_ends(text)).is_prose


def _ends(text: str) -> str:
    return text if len(text) < 2 * _END_LENGTH else f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"


def _joined(log: str, words: str) -> str:
    """Put the log before the words, so that its lines keep their numbers."""
    return f"{log}\n\n{words}" if log and words else log or words


def _latest(said: list[str]) -> list[Turn]:
    """Return the latest turns that fit a question's limits. Clients send the whole chat."""
    turns: list[Turn] = []
    room = MAX_QUESTION_CHARACTERS
    for text in filter(None, reversed(said[-MAX_TURNS:])):
        if (room := room - len(text)) < 0:
            break
        turns.insert(0, Turn(role="user", content=text))
    return turns
