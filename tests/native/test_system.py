"""What differs between systems. macOS's calls are played by stand-ins, and so are compilers."""

import ctypes
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from layerkit.checkpoint.io import atomic
from layerkit.native import system
from layerkit.native.cores import usable_cores

as_macos = pytest.mark.skipif(system.IS_WINDOWS, reason="Windows has no fcntl to play macOS with")


def test_a_process_is_known_to_have_ended():
    command = [sys.executable, "-S", "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        assert system.is_running(child.pid) and child.poll() is None
        child.communicate(b"\n")
    assert not system.is_running(child.pid)


def test_the_cores_are_counted():
    assert 1 <= usable_cores() <= os.cpu_count()
    assert sys.platform == "linux" or usable_cores() == system.physical_cores()


@pytest.mark.parametrize("name", ["C:", "c:file", "file:stream", "NUL", "con.txt", ".. ", "a."])
def test_names_that_mean_something_else_on_windows(name):
    assert system.is_plain_name(name) != system.IS_WINDOWS
    assert system.is_plain_name("模型 1.tar.gz")


@as_macos
@pytest.mark.parametrize("fault", [None, OSError()], ids=["local", "network"])
def test_macos_flushes_the_drive_before_and_after_the_rename(tmp_path, monkeypatch, fault):
    atomic.write(path := tmp_path / "file", [b"old"])
    seen = []

    def control(descriptor, command):
        seen.append((command, path.read_bytes()))
        if fault:
            raise fault

    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(system, "fcntl", SimpleNamespace(fcntl=control, F_FULLFSYNC=51))
    atomic.write(path, [b"new"])
    assert seen == [(51, b"old"), (51, b"new")]


@as_macos
@pytest.mark.parametrize(
    ("known", "cores"),
    [({b"hw.perflevel0.physicalcpu": 6, b"hw.physicalcpu": 10}, 6), ({b"hw.physicalcpu": 4}, 4)],
    ids=["two kinds of core", "one kind"],
)
def test_macos_counts_performance_cores(monkeypatch, known, cores):
    def sysctlbyname(name, count, *_):
        count._obj.value = known.get(name, 0)
        return 0 if name in known else -1

    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(sysctlbyname=sysctlbyname))
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    assert usable_cores() == cores


@pytest.mark.parametrize("source", ["brew", "LDFLAGS", "nowhere"])
def test_a_build_with_apples_clang_finds_libomp_or_says_so(monkeypatch, capsys, source):
    tools = mock.Mock(build_ext=object)
    with mock.patch.dict(sys.modules, {"setuptools": tools, "setuptools.command.build_ext": tools}):
        setup = runpy.run_path(str(Path(__file__).parents[2] / "setup.py"))

    def run(command, **_):
        links = {"-Xpreprocessor", "-L/keg/lib", "-lomp"} <= set(command)
        return SimpleNamespace(returncode=not links, stdout="/keg\n")

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr("shutil.which", lambda name: name == source)
    monkeypatch.setenv("LDFLAGS", "-L/keg/lib" * (source == "LDFLAGS"))
    monkeypatch.delenv("LAYERKIT_OPENMP", raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    compile_flags, link_flags = setup["find_openmp"](["clang"])
    assert ("-I/keg/include" in compile_flags) == (source == "brew")
    assert ("-lomp" in link_flags) != ("ONE THREAD" in capsys.readouterr().err)
    assert bool(link_flags) == (source != "nowhere")
