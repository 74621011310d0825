"""No saved value is dropped, and no sound file gives way to a worse one."""

import errno
import io
import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import layerkit as lk
from layerkit import callbacks, layers, ops
from layerkit.errors import ArgumentError, CheckpointError, LayerkitWarning
from tests.checkpoint.helpers import ENDINGS, X, Y, bits, noise, regressor, stack
from tests.systems import needs_links


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(model, *hooks, **options):
    return model.fit(X, Y, batch_size=12, callbacks=list(hooks), verbose=0, **options)


def as_keras_wrote_it(path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path) as ours, h5py.File("keras.weights.h5", "w") as theirs:
        ours.copy("layers", theirs)
    return "keras.weights.h5"


class Block(lk.Model):
    def __init__(self, norm=False, bias=False, depth=1):
        super().__init__()
        self.body, self.with_bias = [layers.Dense(4) for _ in range(depth)], bias
        if norm:
            self.norm = layers.LayerNormalization()

    def build(self, shape):
        if self.with_bias:
            self.bias = self.add_weight((4,))
        self.built = True

    def call(self, x):
        for layer in [*self.body, getattr(self, "norm", ops.abs)]:
            x = layer(x)
        return x


def chain(*middle):
    return lk.Sequential([layers.Dense(4), *middle])


@pytest.mark.parametrize("built", [True, False])
@pytest.mark.parametrize(
    "saved, live",
    [
        (lambda: chain(layers.Dense(4)), lambda: chain(layers.Dense(4, use_bias=False))),
        (lambda: chain(layers.Dense(4)), chain),
        (lambda: chain(layers.LayerNormalization(), chain()), lambda: chain(chain())),
        (lambda: Block(norm=True), Block),
        (lambda: Block(bias=True), Block),
        (lambda: Block(depth=2), Block),
    ],
)
def test_a_saved_weight_with_no_place_is_refused_for_good(saved, live, built):
    (saved := saved())(X)
    saved.save_weights("a.weights.h5")
    live = live()
    if built:
        live(X)
        with pytest.raises(CheckpointError, match="no place"):
            live.load_weights("a.weights.h5")
        with pytest.warns(LayerkitWarning, match="no place"):
            live.load_weights("a.weights.h5", skip_mismatch=True)
        return
    live.load_weights("a.weights.h5")
    for _ in range(3):
        with pytest.raises(CheckpointError, match="no place"):
            live.predict(X[:2])


def test_a_layer_left_out_of_a_file_from_keras_is_refused():
    stack(4, 4).save_weights("a.weights.h5")
    with pytest.raises(CheckpointError, match="dense_1 has no place"):
        stack(4).load_weights(as_keras_wrote_it("a.weights.h5"))


def test_a_load_that_fits_mends_a_model_whose_load_failed():
    stack(4, 3).save_weights("wrong.weights.h5")
    (right := stack(4, 2)).save_weights("right.weights.h5")
    (model := chain(layers.Dense(2))).load_weights("wrong.weights.h5")
    with pytest.raises(CheckpointError, match="shape"):
        model(X)
    model.load_weights("right.weights.h5")
    model(X)
    assert bits(model) == bits(right)


@pytest.mark.parametrize("says_so_itself", [False, True])
def test_a_second_thread_waits_for_the_saved_weights(says_so_itself):
    class Slow(layers.Layer):
        meanwhile = tuple

        def build(self, shape):
            self.shift = self.add_weight((4,), "normal")
            if says_so_itself:
                self.built = True
            self.meanwhile()

        def call(self, x):
            return x + self.shift

    wanted, answers = (saved := Slow())(X), []
    lk.saving.save_weights(saved, "a.weights.h5")
    lk.saving.load_weights(live := Slow(), "a.weights.h5")
    other = threading.Thread(target=lambda: answers.append(live(X)))
    live.meanwhile = lambda: (other.start(), other.join(0.05))
    answers.append(live(X))
    other.join()
    np.testing.assert_array_equal(answers, [wanted, wanted])


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_failed_build_leaves_nothing(error):
    class Parent(layers.Layer):
        def __init__(self):
            super().__init__()
            self.child, self.parts, self.errors = layers.Dense(2), [], iter([error])

        def build(self, shape):
            self.child.build(shape)
            self.parts.append(self.add_weight((1,)))
            self.built = True
            for failure in self.errors:
                raise failure

    with pytest.raises(error):
        (layer := Parent()).build((None, 3))
    assert not (layer.built or layer.child.built or layer.weights or layer.parts)
    layer.build((None, 5))
    assert [weight.shape for weight in layer.weights] == [(1,), (5, 2), (2,)]


