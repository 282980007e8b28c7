"""The two recipes in this folder at work: the fixture with the official Python client, and `with-muster` with kubectl."""

import os
import subprocess
from pathlib import Path

from kubernetes import client, config, watch

WITH_MUSTER = Path(__file__).with_name("with-muster")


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


def test_with_muster_lends_a_cluster_and_passes_the_exit_code_on() -> None:
    script = 'echo "$KUBECONFIG" "$USE_EXISTING_CLUSTER"; kubectl get nodes --cache-dir "$KUBECONFIG.d" -o name; exit 7'
    env = {**os.environ, "MUSTER_FLAGS": "--nodes 1"}
    done = subprocess.run([WITH_MUSTER, "sh", "-c", script], env=env, stdout=subprocess.PIPE, text=True, check=False)
    path, *rest = done.stdout.split()
    assert (done.returncode, rest) == (7, ["true", "node/node-0"])
    assert not Path(path).parent.exists()


def test_with_muster_runs_nothing_if_the_cluster_does_not_start() -> None:
    env = {**os.environ, "MUSTER_FLAGS": "--speed 0"}
    done = subprocess.run([WITH_MUSTER, "echo", "ran"], env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "--speed" in done.stderr
