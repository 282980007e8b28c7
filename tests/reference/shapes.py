"""Workloads of other shapes than the benchmark's. Each prepares a cluster, and returns the work to be timed."""

from __future__ import annotations

import http.client
import time
from collections.abc import Callable
from dataclasses import dataclass

from kubeapi import MERGE, STRATEGIC, Api, Json
from workload import DEPLOYMENTS, PODS, await_rollouts, create_all, deployment, roll_all

Work = Callable[[], None]
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
SERVICES = "/api/v1/namespaces/default/services"
STATEFUL_SETS = "/apis/apps/v1/namespaces/default/statefulsets"
DAEMON_SETS = "/apis/apps/v1/namespaces/default/daemonsets"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
RBAC = "/apis/rbac.authorization.k8s.io/v1/namespaces/default"
POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
POLICY_BINDINGS = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"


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


def expose(api: Api, app: str) -> None:
    spec = {"selector": {"app": app}, "ports": [{"port": 8080}]}
    api.call("POST", SERVICES, {"metadata": {"name": app}, "spec": spec})


def await_endpoints(api: Api, app: str, size: int) -> None:
    slices = f"/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name%3D{app}"
    poll(lambda: sum(len(found.get("endpoints") or []) for found in api.call("GET", slices)["items"]) == size)


def service(api: Api, size: int) -> Work:
    expose(api, "backend")

    def work() -> None:
        create_all(api, ["backend"], size)
        await_endpoints(api, "backend", size)

    return work


def workload(name: str, spec: Json) -> Json:
    """An object of any kind that has the benchmark's Pods."""
    usual = deployment(name, 0)["spec"]
    return {"metadata": {"name": name}, "spec": {"selector": usual["selector"], "template": usual["template"], **spec}}


def await_status(api: Api, collection: str, wanted: Json) -> None:
    """Waits until the collection's one object has these values in its status."""
    for _, found in api.follow(collection):
        if wanted.items() <= found.get("status", {}).items():
            return


def ordered_stateful_set(api: Api, size: int, claims: list[Json] | None = None) -> Work:
    def work() -> None:
        spec = {"replicas": size, "serviceName": "db", "volumeClaimTemplates": claims or []}
        api.call("POST", STATEFUL_SETS, workload("db", spec))
        await_status(api, STATEFUL_SETS, {"readyReplicas": size})

    return work


def stateful_set_with_claims(api: Api, size: int) -> Work:
    """The set is ordered, and is behind a Service."""
    expose(api, "db")
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    create = ordered_stateful_set(api, size, [{"metadata": {"name": "data"}, "spec": spec}])

    def work() -> None:
        create()
        await_endpoints(api, "db", size)

    return work


def daemon_set_rollout(api: Api, size: int) -> Work:
    """Replaces the Pod of one node at a time, as a DaemonSet does by default."""
    api.call("POST", DAEMON_SETS, workload("agent", {}))
    await_status(api, DAEMON_SETS, {"numberAvailable": size})

    def work() -> None:
        patch = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "shop/app:2"}]}}}}
        api.call("PATCH", f"{DAEMON_SETS}/agent", patch, STRATEGIC)
        rolled = {"observedGeneration": 2, "updatedNumberScheduled": size, "numberAvailable": size}
        await_status(api, DAEMON_SETS, rolled)

    return work


def indexed_job(api: Api, size: int) -> Work:
    """A tenth of its indexes run at once."""
    template = with_pod_spec("batch", 0, {"restartPolicy": "Never"})["spec"]["template"]
    spec = {"completionMode": "Indexed", "completions": size, "parallelism": size // 10, "template": template}

    def work() -> None:
        api.call("POST", JOBS, {"metadata": {"name": "batch"}, "spec": spec})
        await_status(api, JOBS, {"succeeded": size})

    return work


def beside_misfits(api: Api, size: int) -> Work:
    """Makes Pods that fit nowhere, and meanwhile creates and rolls a tenth as many that do."""

    def work() -> None:
        api.call("POST", DEPLOYMENTS, with_pod_spec("misfit", size, {"nodeSelector": {"disk": "tape"}}))
        poll(lambda: count(api, PODS) == size)
        create_all(api, ["fitting"], size // 10)
        roll_all(api, ["fitting"], "shop/app:2")

    return work


def role_bindings(api: Api, size: int) -> Work:
    """Each binding is for a user of its own, who then reads what it allows."""
    rules = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]
    api.call("POST", f"{RBAC}/roles", {"metadata": {"name": "reader"}, "rules": rules})
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}

    def work() -> None:
        for i in range(size):
            subjects = [{"kind": "User", "name": f"user-{i}"}]
            binding = {"metadata": {"name": f"reader-{i}"}, "roleRef": role, "subjects": subjects}
            api.call("POST", f"{RBAC}/rolebindings", binding)
        for i in range(size):
            api.headers["Impersonate-User"] = f"user-{i}"
            api.call("GET", CONFIG_MAPS)

    return work


def policies(api: Api, size: int) -> Work:
    """Every policy judges each of 1,000 Deployments."""
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"]}

    def work() -> None:
        for i in range(size):
            metadata = {"name": f"no-registry-{i}"}
            expression = f"object.spec.template.spec.containers.all(c, !c.image.startsWith('registry-{i}/'))"
            policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
            api.call("POST", POLICIES, {"metadata": metadata, "spec": policy})
            binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
            api.call("POST", POLICY_BINDINGS, {"metadata": metadata, "spec": binding})
        create_all(api, [f"app-{i}" for i in range(1000)], 1)

    return work


@dataclass
class Shape:
    prepare: Callable[[Api, int], Work]
    size: int
    nodes: Callable[[int], int] = lambda size: max(3, size // 50)


SHAPES = {
    "replicaset": Shape(one_replica_set, 50_000),
    "deployments": Shape(small_deployments, 20_000),
    "namespaces": Shape(namespaces, 2_000),
    "watchers": Shape(watchers, 1_000),
    "constraints": Shape(constrained, 5_000, lambda _: 100),
    "service": Shape(service, 10_000),
    "misfits": Shape(beside_misfits, 10_000),
    "statefulset": Shape(ordered_stateful_set, 2_000, lambda _: 50),
    "statefulset-claims": Shape(stateful_set_with_claims, 2_000, lambda _: 50),
    "daemonset": Shape(daemon_set_rollout, 2_000, lambda size: size),
    "indexed-job": Shape(indexed_job, 10_000),
    "role-bindings": Shape(role_bindings, 10_000, lambda _: 3),
    "policies": Shape(policies, 100, lambda _: 20),
}
