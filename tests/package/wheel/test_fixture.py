"""The `kubeconfig` fixture as a user's tests have it, with the official Python client."""

import os

import pytest
from kubernetes import client, config, watch

pytestmark = pytest.mark.muster(nodes=2, node_pods=7)


def pod_room_of_nodes(kubeconfig: str) -> list[str]:
    nodes = client.CoreV1Api(config.new_client_from_config(kubeconfig)).list_node().items
    return [node.status.capacity["pods"] for node in nodes]


def await_rollout(apps: client.AppsV1Api, generation: int) -> None:
    for event in watch.Watch().stream(apps.list_namespaced_deployment, "default", timeout_seconds=120):
        status = event["object"].status
        counts = [status.replicas, status.updated_replicas, status.available_replicas]
        if status.observed_generation == generation and counts == [2, 2, 2]:
            return
    raise AssertionError("the rollout did not finish")


def test_a_deployment_is_created_watched_and_patched(kubeconfig: str) -> None:
    api = config.new_client_from_config(kubeconfig)
    apps, core = client.AppsV1Api(api), client.CoreV1Api(api)
    pod = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "nginx:1.27"}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": pod}
    apps.create_namespaced_deployment("default", {"metadata": {"name": "web"}, "spec": spec})
    await_rollout(apps, generation=1)

    new_image = {"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "nginx:1.28"}]}}}}
    apps.patch_namespaced_deployment("web", "default", new_image)
    await_rollout(apps, generation=2)

    pods = [pod for pod in core.list_namespaced_pod("default").items if not pod.metadata.deletion_timestamp]
    assert [(pod.spec.containers[0].image, pod.status.phase) for pod in pods] == [("nginx:1.28", "Running")] * 2


@pytest.mark.muster(nodes=4)
def test_the_closest_marker_wins_and_the_others_still_count(kubeconfig: str) -> None:
    assert pod_room_of_nodes(kubeconfig) == ["7"] * 4
    assert os.environ["KUBECONFIG"] == kubeconfig


@pytest.mark.muster(bare=True, nodes=None, with_=["serviceaccount", "root-ca-cert-publisher"])
def test_options_can_be_switches_and_lists(kubeconfig: str) -> None:
    core = client.CoreV1Api(config.new_client_from_config(kubeconfig))
    core.create_namespace({"metadata": {"name": "shop"}})
    assert [account.metadata.name for account in core.list_namespaced_service_account("shop").items] == ["default"]
    assert [found.metadata.name for found in core.list_namespaced_config_map("shop").items] == ["kube-root-ca.crt"]
    assert pod_room_of_nodes(kubeconfig) == []


# With two workers, one of them runs at least two of these.
@pytest.mark.parametrize("_turn", range(3))
def test_each_test_has_a_new_cluster(kubeconfig: str, _turn: int) -> None:
    core = client.CoreV1Api(config.new_client_from_config(kubeconfig))
    assert "taken" not in [namespace.metadata.name for namespace in core.list_namespace().items]
    core.create_namespace({"metadata": {"name": "taken"}})
