import numpy as np

from tests.tf_ops.table import Made, floats, integers, ints, normal, row, rows, uniform

READS, NO_GRADIENT = {"reads_values": True}, {"has_gradient": False}
EXPLICIT = [[0, 0], [1, 0], [1, 1], [0, 0]]

rows(
    "nn",
    "relu relu6 elu selu softplus softsign leaky_relu gelu silu crelu l2_loss",
    4 * normal(2, 5),
)
rows("nn", "softmax log_softmax scale_regularization_loss compute_average_loss", normal(2, 5))
rows("nn", "softmax log_softmax", normal(2, 5), 0)
rows("nn", "relu relu6", ints([-1, 3, 9]))
rows("nn", "leaky_relu silu", normal(6), 0.5)
row("nn.gelu", normal(6), True)
row("nn.dropout", normal(6), 0.0)
row("nn.bias_add", normal(2, 3, 4), normal(4))
row("nn.bias_add", normal(2, 3, 4, 2), normal(3), "NCHW")

row("nn.conv1d", normal(2, 7, 2), normal(3, 2, 3), 2, "SAME")
row("nn.conv2d", normal(1, 6, 5, 2), normal(3, 2, 2, 3), [1, 2, 2, 1], "SAME")
row("nn.conv2d", normal(1, 6, 5, 2), normal(3, 2, 2, 3), [2, 1], EXPLICIT)
row("nn.conv2d", normal(2, 1, 4, 4, 2), normal(2, 2, 2, 3), 1, "VALID")
row("nn.conv2d", normal(1, 6, 5, 4), normal(2, 2, 2, 4), 1, "SAME", dilations=2).but(**NO_GRADIENT)
row("nn.conv3d", normal(1, 3, 4, 3, 2), normal(2, 2, 2, 2, 1), [1, 1, 2, 1, 1], "SAME")
row("nn.convolution", normal(1, 7, 2), normal(3, 2, 2), dilations=2)
row("nn.atrous_conv2d", normal(1, 6, 5, 1), normal(3, 2, 1, 2), 2, "SAME")
row("nn.depthwise_conv2d", normal(1, 5, 5, 2), normal(3, 2, 2, 3), [1, 2, 2, 1], "SAME")
row(
    "nn.separable_conv2d",
    normal(1, 5, 5, 2),
    normal(3, 2, 2, 2),
    normal(1, 1, 4, 3),
    [1] * 4,
    "VALID",
)
row("nn.conv1d_transpose", normal(2, 3, 2), normal(3, 1, 2), [2, 5, 1], 2)
row("nn.conv2d_transpose", normal(1, 3, 2, 2), normal(3, 2, 3, 2), [1, 8, 5, 3], 2, "VALID")
row("nn.conv2d_transpose", normal(1, 3, 3, 2), normal(3, 3, 1, 2), [1, 6, 5, 1], 2, EXPLICIT)
row("nn.conv_transpose", normal(1, 3, 2, 2), normal(4, 4, 3, 2), [1, 6, 3, 3], [1, 2, 2, 1])
row("nn.conv3d_transpose", normal(1, 2, 2, 2, 1), normal(2, 2, 2, 2, 1), [1, 4, 3, 4, 2], 2)
row("nn.atrous_conv2d_transpose", normal(1, 4, 4, 1), normal(3, 3, 2, 1), [1, 4, 4, 2], 2, "SAME")

rows("nn", "max_pool avg_pool max_pool2d avg_pool2d", normal(1, 5, 4, 2), [1, 3, 2, 1], 2, "SAME")
rows("nn", "max_pool1d avg_pool1d", normal(2, 7, 2), 3, 2, "VALID")
rows("nn", "max_pool3d avg_pool3d", normal(1, 3, 4, 3, 1), 2, [1, 2, 1], "SAME")
row("nn.max_pool2d", normal(1, 4, 4, 1), 2, 1, EXPLICIT).but(**NO_GRADIENT)
row("nn.max_pool2d", integers(99, 1, 3, 4, 1), 2, 2, "SAME")
for kind in ("MAX", "AVG"):
    row("nn.pool", normal(1, 6, 5, 2), [2, 2], kind, dilations=[2, 1])
for with_batch in (False, True):
    row(
        "nn.max_pool_with_argmax",
        normal(2, 3, 4, 2),
        2,
        2,
        "SAME",
        include_batch_in_index=with_batch,
    )
