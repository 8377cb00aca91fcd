"""The errors that front ends show to people. `run` imports this, so it must load quickly."""

from index.errors import UNUSABLE_PROXY, Busy, Conflict, Unavailable, WhyerrError


class Invalid(WhyerrError):
    """The request is wrong, so repeating it won't help."""


class NotFound(Invalid):
    pass


class Denied(Invalid):
    """The caller may not do this."""


class KeyNeeded(Denied):
    """The caller gave no key, or a wrong one."""


class ReadOnly(Denied):
    def __init__(self) -> None:
        super().__init__(
            "This index is read-only, so it takes no fixes, votes or records. Use the original."
        )


class RateLimited(WhyerrError):
    pass
