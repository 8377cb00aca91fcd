"""Let a language model guess the message behind a question in plain words."""

import asyncio
import logging
import re

from api.chat.completion import NoReply, complete
from api.runtime.shared import Shared
from api.settings import Settings
from whyerr.model import MAX_GUESS, Question
from whyerr.pastes import may_follow_up, new_words, parse
from whyerr.secrets import mask
from whyerr.text import printable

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


class Guesser:
    def __init__(self, settings: Settings, shared: Shared) -> None:
        # A follow-up asks its first question again, and must find the same record on any worker.
        self._settings, self._shared = settings, shared

    def guess(self, question: Question, *, goes_on: bool) -> str | None:
        """Only a new question in plain words is sent. One that `goes_on` gets the last guess."""
        text, history = question.question, question.history or []
        if goes_on or (history and may_follow_up(text)):
            kept = (self._shared.recall(turn.content) for turn in reversed(history))
            return next((guess for guess in kept if guess is not None), None) or None
        if not new_words(text) or not parse(text).is_prose:  # A greeting, or a paste.
            return None
        guess = guess_message(self._settings, text)
        self._shared.keep(text, guess or "")
        return guess


def guess_message(settings: Settings, question: str) -> str | None:
    """As `tool: message`. It waits for the model, so it is for a thread of its own."""
    messages = [{"role": "system", "content": _INSTRUCTIONS}]
    for asked, guess in _EXAMPLES.items():
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": guess}]
    messages.append({"role": "user", "content": mask(printable(question))})
    try:
        return _guess_in(asyncio.run(complete(settings, messages, tokens=300)))
    except NoReply as error:
        log.warning("The language model gave no guess (%s).", error)
        return None


def _guess_in(reply: str) -> str | None:
    if wrapped := _WRAPPING.fullmatch(reply):
        reply = "".join(wrapped.groups(""))
    if reply.rstrip(".").lower() == "none":
        return None
    if len(reply) > MAX_GUESS or not _GUESS.fullmatch(reply):
        raise NoReply("its reply is not one line of `tool: message`")
    return reply
