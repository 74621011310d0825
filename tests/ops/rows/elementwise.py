import numpy as np
from scipy import special

from layerkit import ops
from tests.ops.table import composed, composed_like_numpy, like, like_numpy, row


def shape(d):
    return d.long(0, 9), d.size()


def real(d):
    return [d.distinct(*shape(d))]


def wide(d):
    return [4 * real(d)[0]]


def positive(d):
    return [d.uniform(0.2, 4, *shape(d))]


def above_one(d):
    return [1 + positive(d)[0]]


def within_one(d):
    return [0.45 * real(d)[0]]


def pair(d):
    rows, columns = shape(d)
    return [d.distinct(rows, 1, columns), 0.77 * d.distinct(2, columns)]


def positive_pair(d):
    return [np.abs(x) + 0.5 for x in pair(d)]


def far_apart(d):
    """Quotients that keep clear of whole numbers."""
    divisor = d.uniform(0.5, 2, *shape(d))
    divisor *= np.where(d.booleans(*divisor.shape), 1, -1)
    return [divisor * (d.integers(-4, 4, *divisor.shape) + 0.3), divisor]


def whole_pair(dtype, low=-9):
    def inputs(d):
        rows, columns = shape(d)
        return [
            d.integers(low, 9, rows, columns, dtype=dtype),
            d.integers(low, 9, columns, dtype=dtype),
        ]

    inputs.__name__ = dtype + "-natural" * (low == 0)
    return inputs


def booleans(d):
    rows, columns = shape(d)
    return [d.booleans(rows, columns), d.booleans(rows, 1)]


def special_values(d):
    return [np.array([0.0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan])]


def special_pairs(d):
    return [special_values(d)[0], special_values(d)[0][:, None]]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


COMPARISONS = "equal not_equal less less_equal greater greater_equal"
NO_GRADIENT = {"order": 0}

like_numpy("negative absolute sign square exp expm1 sin cos tanh arcsinh cbrt", real)
like_numpy("log log1p log2 log10 sqrt", positive)
like_numpy("add subtract multiply maximum minimum arctan2 hypot copysign less", pair)
like_numpy("divide power", positive_pair)
like_numpy("mod floor_divide", far_apart)
like_numpy("floor round", wide)
like(special, "erf erfc erfinv", within_one)
row("rsqrt", ops.rsqrt, lambda x: x**-0.5, positive)
row("nextafter", ops.nextafter, np.nextafter, pair, order=0)
row(
    "divide_no_nan",
    lambda a, b: ops.divide_no_nan(a, ops.relu(b) * 9),
    lambda a, b: np.where(b > 0, a / (9 * b), 0),
    pair,
)
row(
    "where",
    lambda mask, _, a: ops.where(mask, a, 2 * a[:1]),
    lambda mask, _, a: np.where(mask, a, 2 * a[:1]),
    lambda d: [*(masks := booleans(d)), d.normal(*masks[0].shape)],
)
like_numpy(
    f"{COMPARISONS} maximum minimum arctan2 copysign", special_pairs, row_options=NO_GRADIENT
)

for dtype in ("int32", "int64", "uint8"):
    operands = whole_pair(dtype, low=0 if dtype == "uint8" else -9)
    composed_like_numpy(
        f"add subtract multiply maximum minimum mod floor_divide {COMPARISONS}", operands
    )
    composed_like_numpy("bitwise_and bitwise_or bitwise_xor gcd lcm fmod", operands)
    composed_like_numpy("power left_shift right_shift", whole_pair(dtype, low=0))
composed_like_numpy("add multiply logical_and logical_or logical_xor equal", booleans)
composed(
    "bitwise_invert", lambda a, b: [~a, ~(b > 0)], lambda a, b: [~a, b <= 0], whole_pair("int32")
)
composed("logical_not", ops.logical_not, np.logical_not, real)

DTYPES = ("bool", "uint8", "int32", "int64")
row(
    "cast",
    lambda x: [
        ops.cast(ops.cast(x, a), b) for a in (*DTYPES, "float32", "float64") for b in DTYPES
    ],
    lambda x: [x.astype(a).astype(b) for a in (*DTYPES, "float32", "float64") for b in DTYPES],
    lambda d: [d.integers(0, 99, *shape(d)) / 2],
    order=0,
)
composed(
    "cast-saturates",
    lambda x: [
        ops.cast(x, "int32"),
        ops.cast(x, "uint8"),
        ops.saturate_cast(ops.cast(x, "int64"), "uint8"),
    ],
    lambda x: (
        [np.nan_to_num(x).clip(-(2**31), 2**31 - 1).astype(int)]
        + [np.nan_to_num(x).clip(0, 255).astype("uint8")] * 2
    ),
    special_values,
    order=0,
)

