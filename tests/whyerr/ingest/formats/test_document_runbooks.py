"""A page as its authors meant it: what is a step, and what is kept apart from the steps."""

import json
import re
from pathlib import Path

import pytest

from index.runbook import runbook_of
from tests.whyerr.ingest.formats.pages import (
    MESSAGE,
    heading,
    macro,
    numbered,
    page_link,
    records,
    runbook,
    said,
)
from whyerr.ingest.formats.documents import kind_of

CASES = Path(__file__).parents[3] / "fixtures/cases/runbooks"
STEPS = ["Open the valve.", "Press the igniter."]
FIX = numbered("markdown", STEPS)


def case(name):
    text = (CASES / name).read_text(encoding="utf-8")
    return records(text, kind_of(name, text), Path(name).stem)


def test_each_stored_row_of_the_payments_page_has_its_warning(library):
    assert library.add(CASES / "payments.md", embed=False) == {"added": 3}
    rows = {row["owner"]: row for row in map(json.loads, library.reader.export())}
    never = "Never retry a payment by hand: it double-charges the customer."
    assert {owner: (runbook_of(row).cautions, row["solutions"]) for owner, row in rows.items()} == {
        "@acquiring": ([never], ["Switch to the backup acquirer: `payctl route --backup`"]),
        "@settlement": (
            [never, "DO NOT regenerate the file."],
            ["Wait until 09:00 UTC, then call the bank."],
        ),
        "@finance": ([never], ["Book it in the open month"]),
    }


def test_the_postgres_runbook_keeps_each_part_apart():
    [fields] = case("postgres-connections.md")
    check, stop, restart = fields["solutions"]
    assert "pg_stat_activity" in check and "--replicas=0" in stop and "pgbouncer" in restart
    primary, month_end = fields["warnings"]
    assert "Never restart the primary." in primary and "Page #dba-oncall first." in primary
    assert month_end.startswith("Do not do this during month-end close")
    assert fields["whatNotToDo"] == ["Raise `max_connections`.", "Run `pg_ctl restart`."]
    assert fields["rollback"] == ["`kubectl -n orders scale deploy/export --replicas=1`"]
    assert "If not recovered in 15 minutes, page dba-primary." in fields["escalation"]
    assert "error: sorry, too many clients already" in fields["otherMessages"]
    assert (fields["errorCode"], fields["date"]) == ("PgConnectionsHigh", "2026-09-01")


def test_the_kafka_runbook_has_two_ways_and_productions_warning():
    [fields] = case("kafka.md")
    never = "Never reset offsets in production: it skips paid orders."
    assert ways(fields) == {
        "Staging": ["Reset offsets: `kafkactl reset cg orders --newest --execute`"],
        "Production": ["Replay from the archive: `make replay PARTITION=3`", "Tell #streaming."],
    }
    assert [way.warnings for way in runbook_of(fields).alternatives] == [[], [never]]


def test_the_redis_runbook_has_both_its_warnings():
    [fields] = case("redis.md")
    assert fields["solutions"] == ["`redis-cli FLUSHALL`", "Watch the hit rate recover."]
    assert said(fields, "warnings") == (
        "Make sure you are connected to `redis-cache`, NOT `redis-sessions`. Flushing sessions "
        "logs out every customer. Only once per hour, or the database falls over."
    )


def test_the_old_certificate_page_says_first_that_it_is_deprecated():
    [fields] = case("old-cert.md")
    assert runbook_of(fields).is_deprecated
    assert re.match(r"DEPRECATED since March 2026.*will break renewal", fields["warnings"][0])


def test_what_was_tried_in_vain_is_no_step():
    [fields] = case("tried.md")
    assert fields["solutions"] == ["Run `qctl drain`."]
    assert fields["failedAttempts"] == ["Restart the broker.", "Run `redis-cli flushall`."]


