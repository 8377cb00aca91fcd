"""The part of `Library` with which a team keeps what it learns: fixes, votes and gaps."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from index.errors import WhyerrError
from index.handle import Index
from index.provenance import ADDED
from index.reader import Reader
from index.record import Reach, Record, TeamFix
from index.text.characters import printable, well_formed
from index.text.masking import mask
from index.writer import Writer, now
from rag.answer.markdown import one_line
from rag.model import Answer, Question
from whyerr.access import OWNER, Access, Right
from whyerr.errors import Invalid, NotFound, ReadOnly
from whyerr.feedback.gaps import GapCounter
from whyerr.feedback.model import (
    MAX_FIX_CHARACTERS,
    Count,
    FailingFix,
    FixDraft,
    Gap,
    SavedFix,
    Votes,
)
from whyerr.feedback.pasted_error import pasted_reach, team_record
from whyerr.feedback.reach import applies_to, check_is_telling, is_narrow, widened
from whyerr.ingest.validation import Problem, to_record

MAX_NAME_CHARACTERS = 200
MAX_RECORDS_AT_ONCE = 1000
_MIN_VOTES_AGAINST = 2  # For a fix to be failing. They must also outnumber those for it.
_EMBEDDED_AT_ONCE = 3  # With a longer backlog, a new record's vector is left for later.
_NO_SUCH_FIX = "No fix has this id. A record lists its fixes, with their ids, as `teamFixes`."


class AddedIds(list[str]):
    """The ids of the records that were added, with the number of secrets `masked` in them."""

    masked = 0


class TeamLibrary:
    """The calls on fixes, votes and gaps. A front end passes its caller's `access` to them."""

    def __init__(self, index: Index) -> None:
        self.index, self.reader, self.writer = index, Reader(index), Writer(index)
        self._gaps = GapCounter(index)

    def record(self, id: str, *, access: Access = OWNER) -> Record | None:
        self.index.poll_store()
        record = self.reader.record(id)
        return record if record and access.sees(record.repo) else None

    def record_of_fix(self, id: str, *, access: Access = OWNER) -> Record | None:
        record_id = self.writer.team.record_id_of(well_formed(id))
        return self.record(record_id, access=access) if record_id else None

    def fix(
        self,
        text: str,
        *,
        about: str | None = None,
        error: str | None = None,
        failure: int | None = None,
        passing: str | None = None,
        reach: Reach | None = None,
        widen: bool = False,
        repo: str | None = None,
        author: str | None = None,
        agent: bool = False,
        as_typed: bool = False,
        access: Access = OWNER,
    ) -> SavedFix:
        """Keep a fix for the record `about`, or for the `error` that is pasted. It is live at once.

        A pasted error gets a record of its own in the project `repo`, as `draft_fix` describes it.
        Secrets in the text are masked, unless it is to be kept `as_typed`.
        """
        self._check_writable(access)
        text, author, repo = _fix_text(text), _name("author", author), _name("repo", repo)
        if bool(about) == bool(error):
            raise Invalid("Give either `about`, a record's id, or `error`, the error's text.")
        if repo and not access.sees(repo):
            raise Invalid(f"repo: fixes are taken here only for {', '.join(access.only_repos)}.")
        if error:
            self.index.refresh()
            draft = self.draft_fix(
                error, failure=failure, passing=passing, reach=reach, widen=widen, access=access
            )
            check_is_telling(draft.reach)
            repo = repo or next(iter(access.allowed_repos()), "team")
            record = team_record(self.reader, draft.reach, repo)
        elif failure or passing or reach or widen:
            raise Invalid("A fix on a record applies to all of it. To choose, give the `error`.")
        else:
            record = self._existing(about or "", access)
        masked = self.masked(text)
        for old in record.team_fixes if as_typed else []:
            # Its author wants it unmasked. An agent rewords nothing that a person stands behind.
            if (old.text, old.author) == (masked, author) and (old.unconfirmed or not agent):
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
        closed = self._gaps.closed_by(record.reach) if record.reach else []
        id_ = self.writer.team.add_fix(record, fix, closed)
        self._make_searchable()
        return SavedFix(id_, record.id, masked, applies_to=_applies_to(record))

    def masked(self, text: str) -> str | None:
        """Return a fix's text with its secrets masked, or None if it seems to hold none."""
        masked = mask(text := _fix_text(text))
        return None if masked == text else masked

    def edit_fix(
        self, id: str, text: str, *, at: str | None = None, as_typed: bool = False
    ) -> SavedFix:
        """Replace a fix's text, and erase the old text with its votes and its confirmation.

        Given the fix's `at` as you read it, this fails if someone has changed it since.
        """
        self._check_writable()
        id, text = well_formed(id), _fix_text(text)
        masked = None if as_typed else self.masked(text)
        if not (found := self.writer.team.edit_fix(id, masked or text, as_typed, at)):
            raise NotFound(_NO_SUCH_FIX)
        self._make_searchable()
        return SavedFix(id, found[0], masked, found[1].text, _applies_to(self.record(found[0])))

    def confirm_fix(
        self, id: str, *, by: str | None = None, at: str | None = None, access: Access = OWNER
    ) -> TeamFix:
        """Vouch for an agent's fix, which then stands with people's, and return it.

        `by` is who to cite, and `at` is as for `edit_fix`. A fix keeps its first confirmation.
        """
        self._check_writable(access)
        id, by, team = well_formed(id), _name("by", by), self.writer.team
        is_seen = self.record_of_fix(id, access=access)
        if not (is_seen and (fix := team.confirm_fix(id, at, by))):
            raise NotFound(_NO_SUCH_FIX)
        if not fix.agent:
            raise Invalid("A person wrote this fix, so it needs no confirming.")
        self.index.refresh()
        return fix

    def delete_fix(self, id: str, *, at: str | None = None) -> None:
        """Erase a fix from the index's files. `at` is as for `edit_fix`."""
        self._check_writable()
        if not self.writer.team.delete_fix(well_formed(id), at):
            raise NotFound(_NO_SUCH_FIX)
        self._make_searchable()

    def draft_error(self, paste: str, *, access: Access = OWNER) -> str:
        """Return the message that `fix` would keep of a paste, to correct and pass as `error`."""
        return self.draft_fix(paste, access=access).message

    def draft_fix(
        self,
        error: str,
        *,
        failure: int | None = None,
        passing: str | None = None,
        reach: Reach | None = None,
        widen: bool = False,
        access: Access = OWNER,
    ) -> FixDraft:
        """Return what `fix` would keep of a paste's `failure`, and which errors would get the fix.

        With a draft's `reach`, `error` is its message, which may be corrected. To `widen` a fix
        is to give it for this message with any values, in any place.
        """
        kept = pasted_reach(self.reader, error, access.allowed_repos(), failure, reach, passing)
        kept = widened(kept) if widen else kept
        return FixDraft(kept.message, kept, applies_to(kept), is_narrow(kept))

    def add_records(self, records: Sequence[Mapping[str, Any]]) -> AddedIds:
        """Add all of these, or none, and return their ids. `embed` gives them their vectors."""
        self._check_writable()
        if not 0 < len(records) <= MAX_RECORDS_AT_ONCE:
            raise Invalid(f"Give between 1 and {MAX_RECORDS_AT_ONCE:,} records at a time.")
        items = [to_record(value, f"record {n}") for n, value in enumerate(records, 1)]
        if problems := [str(item) for item in items if isinstance(item, Problem)]:
            raise Invalid(printable(f"Nothing was added. {'. '.join(problems[:3])}."))
        good = [item for item in items if isinstance(item, Record)]
        changes = self.writer.add(good, ADDED)
        self.index.refresh()
        ids = AddedIds(record.id for record in good)
        ids.masked = changes["masked"]
        return ids

    def vote(
        self,
        record_id: str,
        helpful: bool,
        *,
        fix_id: str | None = None,
        fix_at: str | None = None,
        voter: str | None = None,
        access: Access = OWNER,
    ) -> None:
        """Vote on a record or a fix. A `voter`'s latest vote counts, and only its hash is kept.

        Given the fix's `at` as the voter read it, this fails if its text has changed since.
        """
        self._check_writable(access, "vote")
        target = self._existing(record_id, access).id, well_formed(fix_id or "")
        if not self.writer.team.vote(*target, fix_at, voter or secrets.token_hex(), helpful):
            raise NotFound(_NO_SUCH_FIX)

    def votes(self, record_id: str) -> Votes:
        self.index.poll_store()
        record = self._existing(record_id)
        counts = {t.fix_id: Count(*t[2:]) for t in self.writer.team.tallies(record.id)}
        own = counts.get("", Count())
        fixes = {fix.id: counts.get(fix.id, Count()) for fix in record.team_fixes}
        return Votes(own.helpful, own.unhelpful, fixes)

    def failing_fixes(self) -> list[FailingFix]:
        """Return the fixes that most voters say didn't help, the worst first."""
        self.index.poll_store()
        failing = [
            FailingFix(fix.id, record.id, record.error_message, fix.text, fix.author, *tally[2:])
            for tally in self.writer.team.tallies_of_fixes()
            if tally.unhelpful >= max(_MIN_VOTES_AGAINST, tally.helpful + 1)
            and (record := self.reader.record(tally.record_id))
            for fix in record.team_fixes
            if fix.id == tally.fix_id
        ]
        return sorted(failing, key=lambda fix: fix.helpful - fix.unhelpful)

    def note_gaps(self, question: Question, answer: Answer) -> None:
        """Count the paste's failures that got no fix. It never fails, and waits for no writer."""
        self._gaps.note(question, answer)

    def gaps(self) -> list[Gap]:
        """Return the noted errors that still have no fix, the most frequent first."""
        return self._gaps.still_open()

    def dismiss_gap(self, message: str) -> None:
        """Erase a gap from the index's files, and ignore its message for a gap's lifetime."""
        self._check_writable()
        self._gaps.wait()
        if not self.writer.team.dismiss_gap(well_formed(message).strip()):
            raise NotFound("No gap has this message. Give it as the list of gaps has it.")

    def _check_writable(self, access: Access = OWNER, right: Right = "write") -> None:
        access.require(right)
        if self.index.read_only:
            self.index.refresh()  # Its disk may have room again.
        if self.index.read_only:
            raise ReadOnly
        self.index.catch_up()  # The record may have been written on another node.

    def _existing(self, id_: str, access: Access = OWNER) -> Record:
        record = self.reader.record(id_)
        if not record or not access.sees(record.repo):
            raise NotFound("No record has this id. An answer gives the id of each of its matches.")
        return record

    def _make_searchable(self) -> None:
        with suppress(WhyerrError):  # It is saved, and found by its words. Vectors can follow.
            few = 0 < self.reader.count_unembedded() <= _EMBEDDED_AT_ONCE
            if few and self.reader.snapshot.has_vectors and self.reader.model_is_prepared():
                sum(self.writer.embed(wait=False))
        self.index.refresh()


def _applies_to(record: Record | None) -> str | None:
    return applies_to(record.reach) if record and record.reach else None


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
