import numpy as np

from tests.tf_ops.table import complexes, floats, integers, ints, normal, row, rows

NO_GRADIENT = {"has_gradient": False}
SQUARE = normal(2, 3, 3) + 3 * np.eye(3, dtype="float32")
POSITIVE = SQUARE @ SQUARE.swapaxes(1, 2)

row("linalg.matmul", normal(2, 3, 4), normal(2, 5, 4), transpose_b=True)
row("linalg.matmul", normal(3, 2), normal(2, 3, 4), True)
row("linalg.matmul", complexes(3, 2), complexes(3, 4), adjoint_a=True)
row("linalg.matmul", integers(9, 2, 3), integers(9, 3, 2))
row("linalg.matvec", normal(2, 3, 4), normal(3), True)
row("linalg.einsum", "bij,...j->bi", normal(2, 3, 4), normal(4))
for axes in (0, 1, [[0], [1]], [2, 0]):
    row("linalg.tensordot", normal(2, 3, 4), normal(4, 2), axes)
row("linalg.cross", normal(2, 3), normal(2, 3))
rows("linalg", "trace matrix_transpose diag diag_part norm normalize", normal(2, 3, 4))
row("linalg.adjoint", complexes(2, 3))
for order, axis in [(1, None), (np.inf, 1), (3, -1), ("fro", (0, 1)), (2, (1, 2)), (1, (2, 1))]:
    row("linalg.norm", normal(2, 3, 4), order, axis, keepdims=order == 1)
row("linalg.band_part", normal(2, 3, 4), 0, 1)
row("linalg.band_part", normal(4, 4), -1, 0)
row("linalg.diag", normal(3), k=-1, num_cols=5, padding_value=9)
row("linalg.set_diag", normal(2, 3, 4), normal(2, 2), k=2)
for align in ("RIGHT_LEFT", "LEFT_RIGHT"):
    row("linalg.diag_part", normal(3, 4), k=(-1, 2), padding_value=9, align=align)
    row("linalg.diag", normal(3, 3), k=(-1, 1), align=align)
    row("linalg.set_diag", normal(3, 4), normal(2, 3), k=(1, 2), align=align)
row("linalg.tensor_diag", normal(2, 3))
row("linalg.tensor_diag_part", normal(2, 3, 2, 3))
row("linalg.tridiagonal_matmul", normal(3, 4), normal(4, 2)).but(**NO_GRADIENT)
rows("linalg", "tridiagonal_matmul tridiagonal_solve", SQUARE, normal(2, 3, 2), "matrix")
row("linalg.tridiagonal_solve", [normal(2), normal(3) + 4, normal(2)], normal(3), "sequence")

rows("linalg", "inv det pinv matrix_rank", SQUARE, but={"tolerance": 1e-4})
row("linalg.expm", SQUARE / 4)  # at larger norms, TensorFlow's float32 result is itself off
rows("linalg", "slogdet sqrtm", SQUARE, but={"tolerance": 1e-4})
row("linalg.inv", SQUARE, adjoint=True)
row("linalg.lu", normal(2, 4, 4)).but(**NO_GRADIENT)
rows("linalg", "cholesky logdet eigvalsh", POSITIVE)
row("linalg.cholesky", np.tril(POSITIVE))
rows("linalg", "solve triangular_solve cholesky_solve", SQUARE, normal(2, 3, 2))
rows("linalg", "solve triangular_solve", SQUARE, normal(2, 3, 2), adjoint=True)
for lower in (True, False):
    row("linalg.banded_triangular_solve", normal(2, 4) + 4, normal(4, 1), lower)
rows("linalg", "lu_reconstruct lu_matrix_inverse", SQUARE[0], ints([2, 0, 1]))
row("linalg.lu_solve", SQUARE[0], ints([2, 0, 1]), normal(3, 2))
row("linalg.lstsq", normal(5, 2), normal(5, 1), 0.5)
row("linalg.lstsq", normal(2, 4), normal(2, 1))
row("linalg.lstsq", floats([[1, 1], [2, 2]]), normal(2, 1), fast=False).but(**NO_GRADIENT)

# The sign of each vector is free.
SIZES = {"then": lambda tf, parts: [tf.abs(part) for part in parts], "tolerance": 1e-4}
row("linalg.eigh", POSITIVE).but(**SIZES)
rows("linalg", "qr svd", normal(2, 4, 3), but=SIZES)
row("linalg.svd", normal(2, 4), compute_uv=False)
