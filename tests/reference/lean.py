"""Time a Pod's replacement without `http.client` and `json` in the way. They can take a third of what is measured."""

from __future__ import annotations

import http.client
import json
import select
import socket
import ssl
import time
from contextlib import closing, suppress

from fake_nodes import is_ready
from kubeapi import Api
from workload import DEPLOYMENTS, PODS, await_no_pods, deployment

# The benchmark's own pause between two deletions.
QUIET_SECONDS = 0.05
PATIENCE_SECONDS = 60


def request(api: Api, line: str, body: str = "") -> bytes:
    headers = {**api.headers, "Host": api.url.netloc, "Content-Type": "application/json", "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{line} HTTP/1.1\r\n{head}\r\n{body}".encode()


def connect(api: Api) -> socket.socket:
    connection = api.connect()
    connection.connect()
    return connection.sock


def arrivals(watch: socket.socket) -> list[tuple[float, bytes]]:
    """What comes next, until a pause, and when each piece came."""
    pieces: list[tuple[float, bytes]] = []
    while select.select([watch], [], [], QUIET_SECONDS if pieces else PATIENCE_SECONDS)[0]:
        with suppress(ssl.SSLWantReadError):
            data = watch.recv(1 << 16)
            if not data:
                break
            pieces.append((time.monotonic(), data))
    if not pieces:
        raise TimeoutError("the watch has ended or fallen silent")
    return pieces


class Events:
    """Reads the chunked body of a watch, a piece at a time."""

    def __init__(self) -> None:
        self.framed = self.text = b""
        self.is_in_body = False

    def ready_pods(self, piece: bytes) -> list[str]:
        self.framed += piece
        if not self.is_in_body and b"\r\n\r\n" in self.framed:
            self.framed, self.is_in_body = self.framed.partition(b"\r\n\r\n")[2], True
        while self.is_in_body:
            size, found, rest = self.framed.partition(b"\r\n")
            if not found or len(rest) < (length := int(size, 16)) + 2:
                break
            self.text, self.framed = self.text + rest[:length], rest[length + 2 :]
        *lines, self.text = self.text.split(b"\n")
        return [pod["metadata"]["name"] for line in lines if is_ready(pod := json.loads(line)["object"])]


def lean_heal_times(api: Api, rounds: int) -> list[float]:
    """Milliseconds from sending a Pod's deletion to the arrival of the bytes that say its replacement is ready."""
    api.call("POST", DEPLOYMENTS, deployment("lean", 1))
    events, began = Events(), 0.0
    seen: set[str] = set()
    times: list[float] = []
    with closing(connect(api)) as watch, closing(connect(api)) as calls:
        watch.sendall(request(api, f"GET {PODS}?watch=1"))
        watch.setblocking(False)
        while len(times) < rounds:
            ready = [(at, name) for at, piece in arrivals(watch) for name in events.ready_pods(piece)]
            if not (fresh := [(at, name) for at, name in ready if name not in seen]):
                continue
            at, name = fresh[0]
            seen.add(name)
            if began:
                times.append((at - began) * 1000)
                reply = http.client.HTTPResponse(calls)
                reply.begin()
                reply.read()
            deletion = request(api, f"DELETE {PODS}/{name}", '{"gracePeriodSeconds":0}')
            began = time.monotonic()
            calls.sendall(deletion)
    api.call("DELETE", f"{DEPLOYMENTS}/lean")
    await_no_pods(api)
    return times
