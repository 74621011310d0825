#!/usr/bin/env bash
# versions.sh oldest|newest PYTEST_ARGUMENT...
# Tests the Linux wheel on the oldest Python and dependencies that pyproject.toml allows, or on the
# newest that there are.
. scripts/common.sh
work=$PWD/build/$1
python=$work/python/bin/python
mkdir -p "$work"

if [ "$1" = oldest ]; then
    conda_forge "$work/python" "python=$OLDEST_PYTHON"
    resolution=lowest-direct
else
    conda_forge "$work/python" python-gil
    resolution=highest
fi
options=(--quiet --python "$python" --only-binary :all:)
"$BIN/uv" pip compile "${options[@]}" --no-deps --no-header --no-annotate --resolution $resolution \
    pyproject.toml > "$work/pins.txt"
"$BIN/uv" pip install "${options[@]}" -r "$work/pins.txt" -r pyproject.toml --extra test
"$BIN/uv" pip install "${options[@]}" --no-deps --reinstall build/linux/wheel/repaired/*.whl
echo "== $("$python" --version) $(xargs < "$work/pins.txt")"

copy_tests "$work/project"
cd "$work/project"
"$python" -m pytest -q "${@:2}"
