import re
import subprocess
import sys
import time
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import WhyerrError
from tests.support import ROOT
from whyerr.ingest.formats.documents import Reproduction, kind_of, read_document

KINDS = ["markdown", "mdx", "rst", "html"]
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def sections(text, kind="markdown", name="page"):
    return read_document(dedent(text).lstrip("\n"), kind, name).sections


def records(text, kind="markdown", name="page"):
    return [section.fields for section in sections(text, kind, name)]


def messages(fields):
    return [fields["errorMessage"], *fields.get("otherMessages", [])]


def titles(text, kind="markdown", name="page"):
    return [fields["title"] for fields in records(text, kind, name)]


HANDBOOK = """\
---
repo: handbook/kiln
tags: [kiln, python]
---
# Kiln

## The oven is already lit

### Symptom
- `kiln.Busy: oven {name} is lit by {pid}`
- `` cannot light `{name}` twice ``

Codes: `K0042`, `OVEN_LIT`

### Meaning
Another process *holds* the oven.

### Causes
1. An earlier run is alive. It then logs `lock is not free for now`.
2. The lock is stale.

### Fix
1. See who holds it: `kiln who {pid}`
2. Wait for it:
   ```py
   # no heading
   oven.light(wait=True)
   ```

### In plain words
- kiln says that the oven is busy
- my second job never starts

### Reference
<https://kiln.example/locks_(oven)>

### Reproduction
```sh needs=python,kiln
kiln light; kiln light
```

### Repair
```sh
kiln light --wait
```

## The clay is missing

### Symptom
- `NoClay`

### Fix
1. Add clay.
"""


def test_a_handbook_record_is_read_field_for_field():
    document = read_document(HANDBOOK, "markdown", "kiln")
    first, second = document.sections
    assert document.front == {"repo": "handbook/kiln", "tags": ["kiln", "python"]}
    assert (first.line, first.anchor) == (7, "the-oven-is-already-lit")
    assert first.fields == {
        "title": "The oven is already lit",
        "errorMessage": "kiln.Busy: oven {name} is lit by {pid}",
        "otherMessages": ["cannot light `{name}` twice"],
        "errorCode": "K0042",
        "otherCodes": ["OVEN_LIT"],
        "documentation": "Another process holds the oven.",
        "triggerScenarios": "1. An earlier run is alive. It then logs `lock is not free for now`.\n2. The lock is stale.",
        "commonSituations": "kiln says that the oven is busy\nmy second job never starts",
        "solutions": [
            "See who holds it: `kiln who {pid}`",
            "Wait for it:\n\n```py\n# no heading\noven.light(wait=True)\n```",
        ],
        "reference": "https://kiln.example/locks_(oven)",
        "tags": ["kiln", "python"],
        "pageTitle": "Kiln",
    }
    assert first.reproduction == Reproduction(
        ("python", "kiln"), "kiln light; kiln light\n", "kiln light --wait\n"
    )
    assert (messages(second.fields), second.reproduction) == (["NoClay"], None)


def test_a_reproduction_without_needs_is_ordinary_text():
    first = sections(HANDBOOK.replace(" needs=python,kiln", ""))[0]
    assert first.reproduction is None
    assert "kiln light; kiln light" in first.fields["documentation"]
    assert "kiln light --wait" in first.fields["solutions"][-1]


def test_crlf_and_a_bom_change_nothing():
    saved = "\ufeff" + HANDBOOK.replace("\n", "\r\n")
    assert read_document(saved, "markdown", "kiln") == read_document(HANDBOOK, "markdown", "kiln")


def test_a_postmortem_is_split_inside_its_paragraph():
    [section] = sections(
        """
        ---
        title: Uploads: a bad day
        Owner: [billing, sre]
        ---
        # Postmortem
        Uploads failed with `bucket b7 is over its quota`. A backup had filled it. Raise it with `store quota b7`.
        """
    )
    assert (section.line, section.anchor) == (1, "")
    assert section.fields == {
        "title": "Uploads: a bad day",
        "errorMessage": "bucket b7 is over its quota",
        "documentation": "Uploads failed with `bucket b7 is over its quota`. A backup had filled it.",
        "solutions": ["Raise it with `store quota b7`."],
        "owner": "billing, sre",
    }


