"""A terminal's prompt, and what make and its like say around an error."""

from rag.parse.dialects import Format

FORMAT = Format(
    section=r"(?:\(\S{1,40}\) )?(?:\S{1,80}@\S{1,120})?\$ \S",
    summary=r"g?make(?:\[\d+\])?: (?:\*\*\* \[|Leaving|\*\*\* Waiting)|ninja: build stopped"
    r"|\S+:\d+: recipe for target .* failed|Job failed: exit|script returned exit code"
    r"|(?:-- )?Configuring incomplete, errors|BEGIN failed--compilation aborted"
    r'|(?:The command )?".{1,300}" (?:failed and )?exited with [1-9]',
    noise=r"See\ also\ \S+CMake\w+\.log",
)
