"""Requests made from the public AWS documents, against those that botocore makes.

All keys are made up. A request goes to loopback, or is only shown.
"""

import json
import re
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

import pytest
from aws_calls import BOTOCORE, Call, Service
from botocore.httpchecksum import Crc32Checksum
from botocore.serialize import create_serializer

KEYS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "AKIDEXAMPLE",
    "AWS_SECRET_ACCESS_KEY": "made-up/secret+key",
    "AWS_SESSION_TOKEN": "",
}
# Drawn text fits no pattern.
FLAGS = ["--no-validate", "--mode", "search"]
MAX_CALLS = 100
QUERY = "ec2 autoscaling cloudformation elasticloadbalancingv2 email iam monitoring rds sdb sns"
JSON = "cloudtrail dynamodb glue kinesis secretsmanager"
REST = """accessanalyzer amplifyuibuilder apigateway glacier iot-data iotwireless lambda location
    mediastore-data mq pinpoint route53 runtime.sagemaker s3 s3control workspaces-web"""
PREFIXED = """dataexchange iotsitewise iottwinmaker lakeformation location medical-imaging mwaa
    omics rum s3control servicediscovery signer states"""
GLOBAL = """account billingconductor budgets ce chime cloudfront iam networkmanager organizations
    route53 savingsplans shield support waf"""
MAIL = {"Subject": {"Data": "s"}, "Body": {"Text": {"Data": "b"}}}
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}(Z|\+\d\d:\d\d)")


def plain(value):
    """The value with each time that is text as an instant, whatever its offset."""
    if isinstance(value, dict):
        return {name: plain(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    is_time = isinstance(value, str) and TIME.fullmatch(value)
    return f"at {datetime.fromisoformat(value).timestamp()}" if is_time else value


def pairs(given):
    if isinstance(given, str):
        return sorted(plain(parse_qsl(given, keep_blank_values=True)))
    lists = {name: it if isinstance(it, list) else [it] for name, it in given.items()}
    text = [(n, json.dumps(v) if isinstance(v, bool) else str(v)) for n in lists for v in lists[n]]
    return sorted(plain(text))


def by_botocore(service, call):
    serializer = create_serializer(service.protocol, include_validation=False)
    return serializer.serialize_to_request(call.theirs, call.model)


def assert_equal(service, call, ours):
    theirs, target = by_botocore(service, call), urlsplit(ours.target)
    if service.protocol in ("query", "ec2"):
        sent = target.query if ours.method == "GET" else ours.body.decode()
        assert pairs(sent) == pairs(theirs["body"])
        if ours.method == "POST":
            assert (target.query, ours.headers["Content-Type"]) == (
                "",
                theirs["headers"]["Content-Type"],
            )
        return
    path, _, fixed = theirs["url_path"].partition("?")
    # AWS has dropped some last slashes since the documents were made.
    assert (ours.method, target.path.removesuffix("/")) == (
        theirs["method"],
        path.removesuffix("/"),
    )
    assert pairs(target.query) == sorted(pairs(fixed) + pairs(theirs["query_string"] or {}))
    for name, value in theirs["headers"].items():
        assert plain(ours.headers[name]) == plain(str(value)), name
    body = call.ours.get("body")
    if isinstance(body, str):
        assert ours.body.decode() == body
    elif theirs["body"][:1] == b"{":
        assert plain(ours.json()) == plain(json.loads(theirs["body"]))
    else:
        assert ours.body == theirs["body"] or (ours.body, theirs["body"]) == (b"{}", b"")
    if call.model.http_checksum_required or call.model.http_checksum.get("requestChecksumRequired"):
        assert ours.headers["x-amz-checksum-crc32"] == Crc32Checksum().handle(ours.body)


@pytest.mark.parametrize("name", f"{QUERY} {JSON} {REST}".split())
def test_requests_equal_botocores(serve, api, name):
    service = Service(name)
    server = serve(service.path, *api.flags, *FLAGS, "--aws", "eu-west-1", env=KEYS)
    calls, faults = list(service.calls()), []
    calls = service.dice.sample(calls, min(len(calls), MAX_CALLS))
    for call in calls:
        api.requests.clear()
        result = server.call(call.tool, call.ours)
        try:
            assert len(api.requests) == 1, result.text
            assert_equal(service, call, api.requests[0])
        except AssertionError as fault:
            faults.append(f"{call.tool}: {fault}")
    assert calls
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("name", "operation", "arguments"),
    [
        ("cloudformation", "UpdateStack", {"StackName": "s", "NotificationARNs": [], "Tags": []}),
        ("rds", "ModifyDBInstance", {"DBInstanceIdentifier": "d", "VpcSecurityGroupIds": []}),
        (
            "email",
            "SendEmail",
            {"Source": "s", "Destination": {"CcAddresses": []}, "Message": MAIL},
        ),
    ],
)
def test_the_query_protocol_sends_an_empty_list(serve, api, name, operation, arguments):
    service = Service(name)
    server = serve(service.path, *api.flags, "--mode", "search", "--aws", "eu-west-1", env=KEYS)
    call = Call(f"POST_{operation}", service.model.operation_model(operation), arguments, arguments)
    result = server.call(call.tool, arguments)
    assert not result.is_error, result.text
    assert_equal(service, call, api.requests[0])


def test_ec2_has_no_empty_list_so_a_write_is_refused(serve, api):
    flags = [*api.flags, "--mode", "search", "--aws", "eu-west-1"]
    server = serve(Service("ec2").path, *flags, env=KEYS)
    result = server.call("POST_DeleteTags", {"ResourceId": ["i-1"], "Tag": []})
    assert result.is_error
    assert "an empty list" in result.text
    assert not api.requests


def shown_host(server, call):
    result = server.call(call.tool, {**call.ours, "_dry_run": True})
    assert not result.is_error, result.text
    return re.search(r"https://([^/\s]+)", result.text)[1]


@pytest.fixture
def showing(serve, api):
    """Serves a document at its own endpoint, for dry runs. A stray request ends at the proxy."""

    def start(service, region):
        return serve(service.path, *FLAGS, "--proxy", api.origin, "--aws", region, env=KEYS)

    yield start
    assert not api.requests


@pytest.mark.parametrize("name", PREFIXED.split())
def test_each_operation_has_botocores_host_prefix(showing, name):
    service = Service(name)
    server = showing(service, "eu-west-1")
    home = urlsplit(service.document["servers"][0]["url"].format(region="eu-west-1")).hostname
    for call in service.calls():
        prefix = by_botocore(service, call).get("host_prefix", "")
        assert shown_host(server, call) == prefix + home, call.tool


@pytest.mark.parametrize("name", GLOBAL.split())
def test_a_global_service_has_botocores_endpoint_in_each_partition(showing, name):
    service = Service(name)
    regions = {"aws": "eu-west-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-east-1"}
    expected = {}
    for partition in BOTOCORE.get_data("endpoints")["partitions"]:
        listed = partition["services"].get(name, {})
        if partition["partition"] in regions and "partitionEndpoint" in listed:
            host = listed["endpoints"][listed["partitionEndpoint"]]["hostname"]
            expected[regions[partition["partition"]]] = host
    call = next(service.calls())
    assert expected
    assert {region: shown_host(showing(service, region), call) for region in expected} == expected
