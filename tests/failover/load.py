"""Clients that read, write, compare-and-set and watch a few ConfigMaps, and record all that they see."""

from __future__ import annotations

import http.client
import itertools
import json
import random
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field

from kubeapi import MERGE, Api, ApiError, Json

PATH = "/api/v1/namespaces/default/configmaps"
SELECTED = f"{PATH}?labelSelector=register"
KEYS = [f"register-{number}" for number in range(12)]
PAUSE_SECONDS, LONGEST_RUN_SECONDS = 0.1, 900
LOST = (OSError, http.client.HTTPException)


@dataclass(frozen=True)
class State:
    """One state of a register. No value is written twice, so each revision stands for one value."""

    key: str
    revision: int
    value: int

    @staticmethod
    def of(found: Json) -> State:
        return State(found["metadata"]["name"], int(found["metadata"]["resourceVersion"]), int(found["data"]["value"]))


@dataclass
class Stretch:
    """What one watcher saw from a list until it was told to list again, over any number of resumed watches."""

    start: int
    end: int
    events: list[State] = field(default_factory=list)
    resumes: int = 0


def register(key: str, value: int, **metadata: str) -> Json:
    return {"metadata": {"name": key, "labels": {"register": "yes"}, **metadata}, "data": {"value": str(value)}}


def once(connection: http.client.HTTPConnection, api: Api, method: str, key: str, body: Json | None) -> State:
    """Unlike `Api.call`, it never sends a request again."""
    headers = {**api.headers, "Content-Type": MERGE if method == "PATCH" else "application/json"}
    try:
        connection.request(method, f"{PATH}/{key}", json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        text = response.read().decode()
    except LOST:
        connection.close()
        raise
    if response.status != 200:
        raise ApiError(response.status, text)
    return State.of(json.loads(text))


class Load:
    def __init__(self, gateways: dict[str, Api]) -> None:
        self.gateways = gateways
        self.history: list[Json] = []
        self.states: set[State] = set()
        self.surprises: list[str] = []
        self.acknowledged: dict[str, list[float]] = {name: [] for name in gateways}
        self.stretches: dict[str, list[Stretch]] = {}
        self.values, self.stopping, self.closed = itertools.count(1), threading.Event(), threading.Event()
        self.deadline = time.monotonic() + LONGEST_RUN_SECONDS
        self.clients: list[threading.Thread] = []

    def start(self, watched: list[str]) -> None:
        for key in KEYS:
            self.gateways[watched[0]].call("POST", PATH, register(key, 0))
        for name in watched:
            self.stretches[name] = []
            threading.Thread(target=self.watch, args=[name], daemon=True).start()
        for seed, name in enumerate([*self.gateways] * 2):
            self.clients.append(threading.Thread(target=self.work, args=[name, random.Random(seed)], daemon=True))
            self.clients[-1].start()

    def stop(self) -> None:
        """Stops the writers. The watchers go on until `closed` is set."""
        self.stopping.set()
        for client in self.clients:
            client.join(timeout=120)

    def work(self, name: str, rng: random.Random) -> None:
        with closing(self.gateways[name].connect()) as connection:
            known: dict[str, State] = {}
            while not self.stopping.wait(PAUSE_SECONDS) and time.monotonic() < self.deadline:
                key = rng.choice(KEYS)
                if not (read := self.attempt(connection, name, "GET", None, {"key": key, "kind": "read"})):
                    continue
                # Some swaps start from an older read, and so should be refused.
                old, known[key] = rng.choice([read, read, known.get(key, read)]), read
                value = next(self.values)
                if rng.random() < 0.3:
                    record: Json = {"key": key, "kind": "write", "value": value}
                    self.attempt(connection, name, "PATCH", register(key, value), record)
                else:
                    record = {"key": key, "kind": "swap", "expected": old.value, "value": value}
                    body = register(key, value, resourceVersion=str(old.revision))
                    self.attempt(connection, name, "PUT", body, record)

    def attempt(
        self, connection: http.client.HTTPConnection, name: str, method: str, body: Json | None, record: Json
    ) -> State | None:
        record["called"] = time.monotonic_ns()
        try:
            state = once(connection, self.gateways[name], method, record["key"], body)
        except (ApiError, *LOST) as error:
            self.note_failure(record, error)
            return None
        self.history.append({"value": state.value, **record, "returned": time.monotonic_ns(), "swapped": True})
        self.states.add(state)
        if body:
            self.acknowledged[name].append(time.monotonic())
        return state

    def note_failure(self, record: Json, error: Exception) -> None:
        code = error.code if isinstance(error, ApiError) else 503
        if code == 409 and record["kind"] == "swap":
            self.history.append({**record, "returned": time.monotonic_ns(), "swapped": False})
        elif code not in (503, 504):
            self.surprises.append(f"{record}: {error}")
        # A standby promises that it attempted nothing. Were that untrue, a read would find a value from nowhere.
        elif record["kind"] != "read" and "this store is not the leader" not in str(error):
            self.history.append({**record, "returned": None, "swapped": None})

    def watch(self, name: str) -> None:
        api, stretch = self.gateways[name], None
        while not self.closed.wait(PAUSE_SECONDS) and time.monotonic() < self.deadline:
            try:
                if stretch is None:
                    listed = int(api.call("GET", SELECTED)["metadata"]["resourceVersion"])
                    self.stretches[name].append(stretch := Stretch(listed, listed))
                else:
                    stretch.resumes += 1
                for event in api.watch(f"{SELECTED}&allowWatchBookmarks=true", str(stretch.end)):
                    if event["type"] == "ERROR":
                        if event["object"]["code"] != 410:
                            self.surprises.append(f"a watch: {event}")
                        stretch = None
                        break
                    if event["type"] != "BOOKMARK":
                        stretch.events.append(State.of(event["object"]))
                    stretch.end = int(event["object"]["metadata"]["resourceVersion"])
            except (ApiError, *LOST):
                continue
