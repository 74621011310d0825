import numpy as np

from tests.tf_ops.table import complexes, floats, integers, ints, normal, row, rows, uniform

READS, NO_GRADIENT = {"reads_values": True}, {"has_gradient": False}
SIGNED, ODD = ints([7, -7, 6, -1]), floats([0, 1.5, np.inf, -np.inf, np.nan])

rows(
    "math", "abs asinh atan ceil cos cosh erf erfc exp expm1 floor log_sigmoid negative", normal(5)
)
rows("math", "rint sigmoid sign sin sinh square tan tanh real imag conj digamma lgamma", normal(5))
rows("math", "bessel_i0 bessel_i1", normal(5))
rows("math", "bessel_i0e bessel_i1e", floats([-300, -40, -1, 0.5, 99, 101]))
rows(
    "math",
    "acos asin atanh erfinv erfcinv ndtri log log1p reciprocal rsqrt sqrt",
    uniform(0.1, 0.9, 5),
)
row("math.ndtri", floats([1e-30, 1e-9, 0, 1, 0.5])).but(**NO_GRADIENT)
row("math.acosh", uniform(1.1, 3, 4))
row("math.angle", floats([-1, 0, 2])).but(**NO_GRADIENT)
row("math.round", floats([-2.5, -0.5, 1.5, 2.5, 2.6]))
row("math.lbeta", uniform(0.5, 3, 2, 3))
row("math.reciprocal_no_nan", floats([0, 2]))
rows("math", "is_finite is_inf is_nan", ODD)
rows("math", "abs negative sign square round", SIGNED)
rows(
    "math",
    "abs angle conj real imag exp log sqrt sin cos square sign reciprocal",
    complexes(4),
    but=NO_GRADIENT,
)
rows("math", "abs angle conj real imag exp log sqrt sin cos square", complexes(4))
rows("math", "add subtract multiply divide equal", complexes(2, 3), complexes(3))
# TensorFlow differentiates this as if the numbers were real.
row("math.squared_difference", complexes(2, 3), complexes(3)).but(has_gradient=False)
row("dtypes.complex", normal(2, 3), normal(3))

rows(
    "math",
    "add subtract multiply divide truediv maximum minimum squared_difference",
    normal(2, 3),
    normal(3),
)
rows(
    "math",
    "atan2 floordiv floormod equal not_equal less less_equal greater greater_equal",
    normal(2, 3),
    normal(3),
)
rows("math", "add multiply divide floordiv floormod maximum less", SIGNED, 3)
rows("math", "add multiply divide floordiv minimum", np.int8([100, -100]), np.int8([3, 90]))
rows("", "truncatediv truncatemod", SIGNED, ints([2, 2, -4, 3]))
row("realdiv", normal(3), 2.0)
row("math.pow", uniform(0.5, 2, 3), normal(3))
row("math.pow", SIGNED, 3)
row("math.nextafter", normal(3), normal(3)).but(**NO_GRADIENT)
rows("math", "divide_no_nan multiply_no_nan", floats([1, 2, 0]), floats([0, 4, 0]), but=NO_GRADIENT)
rows("math", "xdivy xlogy xlog1py", floats([0, 2, 3]), floats([0, 4, 0.5]), but=NO_GRADIENT)
rows("math", "xdivy xlogy xlog1py divide_no_nan multiply_no_nan", normal(3), uniform(1, 2, 3))
rows("math", "logical_and logical_or logical_xor", normal(2, 4) > 0, normal(4) > 0)
row("math.logical_not", normal(4) > 0)
rows(
    "bitwise",
    "bitwise_and bitwise_or bitwise_xor left_shift right_shift",
    SIGNED,
    ints([1, 2, 3, 0]),
)
row("bitwise.invert", SIGNED.astype("int16"))
row("math.scalar_mul", 2.0, normal(3))
rows("math", "add_n accumulate_n", [normal(2, 2), normal(2, 2), normal(2, 2)])
row("math.polyval", [normal(), normal(3), normal()], normal(3))
rows("math", "igamma igammac", [0.5, 3.0, 40.0], floats([0.2, 5, 38]))
row("math.betainc", [0.5, 3.0, 9.0], [2.0, 0.5, 7.0], floats([0.2, 0.9, 0.6]))
row("math.betainc", *np.array([[40.0], [30.0], [0.6]])).but(has_gradient=False)
row("math.zeta", [1.5, 3.0, 9.0], floats([0.5, 2, 30]))
row("math.polygamma", [0.0, 1.0, 4.0], floats([0.5, 2, 3]))

