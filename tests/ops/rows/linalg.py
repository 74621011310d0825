"""Linear algebra and Fourier transforms."""

import numpy as np
import scipy.linalg
import scipy.signal

from layerkit import ops
from tests.ops.table import composed, like, row

LOOSE = {"tolerance": 2e-5}  # rounding of the inputs grows with a matrix's condition
COMPOSED = {**LOOSE, "composed": True}


def matrices(d, rows, columns):
    """With singular values that keep clear of each other and of zero."""
    u, _, vh = np.linalg.svd(d.normal(d.long(0, 3), rows, columns), full_matrices=False)
    return u * np.linspace(1.5, 0.5, min(rows, columns)) @ vh


def square(d):
    return [matrices(d, size := d.size(1, 9), size)]


def tall(d):
    return [matrices(d, (size := d.size(1, 7)) + d.size(0, 3), size)]


def wide(d):
    return [tall(d)[0].swapaxes(1, 2)]


def positive(d):
    return [(x := square(d)[0]) @ x.swapaxes(1, 2)]


def system(d):
    return [(x := square(d)[0]) + 2 * np.eye(x.shape[1]), d.normal(*x.shape[:2], d.size(0, 5))]


def singular(d):
    return [np.array([[1.0, 2, 0, 3], [2, 4, 0, 6], [0, 0, 0, 0], [1, 0, 0, 1], [2, 2, 0, 4]])]


def symmetric(x):
    return (x + x.transpose(0, 2, 1)) / 2


def without_signs(library):
    """A singular vector or an eigenvector is as good as its negative."""

    def svd(x):
        u, s, vh = library.svd(x, full_matrices=False)
        return s, u * vh[:, None, :, 0], vh * vh

    def eigh(x):
        values, vectors = library.eigh(symmetric(x) * 2 - 0.1)
        return values, vectors * vectors[:, :1]

    return svd, eigh


(our_svd, our_eigh), (numpy_svd, numpy_eigh) = without_signs(ops), without_signs(np.linalg)
for inputs in (tall, wide):
    like(np.linalg, "qr pinv", inputs, row_options=LOOSE if inputs is tall else COMPOSED)
    row(f"svd-{inputs.__name__}", our_svd, numpy_svd, inputs, **LOOSE)
row("eigh", our_eigh, numpy_eigh, positive, tolerance=2e-4)


def eigenvalue_sums(x, eig, library):
    """The sums of their first three powers, which do not depend on their order."""
    values = eig(x)[0]
    return [
        library.real(library.sum(y, -1))
        for y in (values, values * values, values * values * values)
    ]


row(
    "eig",
    lambda x: [ops.cast(y, x.dtype) for y in eigenvalue_sums(x, ops.eig, ops)],
    lambda x: eigenvalue_sums(x, np.linalg.eig, np),
    square,
    order=0,
    reference_dtype="float32",
    **LOOSE,
)
like(np.linalg, "solve", system, row_options=LOOSE)
like(np.linalg, "inv det slogdet", square, row_options=COMPOSED)
like(np.linalg, "qr", tall, "complete", row_options={**COMPOSED, "order": 0})
like(np.linalg, "svd", wide, compute_uv=False, row_options=COMPOSED)
like(np.linalg, "matrix_rank pinv", singular, row_options={**COMPOSED, "order": 0})
like(np.linalg, "matrix_power", square, -2, row_options=COMPOSED)
for order in (2, -2, "nuc"):
    like(np.linalg, "norm", tall, order, (2, 1), row_options=COMPOSED)
row("cholesky", ops.cholesky, lambda x: np.linalg.cholesky(symmetric(x)), positive, **LOOSE)
composed("logdet", ops.logdet, lambda x: np.log(np.linalg.det(x)), positive, **LOOSE)
composed(
    "cholesky_inverse",
    lambda x: ops.cholesky_inverse(ops.cholesky(x, upper=True), upper=True),
    lambda x: np.linalg.inv(symmetric(x)),
    positive,
    **LOOSE,
)
composed(
    "svd-full",
    lambda x: [(f := ops.svd(x))[0] @ f[0].T, f[0][:, :4] * f[1] @ f[2]],
    lambda x: [np.eye(5), x],
    singular,
    order=0,
)
composed("lu_factor", ops.lu_factor, scipy.linalg.lu_factor, lambda d: [d.normal(5, 5)], **LOOSE)
composed(
    "lstsq",
    ops.lstsq,
    lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0],
    lambda d: [d.normal(6, 3), d.normal(6)],
    **LOOSE,
)
for lower in (False, True):
    composed(
        f"solve_triangular-{lower}",
        lambda a, b, lower=lower: ops.solve_triangular(a, b, lower),
        lambda a, b, lower=lower: np.linalg.solve((np.tril if lower else np.triu)(a), b),
        system,
    )


def parts(z):
    return z.real, z.imag


def signals(*shape):
    return lambda d: [d.normal(*shape), d.normal(*shape)]


for name, shape in [
    *(("fft", (2, length)) for length in (1, 12, 67, 210)),
    ("fft2", (2, 3, 5)),
    ("ifft2", (4, 3)),
]:
    composed(
        f"{name}-{shape[-1]}",
        lambda *x, name=name: getattr(ops, name)(x),
        lambda a, b, name=name: parts(getattr(np.fft, name)(a + 1j * b)),
        signals(*shape),
    )
for length in (None, 5, 12):
    composed(
        f"rfft-{length}",
        lambda a, b, n=length: [*ops.rfft(a, n), ops.irfft((a, b), n)],
        lambda a, b, n=length: [*parts(np.fft.rfft(a, n)), np.fft.irfft(a + 1j * b, n)],
        signals(2, 7),
    )


def frames_by_hand(x):
    padded, window = np.pad(x, 4, "reflect"), np.pad(scipy.signal.get_window("hann", 6), 1)
    return parts(np.fft.rfft([padded[i : i + 8] * window for i in range(0, 21, 2)]))


composed("stft", lambda x: ops.stft(x, 6, 2, 8), frames_by_hand, lambda d: [d.normal(20)])
composed(
    "istft",
    lambda x: ops.istft(ops.stft(x, 6, 2, 8, "hamming"), 6, 2, 8, window="hamming"),
    lambda x: x,
    lambda d: [d.normal(2, 20)],
)
