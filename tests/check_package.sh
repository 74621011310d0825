#!/usr/bin/env bash
# Builds the sdist and the wheel. Then installs each, and the git checkout, into a clean environment
# outside the project and runs the quickstart there. PYTHON chooses the interpreter.
set -euo pipefail
project=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"${PYTHON:-python3}" -m venv builder
builder/bin/pip install --quiet build
git clone --quiet "$project" source
builder/bin/python -m build --outdir dist source > build.log 2>&1 || { cat build.log; exit 1; }
wheel=$(ls dist/*-abi3-*.whl)
[ "$(wc -c < "$wheel")" -lt 5000000 ] || { echo "the wheel is over 5 MB"; exit 1; }
cp source/examples/quickstart.py .

for package in "$wheel" dist/*.tar.gz "git+file://$project"; do
    rm -rf clean
    "${PYTHON:-python3}" -m venv clean
    clean/bin/pip install --quiet "$package"
    clean/bin/layerkit info
    clean/bin/python quickstart.py 2> /dev/null | grep Accuracy
done
mkdir -p "$project/dist" && cp dist/* "$project/dist"
