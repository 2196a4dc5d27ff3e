name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The compatibility tests build each released commit.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # The full-disk tests mount a small file system in a user namespace, which Ubuntu restricts.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # Each form is named, so that a failing `deno compile` cannot hide behind the fallback to packing.
  smoke:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        form: [compile, pack]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npx -y deno@2.9.6 task build --${{ matrix.form }}
      - run: npx -y deno@2.9.6 test -A --no-check tests/e2e/binary_test.ts
