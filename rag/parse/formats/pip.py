"""What pip says around a package's own build error."""

from rag.parse.dialects import Format

FORMAT = Format(
    summary=r"subprocess-exited-with-error|metadata-generation-failed"
    r"|× .{0,100} did not run success|Failed (?:building wheel|to build) "
    r"|Could not build wheels for",
)
