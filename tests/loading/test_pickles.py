"""Pickles. The archives in pickles/ must open for ever: never write them again."""

import copy
import importlib
import importlib.util
import io
import os
import pickle
import pickletools
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
from layerkit.core import pickling
from layerkit.core.trackable import walk
from layerkit.core.tree import flatten_with_paths
from layerkit.loading.pickles.version_0 import STAND_INS
from tests.loading.pickles import samples
from tests.test_private_names import unreserved_names

FOLDER = Path(__file__).with_name("pickles")
ROOT = Path(__file__).parents[2]
OLD_NAMES = {
    module: names
    for module, *names in map(str.split, (FOLDER / "version_0_names.txt").read_text().splitlines())
}

each_sample = pytest.mark.parametrize("name", samples.SAMPLES)
each_version = pytest.mark.parametrize("version", range(pickling.VERSION + 1))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(version, member):
    with zipfile.ZipFile(FOLDER / f"version_{version}.zip") as archive:
        return archive.read(member)


def assert_same(got, wanted, tolerance=0.0):
    """The stored results may come from another instruction set, which rounds in its own way."""
    got, wanted = dict(flatten_with_paths(got)), dict(flatten_with_paths(wanted))
    assert got.keys() == wanted.keys()
    for path, value in wanted.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(got[path], value, tolerance, tolerance, err_msg=str(path))
        else:
            np.testing.assert_array_equal(got[path], value, err_msg=str(path))


def run_python(code, *arguments):
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@each_version
@each_sample
def test_a_stored_pickle_goes_on_as_its_original_did(name, version):
    loaded = pickle.loads(stored(version, f"{name}.pickle"))
    for node, _, _ in walk([loaded]):
        assert not (pickling.is_built_in(type(node)) and unreserved_names(node)), node
    wanted = pickle.loads(stored(version, f"{name}.expected"))
    assert_same(samples.observed(name, loaded), wanted, 1e-5)


@each_version
def test_a_stored_backup_resumes(version):
    with zipfile.ZipFile(FOLDER / f"version_{version}.zip") as archive:
        archive.extractall(members=[x for x in archive.namelist() if x.startswith(("log", "back"))])
    counter = samples.Counter()
    assert_same(
        samples.backed_up_run(counter), pickle.loads(stored(version, "backup.expected")), 1e-5
    )
    assert counter._epochs == [1, 2] and len(Path("log.csv").read_text().splitlines()) == 4


@each_version
@pytest.mark.parametrize("load", ["pickle.load", "pickle._load"])
def test_a_program_that_has_not_imported_layerkit_loads_a_pickle(load, version):
    Path("model.pickle").write_bytes(stored(version, "recurrent.pickle"))
    np.save("x.npy", samples.SEQUENCES)
    code = f"""if True:
        import pickle, sys, numpy
        model = {load}(open("model.pickle", "rb"))
        sys.stdout.buffer.write(pickle.dumps(model.predict(numpy.load("x.npy"), 4, verbose=0)))
    """
    wanted = pickle.loads(stored(version, "recurrent.expected"))["predictions"]
    assert_same(pickle.loads(run_python(code)), wanted, 1e-5)


@pytest.mark.parametrize("module", OLD_NAMES)
def test_every_name_that_a_pickle_with_no_version_can_give_is_found(module):
    """If a module that still exists has lost one, have it call `note_moved_names`."""
    package = module.partition(".")[2].partition(".")[0]
    public = getattr(lk, package) if package in lk.__all__ else lk
    for name in OLD_NAMES[module]:
        found = pickle.loads(f"c{module}\n{name}\n.".encode())
        assert callable(found) and found.__module__.startswith("layerkit")
        if isinstance(found, type):
            assert found is STAND_INS.get((module, name), getattr(public, name, found))


def test_programs_cannot_import_a_module_that_only_pickles_name():
    for _ in range(2):
        with pytest.raises(ModuleNotFoundError):
            import layerkit.random.seeding  # noqa: F401
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module("layerkit.interop.keras.tensorflow_ops")
        with pytest.raises(ImportError):
            from layerkit.ops.sparse import SparseTensor  # noqa: F401
        assert importlib.util.find_spec("layerkit.interop") is None
        assert not hasattr(lk, "interop") and not hasattr(lk.random, "seeding")
        pickle.loads(stored(0, "values.pickle"))
        pickle.loads(b"clayerkit.interop.keras.tensorflow_ops\nTensorFlowOp\n.")


@each_sample
@pytest.mark.parametrize("protocol", [None, 0, pickle.HIGHEST_PROTOCOL])
def test_a_copy_goes_on_as_its_original_does_bit_for_bit(name, protocol):
    original = samples.SAMPLES[name][0]()
    twin = (
        copy.deepcopy(original)
        if protocol is None
        else pickle.loads(pickle.dumps(original, protocol))
    )
    assert_same(samples.observed(name, twin), samples.observed(name, original))


class NotingUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        self.names.add((module, name))
        return super().find_class(module, name)


@pytest.mark.parametrize("name", [x for x in samples.SAMPLES if x not in ("datasets", "values")])
def test_a_pickle_holds_public_names_alone(name):
    content = pickle.dumps(samples.SAMPLES[name][0]())
    unpickler = NotingUnpickler(io.BytesIO(content))
    unpickler.names = set()
    unpickler.load()
    for module, found in unpickler.names:
        if module.startswith("layerkit"):
            assert found in getattr(lk, module.removeprefix("layerkit.")).__all__
    texts = [text for _, text, _ in pickletools.genops(content) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith(pickling.PREFIX)]


def test_a_pickle_from_a_later_version_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "VERSION", pickling.VERSION + 1)
        content = pickle.dumps(lk.layers.Dense(1))
    with pytest.raises(lk.errors.CheckpointError, match="Upgrade layerkit"):
        pickle.loads(content)


class Replacing(lk.Model):
    """Copies and replaces its whole `__dict__`, and is held by its own layer."""

    def __init__(self):
        super().__init__()
        self.inner = lk.Sequential([lk.Input((4,)), lk.layers.Dense(1)])
        self.inner.layers[0].find_owner = self.call
        self.unpicklable = lambda: None

    def call(self, x):
        return self.inner(x)

    def __getstate__(self):
        return {**self.__dict__, "unpicklable": None}

    def __setstate__(self, state):
        self.__dict__ = state


def test_a_subclass_may_pickle_its_own_dict_and_lie_in_a_cycle():
    model = samples.trained(Replacing())
    layer = pickle.loads(pickle.dumps(model.inner.layers[0]))
    twin = layer.find_owner.__self__
    assert twin.inner.layers[0] is layer and layer.output.shape == (None, 1)
    observe = samples.training_on(samples.X, samples.Y)
    assert_same(samples.plain(observe(twin)), samples.plain(observe(model)))


def test_a_shallow_copy_shares_its_weights():
    model = samples.small_model()
    twin = copy.copy(model)
    assert twin.layers == model.layers and twin.weights[0] is model.weights[0]
    np.testing.assert_array_equal(twin(samples.X), model(samples.X))
