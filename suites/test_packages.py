"""Installs the packages of `packaging/build` without Rust, and works on a real Gitea with each."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import httpx
import psutil
import pytest

from harness import paths
from harness.client import StdioClient
from harness.processes import free_port

NAME = "turbomcp-openapi"
TOOLS = Path(sys.executable).parent
# As in a Node.js before 22.15, where the launcher must start the program as its child.
OLD_NODE = {"NODE_OPTIONS": "--import=data:text/javascript,process.execve=undefined"}
both_launchers = pytest.mark.parametrize("node_env", [{}, OLD_NODE], ids=["execve", "child"])


def run(*command, env, **options):
    ended = subprocess.run(
        command, env={**os.environ, **env}, capture_output=True, text=True, timeout=900, **options
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The packages in $TURBOMCP_OPENAPI_DIST, or else those of the debug build."""
    if given := os.environ.get("TURBOMCP_OPENAPI_DIST"):
        return Path(given).resolve()
    out = tmp_path_factory.mktemp("dist")
    path = os.pathsep.join([str(TOOLS), str(paths.NODE.parent), os.environ["PATH"]])
    run(paths.ROOT / "packaging" / "build", "--debug", "--out", out, env={"PATH": path})
    return out


@pytest.fixture(scope="module")
def no_rust(tmp_path_factory):
    """The environment of a user who has only Node.js, uv and a shell, and no registry."""
    home = tmp_path_factory.mktemp("home")
    programs = home / "bin"
    programs.mkdir()
    node = [paths.NODE.parent / name for name in ("node", "npm", "npx")]
    shell = [Path(shutil.which(name)) for name in ("sh", "dirname", "realpath")]
    for program in (*node, *shell, TOOLS / "uv", TOOLS / "uvx"):
        (programs / program.name).symlink_to(program)
    return {
        "PATH": str(programs),
        "HOME": str(home),
        "npm_config_cache": str(home / "npm"),
        "npm_config_offline": "true",
        "npm_config_update_notifier": "false",
        "UV_CACHE_DIR": str(home / "uv"),
        "UV_OFFLINE": "1",
        "UV_PYTHON": sys.executable,
    }


