"""How often one client may write or vote."""

from api.runtime.service import Service
from whyerr.errors import RateLimited

WRITES_PER_MINUTE, VOTES_PER_MINUTE = 600, 300


def check_rate(service: Service, right: str, client: str) -> None:
    """Count one "write" or "vote", and raise if the client is over its limit."""
    limit = WRITES_PER_MINUTE if right == "write" else VOTES_PER_MINUTE
    if service.shared.count_in_minute(f"{right} {client}") > limit:
        raise RateLimited(
            f"That is over the limit of {limit} {right}s a minute. Wait for a minute."
        )
