"""Three jobs of many calls on a real Gitea: what each starts from, and the script that does it."""

import http.client
import json
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from harness.gitea import Gitea

LABELS = ["bug", "docs", "feature"]

CLOSE_STALE = """
const repo = {owner: "OWNER", repo: "REPO"};
const open = await call("issueListIssues", {...repo, state: "open", _pages: 20});
const stale = open.filter((issue) => new Date(issue.updated_at) < new Date("CUTOFF"));
const close = (issue) =>
  call("issueEditIssue", {...repo, index: issue.number, body: {state: "closed"}});
await Promise.all(stale.map(close));
return stale.map((issue) => issue.number);
"""

COUNT_BY_LABEL = """
const repos = await call("orgListRepos", {org: "OWNER"});
const list = ({name}) => call("issueListIssues", {owner: "OWNER", repo: name, _pages: 20});
const counts = {};
for (const issue of (await Promise.all(repos.map(list))).flat()) {
  for (const {name} of issue.labels) counts[name] = (counts[name] ?? 0) + 1;
}
return counts;
"""

WAIT_UNTIL_CLOSED = """
for (;;) {
  const {state, title} = await call("issueGetIssue", {owner: "OWNER", repo: "REPO", index: 1});
  if (state === "closed") return title;
  await sleep(250);
}
"""


@dataclass
class Job:
    names: dict[str, str]
    """`owner`, and `repo` and `cutoff` where the job has them."""
    answer: Any

    def fill(self, code: str) -> str:
        for name, value in self.names.items():
            code = code.replace(name.upper(), value)
        return code

    @property
    def path(self) -> str:
        return "/repos/{owner}/{repo}".format(**self.names)


def direct(gitea: Gitea, method: str, path: str, body: Any = None) -> Any:
    """A request of another client."""
    headers = {"Authorization": f"token {gitea.token}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(gitea.host, timeout=60)) as connection:
        connection.request(method, f"/api/v1{path}", body and json.dumps(body), headers)
        response = connection.getresponse()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {response.read()!r}")
        return json.loads(response.read())


def _repository(gitea: Gitea, name: str, issues: int) -> Job:
    direct(gitea, "POST", "/user/repos", {"name": name, "private": True})
    job = Job({"owner": gitea.user, "repo": name}, None)
    for number in range(1, issues + 1):
        direct(gitea, "POST", f"{job.path}/issues", {"title": f"Issue {number}"})
    return job


def stale_issues(gitea: Gitea, name: str) -> Job:
    """40 issues, of which every fourth was changed after the cutoff."""
    job = _repository(gitea, name, 40)
    time.sleep(1.1)  # Gitea's times are whole seconds.
    changed = [
        direct(gitea, "PATCH", f"{job.path}/issues/{number}", {"title": "Still wanted"})
        for number in range(4, 41, 4)
    ]
    stale = [number for number in range(40, 0, -1) if number % 4]
    return Job({**job.names, "cutoff": changed[0]["updated_at"]}, stale)


def labelled_issues(gitea: Gitea, name: str, issues_each: int) -> Job:
    """An organization with five repositories."""
    direct(gitea, "POST", "/orgs", {"username": name})
    labels = [
        direct(gitea, "POST", f"/orgs/{name}/labels", {"name": label, "color": "#00aabb"})
        for label in LABELS
    ]
    counts: Counter[str] = Counter()
    for repo in range(5):
        direct(gitea, "POST", f"/orgs/{name}/repos", {"name": f"part{repo}", "private": True})
        for number in range(issues_each):
            own = [label for step, label in enumerate(labels, 2) if (number + repo) % step == 0]
            issue = {"title": f"Issue {number}", "labels": [label["id"] for label in own]}
            direct(gitea, "POST", f"/repos/{name}/part{repo}/issues", issue)
            counts.update(label["name"] for label in own)
    return Job({"owner": name}, dict(counts))


def open_issue(gitea: Gitea, name: str) -> Job:
    """One issue, for `close_issue` to change."""
    return Job(_repository(gitea, name, 1).names, "Done at last")


def close_issue(gitea: Gitea, job: Job) -> None:
    direct(gitea, "PATCH", f"{job.path}/issues/1", {"title": job.answer, "state": "closed"})
