"""TensorFlow's linear algebra."""

from layerkit.core.exports import export as _export
from layerkit.tf_ops.arrays.creation import eye as eye
from layerkit.tf_ops.linalg.diagonals import (
    band_part as band_part,
    diag as diag,
    diag_part as diag_part,
    set_diag as set_diag,
    tensor_diag as tensor_diag,
    tensor_diag_part as tensor_diag_part,
    tridiagonal_matmul as tridiagonal_matmul,
)
from layerkit.tf_ops.linalg.products import (
    adjoint as adjoint,
    cross as cross,
    einsum as einsum,
    matmul as matmul,
    matrix_transpose as matrix_transpose,
    matvec as matvec,
    norm as norm,
    normalize as normalize,
    tensordot as tensordot,
    trace as trace,
)
from layerkit.tf_ops.linalg.solvers import (
    banded_triangular_solve as banded_triangular_solve,
    cholesky as cholesky,
    cholesky_solve as cholesky_solve,
    det as det,
    eigh as eigh,
    eigvalsh as eigvalsh,
    expm as expm,
    inv as inv,
    logdet as logdet,
    lstsq as lstsq,
    lu as lu,
    lu_matrix_inverse as lu_matrix_inverse,
    lu_reconstruct as lu_reconstruct,
    lu_solve as lu_solve,
    matrix_rank as matrix_rank,
    pinv as pinv,
    qr as qr,
    slogdet as slogdet,
    solve as solve,
    sqrtm as sqrtm,
    svd as svd,
    triangular_solve as triangular_solve,
    tridiagonal_solve as tridiagonal_solve,
)
from layerkit.tf_ops.math.clipping import global_norm as global_norm
from layerkit.tf_ops.math.reductions import l2_normalize as l2_normalize

_export(__name__)
