"""Who may read, vote and write, and which repositories they see.

A front end gives the facts about a caller, and gets the `Access` that it checks or passes on.
"""

import hmac
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from whyerr.errors import Denied, KeyNeeded, ReadOnly
from whyerr.ingest import handbook

Right = Literal["read", "vote", "read_gaps", "write"]


@dataclass(frozen=True)
class Access:
    """What one caller may do. A right that `denials` doesn't map to None is denied."""

    denials: Mapping[Right, Denied | None] = field(default_factory=dict)
    only_repos: tuple[str, ...] = ()  # Empty for all.

    def denial(self, right: Right) -> Denied | None:
        return self.denials.get(right, Denied("You may not do that here."))

    def allows(self, right: Right) -> bool:
        return self.denial(right) is None

    def require(self, right: Right) -> None:
        if denial := self.denial(right):
            raise denial.with_traceback(None)

    def allowed_repos(self) -> tuple[str, ...]:
        """Return the repositories to search, or none for all. Raise if the caller may not read."""
        self.require("read")
        return self.only_repos

    def sees(self, repo: str) -> bool:
        """Return whether the caller may read this repository, and so vote or write there too."""
        repos = self.only_repos
        return self.allows("read") and (not repos or repo.lower() in map(str.lower, repos))


# The command line and Python, whose user can open the index's files anyway.
OWNER = Access(dict.fromkeys(get_args(Right)))


def agent_access(*, allow_fixes: bool) -> Access:
    return Access(dict.fromkeys(("read", "write") if allow_fixes else ("read",)))


def key_access(
    given: bytes, *, api_key: str | None, write_key: str | None, from_another_site: bool
) -> Access:
    """Return the access of an HTTP request with the `given` key."""
    has_api_key, has_write_key = (
        bool(key and hmac.compare_digest(given, key.encode())) for key in (api_key, write_key)
    )
    read: Denied | None = None
    write: Denied | None = None
    if api_key and not (has_api_key or has_write_key):
        read = KeyNeeded("This server needs its API key. Send it as Authorization: Bearer KEY.")
    if not write_key:
        write = Denied("This server has no write key. Start it with WHYERR_WRITE_KEY set.")
    elif has_api_key and not has_write_key:
        write = Denied("That is the API key, which only reads. This needs the write key.")
    elif not has_write_key:
        write = KeyNeeded("This needs the write key. Send it as Authorization: Bearer KEY.")
    forged = Denied("Another site's page may not write here. Use whyerr's own page.")
    site = forged if from_another_site else None
    return Access({"read": read, "vote": read or site, "read_gaps": write, "write": write or site})


def why_no_key_writes(write_key: str | None, *, read_only: bool) -> str | None:
    """Return why no key at all lets an HTTP caller write, or None if one does."""
    if read_only:
        return "This server is read-only, so it takes no fixes. Use one that can write its index."
    if not write_key:
        return "This server has no write key, so it takes no fixes. Start it with --write-key KEY."
    return None


def slack_access(
    user: str,
    workspace_ids: Collection[str | None],
    *,
    workspaces: Collection[str],
    writers: Collection[str],
    repos: Sequence[str],
    read_only: bool,
) -> Access:
    """Return a Slack user's access. `workspace_ids` are their team's and their organisation's."""
    if workspaces and set(workspaces).isdisjoint(workspace_ids):
        denied = Denied("This workspace may not use whyerr. Ask whoever runs it.")
        return Access(dict.fromkeys(get_args(Right), denied))
    vote = write = None
    if read_only:
        vote, write = ReadOnly(), Denied("This whyerr is read-only, so it takes no fixes.")
    elif "*" not in writers and user not in writers:
        write = Denied(
            "You may not add fixes. Ask whoever runs whyerr to name you with --slack-writer."
        )
    only_repos = (*repos, *handbook.repos()) if repos else ()
    return Access({"read": None, "vote": vote, "write": write}, only_repos)
