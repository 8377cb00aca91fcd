"""Which error a paste is about, and which record a fix for it belongs on."""

from collections.abc import Sequence

from index.reader import Reader
from index.record import Record, derive_id
from index.text.characters import printable
from index.text.template import parse_template, short_class
from index.text.words import COMMON_WORDS, STOP_WORDS, words
from rag.engine import Engine
from rag.model import MAX_QUESTION_CHARACTERS, Answer, Failure, Question
from rag.parse import parse
from rag.parse.languages import LANGUAGES
from whyerr.errors import Invalid
from whyerr.feedback.generalising import generalise, has_placeholders

_MIN_DISTINCTIVE_IDF = 18.0  # Words with this summed idf make a message one project's own.
_GENERIC = {name.lower() for x in LANGUAGES for name in x.generic_classes if name[0].isupper()}
_UNINFORMATIVE = COMMON_WORDS | STOP_WORDS | _GENERIC | {"panic"}


def unfixed(reader: Reader, answer: Answer) -> list[Failure]:
    """Return the paste's failures for which the answer had no fix."""
    shown = answer.matches[0] if answer.matches else None

    def has_fix(record_id: str | None) -> bool:
        ids = {record_id or ""}
        if shown and shown.id == record_id:
            if shown.role == "wrapper":
                return False
            if len(answer.failures) == 1:  # Another record may explain an undocumented one.
                ids |= {citation.record_id for citation in answer.citations}
        return any(record.documented for record in map(reader.record, ids) if record)

    return [failure for failure in answer.failures if not has_fix(failure.record_id)]


class PastedError:
    """The error that a fix is for: the first of the paste's failures that has no fix yet."""

    def __init__(self, reader: Reader, paste: str, allowed_repos: Sequence[str]) -> None:
        if len(paste) > MAX_QUESTION_CHARACTERS:
            raise Invalid("error: it is over the limit of 1 MB. Send the part around the failure.")
        self._reader, self._repos, self._paste = reader, allowed_repos, printable(paste).strip()
        parsed = parse(self._paste)
        if not parsed.messages:
            raise Invalid("error: it is empty. Paste the error that the fix is for.")
        self._failure = 1
        if len(parsed.failures) > 1:
            answer = self._ask(None)
            lacking = unfixed(reader, answer)
            self._failure = answer.failures.index(lacking[0]) + 1 if lacking else 1
        root = parsed.failures[self._failure - 1].root if parsed.failures else parsed.messages[0]
        corrected = root.headline == self._paste and has_placeholders(self._paste)
        self.message = generalise(root.headline, corrected=corrected)
        self._class = root.error_class if self.message.startswith(root.error_class) else ""

    def record(self, repo: str | None) -> Record:
        """Return the record that surely is this error, else a new one with only its message."""
        if known := self._known(repo):
            return known
        if not _literal_words(self.message) - _UNINFORMATIVE:
            raise Invalid(
                f"error: `{self.message}` would match too many other errors. Give more of its "
                "wording, or name the record that the fix is about."
            )
        repo = repo or next(iter(self._repos), "team")
        fields = {"id": derive_id("team", repo.lower(), self.message), "repo": repo}
        labelled = {"errorClass": short_class(self._class)} if self._class else {}
        return Record.model_validate({**fields, "errorMessage": self.message, **labelled})

    def _known(self, repo: str | None) -> Record | None:
        answer = self._ask(repo)
        match = answer.matches[0] if answer.verdict == "answered" else None
        record = self._reader.record(match.id) if match else None
        if not match or not record or match.role != "cause":
            return None
        wrappers = [other.message for other in answer.matches if other.role == "wrapper"]
        label = {*words(self._class), "error"}
        ours = _literal_words(self.message) - label
        general = record.source in ("handbook", "manual", "team")
        if match.match_type == "exact-code" and not general:
            return record
        for wording in (record.error_message, *record.other_messages):
            theirs = _literal_words(wording) - label
            if not theirs <= ours:
                continue
            # Any word that is left sets this error apart from others that the record covers.
            if not ours.difference(theirs, *map(_literal_words, wrappers)):
                if theirs - _UNINFORMATIVE or not parse_template(wording).slots:
                    return record
            elif (
                not general and sum(map(self._reader.snapshot.idf, theirs)) >= _MIN_DISTINCTIVE_IDF
            ):
                return record
        return None

    def _ask(self, repo: str | None) -> Answer:
        question = Question(question=self._paste, repo=repo, failure=self._failure)
        return Engine(self._reader, wait_for_model=False).ask(question, self._repos)


def _literal_words(message: str) -> set[str]:
    template = parse_template(message)
    return {*template.words, *words(template.label_class)}
