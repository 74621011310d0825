"""Builds the C core. Each kernel file is compiled once per dtype and instruction set.

docs/install.md lists the environment variables that it reads.
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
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
# On Windows gcc aligns the stack to 16 bytes only, yet spills wider vectors as if it aligned more.
WINDOWS_FLAGS = ["-Wa,-muse-unaligned-vector-move"]
# The name is ours alone, and starts as threadpoolctl expects.
WINDOWS_OPENMP = "libgomp-layerkit.dll"
NO_OPENMP = """
layerkit: the compiler has no OpenMP, so this build will compute on ONE THREAD. For all cores,
install it (`brew install libomp` on macOS, libomp-dev for clang on Linux) and build again.
"""


def words_of(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def compiler_command() -> list[str]:
    """Windows's Python names no compiler, and the kernels need gcc's or clang's vector types."""
    compiler = words_of("CC") or (sysconfig.get_config_var("CC") or "gcc").split()
    if not shutil.which(compiler[0]):
        sys.exit(
            f"layerkit: building from source needs gcc or clang (MinGW-w64's gcc on Windows), and "
            f"there is no `{compiler[0]}`. Install one and name it in CC, or install a wheel."
        )
    return compiler + words_of("CPPFLAGS") + words_of("CFLAGS")


@functools.cache
def target_machine() -> str:
    """Such as "x86_64-w64-mingw32" or "arm64-apple-darwin23"."""
    return subprocess.check_output([*compiler_command(), "-dumpmachine"], text=True)


def is_for_windows() -> bool:
    return "mingw" in target_machine()


def kernel_builds(flags_of: dict[str, list[str]]) -> list[tuple[Path, str, list[str]]]:
    """Each kernel file with a label and the flags of one of its builds."""
    builds = []
    for source in sorted((CORE / "kernels").glob("*.c")):
        line = re.search(r"^// Dtypes: (.+)$", source.read_text("utf-8"), re.MULTILINE)
        if not line:
            sys.exit(f"{source} needs a line such as '// Dtypes: float32 float64'")
        for dtype in line[1].split():
            for isa in list(flags_of)[: ISA_COUNTS.get(dtype, 1)]:
                macros = [f"-DLK_DTYPE={dtype}", f"-DLK_{dtype.upper()}", f"-DLK_ISA=LK_ISA_{isa}"]
                builds.append((source, f"{dtype}-{isa.lower()}", macros + flags_of[isa]))
    return builds


def openmp_choices() -> Iterator[tuple[list[str], list[str]]]:
    """Compile and link flags to try in turn."""
    yield ["-fopenmp"], ["-fopenmp"]
    apple = ["-Xpreprocessor", "-fopenmp"]  # Apple's clang knows OpenMP, but has no runtime for it
    yield apple, ["-lomp"]
    if shutil.which("brew"):  # which keeps libomp off the compiler's paths
        found = subprocess.run(["brew", "--prefix", "libomp"], capture_output=True, text=True)
        folder = found.stdout.strip()
        yield [*apple, f"-I{folder}/include"], [f"-L{folder}/lib", "-lomp"]


def find_openmp(compiler: list[str]) -> tuple[list[str], list[str]]:
    if os.environ.get("LAYERKIT_OPENMP") == "off":
        return [], []
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n")
        for compile_flags, link_flags in openmp_choices():
            command = [*compiler, *compile_flags, probe, *words_of("LDFLAGS"), *link_flags]
            if not subprocess.run([*command, "-o", f"{folder}/a"], capture_output=True).returncode:
                return compile_flags, link_flags
    print(NO_OPENMP, file=sys.stderr)
    if not sys.stderr.isatty():  # pip hides the output of a build that succeeds
        with contextlib.suppress(OSError):
            Path("CON" if os.name == "nt" else os.ctermid()).write_text(NO_OPENMP)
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
    header = (CORE / "include" / "layerkit.h").read_text("utf-8")
    builder = cffi.FFI()
    builder.cdef(re.sub(r"^#.*", "", header, flags=re.MULTILINE))
    builder.set_source(MODULE, '#include "layerkit.h"')
    builder.emit_c_code(str(path))


def compile_core() -> tuple[list[str], list[str]]:
    """The object files, and the flags with which to link them."""
    BUILD.mkdir(parents=True, exist_ok=True)
    compiler = compiler_command()
    openmp, link_flags = find_openmp(compiler)
    # The user's flags come last, so that they win.
    base = [*compiler, *FLAGS, *(WINDOWS_FLAGS if is_for_windows() else []), *words_of("CFLAGS")]
    flags_of: dict[str, list[str]] = {"BASELINE": []}
    if target_machine().startswith("x86_64"):
        flags_of |= {isa: with_intrinsics(base, isa) for isa in ISA_FLAGS}
    builds = kernel_builds(flags_of)
    builds += [(source, "runtime", openmp) for source in sorted((CORE / "runtime").glob("*.c"))]

    def build(source: Path, label: str, flags: list[str]) -> str:
        return compile_if_stale([*base, *flags], source, BUILD / f"{source.stem}-{label}.o")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda each: build(*each), builds)), link_flags


def link_for_windows(inputs: list[str], with_openmp: bool, module: Path) -> None:
    """Leaves the module, and OpenMP beside it. Neither needs any other of MinGW's libraries."""
    python = Path(os.environ.get("LAYERKIT_WINDOWS_PYTHON", sys.base_prefix))
    link = [*compiler_command(), "-shared", "-static", "-s", *words_of("LDFLAGS")]
    module.parent.mkdir(parents=True, exist_ok=True)
    if with_openmp:
        openmp = module.with_name(WINDOWS_OPENMP)
        whole = ["-Wl,--whole-archive", "-lgomp", "-Wl,--no-whole-archive", "-lpthread"]
        hidden = "-Wl,--exclude-libs,libpthread.a:libwinpthread.a:libgcc_eh.a"
        subprocess.run([*link, *whole, hidden, "-o", openmp], check=True)
        inputs = [*inputs, str(openmp)]
    flags = ["-O2", "-DMS_WIN64", f"-I{CORE / 'include'}", f"-I{python / 'include'}"]
    libraries = [python / "libs" / "python3.lib", "-lpthread"]
    subprocess.run([*link, *flags, *inputs, *libraries, "-o", module], check=True)


class BuildCore(build_ext):
    def get_ext_filename(self, name: str) -> str:
        if is_for_windows():
            return os.path.join(*name.split(".")) + ".pyd"
        return super().get_ext_filename(name)

    def build_extension(self, extension: Extension) -> None:
        objects, link_flags = compile_core()
        write_bindings(bindings := BUILD / "bindings.c")
        if is_for_windows():  # where setuptools would look for Microsoft's compiler
            module = Path(self.get_ext_fullpath(MODULE))
            link_for_windows([str(bindings), *objects], bool(link_flags), module)
            return
        extension.sources, extension.extra_link_args = [str(bindings)], link_flags
        extension.depends = extension.extra_objects = objects
        super().build_extension(extension)

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        for library in Path(self.build_lib).rglob(WINDOWS_OPENMP):
            shutil.copy(library, library.relative_to(self.build_lib))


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
