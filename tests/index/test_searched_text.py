from index.provenance import Kind, Provenance
from index.record import Record
from index.searched_text import PROSE_KEYS, full_text, joined, keyword_text

RUNBOOK = {
    "repo": "acme/ops",
    "errorMessage": "queue is stuck",
    "solutions": ["Drain it."],
    "notes": [{"heading": "Background", "text": "Brokers stall."}],
    "verification": ["Lag falls."],
    "rollback": "Refill it.",
    "failedAttempts": ["Rebooting."],
    "warnings": ["Never purge."],
    "ticket": "OPS-101",
}
SAID = "Drain it. Background Brokers stall. Lag falls. Refill it. Rebooting."


def test_a_runbooks_parts_are_searched_after_its_steps() -> None:
    section = Record.model_validate(RUNBOOK).set_provenance(Provenance(Kind.DOCUMENT))
    assert " ".join(full_text(section).split()).endswith(SAID)
    assert joined([RUNBOOK.get(key) for key in PROSE_KEYS]) == SAID


def test_warnings_and_the_ticket_are_keywords_of_any_record() -> None:
    for kind in (Kind.DOCUMENT, Kind.ADDED):
        text = keyword_text(Record.model_validate(RUNBOOK).set_provenance(Provenance(kind)))
        assert [text.count(part) for part in ("Never purge", "OPS-101", "Lag falls")] == [1, 1, 1]
