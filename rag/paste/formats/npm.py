"""`npm ERR! `, `npm error `, `npm WARN `."""

from rag.paste.dialects import Format

FORMAT = Format(prefix=r"npm\ (?P<level>ERR|WARN|error|warn)!?(?=\s|$)")