class Tied(layers.Layer):
    def __init__(self, table, **kwargs):
        super().__init__(**kwargs)
        self.table = table

    def call(self, x):
        return ops.matmul(x, ops.transpose(self.table))


def tied_model(way):
    (dense := layers.Dense(4, name="dense")).build((None, 4))
    if way == "assigned":
        (other := layers.Dense(4)).build((None, 4))
        other.bias = dense.bias
        return lk.Sequential([lk.Input((4,)), other, dense])
    table = lk.Variable(noise(4, 4))
    pair = {
        "forward": [dense, Tied(dense.kernel)],
        "backward": [Tied(dense.kernel), dense],
        "free": [Tied(table), Tied(table)],
    }
    return lk.Sequential([lk.Input((4,)), *pair[way], layers.Dense(2)])


@pytest.mark.filterwarnings(
    "ignore:the loss does not depend"
)  # of the weight that was assigned over
@pytest.mark.parametrize("way", ["forward", "backward", "free", "assigned"])
def test_tied_weights_train_on_as_they_would_have(way):
    (model := tied_model(way)).compile("adam", "mse")
    y = model(X) + 1
    model.train_on_batch(X, y)
    model.save("a.keras")
    loaded = lk.models.load_model("a.keras", {"Tied": Tied})
    for each in (model, loaded):
        each.train_on_batch(X, y)
    assert bits(loaded) == bits(model)
    assert b'"value": [' not in Path("a.keras").read_bytes()


def test_json_keeps_a_tie():
    again = lk.models.model_from_json(tied_model("forward").to_json(), {"Tied": Tied})
    assert again.layers[1].table is again.layers[0].kernel


def test_load_own_variables_is_called_for_a_models_files_alone():
    class Doubled(layers.Dense):
        def load_own_variables(self, store):
            super().load_own_variables(store)
            self.kernel.assign(self.kernel * 2)

    model = lk.Sequential([lk.Input((1,)), Doubled(1, kernel_initializer="ones")])
    model.save_weights("a.weights.h5")
    for path in ("a.weights.h5", as_keras_wrote_it("a.weights.h5")):
        model.load_weights(path)
        assert model.get_weights()[0] == 2
    lk.Checkpoint(model).restore("a.weights.h5")
    assert model.get_weights()[0] == 1


def test_a_recurrent_state_is_in_checkpoints_and_not_in_weights():
    def make():
        rnn = layers.Bidirectional(layers.GRU(2, stateful=True))
        return lk.Sequential([lk.Input(batch_shape=(1, 3, 2)), rnn])

    x, used = noise(1, 3, 2), make()
    first = used(x)
    used.save("a.keras"), used.save_weights("a.weights.h5")
    for path in ("a.keras", "a.weights.h5"):
        (loaded := make()).load_weights(path)
        np.testing.assert_array_equal(loaded(x), first)
    lk.Checkpoint(resumed := make()).restore("a.keras")
    np.testing.assert_array_equal(resumed(x), used(x))


@pytest.mark.parametrize(
    "array",
    [
        np.ones(3, [("reward", "f4", (2,)), ("action", "i4")]),
        np.array([1 + 2j, 3]),
        np.array(["2020-01-01"], "datetime64[D]"),
        np.ma.MaskedArray([1, 2], [False, True]),
    ],
    ids=lambda array: str(array.dtype),
)
def test_arrays_of_other_dtypes_are_kept(array):
    saved, live = lk.Trackable(), lk.Trackable()
    saved.memory, live.memory = array, np.zeros(array.shape, array.dtype)
    lk.Checkpoint(agent=live).restore(lk.Checkpoint(agent=saved).save(io.BytesIO()))
    assert repr(live.memory) == repr(array)
    saved.memory = np.array([object()])
    with pytest.raises(ArgumentError, match="agent/memory"):
        lk.Checkpoint(agent=saved).save(io.BytesIO())


