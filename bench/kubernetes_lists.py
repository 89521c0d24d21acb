#!/usr/bin/env python3
"""Lists four kinds of object on a real Kubernetes API server, beside a hand-written MCP server.

It uses the suites' programs: run `suites/install`, then this with `target/suites/venv/bin/python`.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import installation
import kubernetes_objects as objects
from brief_lists import values
from markdown_tables import publish, table
from stdio_server import Json

sys.path.append(str(installation.BENCH.parent / "suites"))
from harness.client import StdioClient, ToolResult
from harness.kubernetes import Kubernetes, running_kubernetes

VENDOR = "kubernetes-mcp-server-linux-amd64"
VENDOR_VERSION = "0.0.67"
NAMESPACE = "shop"
TARGET = 3.5


@dataclass
class Kind:
    name: str
    version: str
    make: Callable[[str], Json]
    needed: list[str]
    """The fields that must be shown, beside the name and the age."""

    @property
    def path(self) -> str:
        root = "apis" if "/" in self.version else "api"
        return f"/{root}/{self.version}/namespaces/{NAMESPACE}/{self.name.lower()}s"

    @property
    def operation(self) -> str:
        return f"list{'Apps' if '/' in self.version else 'Core'}V1Namespaced{self.name}"


KINDS = [
    Kind("Deployment", "apps/v1", objects.deployment, ["spec.replicas", "status.readyReplicas"]),
    Kind("Service", "v1", objects.service, ["spec.ports.port", "spec.ports.targetPort"]),
    Kind("ConfigMap", "v1", objects.config_map, []),
    Kind("Pod", "v1", objects.pod, ["status.phase"]),
]


def fill(cluster: Kubernetes) -> dict[str, bytes]:
    """Creates the objects, and gives each kind's list as the API sends it."""
    with cluster.client() as api:

        def create(path: str, body: Json) -> Json:
            return api.post(path, json=body).raise_for_status().json()

        create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
        create(f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", {"metadata": {"name": "default"}})
        for kind in KINDS:
            for body in map(kind.make, objects.APPS):
                name = create(kind.path, body)["metadata"]["name"]
                if "status" in body:
                    api.patch(
                        f"{kind.path}/{name}/status",
                        json={"status": body["status"]},
                        headers={"Content-Type": "application/merge-patch+json"},
                    ).raise_for_status()
        return {kind.name: api.get(kind.path).raise_for_status().content for kind in KINDS}


def ours(binary: Path, cluster: Kubernetes, folder: Path) -> StdioClient:
    header = "Authorization: Bearer ${TOKEN}"
    flags = ["--allow-host", cluster.host, "--ca-cert", str(cluster.certificate)]
    flags += ["--spec-header", header, "--header", header]
    argv = [str(binary), "serve", f"{cluster.origin}/openapi/v2", *flags]
    return StdioClient(argv, folder / "ours.log", {"TOKEN": cluster.token})


def vendor(cluster: Kubernetes, folder: Path) -> StdioClient:
    packages = installation.npm("kubernetes", [f"{VENDOR}@{VENDOR_VERSION}"])
    server = {"server": cluster.origin, "certificate-authority": str(cluster.certificate)}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "bench", "cluster": server}],
        "users": [{"name": "bench", "user": {"token": cluster.token}}],
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        "current-context": "bench",
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    (folder / "vendor.toml").write_text("[telemetry]\nenabled = false\n")
    files = ["--kubeconfig", str(folder / "kubeconfig"), "--config", str(folder / "vendor.toml")]
    argv = [str(packages / VENDOR / "bin" / VENDOR), *files]
    return StdioClient(argv, folder / "vendor.log", {"HOME": str(folder)})


def check(kind: Kind, whole: Json, our_result: ToolResult, their_result: ToolResult) -> None:
    """Stops unless both show every record, and ours the needed fields."""
    for path in ["metadata.name", "metadata.creationTimestamp", *kind.needed]:
        steps = ["items", *path.split(".")]
        wanted = values(whole, steps)
        if len(wanted) < len(objects.APPS) or values(our_result.json(), steps) != wanted:
            sys.exit(f"not every {kind.name} shows its {path}")
    if not all(name in their_result.text for name in values(whole, ["items", "metadata", "name"])):
        sys.exit(f"{VENDOR} does not show every {kind.name}: {their_result.text[:300]}")


def row(name: str, sizes: list[int]) -> list[str]:
    return [name, *(f"{size:,}" for size in sizes), f"{sizes[1] / sizes[2]:.2f}x"]


def parse_options(description: str | None) -> tuple[Path, Path | None]:
    """The command to measure, and the page to update."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--binary", type=Path, help="default: a release build")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="update the tables in this page")
    options = parser.parse_args()
    return (options.binary or installation.our_command()).resolve(), options.write


def main() -> None:
    binary, page = parse_options(__doc__)
    sizes = {}
    with (
        running_kubernetes() as cluster,
        tempfile.TemporaryDirectory() as folder,
        ours(binary, cluster, Path(folder)) as bridge,
        vendor(cluster, Path(folder)) as peer,
    ):
        lists = fill(cluster)
        for kind in KINDS:
            where = {"namespace": NAMESPACE}
            results = (
                bridge.call("call_read_operation", {"name": kind.operation, "arguments": where}),
                peer.call(
                    "resources_list", {"apiVersion": kind.version, "kind": kind.name} | where
                ),
            )
            check(kind, json.loads(lists[kind.name]), *results)
            sizes[kind.name] = [len(lists[kind.name]), *(len(it.text.encode()) for it in results)]
    sizes["All"] = total = [sum(column) for column in zip(*sizes.values(), strict=True)]
    header = ["20 of each", "Whole: bytes", "Brief: bytes", f"`{VENDOR}`: bytes", "Ratio"]
    publish({"kubernetes": table(header, [row(*entry) for entry in sizes.items()])}, page)
    print(f"\nTarget: {TARGET}x, {'met' if total[1] <= TARGET * total[2] else 'missed'}.")


if __name__ == "__main__":
    main()
