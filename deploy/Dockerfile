ARG BUILDER_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILDER_IMAGE} AS builder
ARG CARGO_FLAGS=--release
WORKDIR /src
COPY . .
RUN cargo build --locked --bin muster ${CARGO_FLAGS} && cp target/*/muster /muster

FROM ${RUNTIME_IMAGE}
# A new named volume takes its owner from the folder that it is mounted on.
RUN install -d -m 0700 -o 65532 -g 65532 /var/lib/muster /etc/muster
COPY --from=builder /muster /usr/local/bin/muster
USER 65532:65532
WORKDIR /var/lib/muster
ENTRYPOINT ["/usr/local/bin/muster"]
CMD ["--help"]
