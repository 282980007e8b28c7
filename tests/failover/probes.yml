# What the test adds to the overlay: the stores' metrics, and for each store a gateway that knows no other.
# Those go on asking a store that has lost the lead, which must not answer them from its old state.

x-pinned: &pinned
  image: ${MUSTER_IMAGE}
  dns: [127.0.0.1]
  depends_on:
    init: {condition: service_completed_successfully}
  volumes:
    - credentials:/etc/muster:ro

services:
  store:
    ports: ["127.0.0.1:${METRICS_PORT}:9090"]
  store-2:
    ports: ["127.0.0.1:${METRICS_PORT_2}:9090"]
  pinned:
    <<: *pinned
    command: serve gateway --listen 0.0.0.0:6443 --credentials /etc/muster --store https://store:50051
    ports: ["127.0.0.1:${PINNED_PORT}:6443"]
  pinned-2:
    <<: *pinned
    command: serve gateway --listen 0.0.0.0:6443 --credentials /etc/muster --store https://store-2:50051
    ports: ["127.0.0.1:${PINNED_PORT_2}:6443"]
