"""20,000 mixed calls against an API that resets, stalls, truncates and throttles at random."""

import asyncio
import json
import random
import socket
import struct
import threading
from collections import Counter, defaultdict
from pathlib import Path

import pytest

CALLS = 20_000
WINDOW = 200
WARM = 5_000
METHODS = ["get", "get", "get", "post", "put", "delete"]
FATES = {"ok": 880, "reset": 25, "close": 20, "truncate": 25, "429": 25, "503": 20, "stall": 5}


def fate(number, attempt):
    """The same on every run, in whatever order the requests arrive."""
    return random.Random(number * 10 + attempt).choices(list(FATES), list(FATES.values()))[0]


class FaultyApi(asyncio.Protocol):
    """One connection. The calls have no bodies, so a blank line ends each request."""

    def __init__(self, fates):
        self.fates, self.buffer = fates, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        *heads, self.buffer = (self.buffer + data).split(b"\r\n\r\n")
        for head in heads:
            number = int(head.split()[1].removeprefix(b"/calls/"))
            self.fates[number].append(fate(number, len(self.fates[number])))
            self.answer(number, self.fates[number][-1])

    def answer(self, number, fate):
        body = json.dumps({"number": number, "padding": "x" * 1000})
        reply = (
            f"HTTP/1.1 {fate if fate.isdigit() else 200} X\r\nRetry-After: 0\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()
        if fate == "reset":
            raw = self.transport.get_extra_info("socket")
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.transport.abort()
        elif fate in ("close", "truncate"):
            self.transport.write(reply[:-500] if fate == "truncate" else b"")
            self.transport.close()
        elif fate != "stall":
            self.transport.write(reply)


@pytest.fixture
def faulty_api():
    """Its host, and what it did with each request, by the number of the call."""
    fates, loop = defaultdict(list), asyncio.new_event_loop()
    starting = loop.create_server(lambda: FaultyApi(fates), "127.0.0.1", 0, backlog=2 * WINDOW)
    server = loop.run_until_complete(starting)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", fates
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()
    loop.close()


def method_of(number):
    return METHODS[number % len(METHODS)]


def peak_kib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def run_calls(client):
    """Each call's result, and the server's peak memory once it was warm."""
    results, sent, warm = {}, 0, 0
    while len(results) < CALLS:
        while sent < min(CALLS, len(results) + WINDOW):
            call = {"name": method_of(sent), "arguments": {"number": sent}}
            client.send("tools/call", call, f"call-{sent}")
            sent += 1
        message = client.receive()
        number = int(message["id"].removeprefix("call-"))
        assert number not in results, "a call was answered twice"
        results[number] = message["result"]
        if len(results) == WARM:
            warm = peak_kib(client.process.pid)
    # A late second answer would come before this one's.
    client.request("ping")
    assert client.notifications == []
    return results, warm


def check(number, result, fates):
    text = result["content"][0]["text"]
    assert len(fates) <= (3 if method_of(number) == "get" else 1), "sent too often"
    if not result.get("isError"):
        assert fates[-1] == "ok"
        assert json.loads(text)["number"] == number
    elif method_of(number) == "get":
        assert "timed out" in text or fates[-1] != "ok", text
    elif fates and fates[0].isdigit():
        assert fates[0] in text or "unknown" in text, text
    elif fates:
        assert "unknown" in text, text


def test_each_call_is_answered_once_no_write_arrives_twice_and_memory_is_flat(
    serve, faulty_api, tmp_path
):
    host, fates = faulty_api
    item = {method: {"operationId": method} for method in METHODS}
    item["parameters"] = [{"name": "number", "in": "path", "schema": {"type": "integer"}}]
    info = {"title": "Faults", "version": "1"}
    spec = tmp_path / "openapi.json"
    spec.write_text(
        json.dumps({"openapi": "3.0.3", "info": info, "paths": {"/calls/{number}": item}})
    )
    flags = ["--base-url", f"http://{host}", "--allow-host", host, "--timeout", "3"]
    client = serve(spec, *flags, "--header", "X-Key: ${KEY}", env={"KEY": "s3cret-value"})

    results, warm = run_calls(client)

    peak = peak_kib(client.process.pid)
    for number, result in results.items():
        check(number, result, fates[number])
    met = Counter(fate for each in fates.values() for fate in each)
    failed = sum(bool(result.get("isError")) for result in results.values())
    print(f"{dict(met)}; {failed} calls failed; peak {warm} KiB when warm, {peak} KiB at the end")
    assert met.keys() == FATES.keys()
    # Half of the calls are writes, and 12% of those meet a fault; without retries it would be all.
    assert failed < CALLS * 0.10
    assert peak - warm < 4096
