"""The official TypeScript and Python clients, on stdio and over HTTP."""

import asyncio

import pytest
from pet_api import pet_arguments, start_replica, typescript_client

from mcp import Client, StdioServerParameters


@pytest.fixture(params=["stdio", "http"])
def target(request, api, binary, processes, tmp_path):
    """A transport, then the command to start or the URL to reach."""
    arguments = pet_arguments(api, tmp_path)
    if request.param == "stdio":
        return ["stdio", str(binary), "serve", *arguments]
    return ["http", start_replica(processes, arguments).url]


def assert_saw_the_api(seen):
    tools = {tool["name"]: tool for tool in seen["tools"]["tools"]}
    assert list(tools) == ["listPets", "createPet", "getPet", "getPhoto"]
    assert tools["getPet"]["annotations"]["readOnlyHint"]
    uris = [resource["uri"] for resource in seen["resources"]["resources"]]
    assert uris == ["openapi://get/pets", "openapi://get/photo"]
    templates = [template["uriTemplate"] for template in seen["templates"]["resourceTemplates"]]
    assert templates == ["openapi://get/pets/{id}"]

    assert not seen["created"]["isError"]
    assert seen["created"]["content"][0]["text"] == '{"name":"Rex"}'
    assert seen["missing"]["isError"]
    assert "no such pet" in seen["missing"]["content"][0]["text"]
    assert seen["photo"]["content"][0] == {"type": "image", "data": "/wAB", "mimeType": "image/png"}
    assert seen["read"]["contents"][0]["text"] == '{"id":7}'
    assert seen["pages"]["content"][0]["text"] == "[1,2,3]"


def test_the_typescript_client_lists_calls_and_reads(target):
    assert_saw_the_api(typescript_client(*target))


async def python_client(server, mode):
    progress = []

    async def on_progress(done, _total, _message):
        progress.append(done)

    async with Client(server, mode=mode, read_timeout_seconds=120) as client:
        results = {
            "tools": await client.list_tools(),
            "resources": await client.list_resources(),
            "templates": await client.list_resource_templates(),
            "created": await client.call_tool("createPet", {"body": {"name": "Rex"}}),
            "missing": await client.call_tool("getPet", {"id": 404}),
            "photo": await client.call_tool("getPhoto"),
            "pages": await client.call_tool("listPets", {"_pages": 3}, None, on_progress),
            "read": await client.read_resource("openapi://get/pets/7"),
        }
        seen = {
            name: result.model_dump(mode="json", by_alias=True, exclude_none=True)
            for name, result in results.items()
        }
        return {**seen, "progress": progress, "revision": client.protocol_version}


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_python_client_lists_calls_and_reads(target, mode, revision):
    kind, server, *arguments = target
    if kind == "stdio":
        server = StdioServerParameters(command=server, args=arguments)
    seen = asyncio.run(python_client(server, mode))
    assert seen["revision"] == revision
    assert seen["progress"] == [1, 2, 3]
    assert_saw_the_api(seen)
