"""The bridges that are measured, and how each is started."""

import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import installation


@dataclass(frozen=True)
class Bridge:
    name: str
    version: str
    stdio: Callable[[Path, str], list[str]]
    """The command for a document and a base URL."""
    http: Callable[[int], list[str]] | None
    """What to add to it to serve HTTP on a loopback port."""
    reads_yaml: bool = True


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def ours(binary: Path) -> Bridge:
    def stdio(document: Path, url: str) -> list[str]:
        allowed = ["--allow-host", url.split("//")[1]]
        return [str(binary), "serve", str(document), "--base-url", url, *allowed]

    version = output(str(binary), "--version").split()[-1]
    return Bridge("turbomcp-openapi", version, stdio, lambda port: ["--http", f"127.0.0.1:{port}"])


def ivotoby() -> Bridge:
    node, script = installation.program("node"), str(installation.ivotoby())
    return Bridge(
        "@ivotoby/openapi-mcp-server",
        f"{installation.IVOTOBY.split('@')[-1]} on Node.js {output(node, '--version')[1:]}",
        lambda document, url: [node, script, "-s", str(document), "--api-base-url", url],
        http=None,  # It answers a POST with 202 and the result on another stream, which wrk misses.
    )


def rmcp_openapi() -> Bridge:
    binary = str(installation.rmcp_openapi())
    manifest = tomllib.loads((installation.BENCH / "rmcp-openapi-stdio/Cargo.toml").read_text())
    return Bridge(
        "rmcp-openapi",
        manifest["dependencies"]["rmcp-openapi"].lstrip("="),
        lambda document, url: [binary, str(document), url],
        http=None,
        reads_yaml=False,
    )


def fastmcp() -> Bridge:
    python = str(installation.fastmcp_python())
    script = str(installation.BENCH / "fastmcp_server.py")
    return Bridge(
        "fastmcp",
        f"{installation.FASTMCP.split('=')[-1]} on {output(python, '--version')}",
        lambda document, url: [python, script, str(document), url],
        lambda port: [str(port)],
    )


PEERS = {"ivotoby": ivotoby, "rmcp-openapi": rmcp_openapi, "fastmcp": fastmcp}
