"""The workload of the benchmarks, and the checks that it has really run."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from urllib.parse import quote

from fake_nodes import is_ready
from kubeapi import STRATEGIC, Api, Json

DEPLOYMENTS, PODS = "/apis/apps/v1/namespaces/default/deployments", "/api/v1/namespaces/default/pods"


def deployment(name: str, replicas: int) -> Json:
    container = {
        "name": "app",
        "image": "shop/app:1",
        "ports": [{"containerPort": 8080}],
        "env": [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(5)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def await_rollouts(api: Api, names: list[str]) -> None:
    waiting = set(names)
    for _, obj in api.follow(DEPLOYMENTS):
        status, want = obj.get("status", {}), obj["spec"]["replicas"]
        counts = [status.get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")]
        if status.get("observedGeneration", 0) >= obj["metadata"]["generation"] and counts == [want] * 3:
            waiting.discard(obj["metadata"]["name"])
        if not waiting:
            return


def all_pods(api: Api) -> Iterator[Json]:
    token = ""
    while True:
        page = api.call("GET", f"{PODS}?limit=2000&continue={quote(token)}")
        yield from page["items"]
        if not (token := page["metadata"].get("continue")):
            return


def require_pods(api: Api, count: int, image: str) -> None:
    live = [
        (p["spec"]["containers"][0]["image"], is_ready(p), "nodeName" in p["spec"])
        for p in all_pods(api)
        if "deletionTimestamp" not in p["metadata"]
    ]
    if live != [(image, True, True)] * count:
        sys.exit(
            f"expected {count} ready pods of {image}; found {len(live)} pods, {live.count((image, True, True))} of them right"
        )


def await_no_pods(api: Api) -> None:
    began = time.monotonic()
    while api.call("GET", f"{PODS}?limit=1")["items"]:
        time.sleep(max(0.005, (time.monotonic() - began) / 100))


def create_all(api: Api, names: list[str], replicas: int) -> None:
    for name in names:
        api.call("POST", DEPLOYMENTS, deployment(name, replicas))
    await_rollouts(api, names)


def roll_all(api: Api, names: list[str], image: str) -> None:
    patch = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}
    for name in names:
        api.call("PATCH", f"{DEPLOYMENTS}/{name}", patch, STRATEGIC)
    await_rollouts(api, names)


def delete_all(api: Api, names: list[str]) -> None:
    for name in names:
        api.call("DELETE", f"{DEPLOYMENTS}/{name}")
    await_no_pods(api)
