"""The one exception that front ends show to people."""


class WhyerrError(Exception):
    """A failure whose message names the cause and the next step."""
