"""The two archives: Muster's own through the installer, and the one for `setup-envtest sideload`."""

from __future__ import annotations

import os
import subprocess
import tarfile
from pathlib import Path

from checks import expect
from release import ROOT, Release
from tour import take_tour

COMPLETIONS = [
    "bash-completion/completions/muster",
    "zsh/site-functions/_muster",
    "fish/vendor_completions.d/muster.fish",
]


def check_archive(release: Release, home: Path) -> None:
    home.mkdir()
    env = {**os.environ, "HOME": str(home), "RELEASE": release.url, "no_proxy": "127.0.0.1"}
    subprocess.run(
        ["bash", "-o", "pipefail", "-c", 'curl -fsSL "$RELEASE/install" | sh'], cwd=home, env=env, check=True
    )
    prefix = home / ".local"
    docs = prefix / "share/doc/muster"
    expect("the licence", (docs / "LICENSE").read_text(), (ROOT / "LICENSE").read_text())
    for script in COMPLETIONS:
        expect(f"{script} knows rehearse", "rehearse" in (prefix / "share" / script).read_text(), True)
    take_tour(docs, prefix / "bin")


def check_installer_refusals(release: Release, scratch: Path) -> None:
    scratch.mkdir()

    def expect_refusal(cause: str) -> None:
        command = [str(ROOT / "deploy/install"), "--from", str(scratch), "--prefix", str(scratch / "prefix")]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        expect(f"{cause!r} in {ran.stderr!r}", (ran.returncode, cause in ran.stderr), (1, True))
        expect("the prefix exists", (scratch / "prefix").exists(), False)

    expect_refusal("cannot get SHA256SUMS")
    (scratch / "SHA256SUMS").write_text(release.file("muster-envtest-*.sha256").read_text())
    expect_refusal("has no archive for")
    (scratch / "SHA256SUMS").write_text(release.file("SHA256SUMS").read_text())
    (scratch / release.file("muster-[0-9]*.tar.gz").name).write_text("a download that was cut short")
    expect_refusal("does not match its checksum")


def check_envtest_archive(release: Release, assets: Path) -> None:
    """Unpacks it as `setup-envtest sideload` does: only regular files, all into one folder, and none of them writable."""
    assets.mkdir()
    with tarfile.open(release.file("muster-envtest-*.tar.gz"), "r|gz") as archive:
        for member in archive:
            if member.isreg() and (content := archive.extractfile(member)):
                path = assets / Path(member.name).name
                path.write_bytes(content.read())
                path.chmod(member.mode & 0o555)
    expect("the files", sorted(path.name for path in assets.iterdir()), ["LICENSE", "etcd", "kube-apiserver"])
    subprocess.run([ROOT / "tests/envtest/contract", assets], check=True)
