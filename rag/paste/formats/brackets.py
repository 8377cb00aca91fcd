"""Anything in square brackets: `[rank3]:`, `[main]`, `[ERROR]`."""

from rag.paste.dialects import Format
from rag.paste.languages import LANGUAGES

_MESSAGES = "|".join(tag for language in LANGUAGES for tag in language.message_tags)

FORMAT = Format(
    prefix=rf"\[(?!{_MESSAGES})" r"(?P<tags>[^\[\]]{0,120}(?:\[\d{1,9}\][^\[\]]{0,20})?)\]:?",
    general=True,
)
