"""What must hold of a finished load's record."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from checks import expect
from kubeapi import Json
from load import Load, State, Stretch
from overlay import run


def offending_keys(checker: Path, history: list[Json]) -> list[str]:
    return run(checker, given=json.dumps(history)).split()


def check_linearizable(checker: Path, load: Load) -> None:
    kinds = Counter(record["kind"] for record in load.history)
    refused, unknown = (sum(record["swapped"] is outcome for record in load.history) for outcome in (False, None))
    print(f"     {kinds['read']} reads, {kinds['write']} writes, {kinds['swap']} swaps ({refused} refused); ", end="")
    print(f"{unknown} of unknown outcome")
    expect("some of each kind", min(kinds["read"], kinds["write"], kinds["swap"], refused) > 0, True)
    expect("unexpected errors", load.surprises[:5], [])
    expect("keys that are not linearizable", offending_keys(checker, load.history), [])
    expect("revisions with two states", len(load.states) - len({state.revision for state in load.states}), 0)


def check_doctored(checker: Path, load: Load) -> None:
    """One read is made stale: it gives the value that an acknowledged swap had replaced before it began."""
    swap = [record for record in load.history if record["kind"] == "swap" and record["swapped"]][100]
    history = [record for record in load.history if record["key"] == swap["key"]]
    read = next(record for record in history if record["kind"] == "read" and record["called"] > swap["returned"])
    doctored = [{**record, "value": swap["expected"]} if record is read else record for record in history]
    expect("keys that are not linearizable", offending_keys(checker, doctored), [swap["key"]])


def flaws(stretch: Stretch, states: set[State]) -> list[str]:
    revisions = [stretch.start, *(event.revision for event in stretch.events)]
    missed = {state for state in states if stretch.start < state.revision <= stretch.end} - set(stretch.events)
    repeats = [f"{later} after {earlier}" for earlier, later in pairwise(revisions) if later <= earlier]
    return [f"missed {state}" for state in missed] + repeats


def check_watches(load: Load) -> None:
    """Every state that any client or watcher saw is in each watch that covers its revision, once and in order."""
    stretches = [stretch for each in load.stretches.values() for stretch in each]
    states = load.states.union(*(stretch.events for stretch in stretches))
    events, resumes = sum(len(it.events) for it in stretches), sum(it.resumes for it in stretches)
    print(f"     {events} events, {resumes} attempts to resume, {len(stretches) - len(load.stretches)} relists")
    expect("gaps and repeats", [flaw for stretch in stretches for flaw in flaws(stretch, states)][:5], [])
    written = [(state.key, state.value) for state in states]
    expect("values that were written twice", len(written) - len(set(written)), 0)

    longest = max(stretches, key=lambda stretch: len(stretch.events))
    for doctored in (longest.events[1:], longest.events[:1] + longest.events):
        expect("flaws in a doctored watch", len(flaws(replace(longest, events=doctored), states)), 1)
