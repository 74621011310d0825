"""Builds the C core. Each kernel file is compiled once per dtype and instruction set."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cffi
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("core_c")
# Not setuptools' own folder, which pip makes anew each time: objects are reused while fresh.
BUILD = Path(os.environ.get("LAYERKIT_BUILD_DIR", "build/objects"))
MODULE = "layerkit.native._core"
FLAGS = [
    *("-std=gnu11", "-O3", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-fwrapv", "-fno-strict-aliasing"),
    *(f"-I{CORE / folder}" for folder in ("include", "runtime")),
]
ISA_FLAGS = {
    "AVX2": ["-mavx2", "-mfma"],
    "AVX512": ["-mfma", "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
}
# How many of the instruction sets each dtype is built for. Look-ups fall back to a lower one.
ISA_COUNTS = {"float32": 3, "any": 3, "float64": 2}  # and one for any other
# Compile and link flags to try in turn. The second pair is for Apple's clang.
OPENMP_FLAGS = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]


def kernel_builds(flags_of: dict[str, list[str]]) -> list[tuple[Path, str, list[str]]]:
    """Each kernel file with a label and the flags of one of its builds."""
    builds = []
    for source in sorted((CORE / "kernels").glob("*.c")):
        line = re.search(r"^// Dtypes: (.+)$", source.read_text(), re.MULTILINE)
        if not line:
            sys.exit(f"{source} needs a line such as '// Dtypes: float32 float64'")
        for dtype in line[1].split():
            for isa in list(flags_of)[: ISA_COUNTS.get(dtype, 1)]:
                macros = [f"-DLK_DTYPE={dtype}", f"-DLK_{dtype.upper()}", f"-DLK_ISA=LK_ISA_{isa}"]
                builds.append((source, f"{dtype}-{isa.lower()}", macros + flags_of[isa]))
    return builds


def find_openmp(compiler: list[str]) -> tuple[list[str], list[str]]:
    if os.environ.get("LAYERKIT_OPENMP") != "off":
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n")
            for compile_flags, link_flags in OPENMP_FLAGS:
                command = [*compiler, *compile_flags, probe, *link_flags, "-o", f"{folder}/probe"]
                if subprocess.run(command, capture_output=True).returncode == 0:
                    return compile_flags, link_flags
    print("layerkit: building without OpenMP, so it will use one thread", file=sys.stderr)
    return [], []


def compile_if_stale(command: list[str], source: Path, target: Path) -> str:
    rule, stamp = target.with_suffix(".d"), target.with_suffix(".command")
    if all(path.exists() for path in (target, rule, stamp)) and stamp.read_text() == str(command):
        needed = [Path(word) for word in rule.read_text().split()[1:] if word != "\\"]
        if all(path.exists() and path.stat().st_mtime < target.stat().st_mtime for path in needed):
            return str(target)
    subprocess.run([*command, "-MMD", "-c", source, "-o", target], check=True)
    stamp.write_text(str(command))
    return str(target)


def with_intrinsics(compiler: list[str], isa: str) -> list[str]:
    """The flags for an instruction set. Parsing its header once halves the time of a build."""
    header = BUILD / f"intrinsics-{isa.lower()}.h"
    if not header.exists():
        header.write_text("#include <immintrin.h>\n")
    compile_if_stale([*compiler, *ISA_FLAGS[isa], "-xc-header"], header, Path(f"{header}.gch"))
    return [*ISA_FLAGS[isa], "-include", str(header)]


def write_bindings(path: Path) -> None:
    header = (CORE / "include" / "layerkit.h").read_text()
    builder = cffi.FFI()
    builder.cdef(re.sub(r"^#.*", "", header, flags=re.MULTILINE))
    builder.set_source(MODULE, '#include "layerkit.h"')
    builder.emit_c_code(str(path))


def compiler_command() -> list[str]:
    compiler = os.environ.get("CC", sysconfig.get_config_var("CC"))
    return compiler.split() + os.environ.get("CFLAGS", "").split()


def compile_core() -> tuple[list[str], list[str]]:
    """The object files, and the flags with which to link them."""
    BUILD.mkdir(parents=True, exist_ok=True)
    compiler = compiler_command()
    openmp, link_flags = find_openmp(compiler)
    # The user's flags come last, so that they win.
    base = [*compiler, *FLAGS, *os.environ.get("CFLAGS", "").split()]
    flags_of: dict[str, list[str]] = {"BASELINE": []}
    if subprocess.check_output([*compiler, "-dumpmachine"], text=True).startswith("x86_64"):
        flags_of |= {isa: with_intrinsics(base, isa) for isa in ISA_FLAGS}
    builds = kernel_builds(flags_of)
    builds += [(source, "runtime", openmp) for source in sorted((CORE / "runtime").glob("*.c"))]

    def build(source: Path, label: str, flags: list[str]) -> str:
        return compile_if_stale([*base, *flags], source, BUILD / f"{source.stem}-{label}.o")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda each: build(*each), builds)), link_flags


class BuildCore(build_ext):
    def build_extension(self, extension: Extension) -> None:
        extension.extra_objects, extension.extra_link_args = compile_core()
        write_bindings(BUILD / "bindings.c")
        extension.sources = [str(BUILD / "bindings.c")]
        extension.depends = extension.extra_objects
        super().build_extension(extension)


class BuildReplay(build_ext):
    description = "link the core with its C-level test, which needs no Python on the target"

    def run(self) -> None:
        objects, link_flags = compile_core()
        inputs = [CORE / "tests" / "replay.c", *objects, *link_flags, "-lm", "-lpthread"]
        subprocess.run([*compiler_command(), *FLAGS, *inputs, "-o", BUILD / "replay"], check=True)


setup(
    ext_modules=[
        Extension(
            MODULE,
            sources=[],
            include_dirs=[str(CORE / "include")],
            extra_compile_args=["-g0"],
            libraries=["m", "pthread"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildCore, "build_replay": BuildReplay},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
