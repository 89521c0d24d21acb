"""`_edit` and `_until` on a real Gitea and a real Kubernetes. Each job is one call."""

import asyncio
import itertools

import httpx
import pytest
from mcp.types import ElicitResult

from harness.api import Answer
from mcp import Client, MCPError, StdioServerParameters

SMALL = 2000
NUMBERS = itertools.count(1)
TEXT = "filler " * 4285 + "on Tuesday" + " filler" * 4285 + " and done."
TO_FRIDAY = [{"op": "replace_text", "path": "/body", "old": "Tuesday", "new": "Friday"}]
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


class Issue:
    """An issue of 60,000 characters, as another client sees it."""

    def __init__(self, gitea, client):
        self.names = {"owner": gitea.user, "repo": f"repo{next(NUMBERS)}", "index": 1}
        self.flags = [f"{gitea.origin}/swagger.v1.json", "--allow-host", gitea.host]
        self.flags += ["--auth", "AuthorizationHeaderToken=TOKEN"]
        self.env = {"TOKEN": f"token {gitea.token}"}
        self._client = client
        self._issues = "/repos/{owner}/{repo}/issues".format(**self.names)
        client.post("/user/repos", json={"name": self.names["repo"]}).raise_for_status()
        client.post(self._issues, json={"title": "Plan", "body": TEXT}).raise_for_status()

    def read(self):
        return self._client.get(f"{self._issues}/1").raise_for_status().json()

    def change(self, **members):
        self._client.patch(f"{self._issues}/1", json=members).raise_for_status()

    def call(self, operation, **arguments):
        return {"name": operation, "arguments": {**self.names, **arguments}}


@pytest.fixture
def issue(gitea):
    options = {"headers": {"Authorization": f"token {gitea.token}"}, "trust_env": False}
    with httpx.Client(base_url=f"{gitea.origin}/api/v1", timeout=60, **options) as client:
        yield Issue(gitea, client)


def test_one_word_of_a_long_issue_changes(issue, serve):
    bridge = serve(*issue.flags, env=issue.env)
    assert "_edit" in bridge.call("describe_operation", {"name": "issueEditIssue"}).text
    result = bridge.call("call_write_operation", issue.call("issueEditIssue", _edit=TO_FRIDAY))

    assert "on Friday" in result.json()["changes"][0]["new"]
    assert len(result.text.encode()) < SMALL
    stored = issue.read()
    assert (len(TEXT), stored["title"]) == (60_010, "Plan")
    assert stored["body"] == TEXT.replace("Tuesday", "Friday")


def test_a_member_that_the_write_lacks_is_refused(issue, serve):
    steps = [{"op": "replace", "path": "/is_locked", "value": True}]
    call = issue.call("issueEditIssue", _edit=steps)
    result = serve(*issue.flags, env=issue.env).call("call_write_operation", call)
    assert (result.is_error, "`/is_locked` cannot be changed" in result.text) == (True, True)


def test_a_call_waits_for_a_change_that_another_client_makes(issue, serve):
    bridge = serve(*issue.flags, env=issue.env)
    call = issue.call("issueGetIssue", _until={"state": ["closed"]}, _fields=["state"])
    params = {"name": "call_read_operation", "arguments": call, "_meta": {"progressToken": 1}}
    bridge.send("tools/call", params, 100)
    assert '`state` has "open"' in bridge.receive()["params"]["message"]
    issue.change(state="closed")

    while "result" not in (message := bridge.receive()):
        pass
    assert message["result"]["content"] == [{"type": "text", "text": '{"state":"closed"}'}]


@pytest.mark.parametrize("is_changed", [False, True])
def test_an_approved_edit_is_sent_only_for_the_record_of_its_question(issue, binary, is_changed):
    arguments = ["serve", *issue.flags, "--ask", "writes"]
    server = StdioServerParameters(command=str(binary), args=arguments, env=issue.env)
    asked = []

    async def approve(_context, params):
        asked.append(params.message)
        if is_changed:
            issue.change(title="Another plan")
        return ElicitResult(action="accept", content={})

    async def run():
        async with Client(server, mode="2026-07-28", elicitation_callback=approve) as client:
            try:
                call = issue.call("issueEditIssue", _edit=TO_FRIDAY)
                return (await client.call_tool("call_write_operation", call)).content[0].text
            except MCPError as error:
                return str(error)

    answer = asyncio.run(run())
    assert (len(asked), "on Friday" in asked[0], len(asked[0]) < SMALL) == (1, True, True)
    assert ("has changed" if is_changed else "on Friday") in answer
    assert len(answer.encode()) < SMALL
    assert ("Friday" in issue.read()["body"]) != is_changed


@pytest.fixture
def cluster(kubernetes):
    with kubernetes.client() as client:
        yield client


@pytest.fixture
def config_map(cluster):
    name, data = f"map-{next(NUMBERS)}", {"level": "info", "app.conf": "x = 1\n" * 5000}
    cluster.post(CONFIG_MAPS, json={"metadata": {"name": name}, "data": data}).raise_for_status()
    return name, data


@pytest.fixture
def set_level(kubernetes, serve, api, cluster, config_map):
    """Edits the map through a proxy, which runs `between` before it passes a write on."""

    def set_level(operation, between=lambda: None, **more):
        def forward(request):
            if request.method != "GET":
                between()
            headers = {"Content-Type": request.headers.get("Content-Type", "")}
            reply = cluster.request(
                request.method, request.target, content=request.body, headers=headers
            )
            return Answer(reply.content, reply.status_code, {"Content-Type": "application/json"})

        api.respond = forward
        bridge = serve(
            f"{kubernetes.origin}/openapi/v3/api/v1",
            *("--allow-host", kubernetes.host, "--ca-cert", kubernetes.certificate, *api.flags),
            *("--spec-header", "Authorization: Bearer ${TOKEN}", "--mode", "search"),
            env={"TOKEN": kubernetes.token},
        )
        steps = [{"op": "replace", "path": "/data/level", "value": "debug"}]
        arguments = {"namespace": "default", "name": config_map[0], "_edit": steps, **more}
        name = f"{operation}CoreV1NamespacedConfigMap"
        result = bridge.call("call_write_operation", {"name": name, "arguments": arguments})
        assert len(result.text.encode()) < SMALL
        return result, cluster.get(f"{CONFIG_MAPS}/{config_map[0]}").json()["data"]

    return set_level


@pytest.mark.parametrize(
    ("operation", "media_type"),
    [("replace", None), ("patch", None), ("patch", "application/merge-patch+json")],
)
def test_one_key_of_a_config_map_changes(set_level, config_map, operation, media_type):
    result, stored = set_level(operation, _content_type=media_type)
    change = {"op": "replace", "path": "/data/level", "old": "info", "new": "debug"}
    assert result.json() == {"changes": [change]}
    assert stored == {**config_map[1], "level": "debug"}


def test_a_put_after_another_clients_write_is_a_conflict(set_level, config_map, cluster):
    name, data = config_map

    def write():
        headers = {"Content-Type": "application/merge-patch+json"}
        patch = {"data": {"other": "theirs"}}
        cluster.patch(f"{CONFIG_MAPS}/{name}", json=patch, headers=headers).raise_for_status()

    result, stored = set_level("replace", write)
    assert (result.is_error, "409" in result.text, "has changed" in result.text) == (True,) * 3
    assert stored == {**data, "other": "theirs"}
