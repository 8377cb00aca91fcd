"""`npm ERR! `, `npm error `, `npm WARN `."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"npm\ (?P<level>ERR|WARN|error|warn)!?(?=\s|$)",
    summary=r"A complete log of this run|Lifecycle script .* failed|code \d+$|workspace \S+@"
    r"|(?:path|location) (?:/|\w:\\)\S*$|command (?:failed$|sh -c)",
)
