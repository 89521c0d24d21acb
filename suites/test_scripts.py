"""Three jobs of many calls on a real Gitea, each done by one call with an answer under 1 KB."""

import json

import pytest

from harness import jobs
from harness.client import StdioClient, ToolResult


class ApprovingClient(StdioClient):
    """Its user accepts every question."""

    def send(self, method, params=None, request_id=None):
        if method == "initialize":
            params = {**params, "capabilities": {"elicitation": {"form": {}}}}
        super().send(method, params, request_id)

    def receive(self):
        message = super().receive()
        if message.get("method") == "elicitation/create":
            answer = {"id": message["id"], "result": {"action": "accept", "content": {}}}
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **answer}).encode() + b"\n")
            self.process.stdin.flush()
        return message


@pytest.fixture
def client(gitea, binary, tmp_path):
    argv = [binary, "serve", f"{gitea.origin}/swagger.v1.json", "--allow-host", gitea.host]
    argv += ["--auth", "AuthorizationHeaderToken=TOKEN", "--scripts", "--ask", "writes"]
    with ApprovingClient(argv, tmp_path / "log", {"TOKEN": f"token {gitea.token}"}) as client:
        yield client


def questions(client):
    asked = [it for it in client.notifications if it.get("method") == "elicitation/create"]
    return [question["params"]["message"] for question in asked]


def assert_is_small(result):
    print(f"{len(result.text.encode())} bytes")
    assert not result.is_error, result.text
    assert len(result.text.encode()) < 1000


def test_thirty_stale_issues_are_closed_after_one_question(gitea, client):
    job = jobs.stale_issues(gitea, "stale")
    arguments = {"code": job.fill(jobs.CLOSE_STALE), "operations": ["issueEditIssue"]}
    result = client.call("run_write_script", arguments)

    assert_is_small(result)
    closed = jobs.direct(gitea, "GET", f"{job.path}/issues?state=closed&limit=50")
    assert [issue["number"] for issue in closed] == result.json() == job.answer
    assert len(closed) == 30
    assert "30 calls of `issueEditIssue`" in result.text
    [question] = questions(client)
    assert all(line in question for line in arguments["code"].splitlines())


def test_issues_are_counted_by_label_over_five_repositories(gitea, client):
    job = jobs.labelled_issues(gitea, "team", issues_each=35)
    assert len(jobs.direct(gitea, "GET", "/repos/team/part0/issues")) < 35, "one page holds all"
    result = client.call("run_read_script", {"code": job.fill(jobs.COUNT_BY_LABEL)})

    assert_is_small(result)
    assert result.json() == job.answer
    assert "unread" not in result.text
    assert questions(client) == []


def test_a_script_waits_for_a_change_that_another_client_makes(gitea, client):
    job = jobs.open_issue(gitea, "awaited")
    call = {"name": "run_read_script", "arguments": {"code": job.fill(jobs.WAIT_UNTIL_CLOSED)}}
    client.send("tools/call", {**call, "_meta": {"progressToken": "polls"}}, request_id=100)
    assert [client.receive()["params"]["progress"] for _ in range(3)] == [1, 2, 3]

    jobs.close_issue(gitea, job)
    while "result" not in (message := client.receive()):
        pass
    result = ToolResult(message["result"]["content"], message["result"]["isError"])
    assert_is_small(result)
    assert result.content[0]["text"] == job.answer
