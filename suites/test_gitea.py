"""Drives a real Gitea from its own Swagger 2.0 document, and checks each step against Gitea."""

import base64
import io
import itertools
import zipfile
from pathlib import Path

import httpx
import pytest

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
NUMBERS = itertools.count(1)


@pytest.fixture
def direct(gitea):
    """Gitea's API, without the bridge."""
    headers = {"Authorization": f"token {gitea.token}"}
    base_url = f"{gitea.origin}/api/v1"
    with httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def connect(gitea, serve):
    """Starts the bridge with a token and no other settings than those given."""
    return lambda *flags: serve(
        f"{gitea.origin}/swagger.v1.json",
        *("--allow-host", gitea.host, "--auth", "AuthorizationHeaderToken=TOKEN", *flags),
        env={"TOKEN": f"token {gitea.token}"},
    )


@pytest.fixture
def repo(gitea, direct):
    """The arguments that name a new repository with one commit."""
    name = f"repo{next(NUMBERS)}"
    settings = {"name": name, "auto_init": True, "default_branch": "main", "private": True}
    direct.post("/user/repos", json=settings).raise_for_status()
    return {"owner": gitea.user, "repo": name}


def path_of(repo):
    return "/repos/{owner}/{repo}".format(**repo)


def call(client, tool, name, arguments):
    result = client.call(tool, {"name": name, "arguments": arguments})
    assert not result.is_error, result.text
    return result


def read(client, operation, /, **arguments):
    return call(client, "call_read_operation", operation, arguments)


def write(client, operation, /, **arguments):
    return call(client, "call_write_operation", operation, arguments)


def test_a_repository_is_created_starred_and_deleted(gitea, connect, direct):
    client, repo = connect(), {"owner": gitea.user, "repo": "short-lived"}
    created = write(client, "createCurrentUserRepo", body={"name": repo["repo"]}).json()
    assert direct.get(path_of(repo)).json()["id"] == created["id"]

    star = "/user/starred/{owner}/{repo}".format(**repo)
    assert direct.get(star).status_code == 404
    assert "204" in write(client, "userCurrentPutStar", **repo).text
    assert direct.get(star).status_code == 204

    assert "204" in write(client, "repoDelete", **repo).text
    assert direct.get(path_of(repo)).status_code == 404
    gone = client.call("call_read_operation", {"name": "repoGet", "arguments": repo})
    assert gone.is_error
    assert "404" in gone.text


def test_a_file_with_an_awkward_path_comes_back_byte_for_byte(connect, direct, repo):
    client, path, text = connect(), "docs/a b/ü.md", '# Grüße\r\n\n\t{ "a": 1.0 } 😀 \n'
    content = base64.b64encode(text.encode()).decode()
    write(client, "repoCreateFile", **repo, filepath=path, body={"content": content})

    tree = direct.get(f"{path_of(repo)}/git/trees/main", params={"recursive": True}).json()["tree"]
    assert path in [entry["path"] for entry in tree]
    assert direct.get(f"{path_of(repo)}/raw/{path}").content == text.encode()
    assert read(client, "repoGetRawFile", **repo, filepath=path).content[0]["text"] == text


def test_a_file_is_committed_from_plain_text_and_then_updated(connect, direct, repo):
    client, raw = connect(), f"{path_of(repo)}/raw/notes.md"
    body = {"content": {"text": "# Grüße\n"}, "message": "Add notes"}
    created = write(client, "repoCreateFile", **repo, filepath="notes.md", body=body).json()
    assert direct.get(raw).text == "# Grüße\n"

    body = {"content": {"text": "More\n"}, "sha": created["content"]["sha"]}
    write(client, "repoUpdateFile", **repo, filepath="notes.md", body=body)
    assert direct.get(raw).text == "More\n"


def test_files_are_committed_from_the_folder(connect, direct, repo, tmp_path):
    (tmp_path / "in.png").write_bytes(PNG)
    client, content = connect("--files", tmp_path), {"path": "in.png"}
    write(client, "repoCreateFile", **repo, filepath="one.png", body={"content": content})
    several = [
        {"operation": "create", "path": "two.png", "content": content},
        {"operation": "create", "path": "three.txt", "content": {"text": "3"}},
    ]
    write(client, "repoChangeFiles", **repo, body={"files": several})

    for name, wanted in {"one.png": PNG, "two.png": PNG, "three.txt": b"3"}.items():
        assert direct.get(f"{path_of(repo)}/raw/{name}").content == wanted


