"""What a new source gets from the pipeline, shown with a toy wiki."""

import weakref

import pytest

from index.provenance import Kind, Provenance
from tests.support import WordEncoder, both_stores, record
from whyerr import Library, WhyerrError
from whyerr.ingest.formats.documents import read_document
from whyerr.ingest.formats.documents.records import section_fields
from whyerr.ingest.source import Batch
from whyerr.ingest.validation import Problem, good_records, to_record


class Wiki:
    """A whole source."""

    def __init__(self, articles):
        self.articles = articles

    def read(self, run):
        for name, text in self.articles.items():
            document = read_document(text, "markdown", name)
            sections = section_fields(document, "acme/wiki", name, f"https://wiki.example/{name}")
            records = good_records((to_record(one, name) for one in sections), run.on_problem)
            yield Batch(Provenance(Kind.DOCUMENT, f"wiki:{name}"), list(records))
        for key in run.keys("wiki:"):
            if key.removeprefix("wiki:") not in self.articles:
                yield Batch(Provenance(Kind.DOCUMENT, key), [])


def article(*problems, step="Call the bank."):
    return "# Runbook\n" + "".join(
        f"\n## {one}\n```\nTillError: {one} today\n```\n### Fix\n1. {step}\n" for one in problems
    )


@both_stores
def test_it_is_added_updated_pruned_masked_and_credited(library):
    wiki = Wiki(
        {
            "till": article("drawer is jammed", "roll is empty", "key is lost"),
            "door": article("door is stuck"),
        }
    )
    assert [library.ingest(wiki) for _ in range(2)] == [{"added": 4}, {"unchanged": 4}]
    wiki.articles = {
        "till": article("drawer is jammed", "key is lost", step="Run `till --password=hunter2x`.")
    }
    assert library.ingest(wiki) == {"replaced": 2, "removed": 2, "masked": 1}
    answer = library.ask("TillError: drawer is jammed today")
    assert "from your team's documents" in answer.answer and "hunter2x" not in answer.answer
    assert answer.matches[0].url == "https://wiki.example/till#drawer-is-jammed"


def test_an_article_wins_back_records_that_were_replaced_or_removed(library, tmp_path):
    library.ingest(Wiki({"till": article("drawer is jammed")}))
    (export := tmp_path / "export.jsonl").write_text("\n".join(library.reader.export()))
    library.ingest(wiki := Wiki({"till": article("drawer is jammed", step="Kick it.")}))
    assert library.add(export) == library.ingest(wiki) == {"replaced": 1}
    library.remove(*library.reader.lookup.ids_in("acme/wiki"))
    assert library.ingest(wiki) == {"added": 1}


def test_an_exported_article_is_still_the_wikis_to_delete(library, tmp_path):
    library.ingest(Wiki({"till": article("drawer is jammed")}))
    (export := tmp_path / "export.jsonl").write_text("\n".join(library.reader.export()))
    other = Library.open(tmp_path / "other", encoder=WordEncoder())
    assert [other.add(export), other.ingest(Wiki({}))] == [{"added": 1}, {"removed": 1}]


@pytest.mark.parametrize(
    "provenance",
    [Provenance(Kind.ADDED), Provenance(Kind.DOCUMENT, "document"), Provenance(Kind.SCAN)],
)
def test_a_batch_cannot_prune_records_that_have_no_key(provenance):
    with pytest.raises(ValueError, match="needs a key"):
        Batch(provenance, [])


def test_a_stored_batch_is_freed_before_the_next_is_read(library):
    class Large:
        def read(self, run):
            batches = [Batch(Provenance(Kind.ADDED), [record("the till is full")], complete=False)]
            stored = weakref.ref(batches[0])
            yield batches.pop()
            assert stored() is None

    assert library.ingest(Large()) == {"added": 1}


def test_a_fix_follows_a_renamed_article(library):
    library.ingest(Wiki({"till": article("drawer is jammed")}))
    old = library.ask("TillError: drawer is jammed today").matches[0].id
    library.fix("Kick it.", about=old)
    assert library.ingest(Wiki({"tills": article("drawer is jammed")})) == {
        "added": 1,
        "removed": 1,
    }
    (match,) = library.ask("TillError: drawer is jammed today").matches
    assert match.id != old and library.record(match.id).team_fixes[0].text == "Kick it."


def test_what_came_before_a_failure_stays_and_an_open_transaction_does_not(library):
    class Failing:
        def read(self, run):
            yield from Wiki({"till": article("drawer is jammed")}).read(run)
            with run.writer.transaction():
                run.writer.set_setting("cursor", 2)
                yield Batch(Provenance(Kind.DOCUMENT, "wiki:till"), [])
                yield Batch(Provenance(Kind.DOCUMENT, "wiki:door"), ["no record"])

    with pytest.raises(AttributeError):
        library.ingest(Failing())
    assert library.reader.lookup.counts()[0] == 1 and library.reader.setting("cursor") is None
    assert library.ingest(Wiki({})) == {"removed": 1}


def test_a_problem_is_raised_after_the_rest_is_stored(library):
    class Partly(Wiki):
        def read(self, run):
            run.on_problem(Problem("door", "it is locked"))
            yield from super().read(run)

    with pytest.raises(WhyerrError, match="door: it is locked"):
        library.ingest(Partly({"till": article("drawer is jammed")}))
    assert library.reader.lookup.counts() == (1, 1)
