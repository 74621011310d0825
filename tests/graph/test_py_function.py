import numpy as np
import pytest

import layerkit as lk
from layerkit import ops


def halve_until_small(x):
    while float(ops.sum(x)) > 1:
        x = x / 2
    return x


def test_it_runs_on_every_call_and_may_branch_on_values():
    run = lk.function(lambda x: lk.py_function(halve_until_small, [x * 2]) + 10)
    assert [float(run(lk.tensor(n))) for n in (0.25, 3.0, 16.0)] == [10.5, 10.75, 11]
    assert run.trace_count == 1


def test_side_effects_keep_their_place_among_writes():
    counter, seen = lk.Variable(0), []

    @lk.function
    def run():
        counter.assign_add(1)
        lk.py_function(lambda: seen.append(int(counter)), [])
        counter.assign_add(10)
        lk.py_function(lambda: counter.assign_add(100) is None, [])
        return counter + 0

    assert [int(run()) for _ in range(3)] == [111, 222, 333]
    assert seen == [1, 112, 223]


def test_results_may_be_nests_of_arrays_and_numbers():
    run = lk.function(
        lambda x: lk.py_function(lambda y: {"a": np.sort(y), "b": (int(y[0]), None)}, [x])
    )
    for first in (2, 3, 4):
        result = run(lk.tensor([first, 1]))
        assert (result["a"].tolist(), int(result["b"][0]), result["b"][1]) == (
            [1, first],
            first,
            None,
        )


def test_gradients_reach_inputs_and_variables():
    weight = lk.Variable(2.0)

    def slopes(x):
        with lk.GradientTape() as tape:
            tape.watch(x)
            y = lk.py_function(lambda z: halve_until_small(z) * weight, [x * x]) * 3
        return tape.gradient(y, [x, weight])

    compiled = lk.function(slopes)
    for x in map(lk.tensor, (0.5, 2.0, 5.0)):
        assert [float(g) for g in compiled(x)] == [float(g) for g in slopes(x)]
    assert compiled.trace_count == 1


def test_an_exception_arrives_intact():
    error = KeyError("the user's own")

    def check(x):
        if float(x) < 0:
            raise error

    run = lk.function(lambda x: lk.py_function(check, [x]))
    run(lk.tensor(1.0)), run(lk.tensor(1.0))
    assert "compiled" in run.explain()
    with pytest.raises(KeyError) as caught:
        run(lk.tensor(-1.0))
    assert caught.value is error
    run(lk.tensor(1.0))


def test_a_changed_shape_is_refused():
    run = lk.function(lambda x: lk.py_function(lambda n: np.zeros(int(n)), [x]))
    run(lk.tensor(2)), run(lk.tensor(2))
    with pytest.raises(lk.errors.ShapeError, match=r"float64\[2\].*float64\[3\]"):
        run(lk.tensor(3))


def test_a_tensor_that_sneaks_in_keeps_the_function_eager():
    run = lk.function(lambda x: lk.py_function(lambda: x + 1, []))
    assert [float(run(lk.tensor(n))) for n in (1.0, 2.0, 3.0)] == [2, 3, 4]
    assert "not among its inputs" in run.explain()


def test_a_variable_on_a_new_branch_must_be_an_input():
    up, down = lk.Variable(2.0), lk.Variable(3.0, name="down")

    def slopes(x, *named):
        with lk.GradientTape() as tape:
            y = lk.py_function(lambda z, *_: z * (up if z > 0 else down), [x, *named])
        return tape.gradient(y, [up, down], unconnected_gradients="zero")

    run = lk.function(slopes)
    for _ in range(2):
        run(lk.tensor(1.0)), run(lk.tensor(1.0), up, down)
    assert [float(g) for g in run(lk.tensor(-4.0), up, down)] == [0, -4]
    with pytest.raises(lk.errors.GradientError, match="down"):
        run(lk.tensor(-4.0))


def test_results_are_cast_to_tout():
    x = lk.tensor([1.5])
    assert lk.py_function(lambda y: np.asarray(y, "float64"), [x], "float32").dtype == "float32"
    results = lk.py_function(lambda y: (y, 2), [x], ["int32", "float64"])
    assert [(y.dtype, y.tolist()) for y in results] == [("int32", [1]), ("float64", 2)]
    with pytest.raises(ValueError, match="2 dtypes"):
        lk.py_function(lambda y: y, [x], ["int32", "int32"])
