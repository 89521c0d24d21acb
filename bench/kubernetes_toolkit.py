#!/usr/bin/env python3
"""Compares the Kubernetes toolkit with a hand-written MCP server, on a real API server.

It uses the suites' programs: run `suites/install`, then this with `target/suites/venv/bin/python`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import installation
import kubernetes_objects as objects
from kubernetes_lists import KINDS, NAMESPACE, VENDOR, fill, parse_options, vendor
from kubernetes_tasks import TASKS, Meter, break_application
from markdown_tables import publish, table
from stdio_server import Json

sys.path.append(str(installation.BENCH.parent / "suites"))
from harness.client import StdioClient
from harness.kubernetes import Kubernetes, running_kubernetes
from harness.toolkits import config_of
from harness.workloads import Namespace, node_with_logs

# The vendor repeats these in each row, though the call has named them.
CONSTANT_COLUMNS = 3


def size(text: str) -> int:
    return len(text.encode())


def cells(text: str, separator: str) -> list[dict[str, str]]:
    header, *lines = (re.split(separator, line.strip()) for line in text.strip().splitlines())
    rows = [dict(zip(map(str.upper, header), line, strict=True)) for line in lines]
    # The two calls are a moment apart.
    return [row | {"AGE": ""} for row in rows]


def lists(ours: StdioClient, theirs: StdioClient) -> list[list[int]]:
    """Stops unless our table has each of the vendor's cells."""
    sizes = []
    for kind in KINDS:
        which = {"kind": kind.name, "namespace": NAMESPACE}
        our = ours.call("list_objects", which)
        their = theirs.call("resources_list", which | {"apiVersion": kind.version}).text
        wanted = [dict(list(row.items())[CONSTANT_COLUMNS:]) for row in cells(their, " {2,}")]
        if len(wanted) != len(objects.APPS) or cells(our.content[0]["text"], "\t") != wanted:
            sys.exit(f"the tables of {kind.name} differ:\n{our.text}\n{their}")
        call = {"name": kind.operation, "arguments": {"namespace": NAMESPACE}}
        plain = ours.call("call_read_operation", call)
        if len(plain.json()["items"]) != len(objects.APPS):
            sys.exit(f"{kind.operation} does not show every {kind.name}")
        sizes.append(
            [size(it) for it in [our.text, their, re.sub(" {2,}", " ", their), plain.text]]
        )
    return [*sizes, [sum(column) for column in zip(*sizes, strict=True)]]


def listing(client: StdioClient) -> list[int]:
    """Its tools, and their bytes and the instructions': as sent, and what a model reads of it."""
    tools, guide = client.tools(), size(client.server.get("instructions", ""))
    read = [{key: tool[key] for key in ["name", "description", "inputSchema"]} for tool in tools]
    texts = (json.dumps(it, separators=(",", ":"), ensure_ascii=False) for it in [tools, read])
    return [len(tools), *(guide + size(text) for text in texts)]


def reached(ours: StdioClient, listed: Json, cluster: Kubernetes) -> int:
    """Stops unless the server describes each operation of the document."""
    with cluster.client() as api:
        paths = api.get("/openapi/v2").raise_for_status().json()["paths"]
    wanted = {(key.upper(), path) for path in paths for key in paths[path] if key != "parameters"}
    names = {(it["method"], it["path"]): it["name"] for it in listed["operations"]}
    for target in wanted:
        if target not in names or ours.call("describe_operation", {"name": names[target]}).is_error:
            sys.exit(f"the toolkit does not reach {target}")
    return len(wanted)


def tasks(ours: StdioClient, theirs: StdioClient, cluster: Kubernetes) -> list[list[int]]:
    """Each side does each task in a namespace of its own, which begins the same."""
    figures = []
    with cluster.client() as api:
        for number, task in enumerate(TASKS):
            row = []
            for side, client, steps in ("a", ours, task.ours), ("b", theirs, task.theirs):
                space, meter = Namespace(api, f"task-{number}{side}"), Meter(client)
                break_application(space)
                steps(meter, space.name)
                if not task.is_done(meter.seen, space):
                    sys.exit(f"{task.name} is not done by {steps.__name__}:\n{meter.seen}")
                row += [meter.calls, meter.bytes]
            figures.append(row)
    return [*figures, [sum(column) for column in zip(*figures, strict=True)]]


def named(names: list[str], figures: list[list[int]]) -> list[list[str]]:
    return [[name, *(f"{it:,}" for it in row)] for name, row in zip(names, figures, strict=True)]


def main() -> None:
    binary, page = parse_options(__doc__)
    with running_kubernetes() as cluster, tempfile.TemporaryDirectory() as folder:
        env = {"KUBE_URL": cluster.origin, "KUBE_TOKEN": cluster.token}
        flags: list[str | Path] = [
            "--config",
            config_of("kubernetes"),
            "--allow-host",
            cluster.host,
        ]
        flags += ["--ca-cert", cluster.certificate]
        listed = subprocess.check_output([binary, "list", "--json", *flags], env=os.environ | env)
        fill(cluster)
        with (
            node_with_logs(cluster),
            StdioClient([binary, "serve", *flags], Path(folder, "ours.log"), env) as ours,
            vendor(cluster, Path(folder)) as theirs,
        ):
            sizes, listings = lists(ours, theirs), [listing(ours), listing(theirs)]
            costs, count = tasks(ours, theirs, cluster), reached(ours, json.loads(listed), cluster)
    blocks = {
        "toolkit-lists": table(
            [
                "20 of each: bytes",
                "`list_objects`",
                "Vendor",
                "Vendor, unpadded",
                "The operation, with `fields`",
            ],
            named([*(kind.name for kind in KINDS), "All"], sizes),
        ),
        "toolkit-listing": table(
            ["Listing", "Tools", "Bytes", "Bytes that a model reads"],
            named(["Toolkit", "Vendor"], listings),
        ),
        "toolkit-tasks": table(
            ["Task", "Toolkit: calls", "Bytes", "Vendor: calls", "Bytes"],
            named([*(task.name for task in TASKS), "All"], costs),
        ),
    }
    publish(blocks, page)
    print(f"\nThe vendor is {VENDOR}. The toolkit reaches all {count} operations.")
    if any(row[0] > row[1] for row in sizes) or listings[0][1] >= listings[1][1]:
        sys.exit("Target missed: no list larger than the vendor's, and a smaller listing.")


if __name__ == "__main__":
    main()
