"""Servers whose documents others wrote, driven from those documents: FastAPI 3.1, httpbin 2.0."""

import base64
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from bookshop import KEY

from harness.processes import Processes, free_port

BOOK = {
    "title": "Ünder the Volcano",
    "genre": "novel",
    "edition": {"kind": "paper", "pages": 375},
    "published": "1947-02-19",
    "chapters": [{"title": "I", "sections": [{"title": "I.1", "sections": []}]}],
}


def running(folder, *module):
    port = free_port()
    argv = [sys.executable, "-m", *module, "--host", "127.0.0.1", "--port", str(port)]
    with Processes(folder) as processes:
        processes.start(argv, port=port, cwd=Path(__file__).parent)
        yield f"127.0.0.1:{port}"


@pytest.fixture(scope="module")
def bookshop_host(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("bookshop"), "uvicorn", "bookshop:app")


@pytest.fixture(scope="module")
def httpbin_host(tmp_path_factory):
    yield from running(tmp_path_factory.mktemp("httpbin"), "flask", "--app", "httpbin:app", "run")


@pytest.fixture
def bookshop(bookshop_host):
    """Its document names no server, so calls go where the document came from."""
    return [f"http://{bookshop_host}/openapi.json", "--allow-host", bookshop_host]


@pytest.fixture
def httpbin(httpbin_host):
    """Its document names the public service, so the base URL is replaced."""
    origin = f"http://{httpbin_host}"
    return [f"{origin}/spec.json", "--base-url", origin, "--allow-host", httpbin_host]


@pytest.fixture
def run(binary):
    def command(*words):
        env = {**os.environ, "SHOP_KEY": KEY}
        return subprocess.run([binary, *words], capture_output=True, env=env, timeout=120)

    return command


def test_each_refusal_leads_a_new_user_to_the_next_step(run, bookshop, bookshop_host):
    blocked = run("list", bookshop[0])
    assert blocked.returncode == 2
    assert f"--allow-host {bookshop_host}" in blocked.stderr.decode()

    found = json.loads(run("search", *bookshop, "add a book", "--json").stdout)
    add = ["call", *bookshop, found["operations"][0]["name"], json.dumps({"body": BOOK})]
    refused = run(*add)
    assert refused.returncode == 1
    assert "--auth APIKeyHeader=" in refused.stderr.decode()

    added = run(*add, "--auth", "APIKeyHeader=SHOP_KEY")
    assert httpx.get(f"http://{bookshop_host}/books/{int(added.stdout)}").json() == BOOK


@pytest.mark.parametrize("page", ["/docs", "/redoc", "/"])
def test_a_fastapi_docs_page_or_root_is_enough(serve, bookshop_host, page):
    client = serve(f"http://{bookshop_host}{page}", "--allow-host", bookshop_host)
    books = httpx.get(f"http://{bookshop_host}/books").json()
    assert client.call("find_books_books_get").json() == books
    assert f"found the document at http://{bookshop_host}/openapi.json" in client.log()


def test_httpbins_home_page_is_enough(run, httpbin, httpbin_host):
    listed = run("list", f"http://{httpbin_host}", *httpbin[1:])
    assert listed.returncode == 0, listed.stderr
    assert listed.stdout == run("list", *httpbin).stdout


def test_no_operation_is_lost(run, bookshop, httpbin):
    for flags in (bookshop, httpbin):
        checked = run("check", *flags, "--json")
        assert checked.returncode == 0, checked.stdout
        paths = httpx.get(flags[0]).json()["paths"]
        assert json.loads(checked.stdout)["apis"][0]["exposed"] == sum(map(len, paths.values()))


def test_fastapi_bodies_keep_unions_cycles_and_nulls(serve, bookshop):
    client = serve(*bookshop, "--auth", "APIKeyHeader=SHOP_KEY", env={"SHOP_KEY": KEY})
    poems = {**BOOK, "genre": "poetry", "edition": {"kind": "audio", "minutes": 90.5}}
    book_id = client.call("add_book_books_post", {"body": poems}).json()

    change = {"book_id": book_id, "body": {"published": None}}
    undated = {**poems, "published": None}
    assert client.call("change_book_books__book_id__patch", change).json() == undated
    assert client.call("find_books_books_get", {"genre": ["poetry"]}).json() == [undated]

    wrong = client.call("add_book_books_post", {"body": {**BOOK, "title": "", "genre": "essay"}})
    assert wrong.is_error
    assert all(word in wrong.text for word in ("title", "genre", "poetry"))
    assert "422" not in wrong.text


def test_fastapi_reads_uploads_paths_headers_and_cookies(serve, bookshop):
    client = serve(*bookshop, "--allow-slashes", "place")
    image = bytes(range(256))
    file = {"filename": "cover.png", "base64": base64.b64encode(image).decode()}
    sent = client.call("upload_cover_covers_post", {"body": {"image": file, "caption": "a & b"}})
    digest = hashlib.sha256(image).hexdigest()
    assert sent.json() == {"name": "cover.png", "sha256": digest, "caption": "a & b"}

    visit = {"place": "2nd floor/ü?", "x-visitor": "me", "basket": "7"}
    seen = client.call("visit_shelf_shelves__place__get", visit).json()
    assert seen == {"place": "2nd floor/ü?", "visitor": "me", "basket": 7}


def test_httpbin_replies_of_every_kind_arrive(serve, httpbin, httpbin_host):
    client = serve(*httpbin)
    assert client.call("get_gzip").json()["gzipped"]
    assert client.call("get_deflate").json()["deflated"]
    assert client.call("get_brotli").json()["brotli"]
    assert client.call("get_redirect_n", {"n": 3}).json()["url"].endswith("/get")
    for name, path in (("get_xml", "xml"), ("get_encoding_utf8", "encoding/utf8")):
        direct = httpx.get(f"http://{httpbin_host}/{path}").text
        assert client.call(name).content[0]["text"] == direct

    picture = client.call("get_image_png").content[0]
    direct = httpx.get(f"http://{httpbin_host}/image/png").content
    assert (picture["type"], base64.b64decode(picture["data"])) == ("image", direct)

    teapot = client.call("get_status_codes", {"codes": 418})
    assert teapot.is_error
    assert "teapot" in teapot.text


def test_httpbin_cannot_echo_a_secret(run, httpbin):
    echoed = run("call", *httpbin, "get_bearer", "--header", "Authorization: Bearer ${SHOP_KEY}")
    assert json.loads(echoed.stdout)["authenticated"]
    assert KEY.encode() not in echoed.stdout + echoed.stderr
