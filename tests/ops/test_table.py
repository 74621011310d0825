"""Value, gradient, dtype, shape-rule and thread tests for every row of the op table."""

import importlib.util
import pkgutil

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import layerkit as lk
from layerkit.core.context import Observer, isolated, observed_by
from layerkit.core.registry import OPS
from layerkit.core.settings import available_isas
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tree import flatten
from tests.ops.table import Draw, load_rows

ROWS = load_rows()


def each_row(keep=lambda row: True):
    return pytest.mark.parametrize("row", [r for r in ROWS if keep(r)], ids=lambda row: row.name)


def each_row_and_isa(keep=lambda row: True):
    isas = available_isas()
    cases = [
        pytest.param(row, isa, id=f"{row.name}-{isa}")
        for row in filter(keep, ROWS)
        for isa in (isas[-1:] if row.composed else isas)
    ]
    return pytest.mark.parametrize(("row", "isa"), cases, indirect=["isa"])


def in_dtype(arrays, dtype):
    return [np.asarray(x, dtype if np.asarray(x).dtype.kind == "f" else None) for x in arrays]


def typical_inputs(row, dtype="float64", scale=1):
    draw = Draw(lambda low, high: max(low, high * 2 // 3) if scale == 1 else high, scale=scale)
    return in_dtype(row.inputs(draw), dtype)


def run(row, arrays):
    return flatten(row.function(*map(lk.tensor, arrays)))


def assert_matches_reference(row, arrays, dtype, slack=1):
    with np.errstate(all="ignore"):
        expected = [np.asarray(x) for x in flatten(row.reference(*in_dtype(arrays, "float64")))]
    has_floats = any(x.dtype.kind == "f" for x in arrays)
    for got, wanted in zip(run(row, arrays), expected, strict=True):
        got = np.asarray(got)
        assert got.shape == wanted.shape
        assert got.dtype.kind == wanted.dtype.kind
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted)
            continue
        assert got.dtype == dtype or not has_floats
        tolerance = (
            row.tolerance * (1 if "float32" in (got.dtype, row.reference_dtype) else 1e-6) * slack
        )
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest)


def sizes_for(row):
    """Lists of arrays whose sizes hypothesis chose."""

    @st.composite
    def inputs(draw):
        return row.inputs(Draw(lambda low, high: draw(st.integers(low, high))))

    return inputs()


EXAMPLES = {}


def examples_for(row):
    if row.name not in EXAMPLES:
        found = EXAMPLES[row.name] = [typical_inputs(row)]
        settings(max_examples=6)(given(sizes_for(row))(lambda arrays: found.append(arrays)))()
    return EXAMPLES[row.name]


def weighted_sum(outputs, seed):
    rng = np.random.default_rng(seed)
    floats = [y for y in outputs if y is not None and y.dtype == "float64"]
    return sum(
        (lk.ops.sum(y * rng.standard_normal(y.shape)) for y in floats), lk.tensor(0.0, "float64")
    )


def derivative(function, seed):
    """Turns a function of tensors into the gradients of a weighted sum of its outputs."""

    def gradients(*inputs):
        floats = [x for x in inputs if x.dtype == "float64"]
        with lk.GradientTape() as tape:
            tape.watch(floats)
            total = weighted_sum(flatten(function(*inputs)), seed)
        return tape.gradient(total, floats, unconnected_gradients="zero")

    return gradients


def assert_gradients_match_differences(function, arrays, seed):
    gradients = iter(derivative(function, seed)(*map(lk.tensor, arrays)))
    rng, step = np.random.default_rng(seed), 1e-6
    for index, x in enumerate(arrays):
        if x.dtype.kind != "f":
            continue
        gradient, direction, ends = np.asarray(next(gradients)), rng.standard_normal(x.shape), []
        for sign in (1, -1):
            moved = [*arrays[:index], np.asarray(x + sign * step * direction), *arrays[index + 1 :]]
            ends.append(float(weighted_sum(flatten(function(*map(lk.tensor, moved))), seed)))
        assert gradient.shape == x.shape
        wanted = (ends[0] - ends[1]) / (2 * step)
        assert np.sum(gradient * direction) == pytest.approx(wanted, rel=1e-5, abs=1e-6)


@each_row_and_isa()
def test_values(row, isa):
    for arrays in examples_for(row):
        for dtype in ("float32", "float64"):
            assert_matches_reference(row, in_dtype(arrays, dtype), dtype)


@each_row_and_isa(lambda row: row.order > 0)
def test_gradients(row, isa):
    for arrays in examples_for(row)[:3]:
        function = row.function
        for order in range(row.order):
            assert_gradients_match_differences(function, in_dtype(arrays, "float64"), order)
            function = derivative(function, order)


def outputs_and_gradients(row, arrays):
    inputs = [lk.tensor(x) for x in arrays]
    floats = [x for x in inputs if "float" in x.dtype] if row.order else []
    with lk.GradientTape() as tape:
        tape.watch(floats)
        outputs = flatten(row.function(*inputs))
    targets = [y for y in outputs if "float" in y.dtype]
    weights = [np.cos(np.arange(y.size)).reshape(y.shape) for y in targets]
    gradients = tape.gradient(targets, floats, weights, unconnected_gradients="zero")
    return [np.asarray(x) for x in outputs + gradients]


@each_row_and_isa(lambda row: row.order > 0 and not row.composed)
def test_float32_gradients_match_float64(row, isa):
    arrays = typical_inputs(row, "float32")
    wide = outputs_and_gradients(row, in_dtype(arrays, "float64"))
    for got, wanted in zip(outputs_and_gradients(row, arrays), wide):
        largest = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=1)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=20 * row.tolerance * largest)


@each_row(lambda row: not row.composed)
def test_large_inputs_give_the_same_bits_on_any_team(row, threads):
    arrays, results = typical_inputs(row, "float32", scale=17), []
    for count in (1, 2, 5, 16):
        threads(count)
        results.append([x.tobytes() for x in outputs_and_gradients(row, arrays)])
    assert all(result == results[0] for result in results)
    assert_matches_reference(row, arrays, "float32", slack=4)


@each_row(lambda row: row.symbolic)
def test_shape_rule_alone_gives_the_real_shapes(row):
    arrays = typical_inputs(row, "float32")
    with isolated(symbolic=True):
        traced = flatten(row.function(*[SymbolicTensor(x.shape, x.dtype.name) for x in arrays]))
    assert [(y.shape, y.dtype) for y in traced] == [(y.shape, y.dtype) for y in run(row, arrays)]


class OpsSeen(Observer):
    def __init__(self):
        self.names = set()

    def observe(self, op, inputs, attributes, result):
        self.names.add(op.name)


def ops_that_rows_run():
    seen = OpsSeen()
    with observed_by(seen):
        for row in ROWS:
            outputs_and_gradients(row, typical_inputs(row))
    return seen.names


def test_every_op_has_a_row():
    """Less those that only graphs make, and `size`, which never has values."""
    untested = set()
    for module in pkgutil.walk_packages(lk.__path__, "layerkit."):
        lacks_jax = ".xla" in module.name and not importlib.util.find_spec("jax")  # on Python 3.10
        if not (module.name.endswith("__main__") or lacks_jax):
            importlib.import_module(module.name)
    for name, op in OPS.items():
        makers = {getattr(part, "__module__", "") for part in (op.rule, op.kernel)}
        if not any(maker.startswith(("layerkit.graph", "tests.")) for maker in makers):
            untested.add(name)
    assert untested - ops_that_rows_run() == {"size"}
