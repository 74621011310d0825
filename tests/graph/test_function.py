import gc
import weakref

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops


def values(*numbers):
    return lk.tensor(np.array(numbers, "float32"))


class Times(lk.Layer):
    def __init__(self):
        super().__init__()
        self.factor, self.offsets = 2.0, [0.0]

    def call(self, x):
        return x * self.factor + self.offsets[0]


def test_each_signature_is_recorded_twice_and_then_replayed(capsys):
    @lk.function
    def scale(x, factor=2):
        print(x.shape, factor)
        return x * factor

    for _ in range(3):
        assert scale(values(1, 2)).tolist() == [2, 4]
        assert scale(np.array([3, 4], "float32")).tolist() == [6, 8]
        assert scale(values(5)).tolist() == [10]
        assert scale(values(5), factor=3).tolist() == [15]
        assert scale(lk.tensor([7])).dtype == "int32"
    assert len(capsys.readouterr().out.splitlines()) == 2 * 4
    assert scale.trace_count == 4


def test_nests_and_python_values_go_in_and_out():
    @lk.function
    def mix(pair, options):
        return {
            "sum": pair[0] + options["extra"][0],
            "same": [pair[1], None],
            "mode": options["mode"],
        }

    for step in range(3):
        result = mix((values(step), values(-step)), {"extra": [values(10)], "mode": "fast"})
        assert result["sum"].tolist() == [10 + step]
        assert result["same"][0].tolist() == [-step]
        assert result["same"][1] is None and result["mode"] == "fast"
    assert mix.trace_count == 1


def test_one_tensor_passed_twice_is_two_inputs():
    subtract, x = lk.function(lambda a, b: a - b), values(5)
    assert subtract(x, x).tolist() == subtract(x, x).tolist() == [0]
    assert subtract(x, values(2)).tolist() == [3]


def test_variables_count_by_identity_and_are_read_on_each_call():
    first, second = lk.Variable([1.0]), lk.Variable([10.0])
    bump = lk.function(lambda variable: variable.assign_add([1.0]) * 1)
    assert [float(bump(v)) for v in (first, second, first, second)] == [2, 11, 3, 12]
    first.assign([0.0])
    assert float(bump(first)) == 1
    assert bump.trace_count == 2


def test_a_value_read_before_a_compiled_write_does_not_change():
    variable = lk.Variable([1.0])
    bump = lk.function(lambda: variable.assign_add([1.0]))
    for expected in (1, 2, 3):
        held = np.asarray(variable)
        bump()
        assert held.tolist() == [expected]


def test_a_training_step_matches_eager_code():
    def train(wrap):
        lk.utils.set_random_seed(0)
        layers = [lk.layers.Dense(8, "relu"), lk.layers.Dropout(0.5), lk.layers.Dense(1)]
        model, optimizer, mean = lk.Sequential(layers), lk.optimizers.Adam(), lk.metrics.Mean()

        @wrap
        def step(x):
            with lk.GradientTape() as tape:
                loss = ops.mean(model(x + lk.random.normal(x.shape), training=True) ** 2)
            optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            mean.update(loss)

        for index in range(5):
            step(ops.ones((4, 3)) * index)
            optimizer.learning_rate = 0.1 / (index + 1)
        assert getattr(step, "trace_count", 1) == 1
        return [w.tobytes() for w in model.get_weights()], float(mean.result())

    assert train(lk.function) == train(lambda body: body)


def test_a_tape_outside_gets_gradients():
    weight = lk.Variable(3.0)
    cube = lk.function(lambda x: weight * x**3)
    x = lk.tensor(2.0)
    cube(x), cube(x)
    with lk.GradientTape() as tape:
        tape.watch(x)
        y = cube(x)
    assert [float(g) for g in tape.gradient(y, [x, weight])] == [36, 8]


def test_functions_nest():
    inner = lk.function(lambda x: x + 1)
    outer = lk.function(lambda x: inner(inner(x)))
    assert [float(outer(values(n))) for n in range(3)] == [2, 3, 4]
    assert (outer.trace_count, inner.trace_count) == (1, 0)


