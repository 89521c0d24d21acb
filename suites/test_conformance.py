"""The server scenarios of @modelcontextprotocol/conformance.

Its scenarios call tools by fixed names, so the document here gives operations those names.
"""

import json
import re
import subprocess

from pet_api import start_replica

from harness.api import Answer

ANSWERS = {
    "test_simple_text": Answer(b"Some words.", headers={"Content-Type": "text/plain"}),
    "test_image_content": Answer(b"\x89PNG\r\n\x1a\n", headers={"Content-Type": "image/png"}),
    "test_audio_content": Answer(b"RIFF\xff\0\0\0WAVE", headers={"Content-Type": "audio/wav"}),
    "test_embedded_resource": Answer(b"PK\3\4\xff", headers={"Content-Type": "application/zip"}),
    "test_error_handling": Answer({"error": "broken on purpose"}, 500),
}

APPLICABLE = {
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-error",
    "resources-list",
    "dns-rebinding-protection",
}

# A pattern of scenario names, and why no bridge to a REST API can meet them.
NOT_APPLICABLE = {
    "prompts-.*|completion-.*|.*logging.*|resources-(un)?subscribe": "an optional capability",
    ".*elicitation.*|tools-call-sampling": "the server asks nothing of the client",
    "server-sse-.*": "there are no sessions",
    "resources-read-.*|resources-templates-read": "they read fixed test:// URIs",
    "tools-call-mixed-content": "one reply has one media type",
    "tools-call-with-progress": "it sends no `_pages`; test_clients.py covers progress",
    "json-schema-2020-12": "it expects one fixed input schema",
}


def test_every_scenario_that_applies_passes(api, node, packages, processes, tmp_path):
    api.respond = lambda request: ANSWERS[request.target[1:]]
    paths = {f"/{name}": {"get": {"operationId": name, "summary": name}} for name in ANSWERS}
    document = tmp_path / "api.json"
    info = {"title": "Conformance", "version": "1"}
    document.write_text(json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
    replica = start_replica(processes, [str(document), *api.flags])

    # It exits with 1 for the scenarios that do not apply, so its summary is what counts.
    runner = packages / "@modelcontextprotocol" / "conformance" / "dist" / "index.js"
    argv = [node, runner, "server", "--url", replica.url, "--suite", "all"]
    run = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    summary = re.findall(r"([\w-]+): (\d+) passed, (\d+) failed", run.stdout)
    passed = {name for name, good, bad in summary if good != "0" and bad == "0"}
    assert APPLICABLE - passed == set(), run.stdout + run.stderr

    others = {name for name, _, _ in summary} - APPLICABLE - {"Total"}
    assert [name for name in others if not re.fullmatch("|".join(NOT_APPLICABLE), name)] == []
