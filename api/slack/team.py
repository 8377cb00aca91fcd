"""Fixes and votes from Slack."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from pydantic import BaseModel
from slack_bolt import Ack

from api.rates import check_rate
from api.runtime.background import log_failure
from api.runtime.service import Service
from api.slack import files, forms
from api.slack.blocks import Json, button, escape, fits_a_button, notice
from api.slack.forms import Draft, Preview, Target
from api.slack.incoming import attached_files, message_markdown
from api.slack.sending import Sender
from whyerr.access import Access
from whyerr.errors import Conflict, NotFound, WhyerrError
from whyerr.feedback.model import Count
from whyerr.feedback.reach import WHOLE_RECORD
from whyerr.model import Answer, Question, Record
from whyerr.rendering import one_line
from whyerr.text import printable, well_formed

_FIXES_VOTED_ON = 5  # Each takes a block of the message.


class _Vote(BaseModel):
    record: str
    fix: str | None = None
    fix_at: str = ""  # The `at` of the text that the button stands under.


class _ShownFix(BaseModel):
    id: str
    at: str  # Of the text that the button stands under.


class Team:
    def __init__(self, service: Service, sender: Sender, downloader: files.Downloader) -> None:
        self._service, self._library = service, service.library
        self._sender, self._downloader = sender, downloader
        # A write may wait behind a sync, for longer than Slack does.
        self.writers = ThreadPoolExecutor(4, "slack-write")

    def vote_buttons(self, access: Access, answer: Answer) -> dict[str | None, list[Json]]:
        """Return the buttons of each shown fix by its id, and a leading record's under None."""
        if answer.verdict != "answered" or not answer.matches or not access.allows("vote"):
            return {}
        records = {citation.n: citation.record_id for citation in answer.citations}
        fixes = {
            block.fix_id: (records[block.citation], block.fix_at or "")
            for block in answer.blocks
            if block.fix_id and block.citation
        }
        votes = [_Vote(record=record, fix=fix, fix_at=at) for fix, (record, at) in fixes.items()]
        votes, first = votes[:_FIXES_VOTED_ON], answer.matches[0]
        is_led_by_a_fix = any(block.fix_id and not block.unconfirmed for block in answer.blocks)
        if not votes or not (is_led_by_a_fix or first.source == "team"):
            votes.append(_Vote(record=first.id))
        buttons = {}
        for vote in votes:
            with suppress(WhyerrError):  # The record has just been removed.
                count, value = self._count(vote), vote.model_dump(exclude_defaults=True)
                buttons[vote.fix] = [
                    *button(f"This helped ({count.helpful})", "vote_helpful", value),
                    *button(f"This didn't ({count.unhelpful})", "vote_unhelpful", value),
                ]
        return buttons

    def fix_button(self, access: Access, answer: Answer, question: Question | None) -> list[Json]:
        if self._refusal(access):
            return []
        target = self._target(access, answer, question)
        return button("Add our fix", "add_fix", target.model_dump(exclude_none=True))

    def vote(self, body: Json, access: Access) -> None:
        self.writers.submit(lambda: self._sender.reply(body, notice(self._vote(body, access))))

    def confirm(self, body: Json, access: Access) -> None:
        self.writers.submit(lambda: self._sender.reply(body, notice(self._confirm(body, access))))

    def open_form(self, body: Json, access: Access) -> None:
        draft = Draft.model_validate_json(body["actions"][0]["value"])
        refusal, record = self._refusal(access), self._record(access, draft)
        if not refusal and draft.about and not record and draft.error is None:
            refusal = "That record is gone. Ask again."
        if refusal:
            self._sender.reply(body, notice(refusal))
        else:
            self._sender.open_view(body, forms.form(draft, record))

    def open_form_with_message(self, body: Json, access: Access, message: Json) -> None:
        words, attached = message_markdown(message), attached_files(message)
        if refusal := self._refusal(access) or _too_long(words):
            self._sender.reply(body, notice(refusal))
        elif attached:
            view: Future[Json] = Future()
            self._downloader.read(attached).add_done_callback(
                lambda read: view.set_result(_form_with(*files.as_fix(words, read.result())))
            )
            self._sender.open_view(body, forms.status("Reading what is attached…"), view)
        else:
            self._sender.open_view(body, _form_with(words))

    def submit_form(self, ack: Ack, body: Json, access: Access, seconds: float) -> None:
        """Reply with the next view if it is ready within `seconds`, and else send it later."""
        draft = forms.submitted(body["view"])
        view = self.writers.submit(self._next_view, body, access, draft)

        def show(done: Future[Json]) -> None:
            self._sender.update_view(body["view"]["id"], done.result())

        if wait([view], seconds).done:
            ack(response_action="update", view=view.result())
        else:
            # The form stays, as this server may stop before it can say more.
            waiting = forms.form(draft, self._record(access, draft), "One moment…")
            ack(response_action="update", view=waiting)
            view.add_done_callback(show)

    def _target(self, access: Access, answer: Answer, question: Question | None) -> Target:
        """Return what a fix would be for. What is too long for a button is left out."""
        first = answer.matches[0] if answer.matches else None
        known = Target(about=first.id if first else None)
        answered = (
            first if answer.verdict == "answered" and first and first.role != "wrapper" else None
        )
        if not question:  # The answer was opened by a button, which has nothing of the paste.
            return known if answered and answered.source == "team" and _fits(known) else Target()
        if answered and not (answer.failures or answered.matched_text) and _fits(known):
            return known  # The question was in plain words.
        shown = (n for n, one in enumerate(answer.failures, 1) if one.record_id == known.about)
        with suppress(WhyerrError):
            failure = next(shown, None) if answered else None
            draft = self._library.draft_fix(question.question, failure=failure, access=access)
            own = Target(error=draft.message, reach=draft.reach, repo=question.repo)
            return next(
                filter(_fits, [own.model_copy(update={"about": known.about}), own]), Target()
            )
        return Target()

    def _refusal(self, access: Access) -> str | None:
        if denial := access.denial("write"):
            return str(denial)
        if not self._service.settings.slack_bot_token:
            return "whyerr can't open its form. Ask whoever runs it to set SLACK_BOT_TOKEN."
        return None

    def _next_view(self, body: Json, access: Access, draft: Draft) -> Json:
        """Save the fix and confirm it, or return the form again with all that was typed."""
        problem, preview = "", None
        try:
            if refusal := self._refusal(access):
                raise WhyerrError(refusal)
            check_rate(self._service, "write", user_id(body))
            if draft.about is None and draft.error is None:
                draft = draft.model_copy(update=dict(self._pasted_target(access, draft.paste)))
                preview = self._preview(access, draft)
            else:
                preview = self._preview(access, draft)
                if not preview or preview.digest(draft) == draft.previewed:
                    return self._save(body, access, draft, preview)
        except NotFound:
            draft = draft.model_copy(update={"about": None, "whole_record": False})
            problem = "That record is gone. Give the error that the fix is for."
        except WhyerrError as error:
            problem = str(error)
        except Exception as error:
            log_failure("saving a fix from Slack", error)
            problem = "whyerr failed on that. Its log says where."
        note = problem and f"Not saved. {problem}"
        return forms.form(draft, self._record(access, draft), note, preview)

    def _preview(self, access: Access, draft: Draft) -> Preview | None:
        """Return the texts that saving would change, or None if it would change none."""
        typed = kept = "" if draft.whole_record else one_line(draft.error or "")
        if typed:
            kept = self._library.draft_fix(
                draft.error or "", reach=draft.reach, access=access
            ).message
            kept = kept.strip("… ") if kept.strip("… ") == typed else kept  # It was only shortened.
        preview = Preview(self._library.masked(draft.fix), None if kept == typed else kept)
        return preview if any(preview) else None

    def _pasted_target(self, access: Access, paste: str) -> Target:
        if not printable(paste).strip():
            raise WhyerrError("Paste the error that the fix is for.")
        question = Question(question=printable(paste))
        # Not through the queue, which could send it to a language model, and count it as a gap.
        answer = self._library.answer(question, access.allowed_repos())
        if (target := self._target(access, answer, question)) == Target():
            raise WhyerrError("Slack's form can't hold that error. Add the fix on whyerr's page.")
        return target

    def _save(self, body: Json, access: Access, draft: Draft, preview: Preview | None) -> Json:
        is_known = draft.error is None or draft.whole_record
        saved = self._library.fix(
            draft.fix,
            about=draft.about if is_known else None,
            error=None if is_known else draft.error,
            reach=None if is_known else draft.reach,
            widen=draft.widen and not is_known,
            repo=None if is_known else draft.repo,
            as_typed=draft.as_typed and bool(preview and preview.fix),
            author=_user_name(body),
            access=access,
        )
        self._service.shared.note_write()
        where = escape(saved.record_id.replace("`", ""), 300)
        applies = saved.applies_to or WHOLE_RECORD
        return forms.status(f"Saved, on record `{where}`, for all readers.", applies)

    def _confirm(self, body: Json, access: Access) -> str:
        if not access.allows("write"):
            return f"Not confirmed. {access.denial('write')}"
        try:
            shown = _ShownFix.model_validate_json(body["actions"][0]["value"])
            check_rate(self._service, "write", user_id(body))
            self._library.confirm_fix(shown.id, by=_user_name(body), at=shown.at, access=access)
        except Conflict:
            return "Not confirmed: someone has changed that fix. Ask again, and read it anew."
        except NotFound:
            return "Not confirmed: that fix is gone. Ask again."
        except WhyerrError as error:
            return escape(f"Not confirmed. {error}")
        except Exception as error:
            log_failure("confirming a fix from Slack", error)
            return "whyerr failed on that. Its log says where."
        self._service.shared.note_write()
        return "Confirmed. It now comes first, with your team's fixes, for all readers."

    def _vote(self, body: Json, access: Access) -> str:
        try:
            vote = _Vote.model_validate_json(body["actions"][0]["value"])
            if not self._library.record(vote.record, access=access):
                return "That record is gone. Ask again."
            check_rate(self._service, "vote", user_id(body))
            helpful = body["actions"][0]["action_id"] == "vote_helpful"
            voter = f"slack:{user_id(body)}"
            self._library.vote(
                vote.record,
                helpful,
                fix_id=vote.fix,
                fix_at=vote.fix_at,
                voter=voter,
                access=access,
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

    def _record(self, access: Access, draft: Draft) -> Record | None:
        return self._library.record(draft.about, access=access) if draft.about else None


def confirm_buttons(access: Access, answer: Answer) -> dict[str, list[Json]]:
    """Return a writer's button for each unconfirmed fix, by the fix's id."""
    return {
        block.fix_id: button("Confirm", "confirm_fix", {"id": block.fix_id, "at": block.fix_at})
        for block in answer.blocks
        if block.fix_id and block.unconfirmed and access.allows("write")
    }


def _fits(target: Target) -> bool:
    return fits_a_button(target.model_dump(exclude_none=True))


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


def _user_name(body: Json) -> str:
    return str(body["user"].get("username") or body["user"].get("name") or user_id(body))


def user_id(body: Json) -> str:
    return str(body.get("user_id") or (body.get("user") or {}).get("id"))
