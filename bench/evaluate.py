#!/usr/bin/env python3
"""Measures search and the size of listings through the real command, for docs/large-apis.md."""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import installation
from markdown_tables import publish, table
from stdio_server import Json, Server, unused_base_url

KINDS = {"request": "Whole requests", "keywords": "Keywords", "paraphrase": "Loose paraphrases"}
PARTS = {"held-out": "Held out", "tuning": "Used for tuning"}
TOP = 5
TIMEOUT = 120
MAX_LISTED_OPERATIONS = 5000
"""Past this, no client could take the whole listing, so it is not asked for."""


@dataclass(frozen=True)
class Outcome:
    part: str
    kind: str
    rank: int | None
    """Of the first right hit, from 1; `None` if it is not among the first five."""


def operations_of(document: Path) -> set[str]:
    methods = {"get", "put", "post", "delete", "patch", "head", "options", "trace"}
    paths = json.loads(document.read_bytes())["paths"]
    return {f"{key.upper()} {path}" for path in paths for key in paths[path] if key in methods}


def ask(server: Server, part: str, case: Json, show_misses: bool) -> Outcome:
    hits = server.search(case["query"], TOP)
    rank = next((at for at, hit in enumerate(hits, 1) if hit in case["operations"]), None)
    if show_misses and rank != 1:
        wanted = case["operations"][0]
        print(f"{rank or '-'} {case['query']!r}: {wanted}, not {hits[:1]}", file=sys.stderr)
    return Outcome(part, case["kind"], rank)


def listing_bytes(server: Server) -> str:
    listing = json.dumps(server.tools(), separators=(",", ":"), ensure_ascii=False)
    return f"{len(listing.encode()):,}"


def evaluate(file: Path, serve: list[str], show_misses: bool) -> tuple[list[Outcome], list[str]]:
    """The outcomes of one API's queries, and its row in the table of sizes."""
    labelled = json.loads(file.read_bytes())
    document = installation.documents() / labelled["document"]
    operations = operations_of(document)
    for case in labelled["queries"]:
        if unknown := set(case["operations"]) - operations:
            sys.exit(f"{file}: the document has no {unknown.pop()}")

    with Server([*serve, str(document), "--mode", "search"], TIMEOUT) as server:
        instructions = server.initialize().get("instructions", "")
        sizes = [listing_bytes(server), f"{len(instructions.encode()):,}"]
        outcomes = [ask(server, file.parent.name, c, show_misses) for c in labelled["queries"]]
    every_tool = "not asked for"
    if len(operations) <= MAX_LISTED_OPERATIONS:
        with Server([*serve, str(document), "--mode", "tools"], TIMEOUT) as server:
            server.initialize()
            every_tool = listing_bytes(server)
    name = labelled["api"] + (" (held out)" if file.parent.name == "held-out" else "")
    return outcomes, [name, f"{len(operations):,}", every_tool, *sizes]


def scores(outcomes: list[Outcome]) -> str:
    rows = []
    for part, part_name in PARTS.items():
        for kind, kind_name in KINDS.items():
            ranks = [o.rank for o in outcomes if (o.part, o.kind) == (part, kind)]
            if ranks:
                first, found = ranks.count(1) / len(ranks), 1 - ranks.count(None) / len(ranks)
                name = f"{part_name}: {kind_name.lower()}"
                rows.append([name, str(len(ranks)), f"{first:.1%}", f"{found:.1%}"])
    return table(["Queries", "Number", "First", "Among the first five"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="measure this command, not a release build")
    parser.add_argument("--part", choices=PARTS, help="run one part of the queries")
    parser.add_argument("--misses", action="store_true", help="show each query that is not first")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="update the tables in this page")
    options = parser.parse_args()

    binary = (options.binary or installation.our_command()).resolve()
    files = sorted((installation.BENCH / "queries").glob(f"{options.part or '*'}/*.json"))
    with unused_base_url() as url:
        serve = [str(binary), "serve", "--base-url", url, "--allow-host", url.split("//")[1]]
        results = [evaluate(file, serve, options.misses) for file in files]
    header = ["API", "Operations", "Every tool, bytes", "Search mode, bytes", "Instructions, bytes"]
    blocks = {
        "scores": scores([outcome for outcomes, _ in results for outcome in outcomes]),
        "sizes": table(header, [row for _, row in results]),
    }
    publish(blocks, options.write)


if __name__ == "__main__":
    main()
