"""The one exception that front ends show to people."""

from pathlib import Path


class WhyerrError(Exception):
    """A failure whose message names the cause and the next step."""


def disk_error(folder: Path, error: Exception | str) -> WhyerrError:
    return WhyerrError(
        f"Can't write to the index in {folder}: {error}. If the disk is full, free some space and "
        "run this again; what was added is safe."
    )
