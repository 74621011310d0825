"""The names of `keras.ops.linalg`. Any other name of `layerkit.ops` works here too."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:
    from layerkit.ops import jvp as jvp
    from layerkit.ops.linalg.decompositions import (
        cholesky as cholesky,
        eig as eig,
        eigh as eigh,
        lu_factor as lu_factor,
        qr as qr,
        svd as svd,
    )
    from layerkit.ops.linalg.norms import cdist as cdist, norm as norm, normalize as normalize
    from layerkit.ops.linalg.solvers import (
        cholesky_inverse as cholesky_inverse,
        det as det,
        inv as inv,
        logdet as logdet,
        lstsq as lstsq,
        matrix_power as matrix_power,
        matrix_rank as matrix_rank,
        pinv as pinv,
        slogdet as slogdet,
        solve as solve,
        solve_triangular as solve_triangular,
    )

_export(__name__, same_as="layerkit.ops")
