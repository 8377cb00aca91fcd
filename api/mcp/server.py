"""The MCP tools: `ask`, ErrLookup's three with their own arguments, and `add_fix`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field, ValidationError

from api import errlookup
from api.rates import check_rate
from api.runtime.service import Service
from whyerr.access import Access
from whyerr.errors import WhyerrError
from whyerr.feedback.model import as_json
from whyerr.model import Question, describe
from whyerr.rendering import to_markdown, write_record

_NUMBER_LENGTH = 20
_HOW_TO_OPEN = "If one is your error, call `ask` again with its id as `about`, to get its fix."
Guess = Annotated[
    str | None, Field(description=Question.model_fields["likely_message"].description)
]


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ToolError(describe(error.errors())) from None
    except WhyerrError as error:
        raise ToolError(str(error)) from None


class _Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], *more: Any, **named: Any
    ) -> Any:
        """Refuse a long string in a number's place, which the SDK would parse as JSON."""
        for number in ("limit", "failure"):
            if isinstance(given := arguments.get(number), str) and len(given) > _NUMBER_LENGTH:
                raise ToolError(f"{number}: give a whole number.")
        return await super().call_tool(name, arguments, *more, **named)


def create_mcp_server(service: Service, access: Access) -> MCPServer:
    access.require("read")
    server = _Server(
        "whyerr",
        version=version("whyerr"),
        instructions="Explains errors from a catalogue of records. Give `ask` the whole traceback.",
        log_level="WARNING",
    )
    # The SDK would hand exceptions, which may quote a paste, to any OpenTelemetry provider.
    server.middleware[:] = [m for m in server.middleware if "Telemetry" not in type(m).__name__]
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))

    @tool
    async def ask(
        question: str,
        repo: str | None = None,
        limit: int = 5,
        likelyMessage: Guess = None,
        about: str | None = None,
        failure: int | None = None,
    ) -> dict[str, Any]:
        """Find an error's root cause and fix, from plain words or a pasted traceback or log.

        If you don't have the error's text, always give `likelyMessage`: your best guess at it.
        Trust the first match only when `verdict` is "answered". An "unsure" reply has no fix, only
        the ids of `candidates`. `about` is a record's id, to open that one. `repo` is owner/name.
        `failure` picks one of a log's `failures`, from 1.
        Read `warnings` before you act, and pass them on with any step.
        """
        more = {"likelyMessage": likelyMessage, "about": about, "failure": failure}
        with _as_tool_errors():
            asked = {"question": question, "repo": repo, "limit": limit, **more}
            answer = await service.ask(Question.model_validate(asked))
        if answer.candidates:
            answer.answer += f"\n\n{_HOW_TO_OPEN}"
        return answer.model_dump(exclude={"blocks", "log_steps"})

    @tool
    async def search_error(
        message: str, repo: str | None = None, limit: int = 5, likelyMessage: Guess = None
    ) -> dict[str, Any]:
        """List the records that match an error message or code.

        If `message` only describes the error, give `likelyMessage` too: your guess at its text.
        """
        with _as_tool_errors():
            found = await errlookup.search(service, message, repo, limit, likelyMessage)
            return found | {"stale": False}

    @tool
    def get_error(
        id: str | None = None, repo: str | None = None, slug: str | None = None
    ) -> CallToolResult:
        """Get one record as Markdown, by `id`, or by `repo` and `slug`."""
        if id:
            record = service.library.record(id)
        elif repo and slug:
            record = service.library.reader.lookup.record_by_slug(repo, slug)
        else:
            raise ToolError("Give either id, or both repo and slug.")
        if record is None:
            raise ToolError("No such record. Find its id with search_error.")
        source = record.errlookup_url or record.source_url or record.file_path or record.repo
        written = write_record(record, service.library.warning_records(record))
        texts = [to_markdown(written.blocks), f"Source: {source}"]
        return CallToolResult(content=[TextContent(type="text", text=text) for text in texts])

    @tool
    def list_repos() -> dict[str, Any]:
        """List the repositories that have records."""
        return errlookup.repos(service)

    if access.allows("write"):
        _add_writing_tool(server, service, access)
    return server


def _add_writing_tool(server: MCPServer, service: Service, access: Access) -> None:
    @server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False))
    def add_fix(
        text: str,
        about: str | None = None,
        error: str | None = None,
        repo: str | None = None,
        author: str | None = None,
        asTyped: bool = False,
        failure: int | None = None,
        widen: bool = False,
    ) -> dict[str, Any]:
        """Keep a fix for the whole team, who may run what it says.

        Save only a fix that you saw work. It is marked as an agent's, and stands as unconfirmed
        after people's steps until a person confirms it. Never confirm one yourself.
        Give `error`, the whole traceback or log: the fix is then for that error alone, as the
        reply's `appliesTo` says.
        Only if it holds for any values and place, `widen` it, or give `about`, a record's id.
        If the reply has `maskedText`, and what was masked is no secret, send it again `asTyped`.
        """
        with _as_tool_errors():
            check_rate(service, "write", "mcp")
            saved = service.library.fix(
                text,
                about=about,
                error=error,
                failure=failure,
                widen=widen,
                repo=repo,
                author=author,
                agent=True,
                as_typed=asTyped,
                access=access,
            )
        service.shared.note_write()
        return as_json(saved)
