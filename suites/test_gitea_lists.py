"""Brief lists of a real Gitea's issues and pull requests, with default settings."""

import base64

import httpx
import pytest

BODY = "Saving a draft fails when its title holds a quote. It worked before the upgrade. " * 5
COUNTS = {"issues": 30, "pulls": 10}


@pytest.fixture(scope="module")
def repo(gitea):
    """A client of a repository that has labelled and assigned issues and pull requests."""
    headers = {"Authorization": f"token {gitea.token}"}
    base_url = f"{gitea.origin}/api/v1"
    with httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False) as client:

        def create(path, **body):
            return client.post(path, json=body).raise_for_status().json()

        create("/user/repos", name="shop", auto_init=True, default_branch="main")
        client.base_url = f"{base_url}/repos/{gitea.user}/shop"
        names = ["bug", "needs triage", "area/editor", "priority/high", "good first issue"]
        labels = [create("/labels", name=name, color="#aa0000")["id"] for name in names]
        common = {"body": BODY, "assignees": [gitea.user]}
        common["milestone"] = create("/milestones", title="1.0")["id"]
        for n in range(COUNTS["issues"]):
            create("/issues", title=f"Drafts are lost ({n})", labels=labels[: n % 5 + 1], **common)
        for n in range(COUNTS["pulls"]):
            create(
                f"/contents/{n}.txt",
                content=base64.b64encode(b"fix").decode(),
                new_branch=f"fix-{n}",
            )
            branches = {"head": f"fix-{n}", "base": "main"}
            create("/pulls", title=f"Keep drafts ({n})", labels=labels, **branches, **common)
        yield client


def needed(record):
    plain = ["number", "title", "state", "created_at", "updated_at", "html_url"]
    labels = [label["name"] for label in record["labels"]]
    return [*(record[name] for name in plain), record["user"]["login"], labels]


@pytest.mark.parametrize(
    ("kind", "operation", "query"),
    [("issues", "issueListIssues", {"type": "issues"}), ("pulls", "repoListPullRequests", {})],
)
def test_every_record_shows_what_a_reader_needs(gitea, repo, serve, kind, operation, query):
    flags = ["--allow-host", gitea.host, "--auth", "AuthorizationHeaderToken=TOKEN"]
    client = serve(f"{gitea.origin}/swagger.v1.json", *flags, env={"TOKEN": f"token {gitea.token}"})
    arguments = {"owner": gitea.user, "repo": "shop", **query}

    result = client.call("call_read_operation", {"name": operation, "arguments": arguments})

    whole = repo.get(f"/{kind}", params=query).raise_for_status()
    assert len(result.json()) == COUNTS[kind]
    assert [*map(needed, result.json())] == [*map(needed, whole.json())]
    shown = len(result.text.encode())
    print(f"{kind}: {shown} of {len(whole.content)} bytes")
    assert shown <= 0.3 * len(whole.content)
