"""Every lowering rule against its C kernel, on the calls that the op table makes."""

import collections
import functools
import importlib
import itertools
import pkgutil

import numpy as np
import pytest

import layerkit as lk
from layerkit.core.context import Observer, observed_by
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.plan import as_tuple
from layerkit.core.registry import OPS
from layerkit.ops.numpy.elementwise import Elementwise
from tests.ops.table import Draw
from tests.ops.test_table import ROWS, in_dtype, outputs_and_gradients, typical_inputs

pytest.importorskip("jax")
MOST_CALLS = 24  # of one op. Those that differ in more than their sizes come first.


def primitives():
    """Less those that only the graph's own code makes, and `size`, which never has values."""
    for module in pkgutil.walk_packages(lk.__path__, "layerkit."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)

    def is_primitive(op):
        makers = [getattr(part, "__module__", "") for part in (op.rule, op.kernel)]
        return not any(maker.startswith(("layerkit.graph", "tests.")) for maker in makers)

    return sorted(name for name, op in OPS.items() if is_primitive(op) and name != "size")


PRIMITIVES = primitives()


def test_every_primitive_has_a_rule():
    from layerkit.graph.engines.xla.lowering import RULES

    assert sorted(RULES) == PRIMITIVES


def form_of(value):
    """An attribute without its sizes."""
    if isinstance(value, tuple):
        return tuple(map(form_of, value))
    return min(value, 2) if type(value) is int else value


class Calls(Observer):
    def __init__(self):
        self.by_op = collections.defaultdict(dict)

    def observe(self, op, inputs, attributes, result):
        form = (form_of(attributes), *[(x.dtype, x.ndim, not x.size) for x in inputs])
        operands = [(isinstance(x, lk.Variable), np.array(x._view())) for x in inputs]
        self.by_op[op.name].setdefault(form, (operands, attributes))


@functools.cache
def table_calls():
    calls = Calls()
    with observed_by(calls):
        for row in ROWS:
            outputs_and_gradients(row, typical_inputs(row, "float32"))
            if not row.composed:
                outputs_and_gradients(row, typical_inputs(row, "float64"))
                outputs_and_gradients(row, in_dtype(row.inputs(Draw(min)), "float32"))
    return calls.by_op


def results_of(op, calls, wrap):
    """Each call's new variables and outputs. One function makes them all, to compile only once."""
    operands = [
        [lk.Variable(x) if is_variable else lk.tensor(x) for is_variable, x in each]
        for each, _ in calls
    ]

    def run(operands):
        return [as_tuple(apply(op, tuple(each), call[1])) for each, call in zip(operands, calls)]

    return [
        [np.asarray(x) for x in (*[x for x in each if isinstance(x, lk.Variable)], *outputs)]
        for each, outputs in zip(operands, wrap(run)(operands))
    ]


def without_signs(name, arrays):
    """A basis of eigenvectors or singular vectors is not unique, but what it rebuilds is."""
    if name == "eigh":
        values, rows = arrays
        columns = np.swapaxes(rows, -1, -2)
        return [values, columns @ (values[..., None] * rows), rows @ columns]
    if name == "svd":
        u, values, vh = arrays
        rebuilt = u[..., : values.shape[-1]] @ (values[..., None] * vh)
        return [values, rebuilt, np.swapaxes(u, -1, -2) @ u]
    return arrays


def compared(name, calls, device):
    wanted = results_of(OPS[name], calls, lambda run: run)
    with lk.device(device):
        found = results_of(OPS[name], calls, lk.function)
    for call, ours, theirs in zip(calls, found, wanted, strict=True):
        for got, want in zip(without_signs(name, ours), without_signs(name, theirs), strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            yield call, got, want


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_rule_gives_what_its_kernel_gives(name, device):
    calls = list(table_calls()[name].values())
    most = len(calls) if name.startswith(("recurrence", "optimizer")) else MOST_CALLS
    calls = calls[:: -(-len(calls) // most)]
    for call, got, want in compared(name, calls, device):
        if want.dtype.kind not in "fc" or name in ("random_uniform", "random_binomial"):
            np.testing.assert_array_equal(got, want, err_msg=str(call[1]))
            continue
        largest = np.abs(want[np.isfinite(want)]).max(initial=1)
        tolerance = 1e-11 if want.dtype == "float64" else 1e-5
        np.testing.assert_allclose(got, want, 0, tolerance * largest, err_msg=str(call[1]))


def awkward_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype == "complex64":
        return np.array([1, -1 + 0.5j, 1j, -2.5 - 3j, 0.5 + 20j], dtype)
    if "float" in dtype:
        return np.array(
            [0, -0.0, 1, -1, 0.5, -2.5, 3, 100, -100, 3e10, np.inf, -np.inf, np.nan], dtype
        )
    ends = np.iinfo(dtype)
    return np.array([0, 1, -1, 2, -3, 7, 31, 64, 100, ends.min + 1, ends.max]).astype(dtype)


@pytest.mark.parametrize("name", [n for n in PRIMITIVES if isinstance(OPS[n], Elementwise)])
def test_an_elementwise_rule_agrees_on_awkward_values(name, device):
    op, calls = OPS[name], []
    arity = len(next(iter(table_calls()[name].values()))[0])
    for dtype, target in itertools.product(ITEM_BYTES, ITEM_BYTES if name == "cast" else [None]):
        dtypes = ["bool", dtype, dtype] if name == "where" else [dtype] * arity
        grids = np.meshgrid(*map(awkward_values, dtypes))
        if name in ("igamma", "igammac", "betainc", "zeta"):  # XLA's differ outside their domains
            grids = np.meshgrid(*[np.array([0.01, 0.5, 1, 3, 100]).astype(dtype)] * arity)
        attributes = (target,) if target else ()
        try:
            apply(op, tuple(map(lk.tensor, grids)), attributes)
        except lk.errors.DTypeError:
            continue
        calls.append(([(False, grid) for grid in grids], attributes))
    assert calls
    for _, got, want in compared(name, calls, device):
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(got, want)
