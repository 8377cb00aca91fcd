"""What Maven says around a plugin's own error."""

from rag.parse.dialects import Format

FORMAT = Format(
    summary=r"(?:Failed to execute goal .{0,300}?: )?(?:There are test failures|Compilation failure"
    r"|Command execution failed|Failed to run task)"
    r"|COMPILATION ERROR|BUILD FAILURE|-> \[Help|Tests run: \d+, Failures(?!: 0, Errors: 0)",
    noise=r"""To\ see\ the\ full\ stack | Re-run\ Maven | For\ more\ information\ about\ the\ errors
    | Please\ refer\ to\ \S+(?:surefire-reports|\ files)
    """,
)