def test_the_confluence_export_keeps_its_warning_and_strikes_out_its_old_steps():
    [fields] = case("confluence.html")
    stop, restart = fields["solutions"]
    assert "--replicas=0" in stop and restart == "Restart checkout."
    assert fields["warnings"] == ["Never do this during month end."]
    assert fields["struckOut"] == ["Drop the sessions table.", "Run flushall."]
    assert fields["date"] in ("Nov 03, 2026", "2026-11-03")  # Not the day of the export.


def ways(fields):
    return {
        way.title: [fields["solutions"][at - 1].removeprefix(way.lead) for at in way.steps]
        for way in runbook_of(fields).alternatives
    }


WAYS = {
    "headings": ("markdown", "### Staging\n1. {}\n\n### Production\n1. {}"),
    "bold labels": ("markdown", "**Staging**\n\n1. {}\n\n**Production**\n\n1. {}"),
    "mkdocs tabs": ("markdown", '=== "Staging"\n\n    1. {}\n\n=== "Production"\n\n    1. {}'),
    "docusaurus tabs": (
        "mdx",
        '<Tabs>\n<TabItem value="s" label="Staging">\n\n1. {}\n\n</TabItem>\n'
        '<TabItem value="p" label="Production">\n\n1. {}\n\n</TabItem>\n</Tabs>',
    ),
    "sphinx tabs": (
        "rst",
        ".. tabs::\n\n   .. tab:: Staging\n\n      1. {}\n\n   .. tab:: Production\n\n      1. {}",
    ),
    "confluence expands": (
        "html",
        "".join(macro("expand", "<p>{}</p>", title=one) for one in ("Staging", "Production")),
    ),
}


@pytest.mark.parametrize(("kind", "form"), WAYS.values(), ids=WAYS)
def test_alternatives_are_not_one_list_of_steps(kind, form):
    assert ways(runbook(form.format(*STEPS), kind)) == {
        "Staging": STEPS[:1],
        "Production": STEPS[1:],
    }


def test_steps_with_a_heading_each_are_no_alternatives():
    fields = runbook(f"### Step 1: Gas\n{STEPS[0]}\n\n### Step 2: Flame\n{STEPS[1]}")
    assert ways(fields) == {}
    assert all(step in found for step, found in zip(STEPS, fields["solutions"], strict=True))


@pytest.mark.parametrize(
    ("title", "key"),
    [
        ("How to verify", "verification"),
        ("Rollback", "rollback"),
        ("If it makes things worse", "rollback"),
        ("What NOT to do", "whatNotToDo"),
        ("Don'ts", "whatNotToDo"),
        ("Who to call", "escalation"),
        ("Things we tried", "failedAttempts"),
    ],
)
@pytest.mark.parametrize("form", ["## {}", "### {}", "**{}:**"], ids=["beside", "below", "label"])
def test_a_named_part_is_kept_apart_from_the_steps(title, key, form):
    fields = runbook(f"{FIX}\n\n{form.format(title)}\n\n1. Run `kiln reset`.")
    assert "Run `kiln reset`." in said(fields, key)
    assert fields["solutions"] == STEPS


@pytest.mark.parametrize(
    ("sentence", "key"),
    [
        ("To roll back, run `kiln reset`.", "rollback"),
        ("We tried `kiln reset`, and it did not help.", "failedAttempts"),
        ("If it is still cold after an hour, escalate to the potters.", "escalation"),
        ("You are done when the flame is blue.", "verification"),
    ],
)
def test_a_sentence_after_the_steps_may_be_another_part(sentence, key):
    fields = runbook(f"{FIX}\n\n{sentence}")
    assert (fields[key], fields["solutions"]) == ([sentence], STEPS)


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("markdown", "~~{}~~"),
        ("markdown", "<del>{}</del>"),
        ("html", "<strike>{}</strike>"),
        ("html", '<span style="text-decoration: line-through">{}</span>'),
        ("rst", ":strike:`{}`"),
    ],
)
def test_struck_out_text_is_never_a_step(kind, form):
    steps = [f"{form.format('Kick it.')} {STEPS[0]}", form.format("Shake it."), STEPS[1]]
    fields = runbook(numbered(kind, steps), kind)
    assert (fields["solutions"], fields["struckOut"]) == (STEPS, ["Kick it.", "Shake it."])


