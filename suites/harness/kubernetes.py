"""A real Kubernetes API server and its etcd on loopback.

There is no kubelet and no controller, so objects are validated, stored and watched, but none runs.
"""

import contextlib
import secrets
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from harness import paths
from harness.processes import START_SECONDS, Process, Processes, free_port

PROGRAMS = paths.HOME / "programs" / "bin"
# `/readyz` alone passes before the OpenAPI documents are served.
READY_PATHS = ("/readyz", "/openapi/v3/api/v1", "/openapi/v3/apis/apps/v1", "/openapi/v2")


@dataclass
class Kubernetes:
    host: str
    token: str
    """An administrator's."""
    certificate: Path

    @property
    def origin(self) -> str:
        return f"https://{self.host}"

    def client(self) -> httpx.Client:
        """A client of the API itself, without the bridge."""
        return httpx.Client(
            base_url=self.origin,
            headers={"Authorization": f"Bearer {self.token}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            timeout=60,
            trust_env=False,
        )


def _start_etcd(processes: Processes, folder: Path) -> str:
    port = free_port()
    clients, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    options = {
        "data-dir": folder / "etcd",
        "unsafe-no-fsync": "true",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    processes.start([PROGRAMS / "etcd", *(f"--{k}={v}" for k, v in options.items())], port=port)
    return clients


def _wait_until_ready(server: Kubernetes, process: Process) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.popen.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, httpx.TransportError), server.client() as client:
            if all(client.get(path).is_success for path in READY_PATHS):
                return
        time.sleep(0.3)
    raise RuntimeError(f"the API server is not ready:\n{process.log()[-2000:]}")


@contextlib.contextmanager
def running_kubernetes() -> Iterator[Kubernetes]:
    with tempfile.TemporaryDirectory() as name, Processes(Path(name)) as processes:
        folder = Path(name)
        etcd, port = _start_etcd(processes, folder), free_port()
        server = Kubernetes(f"127.0.0.1:{port}", secrets.token_hex(), folder / "apiserver.crt")
        tokens, key = folder / "tokens.csv", folder / "accounts.key"
        tokens.write_text(f"{server.token},tester,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        options = {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            # A loopback address cannot be published as the cluster's endpoint.
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "cert-dir": folder,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": server.origin,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        flags = (f"--{option}={value}" for option, value in options.items())
        _wait_until_ready(server, processes.start([PROGRAMS / "kube-apiserver", *flags]))
        yield server
