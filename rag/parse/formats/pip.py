"""What pip says around a package's own build error."""

from rag.parse.dialects import Format

FORMAT = Format(
    summary=r"subprocess-exited-with-error|metadata-generation-failed"
    r"|× .{0,100} did not run success|Failed (?:building wheel|to build) "
    r"|Could not build wheels for|exit code: \d+$|.{0,100} (?:\.\.\. |finished with status ')error"
    r"|failed-wheel-build-for-install|× Encountered error while|Command errored out with exit",
    noise=r"""note:\ This\ (?:error\ originates|is\ an\ issue\ with) | hint:\ See\ above
    | \[(?:end|\d+\ lines)\ of\ output\]
    """,
)