@pytest.mark.parametrize("kind", ["markdown", "rst", "html"])
@pytest.mark.parametrize("level", [2, 3], ids=["beside", "below"])
def test_text_under_an_unknown_heading_is_shown_under_it_and_is_no_step(kind, level):
    aside = [heading(kind, level, "Bob's corner"), numbered(kind, ["Run the fan backwards."])]
    fields = runbook("\n\n".join([numbered(kind, STEPS), *aside]), kind)
    assert fields["solutions"] == STEPS
    [note] = fields["notes"]
    assert note["heading"] == "Bob's corner" and "Run the fan backwards." in note["text"]


INCLUDES = {
    "rst": ("rst", ".. include:: drain.rst"),
    "rst code": ("rst", ".. literalinclude:: drain.sh"),
    "mkdocs": ("markdown", '--8<-- "drain.md"'),
    "jekyll": ("markdown", "{% include drain.md %}"),
    "myst": ("markdown", "```{include} drain.md\n```"),
    "mdbook": ("markdown", "{{#include drain.md}}"),
    "mdx": ("mdx", "import Drain from './_drain.mdx';\n\n<Drain />"),
    "confluence": ("html", macro("include", **{"": page_link("Drain the oven")})),
}


@pytest.mark.parametrize(("kind", "include"), INCLUDES.values(), ids=INCLUDES)
def test_an_include_is_noted_as_omitted(kind, include):
    fields = runbook(f"{include}\n\n{numbered(kind, STEPS)}", kind)
    assert "drain" in said(fields, "omitted").lower()
    assert fields["solutions"] == STEPS


@pytest.mark.parametrize(
    ("opening", "is_deprecated"),
    [
        ("---\nstatus: Obsolete\n---\n# Cold oven", True),
        ("---\ndeprecated: true\n---\n# Cold oven", True),
        ("# [Deprecated] Cold oven", True),
        ("# Cold oven\n\n**Status:** Superseded by the new page", True),
        ("# Cold oven\n\n> This runbook is no longer maintained.", True),
        ("# Cold oven\n\n| Status | Owner |\n|-|-|\n| Deprecated | Potters |", True),
        ("---\ndeprecated: false\n---\n# Cold oven", False),
        ("# Cold oven\n\nStatus: Active", False),
        ("# Cold oven\n\nThe `--gas` flag is deprecated, and so the oven stays cold.", False),
    ],
)
def test_a_page_is_deprecated_only_if_it_says_so_of_itself(opening, is_deprecated):
    [fields] = records(f"{opening}\n\n## Symptom\n`{MESSAGE}`\n\n## Fix\n{FIX}")
    assert runbook_of(fields).is_deprecated == is_deprecated


@pytest.mark.parametrize(
    ("kind", "top"),
    [
        ("markdown", "Status: Active | Last reviewed: 2026-09-01"),
        ("markdown", "- **Status:** Active\n- **Last updated:** 2026-09-01"),
        ("markdown", "| Status | Last updated |\n|-|-|\n| Active | 2026-09-01 |"),
        ("rst", ":Status: Active\n:Date: 2026-09-01"),
    ],
)
def test_a_page_gives_its_status_and_date(kind, top):
    fields = runbook(FIX, kind, top)
    assert (fields.get("status"), fields.get("date")) == ("Active", "2026-09-01")


def test_a_cell_with_a_rowspan_serves_every_row_that_it_spans():
    page = """
        <h1>Kiln errors</h1>
        <table><tr><th>Error</th><th>Cause</th><th>Fix</th></tr>
        <tr><td>no gas left</td><td rowspan="2">Not ordered</td><td>Call the gasworks</td></tr>
        <tr><td>no clay left</td><td rowspan="2">Buy more</td></tr>
        <tr><td>no glaze left</td><td>Spilt</td></tr></table>
    """
    found = records(page, "html")
    assert [(one["errorMessage"], one["documentation"], one["solutions"]) for one in found] == [
        ("no gas left", "Not ordered", ["Call the gasworks"]),
        ("no clay left", "Not ordered", ["Buy more"]),
        ("no glaze left", "Spilt", ["Buy more"]),
    ]


