"""One etcd member on free loopback ports."""

from __future__ import annotations

import http.client
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reference"))
from kubeapi import free_port

PATIENCE_SECONDS = 60


def is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except OSError:
        return False


@contextmanager
def etcd(folder: Path) -> Iterator[str]:
    """Gives the member's URL once it serves. Its data and log go in the folder."""
    if not shutil.which("etcd"):
        sys.exit("etcd is not on PATH; tests/reference/install unpacks it")
    folder.mkdir(parents=True, exist_ok=True)
    port, log = free_port(), folder / "etcd.log"
    url, peer = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    argv = ["etcd", "--data-dir", str(folder / "etcd"), "--listen-client-urls", url, "--advertise-client-urls", url]
    argv += ["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}"]
    with log.open("w") as output, subprocess.Popen(argv, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not is_healthy(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"etcd did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.01)
            yield url
        finally:
            process.kill()
