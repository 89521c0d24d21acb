"""Does ordinary jobs on a real Kubernetes API server, from its own Swagger 2.0 and OpenAPI 3
documents, and checks each against the server."""

import base64
import contextlib
import itertools
import json

import pytest

from harness.client import StdioClient

# OpenAPI 3 has one document for each group of resources.
DOCUMENTS = {
    "swagger2": {"core": "/openapi/v2", "apps": "/openapi/v2"},
    "openapi3": {"core": "/openapi/v3/api/v1", "apps": "/openapi/v3/apis/apps/v1"},
}
PATCH = "patchAppsV1NamespacedDeployment"
NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def direct(kubernetes):
    with kubernetes.client() as client:
        yield client


@pytest.fixture(scope="module", params=DOCUMENTS)
def bridges(request, kubernetes, binary, tmp_path_factory):
    """A bridge for each group, with no settings but those that reach the server."""
    header = "Authorization: Bearer ${TOKEN}"
    flags = ["--allow-host", kubernetes.host, "--ca-cert", kubernetes.certificate]
    flags += ["--spec-header", header, "--header", header, "--mode", "search"]
    groups = DOCUMENTS[request.param]
    with contextlib.ExitStack() as stack:

        def start(path):
            log = tmp_path_factory.mktemp("bridge") / "serve.log"
            argv = [binary, "serve", kubernetes.origin + path, *flags]
            return stack.enter_context(StdioClient(argv, log, {"TOKEN": kubernetes.token}))

        started = {path: start(path) for path in set(groups.values())}
        yield {group: started[path] for group, path in groups.items()}


@pytest.fixture
def namespace(direct):
    name = f"test-{next(NUMBERS)}"
    direct.post("/api/v1/namespaces", json={"metadata": {"name": name}}).raise_for_status()
    return name


@pytest.fixture
def call(bridges, namespace):
    """Calls an operation in the test's namespace."""

    def call(operation, /, *, fails=False, **arguments):
        bridge = bridges["apps" if "AppsV1" in operation else "core"]
        tool = "call_read_operation" if operation.startswith("list") else "call_write_operation"
        arguments = {"namespace": namespace, **arguments}
        result = bridge.call(tool, {"name": operation, "arguments": arguments})
        assert result.is_error == fails, result.text
        return result

    return call


def manifest(**spec):
    containers = [{"name": "app", "image": "app:1"}, {"name": "proxy", "image": "proxy:1"}]
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": containers}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "labels": {"team": "a", "old": "yes"}},
        "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template, **spec},
    }


@pytest.fixture
def stored(direct, namespace):
    """Reads the deployment `web` from the server."""
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments/web"
    return lambda: direct.get(path).raise_for_status().json()


@pytest.fixture
def deployment(call, stored):
    call("createAppsV1NamespacedDeployment", body=manifest())
    return stored


def images(deployment):
    containers = deployment["spec"]["template"]["spec"]["containers"]
    return {container["name"]: container["image"] for container in containers}


def add_config_maps(direct, namespace, names):
    for name in names:
        body = {"metadata": {"name": name}}
        direct.post(f"/api/v1/namespaces/{namespace}/configmaps", json=body).raise_for_status()


def test_an_object_is_a_merge_patch_and_null_removes(call, deployment):
    body = {"metadata": {"labels": {"old": None}}, "spec": {"replicas": 3}}
    assert "application/merge-patch+json" in call(PATCH, name="web", body=body).text
    patched = deployment()
    assert (patched["spec"]["replicas"], patched["metadata"]["labels"]) == (3, {"team": "a"})


def test_a_strategic_merge_patch_keeps_the_other_container(call, deployment):
    body = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "app:2"}]}}}}
    call(PATCH, name="web", body=body, _content_type="application/strategic-merge-patch+json")
    assert images(deployment()) == {"app": "app:2", "proxy": "proxy:1"}


def test_a_list_is_a_json_patch(call, deployment):
    steps = [
        {"op": "remove", "path": "/spec/template/spec/containers/1"},
        {"op": "replace", "path": "/spec/replicas", "value": 5},
    ]
    call(PATCH, name="web", body=steps)
    patched = deployment()
    assert (patched["spec"]["replicas"], images(patched)) == (5, {"app": "app:1"})


def test_a_server_side_apply_takes_an_object_or_yaml(call, stored):
    how = {"name": "web", "_content_type": "application/apply-patch+yaml"}
    call(PATCH, **how, fieldManager="first", body=manifest())
    text = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  paused: true\n"
    call(PATCH, **how, fieldManager="second", body=text)

    applied = stored()
    managers = {(it["manager"], it["operation"]) for it in applied["metadata"]["managedFields"]}
    assert managers == {("first", "Apply"), ("second", "Apply")}
    assert (applied["spec"]["paused"], len(images(applied))) == (True, 2)


def test_a_wrong_content_type_changes_nothing_and_names_the_choices(call, deployment):
    before, body = deployment(), {"spec": {"replicas": 9}}
    refusal = call(PATCH, name="web", body=body, _content_type="application/json", fails=True).text
    assert "Nothing was sent" in refusal
    assert "application/strategic-merge-patch+json" in refusal
    assert deployment() == before


def test_a_secret_is_made_from_plain_text(call, direct, namespace):
    data = {"plain": {"text": "grüß\ndich"}, "encoded": "YQ=="}
    call("createCoreV1NamespacedSecret", body={"metadata": {"name": "s"}, "data": data})
    kept = direct.get(f"/api/v1/namespaces/{namespace}/secrets/s").json()["data"]
    decoded = {key: base64.b64decode(value).decode() for key, value in kept.items()}
    assert decoded == {"plain": "grüß\ndich", "encoded": "a"}


def test_a_watch_returns_its_events(call, direct, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    version = direct.get(path).json()["metadata"]["resourceVersion"]
    add_config_maps(direct, namespace, ["a", "b"])
    direct.delete(f"{path}/a").raise_for_status()

    result = call("listCoreV1NamespacedConfigMap", watch=True, resourceVersion=version, _wait=2)
    events = map(json.loads, result.content[0]["text"].splitlines())
    seen = [(event["type"], event["object"]["metadata"]["name"]) for event in events]
    assert seen == [("ADDED", "a"), ("ADDED", "b"), ("DELETED", "a")]
    assert "open" in result.content[-1]["text"]


def test_a_warning_reaches_the_model(call, direct, namespace):
    body = {"metadata": {"name": "typo"}, "dtaa": {"a": "b"}}
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    assert (
        "unknown field" in direct.post(path, json=body, params={"dryRun": "All"}).headers["Warning"]
    )
    notes = call("createCoreV1NamespacedConfigMap", body=body, _unchecked=True).content[-1]["text"]
    assert "unknown field" in notes


def test_a_list_of_many_pages_has_each_record_once(call, direct, namespace):
    names = [f"map-{number:02}" for number in range(45)]
    add_config_maps(direct, namespace, names)
    shape = {"limit": 4, "_fields": ["items.metadata.name"]}

    whole = call("listCoreV1NamespacedConfigMap", **shape, _pages=20)
    assert [item["metadata"]["name"] for item in whole.json()["items"]] == names
    assert "More pages remain" not in whole.text
    part = call("listCoreV1NamespacedConfigMap", **shape, _pages=2)
    assert (len(part.json()["items"]), "More pages remain" in part.text) == (8, True)