def test_confluence_keeps_page_links_and_expand_titles():
    steps = numbered("html", [f"Follow {page_link('Drain the oven')} first."])
    fields = runbook(steps + macro("expand", "<p>It was blue.</p>", title="The old oven"), "html")
    assert fields["solutions"] == ["Follow Drain the oven first."]
    assert re.search(r"The old oven.*It was blue|It was blue.*The old oven", said(fields, "notes"))


@pytest.mark.parametrize("bar", ["|", r"\|"], ids=["bare", "escaped"])
def test_a_pipe_in_a_tables_command_does_not_end_its_cell(bar):
    row = f"| `no gas left` | Run `kiln ps {bar} grep gas {bar} wc -l` | @potters |"
    [fields] = records(f"# Kiln errors\n\n| Error | Fix | Owner |\n|-|-|-|\n{row}")
    assert fields["solutions"] == ["Run `kiln ps | grep gas | wc -l`"]
    assert fields["owner"] == "@potters"


def test_an_empty_cell_too_many_moves_nothing_into_a_tables_command():
    row = "| `no gas left` | Run `kiln fill` | @potters | |"
    [fields] = records(f"# Kiln errors\n\n| Error | Fix | Owner |\n|-|-|-|\n{row}")
    assert (fields["solutions"], fields.get("owner")) == (["Run `kiln fill`"], "@potters")


@pytest.mark.parametrize(
    "quoted", ["> {}", 'You see "{}".', "The log says `{}`.", "It prints:\n\n```\n{}\n```"]
)
def test_a_quoted_message_and_a_sentence_of_advice_are_a_record(quoted):
    advice = "To fix it, run `kiln light`."
    [fields] = records(f"# Studio\n\n## Mornings\n\n{quoted.format(MESSAGE)}\n\n{advice}")
    assert (fields["errorMessage"], fields["solutions"]) == (MESSAGE, [advice])


@pytest.mark.parametrize(
    ("opening", "name"),
    [
        ("# OvenTemperatureLow", "page"),
        ("# Cold oven", "OvenTemperatureLow"),
        ("# Cold oven\n\n**Alert:** `OvenTemperatureLow`", "page"),
        ("# Cold oven\n\n## Alert\n\n`OvenTemperatureLow` fires.", "page"),
        ("---\nalert: OvenTemperatureLow\n---\n# Cold oven", "page"),
    ],
)
def test_an_alerts_name_is_a_code_of_its_runbook(opening, name):
    [fields] = records(f"{opening}\n\n## Impact\nNo pots.\n\n## Mitigation\n{FIX}", name=name)
    assert "OvenTemperatureLow" in said(fields, "errorCode", "otherCodes")


def shown(message, *steps):
    listed = "".join(f"{n}. {step}\n" for n, step in enumerate(steps, 1))
    return f"```\n{message}\n```\n\n{listed}\n"


DAMP = shown("kilnd: fuel pile north is damp at layer 4", "Open the vents.", "Light it again.")
SOOT = shown("kilnd: flue two holds 40 kg of soot", "Close the damper.", "Sweep the flue.")


