"""An `unsure` reply, whatever the ranking's weights: four records fit one question equally well."""

from index.record import Record

KILNS = {
    part: {
        "id": part,
        "repo": "acme/pottery",
        "errorMessage": f"{part} of glazing kiln stuck in cooling, code K{code}",
        "documentation": f"The {part} has seized, e.g. at `heat. cold`. Nothing else is harmed.",
        "solutions": [f"Oil the {part}.", f"Replace the {part}."],
        "exampleFix": f"oil --{part}",
        "teamFixes": [{"id": part, "text": f"Kick the {part}.", "at": "2026-01-02T08:00:00Z"}],
    }
    for code, part in enumerate(["damper", "blower", "shutter", "turntable"], 17)
}
_EVER_VAGUER = [
    "why is the glazing kiln stuck while it is cooling down?",
    "why is my glazing kiln stuck?",
    "my glazing kiln is stuck since the weekend",
    "my glazing kiln got stuck with mugs inside",
    "my glazing kiln got stuck with mugs inside last weekend",
    "my kiln got stuck with mugs inside last weekend",
    "my kiln is stuck",
    "my kiln is odd",
]


def kilns():
    return [Record.model_validate(row) for row in KILNS.values()]


def unsure_question(library):
    """Return a question that lists three of the kilns, which the library must hold."""
    for question in _EVER_VAGUER:
        if len(KILNS.keys() & library.ask(question).candidates) == 3:
            return question
    raise AssertionError("No question is unsure of the kilns. Add one to tests/unsure.py.")


def fixes_in(text):
    """Return the ids of the kilns of whose fixes the text has any part."""
    ways = ("Oil the ", "Replace the ", "oil --", "Kick the ")
    return [part for part in KILNS if any(way + part in text for way in ways)]
