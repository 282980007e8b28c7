# Builds and tries the packages of each system. For a tag such as v1.2.3, it then publishes them as a GitHub release.
# A run that is started by hand publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own kind of machine, so that its packages can be run before they are published.
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      RUSTUP_TOOLCHAIN: "1.95"
      TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Check that the tag is the version
        if: github.event_name == 'push'
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml || {
            echo "The tag $GITHUB_REF_NAME is not the version in Cargo.toml."
            exit 1
          }

      - name: Install the tools
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TRIPLE"
          pip install --constraint tests/requirements.txt maturin
      - name: Install the C compiler for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TRIPLE//-/_}=musl-gcc" >>"$GITHUB_ENV"

      - name: Build the packages
        run: deploy/package --target "$TRIPLE" --out dist archive envtest wheel
      - name: Check that the program is static
        if: runner.os == 'Linux'
        run: file "target/$TRIPLE/release/muster" | grep -E 'statically linked|static-pie linked'
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

      - name: Try the wheel
        run: |
          pip install --constraint tests/requirements.txt dist/*.whl kubernetes pytest pytest-xdist
          pytest --numprocesses 2 tests/package/wheel
      - name: List the checksums, as a release does
        run: cat dist/*.sha256 >dist/SHA256SUMS
      - name: Try the archive and the action
        uses: ./
        with:
          release: dist
      - name: Use the action's cluster
        run: muster apply -f deploy/examples/web.yaml && muster tree

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          deploy/github/finish-release dist "$url"
          printf '%s\n' 'To install it:' '' "    curl -fsSL $url/install | sh" '' 'CHANGELOG.md lists the changes.' >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "Muster ${GITHUB_REF_NAME#v}" --notes-file notes.md dist/*