def test_an_alerts_runbook_is_one_problem_with_diagnosis_before_mitigation():
    [fields] = records(
        """
        +++
        title = "Queue backing up"
        +++
        # QueueBacklogHigh
        Owner: @ingest

        ## Meaning
        Workers are behind.
        ## Diagnosis
        ### Slow disk
        Look at the disk:
        ```console
        $ df -h
        Filesystem   Size   Used
        /dev/sda1    20G    19G
        ```
        ## Mitigation
        Add a worker.
        ## Prevention
        - Alert on the disk.
        """,
        name="backlog",
    )
    assert messages(fields) == ["Queue backing up"]
    assert (fields["errorCode"], fields["owner"]) == ("QueueBacklogHigh", "@ingest")
    assert fields["solutions"][0].startswith("Slow disk:\n\nLook at the disk:\n\n```console\n$ df")
    assert fields["solutions"][1:] == ["Add a worker."]
    assert fields["preventionTips"] == ["Alert on the disk."]


def test_heading_levels_may_lie():
    found = sections(
        """
        # Troubleshooting
        ## Builds
        ### 1) The cache is never used
        #### Solution
        Pin the base image.
        ### 2) The cache is never used
        ### Solution
        Sort the inputs.
        ## How do I fix `seal does not match the lid`?
        The lid changed.
        ### How do I fix the issue?
        Seal it again.
        ### <a name="dry"></a>Why am I getting "glaze is too dry to pour"?
        Add water.
        ## Getting help
        Ask in the chat.
        """
    )
    assert [(s.anchor, s.fields["errorMessage"], s.fields["solutions"]) for s in found] == [
        ("1-the-cache-is-never-used", "The cache is never used", ["Pin the base image."]),
        ("2-the-cache-is-never-used", "The cache is never used", ["Sort the inputs."]),
        ("how-do-i-fix-seal-does-not-match-the-lid", "seal does not match the lid", ["Seal it again."]),
        ("dry", "glaze is too dry to pour", ["Add water."]),
    ]  # fmt: skip


def test_equal_headings_get_githubs_anchors():
    page = "# Troubleshooting\n## It hangs\nWait.\n## It hangs\nRestart it.\n"
    assert [section.anchor for section in sections(page)] == ["it-hangs", "it-hangs-1"]


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("$ kiln fire \\\n  --no-fail fast\nLoading the shelf\nkiln: cannot open door: jammed", ["kiln: cannot open door: jammed"]),
        ('Error: firing "a":\n  probe failed:\n    dial 10.0.0.1:80: refused', ['Error: firing "a": probe failed: dial 10.0.0.1:80: refused']),
        ("The glaze that was mixed for the first shelf cannot be used on\nthe second shelf.", ["The glaze that was mixed for the first shelf cannot be used on the second shelf."]),
        ('Traceback (most recent call last):\n  File "a.py", line 1, in f\n    fail(not_ready)\nkiln.HeatError: too hot', ["kiln.HeatError: too hot"]),
        ("java.io.IOException: lid is open\n\tat a.B.fail(B.java:1)\n\t... 3 more", ["java.io.IOException: lid is open"]),
        ("2026-01-02 03:04:05,678 INFO [main] starting up now\n2026-01-02 03:04:06,001 ERROR [main] probe 3 is not answering", ["probe 3 is not answering"]),
        ('level=error ts=2026-01-02T03:04:05Z msg="cannot vent" err="fan is off"', ["cannot vent: fan is off"]),
        ('{"level":"error","msg":"cannot vent the oven"}', ["cannot vent the oven"]),
        ("src/a.c:3:1: error: lid is undeclared\nmake: *** [all] Error 1\nBuild failed", ["error: lid is undeclared"]),
        ("Warning  Failed  2m  agent  volume clay could not be mounted", ["volume clay could not be mounted"]),
        ("Error: shelf %name% of xxx is <n> deep", ["Error: shelf {name} of {} is <n> deep"]),
        ("fail_fast: true\nretries = 3\nkubectl get pods --field-selector status=Failed", ["It breaks"]),
    ],
)  # fmt: skip
def test_messages_in_output(block, expected):
    [fields] = records(f"# It breaks\n## Symptom\n```\n{block}\n```\n## Fix\nWait.\n")
    assert messages(fields) == expected


