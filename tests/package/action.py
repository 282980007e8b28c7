"""The GitHub Action's script, with the variables and files that a runner would give it."""

from __future__ import annotations

import os
import signal
import subprocess
from pathlib import Path

from checks import eventually, expect
from release import ROOT, Release


def run_action(release: Release, runner: Path, flags: str, start: str = "true") -> subprocess.CompletedProcess[str]:
    runner.mkdir(parents=True)
    env = {
        "PATH": os.defpath,
        "RUNNER_TEMP": str(runner),
        "GITHUB_ENV": str(runner / "env"),
        "GITHUB_OUTPUT": str(runner / "output"),
        "GITHUB_PATH": str(runner / "path"),
        "INPUT_FLAGS": flags,
        "INPUT_RELEASE": str(release.folder),
        "INPUT_START": start,
    }
    script = ROOT / "deploy/github/setup"
    return subprocess.run([script], cwd=runner, env=env, capture_output=True, text=True, check=False)


def variables_in(file: Path) -> dict[str, str]:
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def check_action(release: Release, scratch: Path) -> None:
    runner = scratch / "a cluster"
    ran = run_action(release, runner, "--nodes 2\n--speed 60")
    expect(f"the exit code, after {ran.stderr!r}", ran.returncode, 0)
    outputs = variables_in(runner / "output")
    try:
        later_step = {"PATH": (runner / "path").read_text().strip(), **variables_in(runner / "env")}
        nodes = subprocess.run(["muster", "tree", "nodes"], env=later_step, check=True, capture_output=True, text=True)
        expect("the nodes", nodes.stdout.count("node/node-"), 2)
    finally:
        os.kill(int(outputs["pid"]), signal.SIGTERM)
    eventually("the cluster has stopped", lambda: not Path(outputs["kubeconfig"]).exists())

    runner = scratch / "text"
    ran = run_action(release, runner, "--nodes $(date)")
    expect(f"the flag stays text in {ran.stderr!r}", (ran.returncode, "'$(date)'" in ran.stderr), (1, True))
    expect("KUBECONFIG is set", (runner / "env").exists(), False)

    runner = scratch / "no cluster"
    ran = run_action(release, runner, "", start="false")
    expect("only an install", (ran.returncode, (runner / "path").exists(), (runner / "env").exists()), (0, True, False))
