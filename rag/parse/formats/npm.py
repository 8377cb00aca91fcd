"""`npm ERR! `, `npm error `, `npm WARN `, and what npm, Yarn and pnpm say of a failed script."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"npm\ (?P<level>ERR|WARN|error|warn)!?(?=\s|$)",
    summary=r"A complete log of this run|Lifecycle script .* failed|code \d+$|workspace \S+@"
    r"|(?:path|location) (?:/|\w:\\)\S*$|command (?:failed$|sh -c)"
    r"|code ELIFECYCLE|errno \d+$|Exit status \d+$|Failed at the .* script|\S+@\S+ [\w:-]+: `"
    r"|This is probably not a problem with npm|Test failed\. +See above"
    r"|\W{0,3}(?:ELIFECYCLE\W{1,4}|error )?Command failed with exit code"
    r"|gyp ERR! (?:build error|not ok|stack Error: `\S+` failed with exit code)",
    noise=r"\S+_logs[/\\]\S+\.log$ | info\ Visit\ https://yarnpkg | yarn\ run\ v\d",
)
