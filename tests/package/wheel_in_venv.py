"""The wheel in a fresh virtual environment, under the tests in wheel/."""

from __future__ import annotations

import filecmp
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from checks import expect
from release import ROOT, Release


def check_wheel(release: Release, binary: Path, scratch: Path) -> None:
    environment = scratch / "venv"
    python = environment / "bin/python"
    venv.create(environment)
    pip = [sys.executable, "-m", "pip", "--python", str(python), "--quiet", "--disable-pip-version-check"]
    packages = [str(release.file("muster_k8s-*.whl")), "kubernetes", "pytest", "pytest-xdist"]
    versions = ["--constraint", str(ROOT / "tests/requirements.txt")]
    subprocess.run([*pip, "install", "--no-compile", *versions, *packages], check=True)
    expect("the wheel has the program", filecmp.cmp(binary, environment / "bin/muster", shallow=False), True)
    expect("the package is marked as typed", len(list(environment.glob("lib/*/*/muster_k8s/py.typed"))), 1)

    # The environment is not activated, so the plugin must find the program without PATH.
    tests = shutil.copytree(ROOT / "tests/package/wheel", scratch / "tests")
    env = {"PATH": os.defpath}
    subprocess.run([python, "-m", "pytest", "-q", "--strict-markers", "-n", "2"], cwd=tests, env=env, check=True)
