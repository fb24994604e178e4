name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  quick:
    name: Python ${{ matrix.python }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python scripts/demo.py
      - if: runner.os == 'Linux'
        run: python scripts/test.py
      # The other tests stop and freeze processes with POSIX signals.
      - if: runner.os == 'Windows'
        run: python scripts/test.py -p tests.windows.without_fleet tests/sdk tests/agent

  all:
    name: Checks and all tests, on Debian
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:bookworm
      # For podman, whose storage cannot lie in the container's own overlay.
      options: --privileged --init --volume /var/lib/containers
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git python3-venv
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # the last release is built from the history
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
