"""A page's warnings, in each of their forms, reach every record that they hold for."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import WhyerrError
from index.runbook import runbook_of
from tests.whyerr.ingest.formats.pages import (
    code,
    heading,
    macro,
    numbered,
    paragraph,
    records,
    runbook,
    said,
)
from whyerr.ingest.formats.documents import read_document

KINDS = ["markdown", "rst", "html"]
STEPS = ["Open the valve.", "Press the igniter."]
HOT = "The door gets hot."  # Only its mark makes it a warning.
NEVER = "Never light the oven by hand."
PANEL = "confluence-information-macro"
FORMS = {
    "github warning": ("markdown", "> [!WARNING]\n> {}"),
    "github caution": ("markdown", "> [!CAUTION]\n> {}"),
    "github important": ("markdown", "> [!IMPORTANT]\n> {}"),
    "github before alerts": ("markdown", "> **Warning**\n> {}"),
    "mkdocs": ("markdown", "!!! danger\n    {}"),
    "mkdocs titled": ("markdown", '!!! warning "Gloves"\n\n    {}'),
    "mkdocs folded": ("markdown", "??? warning\n    {}"),
    "docusaurus": ("markdown", ":::danger\n{}\n:::"),
    "docusaurus titled": ("mdx", ":::warning[Gloves]\n\n{}\n\n:::"),
    "docusaurus caution": ("mdx", ":::caution Gloves\n\n{}\n\n:::"),
    "bold label": ("markdown", "**Warning:** {}"),
    "sign": ("markdown", "⚠️ {}"),
    "rst warning": ("rst", ".. warning::\n\n   {}"),
    "rst on one line": ("rst", ".. danger:: {}"),
    "rst caution": ("rst", ".. caution::\n   {}"),
    "rst admonition": ("rst", ".. admonition:: Gloves\n   :class: warning\n\n   {}"),
    "confluence warning": ("html", macro("warning", "<p>{}</p>")),
    "confluence yellow note": ("html", macro("note", "<p>{}</p>", title="Gloves")),
    "confluence panel": ("html", macro("panel", "<p>{}</p>", title="Warning")),
    "confluence export": (
        "html",
        f'<div class="{PANEL} {PANEL}-warning"><div class="{PANEL}-body"><p>{{}}</p></div></div>',
    ),
    "confluence cloud": ("html", '<div data-panel-type="error"><p>{}</p></div>'),
    "sphinx": (
        "html",
        '<div class="admonition warning"><p class="admonition-title">Warning</p><p>{}</p></div>',
    ),
}


@pytest.mark.parametrize(("kind", "form"), FORMS.values(), ids=FORMS)
def test_a_marked_warning_is_kept_and_is_no_step_wherever_it_stands(kind, form):
    box, steps = form.format(HOT), numbered(kind, STEPS)
    places = {
        "top": runbook(steps, kind, top=box),
        "before the steps": runbook(f"{box}\n\n{steps}", kind),
        "in a step": runbook(numbered(kind, [f"{STEPS[0]}\n\n{box}", STEPS[1]]), kind),
        "after the steps": runbook(f"{steps}\n\n{box}", kind),
    }
    found = {at: (HOT in said(one, "warnings"), one["solutions"]) for at, one in places.items()}
    assert found == dict.fromkeys(places, (True, STEPS))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "sentence", [NEVER, "This wipes every firing schedule.", "Only the head potter may do this."]
)
def test_a_bold_sentence_warns(kind, sentence):
    bold = f"<p><strong>{sentence}</strong></p>" if kind == "html" else f"**{sentence}**"
    fields = runbook(f"{bold}\n\n{numbered(kind, STEPS)}", kind)
    assert (fields["warnings"], fields["solutions"]) == ([sentence], STEPS)


@pytest.mark.parametrize(
    "box", ["> [!TIP]\n> {}", "!!! note\n    {}", ":::info\n{}\n:::", "**Note:** {}"]
)
def test_a_tip_is_neither_a_warning_nor_a_step(box):
    tip = "The valve is the blue one."
    fields = runbook(f"{numbered('markdown', STEPS)}\n\n{box.format(tip)}")
    assert tip in said(fields, "notes")
    assert (fields.get("warnings"), fields["solutions"]) == (None, STEPS)


@pytest.mark.parametrize(
    "box",
    [
        ".. warning::\n\n   Do not run\n   :command:`rm -rf` on the primary.",
        ".. warning:: Do not run\n   :command:`rm -rf` on the primary.",
        ".. warning::\n   Do not run\n   :code:`rm -rf` on the primary.",
    ],
)
def test_a_rst_warning_keeps_a_line_that_starts_with_a_role(box):
    [warning] = runbook(f"{box}\n\n{numbered('rst', STEPS)}", "rst")["warnings"]
    assert warning.replace("`", "").split() == "Do not run rm -rf on the primary.".split()


def test_a_rst_warning_may_start_with_a_role():
    fields = runbook(".. warning::\n   :command:`kiln purge` is slow.\n\n1. Open it.", "rst")
    assert said(fields, "warnings").replace("`", "") == "kiln purge is slow."


def test_the_commands_that_a_warning_forbids_stay_with_it():
    fields = runbook(
        "!!! danger\n    Never run:\n\n    ```\n    kiln purge\n    ```\n\n1. Open it."
    )
    assert re.search(r"Never run:.*kiln purge", said(fields, "warnings", "whatNotToDo"))
    assert fields["solutions"] == ["Open it."]


@pytest.mark.parametrize("title", ["Before you start", "Prerequisites", "Preconditions"])
def test_preconditions_are_warnings(title):
    needs = ["The oven is empty.", "Take the key from the office."]
    fields = runbook(numbered("markdown", STEPS), top=f"## {title}\n- {needs[0]}\n- {needs[1]}")
    assert all(need in said(fields, "warnings") for need in needs)
    assert fields["solutions"] == STEPS


def problem(kind, number, *parts):
    """A section of a page that has several."""
    return [
        heading(kind, 2, f"Oven {number} is cold"),
        heading(kind, 3, "Symptom"),
        code(kind, f"KilnError: oven {number} has no flame"),
        heading(kind, 3, "Fix"),
        *parts,
    ]


@pytest.mark.parametrize(
    ("above", "below"),
    [(NEVER, ""), (f"## Ground rules\n{NEVER}", ""), ("", f"## Warnings\n{NEVER}")],
    ids=["opening", "first chapter", "last chapter"],
)
def test_a_pages_warning_holds_for_every_section_and_a_sections_for_no_other(above, below):
    first = problem("markdown", 1, f"> [!WARNING]\n> {HOT}", "1. Open it.")
    second = problem("markdown", 2, "1. Shut it.")
    found = records("\n\n".join(["# Kiln errors", above, *first, *second, below]))
    assert [set(one["warnings"]) for one in found] == [{NEVER, HOT}, {NEVER}]


TABLES = {
    "markdown": "| Error | Fix |\n|-|-|\n| `no gas left` | Open it |\n| `no clay left` | Buy more |",
    "rst": ".. list-table::\n   :header-rows: 1\n\n   * - Error\n     - Fix\n"
    "   * - ``no gas left``\n     - Open it\n   * - ``no clay left``\n     - Buy more",
    "html": "<table><tr><th>Error</th><th>Fix</th></tr><tr><td>no gas left</td><td>Open it</td></tr>"
    "<tr><td>no clay left</td><td>Buy more</td></tr></table>",
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [1, -1], ids=["above", "below"])
def test_a_pages_warning_holds_for_every_row(kind, order):
    parts = [paragraph(kind, NEVER), TABLES[kind]][::order]
    found = records("\n\n".join([heading(kind, 1, "Kiln errors"), *parts]), kind)
    assert [(one["errorMessage"], one["warnings"], one["solutions"]) for one in found] == [
        ("no gas left", [NEVER], ["Open it"]),
        ("no clay left", [NEVER], ["Buy more"]),
    ]


# A part's heading, its text, and the key that must have that text.
PARTS = [
    ("Rollback", "Run kiln reset {}.", "rollback"),
    ("What did not work", "Restart the {} fan.", "failedAttempts"),
    ("What not to do", "Kick the {} door.", "whatNotToDo"),
    ("Verification", "Check that {} glows.", "verification"),
    ("Escalation", "Page the {} team.", "escalation"),
    ("Before you start", "Empty the {} shelf.", "warnings"),
    ("Bob's corner", "Run kiln {} on Fridays.", "notes"),
]
STRUCK = {"markdown": "~~{}~~", "html": "<del>{}</del>"}


@st.composite
def pages(draw, kind):
    """Return a page, and for each of its problems the key that each unique word belongs under."""
    forms = st.sampled_from([form for of, form in FORMS.values() if of == kind])
    homes = {}

    def word(key):
        homes[new := f"word{len(homes)}x"] = key
        return new

    def boxes():
        found = draw(st.lists(forms, max_size=2))
        return [form.format(f"The {word('warnings')} door gets hot.") for form in found]

    blocks = [heading(kind, 1, "Kiln errors"), *boxes()]
    shared, expected = dict(homes), []
    for number in range(draw(st.integers(2, 3))):
        start = len(homes)
        steps = [f"Open the {word('solutions')} valve." for _ in range(draw(st.integers(1, 3)))]
        if kind in STRUCK and draw(st.booleans()):
            struck = STRUCK[kind].format(f"Drop the {word('struckOut')} pot.")
            steps.insert(draw(st.integers(0, len(steps))), struck)
        blocks += problem(kind, number, *boxes(), numbered(kind, steps), *boxes())
        for title, text, key in draw(st.lists(st.sampled_from(PARTS), max_size=3, unique=True)):
            line = text.format(word(key))
            body = numbered(kind, [line]) if draw(st.booleans()) else paragraph(kind, line)
            blocks += [heading(kind, 3, title), body, *boxes()]
        expected.append(shared | dict(list(homes.items())[start:]))
    return "\n\n".join(blocks), expected


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_no_warning_or_word_is_lost_and_only_steps_are_steps(kind, data):
    page, expected = data.draw(pages(kind))
    for fields, homes in zip(records(page, kind), expected, strict=True):
        assert set(re.findall(r"word\d+x", said(fields))) == set(homes)
        # A warning under "What not to do" may stay there: both come before the steps.
        kept = fields | {"warnings": runbook_of(fields).cautions}
        assert [(word, key) for word, key in homes.items() if word not in said(kept, key)] == []
        steps = [word for word, key in homes.items() if key == "solutions"]
        assert re.findall(r"word\d+x", said(fields, "solutions")) == steps


def test_a_page_whose_warnings_would_be_repeated_without_end_is_refused():
    rows = "".join(f"| `OVEN-{n} no gas` | Fill it. |\n" for n in range(1000, 1500))
    warning = "> [!WARNING]\n> " + "The door gets hot. " * 3000
    with pytest.raises(WhyerrError, match=r"each of its 500 errors.*Split it"):
        read_document(f"# Oven\n\n{warning}\n\n| Error | Fix |\n|-|-|\n{rows}", "markdown", "oven")
