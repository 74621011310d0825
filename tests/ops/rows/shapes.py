import numpy as np

import layerkit as lk
from layerkit import ops
from layerkit.ops.numpy.shapes import with_notes
from tests.ops.table import composed, composed_like_numpy, like_numpy, row


def block(d):
    return [d.normal(d.long(0, 9), d.size(0, 4), d.size())]


def small(d):
    return [d.normal(d.size(3, 5), 4, 6)]


def matrix(d):
    return [d.normal(d.size(1, 5), d.size(1, 7))]


def vector(d):
    return [d.normal(d.size(1, 6))]


def vectors(d):
    return vector(d) + vector(d)


def matrices(d):
    return matrix(d) + matrix(d)


def bytes_block(d):
    return [d.integers(0, 255, *block(d)[0].shape, dtype="uint8")]


for axes in [(1, 0, 2), (0, 2, 1), (2, 0, 1)]:
    like_numpy("transpose", block, axes)
like_numpy("transpose flip", bytes_block)
like_numpy("pad", block, ((1, 0), (0, 2), (3, 1)))
row(
    "broadcast_to",
    lambda x: ops.broadcast_to(x[:, None], (2, x.shape[0], 3, *x.shape[1:])),
    lambda x: np.broadcast_to(x[:, None], (2, x.shape[0], 3, *x.shape[1:])),
    block,
)
for axis in (0, 2):
    row(
        f"concatenate-{axis}",
        lambda x, axis=axis: ops.concatenate([x, 2 * x, x], axis),
        lambda x, axis=axis: np.concatenate([x, 2 * x, x], axis),
        block,
    )
row("strided-slice", lambda x: x[1::2, ::-1, -9:40], lambda x: x[1::2, ::-1, -9:40], block)
composed("views", lambda x: [with_notes(x), ops.copy(x)], lambda x: [x, x], block)
composed("stop_gradient", ops.stop_gradient, lambda x: x, block, order=0)
composed(
    "assign",
    lambda x: lk.Variable(x).assign(x + 1).value,
    lambda x: x + 1,
    block,
    order=0,
    symbolic=False,
)

composed_like_numpy("ravel squeeze flip flipud fliplr rot90 tril triu zeros_like ones_like", small)
composed_like_numpy("reshape", small, (-1, 2, 3))
composed_like_numpy("expand_dims", small, (0, -1))
composed_like_numpy("swapaxes", small, 0, -1)
composed_like_numpy("moveaxis", small, (0, 1), (2, 0))
composed_like_numpy("rot90", small, 3, (2, 0))
composed_like_numpy("tile", block, (2, 1, 0, 3))
composed_like_numpy("tile repeat roll hsplit dsplit tril triu full_like diagonal", small, 2)
composed_like_numpy("repeat", small, [1, 0, 3, 2], 1)
composed_like_numpy("roll", small, (1, -8), (1, 2))
composed_like_numpy("split", small, 3, -1)
composed_like_numpy("split vsplit", small, [1, -1, 9])
composed_like_numpy("array_split", small, 4, 2)
composed_like_numpy("diagonal trace", small, -1, 2, 0)
composed_like_numpy("diag diagflat", vector, -2)
composed_like_numpy("diag", matrix, 1)
composed_like_numpy("vander", vector, 4)
composed_like_numpy("append kron outer", matrices)
composed_like_numpy("meshgrid", lambda d: vectors(d) + vector(d))
composed_like_numpy("pad", small, (1, 2), constant_values=7)
for mode in ("edge", "reflect", "symmetric", "wrap"):
    # NumPy 1 is itself wrong where the padding is wider than the array.
    composed_like_numpy("pad", matrix, ((1, 1 if np.__version__ < "2" else 9), (2, 0)), mode)
for mode in ("valid", "same", "full"):
    composed_like_numpy("correlate", vectors, mode)
for name in ("stack", "vstack", "hstack", "dstack", "column_stack"):
    composed(
        name,
        lambda a, b, name=name: [getattr(ops, name)([x, -x]) for x in (a, b)],
        lambda a, b, name=name: [getattr(np, name)([x, -x]) for x in (a, b)],
        lambda d: vector(d) + matrix(d),
    )
composed("unstack", lambda x: ops.unstack(x, axis=1), lambda x: list(x.swapaxes(0, 1)), small)
composed(
    "extract_sequences",
    lambda x: ops.extract_sequences(x, 3, 2),
    lambda x: np.stack([x[..., :3], x[..., 2:5]], -2),
    small,
)
composed(
    "rearrange",
    lambda x: ops.rearrange(x, "b h (w p) -> (b p) 1 w h", p=2),
    lambda x: x.reshape(-1, 4, 3, 2).transpose(0, 3, 2, 1).reshape(-1, 1, 3, 4),
    small,
)
composed(
    "space_to_depth",
    lambda x: [y := ops.space_to_depth(x, 2), ops.depth_to_space(y, 2)],
    lambda x: [np.concatenate([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)], -1), x],
    lambda d: [d.normal(2, 4, 6, 3)],
)

composed_like_numpy("dot inner", lambda d: [d.normal(2, 3, 4), d.normal(5, 4, 4)])
composed_like_numpy("vdot cross", lambda d: [d.normal(4, 3), d.normal(4, 3)])
composed_like_numpy("tensordot", lambda d: [d.normal(2, 3, 4), d.normal(4, 3, 5)], [[1, 2], [1, 0]])
composed(
    "matrix_power",
    lambda x: ops.matrix_power(x, 5),
    lambda x: x @ x @ x @ x @ x,
    lambda d: [d.normal(2, 3, 3) / 2],
)
for subscripts, *shapes in [
    ("bqhd,bkhd->bhqk", (2, 3, 2, 4), (2, 5, 2, 4)),
    ("ki,jk", (3, 4), (5, 3)),
    ("...c,cde->...de", (2, 3, 4), (4, 2, 3)),
    ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 2)),
    ("iij,jk,kl->li", (3, 3, 4), (4, 5), (5, 2)),
    ("ab,cb->", (2, 3), (4, 1)),
    ("ab,ab->ba", (2, 3), (2, 3)),
    ("ii", (3, 3)),
    ("ij,jk->ik", (2, 0), (0, 3)),
]:
    composed(
        f"einsum-{subscripts}",
        lambda *xs, subscripts=subscripts: ops.einsum(subscripts, *xs, optimize=len(xs) > 2),
        lambda *xs, subscripts=subscripts: np.einsum(subscripts, *xs),
        lambda d, shapes=shapes: [d.normal(*shape) for shape in shapes],
    )


def nothing(d):
    return []


row(
    "iota",
    lambda x: ops.arange(ops.shape(x)[0]),
    lambda x: np.arange(len(x)),
    lambda d: [d.booleans(d.long(0, 9000))],
)
composed_like_numpy("arange", nothing, 9, -3, -4)
composed_like_numpy("arange", nothing, 0.5, 2, 0.25)
composed_like_numpy("eye tri", nothing, 3, 4, -1)
composed_like_numpy("identity bartlett blackman hamming hanning zeros ones", nothing, 5)
composed_like_numpy("full", nothing, (2, 3), 1.5)
composed_like_numpy("linspace logspace", lambda d: [d.normal(3), d.normal()], 4, False, axis=1)
composed_like_numpy("linspace geomspace", nothing, -1.0, -8.0, 4)
