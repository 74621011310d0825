#!/usr/bin/env bash
# Builds the Windows wheel with MinGW, installs it in Windows's Python under Wine, and tests it.
# The arguments go to pytest. All that it sets up stays in build/windows, for the next run.
. scripts/common.sh
work=$PWD/build/windows
mingw=x86_64-w64-mingw32-gcc-posix
version=3.11
need "On Debian: apt-get install wine wine64 gcc-mingw-w64-x86-64-posix" wine "$mingw"
mkdir -p "$work"

# Wine's folder holds a link to the whole disk, so it is kept away from tools that walk the project.
export WINEPREFIX=${XDG_CACHE_HOME:-$HOME/.cache}/layerkit/wine WINEDEBUG=-all
# NumPy and jax crash on Wine's own C and C++ libraries, so Python's copies of Microsoft's go first.
microsofts=ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,vcomp140
export WINEDLLOVERRIDES="$microsofts=n,b;winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d"

set_up_wine() {
    if [ ! -e "$WINEPREFIX/.ready" ]; then
        mkdir -p "$WINEPREFIX"
        quietly wine winecfg -v win10
        touch "$WINEPREFIX/.ready"
    fi
    # Packages in Rust, such as tokenizers, take random bytes from a library that Wine 8 lacks.
    "$mingw" -shared -xc - -o "$work/python/bcryptprimitives.dll" <<< '
        #include <windows.h>
        #include <ntsecapi.h>
        BOOL ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }'
}

install_dependencies() {
    "$BIN/uv" pip install --quiet --target "$work/python/Lib/site-packages" --only-binary :all: \
        --python "$BIN/python" --python-platform windows --python-version $version \
        -r pyproject.toml --extra test pip
}

build_windows_wheel() {
    CC="${CC_WRAPPER:-} $mingw" LAYERKIT_WINDOWS_PYTHON=$work/python \
        build_wheel "$BIN/python" "$work" win_amd64
    keep_wheel "$work"/wheel/*.whl
}

# Under Wine, Python can fail to start on standard streams that are not pipes.
windows_python() {
    # Windows refuses a request for terabytes at once. Without a limit, Wine takes a minute to.
    (ulimit -v $((64 << 20)) && true | wine "$work/python/python.exe" "$@" 2>&1 | cat)
}

conda_forge "$work/python" --platform win-64 python=$version
(set_up_wine && install_dependencies) &
build_windows_wheel
wait $!
windows_python -m pip install --quiet --no-index --no-deps --force-reinstall --no-compile \
    --no-warn-script-location "$work"/wheel/*.whl
windows_python -m pip check

copy_tests "$work/project"
rm -rf "$work/files"
mkdir -p "$work"/files/{linux,windows}
"$BIN/python" -m tests.checkpoint.test_other_systems "$work/files/linux"
(
    cd "$work/project"
    windows_python -m layerkit info | sed -n 1,3p
    readme_example > "$work/files/example.py"
    (cd "$work/files" && windows_python -W error example.py | tail -n 1)
    windows_python -m tests.checkpoint.test_other_systems "$work/files/windows"
    LAYERKIT_FOREIGN_FILES=$work/files/linux windows_python -m pytest -q "$@"
)
LAYERKIT_FOREIGN_FILES=$work/files/windows "$BIN/pytest" -q tests/checkpoint/test_other_systems.py