@pytest.mark.parametrize("source", [{"base64": base64.b64encode(PNG).decode()}, {"path": "in.png"}])
def test_a_png_is_uploaded(connect, direct, repo, tmp_path, source):
    (tmp_path / "in.png").write_bytes(PNG)
    direct.post(f"{path_of(repo)}/issues", json={"title": "A picture"}).raise_for_status()
    file = {"filename": "dot.png", "contentType": "image/png", **source}
    client = connect("--files", tmp_path)
    write(client, "issueCreateIssueAttachment", **repo, index=1, body={"attachment": file})

    [stored] = direct.get(f"{path_of(repo)}/issues/1/assets").json()
    assert stored["name"] == "dot.png"
    assert direct.get(stored["browser_download_url"]).content == PNG


def test_a_zip_is_downloaded_as_a_blob_or_a_file(connect, direct, repo, tmp_path):
    wanted = direct.get(f"{path_of(repo)}/archive/main.zip").content
    assert f"{repo['repo']}/README.md" in zipfile.ZipFile(io.BytesIO(wanted)).namelist()

    block = read(connect(), "repoGetArchive", **repo, archive="main.zip").content[0]
    assert base64.b64decode(block["resource"]["blob"]) == wanted

    saved = read(connect("--files", tmp_path), "repoGetArchive", **repo, archive="main.zip")
    path = Path(saved.content[0]["text"].partition(" to ")[2])
    assert (path.parent, path.suffix, path.read_bytes()) == (tmp_path, ".zip", wanted)


def test_plain_text_is_posted_as_it_is(connect, direct):
    text = '# Grüße\n\n"quoted" *words*'
    wanted = direct.post("/markdown/raw", content=text, headers={"Content-Type": "text/plain"}).text
    assert "<em>words</em>" in wanted
    assert write(connect(), "renderMarkdownRaw", body=text).content[0]["text"] == wanted


def test_a_branch_with_a_slash_is_found(connect, direct, repo):
    made = direct.post(f"{path_of(repo)}/branches", json={"new_branch_name": "feat/x"}).json()
    branch = read(connect(), "repoGetBranch", **repo, branch="feat/x").json()
    assert (branch["name"], branch["commit"]["id"]) == ("feat/x", made["commit"]["id"])


def test_create_issue_is_found_and_works(connect, direct, repo):
    client = connect()
    best = client.call("search_operations", {"query": "create issue"}).json()["operations"][0]
    assert best["name"] == "issueCreateIssue"
    write(client, best["name"], **repo, body={"title": "Found"})
    assert direct.get(f"{path_of(repo)}/issues/1").json()["title"] == "Found"


def test_one_call_lists_sixty_issues_in_under_3_kb(connect, direct, repo):
    wanted = [{"number": number, "title": f"Issue number {number}"} for number in range(1, 61)]
    for issue in wanted:
        direct.post(f"{path_of(repo)}/issues", json={"title": issue["title"]}).raise_for_status()
    assert len(direct.get(f"{path_of(repo)}/issues").json()) < 60

    result = read(connect(), "issueListIssues", **repo, _fields=["number", "title"], _pages=5)
    assert sorted(result.json(), key=lambda issue: issue["number"]) == wanted
    print(f"{len(result.text.encode())} bytes")
    assert len(result.text.encode()) < 3000


def refusal(client, operation, /, **arguments):
    result = client.call("call_write_operation", {"name": operation, "arguments": arguments})
    assert result.is_error, result.text
    return result.text


def test_an_issue_that_was_cut_is_not_written_back(connect, direct, repo):
    text = "".join(f"Line {number:010} of it\n" for number in range(2800))
    issues = f"{path_of(repo)}/issues"
    before = direct.post(issues, json={"title": "Long", "body": text}).json()
    client = connect()
    shown = read(client, "issueGetIssue", **repo, index=1).json()["body"]
    assert len(shown) < len(before["body"])

    edited = {"body": shown.replace("Line", "Row", 1)}
    for flags in ({}, {"_unchecked": True}):
        assert "body" in refusal(client, "issueEditIssue", **repo, index=1, body=edited, **flags)
    assert direct.get(f"{issues}/1").json()["body"] == before["body"]


def test_a_masked_value_is_not_written_back(gitea, connect, direct, repo):
    text, issues = f"Deploy with {gitea.token} today", f"{path_of(repo)}/issues"
    direct.post(issues, json={"title": "Key", "body": text}).raise_for_status()
    client = connect()
    shown = read(client, "issueGetIssue", **repo, index=1).json()["body"]
    assert gitea.token not in shown

    edited = {"body": shown.replace("today", "tomorrow")}
    assert "body" in refusal(client, "issueEditIssue", **repo, index=1, body=edited)
    assert direct.get(f"{issues}/1").json()["body"] == text


def test_a_misspelt_field_makes_no_public_repository(gitea, connect, direct):
    body = {"name": "plans", "is_private": True}
    assert "`private`" in refusal(connect(), "createCurrentUserRepo", body=body)
    assert direct.get(f"/repos/{gitea.user}/plans").status_code == 404
