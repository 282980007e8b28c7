# One container for each service of Muster. docs/compose.md lists the settings.
#
#   docker-compose up -d
#   export KUBECONFIG=$PWD/deploy/compose/kubeconfig

x-container: &container
  image: ${MUSTER_IMAGE:-muster:local}
  # The image is built here. A registry may hold a stranger's image of the same name.
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Services find each other in any order, so they wait only for their credentials.
x-service: &service
  <<: *container
  restart: unless-stopped
  depends_on:
    init: {condition: service_completed_successfully}
  environment:
    MUSTER_CREDENTIALS: /etc/muster
    MUSTER_HEALTH_LISTEN: 127.0.0.1:8081
    MUSTER_LOG_LEVEL: ${MUSTER_LOG_LEVEL:-info}
    MUSTER_METRICS_LISTEN: 0.0.0.0:9090
    MUSTER_STORE: store:50051
  volumes:
    - credentials:/etc/muster:ro
  healthcheck:
    test: [CMD, muster, health, "127.0.0.1:8081"]
    interval: 10s
    timeout: 10s
    retries: 3

services:
  # Runs once. It is root only to hand the credentials to the services' user, and the kubeconfig to you.
  init:
    <<: *container
    build:
      context: .
      dockerfile: deploy/Dockerfile
      # The Dockerfile's defaults are repeated, because Compose 1.29 passes an unset argument as empty.
      args:
        BUILDER_IMAGE: ${BUILDER_IMAGE:-rust:1.95-bookworm}
        RUNTIME_IMAGE: ${RUNTIME_IMAGE:-debian:bookworm-slim}
        CARGO_FLAGS: ${CARGO_FLAGS:---release}
    command:
      - init
      - --credentials=/etc/muster
      - --kubeconfig=/host/kubeconfig
      - --gateway=127.0.0.1:${MUSTER_PORT:-6443}
      - --store=127.0.0.1:${MUSTER_GRPC_PORT:-50051}
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    network_mode: none
    restart: "no"
    volumes:
      - credentials:/etc/muster
      # Under SELinux, `z` labels the folder so that a container may write to it. Elsewhere it does nothing.
      - ${MUSTER_KUBECONFIG_DIR:-./deploy/compose}:/host:z

  store:
    <<: *service
    command: >-
      serve store --data-dir /var/lib/muster --grpc-listen 0.0.0.0:50051 --allow-plaintext
      --speed ${MUSTER_SPEED:-1}
    ports: ["127.0.0.1:${MUSTER_GRPC_PORT:-50051}:50051"]
    volumes:
      - credentials:/etc/muster:ro
      - data:/var/lib/muster

  gateway:
    <<: *service
    command: serve gateway --listen 0.0.0.0:6443
    ports: ["127.0.0.1:${MUSTER_PORT:-6443}:6443"]

  # `docker-compose port dashboard 8080` gives its address.
  dashboard:
    <<: *service
    command: serve dashboard --dashboard-listen 0.0.0.0:8080 --dashboard-plaintext
    ports: ["127.0.0.1:${MUSTER_DASHBOARD_PORT:-}:8080"]

  kubelet-0: {<<: *service, command: serve kubelet --nodes 1 --first-node 0}
  kubelet-1: {<<: *service, command: serve kubelet --nodes 1 --first-node 1}
  kubelet-2: {<<: *service, command: serve kubelet --nodes 1 --first-node 2}

  autoscaler: {<<: *service, command: serve autoscaler}
  cronjob: {<<: *service, command: serve cronjob}
  daemonset: {<<: *service, command: serve daemonset}
  deployment: {<<: *service, command: serve deployment}
  disruption: {<<: *service, command: serve disruption}
  endpoints: {<<: *service, command: serve endpoints}
  garbage-collector: {<<: *service, command: serve garbage-collector}
  job: {<<: *service, command: serve job}
  node-lifecycle: {<<: *service, command: serve node-lifecycle}
  replicaset: {<<: *service, command: serve replicaset}
  replication-controller: {<<: *service, command: serve replication-controller}
  scheduler: {<<: *service, command: serve scheduler}
  statefulset: {<<: *service, command: serve statefulset}
  volumes: {<<: *service, command: serve volumes}

volumes:
  credentials:
  data:
