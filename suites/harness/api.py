"""A loopback API that records each request and answers as a test tells it to."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Answer:
    """A `body` that is not bytes is sent as JSON."""

    body: Any = field(default_factory=lambda: {"ok": True})
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class RecordingApi(ThreadingHTTPServer):
    """Set `respond` to change the answer, which is `{"ok": true}` at first."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.origin = f"http://{self.host}"
        self.flags = ["--base-url", self.origin, "--allow-host", self.host]
        self.requests: list[Request] = []
        self.respond: Callable[[Request], Answer] = lambda _: Answer()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: RecordingApi

    def _serve(self) -> None:
        received = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # `self.path` has leading slashes merged.
        request = Request(self.command, self.requestline.split()[1], self.headers, received)
        self.server.requests.append(request)
        answer = self.server.respond(request)
        body, headers = answer.body, answer.headers
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers = {"Content-Type": "application/json", **headers}
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve
    do_OPTIONS = do_TRACE = do_QUERY = _serve
