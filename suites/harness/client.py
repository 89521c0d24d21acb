"""A small MCP client for a server on stdio. It shows messages as they were sent."""

import json
import os
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, cast

ANSWER_SECONDS = 120


@dataclass
class ToolResult:
    content: list[dict[str, Any]]
    is_error: bool

    @property
    def text(self) -> str:
        """Every text block."""
        return "\n".join(block["text"] for block in self.content if "text" in block)

    def json(self) -> Any:
        """The first block of a call that succeeded, parsed."""
        if self.is_error:
            raise RuntimeError(f"the call failed: {self.text}")
        return json.loads(self.content[0]["text"])


class StdioClient:
    """Starts `argv` and, on entry, initializes it. `env` adds to the environment."""

    def __init__(
        self, argv: Sequence[str | Path], log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **(env or {})},
            )
        self.notifications: list[Any] = []
        self._log_path = log_path
        self._stdin = cast(IO[bytes], self.process.stdin)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._last_id = 0
        threading.Thread(target=self._pump, daemon=True).start()

    def __enter__(self) -> Self:
        hello = {"capabilities": {}, "clientInfo": {"name": "suites", "version": "1"}}
        try:
            self.server = self.result("initialize", {"protocolVersion": "2025-11-25", **hello})
            self.send("notifications/initialized")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def _pump(self) -> None:
        with cast(IO[bytes], self.process.stdout) as stdout:
            for line in stdout:
                self._lines.put(line)
        self._lines.put(b"")

    def log(self) -> str:
        """The server's stderr so far."""
        return self._log_path.read_text(errors="replace")

    def send(self, method: str, params: Any = None, request_id: int | None = None) -> None:
        """Writes a request, or without an id a notification, and does not wait."""
        message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        given = {key: value for key, value in message.items() if value is not None}
        self._stdin.write(json.dumps(given).encode() + b"\n")
        self._stdin.flush()

    def receive(self) -> Any:
        """The server's next message."""
        line = self._lines.get(timeout=ANSWER_SECONDS)
        if not line:
            raise RuntimeError(f"the server exited:\n{self.log()[-2000:]}")
        return json.loads(line)

    def request(self, method: str, params: Any = None) -> Any:
        """The whole response, with its `result` or `error`."""
        self._last_id += 1
        self.send(method, params, self._last_id)
        while "method" in (message := self.receive()) or message["id"] != self._last_id:
            self.notifications.append(message)
        return message

    def result(self, method: str, params: Any = None) -> Any:
        response = self.request(method, params)
        if "error" in response:
            raise RuntimeError(f"{method} failed: {response['error']}")
        return response["result"]

    def tools(self) -> list[Any]:
        """Every page of the tool list."""
        page = self.result("tools/list")
        tools = list(page["tools"])
        while cursor := page.get("nextCursor"):
            page = self.result("tools/list", {"cursor": cursor})
            tools += page["tools"]
        return tools

    def call(self, name: str, arguments: Any = None) -> ToolResult:
        result = self.result("tools/call", {"name": name, "arguments": arguments or {}})
        return ToolResult(result["content"], result.get("isError", False))
