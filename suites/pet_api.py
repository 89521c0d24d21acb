"""The small API that outside MCP clients are run against, and the command serving it over HTTP."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import paths
from harness.api import Answer, RecordingApi, Request
from harness.processes import Process, Processes, free_port

_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
_BODY = {"content": {"application/json": {"schema": {"type": "object"}}}}
DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Pets", "version": "1"},
    "security": [{"user": []}],
    "components": {"securitySchemes": {"user": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/pets": {
            "get": {"operationId": "listPets"},
            "post": {"operationId": "createPet", "requestBody": _BODY},
        },
        "/pets/{id}": {"get": {"operationId": "getPet", "parameters": [_ID]}},
        "/photo": {"get": {"operationId": "getPhoto"}},
    },
}
MCP_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def _respond(request: Request) -> Answer:
    answers = {
        "GET /pets": Answer([1], headers={"Link": '</pets?page=2>; rel="next"'}),
        "GET /pets?page=2": Answer([2], headers={"Link": '</pets?page=3>; rel="next"'}),
        "GET /pets?page=3": Answer([3]),
        "GET /pets/7": Answer({"id": 7}),
        "GET /photo": Answer(b"\xff\x00\x01", headers={"Content-Type": "image/png"}),
        "POST /pets": Answer(request.body, 201, {"Content-Type": "application/json"}),
    }
    return answers.get(f"{request.method} {request.target}", Answer({"error": "no such pet"}, 404))


def pet_arguments(api: RecordingApi, folder: Path) -> list[str]:
    """Makes `api` the pet API, and gives the arguments of `serve` for it."""
    api.respond = _respond
    document = folder / "pets.json"
    document.write_text(json.dumps(DOCUMENT))
    return [str(document), *api.flags]


@dataclass
class Replica:
    process: Process
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"

    def audit(self) -> list[Any]:
        lines = self.process.log().split("\n")[:-1]
        return [json.loads(line) for line in lines if '"target":"audit"' in line]


def start_replica(
    processes: Processes,
    arguments: list[str],
    *,
    port: int | None = None,
    env: Mapping[str, str] | None = None,
) -> Replica:
    port = port or free_port()
    argv = [str(paths.BINARY), "serve", *arguments, "--http", str(port)]
    return Replica(processes.start(argv, port=port, env=env), port)


def tool_call(name: str, arguments: Any) -> str:
    params = {"name": name, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


def typescript_client(*arguments: str) -> Any:
    """What the official TypeScript client saw; mcp_client.ts gives the arguments."""
    argv = [str(paths.NODE), str(paths.SUITES / "mcp_client.ts"), *arguments]
    return json.loads(subprocess.check_output(argv, timeout=120))
