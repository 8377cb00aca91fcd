"""`npm ERR! `, `npm WARN `."""

from rag.paste.dialects import Format
from rag.paste.levels import LEVEL_PREFIX

FORMAT = Format(prefix=rf"npm\ {LEVEL_PREFIX}")