def test_an_example_that_shows_more_than_its_message_is_kept():
    page = "# It breaks\n## Symptom\n```\n{}Error: no clay\n```\n## Cause\nNone left.\n"
    assert records(page.format(""))[0]["documentation"] == "None left."
    assert records(page.format("$ kiln\n"))[0]["documentation"] == (
        "None left.\n\n```\n$ kiln\nError: no clay\n```"
    )


def test_a_message_belongs_to_the_section_that_treats_it():
    first, second = records(
        """
        # Troubleshooting
        ## Error: `door refused`
        ```
        Error: opening oven 3: door refused
        ```
        A slow door gives the error `door did not answer in time` instead.

        A healthy output is:
        ```
        0 doors failed to open
        ```
        ## Error: `door did not answer in time`
        Oil it.
        """
    )
    assert messages(first) == ["Error: opening oven 3: door refused"]
    assert messages(second) == ["door did not answer in time"]


def test_a_manual_of_codes_quotes_and_comments():
    found = records(
        """
        ## shelf_full

        > Shelf %shelf% holds %n% pots already

        > Shelf is full

        > [!NOTE]
        > Shelves are small.

        ## Glaze not mixed {#glaze-unmixed}

        This error is raised when the glaze is dry.

        ## Check the heat [heat-range]

        ```python
        if heat: raise ValueError("not a message")
        fire(9000)  # Error: Heat 9000 is above the range
                    #        of this oven
        ```

        ## `Oven.light()`

        Lights the oven.
        """,
        name="errors",
    )
    assert [(fields["errorCode"], messages(fields)) for fields in found] == [
        ("shelf_full", ["Shelf {shelf} holds {n} pots already", "Shelf is full"]),
        ("glaze-unmixed", ["Glaze not mixed"]),
        ("heat-range", ["Heat 9000 is above the range of this oven"]),
    ]


def test_a_file_without_headings_is_named_by_its_code():
    [fields] = records(
        """
        A pot was fired twice.

        ```
        fire(pot); // error: cannot fire `pot` again
        ```

        To fix this, clone it:

        ```
        fire(pot.clone());
        ```
        """,
        name="K0107",
    )
    assert (fields["title"], fields["errorCode"]) == ("A pot was fired twice", "K0107")
    assert fields["errorMessage"] == "cannot fire `pot` again"
    assert fields["solutions"] == ["To fix this, clone it:\n\n```\nfire(pot.clone());\n```"]


def test_a_document_for_one_error_is_named_by_its_slug():
    [fields] = records(
        """
        ---
        title: '`kiln/tray` needs a width'
        ---
        ## Why This Error Occurred
        The tray has no width.
        ## Possible Ways to Fix It
        ### The width is not known
        Measure it.
        ## Useful Links
        - [Trays](https://kiln.example/trays)
        - [Shelves](../shelves.md)
        """,
        name="tray-width",
    )
    assert (fields["title"], fields["errorCode"]) == ("kiln/tray needs a width", "tray-width")
    assert fields["solutions"] == ["The width is not known:\n\nMeasure it."]
    assert fields["reference"] == "https://kiln.example/trays"
    assert fields["documentation"].endswith("- Trays (https://kiln.example/trays)\n- Shelves")


def test_a_list_of_codes():
    found = records(
        """
        # Checks
        * **ovens.E001**: The oven `<name>` has no door. Add one.
        * `EPIPE` (Broken pipe): The flue is shut.

        # Settings
        * `KILN_HOME`: where errors are not logged.
        """
    )
    assert [(fields["errorCode"], fields["errorMessage"]) for fields in found] == [
        ("ovens.E001", "The oven <name> has no door"),
        ("EPIPE", "EPIPE: Broken pipe"),
    ]
    assert found[0]["solutions"] == ["Add one."]


