"""The part of `Library` with which a team keeps what it learns: fixes, votes and gaps."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from index.errors import WhyerrError
from index.handle import Index
from index.provenance import ADDED
from index.reader import Reader
from index.record import Record, TeamFix
from index.text.characters import printable, well_formed
from index.text.masking import mask
from index.writer import Writer, now
from rag.answer.markdown import one_line
from rag.model import Answer, Question
from whyerr.errors import Invalid, NotFound, ReadOnly
from whyerr.feedback.gaps import Gap, Gaps
from whyerr.feedback.subject import Subject
from whyerr.ingest.validation import Problem, to_record

MAX_FIX_CHARACTERS, MAX_NAME_CHARACTERS = 10_000, 200
MAX_RECORDS_AT_ONCE = 1000
_FAILING_FROM = 2  # Votes against a fix, which must also outnumber those for it.
_EMBEDDED_AT_ONCE = 3  # With more than these waiting, a new record takes its turn.
_NO_SUCH_FIX = "No fix has this id. A record lists its fixes, with their ids, as `teamFixes`."


@dataclass(frozen=True)
class SavedFix:
    id: str
    record_id: str
    masked_text: str | None = None  # What was saved, if that isn't what was typed.
    replaced_text: str | None = None  # After an edit.

    def as_json(self) -> dict[str, str]:
        masked = {"maskedText": self.masked_text} if self.masked_text else {}
        return {"id": self.id, "recordId": self.record_id, **masked}


@dataclass(frozen=True)
class Count:
    helpful: int = 0
    unhelpful: int = 0


@dataclass(frozen=True)
class Votes(Count):
    """Those on the record itself, and those on each of its fixes, by the fix's id."""

    fixes: dict[str, Count] = field(default_factory=dict)


@dataclass(frozen=True)
class FailingFix:
    id: str
    record_id: str
    message: str
    text: str
    author: str | None
    helpful: int
    unhelpful: int


