"""Functions on sparse tensors."""

from layerkit.core.exports import export as _export
from layerkit.ops.sparse.sparse_tensor import SparseTensor as SparseTensor
from layerkit.tf_ops.sparse import (
    add as add,
    bincount as bincount,
    concat as concat,
    cross as cross,
    expand_dims as expand_dims,
    eye as eye,
    fill_empty_rows as fill_empty_rows,
    from_dense as from_dense,
    map_values as map_values,
    maximum as maximum,
    minimum as minimum,
    reduce_max as reduce_max,
    reduce_sum as reduce_sum,
    reorder as reorder,
    reset_shape as reset_shape,
    reshape as reshape,
    retain as retain,
    sampled_addmm as sampled_addmm,
    segment_mean as segment_mean,
    segment_sqrt_n as segment_sqrt_n,
    segment_sum as segment_sum,
    slice as slice,
    softmax as softmax,
    sparse_dense_matmul as sparse_dense_matmul,
    split as split,
    to_dense as to_dense,
    to_indicator as to_indicator,
    transpose as transpose,
)

_export(__name__)
