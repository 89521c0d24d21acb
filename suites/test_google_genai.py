"""Google's SDK converts the listing, as it does for an MCP session that is given as a tool.

Its requests go to a local server.
"""

import asyncio
import json

import pytest
from google import genai
from google.genai import types

from harness.api import Answer
from mcp import Client, StdioServerParameters

REPLY = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}}]}


def assert_every_tool_is_declared(api, binary, *arguments):
    """Gives the tools' names."""
    api.respond = lambda _: Answer(REPLY)
    options = types.HttpOptions(base_url=api.origin, async_client_args={"trust_env": False})
    google = genai.Client(vertexai=False, api_key="not-a-real-key", http_options=options)

    async def converse():
        server = StdioServerParameters(command=str(binary), args=["serve", *map(str, arguments)])
        async with Client(server, read_timeout_seconds=120) as client:
            config = {"tools": [client.session]}
            reply = await google.aio.models.generate_content(
                model="m", contents="Hi", config=config
            )
            assert reply.text == "Done."
            return [tool.name for tool in (await client.list_tools()).tools]

    listed = asyncio.run(converse())
    [request] = api.requests
    tools = json.loads(request.body)["tools"]
    assert [it["name"] for tool in tools for it in tool["functionDeclarations"]] == listed
    return listed


@pytest.mark.parametrize(
    ("flags", "tool"), [([], "call_write_operation"), (["--mode", "tools"], "issueCreateIssue")]
)
def test_it_converts_the_listing_of_gitea(api, binary, gitea, flags, tool):
    document = f"{gitea.origin}/swagger.v1.json"
    assert tool in assert_every_tool_is_declared(
        api, binary, document, "--allow-host", gitea.host, *flags
    )


def test_it_converts_the_listing_of_github(api, binary, packages):
    """Unlike Gitea's, this document has closed objects and unions."""
    document = packages / "@octokit/openapi/generated/api.github.com.json"
    listed = assert_every_tool_is_declared(api, binary, document, *api.flags, "--mode", "tools")
    assert len(listed) > 1000
