# Builds and tests the wheels and the sdist, and keeps them as the run's artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
          - runner: ubuntu-24.04-arm
          - runner: windows-2022
          # Homebrew's libomp runs on no macOS older than the one that it was built for.
          - { runner: macos-14, macos: "14.0" }
          - { runner: macos-15-intel, macos: "15.0" }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          MACOSX_DEPLOYMENT_TARGET: ${{ matrix.macos }}
      - name: Check that the wheel is under 5 MB
        shell: bash
        run: test "$(cat wheelhouse/*.whl | wc -c)" -lt 5000000
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
