"""Workloads of other shapes than the benchmark's. Each prepares a cluster, and returns the work to be timed."""

from __future__ import annotations

import http.client
import time
from collections.abc import Callable
from dataclasses import dataclass

from kubeapi import MERGE, Api, Json
from workload import DEPLOYMENTS, PODS, await_rollouts, create_all, deployment, roll_all

Work = Callable[[], None]
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def poll(is_done: Callable[[], bool]) -> None:
    began = time.monotonic()
    while not is_done():
        time.sleep(max(0.005, (time.monotonic() - began) / 50))


def count(api: Api, path: str) -> int:
    page = api.call("GET", f"{path}?limit=1")
    return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))


def one_replica_set(api: Api, size: int) -> Work:
    return lambda: create_all(api, ["large"], size)


def small_deployments(api: Api, size: int) -> Work:
    return lambda: create_all(api, [f"app-{i}" for i in range(size)], 1)


def namespaces(api: Api, size: int) -> Work:
    def work() -> None:
        for i in range(size):
            api.call("POST", "/api/v1/namespaces", {"metadata": {"name": f"team-{i}"}})
            api.call("POST", f"/apis/apps/v1/namespaces/team-{i}/deployments", deployment("app", 1))
        poll(lambda: count(api, "/api/v1/pods") == size)
        for i in range(size):
            api.call("DELETE", f"/api/v1/namespaces/team-{i}")
        poll(lambda: count(api, "/api/v1/namespaces") == 4)

    return work


def watchers(api: Api, size: int) -> Work:
    """Each watcher reads 100 changes, but for one that reads nothing."""
    version = api.call("POST", CONFIG_MAPS, {"metadata": {"name": "tally"}})["metadata"]["resourceVersion"]
    streams: list[http.client.HTTPResponse] = []
    for _ in range(size):
        connection = api.connect()
        connection.request("GET", f"{CONFIG_MAPS}?watch=1&resourceVersion={version}", headers=api.headers)
        streams.append(connection.getresponse())

    def work() -> None:
        for change in range(100):
            api.call("PATCH", f"{CONFIG_MAPS}/tally", {"data": {"n": str(change), "bulk": "x" * 1000}}, MERGE)
            if not all(b'"MODIFIED"' in stream.readline() for stream in streams[1:]):
                raise RuntimeError("a watcher missed a change")

    return work


def with_pod_spec(name: str, replicas: int, extra: Json) -> Json:
    manifest = deployment(name, replicas)
    manifest["spec"]["template"]["spec"].update(extra)
    return manifest


def constrained(api: Api, size: int) -> Work:
    names = [f"app-{i}" for i in range(size // 50)]

    def work() -> None:
        for name in names:
            own = {"labelSelector": {"matchLabels": {"app": name}}}
            apart = [{**own, "topologyKey": "kubernetes.io/hostname"}]
            spread = {**own, "topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1}
            rules = {
                "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
                "topologySpreadConstraints": [{**spread, "whenUnsatisfiable": "DoNotSchedule"}],
            }
            api.call("POST", DEPLOYMENTS, with_pod_spec(name, 50, rules))
        await_rollouts(api, names)

    return work


def service(api: Api, size: int) -> Work:
    spec = {"selector": {"app": "backend"}, "ports": [{"port": 8080}]}
    api.call("POST", "/api/v1/namespaces/default/services", {"metadata": {"name": "front"}, "spec": spec})
    slices = "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name%3Dfront"

    def work() -> None:
        create_all(api, ["backend"], size)
        poll(lambda: sum(len(found.get("endpoints") or []) for found in api.call("GET", slices)["items"]) == size)

    return work


def beside_misfits(api: Api, size: int) -> Work:
    """Makes Pods that fit nowhere, and meanwhile creates and rolls a tenth as many that do."""

    def work() -> None:
        api.call("POST", DEPLOYMENTS, with_pod_spec("misfit", size, {"nodeSelector": {"disk": "tape"}}))
        poll(lambda: count(api, PODS) == size)
        create_all(api, ["fitting"], size // 10)
        roll_all(api, ["fitting"], "shop/app:2")

    return work


@dataclass
class Shape:
    prepare: Callable[[Api, int], Work]
    size: int
    nodes: Callable[[int], int] = lambda size: max(3, size // 50)


SHAPES = {
    "Pods in one ReplicaSet": Shape(one_replica_set, 50_000),
    "Deployments of one Pod": Shape(small_deployments, 20_000),
    "Namespaces": Shape(namespaces, 2_000),
    "Watchers": Shape(watchers, 1_000),
    "Pods with constraints": Shape(constrained, 5_000, lambda _: 100),
    "Pods behind a Service": Shape(service, 10_000),
    "Pods that fit nowhere": Shape(beside_misfits, 10_000),
}
