"""The names of `keras.ops.linalg`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.ops.linalg.norms import cdist as cdist, norm as norm, normalize as normalize
    from layerkit.ops.linalg.solvers import (
        cholesky as cholesky,
        cholesky_inverse as cholesky_inverse,
        det as det,
        eigh as eigh,
        inv as inv,
        logdet as logdet,
        lstsq as lstsq,
        lu_factor as lu_factor,
        matrix_rank as matrix_rank,
        pinv as pinv,
        qr as qr,
        slogdet as slogdet,
        solve as solve,
        solve_triangular as solve_triangular,
        svd as svd,
    )

_export(__name__, same_as="layerkit.ops")
