"""Go's `log` with the file's name, as in Helm's debug output: `install.go:214:`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"[\w-]{1,60}\.go:\d{1,6}:(?=\ )")
