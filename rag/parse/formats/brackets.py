"""Anything in square brackets: `[rank3]:`, `[main]`, `[ERROR]`."""

from rag.parse.dialects import Format
from rag.parse.languages import LANGUAGES

_MESSAGES = "|".join(tag for language in LANGUAGES for tag in language.message_tags)

FORMAT = Format(
    prefix=rf"\[(?!{_MESSAGES})" r"(?P<tags>[^\[\]]{0,120}(?:\[\d{1,9}\][^\[\]]{0,20})?)\]:?",
    general=True,
)
