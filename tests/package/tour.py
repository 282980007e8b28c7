"""Run the commands of the README's tour, and compare what they print with what it shows."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from checks import PATIENCE_SECONDS, eventually, expect
from cluster import Cluster, cluster

STORE = "127.0.0.1:50051"
# These change nothing, so they are repeated until the cluster has caught up.
LOOKS = ("kubectl get", "muster tree", "muster why", "grpcurl")
# These answer with their exit code.
JUDGES = ("muster why", "muster rehearse")
VARYING = [
    (r"-[456789bcdf]{8,10}\b(-[a-z0-9]{5}\b)?", "-HASH"),
    (r"\b(\d+[hms])+\b", "AGE"),
    (r"\b\d+(\.\d+){3}\b", "ADDRESS"),
    (r"\bnode-\d+\b", "NODE"),
    (r"[├└│─]", " "),
]


@dataclass
class Step:
    command: str
    shown: list[str] = field(default_factory=list)


def steps_of(readme: str) -> list[Step]:
    section = next(part for part in readme.split("\n## ") if "tour" in part.partition("\n")[0])
    steps: list[Step] = []
    for line in "".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL)).splitlines():
        if line.startswith("$ "):
            steps.append(Step(line[2:]))
        elif steps[-1].command.endswith(("|", "\\")):
            steps[-1].command += "\n" + line
        else:
            steps[-1].shown.append(line)
    return steps


def gist(lines: list[str]) -> Counter[str]:
    """The lines in any order, without what differs between runs."""
    for pattern, mark in VARYING:
        lines = [re.sub(pattern, mark, line) for line in lines]
    return Counter(" ".join(line.split()) for line in lines if line.strip() not in ("", "..."))


def mismatch(step: Step, setup: str, target: Cluster, bin_folder: Path) -> str:
    """Empty if all is as shown. A look must print nothing more, unless the README cuts it short with `...`."""
    env = {**target.env, "PATH": f"{bin_folder}:{os.environ['PATH']}"}
    del env["KUBECONFIG"]
    script = setup + step.command.replace(STORE, target.grpc)
    ran = subprocess.run(
        ["bash", "-c", script],
        cwd=target.scratch,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    seen, shown = gist(ran.stdout.splitlines()), gist(step.shown)
    is_whole = step.command.startswith(LOOKS) and "..." not in map(str.strip, step.shown)
    has_run = ran.returncode in ((0, 1) if step.command.startswith(JUDGES) else (0,))
    return "" if has_run and (seen == shown if is_whole else seen >= shown) else f"exit {ran.returncode}: {ran.stdout}"


def take_tour(docs: Path, bin_folder: Path) -> None:
    """`docs` has the README and its examples. The cluster differs from the README's only in taking free ports."""
    steps, setup = steps_of((docs / "README.md").read_text()), ""
    expect("the tour has commands", len(steps) > 5, True)
    with cluster(f"{bin_folder}/muster up") as target:
        shutil.copytree(docs / "deploy/examples", target.scratch / "deploy/examples")
        (target.scratch / ".muster").symlink_to("data")
        for step in steps:
            run = partial(mismatch, step, setup, target, bin_folder)
            if step.command.startswith("export "):
                setup += step.command + "\n"
            elif step.command.startswith(LOOKS):
                eventually(step.command, run, "")
            else:
                expect(step.command, run(), "")
    print(f"     {len(steps)} commands printed what the README shows", flush=True)
