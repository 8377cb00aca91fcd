"""syslog and the journal: `Mar  1 10:00:00 host program[12]:`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"[A-Z][a-z]{2}\ [\ \d]\d\ \d\d:\d\d:\d\d\ \S{1,80}\ [^\s:]{1,80}:")
