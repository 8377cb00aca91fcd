"""Compose's `web-1  |`, BuildKit's `#5 0.312`, and what Docker says around an error."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"""[\w.-]{1,60}[-_]\d{1,3}\ {1,30}\|
    | \#\d{1,3}\ \d{1,5}\.\d{1,3}(?=\ |$) | \#\d{1,3}(?=\ ERROR)
    | \d{1,4}\.\d{2,3}(?=\ |$)  # as a failed step's output is repeated
    """,
    failure_label=r"(?:[\w.-]{1,30}: )?(?=error response)",
    summary=r"(?:.{0,80}failed to solve\b.{0,120}?: )?"
    r"(?:process \".*did not complete successfully|executor failed running)"
    r"|(?:Service .{1,80} failed to build ?: )?The command '.*returned a non-zero code"
    r"|Service .{1,80} failed to build ?: Build failed",
    noise=r"""(?:\#\d{1,3}\ |=>\ (?:ERROR\ |CACHED\ )?)?
      \[(?:[\w.-]{1,40}\ {1,3}){0,2}\d+/\d+\]\ [A-Z]{3}
    | \#\d{1,3}\ (?:DONE|CACHED|CANCELED|\[internal\]) | Dockerfile[\w.-]{0,40}:\d+$
    | Step\ \d+/\d+\ : | Removing\ intermediate\ container | RUN\ .*:$
    """,
)
