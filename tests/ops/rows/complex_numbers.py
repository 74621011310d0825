"""Complex numbers, the Fourier transform, narrow integers and the gamma function's kin."""

import numpy as np
import scipy.special

from layerkit import ops
from layerkit.ops.numpy import special
from layerkit.ops.numpy.checks import require
from tests.ops.table import composed, row


def pairs(count):
    return lambda draw: [draw.distinct(n, 2) for n in [draw.long(1)] * count]


def on_complex(name, ours, reference, count=1):
    """complex64 is too coarse for finite differences: test_complex_numbers.py has the gradients."""

    def function(*xs):
        z = ops.cast(ours(*map(ops.view_as_complex, xs)), "complex64")
        return ops.cast(ops.view_as_real(z), xs[0].dtype)

    def expected(*xs):
        z = reference(*[x[..., 0] + 1j * x[..., 1] for x in xs]) + 0j
        return np.stack([z.real, z.imag], -1)

    options = {"order": 0, "tolerance": 1e-5, "reference_dtype": "float32"}
    row(f"complex-{name}", function, expected, pairs(count), **options)


for name in ("conjugate", "abs", "angle", "exp", "log", "sqrt", "sin", "cos", "cumsum", "mean"):
    on_complex(name, getattr(ops, name), getattr(np, name))
for name in ("subtract", "multiply", "divide", "matmul", "equal"):
    on_complex(name, getattr(ops, name), getattr(np, name), 2)


def transform_rows(length, rows):
    def inputs(draw):
        return [draw.normal(count, length) for count in [draw.long(0, rows)] * 2]

    def both(a, b):
        whole, half = np.fft.fft(a + 1j * b), np.fft.rfft(a)
        return [whole.real, whole.imag, half.real, half.imag]

    row(f"fft-kernel-{length}", lambda a, b: [*ops.fft((a, b)), *ops.rfft(a)], both, inputs, 1)


for length, rows in [(2 * 3 * 4 * 5, 20), (7 * 13, 20), (101, 20)]:
    transform_rows(length, rows)


def narrow(dtype):
    def inputs(draw):
        return [draw.integers(-128, 128, 3, n, dtype=dtype) for n in [draw.long(1)] * 2]

    def several(library):
        return lambda a, b: [
            *(a * b - a, a < b, library.maximum(a, b).T, a >> 2, a[:, ::-2]),
            *(library.sort(a), library.min(a, 1), library.sum(a), library.argmax(b, 1)),
        ]

    row(f"narrow-{dtype}", several(ops), several(np), inputs, order=0)


narrow("int8")
narrow("int16")

for op, reference, fixed, low, high in [
    (special.IGAMMA, scipy.special.gammainc, [2.5], 0.1, 9),
    (special.IGAMMAC, scipy.special.gammaincc, [0.5], 0.1, 9),
    (special.BETAINC, scipy.special.betainc, [2.5, 4.0], 0.05, 0.95),
    (special.ZETA, scipy.special.zeta, [2.5], 0.5, 20),
]:
    composed(
        op.name,
        lambda x, op=op, fixed=fixed: special.in_float64(op, *fixed, x),
        lambda x, reference=reference, fixed=fixed: reference(*fixed, x),
        lambda draw, low=low, high=high: [draw.uniform(low, high, draw.size())],
        order=1,
    )
composed("require", lambda x: require(x == x, "NaN") or x, np.copy, lambda d: [d.normal(3)], 0)
composed(
    "digamma", special.digamma, scipy.special.digamma, lambda d: [d.uniform(0.1, 0.9, 9) - 2], 1
)
composed(
    "gammainc",
    lambda x: ops.gammainc(1.5, x),
    lambda x: scipy.special.gammainc(1.5, x),
    lambda d: [d.uniform(0.1, 9, d.size())],
    order=1,
)
composed(
    "polar",
    lambda a, b: ops.cast(ops.view_as_real(ops.polar(a, b)), a.dtype),
    lambda a, b: np.stack([a * np.cos(b), a * np.sin(b)], -1),
    lambda d: [d.normal(3, 1), d.normal(d.size())],
    order=0,
    reference_dtype="float32",
)
