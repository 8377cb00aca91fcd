"""Which error a paste is about, and the record that holds a fix for it."""

from collections.abc import Callable, Sequence

from index.reader import Reader
from index.record import REACH_KEY, Reach, Record, derive_id
from index.text.characters import printable
from index.text.template import parse_template, short_class
from rag.engine import Engine
from rag.model import MAX_QUESTION_CHARACTERS, Answer, Failure, Question
from rag.parse import Message, Paste, parse
from rag.parse.condensing import fitted
from rag.rank.decision import ANSWER_FROM
from rag.rank.patterns import occurs
from rag.rank.places import line_of
from whyerr.errors import Invalid
from whyerr.feedback.generalising import has_placeholders
from whyerr.feedback.reach import corrected, reach_of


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


def pasted_reach(
    reader: Reader,
    text: str,
    repos: Sequence[str],
    failure: int | None,
    draft: Reach | None,
    passing: str | None,
) -> Reach:
    """Return the reach of a fix for a paste's `failure`.

    Without one, that is the failure which ended the run, or else the first that has no fix yet.
    Given a `draft`, one line is that draft's message as its writer has corrected it.
    """
    if len(passing or "") > MAX_QUESTION_CHARACTERS:
        raise Invalid("passing: it is over the limit of 1 MB. Send the part for the failed step.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise Invalid("error: it is over the limit of 1 MB. Send the part around the failure.")
    text = printable(text).strip()
    if draft and text == draft.message:
        return corrected(draft, text)
    paste = parse(fitted(text).text, passing or "")
    if not paste.messages:
        what = "it shows no failure" if text else "it is empty"
        raise Invalid(f"error: {what}. Paste the error that the fix is for.")
    if draft and "\n" not in text:
        return corrected(draft, line_of(paste.messages[0]))

    def ask(number: int | None) -> Answer:
        question = Question(question=text, failure=number, passing=passing)
        return Engine(reader, wait_for_model=False).ask(question, repos)

    if failure is None and paste.culprit is not None:
        failure = paste.culprit + 1
    elif failure is None and len(paste.failures) > 1:
        lacking = unfixed(reader, answer := ask(None))
        failure = answer.failures.index(lacking[0]) + 1 if lacking else 1
    if failure is not None and not 0 < failure <= max(len(paste.failures), 1):
        raise Invalid("failure: the paste has no such one. They count from 1.")
    root = paste.messages[0]
    if paste.failures:
        chosen = paste.failures[(failure or 1) - 1]
        root, paste = chosen.root, chosen.paste
    typed = root.headline == text and has_placeholders(text)
    explained = _explained(reader, root, paste, lambda: ask(failure))
    return reach_of(root, paste, typed=typed, explained=explained)


def _explained(
    reader: Reader, root: Message, paste: Paste, ask: Callable[[], Answer]
) -> Message | None:
    """Return another line that the error's record knows. A tool's last word is often the same."""
    if root.error_class or root.frames or len(paste.messages) < 2:
        return None
    known = next((one for one in ask().matches if one.source != "team"), None)
    if not known or known.score < ANSWER_FROM or not (record := reader.record(known.id)):
        return None
    wordings = [parse_template(one).text for one in (record.error_message, *record.other_messages)]
    others = (one for one in paste.messages if line_of(one) != line_of(root))
    return next((x for x in others if any(occurs(one, line_of(x)) for one in wordings)), None)


def team_record(reader: Reader, reach: Reach, repo: str) -> Record:
    """Return the record for the fixes with this reach, which the index may not have yet."""
    ties = [] if reach == Reach(message=reach.message) else [reach.model_dump_json()]
    id_ = derive_id("team", repo.lower(), reach.message, *ties)
    # A record with this id may be another project's, or have older fixes that keep their reach.
    while (taken := reader.record(id_)) and (taken.reach, taken.repo.lower()) != (
        reach,
        repo.lower(),
    ):
        id_ = derive_id(id_)
    fields = {"id": id_, "repo": repo, "errorMessage": reach.message}
    name = next((one.error_class for one in parse(reach.message).messages), "")
    labelled = {"errorClass": short_class(name)} if name and reach.message.startswith(name) else {}
    kept = {REACH_KEY: reach.model_dump(exclude_defaults=True)}
    return taken or Record.model_validate(fields | labelled | kept)
