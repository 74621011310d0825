"""Checkpoints of any objects: subsets, parts, waiting, and the status."""

import copy
import io
import os
import random

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.checkpoint.io.source import Source
from layerkit.errors import ArgumentError, CheckpointError, UnsupportedError
from tests.checkpoint.helpers import X, bits, file_of, manifest_of, stack


def saved(*root, **named):
    return lk.Checkpoint(*root, **named).save(io.BytesIO())


def step(model, optimizer):
    with lk.GradientTape() as tape:
        loss = lk.ops.sum(model(X) ** 2)
    optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)


class Box(lk.Trackable):
    def __init__(self, **contents):
        for name, item in contents.items():
            setattr(self, name, item)


def test_any_subset_or_part_loads_alone():
    generator, discriminator = stack(3, 4), stack(2, 1)
    file = saved(gan=Box(generator=generator, discriminator=discriminator), step=3)
    status = lk.Checkpoint(gan=Box(generator=(fresh := stack(3, 4)))).restore(file)
    assert bits(fresh) == bits(generator)
    assert "step" in status.unused and "gan/generator/layers/0/kernel" in status.restored
    status.assert_existing_objects_matched().assert_nontrivial_match().expect_partial()
    with pytest.raises(AssertionError, match="unused"):
        status.assert_consumed()

    lk.Checkpoint(backbone := stack(2, 1)).restore(file, part="gan/discriminator").assert_consumed()
    assert bits(backbone) == bits(discriminator)
    assert bits(lk.models.load_model(file, part="gan/generator")) == bits(generator)
    lk.Checkpoint(dense := layers.Dense(3)).restore(file, part=["gan", "generator", "layers", 0])
    np.testing.assert_array_equal(dense(X), generator.layers[0](X))


def test_a_wrong_part_lists_the_right_ones():
    file = saved(generator=stack(1), step=3)
    for attempt in (
        lambda: lk.models.load_model(file),
        lambda: lk.models.load_model(file, part="generater"),
        lambda: stack(1).load_weights(file),
    ):
        with pytest.raises(CheckpointError, match="generator"):
            attempt()


def test_a_part_is_all_that_is_read(monkeypatch):
    file = saved(small=lk.Variable([1.0]), large=lk.Variable(np.ones(2**18, "float32")))
    sizes, fill = [], Source.fill
    monkeypatch.setattr(Source, "fill", lambda s, at, b: sizes.append(len(b)) or fill(s, at, b))
    lk.Checkpoint(small := lk.Variable([0.0])).restore(file, part="small")
    assert float(small[0]) == 1 and 0 < sum(sizes) < 2**13


def test_weights_and_slots_are_restored_when_they_are_made(tmp_path):
    model, optimizer = stack(3, 1), lk.optimizers.Adam(0.1)
    step(model, optimizer)
    path = lk.Checkpoint(model=model, optimizer=optimizer).save(tmp_path / "run.h5")
    late = lk.Checkpoint(
        model=lk.Sequential([layers.Dense(3), layers.Dense(1)]), optimizer=lk.optimizers.Adam()
    )
    status = late.restore(path)
    os.unlink(path)
    assert len(status.waiting) == 12
    with pytest.raises(AssertionError, match="waiting"):
        status.assert_consumed()
    twin = copy.deepcopy(late)
    step(model, optimizer)
    for each in (late, twin):
        step(each.model, each.optimizer)
        assert bits(each.model) == bits(model) and bits(each.optimizer) == bits(optimizer)
    status.assert_consumed()


class Lazy(lk.Model):
    def __init__(self):
        super().__init__()
        self.first, self.rest = layers.Dense(3), []

    def build(self, shape):
        self.rest.append(layers.Dense(2))
        self.made = {"norm": [layers.BatchNormalization()], "tied": self.first}

    def call(self, x):
        return self.made["norm"][0](self.rest[0](self.first(x)))


@pytest.mark.parametrize("is_built", [False, True])
def test_a_save_keeps_what_still_waits(is_built):
    def fresh():
        return lk.Checkpoint(model=Lazy(), optimizer=lk.optimizers.Adam(0.1))

    first, second, third = fresh(), fresh(), fresh()
    step(first.model, first.optimizer)
    if is_built:
        second.model(X)
    second.restore(first.save(io.BytesIO()))
    status = third.restore(second.save(io.BytesIO()))
    for each in (first, second, third):
        step(each.model, each.optimizer)
        assert bits(each.model) == bits(first.model)
    status.assert_consumed()


def test_a_name_that_is_attached_later_is_restored():
    (checkpoint := lk.Checkpoint()).restore(saved(scale=lk.Variable(5.0)))
    checkpoint.scale = lk.Variable(0.0)
    assert float(checkpoint.scale) == 5


def test_a_misfit_is_reported_when_it_is_restored():
    lk.Checkpoint(dense := layers.Dense(2)).restore(saved(stack(3).layers[0]))
    with pytest.raises(CheckpointError, match=r"\(4, 2\).*\(4, 3\)"):
        dense(X)


