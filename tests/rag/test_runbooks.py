"""A runbook is given as its authors meant it: warnings first, and only steps as steps."""

import pytest

from api.cli.terminal import print_blocks
from index.provenance import HANDBOOK
from rag.model import Question
from tests.runbooks import (
    ACQUIRER,
    CERTIFICATE,
    CLIENTS,
    NO_RESET,
    NO_RESTART,
    NO_RETRY,
    OFFSET,
    OLD,
    POSTGRES,
    TICKET,
    WEBHOOK,
    add_runbooks,
)
from tests.support import WordEncoder, record
from whyerr.library import Library
from whyerr.rendering import to_markdown, write_record

PLAIN = "vault shard 7 refused the sealed envelope"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Library.open(tmp_path_factory.mktemp("runbooks"), encoder=WordEncoder()) as library:
        everyday = [
            record(CLIENTS, "handbook/pg", id="everyday", solutions=["Restart the primary."]),
            record(PLAIN, "handbook/vault", id="vault", solutions=["A retry by hand works."]),
        ]
        library.writer.add(everyday, HANDBOOK)
        add_runbooks(library).embed()
        yield library


def chat(library, *turns):
    history = [{"role": "user", "content": turn} for turn in turns[:-1]]
    return library.ask(turns[-1], history=history)


def cited(answer, field):
    return [one.quote for one in answer.citations if one.field == field]


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_each_part_stands_apart_and_cites_its_own_field(team):
    answer = team.ask(CLIENTS)
    assert cited(answer, "solutions") == POSTGRES["solutions"]
    assert [block.number for block in answer.blocks if block.kind == "step"] == [1, 2]
    for field in ("warnings", "whatNotToDo", "verification", "rollback", "struckOut", "omitted"):
        assert cited(answer, field) == POSTGRES[field]
    assert all(quote in str(POSTGRES["notes"]) for quote in cited(answer, "notes"))
    order = [f"> {NO_RESTART}", "What not to do", "> pg_ctl restart", "What it means", "1. Stop"]
    order += ["How to verify", "Rollback", "Escalation", "Did not work", "Struck out"]
    order += ["Background", "shared/login.md"]
    assert in_order(answer.answer, *order, "Status: current. Date: 2026-09-01.")
    assert in_order(to_markdown(write_record(team.record("postgres")).blocks), *order)
    assert [(one.heading, one.text) for one in answer.warnings[:2]] == [
        ("Warning", NO_RESTART),
        ("What not to do", "Raise `max_connections`."),
    ]


def test_a_terminal_marks_each_line_of_a_warning(team, capsys):
    print_blocks(team.ask(CLIENTS).blocks)
    assert f"\n\n! Warning\n! {NO_RESTART} [2]\n" in capsys.readouterr().out


def test_alternatives_are_lists_of_their_own(team):
    order = ["Warning for Production", NO_RESET, "1. Pause", "Staging**", "2. Reset offsets"]
    order += ["Or: Production", "2. Replay", "Note: It takes an hour.", "3. Tell"]
    assert in_order(team.ask(OFFSET).answer, *order)
    # The other alternative's step is not the next one to try.
    assert cited(chat(team, OFFSET, "step 2 didn't help"), "solutions") == ["Tell #streaming."]
    assert in_order(chat(team, OFFSET, "step 2?").answer, NO_RESET, "(Staging)", "(Production)")


@pytest.mark.parametrize(
    "follow_up",
    [
        "what's step 2?",
        "next",
        "show an example",
        "what about pgbouncer?",
        "how do I fix it?",
        "shorter",
        "more",
        "I tried all of that",
    ],
)
def test_a_warning_goes_before_the_steps_of_a_follow_up(team, follow_up):
    blocks = chat(team, CLIENTS, follow_up).blocks
    assert [block.text for block in blocks[1:3]] == ["Warning", NO_RESTART]


@pytest.mark.parametrize(
    ("turns", "steps"),
    [
        (["I'm on staging"], ["Pause", "Reset"]),
        (["I'm in prod, not staging"], ["Pause", "Replay", "Tell"]),
        (["I'm on staging", "that didn't work"], ["Reset"]),
        (["I'm on staging", "that didn't work", "what next"], []),
        (["I'm on staging", "is it safe in production?", "what's step 2?"], ["Reset"]),
        (["I'm on staging", "what's step 3?"], []),
        (["I'm on staging", "show an example"], ["Reset"]),
        (["I'm on staging", "next", "sorry, production", "next"], ["Replay"]),
        (["that didn't work"], ["Reset", "Replay"]),
        (["that didn't work", "no luck in production"], ["Tell"]),
    ],
)
def test_follow_ups_keep_to_the_alternative_that_was_named(team, turns, steps):
    assert [one.split()[0] for one in cited(chat(team, OFFSET, *turns), "solutions")] == steps


def test_with_no_alternative_named_none_has_the_next_step_alone(team):
    text = chat(team, OFFSET, "next", "next").answer
    order = ["depends on", "Staging", "It has no step 3.", "(Production)", "Say which is yours"]
    assert in_order(text, *order) and "next thing to try" not in text


