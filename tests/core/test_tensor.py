import collections
import copy
import cProfile
import operator
import pickle
import pstats

import numpy as np
import pandas as pd
import pytest

import layerkit as lk
from layerkit import errors, ops

FLOATS = np.array([[1.5, -2.0], [3.0, 0.25]], "float32")
WHOLE = np.array([[5, 2], [3, 1]], "int32")
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "matmul"]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


@pytest.mark.parametrize("kind", [lk.tensor, lk.Variable])
@pytest.mark.parametrize(
    ("name", "x"),
    [(name, FLOATS) for name in ARITHMETIC + COMPARISONS]
    + [(name, WHOLE) for name in ("pow", "and_", "or_", "xor", "lshift", "rshift", "floordiv")],
)
def test_operators_take_tensors_arrays_lists_and_numbers_on_either_side(kind, name, x):
    function, y = getattr(operator, name), x.T.copy()
    pairs = [(kind(x), other, function(x, y)) for other in (kind(y), y, y.tolist())]
    pairs += [(other, kind(x), function(y, x)) for other in (y, y.tolist())]
    if name != "matmul":
        pairs += [(kind(x), 2, function(x, 2)), (x.dtype.type(2), kind(x), function(2, x))]
    for first, second, expected in pairs * 2:  # the second time, on the fast path
        result = function(first, second)
        assert type(result) is lk.Tensor
        assert result.dtype == expected.dtype
        np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_unary_operators_and_methods():
    for use in [
        lambda x: [-x, +x, abs(x), ~x, x.T, x.reshape(4, 1), x.reshape((-1,)), x.transpose(1, 0)],
        lambda x: [x.sum(), x.mean(0), x.max(1, keepdims=True), x.min(), x.argmax(1), x.any()],
        lambda x: [x.flatten(), x[None].squeeze(), x.astype("uint8"), x.prod(), (x > 1).all(0)],
        lambda x: [np.sum(x), np.mean(x, axis=1), np.argmin(x), np.transpose(x), np.sqrt(x * 4.0)],
        lambda x: [np.reshape(x, (4,), order="F"), np.concatenate([x, x]), np.array(list(x))],
    ]:
        for got, wanted in zip(use(lk.tensor(WHOLE)), use(WHOLE), strict=True):
            assert got.shape == wanted.shape
            np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_augmented_assignment_leaves_the_old_tensor():
    x = old = lk.tensor([1, 2])
    x += 1
    assert (old.tolist(), x.tolist()) == ([1, 2], [2, 3])
    with pytest.raises(TypeError, match="cannot be changed in place"):
        x[0] = 5


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (1, "int32"),
        (2**31, "int64"),
        ([1, 2.5], "float32"),
        ([], "float32"),
        (range(3), "int32"),
        (np.float64(0.1), "float64"),
        (np.arange(3), "int64"),
        (np.ones(2, "float16"), "float32"),
        (np.ones(2, "int8"), "int8"),
        (np.ones(2, "complex128"), "complex64"),
        (np.ones(2, "uint32"), "int64"),
        (np.arange(3, dtype=">f8"), "float64"),
        (np.array([1, 2.5], object), "float64"),
        (pd.DataFrame({"a": [1.0], "b": [2.0]}), "float64"),
        ([lk.tensor(1.0), 2], "float32"),
    ],
)
def test_what_becomes_a_tensor(value, dtype):
    x = lk.tensor(value)
    assert x.dtype == dtype
    np.testing.assert_array_equal(x, np.asarray(value))


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: lk.tensor(None), TypeError, "got None"),
        (lambda: lk.ops.array(["a"]), TypeError, "got text"),
        (lambda: lk.tensor(1j, "float32"), TypeError, "complex"),
        (lambda: lk.tensor([[1], [1, 2]]), ValueError, "unequal length"),
        (lambda: lk.tensor(2**63), ValueError, "does not fit in int64"),
        (lambda: lk.tensor(300, "uint8"), ValueError, "300 does not fit in uint8"),
        (lambda: lk.tensor(1, "float16"), TypeError, "one of bool, uint8"),
        (lambda: bool(ops.ones(2)), ValueError, "ops.any"),
        (lambda: len(ops.ones(())), TypeError, "no length"),
        (lambda: [1, 2][lk.tensor(1.0)], TypeError, "integer scalar"),
        (lambda: ops.ones(2)[2], IndexError, r"index 2 .* shape \(2,\)"),
        (lambda: ops.ones(2)[[0, -3]], IndexError, r"-3 .* \[-2, 2\)"),
        (lambda: ops.ones(2)[np.int32([2**31 - 1])], IndexError, "2147483647"),
        (lambda: ops.ones(2)[0, 0], IndexError, "too many indices"),
        (lambda: ops.ones(2)[0.5], TypeError, "whole number"),
        (lambda: ops.ones(2)[[True]], IndexError, "mask of shape"),
        (lambda: ops.ones(2) + ops.ones(3), ValueError, r"add: shapes \(2,\) and \(3,\)"),
        (lambda: ops.ones((2, 3)) @ ops.ones((2, 3)), ValueError, "3 columns against 2 rows"),
        (lambda: ops.sum(ops.ones(2), 1), ValueError, "axis 1 .* rank 1"),
        (lambda: ops.gelu(1.0, np.ones(2)), TypeError, "gelu: `approximate` must be True or False"),
        (lambda: ops.cholesky(-ops.eye(2)), ValueError, "not positive definite"),
    ],
)
def test_errors_are_ours_and_the_built_in_that_users_catch(attempt, error, message):
    with pytest.raises(error, match=message) as caught:
        attempt()
    assert isinstance(caught.value, errors.LayerkitError)


