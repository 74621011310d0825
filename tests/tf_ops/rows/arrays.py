import numpy as np

from tests.tf_ops.table import Made, complexes, floats, integers, ints, normal, row, rows

READS, NO_GRADIENT = {"reads_values": True}, {"has_gradient": False}


def shape_of(*sizes):
    return Made(lambda tf: tf.constant(sizes))


rows("", "constant convert_to_tensor", [[1, 2.5]])
rows("", "constant convert_to_tensor", [1, 2], "int8")
row("constant", 7, "float64", [2, 2])
row("convert_to_tensor", [floats(1), 2])
row("convert_to_tensor", [1, 2], dtype_hint="float32")
row("convert_to_tensor", [1.5], dtype_hint="int32")
for dtype in ("int8", "int16", "bool", "float64", "complex64"):
    row("cast", floats([-1.7, 0, 0.5, 100.9]), dtype)
row("cast", ints([257, -1, 40000]), "int16")
row("saturate_cast", ints([257, -200]), "int8")
row("bitcast", ints([1, 258]), "uint8")
row("bitcast", np.int16([[1, 2], [3, 4]]), "int32")

rows("", "zeros ones", [2, 1])
rows("", "zeros ones", shape_of(2, 3), "bool")
rows("", "zeros_like ones_like", normal(2, 3), "int64")
row("fill", [2, 1], floats(3))
row("eye", 2, 3, [2])
for bounds in [(4,), (5, 0, -2), (0, 1, 0.25), (Made(lambda tf: tf.constant(2, tf.int64)),)]:
    row("range", *bounds)
row("range", 3, dtype="float32")
row("linspace", -1, 1, 3)
row("linspace", 2.0, 3.0, 1)
row("linspace", floats([0, 1]), floats([2, 5]), 3, axis=-1)
row("meshgrid", normal(3), normal(2), normal(1))
row("meshgrid", normal(3), normal(2), indexing="ij")
row("one_hot", ints([0, 2, -1, 3]), 3)
row("one_hot", integers(3, 2, 2), 3, 0.9, 0.05, 1)
row("one_hot", ints([0, 2]), 3, on_value=5)
row("sequence_mask", ints([1, 0, 3])).but(**READS)
row("sequence_mask", ints([[1], [5]]), 3, "float32")

rows("", "shape size rank identity stop_gradient squeeze transpose", normal(2, 1, 3))
rows("", "shape size", normal(2, 3), Made(lambda tf: tf.int64))
rows("", "shape_n identity_n", [normal(2), normal(1, 2)])
row("broadcast_dynamic_shape", shape_of(2, 1), shape_of(3))
row("ensure_shape", normal(2, 3), [None, 3])
row("reshape", normal(2, 3, 4), shape_of(-1, 4))
row("expand_dims", normal(2, 3), -1)
row("squeeze", normal(1, 2, 1), [2])
row("transpose", complexes(2, 3, 2), [0, 2, 1], True)
row("broadcast_to", normal(3), [2, 3])

row("concat", [normal(2, 1), normal(2, 3), [[1], [2]]], -1)
row("concat", [ints([1]), []], 0)
row("concat", normal(2, 3), 0)
row("stack", [normal(3), normal(3)], -1)
row("parallel_stack", [normal(3), normal(3)])
row("unstack", normal(3, 2), 2, 1)
row("split", normal(4, 2), 2)
row("split", normal(2, 6), [1, -1, 2], -1)
row("tile", normal(2, 1, 2), [1, 3, 2])
row("repeat", normal(2, 2), 2)
row("repeat", normal(3, 2), [2, 0, 1], 0)
row("pad", normal(2, 3), [[1, 0], [2, 1]], constant_values=2)
for mode in ("REFLECT", "symmetric"):
    row("pad", normal(3, 3), Made(lambda tf: tf.constant([[1, 2], [2, 0]])), mode)
row("reverse", normal(2, 3, 2), [0, -1])
row("reverse_sequence", normal(4, 2, 3), ints([2, 4, 0]), 0, 2)
row("roll", normal(3, 4), [1, -2], [0, 1])
row("roll", normal(3, 4), ints(5), 1)

row("gather", normal(4, 3), ints([2, 0, 2]))
row("gather", complexes(4, 3), ints([[0, 1], [2, 2]]), axis=-1)
row("gather", normal(2, 4, 3), integers(4, 2, 5), batch_dims=1)
row("gather", normal(2, 3, 4, 2), integers(4, 2, 5, 2), axis=2, batch_dims=1)
row("gather", normal(3, 4), integers(4, 3, 2), batch_dims=-1)
row("gather_nd", normal(3, 3, 2), ints([[0, 1], [2, 2]]))
row("gather_nd", normal(3, 3, 2), ints([0, 1])).but(**NO_GRADIENT)  # TensorFlow's fails
row("gather_nd", normal(3, 3, 2), integers(3, 3, 2, 1), 1)
row("gather_nd", normal(3, 2), ints([[0], [3]]), bad_indices_policy="IGNORE").but(**NO_GRADIENT)
row("scatter_nd", ints([[1], [3], [1]]), normal(3, 2), [5, 2])
row("scatter_nd", ints([[1], [7]]), normal(2), [5], "IGNORE").but(**NO_GRADIENT)
for name in ("update", "add", "sub", "max", "min"):
    row(f"tensor_scatter_nd_{name}", normal(3, 2), ints([[0, 1], [2, 0]]), normal(2))
row("where", normal(3, 3) > 0, normal(3, 3), normal(3))
row("where", normal(3, 3) > 0).but(**READS)
row("boolean_mask", normal(2, 3, 2, 2), normal(3, 2) > 0, 1).but(**READS)
row("slice", normal(3, 4), [1, 0], [-1, 2])
row("strided_slice", normal(3, 4, 5), [1, 0, 0, 3], [2, 0, 0, 0], [1, 1, 1, -2], 0, 8, 2, 4, 1)
row("dynamic_partition", normal(4, 2), ints([1, 0, 1, 1]), 3).but(**READS)
row("dynamic_stitch", [ints([0, 2]), ints(1)], [normal(2, 3), normal(3)]).but(**READS)
row("unravel_index", ints([2, 5, 7]), [3, 3])
rows("nn", "space_to_depth depth_to_space", normal(1, 2, 4, 8), 2)
row("space_to_batch", normal(2, 3, 4, 1), [2, 3], [[1, 0], [0, 2]])
row("batch_to_space", normal(12, 2, 2, 1), [2, 3], [[1, 0], [0, 2]])
row("required_space_to_batch_paddings", ints([5, 4]), ints([3, 2]), ints([[0, 0], [1, 0]]))
