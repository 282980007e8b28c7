"""Find the `muster` program."""

from importlib import metadata
from pathlib import Path

from muster_k8s._errors import MusterError


def program() -> Path:
    """The `muster` that was installed with this package.

    PATH is not searched. A virtual environment need not be on it, and another `muster` there may be of another version.
    """
    try:
        files = metadata.files("muster-k8s") or []
    except metadata.PackageNotFoundError:
        files = []
    for file in files:
        path = Path(file.locate()).resolve()
        if file.name == "muster" and path.is_file():
            return path
    raise MusterError("the muster program of the package muster-k8s is missing; install the wheel again")
