"""The client-credentials flow against oidc-provider. The API asks that server about each token."""

import json
import time

import pytest
from authorization_server import SECRET

from harness.api import Answer


@pytest.fixture
def new_grants(issuer):
    before = len(issuer.grants())
    return lambda: issuer.grants()[before:]


def token_of(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def connect(serve, api, issuer, tmp_path):
    def respond(request):
        facts = issuer.introspect(token_of(request))
        return Answer({**facts, "token": token_of(request)}, 200 if facts["active"] else 401)

    def start(client="alice", secret=SECRET, discover=False):
        flow = {"tokenUrl": issuer.token_url, "scopes": {"read": "", "write": ""}}
        scheme = {"type": "oauth2", "flows": {"clientCredentials": flow}}
        if discover:
            scheme = {"type": "openIdConnect", "openIdConnectUrl": issuer.discovery_url}
        operations = {
            "get": {"operationId": "read", "security": [{"auth": ["read"]}]},
            "post": {"operationId": "write", "security": [{"auth": ["write"]}]},
        }
        document = {
            "openapi": "3.0.3",
            "info": {"title": "OAuth", "version": "1"},
            "paths": {"/things": operations},
            "components": {"securitySchemes": {"auth": scheme}},
        }
        spec = tmp_path / "openapi.json"
        spec.write_text(json.dumps(document))
        flags = ["--oauth-client", "auth=CLIENT", "--allow-host", issuer.host]
        env = {"CLIENT": f"{client}:{secret}", "RUST_LOG": "trace"}
        return serve(spec, *api.flags, *flags, env=env)

    api.respond = respond
    return start


@pytest.mark.parametrize("discover", [False, True], ids=["token URL", "OpenID discovery"])
def test_each_operation_gets_a_token_for_its_scopes(connect, new_grants, discover):
    client = connect(discover=discover)
    scopes = [client.call(name).json()["scope"] for name in ("read", "write", "read")]
    assert scopes == ["read", "write", "read"]
    assert new_grants() == ["alice basic"] * 2


def test_concurrent_calls_share_one_token(connect, new_grants):
    client = connect()
    for number in range(100, 104):
        client.send("tools/call", {"name": "read", "arguments": {}}, number)
    assert not any(client.receive()["result"].get("isError") for _ in range(4))
    assert new_grants() == ["alice basic"]


def test_a_revoked_token_is_replaced_within_the_call(connect, api, issuer):
    client = connect()
    client.call("write").json()
    issuer.revoke(token_of(api.requests[0]))
    assert client.call("write").json()["active"]
    first, refused, fresh = map(token_of, api.requests)
    assert first == refused != fresh


def test_a_token_is_renewed_before_the_api_has_to_refuse_it(connect, api):
    api.respond = lambda _: Answer()
    client = connect("brief")
    client.call("read").json()
    time.sleep(0.6)
    client.call("read").json()
    first, second = map(token_of, api.requests)
    assert first != second


def test_a_client_registered_for_the_form_signs_in(connect):
    assert connect("form").call("read").json()["client_id"] == "form"


def test_a_wrong_secret_gives_the_servers_words_and_calls_nothing(connect, api):
    result = connect(secret="not-the-secret").call("read")
    assert result.is_error
    assert "invalid_client" in result.text
    assert api.requests == []


def test_neither_secret_nor_token_reaches_a_result_or_the_fullest_log(connect, api):
    client = connect()
    result = client.call("read")
    assert result.json()["token"] == "REDACTED_BY_TURBOMCP"
    assert "/things: 200 OK" in client.log()
    for secret in ("s3cret", token_of(api.requests[0])):
        assert secret not in result.text + client.log()
