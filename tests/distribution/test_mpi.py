"""Real MPI jobs on this machine. The assertions on numbers are in job.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import layerkit as lk
from layerkit.distribution.launch import share_of_cores
from layerkit.native.cores import usable_cores
from tests.systems import needs_mpich

JOB = Path(__file__).with_name("job.py")


def launch(ranks, scenario, folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    launcher = [shutil.which("mpiexec", path=path), "-n", str(ranks)] if ranks else []
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    environment.update(PYTHONPATH=str(JOB.parents[2]), OPENBLAS_NUM_THREADS="1")
    command = [*launcher, sys.executable, JOB, scenario, folder]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def backups(tmp_path_factory):
    """What a job of three ranks left when one of them was killed."""
    job = launch(3, "killed", folder := tmp_path_factory.mktemp("killed"))
    assert job.returncode and "signal 9" in job.stdout + job.stderr, job.stderr
    return folder


@needs_mpich
@pytest.mark.parametrize(
    ("ranks", "scenarios"),
    [
        (3, "resumed_by_as_many,equality,conduct"),
        (2, "resumed_by_fewer,equality,conduct"),
        (None, "resumed_by_fewer"),
    ],
    ids=["3 ranks", "2 ranks", "no mpiexec"],
)
def test_ranks_resume_and_give_one_processs_results(ranks, scenarios, backups, tmp_path):
    job = launch(ranks, scenarios, shutil.copytree(backups, tmp_path / "run"))
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("Epoch 1/3 - 2/2") == ("conduct" in scenarios)
    size = ranks or 1
    assert f"done on {size} with {max(1, usable_cores() // size)} threads" in job.stdout


@needs_mpich
@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("failing", ["77", "Rank 1 failed"]),
        ("leaving", ["rank 1 is at the end of the script"]),
    ],
)
def test_a_fault_on_one_rank_ends_the_job_with_its_cause(scenario, words, tmp_path):
    job = launch(2, scenario, tmp_path)
    assert job.returncode and all(word in job.stderr for word in words), job.stderr


@needs_mpich
def test_a_rank_that_never_joins_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setenv("LAYERKIT_JOIN_SECONDS", "1")
    job = launch(2, "absent", tmp_path)
    assert job.returncode and "_wait_for_every_rank_to_start" in job.stderr


@pytest.mark.parametrize(
    ("cores", "quota", "on_host", "share"),
    [
        (8, 99, [{0, 1}] * 2, 4),
        (4, 99, [{0}, {1}], 4),
        (4, 2, [{0}, {1}], 1),
        (2, 99, [{0}] * 3, 1),
    ],
)
def test_ranks_divide_the_cores_that_they_share(cores, quota, on_host, share):
    assert share_of_cores(cores, quota, on_host[0], on_host) == share


def test_one_process_is_one_rank():
    parallel = lk.distribution.DataParallel()
    lk.distribution.set_distribution(parallel)
    assert lk.distribution.distribution() is parallel and (parallel.rank, parallel.size) == (0, 1)
    lk.distribution.set_distribution(None)
    with pytest.raises(ValueError, match="auto_shard_dataset"):
        lk.distribution.DataParallel(auto_shard_dataset=False)
