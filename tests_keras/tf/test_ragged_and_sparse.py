"""Ragged and sparse tensors, beside TensorFlow's."""

# ruff: noqa: E501

import numpy as np

from tests_keras.tf.expressions import compare, table


def names(tf):
    places = [[0, 1], [0, 3], [2, 0], [2, 1], [2, 2], [3, 3]]
    return {
        "T": tf.RaggedTensor,
        "g": tf.ragged,
        "s": tf.sparse,
        "S": lambda values: tf.SparseTensor(places, values, [4, 5]),
        "x": tf.constant([0.5, -1.0, 2.0, 3.0, 1.5, -0.5]),
        "a": tf.SparseTensor(places, [1, 2, 3, -4, 2, 1], [4, 5]),
        "b": tf.SparseTensor([[0, 1], [1, 1], [2, 1]], [-1, 5, 6], [4, 5]),
        "r": tf.ragged.constant([[1, 2, 3], [], [4], [5, 6]]),
        "n": tf.ragged.constant([[[1, 2], [3]], [], [[], [4, 5, 6], [7]]]),
        "v": tf.ragged.constant([[[1.0, 2], [3, 4]], [[5, 6]]], ragged_rank=1),
        "w": tf.ragged.constant([["a", "b"], [], ["c"]]),
        "m": tf.constant(np.array([[1, 2, 0], [0, 3, 0], [0, 0, 0]], "int32")),
    }


