name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

# RUSTFLAGS stays unset throughout: it would replace the flags that link statically.
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Allow the user namespaces that the sandbox needs
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo test --locked --no-fail-fast
      # Not for a tag: a lint that a newer Rust brings must not hold up a release.
      - if: github.ref_type != 'tag'
        run: cargo clippy --locked --all-targets -- -D warnings

  oldest-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: |
          version=$(cargo metadata --no-deps --format-version=1 | jq -r '.packages[0].rust_version')
          rustup toolchain install "$version" --profile minimal
          cargo "+$version" check --locked --all-targets

  upgrade:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the earlier releases are built from history
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/check-upgrade

  projects:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/check-projects

  archives:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          - os: ubuntu-24.04
            parts: source x86_64-unknown-linux-gnu
          - os: ubuntu-24.04-arm
            parts: aarch64-unknown-linux-gnu
          - os: macos-15
            parts: aarch64-apple-darwin x86_64-apple-darwin
          - os: windows-2025
            parts: x86_64-pc-windows-msvc
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # for `cargo install --git` of this clone
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'macOS'
        run: rustup target add x86_64-apple-darwin
      - run: python scripts/release --tag "$GITHUB_REF_NAME" --only ${{ matrix.parts }}
      - name: Check the Linux archive and each way to install
        if: matrix.os == 'ubuntu-24.04'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          python scripts/check-release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: [test, oldest-rust, upgrade, projects, archives]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check --strict ./*.sha256
      - name: Attach the archives to the tag
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber ./*