def test_an_error_in_the_users_function_arrives_intact():
    with pytest.raises(ValueError, match="invalid literal") as caught:
        ops.cond(True, lambda: int("a"), list)
    assert type(caught.value) is ValueError


def test_every_error_has_a_built_in_base_and_can_be_pickled():
    classes = [getattr(errors, name) for name in dir(errors) if name.endswith("Error")]
    assert len(classes) > 10
    for kind in set(classes) - {errors.LayerkitError}:
        assert issubclass(kind, errors.LayerkitError)
        assert any(
            base.__module__ == "builtins" for base in kind.__mro__[:-3] if base is not Exception
        )
        assert str(pickle.loads(pickle.dumps(kind("cause")))) == "cause"


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ("float32", np.ones(1), "float32"),
        ("float32", np.sqrt(2), "float32"),
        ("float32", ops.ones(1, "float64"), "float64"),
        ("int64", ops.ones(1), "float32"),
        ("uint8", 1, "uint8"),
        ("uint8", ops.ones(1, "int32"), "int32"),
        ("int32", 0.5, "float32"),
        ("bool", 1, "int32"),
    ],
)
def test_promotion(first, second, dtype):
    x = ops.ones(1, first)
    assert (x * second).dtype == (second * x).dtype == dtype


def test_float64_never_passes_through_float32():
    x = ops.ones((), "float64")
    results = [x * 0.1, x * [0.1], lk.tensor([0.1], "float64"), ops.full(1, 0.1, "float64")]
    results += [lk.Variable(x).assign(0.1), ops.where(False, x, 0.1), ops.mean([x * 0.1])]
    assert [y.item() for y in results] == [0.1] * 7


def test_any_nonzero_byte_of_a_boolean_array_is_true():
    x = lk.tensor(np.array([255, 0, 1], "uint8").view(bool))
    assert (int(ops.sum(x)), (~x).tolist()) == (2, [False, True, False])


def test_a_scalar_acts_as_a_python_number():
    x, count = lk.tensor(2.75), lk.tensor(3)
    assert (float(x), int(x), round(x), f"{x:.1f}") == (2.75, 2, 3, "2.8")
    assert (list(range(count)), "abcd"[count]) == ([0, 1, 2], "d")
    assert x > 2
    assert not x > count


def test_a_tensor_acts_as_a_container_and_a_key():
    x = lk.tensor(WHOLE)
    assert (len(x), x.ndim, x.size, 3 in x, 4 in x) == (2, 2, 4, True, False)
    assert [row.tolist() for row in x] == WHOLE.tolist()
    assert {x: 1}[x] == 1
    assert x not in (None, "text")


def test_printing():
    x = lk.tensor(WHOLE)
    assert str(x) == f"{x}" == str(WHOLE)
    assert repr(x) == "Tensor([[5, 2],\n        [3, 1]], shape=(2, 2), dtype=int32)"
    assert len(repr(ops.zeros((999, 999)))) < 400


def test_no_array_can_change_a_tensor():
    source = FLOATS.copy()
    x = lk.tensor(source)
    for array in (source, x.numpy(), np.array(x), ops.convert_to_numpy(x)):
        array[...] = 0
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x)[0] = 0
    assert x.tolist() == FLOATS.tolist()


def test_a_view_is_no_copy_and_outlives_its_tensor():
    x = ops.full(1000, 7)
    view = np.asarray(x)
    assert np.shares_memory(view, np.asarray(x.reshape(10, 100)))
    del x
    ops.zeros(1000)
    assert (view == 7).all()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies(clone):
    x = clone(lk.tensor(WHOLE > 2))
    assert (x.dtype, x.tolist()) == ("bool", (WHOLE > 2).tolist())


def test_a_profile_shows_ops_under_their_own_names():
    x = ops.ones((2, 2))
    with cProfile.Profile() as profile:
        for _ in range(3):
            ops.tanh(ops.matmul(x, x) + x @ x)
    calls = collections.Counter()
    for (_, _, name), entry in pstats.Stats(profile).stats.items():
        calls[name] += entry[0]
    assert (calls["matmul"], calls["tanh"]) == (6, 3)
    assert "add" in calls


def test_a_reduction_keeps_its_dtype_beside_numpys_own_options():
    total = np.sum(lk.tensor([2.0**24, 1.0]), dtype="float64", initial=0)
    assert (total, total.dtype) == (2**24 + 1, "float64")
