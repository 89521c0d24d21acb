"""`fastmcp_server.py DOCUMENT BASE_URL [PORT]`: FastMCP on stdio, or on a loopback port.

The variable `API_AUTHORIZATION` is sent as that header, and `CODE_MODE` turns on code mode.
"""

import importlib
import json
import os
import sys
from pathlib import Path


def main(document: str, base_url: str, port: str | None = None) -> None:
    # FastMCP reads its settings when it is imported, and only the benchmark's own venv has it.
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    os.environ["FASTMCP_SHOW_SERVER_BANNER"] = "false"
    fastmcp, httpx = importlib.import_module("fastmcp"), importlib.import_module("httpx2")

    if document.endswith(".yaml"):
        yaml = importlib.import_module("yaml")
        spec = yaml.load(Path(document).read_bytes(), yaml.CSafeLoader)
    else:
        spec = json.loads(Path(document).read_bytes())
    client = httpx.AsyncClient(base_url=base_url, trust_env=False)
    if authorization := os.environ.get("API_AUTHORIZATION"):
        client.headers["Authorization"] = authorization
    server = fastmcp.FastMCP.from_openapi(spec, client=client)
    if os.environ.get("CODE_MODE"):
        code_mode = importlib.import_module("fastmcp.experimental.transforms.code_mode")
        server.add_transform(code_mode.CodeMode())
    if port is None:
        server.run()
    else:
        server.run(
            "http", host="127.0.0.1", port=int(port), stateless_http=True, json_response=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