def one_problem(**more):
    return {
        "errorMessage": "Error: oven 3 is cold",
        "documentation": "The gas is off.",
        "solutions": ["Open the valve with `kiln gas on`."],
        **more,
    }


TWO_PROBLEMS = {
    "bold labels": ("markdown", """
        # Kiln notes
        ## Firing fails
        **Error:** `Error: oven 3 is cold`
        **Cause:** The gas is off.
        **Fix**: Open the valve with `kiln gas on`.
        ## Pots crack
        - **Cause:** Too fast.
        - **Fix:** Slow down.
        """),
    "repeated labels": ("markdown", """
        # Kiln notes
        **Problem:** `Error: oven 3 is cold`

        Cause: The gas is off.

        Solution: Open the valve with `kiln gas on`.

        **Problem:** Pots crack.

        Solution: Slow down.
        """),
    "table": ("markdown", """
        # Kiln
        ## Error messages
        | Error | Likely cause | How to fix |
        |---|---|---|
        | Error: oven 3 is cold | The gas is off. | Open the valve with `kiln gas on`. |
        | Pots crack | Too fast. | Slow down. |
        """),
    "list": ("markdown", """
        # Kiln
        ## Troubleshooting
        - **`Error: oven 3 is cold`**: The gas is off. Open the valve with `kiln gas on`.
        - **Pots do not survive.** Slow down.
        """),
    "details": ("markdown", """
        # FAQ
        <details>
          <summary>I get <code>Error: oven 3 is cold</code></summary>

          The gas is off. Open the valve with `kiln gas on`.
        </details>
        <details><summary>Why do my pots crack?</summary>
        Slow down.
        </details>
        """),
    "questions": ("markdown", """
        # FAQ
        **Q: What does "Error: oven 3 is cold" mean?**
        A: The gas is off. Open the valve with `kiln gas on`.

        Q: Why do my pots crack?

        A: Slow down.
        """),
    "mkdocs": ("markdown", """
        # Troubleshooting
        ??? failure "Error: oven 3 is cold"

            The gas is off.

            !!! tip "Solution"
                Open the valve with `kiln gas on`.

        ??? question "Why do my pots crack?"
            Slow down.
        """),
    "mdx": ("mdx", """
        import Tabs from '@theme/Tabs';

        # Troubleshooting
        {/* a comment */}
        <AccordionGroup>
          <Accordion
            title="Error: oven 3 is cold">
            The gas is off.
            :::tip[Fix]
            Open the valve with `kiln gas on`.
            :::
          </Accordion>
          <Accordion title="Why do my pots crack?">Slow down.</Accordion>
        </AccordionGroup>
        """),
    "rst": ("rst", """
        Troubleshooting
        ===============

        ``Error: oven 3 is cold``
            The *gas* is :term:`off`. Open the valve with :command:`kiln gas on`.

        Why do my pots crack?
            Slow down.
        """),
    "rst table": ("rst", """
        .. list-table::
           :header-rows: 1

           * - Message
             - Cause
             - Fix
           * - ``Error: oven 3 is cold``
             - The gas is off.
             - Open the valve with ``kiln gas on``.
           * - Pots crack
             - Too fast.
             - Slow down.
        """),
    "mediawiki": ("html", """
        <title>Kiln problems - Wiki</title><h1>Kiln problems</h1>
        <div id="toc"><h2>Contents</h2><ul><li>Firing fails<li>Pots crack</ul></div>
        <h2><span id="Firing_fails">Firing fails</span><span class="mw-editsection">[edit]</span></h2>
        <dl><dt>Symptom<dd><pre>Error: oven 3 is cold</pre>
        <dt>Cause<dd>The gas is off.<dt>Fix<dd>Open the valve with <tt>kiln gas on</tt>.</dl>
        <h2>Pots crack</h2><p><b>Cause:</b> Too fast.<p><b>Fix:</b> Slow down.
        """),
    "notion": ("html", """
        <title>Known issues</title><article><header><h1 class="page-title">Known issues</h1></header>
        <ul class="toggle"><li><details open><summary>Error: oven 3 is cold</summary>
        <p>The gas is off.</p><ol start="1"><li>Open the valve with <code>kiln gas on</code>.</li></ol>
        </details></li></ul>
        <ul class="toggle"><li><details><summary>Why do my pots crack?</summary><p>Slow down.</p></details></li></ul>
        """),
}  # fmt: skip