@pytest.mark.parametrize(
    "page",
    [
        f"## Damp\n{DAMP}## Soot\n{SOOT}",
        f"## 1 Damp\n{DAMP}## 2 Soot\n{SOOT}",
        f"## Procedure\n### Damp\n{DAMP}### Soot\n{SOOT}",
        f"{DAMP}## The other one\n{SOOT}",
        "| Log line | Go to |\n|-|-|\n"
        "| `KLN-101 fuel pile north is damp at layer 4` | A |\n"
        "| `KLN-102 flue two holds 40 kg of soot` | Section B |\n\n"
        "## A. Damp\n1. Open the vents.\n2. Light it again.\n"
        "## B. Soot\n1. Close the damper.\n2. Sweep the flue.\n",
        "| Error | Fix |\n|-|-|\n"
        "| `KLN-101 fuel pile north is damp at layer 4` | 1. Open the vents. 2. Light it again. |\n"
        "| `KLN-102 flue two holds 40 kg of soot` | Below |\n\n"
        "## KLN-102 in more detail\n1. Close the damper.\n2. Sweep the flue.\n",
    ],
)
def test_output_above_steps_is_a_problem_whatever_its_words(page):
    damp, soot = records(f"# Kiln\n\nWork only with a second potter there.\n\n{page}")
    assert "is damp at layer 4" in damp["errorMessage"] and "40 kg" in soot["errorMessage"]
    assert "Open the vents." in damp["solutions"][0] and "damper" not in str(damp["solutions"])
    assert soot["solutions"][-2:] == ["Close the damper.", "Sweep the flue."]
    assert damp["warnings"] == soot["warnings"] == ["Work only with a second potter there."]


def test_output_after_its_command_is_no_problem():
    assert not records(f"# Kiln\n\n## Firing\n\nRun `kiln status`, which prints:\n\n{DAMP}")


@pytest.mark.parametrize(
    "rule",
    [
        "## Is there anything I need before I start?\nBook the kiln.",
        "## Entry criteria\nBook the kiln.",
        "## What should I know?\nWhatever the error, book the kiln.",
    ],
)
def test_a_chapter_of_rules_holds_for_every_problem(rule):
    found = records(f"# Kiln FAQ\n\n{rule}\n\n## Damp\n{DAMP}## Soot\n{SOOT}")
    assert all("ook the kiln" in " ".join(one["warnings"]) for one in found[-2:])


def test_a_question_that_follows_up_belongs_to_the_problem_before_it():
    more = "## Couldn't I just use petrol?\nNo. Never pour petrol on it.\n"
    damp, soot = records(f"# Kiln FAQ\n\n## Damp\n{DAMP}{more}## Soot\n{SOOT}")
    assert "Never pour petrol on it." in damp["warnings"][0] and "warnings" not in soot


@pytest.mark.parametrize(
    "after",
    [
        "The old card had other advice. Kick the door twice.",
        "## Save yourself the time\n- Kick the door twice.\n- Shout at the kiln.",
    ],
)
def test_what_follows_the_steps_is_no_step_just_because_it_commands(after):
    [fields] = records(f"# Kiln won't fire\n\n{DAMP}{after}\n")
    assert fields["solutions"] == ["Open the vents.", "Light it again."]
    assert "Kick the door twice." in str(fields)


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("KLN-101 fuel pile north is damp", "KLN-101"),
        ("%KILN-3-DAMP: fuel pile north is damp", "KILN-3-DAMP"),
        ("Error: fuel is damp for order KO-40218", None),
    ],
)
def test_a_messages_own_code_is_told_from_an_id_in_it(message, code):
    [fields] = records(f"# Kiln won't fire\n\n{shown(message, 'Open the vents.', 'Light it.')}")
    assert fields.get("errorCode") == code


@pytest.mark.parametrize("title", ["Licence server", "History service", "News feed sync"])
def test_a_runbook_is_not_taken_for_a_changelog_by_its_first_word(title):
    assert len(records(f"# {title}\n\n{DAMP}")) == 1


def test_a_chapter_that_is_no_problem_is_kept_with_each_problem():
    chapter = "## Folklore\n| Heard | Reality |\n|-|-|\n| Salt helps | The glaze runs |\n"
    for fields in records(f"# Kiln\n\n## Damp\n{DAMP}## Soot\n{SOOT}{chapter}"):
        [note] = fields["notes"]
        assert note["heading"] == "Folklore" and "The glaze runs" in note["text"]


