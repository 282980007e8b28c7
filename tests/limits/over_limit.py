"""One case for each limit. Each checks the refusal, and gives the seconds that it took to come."""

from __future__ import annotations

import http.client
import json
import shlex
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from checks import PATIENCE_SECONDS, Failed, eventually, expect
from cluster import Cluster
from kubeapi import MERGE, Json

MAX_PODS = 200
MIB = 1 << 20
MAPS = "/api/v1/namespaces/default/configmaps"
PODS = "/api/v1/namespaces/default/pods"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
JSON, YAML, PROTOBUF = "application/json", "application/yaml", "application/vnd.kubernetes.protobuf"
JSON_PATCH = "application/json-patch+json"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
NESTED = "[" * 100_000 + "]" * 100_000
# A NodeList of 65,536 empty Nodes: two bytes each in protobuf, and hundreds in JSON.
EMPTY_NODES = b"k8s\0\x0a\x0e\x0a\x02v1\x12\x08NodeList\x12\x80\x80\x08" + b"\x12\x00" * 65_536


def config_map(name: str, size: int = 0) -> Json:
    return {"metadata": {"name": name}, "data": {"text": "x" * size}}


def expect_broken_off(watcher: socket.socket) -> None:
    watcher.settimeout(PATIENCE_SECONDS)
    unread = http.client.HTTPResponse(watcher)
    unread.begin()
    with suppress(http.client.IncompleteRead, ConnectionError):
        raise Failed(f"an unread watch ended cleanly after {len(unread.read())} bytes")