rows(
    "nn",
    "dilation2d erosion2d",
    normal(1, 5, 4, 2),
    normal(2, 3, 2),
    [1, 2, 1, 1],
    "SAME",
    "NHWC",
    [1] * 4,
)

row("nn.moments", normal(2, 3, 4), [0, 1])
row("nn.weighted_moments", normal(3, 4), [0], uniform(0, 1, 3, 1), keepdims=True)
row("nn.sufficient_statistics", normal(3, 4), [0], floats(0.5))
row("nn.normalize_moments", floats(3), normal(4), uniform(5, 6, 4), floats(0.5))
STATISTICS = normal(2, 2, 2, 3), normal(3), uniform(1, 2, 3), normal(3), normal(3), 1e-3
row("nn.batch_normalization", *STATISTICS)
row("nn.batch_norm_with_global_normalization", *STATISTICS, False)
row("nn.local_response_normalization", normal(1, 2, 2, 6), 2, 1.5, 0.1, 0.75)

row("nn.sigmoid_cross_entropy_with_logits", uniform(0, 1, 5), floats([-100, -1, 0, 2, 100]))
row("nn.weighted_cross_entropy_with_logits", uniform(0, 1, 2, 3), normal(2, 3), uniform(1, 2, 3))
row("nn.softmax_cross_entropy_with_logits", floats([[0, 1, 0], [0.5, 0.25, 0.25]]), normal(2, 3))
row("nn.softmax_cross_entropy_with_logits", [[0, 1], [1, 0], [0, 0]], normal(3, 2), 0)
row("nn.sparse_softmax_cross_entropy_with_logits", integers(4, 2, 3), normal(2, 3, 4))
row("nn.log_poisson_loss", [0.0, 1.0, 4.0], normal(3), True)
row("nn.compute_average_loss", normal(4, 2), uniform(0, 1, 4), 16)


def sparse(values):
    return Made(lambda tf: tf.SparseTensor([[0, 0], [0, 1], [2, 0]], values, [4, 2]))


row("nn.ctc_loss", ints([[1, 2], [3, 0]]), normal(5, 2, 4), ints([2, 1]), ints([5, 3])).but(
    tolerance=1e-4
)
row(
    "nn.ctc_loss", ints([[1, 1]]), normal(1, 5, 3), ints([2]), ints([5]), False, blank_index=-1
).but(tolerance=1e-4)
row("nn.ctc_beam_search_decoder", normal(5, 2, 3), ints([5, 3]), 64, 2).but(**READS, **NO_GRADIENT)
row("nn.ctc_greedy_decoder", normal(6, 2, 3), ints([6, 4])).but(**READS, **NO_GRADIENT)
row("nn.collapse_repeated", ints([[1, 1, 2, 1], [3, 3, 3, 4]]), ints([4, 3])).but(**READS)
row("nn.embedding_lookup", normal(5, 3), integers(5, 2, 2), 1.0)
row("nn.embedding_lookup", [normal(3, 2), normal(2, 2)], ints([4, 0, 2]))
for combiner in ("mean", "sum", "sqrtn"):
    row(
        "nn.embedding_lookup_sparse",
        normal(4, 2),
        sparse([3, 1, 1]),
        sparse([1.0, 2.0, 0.5]),
        combiner,
    )
row("nn.safe_embedding_lookup_sparse", normal(4, 2), sparse([3, -1, 1]), default_id=2)
row("sets.size", sparse([3, 3, 1]))

LABELS = np.int64([[1], [4]])
CANDIDATES = Made(lambda tf: (tf.constant([0, 4, 2], "int64"), [[0.5], [0.1]], [0.7, 0.1, 0.3]))
rows(
    "nn",
    "nce_loss sampled_softmax_loss",
    normal(5, 3),
    normal(5),
    LABELS,
    normal(2, 3),
    3,
    5,
    1,
    CANDIDATES,
)
row("nn.compute_accidental_hits", LABELS, np.int64([0, 4, 1]), 1).but(**READS)
row("random.all_candidate_sampler", LABELS, 1, 5, True)
for name, options in [
    ("uniform", {}),
    ("log_uniform", {}),
    ("fixed_unigram", {"unigrams": [1, 2, 3, 4, 5]}),
]:
    row(f"random.{name}_candidate_sampler", LABELS, 1, 3, False, 5, **options).but(
        then=lambda tf, y: y[1]
    )
