"""`--ask` with the official clients, on a real Gitea. Gitea itself says what was deleted."""

import asyncio
import contextlib
import itertools
import json
import os
import secrets
import subprocess
import time

import httpx
import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from pet_api import start_replica

from harness import paths
from harness.api import Answer
from mcp import Client, MCPError, StdioServerParameters

LATEST = "2026-07-28"
ANONYMOUS = "--allow-anonymous"
AUDIENCE = "https://mcp.example.com/mcp"
NUMBERS = itertools.count(1)
ACCEPT = ElicitResult(action="accept", content={})


class Repository:
    def __init__(self, gitea):
        name = f"repo{next(NUMBERS)}"
        self._options = {"headers": {"Authorization": f"token {gitea.token}"}, "trust_env": False}
        self.url = f"{gitea.origin}/api/v1/repos/{gitea.user}/{name}"
        self.deletion = {"name": "repoDelete", "arguments": {"owner": gitea.user, "repo": name}}
        url = f"{gitea.origin}/api/v1/user/repos"
        httpx.post(url, json={"name": name}, timeout=60, **self._options).raise_for_status()

    def exists(self):
        status = httpx.get(self.url, timeout=60, **self._options).status_code
        return {200: True, 404: False}[status]


@pytest.fixture
def arguments(gitea):
    auth = ("--auth", "AuthorizationHeaderToken=TOKEN")
    return [
        f"{gitea.origin}/swagger.v1.json",
        "--allow-host",
        gitea.host,
        *auth,
        "--ask",
        "deletes",
    ]


@pytest.fixture
def env(gitea):
    return {"TOKEN": f"token {gitea.token}", "STATE_KEY": secrets.token_hex(32)}


@pytest.fixture
def replica(arguments, env, processes):
    """Starts a replica that has the shared key."""
    shared = [*arguments, "--state-key-env", "STATE_KEY"]
    return lambda *flags: start_replica(processes, [*shared, *flags], env=env)


def balancer(asking, acting):
    """Sends the calls that bring an answer to one replica, and all else to the other."""

    def forward(request):
        url = (acting if b'"requestState"' in request.body else asking).url
        reply = httpx.request(
            request.method,
            url,
            headers=dict(request.headers),
            content=request.body,
            timeout=60,
            trust_env=False,
        )
        headers = {"Content-Type": reply.headers.get("Content-Type", "text/plain")}
        return Answer(reply.content, reply.status_code, headers)

    return forward


def with_typescript(mode, target, env, repository):
    """What a declined call and then an accepted one showed, and whether the repository is left."""
    call = json.dumps({"name": "call_write_operation", "arguments": repository.deletion})
    argv = [paths.NODE, paths.SUITES / "asking_client.ts", mode, call, *target]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    rounds = []
    with subprocess.Popen(argv, env={**os.environ, **env}, **pipes) as client:
        for line in client.stdout:
            rounds.append({**json.loads(line), "exists": repository.exists()})
            client.stdin.write("\n")
    return rounds


def with_python(mode, target, env, repository):
    kind, server, *arguments = target
    if kind == "stdio":
        server = StdioServerParameters(command=server, args=arguments, env=env)
    rounds = []

    async def answer(_context, params):
        rounds[-1]["asked"].append(params.message)
        return ACCEPT if len(rounds) == 2 else ElicitResult(action="decline")

    async def run():
        options = {"mode": mode, "elicitation_callback": answer, "read_timeout_seconds": 120}
        async with Client(server, **options) as client:
            for _ in range(2):
                rounds.append({"asked": [], "revision": client.protocol_version})
                result = await client.call_tool("call_write_operation", repository.deletion)
                rounds[-1] |= {"isError": result.is_error, "exists": repository.exists()}

    asyncio.run(run())
    return rounds


def declined_then_accepted(repository, revision):
    request = f"DELETE {repository.url}\nSend this request? It is repoDelete, which deletes."
    question = f"This call deletes, and needs your approval.\n\n```\n{request}\n```"
    seen = {"asked": [question], "revision": revision}
    return [{**seen, "isError": True, "exists": True}, {**seen, "isError": False, "exists": False}]


@pytest.mark.parametrize("client", [with_typescript, with_python])
@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", LATEST)])
def test_on_stdio_only_an_accepted_delete_removes(gitea, arguments, env, client, mode, revision):
    repository = Repository(gitea)
    target = ["stdio", str(paths.BINARY), "serve", *arguments]
    assert client(mode, target, env, repository) == declined_then_accepted(repository, revision)


@pytest.mark.parametrize("client", [with_typescript, with_python])
def test_on_http_one_replica_asks_and_another_acts(gitea, api, replica, client):
    repository, asking, acting = Repository(gitea), replica(ANONYMOUS), replica(ANONYMOUS)
    api.respond = balancer(asking, acting)
    rounds = client("auto", ["http", f"{api.origin}/mcp"], {}, repository)
    assert rounds == declined_then_accepted(repository, LATEST)
    assert [line["outcome"] for line in asking.audit()] == ["asked", "asked"]
    assert [line["outcome"] for line in acting.audit()] == ["denied", "ok"]


def call_once(replica, repository, state=None, token=None):
    """The result or the error of one round. With `state`, it brings the user's approval."""

    async def never_asked(_context, _params):
        raise AssertionError

    async def run():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with contextlib.AsyncExitStack() as stack:
            http = httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False)
            await stack.enter_async_context(http)
            transport = streamable_http_client(replica.url, http_client=http)
            client = Client(transport, elicitation_callback=never_asked)
            await stack.enter_async_context(client)
            try:
                return await client.session.call_tool(
                    "call_write_operation",
                    repository.deletion,
                    input_responses=state and {"approval": ACCEPT},
                    request_state=state,
                    allow_input_required=True,
                )
            except MCPError as error:
                return error

    return asyncio.run(run())


def assert_refused(error):
    assert error.code == -32602
    assert "not valid for this call" in error.message


def test_a_forged_misplaced_or_used_answer_sends_nothing(
    gitea, issuer, replica, arguments, env, processes
):
    sign_in = ["--jwt-issuer", issuer.issuer, "--jwt-audience", AUDIENCE]
    asking, acting = replica(*sign_in), replica(*sign_in)
    with_own_key = start_replica(processes, [*arguments, *sign_in], env=env)
    alice, bob = issuer.token(AUDIENCE), issuer.token(AUDIENCE, client="bob")
    repository, other = Repository(gitea), Repository(gitea)
    state = call_once(asking, repository, token=alice).request_state
    foreign = call_once(with_own_key, repository, token=alice).request_state
    altered = state[:12] + ("B" if state[12] == "A" else "A") + state[13:]

    for forged in ["approved", altered, foreign]:
        assert_refused(call_once(acting, repository, forged, alice))
    assert_refused(call_once(acting, other, state, alice))
    assert_refused(call_once(acting, repository, state, bob))
    assert repository.exists()
    assert other.exists()

    assert not call_once(acting, repository, state, alice).is_error
    assert not repository.exists()
    assert_refused(call_once(acting, repository, state, alice))
    assert [line.get("status") for line in acting.audit()] == [None] * 5 + [204, None]


def test_an_expired_answer_sends_nothing(gitea, replica):
    server, repository = replica(ANONYMOUS, "--ask-timeout", "1"), Repository(gitea)
    state = call_once(server, repository).request_state
    time.sleep(1.1)
    assert_refused(call_once(server, repository, state))
    assert repository.exists()
    assert "has expired" in server.process.log()