def test_a_step_after_the_rollback_says_which_list_it_is_of(team):
    asked = [CLIENTS, "how do I roll back?"]
    answer = chat(team, *asked, "what's step 2?")
    assert cited(answer, "rollback") == POSTGRES["rollback"] and not cited(answer, "solutions")
    assert cited(chat(team, *asked, "step 2 of the fix"), "solutions") == ["Restart pgbouncer."]
    assert "not of the rollback" in chat(team, *asked, "what next").answer


@pytest.mark.parametrize("follow_up", ["is it safe?", "what's step 2?", "next", "any example?"])
def test_what_was_not_read_is_named_in_a_follow_up(team, follow_up):
    assert chat(team, CLIENTS, follow_up).answer.count("**Not read**\n\nshared/login.md") == 1


def test_the_suggestions_are_the_parts_that_the_runbook_has(team):
    parts = ["Is it safe?", "How do I roll back?", "Who do I escalate to?"]
    assert team.ask(CLIENTS).suggestions == ["That didn't work", *parts]
    assert team.ask(PLAIN).suggestions == ["That didn't work"]


def test_a_runbook_leads_the_record_that_it_would_lend_its_warnings_to(library):
    steps = ["Count them.", "If the demand is real, raise `max_connections`."]
    words = "The pool of the warehouse has run dry, with every slot taken."
    general = record(CLIENTS, "handbook/pg", id="general", solutions=steps, documentation=words)
    library.writer.add([general], HANDBOOK)
    add_runbooks(library, POSTGRES).embed()
    asked = "warehouse pool has run dry with every slot taken"
    assert [one.id for one in library.ask(asked).matches] == ["postgres", "general"]
    assert "nothing more" in chat(library, asked, "next", "next").answer
    chosen = library.ask("how do I fix it?", about="general")
    assert cited(chosen, "solutions") == steps[:1] and "2. Left out" in chosen.answer
    assert "forbids step 2" in library.ask("show the full record", about="general").answer


def test_a_row_gets_no_other_rows_warning(team):
    for turns in ([ACQUIRER, "can I retry by hand?"], ["can I retry a payment by hand?"]):
        assert [one.text for one in chat(team, *turns).warnings] == [NO_RETRY]


@pytest.mark.parametrize(
    ("question", "is_found"),
    [
        ("is it safe to run exportctl stop on db-2?", True),
        ("can I use `exportctl`?", True),
        ("is EXPORTCTL safe in production?", True),
        ("is it safe to run exportctl purge?", False),
        ("can I stop?", False),
    ],
)
def test_a_question_on_a_runbooks_command_gets_its_warnings(team, question, is_found):
    answer = team.ask(question)
    assert (NO_RESTART in answer.answer and not cited(answer, "solutions")) == is_found


def test_a_runbooks_warning_goes_once_before_a_saved_fix(library):
    saved = add_runbooks(library).fix("Bounce it.", error=f"db: {CLIENTS}")
    answers = [
        library.ask(f"db: {CLIENTS}").answer,
        chat(library, f"db: {CLIENTS}", "any example?").answer,
        library.ask("how do I fix it?", about=saved.record_id).answer,
        library.explain([saved.record_id], "fix", "answered").answer,
    ]
    fixed = library.record(saved.record_id)
    answers.append(to_markdown(write_record(fixed, library.engine.warning_records(fixed)).blocks))
    for text in answers:
        assert text.count(NO_RESTART) == 1 and in_order(text, NO_RESTART, "Bounce it.")


def test_asides_are_cut_with_a_word_and_warnings_never(library):
    warnings = [f"Mind step {n}. " + "It matters. " * 200 + "Truly." for n in range(12)]
    notes = [{"heading": name, "text": "It is old. " * 200 + name} for name in ("Past", "Lore")]
    add_runbooks(library, POSTGRES | {"warnings": warnings, "notes": notes})
    answer = library.ask(CLIENTS)
    assert all(warning in answer.answer for warning in warnings)
    assert 'Not shown: the rest of "Past", "Lore".' in answer.answer
    whole = chat(library, CLIENTS, answer.suggestions[-1]).answer
    assert "old. Lore" in whole and "Not shown" not in whole


@pytest.mark.parametrize(
    ("question", "field"),
    [
        ("is it safe?", "warnings"),
        ("is step 2 dangerous?", "warnings"),
        ("should I restart the primary?", "warnings"),
        ("can I flush the cache?", "failedAttempts"),
        ("that didn't work, how do I roll back?", "rollback"),
        ("how do I verify?", "verification"),
        ("how do I know that it worked?", "verification"),
        ("who do I escalate to?", "escalation"),
    ],
)
def test_a_question_on_a_part_gets_that_part_and_no_step(team, question, field):
    answer = chat(team, CLIENTS, question)
    assert cited(answer, field) == POSTGRES[field] and not cited(answer, "solutions")


def test_the_rollback_is_no_answer_on_undoing_something_else(team):
    assert not cited(chat(team, CLIENTS, "and how do I undo a git commit?"), "rollback")


