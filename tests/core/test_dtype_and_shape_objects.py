import copy
import json
import pickle

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import ops
from layerkit.errors import DTypeError, ShapeError


def test_keras_programs_see_a_string_and_a_tuple():
    x = ops.ones((2, 3))
    assert f"{x.dtype} {x.dtype!r} {x.shape} {x.shape[1:]}" == "float32 'float32' (2, 3) (3,)"
    assert json.dumps([x.dtype, x.shape]) == '["float32", [2, 3]]'
    assert b"layerkit" not in pickle.dumps([x.dtype, x.shape])
    assert type(lk.saving.serialize_keras_object(x.dtype)) is str
    assert {"float32": 1}[x.dtype] == {(2, 3): 1}[x.shape] == 1
    sizes = [1]
    sizes += x.shape
    assert type(sizes) is list and sizes == [1, 2, 3]


def test_a_dtype_has_tensorflows_attributes():
    dtype = ops.ones(1).dtype
    assert dtype is tf.float32 is copy.deepcopy(dtype) is tf.as_dtype(np.dtype("float32"))
    assert dtype == np.float32 and dtype != np.float64 and dtype != None  # noqa: E711
    assert (dtype.name, dtype.size, dtype.as_numpy_dtype) == ("float32", 4, np.float32)
    assert dtype.is_floating and not dtype.is_integer and tf.uint8.is_unsigned
    assert (tf.int16.min, tf.uint8.max, tf.complex64.real_dtype) == (-32768, 255, tf.float32)
    assert ops.zeros(1, tf.int64).dtype == "int64"
    with pytest.raises(DTypeError, match="float16"):
        tf.cast(1, tf.float16)
    with pytest.raises(DTypeError, match="expected a dtype"):
        tf.as_dtype("float33")


def test_a_shape_has_tensorflows_methods():
    shape = lk.Input((3, 4)).shape
    assert (shape[1:].as_list(), shape.rank, shape[1:].num_elements()) == ([3, 4], 3, 12)
    assert shape == [None, 3, 4] and not shape.is_fully_defined()
    assert shape.merge_with([2, None, 4]) == (2, 3, 4)
    assert shape.concatenate([5]).rank == 4 and tf.TensorShape(None).rank is None
    assert shape.is_compatible_with(None) and not shape.is_compatible_with([2, 3])
    with pytest.raises(ShapeError, match="negative"):
        tf.TensorShape([-1])


def test_set_shape_checks_a_tensor_and_narrows_a_symbolic_one():
    ops.ones((2, 3)).set_shape([None, 3])
    with pytest.raises(ShapeError, match="do not agree"):
        ops.ones((2, 3)).set_shape([2, 4])
    x = lk.Input((None, 3)) * 2
    x.set_shape([None, 5, None])
    assert x.shape == (None, 5, 3)


def test_sizes_held_in_a_tensor_give_exact_symbolic_shapes():
    x = lk.Input((4, 6))
    shape = ops.stack(ops.shape(x))
    y = ops.reshape(x, [shape[0], shape[1] * shape[2]])
    assert y.shape == (None, 24) and int(shape[-1]) == 6
    assert lk.Model(x, y)(np.ones((2, 4, 6))).shape == (2, 24)


def test_nonzero_of_an_input_has_an_unknown_length():
    x = lk.Input((3,))
    rows, columns = ops.nonzero(x)
    assert rows.shape == (None,)
    assert lk.Model(x, columns)(np.array([[0, 1, 1], [1, 0, 0]])).tolist() == [1, 2, 0]


def test_other_libraries_take_a_tensor_and_give_their_dtypes():
    jnp, small = pytest.importorskip("jax.numpy"), pytest.importorskip("ml_dtypes")
    assert jnp.asarray(lk.Variable([1.0, 2.0])).tolist() == [1, 2]
    for dtype in (small.bfloat16, small.float8_e4m3fn):
        np.testing.assert_array_equal(lk.tensor(np.ones(2, dtype)), np.ones(2, "f4"), strict=True)
    with pytest.raises(ValueError, match="without a copy"):
        lk.tensor([1.0]).__array__("float64", copy=False)
