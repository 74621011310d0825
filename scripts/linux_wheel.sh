#!/usr/bin/env bash
# Builds the x86-64 manylinux wheel into dist/, with no container. conda-forge has a gcc that links
# against glibc 2.17, which is also the oldest that NumPy's and h5py's wheels run on.
. scripts/common.sh
work=$PWD/build/linux
mkdir -p "$work"

conda_forge "$work/tools" gcc_linux-64=12 sysroot_linux-64=2.17 "python=$OLDEST_PYTHON"
gcc=$work/tools/bin/x86_64-conda-linux-gnu-gcc
CC="${CC_WRAPPER:-} $gcc" LDSHARED="$gcc -shared -s" \
    build_wheel "$work/tools/bin/python" "$work" linux_x86_64

# This copies libgomp into the wheel, under a name of its own.
PATH=$BIN:$PATH LD_LIBRARY_PATH=$work/tools/lib quietly auditwheel repair \
    --plat manylinux_2_17_x86_64 --strip --wheel-dir "$work/wheel/repaired" "$work"/wheel/*.whl
keep_wheel "$work"/wheel/repaired/*.whl
