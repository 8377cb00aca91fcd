import asyncio
import json

import mcp
import pytest

from api.mcp.server import create_mcp_server
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.api.chat.chatting import running
from tests.runbooks import CLIENTS, NO_RESTART, add_runbooks
from tests.support import BATCH, CHAIN, KEYFRAME, WHYERR, environment
from tests.unsure import fixes_in, kilns, unsure_question
from whyerr.access import OWNER


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_tools(server, index, transport):
    stdio = mcp.StdioServerParameters(
        command=WHYERR, args=["mcp", "--index", str(index)], env=environment()
    )

    async def session():
        async with mcp.Client(stdio if transport == "stdio" else f"{server.url}/mcp") as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "ask",
                "search_error",
                "get_error",
                "list_repos",
            }
            answer = (await client.call_tool("ask", {"question": CHAIN})).structured_content
            assert (answer["verdict"], answer["matches"][0]["id"]) == ("answered", KEYFRAME)
            for more, count in (({}, 2), ({"limit": 1}, 1), ({"repo": "other/project"}, 0)):
                limited = await client.call_tool("ask", {"question": CHAIN, "limit": 2, **more})
                assert len(limited.structured_content["matches"]) == count
            found = json.loads(
                (await client.call_tool("search_error", {"message": CHAIN, "limit": 1}))
                .content[0]
                .text
            )
            assert [m["id"] for m in found["matches"]] == [KEYFRAME] and found["stale"] is False
            for arguments in (
                {"id": BATCH},
                {"repo": "sgl-project/sglang", "slug": "output-batch-error"},
            ):
                text, source = (await client.call_tool("get_error", arguments)).content
                assert "Read the inner error string" in text.text
                assert (
                    source.text
                    == "Source: https://errors.standardbeagle.com/sgl-project/sglang/output-batch-error/"
                )
            assert (
                "sgl-project/sglang" in (await client.call_tool("list_repos", {})).content[0].text
            )
            for tool, arguments, says in (
                ("get_error", {"id": "nope"}, "search_error"),
                ("get_error", {}, "slug"),
                ("ask", {"question": " "}, "empty"),
            ):
                failed = await client.call_tool(tool, arguments)
                assert failed.is_error and says in failed.content[0].text

    asyncio.run(session())


def test_a_runbooks_warnings_come_as_text_and_as_data(library):
    service = Service(add_runbooks(library), Settings())

    async def session():
        async with mcp.Client(create_mcp_server(service, OWNER)) as client:
            answer = (await client.call_tool("ask", {"question": CLIENTS})).structured_content
            assert answer["warnings"][0]["text"] == NO_RESTART
            whole = (await client.call_tool("get_error", {"id": "postgres"})).content[0].text
            for text in (answer["answer"], whole):
                assert text.index(NO_RESTART) < text.index("Stop the export")

    with running(service):
        asyncio.run(session())


def test_an_unsure_reply_says_how_to_open_a_candidate(library):
    library.writer.add(kilns(), ADDED)
    asked, service = {"question": unsure_question(library)}, Service(library, Settings())

    async def session():
        async with mcp.Client(create_mcp_server(service, OWNER)) as client:
            unsure = (await client.call_tool("ask", asked)).structured_content
            assert "`about`" in unsure["answer"] and not fixes_in(str(unsure))
            second = unsure["candidates"][1]
            opened = await client.call_tool("ask", asked | {"about": second})
            assert fixes_in(opened.structured_content["answer"]) == [second]

    with running(service):
        asyncio.run(session())
