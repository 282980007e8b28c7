"""What the plugin says when something goes wrong, and that no cluster outlives its test."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import muster_k8s
import pytest

PATIENCE_SECONDS = 120


def await_true(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_of(kubeconfig: str) -> dict[int, str]:
    """The command lines, by process ID, that name the cluster's folder: those of `muster up` and its watchdog."""
    listed = subprocess.run(
        ["ps", "-Aww", "-o", "pid=", "-o", "args="], check=True, capture_output=True, text=True
    ).stdout
    rows = [line.split(maxsplit=1) for line in listed.splitlines() if str(Path(kubeconfig).parent) in line]
    return {int(pid): command for pid, command in rows}


def run_pytest(folder: Path, tests: str) -> subprocess.CompletedProcess[str]:
    (folder / "test_inner.py").write_text("import os, pathlib, pytest\n" + tests)
    command = [sys.executable, "-m", "pytest", "--strict-markers"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)


WRONG_MARKERS = """
@pytest.mark.muster(nods=1)
def test_name(kubeconfig): ...
@pytest.mark.muster(speed=0)
def test_value(kubeconfig): ...
@pytest.mark.muster(nodes={})
def test_type(kubeconfig): ...
@pytest.mark.muster("--bare")
def test_positional(kubeconfig): ...
@pytest.mark.muster(kubeconfig="mine")
def test_reserved(kubeconfig): ...
"""


def test_a_wrong_marker_is_named(tmp_path: Path) -> None:
    output = run_pytest(tmp_path, WRONG_MARKERS).stdout
    assert "5 errors" in output
    assert "unexpected argument '--nods'" in output
    assert "invalid value '0' for '--speed" in output
    assert "the option nodes must be" in output
    assert "takes only keywords" in output
    assert "kubeconfig is not an option" in output


@pytest.mark.parametrize(
    ("ending", "exit_code"),
    [("assert False", 1), ("raise KeyboardInterrupt", 2), ("os.kill(os.getpid(), 9)", -9)],
)
def test_nothing_is_left_however_pytest_ends(tmp_path: Path, ending: str, exit_code: int) -> None:
    test = f"def test(kubeconfig): pathlib.Path('used').write_text(kubeconfig); {ending}"
    assert run_pytest(tmp_path, test).returncode == exit_code
    kubeconfig = (tmp_path / "used").read_text()
    await_true(lambda: not processes_of(kubeconfig) and not Path(kubeconfig).parent.exists())


def test_a_cluster_that_dies_is_reported() -> None:
    died = pytest.raises(muster_k8s.MusterError, match=r"stopped while it was in use \(signal 9\)")
    with died, muster_k8s.cluster(nodes=0) as kubeconfig:
        [muster] = [pid for pid, command in processes_of(kubeconfig).items() if " up " in command]
        os.kill(muster, signal.SIGKILL)
        await_true(lambda: muster not in processes_of(kubeconfig))
        # Its other threads may still be ending. This returns once they have, and leaves the status for the plugin.
        if sys.platform == "linux":
            os.waitid(os.P_PID, muster, os.WEXITED | os.WNOWAIT)


def test_an_option_stays_text(tmp_path: Path) -> None:
    manifest = tmp_path / "-a b;$(c).yaml"
    manifest.write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}")
    with muster_k8s.cluster(filename=manifest, nodes=0) as kubeconfig:
        command = [str(muster_k8s.program()), "tree", "configmap/note"]
        shown = subprocess.run(command, env={"KUBECONFIG": kubeconfig}, capture_output=True, text=True, check=True)
    assert "configmap/note" in shown.stdout
