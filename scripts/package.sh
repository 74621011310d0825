#!/usr/bin/env bash
# Installs the Linux wheel, the sdist and the git repository, each in a clean environment outside
# the project, and runs the README's example there.
. scripts/common.sh
project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git clone --quiet . "$work/source"
quietly "$BIN/uv" build --sdist --out-dir "$work" "$work/source"
cp "$work"/*.tar.gz dist
readme_example > "$work/example.py"
cd "$work"

# try PACKAGE SEARCH_PATH
try() {
    echo "== ${1##*/}"
    "$BIN/python" -m venv --clear clean
    PATH=$2 quietly clean/bin/pip install "$1"
    PATH=$2 clean/bin/layerkit info | sed -n 1,3p
    PATH=$2 clean/bin/python -W error example.py | tail -n 1
}

try "$project"/build/linux/wheel/repaired/*.whl "$work/clean/bin" # where there is no compiler
try "$work"/*.tar.gz "$PATH"
try "git+file://$project" "$PATH"