@pytest.fixture(scope="module")
def from_wheel(dist, no_rust, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", venv, env=no_rust)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    run(*pip, "install", "--no-index", *dist.glob("*.whl"), env=no_rust)
    return venv / "bin" / NAME


@pytest.fixture(scope="module")
def from_npm(dist, no_rust, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    run("npm", "install", "--prefix", folder, *dist.glob("*.tgz"), env=no_rust)
    return folder / "node_modules" / ".bin" / NAME


@pytest.fixture
def flags(gitea):
    """Gitea's root URL is all that says where the document is."""
    return [gitea.origin, "--allow-host", gitea.host, "--auth", "AuthorizationHeaderToken=TOKEN"]


@pytest.mark.parametrize("package", ["from_wheel", "from_npm"])
def test_an_installed_package_does_a_job_on_gitea(
    request, package, no_rust, gitea, flags, tmp_path
):
    token = f"token {gitea.token}"
    argv = [request.getfixturevalue(package), "serve", *flags, "--scripts"]
    with StdioClient(argv, tmp_path / "log", {**no_rust, "TOKEN": token}) as client:
        assert f"found the document at {gitea.origin}/swagger.v1.json" in client.log()
        new = {"name": "createCurrentUserRepo", "arguments": {"body": {"name": package}}}
        assert client.call("call_write_operation", new).json()["name"] == package
        code = f"""
            const repo = {json.dumps({"owner": gitea.user, "repo": package})};
            for (const title of ["stale", "fresh", "stale"]) {{
              await call("issueCreateIssue", {{ ...repo, body: {{ title }} }});
            }}
            for (const {{ number, title }} of await call("issueListIssues", repo)) {{
              const edit = {{ ...repo, index: number, body: {{ state: "closed" }} }};
              if (title === "stale") await call("issueEditIssue", edit);
            }}"""
        operations = ["issueCreateIssue", "issueEditIssue"]
        done = client.call("run_write_script", {"code": code, "operations": operations})
        assert not done.is_error, done.text

    url = f"{gitea.origin}/api/v1/repos/{gitea.user}/{package}/issues?state=all"
    issues = httpx.get(url, headers={"Authorization": token}, trust_env=False).json()
    states = {issue["number"]: issue["state"] for issue in issues}
    assert states == {1: "closed", 2: "open", 3: "closed"}


@pytest.mark.parametrize("runner", ["npx", "uvx"])
def test_a_snippet_from_a_runners_cache_works_once_that_is_gone(
    runner, dist, no_rust, gitea, flags, tmp_path
):
    start = {
        "npx": ["npx", "--yes", *(f"--package={file.name}" for file in dist.glob("*.tgz"))],
        "uvx": ["uvx", *(f"--from=./{file.name}" for file in dist.glob("*.whl"))],
    }[runner]
    cache = tmp_path / "cache"
    env = {**no_rust, "npm_config_cache": str(cache), "UV_CACHE_DIR": str(cache)}
    snippet = run(*start, NAME, "config", "claude-desktop", *flags, env=env, cwd=dist)
    assert str(cache) not in snippet
    [server] = json.loads(snippet)["mcpServers"].values()
    assert server["command"] == shutil.which(runner, path=env["PATH"])

    shutil.rmtree(cache)
    argv = [server["command"], *server["args"]]
    # This client lacks the shell's PATH.
    env |= {"PATH": "/usr/bin:/bin", **server["env"], "TOKEN": f"token {gitea.token}"}
    with StdioClient(argv, tmp_path / "log", env) as client:
        user = client.call("call_read_operation", {"name": "userGetCurrent"}).json()
        client.process.stdin.close()
        assert (user["login"], client.process.wait(60)) == (gitea.user, 0)


@both_launchers
def test_the_launcher_passes_on_the_exit_status(from_npm, no_rust, node_env):
    for words, status in ((["--version"], 0), (["list", "absent.yaml"], 1), (["--nonsense"], 2)):
        ended = subprocess.run([from_npm, *words], env=no_rust | node_env, capture_output=True)
        assert ended.returncode == status, ended.stderr


@both_launchers
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_launcher_passes_on_signals(from_npm, no_rust, node_env, stop):
    argv = [from_npm, "demo", "--http", str(free_port())]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, env=no_rust | node_env, text=True, **pipes) as server:
        try:
            assert any("serving MCP" in line for line in server.stderr)
            assert len(psutil.Process(server.pid).children()) == len(node_env)
            server.send_signal(signal.SIGHUP)
            assert any("reloaded" in line for line in server.stderr)
        finally:
            server.send_signal(stop)
        assert server.wait(60) == 0


@both_launchers
def test_the_launcher_dies_of_the_signal_that_ends_the_program(
    from_npm, no_rust, node_env, tmp_path
):
    with StdioClient([from_npm, "demo"], tmp_path / "log", no_rust | node_env) as client:
        # SIGTERM would let the program drain and exit with 0.
        launcher = psutil.Process(client.process.pid)
        (launcher.children()[0] if node_env else launcher).kill()
        assert client.process.wait(60) == -signal.SIGKILL


def test_the_launcher_alone_names_the_package_that_it_lacks(from_npm, no_rust, tmp_path):
    launcher = shutil.copytree(from_npm.resolve().parent, tmp_path / NAME) / "launcher.js"
    ended = subprocess.run([launcher], env=no_rust, capture_output=True, text=True)
    assert ended.returncode == 1
    assert f"the package {NAME}-{sys.platform}-" in ended.stderr


def test_no_npm_package_runs_a_script_to_install(from_npm):
    manifests = list(from_npm.parent.parent.glob("*/package.json"))
    assert ["scripts" in json.loads(path.read_text()) for path in manifests] == [False, False]


def test_the_archive_holds_the_program_and_each_file_has_its_checksum(dist, from_wheel, tmp_path):
    listed = dict(line.split()[::-1] for line in (dist / "SHA256SUMS").read_text().splitlines())
    files = [file for file in dist.iterdir() if file.name != "SHA256SUMS"]
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}

    [archive] = dist.glob("*.tar.gz")
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    [program] = tmp_path.glob(f"*/{NAME}")
    assert run(program, "--version", env={}) == run(from_wheel, "--version", env={})
