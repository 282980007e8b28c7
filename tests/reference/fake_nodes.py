"""Simulated nodes and pod metrics for the reference cluster (docs/simulation.md)."""

from __future__ import annotations

import http.server
import json
import queue
import re
import ssl
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlsplit

from kubeapi import MERGE, STRATEGIC, Api, ApiError, Json

SIM = "muster.sim/"
UNPULLABLE = re.compile(r"not-real|not-exist|nonexistent|doesnotexist")
METRICS = "metrics.k8s.io/v1beta1"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
MICROSECONDS = "%Y-%m-%dT%H:%M:%S.%fZ"


def now(form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(UTC).strftime(form)


def sim(obj: Json, key: str, default: str = "") -> str:
    return str(obj["metadata"].get("annotations", {}).get(SIM + key, default))


def seconds(text: str) -> float:
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
    return sum(float(n) * units[u] for n, u in re.findall(r"([\d.]+)(ms|s|m|h)", text))


def millicores(text: str) -> float:
    return float(text[:-1]) if text.endswith("m") else float(text) * 1000


def is_ready(pod: Json) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", []))


def spawn(target: Callable[..., object], *args: object) -> None:
    threading.Thread(target=target, args=args, daemon=True).start()


class FakeNodes:
    def __init__(self, api: Api, count: int, pods_per_node: int, speed: float) -> None:
        self.api, self.speed, self.pods_per_node = api, speed, pods_per_node
        self.names = [f"node-{i}" for i in range(count)]
        self.down: set[str] = set()
        self.pods: dict[str, Json] = {}
        self.since: dict[tuple[str, str], float] = {}
        self.addresses: dict[str, str] = {}
        self.lanes: list[queue.SimpleQueue[str]] = [queue.SimpleQueue() for _ in range(8)]

    def start(self) -> None:
        for index, name in enumerate(self.names):
            self.register(index, name)
        for task in (self.heartbeat, self.follow_nodes, self.follow_pods):
            spawn(task)
        for lane in self.lanes:
            spawn(self.work, lane)

    def node_status(self) -> Json:
        room = {"cpu": "32", "memory": "128Gi", "ephemeral-storage": "1Ti", "pods": str(self.pods_per_node)}
        states = [
            ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
            ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
            ("PIDPressure", "False", "KubeletHasSufficientPID"),
            ("Ready", "True", "KubeletReady"),
        ]
        return {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3", "operatingSystem": "linux", "architecture": "amd64"},
            "conditions": [
                {"type": t, "status": s, "reason": r, "lastHeartbeatTime": now(), "lastTransitionTime": now()}
                for t, s, r in states
            ],
        }

    def register(self, index: int, name: str) -> None:
        labels = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "topology.kubernetes.io/zone": "zone-" + "abc"[index % 3],
        }
        self.api.call(
            "POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": self.node_status()}
        )
        # If the node controller first sees a lease without `renewTime`, it takes no renewal as later, and loses the node.
        lease = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now(MICROSECONDS)}
        self.api.call("POST", LEASES, {"metadata": {"name": name}, "spec": lease})

    def heartbeat(self) -> None:
        while True:
            for name in set(self.names) - self.down:
                self.attempt("PATCH", f"{LEASES}/{name}", {"spec": {"renewTime": now(MICROSECONDS)}}, MERGE)
            time.sleep(10 / self.speed)

    def follow_nodes(self) -> None:
        for change, node in self.api.follow("/api/v1/nodes"):
            name = node["metadata"]["name"]
            if change == "DELETED" or sim(node, "down") == "true":
                self.down.add(name)
            elif name in self.down:
                self.down.discard(name)
                self.attempt("PATCH", f"/api/v1/nodes/{name}/status", {"status": self.node_status()}, STRATEGIC)
                for uid in list(self.pods):
                    self.enqueue(uid)

    def follow_pods(self) -> None:
        for change, pod in self.api.follow("/api/v1/pods?fieldSelector=spec.nodeName%21%3D"):
            uid = pod["metadata"]["uid"]
            if change == "DELETED":
                self.pods.pop(uid, None)
            else:
                self.pods[uid] = pod
                self.enqueue(uid)

    def enqueue(self, uid: str) -> None:
        self.lanes[hash(uid) % len(self.lanes)].put(uid)

    def work(self, lane: queue.SimpleQueue[str]) -> None:
        while True:
            pod = self.pods.get(lane.get())
            if pod and pod["spec"]["nodeName"] not in self.down:
                self.sync(pod)

    def attempt(self, method: str, path: str, body: Json, kind: str = "application/json") -> Json | None:
        for _ in range(20):
            try:
                return self.api.call(method, path, body, kind)
            except ApiError as error:
                if error.code in (403, 404, 409, 422):
                    return None
                time.sleep(0.2)
        return None

    def elapsed(self, pod: Json, stage: str, wait: str) -> bool:
        """Whether `wait` has passed since the pod first reached `stage`; looks again when it will have."""
        if not wait:
            return True
        uid = pod["metadata"]["uid"]
        left = self.since.setdefault((uid, stage), time.monotonic()) + seconds(wait) / self.speed - time.monotonic()
        if left > 0:
            timer = threading.Timer(left + 0.005, self.enqueue, [uid])
            timer.daemon = True
            timer.start()
        return left <= 0

    def stage(self, pod: Json) -> tuple[str, bool, Json, int]:
        """The phase, readiness, container state and restart count that the pod should report now."""
        if any(UNPULLABLE.search(c.get("image", "")) for c in pod["spec"]["containers"]):
            return "Pending", False, {"waiting": {"reason": "ImagePullBackOff"}}, 0
        if not self.elapsed(pod, "start", sim(pod, "start-delay")):
            return "Pending", False, {"waiting": {"reason": "ContainerCreating"}}, 0
        policy, code = pod["spec"]["restartPolicy"], int(sim(pod, "exit-code", "0"))
        owned_by_job = any(o["kind"] == "Job" for o in pod["metadata"].get("ownerReferences", []))
        exits = owned_by_job or sim(pod, "exit-code") or sim(pod, "run-for")
        if exits and self.elapsed(pod, "run", sim(pod, "run-for")):
            if policy == "Always" or (policy == "OnFailure" and code):
                return "Running", False, {"waiting": {"reason": "CrashLoopBackOff"}}, 1
            ended = {
                "exitCode": code,
                "reason": "Error" if code else "Completed",
                "startedAt": now(),
                "finishedAt": now(),
            }
            return "Failed" if code else "Succeeded", False, {"terminated": ended}, 0
        return "Running", sim(pod, "ready", "true") == "true", {"running": {"startedAt": now()}}, 0

    def sync(self, pod: Json) -> None:
        meta, status = pod["metadata"], pod["status"]
        path = f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}"
        finished = status.get("phase") in ("Succeeded", "Failed")
        if "deletionTimestamp" in meta:
            grace = meta.get("deletionGracePeriodSeconds", 0)
            delay = min(seconds(sim(pod, "stop-delay")), grace)
            if grace and self.elapsed(pod, "stop", f"{delay}s" if delay else ""):
                if meta.get("finalizers") and not finished:
                    self.attempt("PATCH", path + "/status", {"status": {"phase": "Failed"}}, STRATEGIC)
                self.attempt("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}})
        elif sim(pod, "reject") and not finished:
            self.attempt(
                "PATCH", path + "/status", {"status": {"phase": "Failed", "reason": sim(pod, "reject")}}, STRATEGIC
            )
        elif not finished:
            self.report(pod, path)

    def report(self, pod: Json, path: str) -> None:
        meta, spec, status = pod["metadata"], pod["spec"], pod["status"]
        phase, ready, state, restarts = self.stage(pod)
        old = status.get("containerStatuses", [{"state": {}}])[0]["state"]
        if (status.get("phase"), is_ready(pod), old.get("waiting"), set(old)) == (
            phase,
            ready,
            state.get("waiting"),
            set(state),
        ):
            return
        kept = {c["type"]: c for c in status.get("conditions", [])}
        for name, holds in (
            ("PodReadyToStartContainers", True),
            ("Initialized", True),
            ("Ready", ready),
            ("ContainersReady", ready),
            ("PodScheduled", True),
        ):
            if kept.get(name, {}).get("status") != str(holds):
                kept[name] = {"type": name, "status": str(holds), "lastTransitionTime": now()}
        serial = len(self.addresses) + 2
        address = self.addresses.setdefault(
            meta["uid"], f"10.{244 + (serial >> 16)}.{serial >> 8 & 255}.{serial & 255}"
        )

        def container(c: Json, state: Json, ready: bool, restarts: int) -> Json:
            return {
                "name": c["name"],
                "image": c.get("image", ""),
                "imageID": "",
                "ready": ready,
                "started": "running" in state,
                "restartCount": restarts,
                "state": state,
            }

        done, running = {"terminated": {"exitCode": 0, "reason": "Completed"}}, {"running": {"startedAt": now()}}
        update = {
            "phase": phase,
            "conditions": list(kept.values()),
            "startTime": status.get("startTime", now()),
            "hostIP": "127.0.0.1",
            "podIP": address,
            "podIPs": [{"ip": address}],
            "containerStatuses": [container(c, state, ready, restarts) for c in spec["containers"]],
            "initContainerStatuses": [
                container(c, running if c.get("restartPolicy") == "Always" else done, True, 0)
                for c in spec.get("initContainers", [])
            ],
        }
        written = self.attempt("PATCH", path + "/status", {"metadata": {"uid": meta["uid"]}, "status": update}, MERGE)
        if written and self.pods.get(meta["uid"]) is pod:
            self.pods[meta["uid"]] = written


def pod_metrics(api: Api, namespace: str, query: str) -> list[Json]:
    scope = f"/namespaces/{namespace}" if namespace else ""
    pods = [
        p for p in api.call("GET", f"/api/v1{scope}/pods?{query}")["items"] if p["status"].get("phase") == "Running"
    ]
    owners = {r["metadata"]["uid"]: r for r in api.call("GET", f"/apis/apps/v1{scope}/replicasets")["items"]}

    def usage(pod: Json) -> float:
        owner = next((owners.get(o["uid"]) for o in pod["metadata"].get("ownerReferences", [])), None)
        if owner and sim(owner, "load-cpu") and is_ready(pod):
            return millicores(sim(owner, "load-cpu")) / max(owner["status"].get("readyReplicas", 0), 1)
        return millicores(sim(pod, "cpu", "0"))

    return [
        {
            "metadata": {key: pod["metadata"].get(key) for key in ("name", "namespace", "labels")},
            "timestamp": now(),
            "window": "0s",
            "containers": [
                {
                    "name": c["name"],
                    "usage": {
                        "cpu": f"{round(usage(pod)) if i == 0 else 0}m",
                        "memory": sim(pod, "memory", "0") if i == 0 else "0",
                    },
                }
                for i, c in enumerate(pod["spec"]["containers"])
            ],
        }
        for pod in pods
    ]


def serve_metrics(api: Api, port: int, cert: str, key: str) -> None:
    """Serve the resource metrics API on loopback and register it with the API server."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body: Json
            url = urlsplit(self.path)
            if url.path == f"/apis/{METRICS}":
                body = {
                    "kind": "APIResourceList",
                    "apiVersion": "v1",
                    "groupVersion": METRICS,
                    "resources": [
                        {
                            "name": "pods",
                            "singularName": "",
                            "namespaced": True,
                            "kind": "PodMetrics",
                            "verbs": ["get", "list"],
                        }
                    ],
                }
            elif match := re.fullmatch(rf"/apis/{METRICS}(?:/namespaces/([^/]+))?/pods", url.path):
                body = {
                    "kind": "PodMetricsList",
                    "apiVersion": METRICS,
                    "metadata": {},
                    "items": pod_metrics(api, match[1], url.query),
                }
            else:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    spawn(server.serve_forever)
    api.call(
        "POST",
        "/api/v1/namespaces/kube-system/services",
        {"metadata": {"name": "metrics"}, "spec": {"type": "ExternalName", "externalName": "localhost"}},
    )
    api.call(
        "POST",
        "/apis/apiregistration.k8s.io/v1/apiservices",
        {
            "metadata": {"name": "v1beta1.metrics.k8s.io"},
            "spec": {
                "group": "metrics.k8s.io",
                "version": "v1beta1",
                "insecureSkipTLSVerify": True,
                "groupPriorityMinimum": 100,
                "versionPriority": 100,
                "service": {"namespace": "kube-system", "name": "metrics", "port": port},
            },
        },
    )
