"""Servers that a test starts on loopback, and that end with it."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

START_SECONDS = 90


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Process:
    popen: subprocess.Popen[bytes]
    log_path: Path

    def log(self) -> str:
        """Its stdout and stderr so far."""
        return self.log_path.read_text(errors="replace")

    def wait_for_port(self, port: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.popen.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                return
            time.sleep(0.05)
        raise RuntimeError(f"{self.popen.args!r} does not listen on {port}:\n{self.log()[-2000:]}")

    def stop(self) -> None:
        """Ends it and its children, which share the process group that it was started in."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Processes(contextlib.ExitStack):
    """Starts programs with their logs in `folder`, and stops them on exit."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._count = 0

    def start(
        self,
        argv: Sequence[str | Path],
        *,
        port: int | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Process:
        """`env` adds to the environment. With `port`, returns once that port listens."""
        self._count += 1
        log_path = self._folder / f"{self._count}-{Path(argv[0]).name}.log"
        with log_path.open("wb") as log:
            popen = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                start_new_session=True,
                **options,
            )
        process = Process(popen, log_path)
        self.callback(process.stop)
        if port is not None:
            process.wait_for_port(port)
        return process

    def nginx(self, http: str, *, port: int) -> Process:
        """Starts nginx with `http` as the inside of its `http {}` block."""
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        prefix = self._folder / f"nginx-{port}"
        prefix.mkdir()
        buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{name}_temp_path {name};\n" for name in buffers)
        (prefix / "nginx.conf").write_text(
            "daemon off;\nmaster_process off;\npid nginx.pid;\nerror_log stderr;\nevents {}\n"
            f"http {{\naccess_log off;\n{paths}{http}\n}}\n"
        )
        return self.start([program, "-e", "stderr", "-p", prefix, "-c", "nginx.conf"], port=port)