@table("""
[tf.edit_distance(p, q, scaled) for p, q in ((a, b), (b, a), (a, a)) for scaled in (True, False)]
tf.edit_distance(n.to_sparse(), (n[::-1] % 3).to_sparse()), tf.edit_distance(w.to_sparse(), w[::-1].to_sparse())
z = np.random.default_rng(0).integers(0, 3, (2, 20, 30)); tf.edit_distance(*map(s.from_dense, z), False)
! tf.edit_distance(m, m)
r, n, v, w, R([]), R([[], []]), R([1, 2]), R(3), R([[1], [2.5]]), R([[1]], tf.float64), R([[True]])
R([np.array([1, 2]), np.array([3])]).to_list(), R([[[1, 2]], []], inner_shape=(2,)), R([], ragged_rank=2)
R([[1], []], row_splits_dtype=tf.int32), R([[[], []]]), R([[], []], tf.string)
! R([[1], 2])
! R([[[1], [2, 3]]], ragged_rank=1)
T.from_row_splits(x, [0, 2, 6]), T.from_row_lengths(x, c([2, 0, 4])), T.from_row_starts(x, [0, 5])
T.from_row_limits(x, [1, 6]), T.from_value_rowids(x, [0, 0, 2, 2, 2, 3], 5), T.from_row_splits(r, [0, 4])
T.from_uniform_row_length(r, 2), T.from_nested_row_lengths(x, [[2, 1], [1, 2, 3]])
T.from_nested_row_splits(x, [[0, 2], [0, 1, 6]]), T.from_nested_value_rowids(x, [[0, 0], [0] * 5 + [1]])
! T.from_row_splits(x, [0, 2, 5])
! T.from_value_rowids(x, [0, 1, 0, 1, 1, 1])
T.from_tensor(m), T.from_tensor(m, padding=0), T.from_tensor(m, [1, 9, 0]), T.from_tensor(w.to_tensor(), padding="")
T.from_tensor(n.to_tensor(), padding=0, ragged_rank=2), T.from_tensor(v.to_tensor(), padding=[0, 0])
T.from_tensor(n.to_tensor(), ([2, 0, 3], [2, 1, 0, 3, 1])), T.from_sparse(r.to_sparse())
! T.from_sparse(a)
n.flat_values, n.nested_row_splits, n.nested_row_lengths(), n.nested_value_rowids(), n.ragged_rank
r.row_starts(), r.row_limits(), r.nrows(), r.value_rowids(), n.row_lengths(2), v.row_lengths(2)
n.bounding_shape(), v.bounding_shape(1), n.merge_dims(0, 1), n.merge_dims(1, 2), v.merge_dims(1, -1)
n.to_tensor(), r.to_tensor(-1, shape=[5, 2]), v.to_tensor([8, 9]), v.to_tensor(shape=[1, 3, None]), w.to_tensor()
n.to_sparse(), v.to_sparse(), w.to_sparse(), n.to_list(), w.to_list(), list(r.numpy()), r[2:3].numpy()
r[0], r[-1], r[1:], r[::-2], r[0, 1], r[:, :2], r[:, -1:], r[:, ::-1], r[:, 1::2], r[2:, -5:1], list(r)
n[2], n[2, 1], n[:, :, :1], n[:, 1:, 1:], v[..., 0], r[..., None], w[0], w[:, 1:], r[:, None].to_list()
! r[9]
r + 1, 2 * n, r - r, r * [[1], [2], [3], [4]], v / [1.0, 2], r > 2, -v, w + "x", w == "a", n // 2
tf.square(v), tf.cast(r, tf.float32), tf.nn.relu(v - 3), tf.where(r > 2, r, 0), tf.maximum(r, 3), tf.exp(v)
[f(r, 1) for f in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min)], tf.reduce_sum(r)
[tf.reduce_sum(n, axis) for axis in (0, 1, 2, [0, 1], [1, 2])], tf.reduce_max(r, 0), tf.reduce_any(r > 4, 1)
[tf.reduce_mean(v, axis) for axis in (0, 1, 2, None)], tf.math.reduce_std(v, 1), tf.reduce_sum(r, 1, True)
d tf.reduce_mean(T.from_row_lengths(x, [2, 3, 1]), axis=0)
d tf.nn.softmax(T.from_row_lengths(x, [2, 3, 1]))
d T.from_row_lengths(x, [2, 3, 1])[:, 1:].to_tensor()
tf.concat([r, r], 0), tf.concat([r, r], 1), tf.concat([n, n], 2), tf.concat([tf.fill([3, 1], "<"), w], 1)
tf.stack([r, r[:2]]), tf.stack([r, r], 1).to_list(), tf.tile(r, [2, 2]), tf.reverse(n, [1])
tf.gather(r, [3, 0]), tf.gather(x, r - 1), tf.size(r), tf.rank(n), tf.expand_dims(r, -1), tf.identity(r)
tf.squeeze(r[..., None], [2]), tf.zeros_like(r)
tf.nn.embedding_lookup(tf.reshape(x, [6, 1]), r - 1), tf.one_hot(r, 7), tf.clip_by_value(r, 2, 4)
g.range([3, 0, 2]), g.range([0, 5], [3, 1], [1, -2]), g.range(0.0, [1.0, 2.0], 0.75), g.range(2)
g.map_flat_values(lambda p, q: p * q, n, n), g.boolean_mask(r, r > 2), g.boolean_mask(m, m > 0)
g.boolean_mask(n, n % 2 == 0), g.boolean_mask(r, [True, False, False, True])
g.stack([c([1, 2]), c([3])]).to_list(), g.stack([r, r], 1).to_list(), g.stack([m, m[:1, :2]]).to_list()
g.stack_dynamic_partitions(x, [2, 0, 2, 0, 0, 3], 5), g.cross([w, c([["x"], ["y"], ["z"]]), r[:3]])
g.row_splits_to_segment_ids([0, 2, 2, 3]), g.segment_ids_to_row_splits([0, 0, 2], 4)
a, a.shape, s.to_dense(a), s.to_dense(a, 9), s.to_dense(w.to_sparse(), "-"), s.from_dense(m), s.eye(2, 3)
! s.to_dense(tf.SparseTensor([[0], [0]], [1, 2], [2]))
d s.to_dense(S(x), 2.0)
s.reorder(tf.SparseTensor([[1, 0], [0, 1]], ["p", "q"], [2, 2])), s.transpose(a), s.reshape(a, [-1, 10])
s.expand_dims(a), s.expand_dims(a, 0), s.reset_shape(b), s.reset_shape(b, [5, 5]), s.retain(b, [True, False, True])
s.slice(a, [1, 1], [9, 2]), s.split(a, 2, 1), s.concat(0, [a, b]), s.concat(1, [a, s.from_dense(m)], True)
s.fill_empty_rows(a, 7), s.to_indicator(r.to_sparse(), 8), s.map_values(tf.add, a, 1), a * 2
s.add(a, b), s.add(a, b, 1), s.add(a, s.to_dense(b)), s.maximum(a, b), s.minimum(a, b)
[f(a, axis) for f in (s.reduce_sum, s.reduce_max) for axis in (None, 0, 1)], s.reduce_sum(a, 1, True, True)
d s.softmax(S(x))
d s.sparse_dense_matmul(S(x), np.ones((2, 4), "float32"), True, True)
s.sparse_dense_matmul(np.ones((2, 4), "float32"), S(x))
[f(x, [0, 2, 2], [0, 0, 2]) for f in (s.segment_sum, s.segment_mean, s.segment_sqrt_n)]
s.bincount(m), s.bincount(m, axis=-1), s.bincount(r, axis=-1, maxlength=5), s.bincount(m, m, minlength=9)
s.bincount(r.to_sparse(), binary_output=True), s.cross([w.to_sparse(), c([["x"], ["y"], ["z"]])], separator="+")
s.sampled_addmm(c([[0, 1], [2, 0]]), x[:2], c([3, 2]), tf.reshape(x, [3, 2]), tf.reshape(x[:4], [2, 2]), 2.0, 3.0)
""")
def test_composites(line):
    compare(line, names)