def test_a_variable_with_no_value_is_an_error_unless_allowed():
    file = saved(a=lk.Variable(1.0), count=7)
    checkpoint = lk.Checkpoint(a=lk.Variable(0.0), b=lk.Variable(2.0), count=0)
    with pytest.raises(CheckpointError, match="b is missing"):
        checkpoint.restore(file)
    assert (float(checkpoint.a), checkpoint.count) == (0, 0)
    status = checkpoint.restore(file, allow_missing=True)
    assert (float(checkpoint.a), float(checkpoint.b), checkpoint.count) == (1, 2, 7)
    assert status.missing == ["b"]
    with pytest.raises(AssertionError, match="no values for b"):
        status.assert_existing_objects_matched()
    with pytest.raises(AssertionError, match="None"):
        checkpoint.restore(None).assert_nontrivial_match()


def test_shared_things_and_cycles_are_stored_once():
    def tangle(value):
        box = Box(weight=(weight := lk.Variable(value)), again=[weight, {"key": weight}])
        box.itself = Box(parent=box)
        return box

    content = file_of(lk.Checkpoint(tangle(3.0)))
    assert len(manifest_of(content)["values"]) == 1
    lk.Checkpoint(box := tangle(0.0)).restore(io.BytesIO(content)).assert_consumed()
    assert float(box.weight) == 3 and box.again[0] is box.weight


def test_two_values_cannot_go_into_one_variable():
    file, tied = saved(a=lk.Variable(1.0), b=lk.Variable(2.0)), lk.Variable(0.0)
    with pytest.raises(CheckpointError, match="shared"):
        lk.Checkpoint(a=tied, b=tied).restore(file)


def test_an_optimizer_does_not_bring_its_model():
    step(model := stack(3), optimizer := lk.optimizers.Adam())
    values = manifest_of(file_of(lk.Checkpoint(optimizer=optimizer)))["values"]
    assert model.weights and all(value["shape"] == [] for value in values)


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 2**80, -0.0, float("nan"), "größe\0\ud800", b"\xff", np.float16(1.5)),
        *([1, (2.5, "x")], {1: "a", ("k", 2): None}, list(range(3000)), np.array(["a", "bc"])),
        *(np.arange(6).reshape(2, 3).T, np.zeros((0, 3), "uint16"), lk.tensor([True])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_plain_data_comes_back_as_it_was(value):
    (checkpoint := lk.Checkpoint(item=0)).restore(saved(item=value))
    assert type(checkpoint.item) is type(value) and repr(checkpoint.item) == repr(value)


def test_streams_and_totals_go_on():
    def parts(seed):
        return {
            "numpy": np.random.default_rng(seed),
            "legacy": np.random.RandomState(seed),
            "python": random.Random(seed),
            "seeds": lk.random.SeedGenerator(seed),
            "mean": lk.metrics.Mean(),
            "rows": iter(lk.data.Dataset.range(50).shuffle(10, seed=0)),
        }

    def draw(held):
        held["mean"].update(number := held["numpy"].random())
        others = held["legacy"].normal(), held["python"].random(), int(next(held["rows"]))
        noise = float(lk.random.normal((), seed=held["seeds"]))
        return number, others, noise, float(held["mean"].result())

    first, second = parts(1), parts(2)
    draw(first)
    lk.Checkpoint(**second).restore(saved(**first)).assert_consumed()
    assert draw(second) == draw(first)


class Counter(lk.Trackable):
    def __init__(self, count, most=9):
        self.count, self.most = count, most

    def get_checkpoint_state(self):
        return self.count

    def set_checkpoint_state(self, state):
        if state > self.most:
            raise OverflowError
        self.count = state


def test_a_hook_that_fails_undoes_the_restore():
    file = saved(a=Counter(5), b=Counter(5), weight=lk.Variable(1.0))
    checkpoint = lk.Checkpoint(a=Counter(0), b=Counter(0, most=1), weight=lk.Variable(0.0))
    with pytest.raises(CheckpointError, match=r"Counter.*OverflowError"):
        checkpoint.restore(file)
    assert (checkpoint.a.count, float(checkpoint.weight)) == (0, 0)
    checkpoint.b.most = 9
    checkpoint.restore(file)
    assert (checkpoint.a.count, checkpoint.b.count, float(checkpoint.weight)) == (5, 5, 1)


def test_a_compiled_function_sees_the_restore():
    weight = lk.Variable(1.0)
    double = lk.function(lambda: 2 * weight)
    assert [float(double()) for _ in range(3)] == [2] * 3
    lk.Checkpoint(weight).restore(saved(lk.Variable(4.0)))
    assert float(double()) == 8 and double.trace_count == 1


def test_what_cannot_be_saved_is_named():
    with pytest.raises(UnsupportedError, match=r"'thing'.*object"):
        saved(thing=object())
    with pytest.raises(UnsupportedError, match="key"):
        saved(table={object(): lk.Variable(1.0)})
    with pytest.raises(ArgumentError, match="path"):
        lk.Checkpoint("model.h5")