@pytest.mark.parametrize(("kind", "page"), TWO_PROBLEMS.values(), ids=TWO_PROBLEMS)
def test_every_layout_gives_the_same_record(kind, page):
    first, second = records(page, kind)
    assert first.pop("pageTitle", None) == second.get("pageTitle")
    assert first == one_problem(title=first["title"])
    assert "Slow down." in str(second)
    assert "gas" not in str(second)


def test_a_confluence_export():
    document = read_document(
        """<html><head><title>Ops : Oven is cold</title><meta name="keywords" content="kiln, gas">
        <link rel="canonical" href="https://wiki.example/x/1"><script>alert("Error: no")</script></head>
        <body><div id="breadcrumb-section"><ol><li>Ops</li></ol></div>
        <h1 id="title-heading"><span>Ops : Oven is cold</span></h1>
        <div class="page-metadata">Created on Monday</div>
        <table><tr><th>Owner</th><td>potters</td></tr></table>
        <h1>Problem</h1><div class="code panel"><pre data-syntaxhighlighter-params="brush: java">Error: oven&nbsp;3 is cold</pre></div>
        <h1>Cause</h1><p>The <em>gas</em> is off.</p>
        <h1>Resolution</h1><ol><li><p>Open the valve with <code>kiln gas on</code>.</p></li></ol>
        <div id="footer">Generated by the wiki</div></body></html>""",
        "html",
        "Oven-is-cold_1234",
    )
    assert document.front["url"] == "https://wiki.example/x/1"
    assert [section.fields for section in document.sections] == [
        one_problem(title="Ops : Oven is cold", owner="potters", tags=["kiln", "gas"])
    ]


def test_tabs_stay_with_their_fix():
    [fields] = records(
        """
        # Oven is cold
        ## Cause
        The gas is off in `<name>` or <other>, see [valves](https://kiln.example/v "title") and __init__.
        ## Fix
        === "Linux"

            ```sh
            kiln gas on
            ```

        <Tabs>
        <TabItem value="w" label="Windows">
        ```bat
        kiln.exe gas on
        ```
        </TabItem>
        </Tabs>
        """
    )
    assert fields["documentation"] == (
        "The gas is off in `<name>` or <other>, see valves (https://kiln.example/v) and __init__."
    )
    assert fields["solutions"] == [
        "Linux:\n\n```sh\nkiln gas on\n```",
        "Windows:\n\n```bat\nkiln.exe gas on\n```",
    ]


def test_rst_labels_roles_and_directives(tmp_path, capfd):
    secret = tmp_path / "secret.txt"
    secret.write_text("hidden words")
    document = read_document(
        dedent(f"""\
        :owner: potters

        Error Messages
        ==============

        .. _error_7k2p:

        Oven <x> is cold
        ---------------

        The :class:`~kiln.Oven` has **no** gas; see `valves`_::

            kiln.GasError: oven 3 has no gas

        .. include:: {secret}
        .. literalinclude:: {secret}
        .. raw:: html
           :file: {secret}
        .. csv-table::
           :file: {secret}
        .. |x| include:: {secret}

        .. tip:: To fix it, open the valve:

           .. code-block:: sh
              :linenos:

              kiln gas on

        .. _valves: https://kiln.example/v
        """),
        "rst",
        "manual",
    )
    [section] = document.sections
    assert (section.line, section.anchor) == (8, "error-7k2p")
    assert section.fields == {
        "title": "Oven <x> is cold",
        "errorMessage": "Oven <x> is cold",
        "otherMessages": ["kiln.GasError: oven 3 has no gas"],
        "errorCode": "7k2p",
        "documentation": "The `Oven` has no gas; see valves (https://kiln.example/v):\n\n```\nkiln.GasError: oven 3 has no gas\n```",
        "solutions": ["To fix it, open the valve:\n\n```sh\nkiln gas on\n```"],
        "omitted": [f"the included `{secret}`"],
        "pageTitle": "Error Messages",
        "owner": "potters",
    }
    assert capfd.readouterr() == ("", "")


