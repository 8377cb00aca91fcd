"""Let a language model guess the message behind a question in plain words."""

import asyncio
import logging
import re
from typing import Protocol

from index.text.characters import printable
from index.text.masking import mask
from rag.conversation import may_follow_up, new_words
from rag.model import MAX_GUESS, Question
from rag.parse import parse
from whyerr.llm.client import LanguageModel, NoReply

MAX_QUESTION = 1000  # Characters. A longer text is hardly a question, and stays on the machine.
_INSTRUCTIONS = (
    "A programmer describes a software error in their own words. Guess the error message that the "
    "tool printed, in its exact wording. Reply with one line, `tool: message`, and nothing else. "
    "If no error is described, or you can't tell, reply `none`."
)
# Small models keep to the form only when they are shown it.
_EXAMPLES = {
    "tar won't unpack my download, says it isn't gzip": "tar: gzip: stdin: not in gzip format",
    "what's a good name for a cat?": "none",
    "ruby blows up when I call a method on something that's nil": (
        "ruby: undefined method 'name' for nil (NoMethodError)"
    ),
}
_GUESS = re.compile(r"[\w.+#@/-]{1,60}(?: [\w.+#/-]{1,20}){0,2}: \S[^\n]*")
_WRAPPING = re.compile(r'```\w*\n(.*)\n```|`(.*)`|"(.*)"')
log = logging.getLogger("whyerr")


class GuessCache(Protocol):
    """Earlier guesses, by question. A follow-up needs the same guess, on any server worker."""

    def keep(self, key: str, text: str) -> None: ...
    def recall(self, key: str) -> str | None: ...


def guess_message(
    model: LanguageModel, question: Question, cache: GuessCache, *, is_follow_up: bool
) -> str | None:
    """Return a guess as `tool: message`, or None. This blocks until the model replies.

    Only a new question in plain words is sent. A follow-up gets the latest earlier guess.
    """
    text, history = question.question, question.history or []
    if is_follow_up or (history and may_follow_up(text)):
        kept = (cache.recall(turn.content) for turn in reversed(history))
        return next((guess for guess in kept if guess is not None), None) or None
    if not new_words(text) or not parse(text).is_prose:  # A greeting, or a paste.
        return None
    messages = [{"role": "system", "content": _INSTRUCTIONS}]
    for asked, example in _EXAMPLES.items():
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": example}]
    messages.append({"role": "user", "content": mask(printable(text))})
    try:
        guess = _guess_in(asyncio.run(model.complete(messages, tokens=300)))
    except NoReply as error:
        log.warning("The language model gave no guess (%s).", error)
        guess = None
    cache.keep(text, guess or "")
    return guess


def _guess_in(reply: str) -> str | None:
    if wrapped := _WRAPPING.fullmatch(reply):
        reply = "".join(wrapped.groups(""))
    if reply.rstrip(".").lower() == "none":
        return None
    if len(reply) > MAX_GUESS or not _GUESS.fullmatch(reply):
        raise NoReply("its reply is not one line of `tool: message`")
    return reply
