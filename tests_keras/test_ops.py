"""`ops`, `ops.image`, `random` and `Variable` beside Keras's own: names, dtypes and numbers."""

import inspect
import itertools
import operator

import numpy as np
import pytest

import layerkit as lk
from layerkit.core.tree import flatten, map_nest
from tests.ops.hostile import good_calls, is_array

keras = pytest.importorskip("keras")
pytestmark = pytest.mark.skipif(
    keras.backend.backend() != "jax", reason="backends differ in dtypes"
)

OTHER_ARGUMENTS = {"einsum", "multi_hot", "SeedGenerator"}  # ours name what theirs take as **kwargs


def public_names(holder):
    return {name for name in dir(holder) if not name.startswith("_")}


def arguments(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("path", ["ops", "ops.image", "random"])
def test_names_arguments_and_defaults(path):
    ours, theirs = map(operator.attrgetter(path), (lk, keras))
    assert public_names(theirs) <= public_names(ours)
    for name in set(ours.__all__) & public_names(theirs) - OTHER_ARGUMENTS:
        assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name)), name


def test_variable():
    assert public_names(keras.Variable) <= public_names(lk.Variable(1.0))
    assert arguments(lk.Variable)[1:8] == arguments(keras.Variable)[1:8]  # the first has two names
    for value in (1, 1.5, [True], np.arange(3, dtype="int32")):
        assert lk.Variable(value).dtype == keras.Variable(value).dtype


def narrowed(dtype):
    """JAX has no 64-bit types unless asked, and we have no unsigned type but uint8."""
    return {"int64": "int32", "uint32": "int32", "float64": "float32"}.get(str(dtype), str(dtype))


def assert_same(name, args, kwargs):
    """Gives False if Keras refuses the call."""
    args, kwargs = map_nest(lambda x: np.asarray(x) if is_array(x) else x, (args, kwargs))
    ours, theirs = (operator.attrgetter(name)(library.ops) for library in (lk, keras))
    try:
        tensors = map_nest(lambda x: keras.ops.array(x) if is_array(x) else x, args)
        expected = [np.asarray(y) for y in flatten(theirs(*tensors, **kwargs))]
    except Exception:
        return False
    for got, wanted in zip(map(np.asarray, flatten(ours(*args, **kwargs))), expected, strict=True):
        got = got.astype("float32") if name == "histogram" else got  # JAX counts in floats
        assert (got.shape, narrowed(got.dtype)) == (wanted.shape, narrowed(wanted.dtype))
        if name in ("eigh", "svd"):  # a vector's sign is free
            got, wanted = abs(got), abs(wanted)
        if name == "eig":  # so is the order of the values; test_long_tail.py matches them up
            got, wanted = np.sort(abs(got)), np.sort(abs(wanted))
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=2e-4, atol=2e-4)
    return True


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype("float32")


POINTS = np.array([[0, 0], [6, 1], [1, 5], [7, 6]], "float32")
MORE_CALLS = {
    "image.gaussian_blur": [
        ((normal(2, 7, 8, 3), (3, 5), (1.0, 2.0)), {}),
        ((normal(7, 8, 3), (4, 2)), {}),
    ],
    "image.sobel_edges": [((normal(2, 3, 7, 8), "channels_first"), {})],
    "image.perspective_transform": [((normal(7, 8, 3), POINTS, POINTS + normal(4, 2) / 2), {})],
    "image.affine_transform": [
        ((normal(7, 8, 3), np.float32([1.1, 0.2, -1.3, -0.3, 0.9, 2.2, 0, 0]), how, mode, 0.5), {})
        for how, mode in [("bilinear", "constant"), ("bilinear", "reflect"), ("bilinear", "wrap")]
    ],
    "saturate_cast": [((np.int32([-5, 7, 300]), "uint8"), {})],
    "view": [((normal(2, 3), "uint8"), {})],
    "cholesky_inverse": [((np.tril(normal(3, 3)) + 3 * np.eye(3, dtype="float32"),), {})],
    "rearrange": [((normal(2, 3, 4), "b h (w p) -> (b p) w h"), {"p": 2})],
    "vsplit": [((normal(4, 3), 2), {})],
    "dot_product_attention": [
        ((normal(2, 3, 4, 5), normal(2, 6, 2, 5), normal(2, 6, 2, 5) ** 2), options)
        for options in ({}, {"is_causal": True, "scale": 0.3}, {"bias": normal(2, 4, 3, 6)})
    ],
    "stft": [((normal(2, 30), 5, 3, 8, window, False), {}) for window in (None, "hamming")],
    "istft": [
        (((normal(2, 6, 5), normal(2, 6, 5)), 6, 3, 8), options)
        for options in ({}, {"window": "hamming"}, {"length": 9})
    ],
}
# These give functions, or one of many right answers.
NOT_COMPARED = {
    "custom_gradient",
    "grad",
    "vectorize",
    "dtype",
    "argpartition",
    "empty",
    "empty_like",
    "is_tensor",
}