def test_named_state_that_the_file_lacks_is_missing():
    lk.Checkpoint(v=lk.Variable(1.0)).save("a.h5")
    run = lk.Checkpoint(v=lk.Variable(0.0), mean=np.zeros(3), epoch=0, losses=[1.0])
    assert run.restore("a.h5").missing == ["mean", "epoch", "losses"]


def test_a_late_value_does_not_undo_training():
    lk.Checkpoint(items=[lk.Variable(1.0)], step=lk.Variable(5)).save("a.h5")
    (run := lk.Checkpoint()).restore("a.h5")
    run.items = []
    run.items.append(trained := lk.Variable(7.0))
    run.step = lk.Variable(0)
    assert (float(trained), int(run.step)) == (7, 5)


SAVERS = [
    *(lambda model, ending=ending: model.save("a" + ending) for ending in ENDINGS),
    lambda model: model.save_weights("a.weights.h5"),
    lambda model: model.save("a", zipped=False),
    lambda model: lk.Checkpoint(model=model).save("a.h5"),
    lambda model: lk.CheckpointManager(lk.Checkpoint(model=model), ".", 1).save(),
]


@pytest.mark.parametrize("save", SAVERS)
def test_sound_weights_are_not_replaced_by_nan_or_by_none(save):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    save(model := stack(2))
    before = files()
    model.weights[1].assign([0, np.nan])
    for worse, fault in ((model, "NaN"), (lk.Sequential([layers.Dense(2)]), "not built")):
        with pytest.raises(CheckpointError, match=fault):
            save(worse)
    assert files() == before


def test_a_run_that_diverges_keeps_its_sound_files():
    def poison(epoch, logs):
        if epoch == 1:
            model.weights[0].assign(model.weights[0] * np.nan)

    hooks = [callbacks.LambdaCallback(on_epoch_end=poison), callbacks.ModelCheckpoint("a.keras")]
    backup, model = callbacks.BackupAndRestore("b", delete_checkpoint=False), regressor()
    with pytest.warns(LayerkitWarning, match="no longer finite"):
        fit(model, *hooks, backup, epochs=2)
    assert np.isfinite(lk.models.load_model("a.keras").get_weights()[0]).all()
    assert fit(regressor(), backup, epochs=2).epoch == [1]


@pytest.mark.parametrize(
    "start, options, is_kept",
    [
        (lambda: lk.models.load_model("best.keras"), {}, True),
        (lambda: lk.models.load_model("last.keras"), {}, True),
        (lambda: (x := regressor("sgd"), x.load_weights("best.keras"))[0], {}, True),
        (regressor, {"initial_epoch": 2}, True),
        (regressor, {}, False),
        (lambda: lk.models.load_model("best.keras"), {"validation_data": (-X, Y)}, False),
    ],
)
def test_a_run_that_goes_on_must_beat_the_best_file(start, options, is_kept):
    def train(model, scores, **options):
        score = callbacks.LambdaCallback(on_epoch_end=lambda at, logs: logs.update(acc=scores[at]))
        best = callbacks.ModelCheckpoint("best.keras", "acc", save_best_only=True)
        fit(model, score, best, callbacks.ModelCheckpoint("last.keras"), epochs=3, **options)
        return Path("best.keras").read_bytes()

    before = train(regressor(), [1, 9, 2])
    assert (train(start(), [3, 4, 5], **options) == before) == is_kept


def test_a_key_that_a_callback_adds_at_times_is_waited_for():
    def score(epoch, logs):
        logs.update({"f1": epoch} if epoch % 2 else {})

    adder = callbacks.LambdaCallback(on_epoch_end=score)
    watchers = [callbacks.EarlyStopping("f1"), callbacks.ReduceLROnPlateau("f1")]
    fit(regressor(), adder, *watchers, callbacks.ModelCheckpoint("{f1}.h5"), epochs=3)
    assert os.listdir() == ["1.h5"] and [watcher.best for watcher in watchers] == [1, 1]
    with pytest.raises(ArgumentError, match=r"'f2'.*No callback added"):
        fit(regressor(), adder, callbacks.EarlyStopping("f2", mode="max"), epochs=2)


