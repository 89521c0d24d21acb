"""Signing in as a user, at oidc-provider and Gitea. The API asks the issuer about each token."""

import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from authorization_server import SECRET

from harness.api import Answer
from harness.browser import Browser, start_login
from harness.gitea import PASSWORD, running_gitea

ADA = {"login": "ada", "password": "any"}


def token_of(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


class User:
    """Runs the command for one document, client and token store."""

    def __init__(self, binary, processes, serve, arguments, client, store):
        self.binary, self.processes, self._serve = binary, processes, serve
        self.arguments = [*arguments, "--token-store", store]
        self.env, self.store = {"CLIENT": client, "RUST_LOG": "trace"}, store

    def start_login(self, *flags):
        argv = [self.binary, "login", *self.arguments, *flags]
        return start_login(self.processes, argv, self.env)

    def login(self, *flags, answers=ADA):
        process, url = self.start_login(*flags)
        with Browser() as browser:
            browser.click_through(url, answers)
        assert process.popen.wait(60) == 0, process.log()
        return process.log()

    def run(self, subcommand):
        argv = [self.binary, subcommand, *self.arguments]
        return subprocess.check_output(argv, env=os.environ | self.env, text=True)

    def serve(self):
        return self._serve(*self.arguments, env=self.env)

    def stored(self):
        (file,) = self.store.glob("*.json")
        return json.loads(file.read_text())


@pytest.fixture
def user(binary, processes, serve, api, issuer, tmp_path):
    def respond(request):
        facts = issuer.introspect(token_of(request))
        return Answer(facts, 200 if facts["active"] else 401)

    def make(client="app", endpoints="discovered"):
        urls = {"authorizationUrl": f"{issuer.issuer}/auth", "tokenUrl": issuer.token_url}
        flow = {**urls, "scopes": {"read": "", "write": "", "offline_access": ""}}
        scheme = {
            "declared": {"type": "oauth2", "flows": {"authorizationCode": flow}},
            "discovered": {"type": "openIdConnect", "openIdConnectUrl": issuer.discovery_url},
            "of the issuer": {"type": "http", "scheme": "bearer"},
        }[endpoints]
        operations = {
            "get": {"operationId": "read", "security": [{"auth": ["read"]}]},
            "post": {"operationId": "write", "security": [{"auth": ["write"]}]},
        }
        document = {
            "openapi": "3.1.0",
            "info": {"title": "Things", "version": "1"},
            "paths": {"/things": operations},
            "components": {"securitySchemes": {"auth": scheme}},
        }
        spec = tmp_path / "openapi.json"
        spec.write_text(json.dumps(document))
        arguments = [spec, *api.flags, "--oauth-user", "auth=CLIENT", "--allow-host", issuer.host]
        if endpoints == "of the issuer":
            arguments += ["--oauth-issuer", f"auth={issuer.issuer}"]
        return User(binary, processes, serve, arguments, client, tmp_path / "store")

    api.respond = respond
    return make


@pytest.mark.parametrize(
    ("client", "endpoints"),
    [("app", "declared"), ("app", "of the issuer"), (f"secret-app:{SECRET}", "discovered")],
    ids=["declared", "of the issuer", "discovered, with a secret"],
)
def test_the_code_flow_signs_in_and_logout_revokes(user, issuer, client, endpoints):
    ada = user(client, endpoints)
    ada.login()
    server = ada.serve()
    facts = server.call("write").json()
    assert facts["sub"] == "ada"
    assert {"read", "write", "offline_access"} <= set(facts["scope"].split())

    tokens = [ada.stored()[name] for name in ("access_token", "refresh_token")]
    assert [issuer.introspect(token)["active"] for token in tokens] == [True, True]
    assert "revoked" in ada.run("logout")
    assert [issuer.introspect(token)["active"] for token in tokens] == [False, False]
    assert list(ada.store.glob("*.json")) == []
    assert "nobody is signed in" in server.call("read").text


def test_a_running_server_gives_the_command_and_works_after_it(user, api, processes):
    ada = user()
    server = ada.serve()
    command = re.search("`([^`]* login [^`]*)`", server.call("read").text)[1]
    assert api.requests == []

    login, url = start_login(processes, shlex.split(command), ada.env)
    with Browser() as browser:
        assert "Signed in" in browser.click_through(url, ADA).text
    assert login.popen.wait(60) == 0
    assert server.call("read").json()["sub"] == "ada"
    assert "signed in as ada" in ada.run("check")

    ada.login(answers={**ADA, "login": "bea"})
    assert server.call("read").json()["sub"] == "bea"


def test_the_device_flow_signs_in(user):
    # The document names no device endpoint, so it comes from the token endpoint's metadata.
    ada = user(endpoints="declared")
    assert re.search("the code [A-Z]{4}-[A-Z]{4}", ada.login("--device"))
    assert ada.serve().call("read").json()["sub"] == "ada"


def test_a_refused_consent_and_an_expired_device_code_keep_the_stored_login(user):
    ada = user("brief-app")
    ada.login()
    before = ada.stored()

    refused, url = ada.start_login()
    with Browser() as browser:
        page = browser.get(f"{browser.get(url).url}/abort")
    assert "access_denied" in page.text
    expired, _ = ada.start_login("--device")
    for login, words in [(refused, "End-User aborted"), (expired, "device code expired")]:
        assert login.popen.wait(60) == 1
        assert words in login.log()
        assert "run `login` again" in login.log()
    assert ada.stored() == before


def test_a_revoked_refresh_token_says_to_log_in_again(user, issuer):
    ada = user(f"secret-app:{SECRET}")
    ada.login()
    before = ada.stored()
    issuer.revoke(before["refresh_token"], "secret-app")
    text = ada.serve().call("read").text
    assert "invalid_grant" in text
    assert " login " in text
    assert ada.stored() == before


def test_three_servers_share_rotating_tokens_and_fail_no_call(user, issuer, api):
    ada = user("brief-app")
    ada.login()
    servers = [ada.serve() for _ in range(3)]
    consumed, refused = len(issuer.consumed()), len(issuer.refusals())

    def call_through_six_rotations(server):
        results = []
        while len(issuer.consumed()) < consumed + 6 and not any(it.is_error for it in results):
            results += [server.call("read"), server.call("write")]
        return results

    with ThreadPoolExecutor() as pool:
        results = [it for each in pool.map(call_through_six_rotations, servers) for it in each]
    assert [result.text for result in results if result.is_error] == []
    # The issuer refuses a second use, and ends the whole login for it.
    assert issuer.refusals()[refused:] == []
    assert len(set(issuer.consumed())) == len(issuer.consumed())

    logs = "".join(server.log() for server in servers)
    secrets = {*issuer.consumed(), *map(token_of, api.requests)}
    assert [secret for secret in secrets if secret in logs] == []


def test_a_gitea_user_logs_in_and_opens_an_issue(binary, processes, serve, tmp_path):
    with running_gitea() as gitea:
        headers = {"Authorization": f"token {gitea.token}"}
        base_url = f"{gitea.origin}/api/v1"
        with httpx.Client(
            base_url=base_url, headers=headers, timeout=60, trust_env=False
        ) as direct:
            direct.post("/user/repos", json={"name": "notes", "private": True}).raise_for_status()
            app = {"name": "bridge", "redirect_uris": ["http://127.0.0.1/callback"]}
            client = direct.post("/user/applications/oauth2", json=app).json()["client_id"]

            scheme = "AuthorizationHeaderToken"
            arguments = [f"{gitea.origin}/swagger.v1.json", "--allow-host", gitea.host]
            arguments += ["--oauth-user", f"{scheme}=CLIENT", "--mode", "tools"]
            arguments += ["--oauth-issuer", f"{scheme}={gitea.origin}"]
            tester = User(binary, processes, serve, arguments, client, tmp_path / "store")
            said = tester.login(answers={"user_name": gitea.user, "password": PASSWORD})
            assert f"signed in as {gitea.user}" in said

            issue = {"owner": gitea.user, "repo": "notes", "body": {"title": "From the bridge"}}
            tester.serve().call("issueCreateIssue", issue).json()
            (found,) = direct.get(f"/repos/{gitea.user}/notes/issues").json()
            assert (found["title"], found["user"]["login"]) == ("From the bridge", gitea.user)