composed_like_numpy("arctan sinh cosh sinc exp2 deg2rad rad2deg fabs ceil trunc", real)
composed_like_numpy("tan arcsin arccos arctanh", within_one)
composed_like_numpy("arccosh reciprocal", above_one)
composed_like_numpy("logaddexp logaddexp2 fmax fmin heaviside isclose allclose", pair)
composed_like_numpy("fmod", far_apart)
composed_like_numpy("float_power", positive_pair)
composed_like_numpy("clip", real, -0.5, 0.8)
composed_like_numpy("round", wide, -1)
composed_like_numpy("isnan isinf isfinite isposinf isneginf signbit", special_values)
like_numpy("nan_to_num", special_values, nan=1, posinf=2, neginf=3, row_options=NO_GRADIENT)
like_numpy(
    "logaddexp fmax fmin isclose", special_pairs, row_options={**NO_GRADIENT, "composed": True}
)
composed("cubed", lambda x: x**3, lambda x: x**3, real)
composed("ldexp", lambda x: ops.ldexp(x, -3), lambda x: x / 8, real)
composed("lgamma", ops.lgamma, special.gammaln, lambda d: [np.array([-7.3, -0.4, 0.1, 1.6, 9, 40])])
composed(
    "select",
    lambda x: ops.select([x > 1, x > 0], [x, -x], 7),
    lambda x: np.select([x > 1, x > 0], [x, -x], 7),
    real,
)

for name, reference in {
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "sigmoid": sigmoid,
    "softplus": lambda x: np.logaddexp(x, 0),
    "silu": lambda x: x * sigmoid(x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "gelu": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
}.items():
    row(name, getattr(ops, name), reference, wide)
row("gelu-exact", lambda x: ops.gelu(x, False), lambda x: x * special.ndtr(x), wide)
composed("elu-alpha", ops.elu, lambda x, a: np.where(x > 0, x, a * np.expm1(x)), pair)
composed("leaky_relu-slope", ops.leaky_relu, lambda x, a: np.where(x > 0, x, a * x), pair)
composed("celu", lambda x: ops.celu(x, 2), lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2)), wide)
composed("threshold", lambda x: ops.threshold(x, 1, 7), lambda x: np.where(x > 1, x, 7), wide)
composed("glu", ops.glu, lambda x: x[:, :3] * sigmoid(x[:, 3:]), lambda d: [d.normal(d.size(), 6)])
for name, reference in {
    "selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "relu6": lambda x: x.clip(0, 6),
    "hard_sigmoid": lambda x: (x / 6 + 0.5).clip(0, 1),
    "hard_silu": lambda x: x * (x / 6 + 0.5).clip(0, 1),
    "hard_tanh": lambda x: x.clip(-1, 1),
    "log_sigmoid": special.log_expit,
    "softsign": lambda x: x / (1 + abs(x)),
    "squareplus": lambda x: (x + np.hypot(x, 2)) / 2,
    "sparse_plus": lambda x: np.select([x < -1, x < 1], [0, (x + 1) ** 2 / 4], x),
    "sparse_sigmoid": lambda x: (x / 2 + 0.5).clip(0, 1),
    "tanh_shrink": lambda x: x - np.tanh(x),
    "soft_shrink": lambda x: np.sign(x) * np.maximum(abs(x) - 0.5, 0),
    "hard_shrink": lambda x: x * (abs(x) > 0.5),
}.items():
    composed(name, getattr(ops, name), reference, wide)


composed_like_numpy("real imag conj isreal angle i0", real)
composed_like_numpy("kaiser", lambda d: [], 6, 3.5)
composed(
    "view",
    lambda x: [ops.view(x, "uint8"), ops.view(ops.view(x, "float64"), "int32")],
    lambda x: [x.view("uint8"), x.view("int32")],
    lambda d: [d.integers(-999, 999, 2, d.size(1, 35), dtype="int64")],
)
