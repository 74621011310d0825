import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, ops
from layerkit.native import lib


def live_bytes():
    return lib.lk_pool_read_stats().live_bytes


def test_sources_come_back_in_their_nest():
    a, b, unused = lk.Variable(2.0), lk.tensor(3.0), lk.Variable([1.0, 1.0])
    with lk.GradientTape(persistent=True) as tape:
        tape.watch({"b": b})
        y = a * a * b
    assert tape.gradient(y, {"a": a, "rest": [(b, b), unused]}) == {"a": 12, "rest": [(4, 4), None]}
    assert tape.gradient(y, unused, unconnected_gradients="zero").tolist() == [0, 0]
    assert tape.gradient(y, y) == 1


def test_several_targets_their_weights_and_an_intermediate_source():
    x = lk.Variable([1.0, 2.0])
    with lk.GradientTape(persistent=True) as tape:
        square = x * x
        total = ops.sum(3 * square)
    assert tape.gradient([square, total], x).tolist() == [8, 16]
    assert tape.gradient([square, total], x, [[1, 0], 2]).tolist() == [14, 24]
    by_key = tape.gradient({"a": square, "b": total}, x, {"b": 2, "a": np.array([1, 0])})
    assert by_key.tolist() == [14, 24]
    assert [g.tolist() for g in tape.gradient(total, [square, x])] == [[3, 3], [6, 12]]


def test_what_is_watched():
    trained, frozen, constant = lk.Variable(1.0), lk.Variable(1.0, trainable=False), ops.ones(())
    sources = [trained, frozen, constant]
    with lk.GradientTape() as usual, lk.GradientTape(watch_accessed_variables=False) as strict:
        strict.watch(frozen)
        y = 2 * trained + 3 * frozen + 4 * constant
    assert [v is trained for v in usual.watched_variables()] == [True]
    assert usual.gradient(y, sources) == [2, None, None]
    assert strict.gradient(y, sources) == [None, 3, None]


def test_what_cuts_a_gradient():
    x = lk.Variable(3.0)
    with lk.GradientTape(persistent=True) as tape:
        with tape.stop_recording():
            unseen = x * 1
        cut = [unseen, ops.stop_gradient(x), lk.tensor(x.numpy()), ops.cast(x, "int32")]
        products = [x * y for y in cut]
    assert [tape.gradient(y, x) for y in cut] == [None] * 4
    assert [tape.gradient(y, x) for y in products] == [3] * 4


def test_a_tape_is_used_once_until_it_is_reset():
    x, tape = lk.Variable(3.0), lk.GradientTape()
    for _ in range(2):
        with tape:
            y = x * x
        with tape:
            y = y * x
        assert tape.gradient(y, x) == 27
        with pytest.raises(RuntimeError, match="persistent=True"):
            tape.gradient(y, x)
        tape.reset()


def test_nested_tapes_give_higher_orders():
    x = lk.Variable(2.0)
    with lk.GradientTape() as third:
        with lk.GradientTape() as second:
            with lk.GradientTape() as first:
                y = x**5
            slope = first.gradient(y, x)
        curvature = second.gradient(slope, x)
    assert [slope, curvature, third.gradient(curvature, x)] == [80, 160, 240]


def test_a_persistent_tape_follows_its_own_gradient():
    x = lk.Variable(2.0)
    with lk.GradientTape(persistent=True) as tape:
        slope = tape.gradient(x * x * x, x)
    assert tape.gradient(slope, x) == 12


def test_jacobian_and_hessian():
    matrix, x, unused = np.arange(6.0).reshape(2, 3), lk.Variable([1.0, 2, 3]), lk.Variable(0.0)
    with lk.GradientTape(persistent=True) as outer:
        with lk.GradientTape() as inner:
            y = matrix @ x
            total = ops.sum(y * y) + ops.sum(x[[0, 0]])
        slope = inner.gradient(total, x)
    assert outer.jacobian(y, x).tolist() == matrix.tolist()
    assert outer.jacobian(slope, x).tolist() == (2 * matrix.T @ matrix).tolist()
    assert outer.jacobian(y, [unused]) == [None]
    assert outer.jacobian(y, unused, unconnected_gradients="zero").tolist() == [0, 0]


def test_a_gradient_penalty_through_fused_layers_matches_differences():
    lk.utils.set_random_seed(0)
    options = {"dtype": "float64"}
    layers = [
        lk.layers.Conv1D(3, 2, activation="tanh", **options),
        lk.layers.BatchNormalization(**options),
        lk.layers.LSTM(3, return_sequences=True, **options),
        lk.layers.LayerNormalization(**options),
        lk.layers.Dense(1, "sigmoid", **options),
    ]
    x = lk.random.normal((3, 4, 2), dtype="float64")

    def penalty():
        with lk.GradientTape() as tape:
            tape.watch(y := x)
            for layer in layers:
                y = layer(y, training=True)
        return ops.sum(tape.gradient(y, x) ** 2)

    with lk.GradientTape() as tape:
        total = penalty()
    kernel = layers[0].kernel
    start, direction = kernel.value, lk.random.normal(kernel.shape, dtype="float64")
    slope, ends = ops.sum(tape.gradient(total, kernel) * direction), []
    for step in (1e-6, -1e-6):
        kernel.assign(start + step * direction)
        ends.append(float(penalty()))
    assert float(slope) == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


def test_the_gradient_uses_the_value_that_was_read():
    x = lk.Variable(3.0)
    with lk.GradientTape() as tape:
        y = x * x
        x.assign(5)
        y += x * x
    x.assign(100)
    assert tape.gradient(y, x) == 6 + 10