def test_branching_on_a_value_stays_eager_and_names_the_line():
    @lk.function
    def size(x):
        return x if ops.sum(x) > 0 else -x

    line = size.__wrapped__.__code__.co_firstlineno + 2
    assert [float(size(values(n))) for n in (1, -2, 3, -4)] == [1, 2, 3, 4]
    assert size.explain().endswith(f"test_function.py:{line}")
    with pytest.raises(lk.errors.StateError, match="reads a tensor's value"):
        size.graph(values(1))


def test_reading_a_constant_is_no_reason_to_stay_eager():
    add_three = lk.function(lambda x: x + int(ops.sum(ops.ones((3,)))))
    assert [float(add_three(values(n))) for n in range(3)] == [3, 4, 5]
    assert add_three.trace_count == 1


def test_a_result_that_could_hide_a_tensor_stays_eager():
    class Box:
        def __init__(self, item):
            self.item = item

    boxed = lk.function(lambda x: Box(x + 1))
    assert [float(boxed(values(n)).item) for n in range(3)] == [1, 2, 3]
    assert "returns a Box" in boxed.explain()


@pytest.mark.parametrize("changing", ["x", "step"])
def test_signatures_that_never_repeat_are_soon_not_recorded(changing):
    shift = lk.function(lambda x, step: x + step)
    for n in range(200):
        shift(ops.ones((n if changing == "x" else 1,)), n if changing == "step" else 0)
    assert shift.trace_count == 16 and "184 rare signatures" in shift.explain()


def test_changed_attributes_and_containers_take_effect():
    layer = Times()
    run = lk.function(lambda x: layer(x))

    def results():
        return {float(run(values(1))) for _ in range(20)}

    assert results() == {2}
    layer.factor = 3.0
    assert results() == {3}
    layer.offsets[0] = 1.0
    assert results() == {4}
    layer.factor = 5.0
    layer.factor = 3.0
    assert results() == {4}
    assert run.trace_count == 3 and "compiled" in run.explain()


def test_each_instance_has_its_own_graphs_and_is_freed():
    class Counter(lk.Trackable):
        def __init__(self, step):
            self.step, self.total = step, lk.Variable(0.0)

        @lk.function
        def count(self):
            return self.total.assign_add(self.step).value

    ones, tens = Counter(1.0), Counter(10.0)
    assert [float(c.count()) for c in (ones, tens) * 3] == [1, 10, 2, 20, 3, 30]
    assert ones.count.trace_count == tens.count.trace_count == 1
    assert "assign" in str(ones.count.graph())
    gone = weakref.ref(ones.total)
    gc.disable()
    try:
        del ones
        assert gone() is None
    finally:
        gc.enable()


def test_masks_cross_the_boundary():
    embed, pool = lk.layers.Embedding(5, 2, mask_zero=True), lk.layers.GlobalAveragePooling1D()
    first, second = lk.function(lambda ids: embed(ids)), lk.function(lambda x: pool(x))
    for ids in ([[1, 2, 0]], [[3, 0, 0]], [[1, 4, 2]]):
        ids = lk.tensor(ids)
        assert second(first(ids)).tolist() == pool(embed(ids)).tolist()


def test_an_error_while_recording_leaves_nothing_behind():
    add = lk.function(lambda a, b: a + b)
    with pytest.raises(lk.errors.ShapeError):
        add(values(1, 2), values(1, 2, 3))
    assert [add(values(n), values(1)).tolist() for n in range(3)] == [[1], [2], [3]]
    assert add.trace_count == 1


def test_functions_can_all_be_made_eager():
    calls = []
    run = lk.function(lambda x: calls.append(1))
    lk.config.run_functions_eagerly(True)
    try:
        run(values(1)), run(values(1))
    finally:
        lk.config.run_functions_eagerly(False)
    assert len(calls) == 2 and run.trace_count == 0
