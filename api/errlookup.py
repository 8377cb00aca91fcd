"""Results in ErrLookup's own shapes, for its REST routes and its MCP tools alike."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote

from api.runtime.service import Service
from whyerr.model import MAX_MATCHES, Question

_LOWEST_SCORE = 0.4


async def search(
    service: Service, text: str, repo: str | None, limit: int, likely_message: str | None = None
) -> dict[str, Any]:
    limit = min(max(limit, 1), MAX_MATCHES)
    answer = await service.ask(
        Question(question=text, repo=repo, limit=limit, likely_message=likely_message)
    )
    matches = []
    for match in answer.matches:
        exact = match.match_type == "exact-code"
        # ErrLookup's clients expect 1 for a code, and at least 0.4 for anything else.
        score = 1 if exact else round(_LOWEST_SCORE + (1 - _LOWEST_SCORE) * match.score, 3)
        matches.append(
            {
                "id": match.id,
                "repo": match.repo,
                "code": match.code,
                "message": match.message,
                "score": score,
                "matchType": "exact-code" if exact else "fuzzy",
                "url": match.errlookup_url or match.url or f"/errors/{quote(match.id, safe='')}",
            }
        )
    return {"matches": matches, "datasetVersion": answer.dataset_version}


def tags(service: Service, least: int, limit: int) -> dict[str, Any]:
    """List the `backgroundTag` families. None is covered: whyerr has no background articles."""
    families = service.library.reader.families()
    rows = [
        {"tag": tag, "errorCount": records, "repoCount": repos, "infoSlug": None, "infoUrl": None}
        for tag, records, repos in families[:limit]
        if records >= least
    ]
    version = service.library.reader.snapshot.dataset_version
    return {"tags": rows, "total": len(families), "covered": 0, "datasetVersion": version}


def repos(service: Service) -> dict[str, Any]:
    return _repos(service, service.library.reader.snapshot.serial)


@lru_cache(maxsize=1)
def _repos(service: Service, serial: int) -> dict[str, Any]:
    """List the repositories. The snapshot's `serial` serves only as the cache's key."""
    reader = service.library.reader
    synced = reader.synced_repos()
    rows = []
    for repo, size in reader.lookup.repo_sizes().items():
        row = synced.get(repo)
        if row is None:
            record = next(iter(reader.lookup.sample(1, repo)), None)
            row = {
                **dict.fromkeys(["description", "language", "sourceFiles", "defaultBranch"]),
                "stars": 0,
                "analyzedSha": record and record.analyzed_sha,
                "analyzedAt": record and record.analyzed_at,
            }
        rows.append({"repo": repo, **row, "errorCount": size})
    return {"repos": rows, "datasetVersion": reader.snapshot.dataset_version}