def test_python_control_flow_and_a_long_chain():
    x = lk.Variable(1.0)
    with lk.GradientTape() as tape:
        y = x * 1
        while y < 3000:
            y = y + x
    assert tape.gradient(y, x) == 3000


@pytest.mark.parametrize("function", [ops.norm, lambda x: ops.norm(x, 3), ops.std])
def test_a_norm_at_zero_has_gradient_zero(function):
    assert ops.grad(function)(ops.zeros(3)).tolist() == [0, 0, 0]


def test_rows_that_are_taken_twice_have_their_gradients_summed():
    table = lk.Variable(ops.zeros((3, 2)))
    with lk.GradientTape() as tape:
        y = ops.sum(ops.take(table, [2, 0, 2], axis=0))
    assert np.asarray(tape.gradient(y, table)).tolist() == [[1, 1], [0, 0], [2, 2]]


def test_applying_only_nones_names_the_variables():
    x = lk.Variable(1.0, name="unused")
    with lk.GradientTape() as tape:
        y = lk.tensor(x.numpy()) * 2
    with pytest.raises(errors.GradientError, match="unused"):
        lk.optimizers.SGD().apply(tape.gradient(y, [x]), [x])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda tape, y, x: tape.gradient(y, lk.Variable(1)), "integer"),
        (lambda tape, y, x: tape.watch(np.ones(2)), "layerkit.tensor"),
        (lambda tape, y, x: tape.gradient(y.numpy(), x), "target must be a tensor"),
        (lambda tape, y, x: tape.gradient(y, x, [1.0]), r"shape \(2,\), got \(1,\)"),
        (
            lambda tape, y, x: tape.gradient([y, y], x, [y]),
            "output_gradients: expected a list of 2",
        ),
        (lambda tape, y, x: tape.gradient(y, x, unconnected_gradients=0), "'none' or 'zero'"),
        (lambda tape, y, x: tape.jacobian([y, x], x), "one tensor"),
        (lambda tape, y, x: tape.stop_recording().__enter__(), "only inside"),
    ],
)
def test_misuse_is_named_and_does_not_spend_the_tape(attempt, message):
    x = lk.Variable([1.0, 2.0])
    with lk.GradientTape() as tape:
        y = x * x
    with pytest.raises(errors.LayerkitError, match=message):
        attempt(tape, y, x)
    assert tape.gradient(y, x).tolist() == [2, 4]


def test_a_tape_stops_at_an_exception_and_cannot_be_entered_twice():
    x, tape = lk.Variable(1.0), lk.GradientTape()
    with pytest.raises(errors.StateError, match="already recording"), tape, tape:
        pass
    assert tape.gradient(x * x, x) is None


def test_each_thread_has_its_own_tapes():
    x, together = lk.Variable(2.0), threading.Barrier(3)

    def slope(factor):
        with lk.GradientTape() as tape:
            together.wait()
            y = factor * x * x
            together.wait()
        return y, tape.gradient(y, x)

    with lk.GradientTape() as here, ThreadPoolExecutor(3) as pool:
        ys, slopes = zip(*pool.map(slope, [1, 2, 3]))
    assert slopes == (4, 8, 12)
    assert here.gradient(ys, x) is None


@pytest.mark.parametrize("ending", ["no tape", "gradient", "deletion"])
def test_buffers_are_let_go_with_no_collection(ending):
    x = lk.Variable(ops.ones(100_000))
    gc.collect()
    gc.disable()
    try:
        before, address = live_bytes(), np.asarray(x).ctypes.data
        if ending == "no tape":
            y = ops.sum(ops.exp(ops.tanh(x)))
        else:
            with lk.GradientTape() as tape:
                y = ops.sum(ops.exp(ops.tanh(x)))
            assert live_bytes() - before >= 800_000
            if ending == "gradient":
                tape.gradient(y, x)
            else:
                del tape
        assert live_bytes() - before < 10_000
        assert np.asarray(x.assign_add(1)).ctypes.data == address
    finally:
        gc.enable()


def test_a_tape_keeps_its_variables_and_starts_afresh_in_its_next_block():
    tape, first, second = lk.GradientTape(), lk.Variable(2.0), lk.Variable(3.0)
    for weight in (first, second):
        with tape:
            loss = weight * weight
        assert float(tape.gradient(loss, weight)) == 2 * float(weight)
        assert [id(each) for each in tape.watched_variables()] == [id(weight)]


def test_a_batch_jacobian_is_each_rows_own():
    x, matrix = lk.tensor([[1.0, 2.0], [3.0, 4.0]]), np.arange(6.0).reshape(2, 3)
    with lk.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = (x * x) @ matrix
    np.testing.assert_array_equal(tape.batch_jacobian(y, x), 2 * x.numpy()[:, None] * matrix.T)
    with pytest.raises(ValueError, match=r"\(3,\) and \(2, 2\)"):
        tape.batch_jacobian(y[0], x)


def test_a_taped_tensor_does_not_leave_for_tensorflow():
    weight = lk.Variable(2.0)
    with lk.GradientTape(), pytest.raises(lk.errors.GradientError, match="real TensorFlow"):
        (weight * 2).__tf_tensor__()


def test_an_unwatched_tensor_has_no_gradient_rather_than_part_of_one():
    weight, x = lk.Variable(2.0), lk.tensor(3.0)
    with lk.GradientTape() as tape:
        y = weight * x + x * x
    assert tape.gradient(y, x) is None
