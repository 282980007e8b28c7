# An overlay on docker-compose.yml: three etcd members, and two of every service but the dashboard, with TLS between them.
# docs/high-availability.md describes it.
#
#   docker-compose -f docker-compose.yml -f deploy/high-availability.yml up -d

# The name of a container that is down must fail at once, and not be asked of the outside world.
x-own-names: &own-names
  dns: [127.0.0.1]

x-locked: &locked
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-stores: &stores
  MUSTER_STORE: https://store:50051,https://store-2:50051

x-replicated: &replicated
  <<: *own-names
  deploy: {replicas: 2}
  environment: {<<: *stores, MUSTER_LEADER_ELECT: "true"}
  # Starting a health check costs more than an idle controller does, and there are over thirty of them.
  healthcheck: {interval: 1m}

# What docker-compose.yml gives its own services, for those that are new here.
x-twin: &twin
  <<: [*locked, *own-names]
  image: ${MUSTER_IMAGE:-muster:local}
  pull_policy: never
  restart: unless-stopped
  depends_on:
    init: {condition: service_completed_successfully}
  environment:
    <<: *stores
    MUSTER_CREDENTIALS: /etc/muster
    MUSTER_HEALTH_LISTEN: 127.0.0.1:8081
    MUSTER_LOG_LEVEL: ${MUSTER_LOG_LEVEL:-info}
    MUSTER_METRICS_LISTEN: 0.0.0.0:9090
  volumes:
    - credentials:/etc/muster:ro
  healthcheck:
    test: [CMD, muster, health, "127.0.0.1:8081"]
    interval: 10s
    timeout: 10s
    retries: 3

x-store: &store
  <<: *own-names
  command: >-
    serve store --grpc-listen 0.0.0.0:50051 --grpc-tls --speed ${MUSTER_SPEED:-1}
    --etcd https://etcd-1:2379,https://etcd-2:2379,https://etcd-3:2379 --etcd-ca /etc/etcd/ca.crt
  depends_on:
    init: {condition: service_completed_successfully}
    etcd-init: {condition: service_completed_successfully}
  networks: [default, etcd]
  volumes:
    - credentials:/etc/muster:ro
    - etcd-credentials:/etc/etcd:ro

x-etcd: &etcd
  <<: [*locked, *own-names]
  image: ${ETCD_IMAGE:-gcr.io/etcd-development/etcd:v3.5.21}
  restart: unless-stopped
  depends_on:
    etcd-init: {condition: service_completed_successfully}
  networks: [etcd]
  environment:
    ETCD_DATA_DIR: /var/lib/etcd/data
    ETCD_INITIAL_CLUSTER: etcd-1=https://etcd-1:2380,etcd-2=https://etcd-2:2380,etcd-3=https://etcd-3:2380
    ETCD_LISTEN_CLIENT_URLS: https://0.0.0.0:2379
    ETCD_LISTEN_PEER_URLS: https://0.0.0.0:2380
    ETCD_CERT_FILE: /etc/etcd/tls.crt
    ETCD_KEY_FILE: /etc/etcd/tls.key
    ETCD_PEER_AUTO_TLS: "true"
    ETCD_SELF_SIGNED_CERT_VALIDITY: "100"
    ETCD_AUTO_COMPACTION_RETENTION: 5m
    ETCD_LOG_LEVEL: warn
  healthcheck:
    test: [CMD, etcdctl, "--endpoints=https://127.0.0.1:2379", --cacert=/etc/etcd/ca.crt, endpoint, health]
    interval: 10s
    timeout: 10s
    retries: 3

services:
  init:
    command:
      - init
      - --credentials=/etc/muster
      - --kubeconfig=/host/kubeconfig
      - --gateway=127.0.0.1:${MUSTER_PORT:-6443}
      - --store=https://127.0.0.1:${MUSTER_GRPC_PORT:-50051},https://127.0.0.1:${MUSTER_GRPC_PORT_2:-50052}

  # Runs once. etcd gets an authority of its own, so that it can neither pass for a store nor read the token.
  etcd-init:
    <<: *locked
    image: ${MUSTER_IMAGE:-muster:local}
    pull_policy: never
    command: init --credentials=/etc/etcd --host=etcd-1,etcd-2,etcd-3
    user: "0:0"
    network_mode: none
    restart: "no"
    depends_on:
      init: {condition: service_completed_successfully}
    volumes:
      - etcd-credentials:/etc/etcd

  etcd-1:
    <<: *etcd
    command: >-
      etcd --name etcd-1 --advertise-client-urls https://etcd-1:2379 --initial-advertise-peer-urls https://etcd-1:2380
    volumes: ["etcd-credentials:/etc/etcd:ro", "etcd-1:/var/lib/etcd"]
  etcd-2:
    <<: *etcd
    command: >-
      etcd --name etcd-2 --advertise-client-urls https://etcd-2:2379 --initial-advertise-peer-urls https://etcd-2:2380
    volumes: ["etcd-credentials:/etc/etcd:ro", "etcd-2:/var/lib/etcd"]
  etcd-3:
    <<: *etcd
    command: >-
      etcd --name etcd-3 --advertise-client-urls https://etcd-3:2379 --initial-advertise-peer-urls https://etcd-3:2380
    volumes: ["etcd-credentials:/etc/etcd:ro", "etcd-3:/var/lib/etcd"]

  store: *store
  store-2:
    <<: [*store, *twin]
    ports: ["127.0.0.1:${MUSTER_GRPC_PORT_2:-50052}:50051"]

  gateway:
    <<: *own-names
    environment: *stores
  gateway-2:
    <<: *twin
    command: serve gateway --listen 0.0.0.0:6443
    ports: ["127.0.0.1:${MUSTER_PORT_2:-6444}:6443"]

  dashboard:
    <<: *own-names
    environment: *stores

  kubelet-0: *replicated
  kubelet-1: *replicated
  kubelet-2: *replicated
  autoscaler: *replicated
  cronjob: *replicated
  daemonset: *replicated
  deployment: *replicated
  disruption: *replicated
  endpoints: *replicated
  garbage-collector: *replicated
  job: *replicated
  node-lifecycle: *replicated
  replicaset: *replicated
  replication-controller: *replicated
  scheduler: *replicated
  statefulset: *replicated
  volumes: *replicated

networks:
  # etcd asks nothing of its clients, so only the stores can reach it.
  etcd: {internal: true}

volumes:
  etcd-credentials:
  etcd-1:
  etcd-2:
  etcd-3:
