"""The MCP tools: `ask`, and ErrLookup's three with their own arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import ValidationError

from api import errlookup
from api.service import Service
from index.errors import WhyerrError
from rag.answer.markdown import to_markdown
from rag.answer.writing import write_record
from rag.model import Question
from rag.paste.cleaning import printable
from whyerr.problems import describe


@contextmanager
def _told_to_the_caller() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ToolError(describe(error.errors())) from None
    except WhyerrError as error:
        raise ToolError(str(error)) from None


def create_mcp_server(service: Service) -> MCPServer:
    server = MCPServer(
        "whyerr",
        version=version("whyerr"),
        instructions="Explains errors from a catalogue of records. Give `ask` the whole traceback.",
        log_level="WARNING",
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))

    @tool
    async def ask(question: str, repo: str | None = None, limit: int = 5) -> dict[str, Any]:
        """Find an error's root cause and fix, from plain words or a pasted traceback or log.

        Trust the first match only when `verdict` is "answered". `repo` is owner/name.
        """
        with _told_to_the_caller():
            answer = await service.ask(Question(question=question, repo=repo, limit=limit))
        return answer.model_dump(exclude={"blocks"})

    @tool
    async def search_error(message: str, repo: str | None = None, limit: int = 5) -> dict[str, Any]:
        """List the records that match an error message or code."""
        with _told_to_the_caller():
            return await errlookup.search(service, message, repo, limit) | {"stale": False}

    @tool
    def get_error(
        id: str | None = None, repo: str | None = None, slug: str | None = None
    ) -> CallToolResult:
        """Get one record as Markdown, by `id`, or by `repo` and `slug`."""
        if id:
            record = service.library.record(id)
        elif repo and slug:
            record = service.catalog.record_by_slug(printable(repo), printable(slug))
        else:
            raise ToolError("Give either id, or both repo and slug.")
        if record is None:
            raise ToolError("No such record. Find its id with search_error.")
        source = record.errlookup_url or record.source_url or record.file_path or record.repo
        texts = [to_markdown(write_record(record).blocks), f"Source: {source}"]
        return CallToolResult(content=[TextContent(type="text", text=text) for text in texts])

    @tool
    def list_repos() -> dict[str, Any]:
        """List the repositories that have records."""
        return errlookup.repos(service)

    return server