class OverLimit:
    def __init__(self, running: Cluster, muster: str) -> None:
        self.running, self.muster, self.api = running, muster, running.api()
        self.api.call("POST", MAPS, config_map("small"))
        for number in range(16):
            self.api.call("POST", MAPS, config_map(f"large-{number}", 1_000_000))

    def all(self) -> dict[str, Callable[[], float]]:
        def post(body: str | bytes, kind: str, code: int, words: str) -> Callable[[], float]:
            return lambda: self.refused("POST", MAPS, code, words, body, {"Content-Type": kind})

        def patch(operations: list[Json], code: int, words: str) -> Callable[[], float]:
            headers = {"Content-Type": JSON_PATCH}
            return lambda: self.refused("PATCH", f"{MAPS}/small", code, words, json.dumps(operations), headers)

        copies = [{"op": "copy", "from": "/data", "path": f"/data/copy{n}"} for n in range(60)]
        long_pod = {"metadata": {"name": "long"}, "spec": {"containers": [{"name": "a", "image": "a" * 2 * MIB}]}}
        empty_pod = {"metadata": {"name": "empty"}, "spec": {"containers": [{}] * 74_000}}
        return {
            "body size": post(" " * (3 * MIB + 1), JSON, 413, "limit is 3145728"),
            "announced body size": lambda: self.refused("POST", MAPS, 413, "limit", "", {"Content-Length": "9" * 11}),
            "protobuf growth": post(EMPTY_NODES, PROTOBUF, 413, "limit is 3145728"),
            "YAML aliases": post(ALIASES, YAML, 400, "aliases expand"),
            "YAML nesting": post(f"a: {NESTED}", YAML, 400, "yaml"),
            "JSON nesting": post(f'{{"a":{NESTED}}}', JSON, 400, "levels"),
            "JSON of 1.5 million values": post('{"data":[' + "0," * 1_500_000 + "0]}", JSON, 413, "150000 values"),
            "YAML of 1.5 million values": post("data: [" + "0," * 1_500_000 + "0]", YAML, 400, "limit of 150000"),
            "the most empty containers": lambda: self.refused("POST", PODS, 422, "Required", json.dumps(empty_pod)),
            "object size": lambda: self.refused("POST", PODS, 413, "", json.dumps(long_pod)),
            "JSON patch operations": patch([{"op": "remove", "path": "/a"}] * 10_001, 413, "10000"),
            "JSON patch copies": patch(copies, 422, "copies"),
            "selector length": lambda: self.refused("GET", f"{MAPS}?labelSelector={'a,' * 17_000}a", 400, "selector"),
            "header size": lambda: self.refused("GET", MAPS, 431, "", "", {"Padding": "x" * (128 << 10)}),
            "reply as YAML": lambda: self.refused("GET", MAPS, 406, "YAML", "", {"Accept": YAML}),
            "large bodies together": self.large_bodies,
            "requests in flight": self.requests_in_flight,
            "open watches": lambda: self.unread(2000, f"{MAPS}?watch=1&labelSelector=none", "2000 open watches"),
            "long lists": lambda: self.unread(32, MAPS, "32 long lists"),
            "stalled readers": self.stalled_readers,
            "connections": self.connections,
            "slow clients": self.slow_clients,
            "replicas: 2000000000": self.replicas,
            "apply: YAML aliases": lambda: self.apply(ALIASES, "aliases expand"),
            "apply: nesting": lambda: self.apply(f"a: {NESTED}", "limit"),
            "apply: file size": lambda: self.apply("#" * (64 * MIB + 1), "64 MiB"),
        }

    def write_as_another_client(self) -> None:
        write = {"data": {"at": str(time.monotonic())}}
        eventually("a write", lambda: bool(self.api.call("PATCH", f"{MAPS}/small", write, MERGE)))

    def refused(
        self, method: str, path: str, code: int, words: str, body: str | bytes = "", headers: Json | None = None
    ) -> float:
        connection = self.api.connect()
        connection.connect()
        began = time.monotonic()
        connection.request(method, path, body, {**self.api.headers, **(headers or {})})
        response = connection.getresponse()
        text, took = response.read().decode(), time.monotonic() - began
        connection.close()
        if response.status != code or words not in text:
            raise Failed(f"wanted {code} with {words!r}, saw {response.status}: {text[:300]}")
        return took

    def begin(self, held: ExitStack, line: str, rest: str = "\r\n") -> socket.socket:
        """Sends a request line, the token and then `rest` as it is."""
        connection = self.api.connect()
        connection.connect()
        held.callback(connection.close)
        connection.send(f"{line} HTTP/1.1\r\nAuthorization: {self.api.headers['Authorization']}\r\n{rest}".encode())
        return connection.sock

    def plain_socket(self, held: ExitStack) -> socket.socket:
        return held.enter_context(socket.create_connection((self.api.url.hostname, self.api.url.port or 0)))

    def large_bodies(self) -> float:
        with ExitStack() as held:
            # With the one below, these are just over 32 MiB.
            for _ in range(10):
                self.begin(held, f"POST {MAPS}", f"Content-Length: {3 * MIB}\r\n\r\n" + " " * (3 * MIB - 1))
            self.write_as_another_client()
            return self.once_refused(lambda: self.refused("POST", MAPS, 429, "large requests", " " * (3 * MIB)))

    def once_refused(self, attempt: Callable[[], float]) -> float:
        """For a limit that is reached only when the gateway has read what others sent."""
        for _ in range(20):
            with suppress(Failed):
                return attempt()
        return attempt()

    def requests_in_flight(self) -> float:
        with ExitStack() as held:
            # On a busy machine the first would be closed as idle before the last had finished its handshake.
            connections = []
            for _ in range(10):
                connections += [held.enter_context(closing(self.api.connect())) for _ in range(100)]
                for connection in connections:
                    connection.request("GET", "/livez")
                    connection.getresponse().read()
            for connection in connections:
                connection.request("POST", MAPS, None, {**self.api.headers, "Content-Length": "9"})
            self.refused("GET", "/readyz", 200, "ok")
            return self.once_refused(lambda: self.refused("GET", f"{MAPS}/small", 429, "1000 requests in flight"))

    def unread(self, count: int, path: str, words: str) -> float:
        with ExitStack() as held:
            for _ in range(count):
                expect("the reply", self.begin(held, f"GET {path}").recv(12), b"HTTP/1.1 200")
            self.write_as_another_client()
            return self.refused("GET", path, 429, words)

    def stalled_readers(self) -> float:
        with ExitStack() as held:
            watchers = []
            for _ in range(100):
                watchers.append(self.begin(held, f"GET {MAPS}?watch=1"))
                time.sleep(0.1)
            began = time.monotonic()
            self.write_as_another_client()
            # The time given is an upper bound: a cut shows only on reading, and to read sooner would prevent it.
            time.sleep(5)
            expect_broken_off(watchers[80])
            return time.monotonic() - began

    def connections(self) -> float:
        with ExitStack() as held:
            oldest = self.plain_socket(held)
            for _ in range(4095):
                self.plain_socket(held)
            began = time.monotonic()
            self.plain_socket(held)
            expect("what the oldest idle connection gets", oldest.recv(1), b"")
            took = time.monotonic() - began
            self.write_as_another_client()
            return took

    def slow_clients(self) -> float:
        with ExitStack() as held:
            began = time.monotonic()
            watchers = [self.begin(held, f"GET {MAPS}?watch=1") for _ in range(32)]
            silent = self.plain_socket(held)
            no_headers = self.begin(held, f"POST {MAPS}", "Content-")
            no_body = self.begin(held, f"POST {MAPS}", "Content-Length: 9\r\n\r\n")
            self.write_as_another_client()
            replies = [client.recv(12) for client in (silent, no_headers, no_body)]
            took = time.monotonic() - began
            expect("what stalled senders get", replies, [b"", b"", b"HTTP/1.1 408"])

            # The watchers stalled only once their sockets' buffers were full, so their time is up a little later.
            time.sleep(10)
            expect_broken_off(watchers[0])
            return took

    def replicas(self) -> float:
        labels = {"app": "many"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}}
        spec = {"replicas": 2_000_000_000, "selector": {"matchLabels": labels}, "template": template}

        def failures() -> list[bool]:
            conditions = self.api.call("GET", f"{DEPLOYMENTS}/many")["status"].get("conditions", [])
            return [str(MAX_PODS) in found["message"] for found in conditions if found["type"] == "ReplicaFailure"]

        def pods() -> int:
            return len(self.api.call("GET", PODS)["items"])

        began = time.monotonic()
        self.api.call("POST", DEPLOYMENTS, {"metadata": {"name": "many"}, "spec": spec})
        eventually("a ReplicaFailure that names the limit", failures, [True])
        took = time.monotonic() - began
        expect("the Pods", pods(), MAX_PODS)
        self.api.call("PATCH", f"{DEPLOYMENTS}/many", {"spec": {"replicas": 2}}, MERGE)
        eventually("the Pods and failures once scaled back", lambda: (pods(), failures()), (2, []))
        return took

    def apply(self, text: str, words: str) -> float:
        path = self.running.scratch / "manifest.yaml"
        path.write_text(text)
        argv, began = [*shlex.split(self.muster), "apply", "-f", str(path)], time.monotonic()
        done = subprocess.run(argv, env=self.running.env, capture_output=True, text=True, check=False)
        if done.returncode != 1 or words not in done.stderr:
            raise Failed(f"wanted exit code 1 with {words!r}, saw {done.returncode}: {done.stderr[:300]}")
        return time.monotonic() - began
