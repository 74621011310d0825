"""Seeded random programs must give the same bits eagerly and compiled, with any pass off."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.graph.options import PASSES


def gradient_of_product(a, b, variable):
    with lk.GradientTape() as tape:
        tape.watch(a)
        loss = ops.mean(ops.relu(ops.relu(a @ variable) @ b))
    return ops.add(*tape.gradient(loss, [a, variable]))


def assign(a, b, variable):
    variable.assign(a)
    return b


def add_to(a, b, variable):
    before = variable.value
    variable.assign_add(ops.tanh(a))
    return before + variable


def through_python(a, b, variable):
    return lk.py_function(lambda x: x + variable if float(ops.sum(x)) > 0 else x - variable, [a])


STATEMENTS = [
    lambda a, b, v: a + b,
    lambda a, b, v: ops.tanh(a * b),
    lambda a, b, v: ops.where(a > b, a, 0.5 * b),
    lambda a, b, v: ops.cast(ops.cast(3 * a, "int32"), "float32") - b,
    lambda a, b, v: ops.sigmoid(a @ b + ops.mean(b, axis=0)),
    lambda a, b, v: ops.tanh(a @ ops.transpose(b)),
    lambda a, b, v: ops.reshape(ops.reshape(a, (-1,)), a.shape),
    lambda a, b, v: ops.broadcast_to(ops.max(a, axis=1, keepdims=True), a.shape) - b,
    lambda a, b, v: ops.ones_like(a) * 0.25 + 1,
    lambda a, b, v: ops.stop_gradient(a),
    lambda a, b, v: v.value,
    lambda a, b, v: ops.reshape(ops.ravel(v), v.shape),
    gradient_of_product,
    assign,
    assign,
    add_to,
    through_python,
]


def random_program(seed, size):
    rng = np.random.default_rng(seed)
    statements = STATEMENTS if seed % 4 == 0 else STATEMENTS[:-1]
    script = rng.integers(0, 1000, (rng.integers(1, 30), 4))
    returned = rng.integers(0, 1000, 3)
    first, second = (lk.Variable(rng.normal(size=(size, size)).astype("float32")) for _ in "ab")
    variables = [first, second, first]  # one of them under two names

    def program(x, y):
        values = [x, y]
        for choice, a, b, v in script:
            recent = values[-4:]
            arguments = recent[a % len(recent)], values[b % len(values)], variables[v % 3]
            values.append(statements[choice % len(statements)](*arguments))
        return [values[-1], *(values[i % len(values)] for i in returned)]

    return program, variables


@pytest.fixture(params=[(), *[(name,) for name in PASSES], PASSES], ids="-".join)
def without_passes(request):
    lk.config.disable_graph_passes(*request.param)
    yield
    lk.config.disable_graph_passes()


def test_compiled_programs_match_eager_ones(without_passes, threads):
    threads(3)
    for seed in range(48):
        size, histories = (3, 17, 90)[seed % 3], []
        for wrap in (lambda body: body, lk.function):
            program, variables = random_program(seed, size)
            run, data, history = wrap(program), np.random.default_rng(seed), []
            for _ in range(4):
                x, y = (lk.tensor(data.normal(size=(size, size)), "float32") for _ in "xy")
                history += [*run(x, y), *(variable.value for variable in variables)]
            histories.append([np.asarray(tensor).tobytes() for tensor in history])
        assert "compiled" in run.explain()
        assert histories[0] == histories[1], f"seed {seed}:\n{run.graph(x, y)}"
