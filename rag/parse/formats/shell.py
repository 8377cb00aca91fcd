"""A terminal's prompt, and make's lines."""

from rag.parse.dialects import Format

FORMAT = Format(
    section=r"(?:\(\S{1,40}\) )?(?:\S{1,80}@\S{1,120})?\$ \S",
    summary=r"g?make(?:\[\d+\])?: (?:\*\*\* \[|Leaving|\*\*\* Waiting)|ninja: build stopped"
    r"|\S+:\d+: recipe for target .* failed|Job failed: exit|script returned exit code",
)
