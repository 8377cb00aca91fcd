"""The text of a record that is searched."""

import re

from index.entry import project_name
from index.record import Record
from index.text.words import with_identifiers, words

# Links and Markdown take up the model's attention, and say nothing.
_MARKUP = re.compile(r"\](?:\[[^\]\[]{0,200}\]|\([^()]{0,300}\))?|`|\[|\*|https?://\S+")


def heading(record: Record) -> str:
    """Project, class, code and message. A code made of words is spelt as words."""
    code = record.error_code or ""
    if len(code) > 4 and not code[1:].isdigit():
        code = " ".join(words(code))
    labels = " ".join(filter(None, [record.error_class, code]))
    return f"{project_name(record.repo)} error: {labels}. {record.error_message}"


def full_text(record: Record) -> str:
    """The text that is embedded. Its hash names its vector."""
    prose = [
        text for text in [*record.prose, record.raises_doc] if text and text != record.error_message
    ]
    return _MARKUP.sub("", "\n".join([heading(record), *prose]))


def keyword_text(record: Record) -> str:
    """The full text, and the names that people type but that mean nothing to a model."""
    names = [*(record.tags or ()), record.error_code or "", record.function_name or ""]
    return with_identifiers(" ".join([full_text(record), *names]))
