name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The runner's conda is taken off the PATH, so that ./dev sets itself up as for a newcomer.
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, packaging/check, ./dev interop --pytorch]
    steps:
      - uses: actions/checkout@v4
      - run: sudo rm -f /usr/bin/conda
      - run: ${{ matrix.script }}

  debian:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        architecture: [amd64, arm64]
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes debootstrap debian-archive-keyring
      - run: sudo packaging/debian ${{ matrix.architecture }}
