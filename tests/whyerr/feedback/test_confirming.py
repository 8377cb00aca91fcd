"""An agent's fix, before and after a person confirms it."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from api.cli import cli
from index.provenance import ADDED
from tests.support import WordEncoder, both_stores, record, write_lines
from tests.whyerr.feedback.test_writing import client_of, key
from whyerr import Library, WhyerrError
from whyerr.access import OWNER, agent_access
from whyerr.rendering import write_record

MESSAGE = "replica 7 is lagging behind the primary ledger"
PASTE = f"ERROR {MESSAGE}"
STEP, AGENTS, PERSONS = "Drain the replica.", "Restart the primary.", "Page the owner."
RUNBOOK = f"# Replica lag\n## Symptom\n```\n{MESSAGE}\n```\n## Fix\n1. {STEP}\n2. Resync it.\n"


@pytest.fixture
def runbook(library, tmp_path):
    (file := tmp_path / "lag.md").write_text(RUNBOOK)
    library.add(file, repo="acme/shop")
    return library.ask(PASTE).matches[0].id


def advice(blocks):
    return [block.text for block in blocks if block.text in (STEP, AGENTS, PERSONS)]


def stored(library, saved):
    return next(fix for fix in library.record(saved.record_id).team_fixes if fix.id == saved.id)


@pytest.mark.parametrize("paste", [PASTE, MESSAGE, None])
def test_it_follows_the_runbook_until_it_is_confirmed(library, runbook, paste):
    saved = library.fix(AGENTS, error=paste, about=None if paste else runbook, agent=True)
    answer = library.ask(paste or PASTE, limit=1)
    assert answer.matches[0].id == runbook and advice(answer.blocks) == [STEP, AGENTS]
    heading, _, byline = (block.text for block in answer.blocks if block.unconfirmed)
    assert heading.startswith("Unconfirmed") and saved.id in byline
    history = [{"role": "user", "content": paste or PASTE}]
    assert advice(library.ask("do I drain it?", history=history).blocks) == [STEP, AGENTS]
    assert "Resync it." in library.ask("that didn't work", history=history).answer
    shared = library.explain([saved.record_id], "cause", "answered")
    assert advice(shared.blocks) == [STEP, AGENTS]
    assert advice(write_record(library.record(runbook)).blocks) == [STEP, AGENTS][: 1 + (not paste)]

    library.confirm_fix(saved.id, by="ops")
    answer = library.ask(paste or PASTE, limit=1)
    assert advice(answer.blocks) == [AGENTS, STEP]
    assert "Confirmed by `ops`" in answer.answer and "Unconfirmed" not in answer.answer


def test_it_stands_alone_or_after_a_persons_fix(library):
    library.fix(AGENTS, error=PASTE, agent=True)
    answer = library.ask(PASTE)
    assert (answer.verdict, advice(answer.blocks)) == ("answered", [AGENTS])
    assert "Nothing more" not in answer.answer and "your team" not in answer.answer.lower()
    cited = answer.model_dump()["citations"]  # MCP gives these without the blocks.
    assert [one["quote"] for one in cited if one.get("unconfirmed")] == [AGENTS]
    persons = library.fix(PERSONS, error=PASTE, repo="acme/shop")
    library.fix("Or wait.", error=PASTE, agent=True)
    answer = library.ask(PASTE)
    assert answer.matches[0].id == persons.record_id and advice(answer.blocks) == [PERSONS, AGENTS]


def test_it_takes_the_lead_from_no_other_failure_of_a_log(library, runbook):
    other = "ERROR flange 7 came loose in the hopper"
    library.fix(AGENTS, error=other, agent=True)
    answer = library.ask(f"##[group]Run one\n{other}\n##[group]Run two\n{PASTE}")
    assert [one.verdict for one in answer.failures] == ["answered"] * 2
    assert answer.matches[0].id == runbook


def test_no_number_of_fixes_crowds_out_the_runbook(library, runbook):
    for n in range(8):
        library.fix(f"Try {n}.", error=PASTE, repo=f"acme/shop{n}")
    library.fix(AGENTS, error=PASTE, agent=True)
    assert advice(library.ask(PASTE).blocks) == [STEP, AGENTS]


def test_a_runbook_for_the_wrapper_stays_beside_a_fix_for_its_cause(library, runbook):
    paste = (
        f"com.acme.SyncException: {MESSAGE}\n\tat com.acme.Sync.run(Sync.java:3)\n"
        "Caused by: com.acme.FlangeException: flange came loose in the hopper\n"
        "\tat com.acme.Flange.turn(Flange.java:9)"
    )
    assert advice(library.ask(paste).blocks) == [STEP]
    library.fix(PERSONS, error=paste)
    assert advice(library.ask(paste).blocks) == [PERSONS, STEP]


@both_stores
def test_a_confirmation_is_for_one_text_and_is_kept(library, tmp_path):
    saved = library.fix(AGENTS, error=PASTE, agent=True)
    library.vote(saved.record_id, True, fix_id=saved.id)
    before = write_lines(tmp_path / "before.jsonl", map(json.loads, library.reader.export()))
    assert "confirmed" not in before.read_text()
    confirmed = library.confirm_fix(saved.id, by="ops", at=stored(library, saved).at)
    assert library.confirm_fix(saved.id, by="dev") == confirmed == stored(library, saved)
    assert confirmed.confirmed_by == "ops"
    assert library.votes(saved.record_id).fixes[saved.id].helpful == 1

    after = write_lines(tmp_path / "after.jsonl", map(json.loads, library.reader.export()))
    library.writer.back_up(tmp_path / "backup")
    added = Library.open(tmp_path / "added", encoder=WordEncoder())
    added.add(after)
    added.add(before)
    for copy in (added, Library.open(tmp_path / "backup", read_only=True)):
        assert stored(copy, saved) == confirmed

    library.edit_fix(saved.id, "Restart the replica.")
    with pytest.raises(WhyerrError, match="changed this fix"):
        library.confirm_fix(saved.id, at=confirmed.at)
    library.add(after)
    assert stored(library, saved).unconfirmed


def test_only_a_person_who_may_write_there_confirms(library):
    library.writer.add([record(MESSAGE, id="lag")], ADDED)
    text = "Log in with password=hunter2x9"
    saved = library.fix(text, about="lag", agent=True)
    assert library.fix(text, about="lag", agent=True).id == saved.id
    for access in (agent_access(allow_fixes=False), replace(OWNER, only_repos=("acme/web",))):
        with pytest.raises(WhyerrError):
            library.confirm_fix(saved.id, access=access)
    assert stored(library, saved).unconfirmed

    assert library.fix(text, about="lag").id == saved.id
    confirmed = stored(library, saved)
    unmasked = library.fix(text, about="lag", agent=True, as_typed=True)
    assert stored(library, unmasked).unconfirmed and not confirmed.unconfirmed
    assert stored(library, saved) == confirmed


def test_confirming_shows_the_runbooks_warnings_with_the_fix(library, index):
    library.writer.add([record(MESSAGE, id="lag", warnings=["Never restart it."])], ADDED)
    saved = library.fix(AGENTS, error=PASTE, agent=True)
    assert [one.unconfirmed for one in library.ask(PASTE).matches] == [False, True]
    said = CliRunner().invoke(cli, ["fix", "--index", str(index), "--confirm", saved.id]).output
    assert AGENTS in said and "! Never restart it." in said and f"--delete {saved.id}" in said


def test_over_http_and_on_the_command_line(library, index):
    first, second = (library.fix(text, error=PASTE, agent=True) for text in (AGENTS, "Wait."))
    persons = library.fix(PERSONS, error=PASTE)
    client = client_of(library, write_key="write")

    def post(id_, **body):
        return client.post(f"/api/fixes/{id_}/confirm", json=body or None, headers=key("write"))

    refused = [post(first.id, at="2020-01-01"), post("gone"), post(persons.id)]
    assert [reply.status_code for reply in refused] == [409, 404, 422]
    assert "A person wrote" in refused[2].text
    assert post(first.id, by="ops").json()["confirmedBy"] == "ops"

    def run(*arguments):
        return CliRunner().invoke(cli, ["fix", "--index", str(index), "--confirm", *arguments])

    assert run(second.id, "--text", "Other.").exit_code == 2
    assert "confirmed by dev. It reads:\n  Wait." in run(second.id, "--author", "dev").output
    assert json.loads(run(second.id, "--json").output)["confirmedBy"] == "dev"
