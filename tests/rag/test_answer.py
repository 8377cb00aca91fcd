"""Which record an answer shows, and how it quotes it."""

import pytest

from index.provenance import ADDED, HANDBOOK, TEAM, Kind, Provenance
from rag.answer.markdown import to_markdown
from rag.model import Block
from tests.support import many, record

MESSAGE = "ledger port {port} is held by another bookkeeping process"
PASTE = "error: ledger port 8041 is held by another bookkeeping process"
FIX = [{"id": "fix", "text": "Stop the old one.", "at": "2026-01-02T08:00:00Z"}]


@pytest.fixture
def answer_from(library):
    def answer_from(paste=PASTE, **fields):
        library.writer.add([record(MESSAGE, **fields)], ADDED)
        return library.ask(paste)

    return answer_from


def texts(answer, kind):
    return [block.text for block in answer.blocks if block.kind == kind]


def test_the_teams_document_leads_then_the_manual_then_the_handbook(library):
    leaders = []
    for provenance in (HANDBOOK, Provenance(Kind.MANUAL), Provenance(Kind.DOCUMENT)):
        source = provenance.kind.source
        library.writer.add([record(MESSAGE, f"{source}/ledger", solutions=["Wait."])], provenance)
        leaders.append((answer := library.ask(PASTE)).matches[0].source)
    assert leaders == ["handbook", "manual", "document"]
    assert [match.source for match in answer.matches] == leaders[::-1]
    assert "Also on this error" in texts(answer, "heading")


def test_a_teams_fix_for_another_value_does_not_lead(library):
    message = "KeyError: the setting {} is missing from the deployment profile"
    library.writer.add([record(message.format("{name}"), "handbook/app", solutions=["Set it."])], HANDBOOK)  # fmt: skip
    library.writer.add([record(message.format("'tenant'"), "team/fixes", teamFixes=FIX)], TEAM)
    assert "Stop the old one." in library.ask(message.format("'tenant'")).answer
    assert "Stop the old one." not in library.ask(message.format("'user'")).answer


@pytest.mark.parametrize("advice", [{"solutions": ["Stop the old one."]}, {"teamFixes": FIX}])
def test_the_copy_with_more_advice_is_shown(library, advice):
    lesser = {"documentation": "It is busy."} if "teamFixes" in advice else {}
    library.writer.add(
        [
            record(MESSAGE, id="a", filePath="ledger/a.go", **lesser),
            record(MESSAGE, id="b", filePath="ledger/b.go", **lesser, **advice),
        ],
        ADDED,
    )
    assert [match.id for match in library.ask(PASTE).matches] == ["b"]


@pytest.mark.parametrize(("word", "borrows"), [("still", True), ("not", False)])
def test_documentation_of_the_opposite_message_is_not_borrowed(library, word, borrows):
    documented = MESSAGE.replace("is held", f"is {word} held")
    records = [
        record(MESSAGE, filePath="port.go"),
        record(documented, "wiki/errors", solutions=["Wait."]),
    ]
    library.writer.add([*records, *(record(row["errorMessage"]) for row in many(40))], ADDED)
    assert ("Wait." in library.ask(PASTE).answer) == borrows


def test_the_pastes_numbers_go_only_into_read_only_commands(answer_from):
    steps = ["Run `lsof -i :{port}`.", "Run `fuser -k {port}/tcp`.", "Run `ss -K sport = :{port}`."]
    assert texts(answer_from(solutions=steps), "step") == ["Run `lsof -i :8041`.", *steps[1:]]


def test_long_texts_and_lists_are_cut(answer_from):
    answer = answer_from(
        documentation="It is busy. " * 500, solutions=[f"Try door {n}." for n in range(25)]
    )
    (meaning,) = (text for text in texts(answer, "text") if text.startswith("It is busy"))
    assert len(meaning) < 1300 and meaning.endswith("busy. …")
    assert len(texts(answer, "step")) == 20 and "The record has 5 more." in answer.answer


def test_a_field_that_says_nothing_is_not_quoted(answer_from):
    answer = answer_from(documentation="N/A", solutions=["TBD", "Wait."])
    assert [c.quote for c in answer.citations] == [MESSAGE, "Wait."]


@pytest.mark.parametrize(("line", "differs"), [(42, False), (90, True)])
def test_a_frame_at_a_distant_line_is_told_without_a_guess_at_why(answer_from, line, differs):
    paste = f"{PASTE}\n\t/src/ledger/port.go:{line} +0x1d"
    answer = answer_from(paste, filePath="ledger/port.go", lineNumber=40)
    assert (f"Your trace names line {line} of" in answer.answer) == differs
    assert "version" not in answer.answer


def test_a_matchs_span_reaches_across_colour_codes(answer_from):
    paste = PASTE.replace("8041", "\x1b[1m8041\x1b[0m")
    start, end = answer_from(paste).matches[0].span
    assert paste[start:end] == paste.removeprefix("error: ")


def test_a_question_about_a_system_gets_the_step_that_names_its_tool(library):
    steps = ["Wait a minute.", "Find it with `tasklist`."]
    library.writer.add([record(MESSAGE, solutions=steps)], ADDED)
    answer = library.ask("and on Windows?", history=[{"role": "user", "content": PASTE}])
    assert texts(answer, "step") == steps[1:]


def test_a_known_message_without_a_label_starts_a_new_subject(library):
    library.writer.add([record(MESSAGE), record("that parcel overweight", id="parcel")], ADDED)
    answer = library.ask("that parcel overweight", history=[{"role": "user", "content": PASTE}])
    assert answer.matches[0].id == "parcel"


@pytest.mark.parametrize("question", ["warum ist mein Server nicht da", "сервер не отвечает"])
def test_another_language_is_told_to_ask_in_english(library, question):
    assert "must be in English" in library.ask(question).answer
    assert "must be in English" not in library.ask("why is my server down").answer


@pytest.mark.parametrize(("name", "command"), [("zorp", "scan zorp"), ("a;reboot", "learn")])
def test_only_a_plain_package_name_goes_into_a_suggested_command(library, name, command):
    paste = f'  File "/env/site-packages/{name}/core.py", line 9, in spin\nValueError: gyre'
    assert f"run `whyerr {command}`" in library.ask(paste).answer


def test_a_links_address_cannot_end_the_link():
    link = Block(kind="link", text="docs", url="https://example.com/a) <b>")
    assert to_markdown([link]) == "[docs](https://example.com/a%29%20%3Cb%3E)"
