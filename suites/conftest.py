"""The fixtures of every suite."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pytest
from authorization_server import AuthorizationServer, running_authorization_server

from harness import paths
from harness.api import RecordingApi
from harness.client import StdioClient
from harness.gitea import Gitea, running_gitea
from harness.kubernetes import Kubernetes, running_kubernetes
from harness.processes import Processes


@pytest.fixture(scope="session")
def binary() -> Path:
    """The command under test."""
    if not paths.BINARY.is_file():
        pytest.fail(f"{paths.BINARY} is missing; run the suites with suites/run")
    return paths.BINARY


@pytest.fixture(scope="session")
def node() -> Path:
    """Node.js 24, which runs TypeScript files as they are."""
    return paths.NODE


@pytest.fixture(scope="session")
def packages() -> Path:
    """The `node_modules` folder."""
    return paths.PACKAGES


@pytest.fixture
def processes(tmp_path: Path) -> Iterator[Processes]:
    """Starts programs and nginx for one test."""
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def api() -> Iterator[RecordingApi]:
    with RecordingApi() as server:
        yield server


@pytest.fixture(scope="module")
def gitea() -> Iterator[Gitea]:
    with running_gitea() as server:
        yield server


@pytest.fixture(scope="module")
def kubernetes() -> Iterator[Kubernetes]:
    with running_kubernetes() as server:
        yield server


@pytest.fixture(scope="module")
def issuer() -> Iterator[AuthorizationServer]:
    with running_authorization_server() as server:
        yield server


@pytest.fixture
def serve(binary: Path, tmp_path: Path) -> Iterator[Callable[..., StdioClient]]:
    """`serve(spec, *flags, env=...)` gives an initialized client of `turbomcp-openapi serve`."""
    numbers = itertools.count(1)
    with contextlib.ExitStack() as stack:

        def start(*arguments: str | Path, env: Mapping[str, str] | None = None) -> StdioClient:
            log = tmp_path / f"serve-{next(numbers)}.log"
            return stack.enter_context(StdioClient([binary, "serve", *arguments], log, env))

        yield start