def test_a_record_without_a_warning_is_never_called_safe(team):
    text = chat(team, PLAIN, "is it safe?").answer
    assert "gives no warning" in text and "safe" not in text
    assert "gives no rollback" in chat(team, PLAIN, "how do I undo it?").answer
    answer = chat(team, PLAIN, "can I retry a payment by hand?")
    assert answer.matches[0].id == "vault" and cited(answer, "warnings") == [NO_RETRY]


@pytest.mark.parametrize(
    ("question", "warnings"),
    [
        ("is it ok to retry a payment by hand?", [NO_RETRY]),
        ("should I restart the postgres primary?", [NO_RESTART]),
        ("can I restart the mail relay?", []),
        ("is it safe to reset offsets in production?", [NO_RESET]),
        ("is it safe to reset offsets in staging?", []),
        ("can I refund a payment by hand?", []),
    ],
)
def test_a_first_question_gets_the_warning_that_is_about_it(team, question, warnings):
    answer = team.ask(question)
    if warnings:
        assert warnings[0] == answer.warnings[0].text and not cited(answer, "solutions")
    assert any(match.why == "warns of that" for match in answer.matches) == bool(warnings)


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("PgConnectionsHigh", "postgres"),
        ("PgConnectionsHigh is firing, what do I do?", "postgres"),
        ("[FIRING:1] PgConnectionsHigh (db-1 critical)\nsummary: 95% in use", "postgres"),
        ('Labels:\n - alertname = ConsumerLagHigh\n - severity = "page"', "kafka"),
        ("Postgres: connection exhaustion", "postgres"),
        ("ops-103", "ticket"),
        ("what's the status of OPS-103?", "ticket"),
    ],
)
def test_a_name_finds_its_record(team, question, found):
    answer = team.ask(question)
    assert (answer.verdict, answer.matches[0].id) == ("answered", found)
    assert chat(team, PLAIN, question).matches[0].id == found
    assert not team.answer(Question(question=question, repo="other/project")).matches


def test_a_pages_title_lists_its_records(team):
    assert team.ask("payments errors").candidates == ["acquirer", "settlement"]
    assert NO_RETRY in chat(team, "Payments errors", "the second one").answer


def test_a_ticket_named_in_a_log_hides_no_error(team):
    assert team.ask(f"HEAD is now at 1a2b OPS-103\n{CLIENTS}").matches[0].id == "postgres"
    assert team.ask(f"{WEBHOOK} on branch OPS-777").matches[0].id == "ticket"


@pytest.mark.parametrize(
    "message",
    [
        ACQUIRER,
        "payments: PAY-4021 acquirer timeout for merchant 8812",
        "ERROR PAY-4021: acquirer timeout for merchant 8812",
        "acquirer timeout for merchant 8812 (code PAY-4021)",
        "PAY_4021 acquirer timeout for merchant 8812",
        "PAY-21 acquirer timeout for merchant 8812",
    ],
)
def test_another_code_of_the_series_gets_no_answer(library, message):
    add_runbooks(library, {"errorMessage": message, "solutions": ["Switch."]})
    assert library.ask(message).verdict == "answered"
    for other in (message, message.replace("timeout", "declined")):
        assert not library.ask(other.replace("21", "22")).matches


def test_a_deprecated_page_says_so_first_and_yields_to_a_current_one(library):
    answer = add_runbooks(library, OLD).ask(CERTIFICATE)
    assert answer.blocks[0].text == "This page is deprecated. Date: 2026-03-01."
    assert chat(library, CERTIFICATE, "step 1?").blocks[0].text == answer.blocks[0].text
    add_runbooks(library, {"id": "new", "errorMessage": CERTIFICATE, "solutions": ["Renew it."]})
    answer = library.ask(CERTIFICATE)
    assert [(one.id, one.deprecated) for one in answer.matches] == [("new", False), ("old", True)]
    assert "(deprecated)" in answer.answer and not answer.warnings
    assert library.ask(CERTIFICATE, limit=1).matches[0].id == "new"


def test_a_ticket_without_a_fix_says_so_and_yields_to_a_fix(library):
    answer = add_runbooks(library, TICKET).ask(WEBHOOK)
    facts = ["known, with no fix yet", "OPS-103", "Closed", "Won't Do", "2026-11-04", "not steps"]
    assert in_order(answer.answer, *facts, "Maybe disable", TICKET["url"])
    assert not any(block.kind == "step" for block in answer.blocks)
    library.writer.add([record(WEBHOOK, "handbook/web", id="fix", solutions=["Sync."])], HANDBOOK)
    answer = library.ask(WEBHOOK)
    assert answer.matches[0].id == "fix" and "`OPS-103`, no fix yet" in answer.answer


def test_a_question_with_an_errors_number_gets_no_record_of_another_number(tmp_path):
    with Library.open(tmp_path, encoder=WordEncoder()) as library:
        message = "Gate error 7790: the vpn session limit is reached"
        library.add_records([{"repo": "a/b", "errorMessage": message, "solutions": ["End one."]}])
        library.embed()
        asked = "a user says that the vpn session is refused, with gate error {}"
        assert library.ask(asked.format(7790)).matches
        assert not library.ask(asked.format(7731)).matches
