"""OpenTofu with the Kubernetes provider, and Ansible with kubernetes.core."""

from __future__ import annotations

import shutil
import subprocess
import zipfile
from pathlib import Path

from checks import PATIENCE_SECONDS, Failed, expect
from cluster import Cluster

FILES = Path(__file__).resolve().with_name("files")


def output(*argv: str, env: dict[str, str], cwd: Path | None = None) -> str:
    ended = subprocess.run(
        argv,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    if ended.returncode:
        raise Failed(f"`{' '.join(argv)}` exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def opentofu(prefix: Path, running: Cluster) -> None:
    """`prefix` is a conda environment that has OpenTofu and the provider, so no registry is asked."""
    folder = running.scratch / "tofu"
    folder.mkdir()
    shutil.copy(FILES / "main.tf", folder)
    env = {**running.env, "KUBE_CONFIG_PATH": running.env["KUBECONFIG"], "CHECKPOINT_DISABLE": "1"}

    def tofu(*arguments: str) -> None:
        output(str(prefix / "bin/tofu"), *arguments, "-no-color", "-input=false", env=env, cwd=folder)

    def replicas() -> str:
        return output("kubectl", "get", "deploy,sites", "-n=shop", "-o=jsonpath={..spec.replicas}", env=env)

    # The provider reads a custom kind's schema while it plans, so the definition must come first.
    output("kubectl", "apply", "-f", str(FILES / "sites.yaml"), env=env)
    tofu("init", f"-plugin-dir={prefix / 'plugins'}")
    tofu("apply", "-auto-approve", "-var=replicas=2")
    expect("the replicas", replicas(), "2 2")
    tofu("apply", "-auto-approve", "-var=replicas=3")
    expect("the replicas", replicas(), "3 3")
    # With this flag, a plan that finds drift fails.
    tofu("plan", "-detailed-exitcode", "-var=replicas=3")
    tofu("destroy", "-auto-approve", "-var=replicas=3")
    expect("what is left", output("kubectl", "get", "namespace", "shop", "--ignore-not-found", env=env), "")


def ansible(wheel: Path, running: Cluster) -> None:
    """`wheel` is the `ansible` package. Installing all its collections takes minutes, so only one is unpacked."""
    home = running.scratch / "ansible"
    with zipfile.ZipFile(wheel) as package:
        wanted = [name for name in package.namelist() if name.startswith("ansible_collections/kubernetes/core/")]
        package.extractall(home / "collections", wanted)
    env = {
        **running.env,
        "ANSIBLE_HOME": str(home),
        "K8S_AUTH_KUBECONFIG": running.env["KUBECONFIG"],
        # The modules keep what they discover there.
        "TMPDIR": str(home),
    }
    output("ansible-playbook", "--inventory=localhost,", str(FILES / "playbook.yaml"), env=env)