def is_comparable(name, leaves):
    arrays = [np.asarray(x) for x in leaves if is_array(x)]
    wide = [x for x in arrays if x.itemsize == 8 and (name == "view" or x.dtype.kind == "i")]
    if any(map(callable, leaves)) or any(
        name == "view" or (x != x.astype("int32")).any() for x in wide
    ):
        return False
    if name in ("cumsum", "cumprod"):  # theirs wraps round in uint8
        return arrays[0].dtype != "uint8"
    if name == "floor_divide":  # integers over zero are left to the backend
        return arrays[-1].all()
    if name == "svd":  # a singular matrix has many bases
        return arrays[0].ndim == 3
    return name != "image.affine_transform"  # JAX's leaves out the division by k


@pytest.mark.parametrize(
    "name", [n for n in good_calls() if n not in NOT_COMPARED and not n.startswith("random.")]
)
def test_the_op_tables_calls(name):
    calls = good_calls()[name]
    calls = [call for call in calls if is_comparable(name, flatten(call))]
    spread = calls[:: max(len(calls) // 3, 1)][:4] + MORE_CALLS.get(name, [])
    if not sum(assert_same(name, *call) for call in spread):
        pytest.skip("Keras takes none of the table's calls")


OPERANDS = [np.array([1, 2], dtype) for dtype in ("bool", "uint8", "int32", "float32")]


@pytest.mark.parametrize("name", ["add", "multiply", "divide", "maximum", "power", "mod", "less"])
def test_promotion_of_pairs(name):
    for first, second in itertools.product(OPERANDS, [*OPERANDS, 2, 2.5]):
        if first.dtype != bool or np.asarray(second).dtype != bool:
            assert assert_same(name, (first, second), {})


REDUCTIONS = "sum prod mean max var median argmax sort diff softmax"
ELEMENTWISE = "sqrt exp abs square sign floor ceil round relu sigmoid trunc reciprocal"


@pytest.mark.parametrize("name", [*REDUCTIONS.split(), *ELEMENTWISE.split()])
def test_dtype_of_results(name):
    assert sum(assert_same(name, (x,), {}) for x in OPERANDS[1:])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("normal", ((20000,), 1.0, 2.0)),
        ("truncated_normal", ((20000,), 1.0, 2.0)),
        ("uniform", ((20000,), -1.0, 3.0)),
        ("randint", ((20000,), -1, 4)),
        ("gamma", ((20000,), 2.0)),
        ("beta", ((20000,), 2.0, 3.0)),
        ("binomial", ((20000,), 9.0, 0.3)),
        ("categorical", (normal(1, 4), 20000)),
        ("dropout", (np.ones(20000, "float32"), 0.3)),
    ],
)
def test_distributions(name, args):
    ours, theirs = (np.asarray(getattr(k.random, name)(*args, seed=1)) for k in (lk, keras))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.04 * float(theirs.std()))
    assert ours.std() == pytest.approx(theirs.std(), rel=0.04)