REDUCTIONS = "reduce_sum reduce_prod reduce_mean reduce_max reduce_min"
for options in ({}, {"axis": 1}, {"axis": [0, -1], "keepdims": True}):
    rows("math", f"{REDUCTIONS} reduce_logsumexp reduce_variance", normal(2, 3, 2), **options)
    rows(
        "math",
        "reduce_std reduce_euclidean_norm l2_normalize",
        normal(2, 3, 2),
        axis=options.get("axis"),
    )
    rows("math", "reduce_all reduce_any count_nonzero", normal(2, 3, 2) > 0, **options)
rows("math", REDUCTIONS, ints([[-1, -2], [3, 4]]), 1)
rows("math", REDUCTIONS, np.uint8([200, 3, 5]))
rows("math", "reduce_sum reduce_max reduce_min", normal(0, 2), 0, but=NO_GRADIENT)
rows("math", "reduce_sum reduce_mean cumsum", complexes(3, 2), 0)
row("math.reduce_sum", normal(2, 3), [])
rows("math", "argmax argmin", normal(3, 4))
rows("math", "argmax argmin", normal(3, 4), -1, "int32")
row("math.zero_fraction", integers(2, 3, 4))
for exclusive, reverse in [(False, False), (True, False), (True, True)]:
    rows("math", "cumsum cumprod", normal(2, 5), 1, exclusive, reverse)
row("math.cumulative_logsumexp", normal(5, 2), reverse=True)
row("math.cumulative_logsumexp", normal(5), exclusive=True).but(
    **NO_GRADIENT, then=lambda tf, y: y[1:]
)
rows("math", "is_non_decreasing is_strictly_increasing", floats([1, 2, 2]))

row("clip_by_value", floats([-2, -1, 0.3, 1, 2]), -1, 1)
row("clip_by_value", normal(2, 3), floats([-1, 0, -0.5]), floats(0.5))
row("clip_by_norm", normal(3, 4), 1.8, axes=[1])
row("clip_by_norm", floats([0, 0]), 1.0)
row("clip_by_global_norm", [normal(3, 2), None, normal(4)], 1.0)
row("clip_by_global_norm", [normal(2)], 100.0, floats(3))
row("linalg.global_norm", [normal(3, 2), normal(4)])

rows(
    "math",
    "segment_sum segment_prod segment_mean segment_max segment_min",
    normal(5, 2),
    ints([0, 0, 2, 2, 3]),
    but=READS,
)
for name in ("sum", "prod", "mean", "sqrt_n", "max", "min"):
    row(f"math.unsorted_segment_{name}", normal(2, 3, 2), ints([[2, 0, 2], [-1, 0, 3]]), 5)
row("math.bincount", integers(5, 3, 4)).but(**READS)
row("math.bincount", integers(9, 12), normal(12), 2, 5).but(**READS, **NO_GRADIENT)
row("math.bincount", integers(5, 3, 4), minlength=4, maxlength=4, axis=-1, binary_output=True)
row("math.confusion_matrix", integers(3, 9), integers(3, 9)).but(**READS)
row("math.confusion_matrix", integers(3, 9), integers(3, 9), 4, normal(9), "float32")
rows("", "histogram_fixed_width histogram_fixed_width_bins", normal(4, 5), [-1.0, 1.0], 4)

rows("", "sort argsort", normal(3, 4))
rows("", "sort argsort", normal(3, 4), 0, "DESCENDING")
row("math.top_k", floats([[1, 3, 3, 0, 3]]), 2, index_type="int64").but(has_gradient=False)
rows("math", "approx_max_k approx_min_k", normal(2, 9), 3, but=NO_GRADIENT)
row(
    "math.in_top_k",
    ints([0, 2, 5, 1]),
    floats([[1, 1, 0], [3, 2, 1], [0, 1, 2], [0, 1, np.nan]]),
    1,
)
row("searchsorted", floats([[1, 2, 2, 5], [0, 1, 2, 3]]), floats([[2, 6], [1, -1]]), "right")
row("searchsorted", floats([1, 2, 2, 5]), floats([2, 6]), out_type="int64")
row("math.invert_permutation", ints([2, 0, 3, 1]))
rows("", "unique unique_with_counts", ints([4, 1, 4, 7, 1]), "int64", but=READS)
rows("sets", "union intersection difference", integers(5, 2, 2, 3), integers(5, 2, 2, 4), but=READS)