README = """
# Kiln
## The problem
Firing is hard.
## The solution
Use Kiln.
## Error handling
`fire()` throws `TypeError: no pot given` if it has no pot. You can catch it.
## FAQ
### Why the name?
It is short.
"""


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("README", README),
        ("CHANGELOG", "# 1.2\n## Fixes\n- `Error: oven is cold` no longer shows. Upgrade now.\n"),
        ("notes", "# Release notes\n## 1.2.0\n### Known issues\nNone.\n"),
        ("LICENSE", "Permission is granted. The authors are not liable. Keep this notice.\n"),
        ("api", "# API\n## `fire(pot)`\nFires it.\n### Errors\nThrows if the pot is wet.\n"),
        ("tutorial", "# First pot\n## Steps\n1. Run `kiln new`.\n## Next steps\nGlaze it.\n"),
        ("empty", ""),
    ],
)
def test_a_document_without_a_problem_has_no_sections(name, page):
    assert sections(page, name=name) == []


def test_notes_without_a_telling_title_give_the_problems_that_they_work_through():
    notes = """
        # Workshop notes
        ## Bin full on Mondays
        It logs `cannot add clay to bin 3`. Run `kiln empty`.
        ## Lunch is not served
        Use the canteen.
        """
    article = "# Door swings\n## Problem\nIt does not stay shut.\n## Solution\nOil it.\n"
    assert titles(notes) + titles(article) == ["Bin full on Mondays", "Door swings"]


def test_a_readmes_troubleshooting_section_counts():
    page = README + "## Troubleshooting\n### Wet clay\nDry it.\n## License\nMIT\n"
    assert titles(page, name="README") == ["Wet clay"]


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.MD", "", "markdown"),
        ("a.mdx", "", "mdx"),
        ("a.rst", "", "rst"),
        ("a.htm", "", "html"),
        ("404.html", "{% extends 'base.html' %}", None),
        ("checks.txt", "Checks\r\n======\r\n\r\nText.\r\n", "rst"),
        ("E0001", "Bad.\n\n```\nx\n```\n", "markdown"),
        ("RUNBOOK", "# Cold oven\n\nOpen the valve now.\n", "markdown"),
        ("saved", "<!DOCTYPE html><p>x", "html"),
        ("requirements.txt", "# pinned\nclick>=8\n", None),
        ("deploy", "#!/bin/sh\n## Usage\n\necho\n", None),
        ("records.txt", '{"errorMessage": ":a:`b`"}', None),
        ("a.py", "## Title\n\n", None),
    ],
)
def test_kind_of(name, text, kind):
    assert kind_of(name, text) == kind


LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("kind", "text", "reason"),
    [
        ("markdown", "x" * 5_000_001, "5,000,000 characters"),
        ("markdown", "> " * 500 + "x", "nested over"),
        ("markdown", "- " * 500 + "x", "nested over"),
        ("markdown", f"---\n{LAUGHS}---\n", "aliases"),
        ("markdown", "---\na: " + "[" * 99 + "]" * 99 + "\n---\n", "nested over"),
        ("html", "<div>" * 5000, "nested over"),
        ("rst", "- " * 500 + "x", "nested over"),
        ("rst", ".. note:: " * 500 + "x", "nested over"),
        ("rst", "x\n\n" * 20_000, "lines"),
    ],
    ids=lambda value: value[:12],
)
def test_limits(kind, text, reason):
    with pytest.raises(WhyerrError, match=reason):
        read_document(text, kind, "page")