class TeamLibrary:
    def __init__(self, index: Index) -> None:
        self.index, self.reader, self.writer = index, Reader(index), Writer(index)
        self._gaps = Gaps(index)

    def fix(
        self,
        text: str,
        *,
        about: str | None = None,
        error: str | None = None,
        repo: str | None = None,
        author: str | None = None,
        agent: bool = False,
        as_typed: bool = False,
        allowed_repos: Sequence[str] = (),
    ) -> SavedFix:
        """Keep a fix for the record `about`, or for the `error` that is pasted. It is live at once.

        An error that no record surely treats gets one of its own, in the project `repo`. Secrets
        in the text are masked, unless it is to be kept `as_typed`.
        """
        self._check_writable()
        text, author, repo = _fix_text(text), _name("author", author), _name("repo", repo)
        if bool(about) == bool(error):
            raise Invalid("Give either `about`, a record's id, or `error`, the error's text.")
        allowed = {name.lower() for name in allowed_repos}
        if allowed and repo and repo.lower() not in allowed:
            raise Invalid(f"repo: fixes are taken here only for {', '.join(allowed_repos)}.")
        if error:
            self.index.refresh()
            record = Subject(self.reader, error, allowed_repos).record(repo)
            record = self.reader.record(record.id) or record
        else:
            record = self._existing(about or "", allowed)
        masked = self.masked(text)
        for old in record.team_fixes if as_typed else []:
            if (old.text, old.author) == (masked, author):  # The writer has seen it, and objects.
                return self.edit_fix(old.id, text, at=old.at, as_typed=True)
        masked = None if as_typed else masked
        fix = TeamFix(
            id=secrets.token_hex(8),
            text=masked or text,
            author=author,
            at=now(),
            agent=agent,
            as_typed=as_typed,
        )
        id_ = self.writer.team.add_fix(record, fix)
        self._make_live()
        return SavedFix(id_, record.id, masked)

    def masked(self, text: str) -> str | None:
        """A fix's text as it would be saved, if it seems to hold a secret."""
        masked = mask(text := _fix_text(text))
        return None if masked == text else masked

    def edit_fix(
        self, id: str, text: str, *, at: str | None = None, as_typed: bool = False
    ) -> SavedFix:
        """The old text is erased, and the votes on it go too.

        Given the fix's `at` as you read it, this fails if someone has changed it since.
        """
        self._check_writable()
        id, text = well_formed(id), _fix_text(text)
        masked = None if as_typed else self.masked(text)
        if not (found := self.writer.team.edit_fix(id, masked or text, as_typed, at)):
            raise NotFound(_NO_SUCH_FIX)
        self._make_live()
        return SavedFix(id, found[0], masked, found[1].text)

    def delete_fix(self, id: str, *, at: str | None = None) -> None:
        """Erase it from the index's files. `at` is as for `edit_fix`."""
        self._check_writable()
        if not self.writer.team.delete_fix(well_formed(id), at):
            raise NotFound(_NO_SUCH_FIX)
        self._make_live()

    def draft_error(self, paste: str) -> str:
        """All that `fix` would keep of this paste. Correct it, and give it as the `error`."""
        return Subject(self.reader, paste).message

    def add_records(self, records: Sequence[Mapping[str, Any]]) -> list[str]:
        """Add all of these, or none, and return their ids. `embed` gives them their vectors."""
        self._check_writable()
        if not 0 < len(records) <= MAX_RECORDS_AT_ONCE:
            raise Invalid(f"Give between 1 and {MAX_RECORDS_AT_ONCE:,} records at a time.")
        items = [to_record(value, f"record {n}") for n, value in enumerate(records, 1)]
        if problems := [str(item) for item in items if isinstance(item, Problem)]:
            raise Invalid(printable(f"Nothing was added. {'. '.join(problems[:3])}."))
        good = [item for item in items if isinstance(item, Record)]
        self.writer.add(good, ADDED)
        self.index.refresh()
        return [record.id for record in good]

    def vote(
        self,
        record_id: str,
        helpful: bool,
        *,
        fix_id: str | None = None,
        fix_at: str | None = None,
        voter: str | None = None,
    ) -> None:
        """A `voter` counts once, and may change its mind. Only a hash of it is kept.

        Given the fix's `at` as the voter read it, this fails if its text has changed since.
        """
        self._check_writable()
        subject = self._existing(record_id).id, well_formed(fix_id or "")
        if not self.writer.team.vote(*subject, fix_at, voter or secrets.token_hex(), helpful):
            raise NotFound(_NO_SUCH_FIX)

    def votes(self, record_id: str) -> Votes:
        self.index.follow()
        record = self._existing(record_id)
        counts = {t.fix_id: Count(*t[2:]) for t in self.writer.team.tallies(record.id)}
        own = counts.get("", Count())
        fixes = {fix.id: counts.get(fix.id, Count()) for fix in record.team_fixes}
        return Votes(own.helpful, own.unhelpful, fixes)

    def failing_fixes(self) -> list[FailingFix]:
        """Those that readers mostly say didn't help, the worst first."""
        self.index.follow()
        failing = [
            FailingFix(fix.id, record.id, record.error_message, fix.text, fix.author, *tally[2:])
            for tally in self.writer.team.tallies_of_fixes()
            if tally.unhelpful >= max(_FAILING_FROM, tally.helpful + 1)
            and (record := self.reader.record(tally.record_id))
            for fix in record.team_fixes
            if fix.id == tally.fix_id
        ]
        return sorted(failing, key=lambda fix: fix.helpful - fix.unhelpful)

    def note_gaps(self, question: Question, answer: Answer) -> None:
        """Count the paste's failures that got no fix. It never fails, and waits for no writer."""
        self._gaps.note(question, answer)

    def gaps(self) -> list[Gap]:
        """The errors that were noted and still have no fix, the most frequent first."""
        return self._gaps.still_open()

    def dismiss_gap(self, message: str) -> None:
        """Erase it from the index's files. It isn't kept again for as long as a gap would last."""
        self._check_writable()
        self._gaps.wait()
        if not self.writer.team.dismiss_gap(well_formed(message).strip()):
            raise NotFound("No gap has this message. Give it as the list of gaps has it.")

    def _check_writable(self) -> None:
        if self.index.read_only:
            self.index.refresh()  # Its disk may have room again.
        if self.index.read_only:
            raise ReadOnly
        self.index.catch_up()  # What it is about may have been written on another node.

    def _existing(self, id_: str, allowed: set[str] | None = None) -> Record:
        record = self.reader.record(id_)
        if not record or (allowed and record.repo.lower() not in allowed):
            raise NotFound("No record has this id. An answer gives the id of each of its matches.")
        return record

    def _make_live(self) -> None:
        with suppress(WhyerrError):  # It is saved, and found by its words. Vectors can follow.
            few = 0 < self.reader.count_unembedded() <= _EMBEDDED_AT_ONCE
            if few and self.reader.snapshot.has_vectors and self.reader.model_is_prepared():
                sum(self.writer.embed(wait=False))
        self.index.refresh()


def _fix_text(text: str) -> str:
    if len(text) > MAX_FIX_CHARACTERS:
        raise Invalid(
            f"text: it is over the limit of {MAX_FIX_CHARACTERS:,} characters. Shorten it, and "
            "link to the rest."
        )
    if not (text := printable(text).strip()):
        raise Invalid("text: it is empty. Say what fixes the error.")
    return text


def _name(what: str, text: str | None) -> str | None:
    if text and len(text) > MAX_NAME_CHARACTERS:
        raise Invalid(f"{what}: it is over the limit of {MAX_NAME_CHARACTERS} characters.")
    return one_line(printable(text or "")) or None
