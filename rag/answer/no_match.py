"""What to say when no record fits: what the paste itself shows, and what to do next."""

import re

from index.text.words import STOP_WORDS, words
from rag.answer.draft import Draft
from rag.answer.markdown import code, to_markdown
from rag.answer.request import Request
from rag.answer.search_words import continuation, search_words
from rag.parse import Finding, Frame, Message, Paste
from rag.parse.languages import is_runtime_path, library_of
from rag.rank.vagueness import is_vague
from rag.retrieve import IndexView

_MAX_WORDS = 60  # A longer reply goes unread.
_WORDS_OF_THE_LINE = 14
_FEW_RECORDS = 100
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
    if request.compared and not paste.messages:
        draft.say("text", "The passing log has every line that this one failed with.")
        draft.say("text", "So this run stopped without a word, at its last line, or both failed.")
        return draft
    if not paste.messages and not paste.is_prose:
        draft.say(
            "text", "I see no failure: this run passed. Paste a failed one, or the error alone."
        )
        return draft
    if paste.finding and all(follow_up.kind == "explain" for follow_up in request.follow_ups):
        _add_to_finding(draft, paste, paste.finding, request)
        return draft
    if any(follow_up.kind == "wrong" for follow_up in request.follow_ups):
        draft.say("text", "Sorry. I have no other candidate, so I don't know this error.")
    elif request.follow_ups:
        draft.say("text", "I don't know this error, so I have nothing to add on it.")
    elif is_vague(paste):
        tool = "." if paste.printer.name else ", or name the tool and what it says."
        draft.say("text", f"That could be many errors. Paste the output{tool}")
        return draft
    else:
        draft.say("text", "I don't know this error.")
    if is_foreign(paste):
        draft.say("text", FOREIGN_HINT)
    if view.filter:
        draft.say("text", "Ask again without the filter, or check the project's name (owner/name).")
    hint = _add(request)
    if paste.is_prose or not paste.messages:
        draft.say("text", "Paste the exact message, with its traceback or the log around it.")
    elif paste.messages[0].is_summary:
        draft.say("text", "This only says that a step failed. Paste the output above it.")
        return draft
    else:
        _describe(draft, paste, request)
        hint = (request.can_run_commands and _teach(paste.messages[0])) or hint
    few = f"The index holds only {records} error{'s' * (records != 1)}. "
    hint = few * (records < _FEW_RECORDS) + hint
    if len(f"{to_markdown(draft.blocks)} {hint}".split()) < _MAX_WORDS:
        draft.say("text", hint)
    return draft


def _add_to_finding(draft: Draft, paste: Paste, finding: Finding, request: Request) -> None:
    """The log's own lines stand above this. For an assertion or a diff, they say it all."""
    if finding.kind in ("assertion", "format") or not finding.is_plain:
        return
    error = paste.messages[0]
    draft.say("text", "I don't know this error.")
    if wanted := search_words(error, _tool(paste)):
        draft.say("bullet", f"Search for: {code(wanted)}")
    if request.can_run_commands and (hint := _teach(error)):
        draft.say("text", hint)


def _tool(paste: Paste) -> str:
    frames = paste.messages[0].frames
    library = library_of(frames[0].path) if frames else None
    return library[1] if library else paste.printer.name


def _describe(draft: Draft, paste: Paste, request: Request) -> None:
    """Say what can be read off the paste itself: the tool, the line, the frame, the words."""
    error = paste.messages[0]
    if tool := _tool(paste):
        platform = f" on {paste.printer.platform}" * (paste.printer.platform not in ("", "Linux"))
        draft.say("bullet", f"Tool: {code(tool, 60)}{platform}")
    said = [*error.headline.split(), *continuation(error).split()]
    line = " ".join(said[:_WORDS_OF_THE_LINE]) + "…" * (len(said) > _WORDS_OF_THE_LINE)
    draft.say("bullet", f"Line {request.line(error.number)}: {code(line, 300)}")
    frames = (frame for m in paste.messages if m.chain == error.chain for frame in m.frames)
    if own := next(filter(_is_the_users, frames), None):
        place = "/".join(own.path.split("/")[-2:]) + f":{own.line}" * bool(own.line)
        draft.say("bullet", f"Your code: {code(place, 120)}")
    if wanted := search_words(error, tool):
        draft.say("bullet", f"Search for: {code(wanted)}")


def _teach(error: Message) -> str:
    """Return how to add the errors of the code that raised this one, or "" without a frame."""
    if not (frame := next((one for one in error.frames if not is_runtime_path(one.path)), None)):
        return ""
    library = library_of(frame.path)
    # A name from a paste goes into a command only if it is nothing but a name.
    if library and library[0].scanned_by_name and _SAFE_NAME.fullmatch(library[1]):
        return f"To teach me its errors, run `whyerr scan {library[1]}`."
    return "To teach me your project's errors, run `whyerr learn` in its folder."


def _is_the_users(frame: Frame) -> bool:
    is_a_file = not frame.path.startswith("<")
    return is_a_file and not is_runtime_path(frame.path) and not library_of(frame.path)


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
