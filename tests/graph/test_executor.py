import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.graph.steps import CompiledStep
from layerkit.native import lib

RNG = np.random.default_rng(0)
X, Y = RNG.random((3200, 40), "float32"), RNG.integers(0, 3, 3200)


def training_step():
    layers = [lk.layers.Dense(200, "relu") for _ in range(4)]
    model = lk.Sequential([lk.Input((40,)), *layers, lk.layers.Dense(3)])
    loss, optimizer = (
        lk.losses.SparseCategoricalCrossentropy(from_logits=True),
        lk.optimizers.Adam(),
    )

    def train(model, batch):
        with lk.GradientTape() as tape:
            value = loss(batch[1], model(batch[0]))
        optimizer.apply(tape.gradient(value, model.trainable_weights), model.trainable_weights)

    step = CompiledStep(train)
    for _ in range(4):
        step(model, (X[:32], Y[:32]))
    return model, step


def test_the_arena_is_smaller_than_the_sum_of_the_intermediates():
    (executable,) = training_step()[1].executables
    assert 0 < executable.program.arena_bytes < executable.program.intermediate_bytes


@pytest.mark.skipif(os.environ.get("LAYERKIT_POOL") == "off", reason="the frame is not reused")
def test_a_hundred_compiled_steps_allocate_nothing():
    model, step = training_step()
    order = RNG.permutation(len(X))
    step.run_rows(model, (X, Y), order, 0, 32, 1, 60.0)
    before = lib.lk_pool_read_stats()
    assert step.run_rows(model, (X, Y), order, 0, 32, 100, 60.0)[0] == 100
    after = lib.lk_pool_read_stats()
    assert after.system_allocations == before.system_allocations
    assert after.requests == before.requests + 1  # the call's frame, from the pool
    assert after.live_bytes == before.live_bytes


def test_threads_may_call_one_program_at_once(threads):
    threads(2)
    kernel, calls = lk.Variable(X[:40]), lk.Variable(0)

    @lk.function
    def run(x):
        calls.assign_add(1)
        return ops.sum(ops.tanh(x @ kernel), axis=0)

    shares = [lk.tensor(X[n * 400 : n * 400 + 400]) for n in range(8)]
    wanted = [run(x).tolist() for x in shares]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda x: run(x).tolist(), shares * 20)) == wanted * 20
    assert int(calls) == 8 * 21


@pytest.mark.parametrize("count", [1, 3])
def test_a_fault_names_the_op_layer_and_line_and_writes_nothing(count, threads):
    threads(count)
    embed, total = lk.layers.Embedding(5, 4000, name="words"), lk.Variable(0.0)

    @lk.function
    def run(ids):
        total.assign_add(1.0)
        noise = lk.random.normal((), seed=seeds)
        return embed(ids + ops.cast(0 * total * noise, "int32"))

    seeds, good = lk.random.SeedGenerator(1), np.zeros(50, "int32")
    run(good), run(good)
    state, line = seeds.state.tolist(), run.__wrapped__.__code__.co_firstlineno + 4
    with pytest.raises(
        IndexError, match=rf"layer 'words', at .*test_executor.py:{line}: \w+: .*\b7\b"
    ):
        run(good + 7)
    assert (float(total), seeds.state.tolist()) == (2, state)
    run(good)
    assert float(total) == 3


def compiled_after(steps, function, owner=None):
    step = CompiledStep(function)
    results = [float(step(owner, lk.tensor(1.0))) for _ in range(steps)]
    return results, bool(step.executables)


def test_a_step_compiles_only_if_python_adds_nothing_to_it():
    assert compiled_after(6, lambda _, x: x + 1) == ([2] * 6, True)

    counter = iter(range(99))
    assert compiled_after(30, lambda _, x: x * next(counter)) == (list(range(30)), False)

    assert not compiled_after(9, lambda _, x: x if np.random.rand() < 2 else -x)[1]

    def every_fifth(owner, x):
        owner.calls += 1
        return x * (owner.calls % 5 == 0)

    owner = lk.Trackable()
    owner.calls = 0
    assert compiled_after(20, every_fifth, owner) == ([0, 0, 0, 0, 1] * 4, False)


def test_ever_changing_shapes_are_not_recorded_and_hold_no_memory():
    step = CompiledStep(lambda _, x: ops.sum(x))
    for size in range(2000):
        assert float(step(None, ops.ones((size,)))) == size
    assert not step._compiler.entries and len(step._compiler.sightings) <= 512


def test_rows_are_gathered_in_order_and_collected():
    step, order = CompiledStep(lambda _, x: {"twice": x * 2}), RNG.permutation(100)
    done, parts = 0, []
    while done < 10:
        steps, outputs = step.run_rows(None, X, order, done * 10, 10, 10 - done, 60.0, True)
        done, parts = done + steps, [*parts, outputs["twice"]]
    assert len(parts) < 10
    np.testing.assert_array_equal(np.concatenate(parts), X[order] * 2)
    with pytest.raises(IndexError, match="row 3200"):
        step.run_rows(None, X, np.full(10, 3200), 0, 10, 1, 60.0)
    with pytest.raises(ValueError, match="rows 3195 to 3205"):
        step.run_rows(None, X, None, 3195, 10, 1, 60.0)
