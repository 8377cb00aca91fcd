"""What Gradle says around a task's own error."""

from rag.parse.dialects import Format

FORMAT = Format(
    summary=r"Execution failed for task '[^']*'\.?$|FAILURE: Build (?:failed|completed)"
    r"|BUILD FAILED|There were failing tests|Compilation (?:failed|error)[;.] [Ss]ee"
    r"|(?:\S+: )?Process '.*' finished with non-zero exit value|A failure occurred while executing"
    r"|\d+ tests? completed, \d+ failed|Task :\S+ FAILED$",
    noise=r"""\*\ (?:What\ went\ wrong|Try|Where): | Run\ with\ --(?:stacktrace|info|scan)
    | (?:\*\ )?Get\ more\ help\ at | \d+\ actionable\ task
    """,
)
