"""The exceptions that front ends show to people."""

from pathlib import Path

UNUSABLE_PROXY = (
    "the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY can't be used. Give an http:// or a "
    "socks5:// one"
)


class WhyerrError(Exception):
    """A failure whose message names the cause and the next step."""


class NoIndex(WhyerrError):
    """The folder or store has no index, and none was to be made."""


class Conflict(WhyerrError):
    """The index has changed since the caller read it, or the change would lose fixes."""


class Busy(WhyerrError):
    """Another writer has the index."""


class Damaged(WhyerrError):
    def __init__(self, file: Path | str, sign: object) -> None:
        self._parts = file, str(sign)
        super().__init__(
            f"{file} is damaged ({sign}), and was left as it is. Restore a backup, or move the "
            "folder away and add the records again."
        )

    def __reduce__(self) -> tuple[type, tuple[Path | str, str]]:
        return type(self), self._parts


class Unavailable(WhyerrError):
    """The shared store can't be used just now. Its cache still answers."""


def disk_error(folder: Path, error: Exception | str) -> WhyerrError:
    return WhyerrError(
        f"Can't write to the index in {folder}: {error}. If the disk is full, free some space and "
        "run this again; what was added is safe."
    )