@pytest.mark.parametrize("text", ["epoch,loss,mae\n0,1,2", "epoch,loss,mae\r0,1,2\r"])
def test_csv_rows_go_below_those_that_are_there(text):
    Path("log.csv").write_text(text, newline="")
    fit(regressor(), callbacks.CSVLogger("log.csv", append=True))
    assert len(lines := Path("log.csv").read_text().splitlines()) == 3 and lines[1] == "0,1,2"


@pytest.mark.parametrize("content", [b"epoch;loss\n0;1\n", "epoch,loss\n0,1\n".encode("utf-16")])
def test_a_csv_file_in_another_form_is_left_alone(content):
    Path("log.csv").write_bytes(content)
    with pytest.raises(lk.errors.DataFileError, match=r"separator|NUL"):  # the last on 3.10
        fit(regressor(), callbacks.CSVLogger("log.csv", append=True))
    assert Path("log.csv").read_bytes() == content


def test_tensorboard_counts_on_from_the_models_steps():
    pytest.importorskip("tensorboardX")
    fit(regressor(steps=3), board := callbacks.TensorBoard("logs", update_freq=1))
    assert board._lk_steps == 5


def test_a_reader_takes_the_file_that_replaced_the_one_it_wanted():
    writer = lk.CheckpointManager(lk.Checkpoint(v=lk.Variable(1.0)), ".", 1)
    writer.save()

    class Slow(lk.Checkpoint):
        def restore(self, path):
            if path.endswith("1.h5"):
                writer.save()
            return super().restore(path)

    restored = lk.CheckpointManager(Slow(v=lk.Variable(0.0)), ".").restore_or_initialize()
    assert restored == os.path.join(".", "ckpt-2.h5")


@pytest.mark.parametrize("call", ["layerkit.native.system.read_at", "os.listdir"])
def test_a_lost_mount_is_neither_damage_nor_a_fresh_start(call):
    (manager := lk.CheckpointManager(lk.Checkpoint(v=lk.Variable(1.0)), ".")).save()
    fault = OSError(errno.ENOTCONN, os.strerror(errno.ENOTCONN))
    with mock.patch(call, side_effect=fault), pytest.raises(CheckpointError, match="mount"):
        manager.restore_or_initialize()


def test_another_hosts_save_is_left_until_it_is_old():
    (other := Path(f".layerkit-00000000-1-{'0' * 16}.partial")).touch()
    stack(2).save("a.h5")
    assert other.exists()
    os.utime(other, (0, 0))
    stack(2).save("a.h5")
    assert not other.exists()


def test_a_failed_save_changes_no_member_of_a_folder():
    stack(2).save("a", zipped=False)
    before = {path: path.read_bytes() for path in Path("a").iterdir()}
    fault = OSError(errno.ENOSPC, "full")
    with mock.patch("os.fsync", side_effect=fault), pytest.raises(CheckpointError, match="full"):
        stack(3).save("a", zipped=False)
    assert {path: path.read_bytes() for path in Path("a").iterdir()} == before


def test_a_file_loads_after_hdf5_died_with_it_open():
    pytest.importorskip("h5py")
    (model := stack(2)).save("a.h5")
    code = "import h5py, os; file = h5py.File('a.h5', 'r+'); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert bits(lk.models.load_model("a.h5")) == bits(model)


@needs_links
def test_a_folder_of_links_into_one_cache_loads():
    (model := stack(2)).save_weights("a.weights.h5")
    Path("blobs").mkdir(), Path("snapshot").mkdir()
    os.rename(as_keras_wrote_it("a.weights.h5"), "blobs/1")
    Path("blobs/2").write_text(model.to_json())
    Path("snapshot/model.weights.h5").symlink_to("../blobs/1")
    Path("snapshot/config.json").symlink_to("../blobs/2")
    assert bits(lk.models.load_model("snapshot")) == bits(model)
