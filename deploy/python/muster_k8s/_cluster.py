"""Run `muster up` for as long as a `with` block lasts, and leave no process or file behind."""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from muster_k8s._errors import MusterError
from muster_k8s._flags import Option, flags_for
from muster_k8s._program import program

# Both are far more than a cluster needs. They only keep one that hangs from hanging the test run.
START_SECONDS = 120
STOP_SECONDS = 30
POLL_SECONDS = 0.002


@contextmanager
def cluster(**options: Option) -> Iterator[str]:
    """Start a cluster, and give the path of its kubeconfig once it is ready.

    Each option is a flag of `muster up`: `cluster(nodes=5, bare=True)` runs `muster up --nodes=5 --bare`.
    `MusterError` is raised if the cluster does not start, or if it stops before the block ends.
    """
    flags = flags_for(options)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="muster-")))
        kubeconfig = folder / "kubeconfig"
        log = folder / "log"
        muster = launch([*flags, f"--kubeconfig={kubeconfig}"], log)
        cleanup.callback(stop, muster)
        cleanup.enter_context(watchdog(muster, folder))

        def failure(what: str) -> MusterError:
            return MusterError(f"`muster up {shlex.join(flags)}` {what}\n{log.read_text(errors='replace')}".strip())

        deadline = time.monotonic() + START_SECONDS
        while not kubeconfig.exists():
            if muster.poll() is not None:
                raise failure(f"did not start ({ending(muster)})")
            if time.monotonic() > deadline:
                raise failure(f"was not ready after {START_SECONDS} s")
            time.sleep(POLL_SECONDS)

        yield str(kubeconfig)

        if muster.poll() is not None:
            raise failure(f"stopped while it was in use ({ending(muster)})")
        # pytest captures this, and shows it beside a test that failed.
        sys.stderr.write(log.read_text(errors="replace"))


def launch(flags: list[str], log: Path) -> subprocess.Popen[bytes]:
    """The cluster has a session of its own, so that after Ctrl-C it still serves the fixtures that clean up in it."""
    with log.open("wb") as errors:
        return subprocess.Popen(
            [program(), "up", *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )


def stop(muster: subprocess.Popen[bytes]) -> None:
    muster.terminate()
    try:
        muster.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        muster.kill()
        muster.wait()


def ending(muster: subprocess.Popen[bytes]) -> str:
    return f"signal {-muster.returncode}" if muster.returncode < 0 else f"exit code {muster.returncode}"


@contextmanager
def watchdog(muster: subprocess.Popen[bytes], folder: Path) -> Iterator[None]:
    """Clean up even if this process is killed, as by a CI job's timeout, and so runs no more Python.

    A shell waits on a pipe whose other end only this process holds. The system closes that end however this process dies.
    """
    script = 'read -r _; kill "$1"; rm -rf "$2"'
    command = ["/bin/sh", "-c", script, "muster-watchdog", str(muster.pid), str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as shell:
        try:
            yield
        finally:
            shell.kill()
