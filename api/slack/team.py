"""Fixes and votes from Slack."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from pydantic import BaseModel
from slack_bolt import Ack

from api.http.access import Access
from api.runtime.background import log_failure
from api.runtime.service import Service
from api.slack import files, forms
from api.slack.blocks import Json, button, escape, fits_a_button, notice
from api.slack.forms import Draft, Preview, Subject
from api.slack.incoming import attached_files, message_markdown
from api.slack.sending import Sender
from whyerr.errors import Conflict, NotFound, WhyerrError
from whyerr.feedback.team import Count
from whyerr.model import Answer, Question, Record
from whyerr.rendering import one_line
from whyerr.text import printable, well_formed

_FIXES_VOTED_ON = 5  # Each takes a block of the message.


class _Vote(BaseModel):
    record: str
    fix: str | None = None
    fix_at: str = ""  # Of the text that the button stands under.


class Team:
    def __init__(
        self, service: Service, sender: Sender, reader: files.Reader, repos: Sequence[str]
    ) -> None:
        self._service, self._sender, self._reader, self._repos = service, sender, reader, repos
        self._library, self._settings = service.library, service.settings
        self._rates = Access(service.settings, service.shared)
        # A write may wait behind a sync, for longer than Slack does.
        self.writers = ThreadPoolExecutor(4, "slack-write")

    def vote_buttons(self, answer: Answer) -> dict[str | None, list[Json]]:
        """By the id of each fix that is shown; or, under None, for the record."""
        if (
            answer.verdict != "answered"
            or not answer.matches
            or self._service.library.index.read_only
        ):
            return {}
        records = {citation.n: citation.record_id for citation in answer.citations}
        fixes = {
            block.fix_id: (records[block.citation], block.fix_at or "")
            for block in answer.blocks
            if block.fix_id and block.citation
        }
        votes = [_Vote(record=record, fix=fix, fix_at=at) for fix, (record, at) in fixes.items()]
        buttons = {}
        for vote in votes[:_FIXES_VOTED_ON] or [_Vote(record=answer.matches[0].id)]:
            with suppress(WhyerrError):  # The record has just been removed.
                count, value = self._count(vote), vote.model_dump(exclude_defaults=True)
                buttons[vote.fix] = [
                    *button(f"This helped ({count.helpful})", "vote_helpful", value),
                    *button(f"This didn't ({count.unhelpful})", "vote_unhelpful", value),
                ]
        return buttons

    def fix_button(self, body: Json, answer: Answer, question: Question | None) -> list[Json]:
        subject = None if self._refusal(body) else self._subject(answer, question)
        value = subject and subject.model_dump(exclude_none=True)
        return button("Add our fix", "add_fix", value) if value else []

    def vote(self, body: Json, action: Json) -> None:
        self.writers.submit(lambda: self._sender.reply(body, notice(self._vote(body, action))))

    def open_form(self, body: Json, action: Json) -> None:
        draft = Draft.model_validate_json(action["value"])
        refusal, record = self._refusal(body), self._visible(draft.about)
        if not refusal and not record and draft.error is None:
            refusal = "That record is gone. Ask again."
        if refusal:
            self._sender.reply(body, notice(refusal))
        else:
            self._sender.open_view(body, forms.form(draft, record))

    def open_form_with_message(self, body: Json, message: Json) -> None:
        words, attached = message_markdown(message), attached_files(message)
        if refusal := self._refusal(body) or _too_long(words):
            self._sender.reply(body, notice(refusal))
        elif attached:
            view: Future[Json] = Future()
            self._reader.read(attached).add_done_callback(
                lambda read: view.set_result(_form_with(*files.as_fix(words, read.result())))
            )
            self._sender.open_view(body, forms.status("Reading what is attached…"), view)
        else:
            self._sender.open_view(body, _form_with(words))

    def submit_form(self, ack: Ack, body: Json, draft: Draft, seconds: float) -> None:
        """The next view comes in the reply if it is ready within `seconds`."""
        view = self.writers.submit(self._next_view, body, draft)

        def show(done: Future[Json]) -> None:
            self._sender.update_view(body["view"]["id"], done.result())

        if wait([view], seconds).done:
            ack(response_action="update", view=view.result())
        else:
            # The form stays, as this server may stop before it can say more.
            waiting = forms.form(draft, self._visible(draft.about), "One moment…")
            ack(response_action="update", view=waiting)
            view.add_done_callback(show)

    def _subject(self, answer: Answer, question: Question | None) -> Subject:
        """It fits a button, and so a form. A record whose id doesn't is found by its error."""
        first = answer.matches[0] if answer.matches else None
        known = Subject(about=first.id if first else None)
        if answer.verdict == "answered" and first and first.role != "wrapper" and _fits(known):
            return known
        if question:
            with suppress(WhyerrError):
                error = self._library.draft_error(question.question)
                subject = Subject(about=known.about, error=error, repo=question.repo)
                return subject if _fits(subject) else Subject(error=error, repo=question.repo)
        return Subject()

    def _refusal(self, body: Json) -> str | None:
        writers = self._settings.slack_writer
        if self._service.library.index.read_only:
            return "This whyerr is read-only, so it takes no fixes."
        if "*" not in writers and _user(body) not in writers:
            return "You may not add fixes. Ask whoever runs whyerr to name you with --slack-writer."
        if not self._settings.slack_bot_token:
            return "whyerr can't open its form. Ask whoever runs it to set SLACK_BOT_TOKEN."
        return None

    def _next_view(self, body: Json, draft: Draft) -> Json:
        """Until it is saved, that is the form again, so that what was written isn't lost."""
        problem, preview = "", None
        try:
            if refusal := self._refusal(body):
                raise WhyerrError(refusal)
            self._count_towards_rate("writes", body)
            if draft.about is None and draft.error is None:
                draft = draft.model_copy(update=dict(self._pasted_subject(draft.paste)))
                preview = self._preview(draft)
            else:
                preview = self._preview(draft)
                if not preview or preview.digest(draft) == draft.previewed:
                    return self._save(body, draft, preview)
        except NotFound:
            draft = draft.model_copy(update={"about": None, "nearest": False})
            problem = "That record is gone. Give the error that the fix is for."
        except WhyerrError as error:
            problem = str(error)
        except Exception as error:
            log_failure("saving a fix from Slack", error)
            problem = "whyerr failed on that. Its log says where."
        note = problem and f"Not saved. {problem}"
        return forms.form(draft, self._visible(draft.about), note, preview)

    def _preview(self, draft: Draft) -> Preview | None:
        """None if all of it would be saved as it was typed."""
        typed = "" if draft.nearest else one_line(draft.error or "")
        kept = typed and self._library.draft_error(draft.error or "")
        preview = Preview(self._library.masked(draft.fix), None if kept == typed else kept)
        return preview if any(preview) else None

    def _pasted_subject(self, paste: str) -> Subject:
        if not printable(paste).strip():
            raise WhyerrError("Paste the error that the fix is for.")
        question = Question(question=printable(paste))
        # Not through the queue, which could send it to a language model, and count it as a gap.
        return self._subject(self._library.answer(question, self._repos), question)

    def _save(self, body: Json, draft: Draft, preview: Preview | None) -> Json:
        is_known = draft.error is None or draft.nearest
        saved = self._library.fix(
            draft.fix,
            about=draft.about if is_known else None,
            error=None if is_known else draft.error,
            repo=None if is_known else draft.repo,
            as_typed=draft.as_typed and bool(preview and preview.fix),
            author=body["user"].get("username") or body["user"].get("name") or _user(body),
            allowed_repos=self._repos,
        )
        self._service.shared.note_write()
        where = escape(saved.record_id.replace("`", ""), 300)
        return forms.status(
            f"Saved, on record `{where}`. It now leads the answer, for all readers."
        )

    def _vote(self, body: Json, action: Json) -> str:
        try:
            vote = _Vote.model_validate_json(action["value"])
            if not self._visible(vote.record):
                return "That record is gone. Ask again."
            self._count_towards_rate("votes", body)
            helpful = action["action_id"] == "vote_helpful"
            voter = f"slack:{_user(body)}"
            self._library.vote(
                vote.record, helpful, fix_id=vote.fix, fix_at=vote.fix_at, voter=voter
            )
            count = self._count(vote)
        except (Conflict, NotFound):
            return "Not counted: that answer may not show the fix as it is now. Ask again."
        except WhyerrError as error:
            return escape(str(error))
        except Exception as error:
            log_failure("counting a vote from Slack", error)
            return "whyerr failed on that. Its log says where."
        return (
            f"Counted. {count.helpful} found that it helped, and {count.unhelpful} that it didn't."
        )

    def _count(self, vote: _Vote) -> Count:
        votes = self._library.votes(vote.record)
        return votes.fixes.get(vote.fix, Count()) if vote.fix else votes

    def _count_towards_rate(self, kind: str, body: Json) -> None:
        if refusal := self._rates.count(kind, _user(body)):
            raise WhyerrError(refusal[1])

    def _visible(self, id_: str | None) -> Record | None:
        record = self._library.record(id_) if id_ else None
        if record and self._repos and record.repo.lower() not in map(str.lower, self._repos):
            return None
        return record


def _fits(subject: Subject) -> bool:
    return fits_a_button(subject.model_dump(exclude_none=True))


def _too_long(text: str) -> str | None:
    if len(text) <= forms.MAX_INPUT:
        return None
    return (
        f"That message is over the {forms.MAX_INPUT:,} characters that Slack's form holds. "
        "Save a shorter one, or add it on whyerr's page."
    )


def _form_with(text: str, note: str = "") -> Json:
    if refusal := _too_long(text):
        return forms.status(refusal)
    return forms.form(Draft(fix=well_formed(text)), None, note)


def _user(body: Json) -> str:
    return str(body.get("user_id") or (body.get("user") or {}).get("id"))
