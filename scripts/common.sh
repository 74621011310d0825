# What the scripts in this folder share. `make` runs them from the project's root.
set -euo pipefail
BIN=$(cd "${BIN:-.venv/bin}" && pwd)
OLDEST_PYTHON=$(sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# need ADVICE PROGRAM...
need() {
    for program in "${@:2}"; do
        command -v "$program" > /dev/null || { echo "$0 needs $program. $1" >&2; exit 1; }
    done
}

# conda_forge FOLDER ARGUMENT...: installs packages there, unless the same ones are there already.
conda_forge() {
    [ "$(cat "$1/.asked" 2> /dev/null)" != "${*:2}" ] || return 0
    need "It fetches programs from conda-forge: see mamba.readthedocs.io to install it." micromamba
    rm -rf "$1"
    MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY=false \
        micromamba create --quiet --yes --override-channels -c conda-forge -p "$@"
    echo "${*:2}" > "$1/.asked"
}

# build_wheel PYTHON FOLDER PLATFORM: leaves one wheel in FOLDER/wheel, and keeps the objects for next time.
build_wheel() {
    rm -rf "$2/wheel" "$2/staging"
    printf '[build]\nbuild_base=%s\n[bdist_wheel]\nplat_name=%s\n' "$2/staging" "$3" > "$2/setup.cfg"
    DIST_EXTRA_CONFIG=$2/setup.cfg LAYERKIT_BUILD_DIR=${2#"$PWD"/}/objects \
        quietly "$BIN/uv" build --wheel --python "$1" --out-dir "$2/wheel" .
}

# keep_wheel WHEEL
keep_wheel() {
    [ "$(wc -c < "$1")" -lt 5000000 ] || { echo "$1 is over 5 MB" >&2; exit 1; }
    mkdir -p dist
    cp "$1" dist
}

readme_example() {
    awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' README.md
}

# copy_tests FOLDER: all but the package, so that tests run there import the installed one.
copy_tests() {
    rm -rf "$1"
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard -- ':!layerkit' |
        tar -c --null --ignore-failed-read -T - | tar -x -C "$1"
}