@pytest.mark.parametrize("kind", ["markdown", "rst", "html"])
@pytest.mark.parametrize("unit", ["a", " ", "`", "*a ", "[", "<a ", '"', "a.", "Error: ", "<!--", "not here\n"])  # fmt: skip
def test_repetitive_text_is_read_quickly(kind, unit):
    text = unit * (40_000 // len(unit))
    start = time.process_time()
    read_document(f"# x{text}\n\nx{text}\n\n```\nx{text}\n```\n", kind, "troubleshooting")
    assert time.process_time() - start < 5


def test_parsers_are_imported_only_when_needed():
    code = "import sys, whyerr.ingest.formats.documents; print({'bs4', 'docutils', 'markdown_it', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


PIECES = [
    *("# ", "## ", "### Fix", "## Symptom", "Troubleshooting", "Error: no", "**Cause:**", "Q: "),
    *("\n", "\n\n", "    ", "```", "`", "> ", "- ", "1. ", "|a|b|\n|-|-|\n", "---\n", "====\n"),
    *("<details>", "<summary>", "</summary>", "</details>", "<table>", "<tr>", "<td>", "<li>"),
    *("<h2>", "</h2>", "<pre>", "!!! note", ":::", "<Tab>", ".. note::", ".. list-table::", "::"),
    *(".. _a:", "E0001", ":a: b", "\0", "é"),
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.sampled_from(KINDS))
def test_any_text_gives_well_formed_sections(pieces, kind):
    for section in read_document("".join(pieces), kind, "troubleshooting").sections:
        assert section.line >= 1
        assert section.fields["title"].strip()
        assert all(section.fields.values())
        assert all(text.strip() and "\n" not in text for text in messages(section.fields))


SHAPES = [
    *("{} happened.", "Restart {}.", "- {}", "1. Run {}", "> {}", "```\n{}\n```", "**{}**"),
    *("### Symptom\n{}", "### Cause\n{}", "### Fix\n{}", "### Aside\n{}", "### See also\n{}"),
    *("**Fix:** {}", "!!! note\n    {}", "|a|\n|-|\n|{}|", "```\nError: {} is bad\n```"),
]


@quick
@given(st.lists(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=6), min_size=2, max_size=4))
def test_no_text_is_lost_and_none_moves_to_another_problem(problems):
    page = "# Troubleshooting\n"
    for number, shapes in enumerate(problems):
        body = "\n\n".join(shape.format(f"word{number}x{n}") for n, shape in enumerate(shapes))
        page += f"\n## Oven {number} fails\n\n{body}\n"
    found = [set(re.findall(r"word\w+", str(fields))) for fields in records(page)]
    assert found == [
        {f"word{number}x{n}" for n in range(len(shapes))} for number, shapes in enumerate(problems)
    ]


def test_a_section_has_at_most_twelve_messages_of_500_characters():
    listed = "".join(f"- `oven {n} is {'very ' * 200}cold`\n" for n in range(20))
    [fields] = records(f"# Cold oven\n## Symptom\n{listed}## Fix\nLight it.\n")
    assert len(messages(fields)) == 12
    assert all(490 < len(text) <= 500 for text in messages(fields))


def test_front_matter_gives_only_a_web_address():
    assert read_document("---\nurl: javascript:alert(1)\n---\n", "markdown", "a").front == {}


def test_menus_and_buttons_are_no_part_of_the_text():
    html = "<h1>Troubleshooting</h1><h2>Cold oven</h2><p>No gas.<button>Copy</button></p><nav>Home</nav>"
    assert [fields["documentation"] for fields in records(html, "html")] == ["No gas."]


@pytest.mark.parametrize("marker", ["1.", "1)", "-", "*"])
def test_a_no_break_space_hides_no_heading_or_step(marker):
    text = "# Kiln is hot\n\n## Symptom\n`kiln.Hot: too hot to open`\n\n## Fix\n"
    text += f"{marker} Turn it off.\n{marker} Wait.\n"
    (fields,) = records(re.sub(r"(?m)^([-#*1.)]+) ", "\\1\xa0", text))
    assert (fields["title"], fields["solutions"]) == ("Kiln is hot", ["Turn it off.", "Wait."])
    assert [fields] == records(text)
