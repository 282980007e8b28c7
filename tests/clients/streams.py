"""Clients that follow a stream: stern, and a WebSocket as fabric8 and browsers open one."""

from __future__ import annotations

import base64
import json
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import websocket
from automation import output
from checks import PATIENCE_SECONDS, eventually, expect
from cluster import Cluster


def stern(prefix: Path, running: Cluster) -> None:
    log = running.scratch / "stern.log"
    argv = [str(prefix / "bin/stern"), "^tailed", "--color=never", "--only-log-lines"]

    def started() -> list[str]:
        return sorted(line.split()[0] for line in log.read_text().splitlines() if "started from image" in line)

    output("kubectl", "run", "tailed-early", "--image=web:1", env=running.env)
    with log.open("w") as sink, subprocess.Popen(argv, env=running.env, stdout=sink, stderr=sink) as process:
        try:
            eventually("the Pods that stern shows", started, ["tailed-early"])
            output("kubectl", "run", "tailed-late", "--image=web:1", env=running.env)
            eventually("the Pods that stern shows", started, ["tailed-early", "tailed-late"])
        finally:
            process.kill()


def websocket_watch(running: Cluster) -> None:
    config = json.loads(output("kubectl", "config", "view", "--raw", "--minify", "-o=json", env=running.env))
    server = config["clusters"][0]["cluster"]
    trust = ssl.create_default_context(cadata=base64.b64decode(server["certificate-authority-data"]).decode())
    token = base64.urlsafe_b64encode(config["users"][0]["user"]["token"].encode()).decode().rstrip("=")
    path = "/api/v1/namespaces/default/configmaps?watch=true&fieldSelector=metadata.name=watched"
    socket = websocket.create_connection(
        server["server"].replace("https:", "wss:") + path,
        subprotocols=[f"base64url.bearer.authorization.k8s.io.{token}", "watch"],
        sslopt={"context": trust},
        timeout=PATIENCE_SECONDS,
    )
    with closing(socket):
        for command, event in [("create", "ADDED"), ("label", "MODIFIED"), ("delete", "DELETED")]:
            labels = ["seen=yes"] if command == "label" else []
            output("kubectl", command, "configmap", "watched", *labels, env=running.env)
            expect("the event", json.loads(socket.recv())["type"], event)
