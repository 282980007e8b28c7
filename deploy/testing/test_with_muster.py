"""`with-muster` at work, with kubectl."""

import os
import subprocess
from pathlib import Path

WITH_MUSTER = Path(__file__).with_name("with-muster")


def test_with_muster_lends_a_cluster_and_passes_the_exit_code_on() -> None:
    script = 'echo "$KUBECONFIG" "$USE_EXISTING_CLUSTER"; kubectl get nodes --cache-dir "$KUBECONFIG.d" -o name; exit 7'
    env = {**os.environ, "MUSTER_FLAGS": "--nodes 1"}
    done = subprocess.run([WITH_MUSTER, "sh", "-c", script], env=env, stdout=subprocess.PIPE, text=True, check=False)
    path, *rest = done.stdout.split()
    assert (done.returncode, rest) == (7, ["true", "node/node-0"])
    assert not Path(path).parent.exists()


def test_with_muster_runs_nothing_if_the_cluster_does_not_start() -> None:
    env = {**os.environ, "MUSTER_FLAGS": "--speed 0"}
    done = subprocess.run([WITH_MUSTER, "echo", "ran"], env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "--speed" in done.stderr
