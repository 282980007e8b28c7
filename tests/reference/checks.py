"""What the scripts that check a running cluster share: waiting on a condition, and counting results."""

from __future__ import annotations

import http.client
import subprocess
import time
from collections.abc import Callable

from kubeapi import ApiError

PATIENCE_SECONDS = 120


class Failed(Exception):
    pass


def expect(what: str, seen: object, wanted: object) -> None:
    if seen != wanted:
        raise Failed(f"{what}: wanted {wanted!r}, saw {seen!r}")


def eventually(what: str, look: Callable[[], object], wanted: object = True) -> None:
    """Waits until `look` gives `wanted`. A cluster that does not answer yet is looked at again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            seen = look()
        except (OSError, ApiError, http.client.HTTPException) as error:
            seen = error
        if seen == wanted or time.monotonic() > deadline:
            return expect(what, seen, wanted)
        time.sleep(0.1)


class Tally:
    def __init__(self) -> None:
        self.passed = self.failed = 0

    def check(self, name: str, check: Callable[[], object]) -> bool:
        began, problem = time.monotonic(), None
        try:
            check()
            self.passed += 1
        except (Failed, OSError, ApiError, subprocess.SubprocessError) as error:
            problem = error
            self.failed += 1
        print(f"{'FAIL' if problem else 'ok  '} {name} ({time.monotonic() - began:.0f} s)", flush=True)
        if problem:
            print(problem, flush=True)
        return problem is None

    def close(self) -> int:
        """Prints the counts, and gives the exit code."""
        print(f"{self.passed} passed, {self.failed} failed")
        return 0 if self.passed and not self.failed else 1
