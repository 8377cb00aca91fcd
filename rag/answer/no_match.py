"""What to say when no record fits: what was looked for, and how to teach whyerr about it."""

import re

from index.text.words import STOP_WORDS, words
from rag.answer.draft import Draft
from rag.answer.markdown import code
from rag.answer.request import Request
from rag.parse import Message, Paste, Salience
from rag.parse.languages import is_runtime_path, library_of
from rag.retrieve import IndexView

_SAFE_NAME = re.compile(r"@?\w[\w.-]{0,80}(?:/\w[\w.-]{0,80})?", re.ASCII)
_ADD = (
    "Add a project's errors with `whyerr learn` in its folder, or ErrLookup's with `whyerr sync`."
)
_ASK_TO_ADD = "Ask whoever runs whyerr to add the project's errors."
FOREIGN_HINT = "Questions must be in English. Ask again in English, or paste the error itself."
_SMALL_TALK = {
    "hello": "Hello. Paste an error, or describe what goes wrong, and I will look for its cause "
    "and its fix.",
    "thanks": "You're welcome. Paste an error whenever you have one.",
    "noted": "Paste an error, or describe it, when you are ready.",
}
# Small words of the languages that most users who don't write English write in Latin letters.
_FOREIGN = frozenset(
    """warum ich nicht ein eine einen der das und ist wie mein meine beim fehler kann wird
    por qué que cómo como una el los las con cuando puedo está mi al se es
    pourquoi je le les une est pas mon ma avec quand ne du erreur
    não uma meu minha erro em ao perché errore il di che mio waarom niet het een
    dlaczego nie jak błąd się neden hata bir""".split()
)


def small_talk(view: IndexView, request: Request) -> Draft | None:
    """Return the reply to a greeting or thanks when no record is being discussed, else None."""
    if not request.follow_ups or (kind := request.follow_ups[-1].kind) not in _SMALL_TALK:
        return None
    draft, records = Draft(), view.snapshot.size
    draft.say("text", _SMALL_TALK[kind])
    if kind == "hello":
        draft.say("text", f"I know {records:,} error{'s' * (records != 1)}. {_add(request)}")
    return draft


def write(view: IndexView, paste: Paste, request: Request) -> Draft:
    if reply := small_talk(view, request):
        return reply
    draft, records = Draft(), view.snapshot.size
    if request.follow_ups and not paste.messages:
        draft.say("text", "I don't see an earlier error here. Paste it, or describe what happens.")
        return draft
    error = None if paste.is_prose else next(iter(paste.messages), None)
    if any(follow_up.kind == "wrong" for follow_up in request.follow_ups):
        draft.say("text", "Sorry. I have no other candidate, so I don't know this error.")
    elif request.follow_ups:
        draft.say("text", "I don't know this error, so I have nothing to add on it.")
    else:
        draft.say("text", "I don't know this error: no record matches it.")
    if error and (error.salience >= Salience.SUSPICIOUS or len(paste.messages) == 1):
        line = request.line(error.number)
        draft.say("text", f"I took line {line} for the error: {code(error.headline, 300)}.")
    if is_foreign(paste):
        draft.say("text", FOREIGN_HINT)
    draft.say("text", "You could:")
    if view.filter:
        advice = "Ask again without the filter, or check the project's name (owner/name)."
        draft.say("bullet", advice)
    if error and not all(is_runtime_path(frame.path) for frame in error.frames):
        draft.say("bullet", _teach(error, request.can_run_commands))
        return draft
    draft.say("bullet", "Paste the exact message, with its traceback or the log around it.")
    draft.say("bullet", "Name the project or tool that printed it.")
    few = f"The index holds only {records} error{'s' * (records != 1)}. " * (records < 100)
    draft.say("bullet", few + _add(request))
    return draft


def _add(request: Request) -> str:
    return _ADD if request.can_run_commands else _ASK_TO_ADD


def write_unknown_id(id_: str) -> Draft:
    """Write the same for a record that is hidden from the user as for one that isn't there."""
    draft = Draft()
    draft.say("text", f"I have no record with the id {code(id_, 80)}. It may have been removed.")
    draft.say("text", "Paste the error, or describe it, and I will look for it again.")
    return draft


def is_foreign(paste: Paste) -> bool:
    text = (paste.question or " ".join(m.text for m in paste.messages[:1]))[:1000]
    letters = [letter for letter in text if letter.isalpha()]
    if sum(letter > "\u024f" for letter in letters) > len(letters) / 4:  # Past Latin's blocks.
        return True
    said = set(words(text))
    return len(said & _FOREIGN) >= max(2, len(said & STOP_WORDS))


def _teach(error: Message, can_run_commands: bool) -> str:
    frame = next(one for one in error.frames if not is_runtime_path(one.path))
    if library := library_of(frame.path):
        language, name = library
        where = code(name, 80)
        # A name from a paste goes into a command only if it is nothing but a name.
        by_name = language.scanned_by_name and _SAFE_NAME.fullmatch(name)
        command = f"`whyerr scan {name}`" if by_name else "`whyerr learn` in your project's folder"
    else:
        where = f"{code(frame.file_name, 80)}, which looks like your own code"
        command = "`whyerr learn` in its folder"
    advice = f"Teach whyerr that project's errors: run {command}."
    return f"Its frames point to {where}. {advice if can_run_commands else _ASK_TO_ADD}"
