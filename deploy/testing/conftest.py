"""A pytest fixture that gives each test a Muster cluster of its own. `muster` must be on PATH."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest


@pytest.fixture
def kubeconfig(tmp_path: Path) -> Iterator[str]:
    path = tmp_path / "kubeconfig"
    ports = ["--listen", "127.0.0.1:0", "--grpc-listen", "127.0.0.1:0"]
    command = ["muster", "up", "--ephemeral", *ports, "--kubeconfig", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as muster:
        try:
            # It prints nothing until it is ready.
            assert muster.stdout and muster.stdout.readline(), "muster did not start"
            yield str(path)
        finally:
            muster.terminate()