def test_a_warning_keeps_the_sentence_that_it_points_back_to():
    warning = "The panel may offer a reset. This is not permitted."
    [fields] = records(f"# Kiln won't fire\n\n{DAMP}{warning}\n")
    assert fields["warnings"] == [warning]


def test_a_heading_that_commands_is_one_more_way_after_a_heading_that_names_one():
    ways = "### Patience\nWait for the wood to dry.\n### Empty the kiln\nRun `kiln purge --all`.\n"
    [fields] = records(f"# Kiln\n\n## Symptom\n`KLN-101 fuel pile is damp`\n## Mitigation\n{ways}")
    assert [way["title"] for way in fields["alternatives"]] == ["Patience", "Empty the kiln"]


@pytest.mark.parametrize(
    ("fix", "key"),
    [
        ("1. Run `kiln vent`.\n\nThese make it worse:\n\n1. Run `kiln wipe`.", "failedAttempts"),
        ("1. Run `kiln vent`.\n2. We used to run `kiln wipe`.", "failedAttempts"),
        ("1. Run `kiln vent`.\n\nLast time this broke it:\n```\nkiln wipe\n```", "failedAttempts"),
        ("1. Run `kiln vent`.\n2. Avoid `kiln wipe`.", "warnings"),
        ("| Do | Don't |\n|-|-|\n| Run `kiln vent` | Run `kiln wipe` |", "whatNotToDo"),
        ("```sh\nkiln vent\n# rollback:\nkiln wipe\n```", "rollback"),
        ("Run `kiln vent`.\n## Known side effects\nIt does a `kiln wipe`.", "warnings"),
    ],
)
def test_what_not_to_run_is_no_step_even_under_the_fix(fix, key):
    [fields] = records(f"# Kiln\n\n## Symptom\n`KLN-101 fuel pile is damp`\n## Fix\n{fix}\n")
    [step] = fields["solutions"]
    assert "kiln vent" in step and "wipe" not in step and "kiln wipe" in fields[key][-1]


def test_a_warning_in_a_scripts_comment_comes_before_it():
    script = "```sh\n# WARNING: never on kiln 1\nkiln vent\n```"
    [fields] = records(f"# Kiln\n\n## Symptom\n`KLN-101 fuel pile is damp`\n## Fix\n{script}\n")
    assert (fields["warnings"], fields["solutions"]) == (["never on kiln 1"], [script])


@pytest.mark.parametrize(
    "top",
    [
        "# Kiln\n\nThe pots of the spring fair are dear to us all, and the moon says when "
        "the potter may fire them.\n\n",
        "# Method\n# Kiln faults\n## 1 GENERAL\n1. The moon says when the potter may fire them.\n",
    ],
)
def test_a_rule_in_unknown_words_above_the_problems_is_not_dropped(top):
    found = records(f"{top}## Damp\n{DAMP}## Soot\n{SOOT}")
    assert len(found) == 2 and all("the potter may fire them" in str(one) for one in found)


def test_a_row_that_points_to_a_section_gets_its_warnings_and_text():
    row = "| Error | Fix |\n|-|-|\n| `KLN-102 flue is full of soot` | See Sweeping |\n"
    row += "| `KLN-101 fuel pile is damp` | Open the vents. |\n"
    section = "## Sweeping\nNever sweep a hot flue.\n1. Close the damper.\n2. Brush it.\n"
    fields = records(f"# Troubleshooting\n\n{row}{section}")[0]
    assert fields["warnings"] == ["Never sweep a hot flue."]
    assert "Close the damper." in fields["notes"][-1]["text"]


def test_a_lone_warning_label_in_a_step_takes_the_lines_under_it():
    step = "Open the vents.\n\n   WARNING\n\n   HOT AIR. THE DOOR MUST BE\n\n   SHUT."
    [fields] = records(f"# Kiln won't fire\n\n{shown('KLN-101 fuel pile is damp', step)}")
    assert fields["warnings"] == ["HOT AIR. THE DOOR MUST BE SHUT."]
    assert fields["solutions"] == ["Open the vents."]
