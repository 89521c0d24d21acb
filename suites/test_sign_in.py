"""Signing in to the HTTP service with tokens from a real authorization server."""

import base64
import json
import time
from http.client import HTTPConnection
from urllib.parse import quote_plus

import pytest
from authorization_server import SECRET, running_authorization_server
from pet_api import MCP_HEADERS, pet_arguments, start_replica, tool_call, typescript_client

CLOCK_SKEW = 5


@pytest.fixture
def replica(api, issuer, processes, tmp_path):
    flags = ["--jwt-issuer", issuer.issuer, "--write-scope", "write"]
    return start_replica(processes, pet_arguments(api, tmp_path) + flags)


def call(replica, token, tool="listPets"):
    """The status and the challenge."""
    connection = HTTPConnection("127.0.0.1", replica.port, timeout=120)
    headers = {**MCP_HEADERS, "Authorization": f"Bearer {token}"}
    connection.request("POST", "/mcp", tool_call(tool, {}), headers)
    with connection.getresponse() as response:
        return response.status, response.headers["WWW-Authenticate"]


def test_a_token_gets_in_with_its_scopes_and_stays_here(api, issuer, replica):
    reader = issuer.token(replica.url, "read", "bob")
    assert call(replica, reader) == (200, None)
    status, challenge = call(replica, reader, "createPet")
    assert status == 403
    assert 'error="insufficient_scope"' in challenge
    assert call(replica, issuer.token(replica.url), "createPet") == (200, None)

    audit = [(line["caller"], line["outcome"]) for line in replica.audit()]
    assert audit == [("bob", "ok"), ("bob", "denied"), ("alice", "ok")]
    assert [request.method for request in api.requests] == ["GET", "POST"]
    assert all("Authorization" not in request.headers for request in api.requests)
    assert reader not in replica.process.log()


def test_expired_misdirected_foreign_and_unsigned_tokens_get_401(api, issuer, replica):
    brief = issuer.token(replica.url, client="brief")
    claims = brief.split(".")[1]
    expiry = json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]
    with running_authorization_server(keys_of=issuer) as other:
        foreign = other.token(replica.url)
    no_algorithm = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    header, valid_claims, _ = issuer.token(replica.url).split(".")
    time.sleep(max(0, expiry + CLOCK_SKEW + 1 - time.time()))

    for token, fault in [
        (brief, "expired"),
        (issuer.token("https://other.example.com/mcp"), "another audience"),
        (foreign, "another issuer"),
        (f"{no_algorithm}.{valid_claims}.", "signed with RSA"),
        (f"{header}.{valid_claims}.", "no key of the issuer"),
    ]:
        status, challenge = call(replica, token)
        assert status == 401
        assert fault in challenge
    assert api.requests == []


def test_the_typescript_client_finds_the_issuer_from_the_challenge(issuer, replica):
    # This client does not form-encode its secret for Basic authentication.
    seen = typescript_client("oauth", replica.url, issuer.issuer, "alice", quote_plus(SECRET))
    assert seen["created"]["content"][0]["text"] == '{"name":"Rex"}'
    assert {line["caller"] for line in replica.audit()} == {"alice"}
