"""For derive.py: the protobuf wire format and a client for a loopback server."""

from __future__ import annotations

import json
import ssl
import struct
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


def records(data: bytes) -> Iterator[tuple[int, Any]]:
    """(field number, value) for each record of a message. A value is a signed integer, a double or bytes."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            byte, at = data[at], at + 1
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (value >> 63 << 64)

    while at < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            yield number, varint()
        elif wire_type == 1:
            at += 8
            yield number, struct.unpack_from("<d", data, at - 8)[0]
        elif wire_type == 2:
            size = varint()
            at += size
            yield number, data[at - size : at]
        else:
            raise ValueError(f"wire type {wire_type} is not used by Kubernetes")


class Server:
    """Reads from the first cluster of a JSON kubeconfig that has a CA file and a token, as tests/reference/up writes it."""

    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster, self.token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        self.url: str = cluster["server"]
        if urlsplit(self.url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise ValueError(f"{self.url} is not a loopback address")
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cluster["certificate-authority"]))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    def get(self, path: str, accept: str) -> bytes:
        request = urllib.request.Request(
            self.url + path, headers={"Accept": accept, "Authorization": f"Bearer {self.token}"}
        )
        with self.opener.open(request, timeout=60) as response:
            return bytes(response.read())

    def json(self, path: str) -> Json:
        document: Json = json.loads(self.get(path, "application/json"))
        return document
