"""The overlay on free ports, with images made from this machine's files, and the ways to break it."""

from __future__ import annotations

import http.client
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import standins
from checks import Failed, eventually
from kubeapi import Api, free_port

FILES = ["docker-compose.yml", "deploy/high-availability.yml", "tests/failover/probes.yml"]
PORTS = [f"{name}_PORT{twin}" for name in ("MUSTER", "MUSTER_GRPC", "METRICS", "PINNED") for twin in ("", "_2")]
STORES = {"store": "METRICS_PORT", "store-2": "METRICS_PORT_2"}
MEMBERS = ["etcd-1", "etcd-2", "etcd-3"]


def run(*argv: str | Path, env: dict[str, str] | None = None, given: str = "") -> str:
    done = subprocess.run(
        argv, cwd=standins.ROOT, env=env, input=given, capture_output=True, text=True, timeout=900, check=False
    )
    if done.returncode:
        raise Failed(f"{shlex.join(map(str, argv))}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def make_images(name: str, muster: Path) -> None:
    """`name` is the Dockerfile's last stage around a program that is already built. `name-etcd` has etcd."""
    path = {"PATH": standins.SYSTEM_PATH}
    etcd = [Path(shutil.which(program) or program) for program in ("etcd", "etcdctl")]
    if not all(program.is_absolute() for program in etcd):
        raise Failed("etcd is not on PATH; tests/reference/install supplies it")
    libraries = standins.in_place(standins.with_libraries(etcd) - set(etcd))
    standins.import_image(f"{name}-etcd", libraries + [(it, Path("/usr/local/bin", it.name)) for it in etcd], path)

    base = standins.system_programs("install") | standins.with_libraries([muster]) - {muster}
    standins.import_image(f"{name}-base", [*standins.in_place(base), (muster, Path("/muster"))], path)
    stage = (standins.ROOT / "deploy/Dockerfile").read_text().split("FROM ${RUNTIME_IMAGE}")[1]
    run("docker", "build", "-t", name, "-", given=f"FROM {name}-base AS builder\nFROM {name}-base{stage}")


def remove_images(name: str) -> None:
    subprocess.run(["docker", "rmi", name, f"{name}-base", f"{name}-etcd"], capture_output=True, check=False)


class Overlay:
    def __init__(self, program: str, name: str, host_dir: Path) -> None:
        self.program = [*shlex.split(program), *(word for file in FILES for word in ("-f", file))]
        self.name, self.kubeconfig = name, host_dir / "kubeconfig"
        self.env = {
            **os.environ,
            **{port: str(free_port()) for port in PORTS},
            "COMPOSE_PROJECT_NAME": name,
            "COMPOSE_HTTP_TIMEOUT": "300",
            "MUSTER_IMAGE": name,
            "ETCD_IMAGE": f"{name}-etcd",
            "MUSTER_KUBECONFIG_DIR": str(host_dir),
        }

    def compose(self, *args: str) -> str:
        return run(*self.program, *args, env=self.env)

    def up(self) -> None:
        self.compose("up", "-d", "--no-build")
        self.await_leader()
        for port in ("MUSTER_PORT", "MUSTER_PORT_2"):
            eventually("a gateway is ready", partial(self.gateway(port).call, "GET", "/readyz"), {})

    def unhealthy(self) -> list[str]:
        return self.containers("health=starting", "health=unhealthy")

    def gateway(self, port: str) -> Api:
        token = json.loads(self.kubeconfig.read_text())["users"][0]["user"]["token"]
        return Api(f"https://127.0.0.1:{self.env[port]}", token)

    def containers(self, *filters: str) -> list[str]:
        ours = f"label=com.docker.compose.project={self.name}"
        return run("docker", "ps", "-a", "--format={{.Names}}", *(f"--filter={it}" for it in (ours, *filters))).split()

    def container(self, service: str) -> str:
        return self.containers(f"label=com.docker.compose.service={service}")[0]

    def restarted(self) -> list[str]:
        """The containers that ended by themselves."""
        return run("docker", "inspect", "--format={{if .RestartCount}}{{.Name}}{{end}}", *self.containers()).split()

    def says_it_leads(self, store: str) -> bool:
        with closing(http.client.HTTPConnection("127.0.0.1", int(self.env[STORES[store]]), timeout=5)) as connection:
            connection.request("GET", "/metrics")
            return "muster_store_is_leader 1" in connection.getresponse().read().decode().splitlines()

    def await_leader(self) -> str:
        """Waits until both stores answer and one of them leads."""
        leaders: list[str] = []

        def count() -> int:
            leaders[:] = filter(self.says_it_leads, STORES)
            return len(leaders)

        eventually("stores that lead", count, 1)
        return leaders[0]

    def etcdctl(self, *args: str) -> str:
        endpoints = ",".join(f"https://{member}:2379" for member in MEMBERS)
        flags = [f"--endpoints={endpoints}", "--cacert=/etc/etcd/ca.crt", "--write-out=json"]
        return run("docker", "exec", self.container(MEMBERS[0]), "etcdctl", *flags, *args)

    def etcd_leader(self) -> str:
        statuses = [member["Status"] for member in json.loads(self.etcdctl("endpoint", "status"))]
        return MEMBERS[[it["leader"] == it["header"]["member_id"] for it in statuses].index(True)]

    @contextmanager
    def cut_off(self, service: str, *networks: str) -> Iterator[None]:
        container = self.container(service)
        for network in networks:
            run("docker", "network", "disconnect", f"{self.name}_{network}", container)
        yield
        for network in networks:
            run("docker", "network", "connect", f"--alias={service}", f"{self.name}_{network}", container)


@contextmanager
def killed(container: str) -> Iterator[None]:
    run("docker", "kill", container)
    yield
    run("docker", "start", container)


@contextmanager
def paused(container: str) -> Iterator[None]:
    run("docker", "pause", container)
    try:
        yield
    finally:
        run("docker", "unpause", container)
