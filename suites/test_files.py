"""Moves data to and from a real Kubernetes API server, each in one call with a small answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.client import StdioClient

MAX_ANSWER_BYTES = 2000
RECORDS = 20_000


@pytest.fixture(scope="module")
def direct(kubernetes):
    with kubernetes.client() as client:
        client.post("/api/v1/namespaces", json={"metadata": {"name": "data"}}).raise_for_status()
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def call(kubernetes, direct, binary, folder, tmp_path_factory):
    header = "Authorization: Bearer ${TOKEN}"
    flags = ["--allow-host", kubernetes.host, "--ca-cert", kubernetes.certificate]
    flags += ["--spec-header", header, "--header", header, "--files", folder]
    argv = [binary, "serve", f"{kubernetes.origin}/openapi/v2", *flags]
    log = tmp_path_factory.mktemp("bridge") / "serve.log"
    with StdioClient(argv, log, {"TOKEN": kubernetes.token}) as bridge:

        def call(operation, **arguments):
            tool = "call_read_operation" if operation.startswith("list") else "call_write_operation"
            arguments = {"namespace": "data", **arguments}
            result = bridge.call(tool, {"name": operation, "arguments": arguments})
            assert not result.is_error, result.text
            print(f"{operation}: an answer of {len(result.text.encode())} bytes")
            assert len(result.text.encode()) < MAX_ANSWER_BYTES
            return result

        yield call


def test_a_thousand_records_over_ten_pages_are_saved(call, direct):
    names = [f"row-{n:04}" for n in range(1000)]

    def create(name):
        body = {"metadata": {"name": name, "labels": {"set": "rows"}}, "data": {"of": name}}
        direct.post("/api/v1/namespaces/data/configmaps", json=body).raise_for_status()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, names))

    query = {"labelSelector": "set=rows", "limit": 100}
    result = call("listCoreV1NamespacedConfigMap", **query, _pages=10, _save="rows.json")

    receipt = result.json()
    assert "Read 10 pages" in result.text
    assert (receipt["records"], "complete" in receipt) == (1000, False)
    saved = json.loads(Path(receipt["path"]).read_text())
    assert [item["data"]["of"] for item in saved["items"]] == names


def test_a_list_of_twenty_thousand_records_is_sent_from_a_file(call, direct, folder):
    rules = [{"verbs": ["get"], "apiGroups": [""], "resources": [f"r{n}"]} for n in range(RECORDS)]
    role = {"metadata": {"name": "wide"}, "rules": rules}
    (folder / "role.json").write_text(json.dumps(role, indent=2))

    call("createRbacAuthorizationV1NamespacedRole", _body_file="role.json", _save="made.json")

    stored = direct.get("/apis/rbac.authorization.k8s.io/v1/namespaces/data/roles/wide")
    assert stored.raise_for_status().json()["rules"] == rules
    assert json.loads((folder / "made.json").read_text())["rules"] == rules


def test_a_map_of_twenty_thousand_entries_is_sent_from_a_file_saved_on_windows(
    call, direct, folder
):
    data = {f"key-{n}": f"größe {n}" for n in range(RECORDS)}
    text = json.dumps({"data": data, "metadata": {"name": "wide"}}, indent=2, ensure_ascii=False)
    (folder / "map.json").write_text(text, encoding="utf-16", newline="\r\n")

    call("createCoreV1NamespacedConfigMap", _body_file="map.json", _fields=["metadata.name"])

    stored = direct.get("/api/v1/namespaces/data/configmaps/wide")
    assert stored.raise_for_status().json()["data"] == data
