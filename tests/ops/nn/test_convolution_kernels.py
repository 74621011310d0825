"""Each of the convolution's kernels against plain sums, at shapes large enough to choose it."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.core.context import Observer, observed_by
from layerkit.core.plan import infer
from layerkit.ops.nn.convolution import convolve
from layerkit.ops.nn.windows import Window

# The kernel that must be among those used, the input's shape, the filters, and the window.
CASES = [
    ("winograd", (2, 12, 12, 32), 32, 3, 1, "same", 1),
    ("winograd", (3, 21, 27, 37), 43, 3, 1, "valid", 1),
    ("winograd", (1, 7, 7, 150), 139, 3, 1, "same", 1),
    ("winograd", (9, 8, 11, 70), 270, 3, 1, "same", 1),
    ("winograd_weights", (5, 30, 26, 24), 19, 3, 1, "same", 1),
    ("winograd", (3, 16, 16, 67), 70, 4, 2, "same", 1),
    ("winograd", (2, 31, 23, 48), 100, 4, 2, "valid", 1),
    ("winograd", (1, 47, 48, 64), 130, 3, 2, "same", 1),
    ("winograd", (2, 15, 12, 33), 40, 5, 1, "same", 1),
    ("winograd", (1, 16, 19, 33), 40, (7, 2), 1, "same", 1),
    ("winograd", (2, 23, 24, 33), 40, 3, 1, "same", 2),
    ("winograd", (1, 35, 35, 40), 64, (6, 3), (3, 1), ((4, 0), (1, 3)), 1),
    ("unfolded_convolution", (3, 5, 6, 101), 131, 3, 2, "same", 1),
    ("unfolded_convolution", (2, 230, 210), 170, 3, 1, ((4, 0),), 2),
    ("unfolded_convolution", (2, 9, 7, 301), 350, 1, 2, "valid", 1),
    ("unfolded_convolution_weights", (5, 451, 17), 67, 2, 1, "same", 3),
    ("winograd_weights", (15, 123, 90), 99, 3, 1, "same", 1),
    ("winograd_weights", (7, 160, 90), 99, 3, 1, ((16, 0),), 8),
    ("matmul", (3, 25, 19, 21), 50, 1, 1, "same", 1),
    ("matmul", (1, 7, 7, 530), 290, 1, 1, "valid", 1),
]
CASES += [
    ("sliding_depthwise", shape, None, size, strides, padding, 1)
    for size in (3, 5, 7)
    for strides in (1, 2)
    for shape, padding in [
        ((2, 18, 17, 19), "same"),
        ((3, 9, 8, 32), "valid"),
        ((2, 2, 3, 5), "same"),
    ]
]
CASES += [
    ("sliding_depthwise", (2, 11, 10, 9), None, (4, 3), (3, 2), ((5, 2), (3, 4)), 1),
    ("sliding_depthwise", (2, 41, 9), None, 5, 2, ((4, 0),), 1),
    ("depthwise", (2, 11, 10, 9), None, 3, 1, "same", 2),
]


class KernelNames(Observer):
    def __init__(self):
        self.names = set()

    def observe(self, op, inputs, attributes, result):
        if op.kernel is not None:
            specs = [x._spec for x in inputs]
            self.names.add(
                op.kernel(infer(op, specs, attributes), *specs, **op.named(attributes)).name
            )


def operands(shape, filters, size, strides, padding, dilation):
    rank, rng = len(shape) - 2, np.random.default_rng(0)
    size, strides, dilation = (
        x if type(x) is tuple else (x,) * rank for x in (size, strides, dilation)
    )
    weights = rng.standard_normal((*size, *((shape[-1], filters) if filters else (1, shape[-1]))))
    arrays = rng.standard_normal(shape), weights, rng.standard_normal(weights.shape[-1])
    return arrays, Window(size, strides, padding, dilation), 1 if filters else shape[-1]


def with_gradients(arrays, window, groups, dtype):
    """The result, and the gradients of half its squares."""
    x, weights, bias = sources = [lk.tensor(array, dtype) for array in arrays]
    with lk.GradientTape() as tape:
        tape.watch(sources)
        y = convolve(x, weights, window, groups, bias)
    return [each.numpy() for each in (y, *tape.gradient(y, sources, y))]


def plain_sums(arrays, window, groups):
    x, weights, bias = arrays
    pads = [(0, 0), *window.pads(x.shape[1:-1]), (0, 0)]
    padded, positions = np.pad(x, pads), window.positions(lk.tensor(x)._spec)
    views = {}
    for tap in np.ndindex(window.size):
        axes = zip(tap, window.dilation, positions, window.strides)
        views[tap] = (
            slice(None),
            *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in axes),
        )
    matrices = {tap: weights[tap] if groups == 1 else np.diag(weights[tap][0]) for tap in views}
    y = sum(padded[view] @ matrices[tap] for tap, view in views.items()) + bias
    by_padded, by_weights, rows = (
        np.zeros_like(padded),
        np.zeros_like(weights),
        y.reshape(-1, y.shape[-1]),
    )
    for tap, view in views.items():
        by_padded[view] += y @ matrices[tap].T
        whole = padded[view].reshape(len(rows), -1).T @ rows
        by_weights[tap] = whole if groups == 1 else np.diag(whole)
    inside = tuple(slice(before, before + size) for (before, _), size in zip(pads, x.shape))
    return y, by_padded[inside], by_weights, rows.sum(0)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values_and_gradients(case, isa):
    given = operands(*case[1:])
    wanted = plain_sums(*given)
    with observed_by(kernels := KernelNames()):
        for dtype, tolerance in [("float32", 1e-5), ("float64", 1e-13)]:
            for got, right in zip(with_gradients(*given, dtype), wanted):
                np.testing.assert_allclose(got, right, rtol=0, atol=tolerance * np.abs(right).max())
    assert case[0] in kernels.names


@pytest.mark.parametrize("case", CASES, ids=str)
def test_bits_depend_on_neither_the_threads_nor_the_batch(case, threads):
    (x, *weights), window, groups = given = operands(*case[1:])
    threads(1)
    alone = with_gradients(*given, "float32")
    for count in (3, 16):
        threads(count)
        for got, wanted in zip(with_gradients(*given, "float32"), alone):
            np.testing.assert_array_equal(got, wanted)
    for rows in (x[-1:], np.concatenate([x[:1]] * 40 + [x[-1:]])):
        y = convolve(
            *(lk.tensor(a, "float32") for a in (rows, weights[0])),
            window,
            groups,
            lk.tensor(weights[1], "float32"),
        )
        np.testing.assert_array_equal(y[-1], alone[0][-1])


@pytest.mark.parametrize("case", CASES[::4], ids=str)
def test_an_empty_batch_has_gradients_of_zero(case):
    (x, *weights), window, groups = operands(*case[1:])
    y, by_x, by_weights, by_bias = with_gradients((x[:0], *weights), window, groups, "float32")
    assert len(y) == len(by_x) == 0
    assert not by_weights.any() and not by_bias.any()


def test_a_causal_convolution_has_no_trace_of_later_steps():
    rng = np.random.default_rng(0)
    x, weights = (
        rng.standard_normal((2, 64, 64), "float32"),
        rng.standard_normal((3, 64, 64), "float32"),
    )
    changed = x.copy()
    changed[:, 31:] = np.nan
    np.testing.assert_array_equal(ops.conv(x, weights)[:, :29], ops.conv(changed, weights)[:, :29])
