"""Threads, forks, signals, the environment and the interpreter's exit."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import layerkit as lk
from layerkit.native import lib
from layerkit.native.cores import cgroup_quota, usable_cores
from tests.systems import needs_fork

PRODUCT = "lk.ops.sum(lk.ops.ones((300, 300)) @ lk.ops.ones((300, 300))).item()"


def run(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**inherited, "LAYERKIT_NUM_THREADS": "2", **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )


def printed(code, **environment):
    done = run(code, **environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_the_environment_chooses_threads_and_instruction_set():
    code = "import layerkit as lk; print(lk.config.get_num_threads(), lk.config.isa())"
    chosen = printed(code, LAYERKIT_NUM_THREADS="", OMP_NUM_THREADS="5,2", LAYERKIT_ISA="baseline")
    assert chosen == ["5", "baseline"]
    assert "must be one of baseline" in run(code, LAYERKIT_ISA="mmx").stderr


def test_pinning_threads_leaves_their_number_alone():
    code = "import layerkit as lk; print(lk.config.get_num_threads())"
    found = printed(code, LAYERKIT_NUM_THREADS="", OMP_PROC_BIND="true")
    assert found == [str(usable_cores() if lib.lk_has_openmp() else 1)]


def test_threadpoolctls_limit_holds_for_its_block():
    code = """
        import threadpoolctl, layerkit as lk
        with threadpoolctl.threadpool_limits(1):
            print(lk.config.get_num_threads())
        print(lk.config.get_num_threads())
    """
    assert printed(code, OMP_NUM_THREADS="4") == ["1", "2" if lib.lk_has_openmp() else "1"]


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, float("inf")),
        ({"cpu.max": "max 100000"}, float("inf")),
        ({"cpu.max": "250000 100000"}, 2.5),
        ({"jobs/cpu.max": "100000 100000", "jobs/mine/cpu.max": "400000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_cgroup_quotas_are_read(tmp_path, files, cores):
    for name, text in {**files, "membership": "0::/jobs/mine\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cgroup_quota(str(tmp_path), str(tmp_path / "membership")) == cores


def test_denormals_are_flushed_in_kernels_and_nowhere_else():
    tiny = np.full(100_000, 1e-30, "float32")
    assert not np.any(lk.tensor(tiny) * 1e-10)
    assert np.all(tiny * np.float32(1e-10) > 0)


@needs_fork
def test_a_fork_works_while_another_thread_is_writing():
    code = f"""
        import os, threading, warnings, layerkit as lk
        warnings.simplefilter("ignore", DeprecationWarning)
        variable, stop = lk.Variable(lk.ops.zeros((500, 500))), threading.Event()
        def write():
            while not stop.is_set():
                variable.assign_add(1.0)
        thread = threading.Thread(target=write)
        thread.start()
        for _ in range(10):
            if not (child := os.fork()):
                variable.assign_add(1.0)
                os._exit({PRODUCT} != 27e6)
            print(os.waitpid(child, 0)[1])
        stop.set()
    """
    assert printed(code) == ["0"] * 10


def test_ctrl_c_is_never_swallowed_by_small_ops():
    code = """
        import time, layerkit as lk
        from tests.systems import press_ctrl_c_after
        x, caught = lk.ops.ones((4, 4)), 0
        x + x
        for _ in range(100):
            try:
                press_ctrl_c_after(0.0005)
                end = time.monotonic() + 5
                while time.monotonic() < end:
                    x + x
            except KeyboardInterrupt:
                caught += 1
        print(caught)
    """
    assert printed(code) == ["100"]


def test_the_interpreter_exits_while_a_daemon_thread_computes():
    code = f"""
        import threading, layerkit as lk
        started = threading.Event()
        def compute():
            while {PRODUCT}:
                started.set()
        threading.Thread(target=compute, daemon=True).start()
        print(started.wait())
    """
    assert printed(code) == ["True"]


NEIGHBOURS = {
    "sklearn": "from sklearn.cluster import KMeans; KMeans(2).fit([[n] for n in range(999)])",
    "torch": "import torch; torch.ones(300, 300) @ torch.ones(300, 300)",
}


@pytest.mark.parametrize("first", [True, False], ids=["before", "after"])
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_another_openmp_user_may_come_before_or_after(name, first):
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} is not installed")
    ours = f"import layerkit as lk; print({PRODUCT})"
    lines = [NEIGHBOURS[name]] * first + [ours, NEIGHBOURS[name], ours]
    assert printed("\n".join(lines)) == ["27000000.0"] * 2


def test_importing_loads_nothing_heavy():
    code = """
        import sys, layerkit as lk
        model = lk.Sequential([lk.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.fit([[1.0]], [1.0], verbose=0)
        from layerkit.core.optional import PACKAGES
        print(*{"tqdm", *PACKAGES} & set(sys.modules))
    """
    assert printed(code) == []
