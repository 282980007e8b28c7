"""A release as the workflow makes it, served on loopback."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checks import expect

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Release:
    folder: Path
    url: str

    def build(self, binary: Path, is_fast: bool) -> None:
        flags = ["--binary", str(binary), "--out", str(self.folder), *(["--fast"] if is_fast else [])]
        subprocess.run([ROOT / "deploy/package", *flags, "archive", "envtest", "wheel"], check=True)
        subprocess.run([ROOT / "deploy/github/finish-release", self.folder, self.url], check=True)
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=self.folder, check=True)

    def file(self, pattern: str) -> Path:
        found = list(self.folder.glob(pattern))
        expect(f"files named {pattern}", len(found), 1)
        return found[0]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve(folder: Path) -> Iterator[Release]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Release(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
