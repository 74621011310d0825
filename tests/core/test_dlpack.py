import gc

import numpy as np
import pytest

import layerkit as lk
from layerkit.errors import SymbolicError

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64"]


class Foreign:
    """Another library's array, which offers nothing but the protocol."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class Older(Foreign):
    """Asks as consumers did before the protocol had versions."""

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.mark.parametrize("way", [Foreign, Older])
@pytest.mark.parametrize("make", [lk.tensor, lk.Variable])
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_way_out_gives_a_copy(dtype, make, way):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    source = make(values)
    shared = np.from_dlpack(way(source))
    assert not np.shares_memory(shared, np.asarray(source))
    np.testing.assert_array_equal(shared, values, strict=True)


def test_sharing_is_refused():
    with pytest.raises(BufferError, match=r"np\.asarray"):
        lk.Variable([1.0]).__dlpack__(copy=False)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 1, 3)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_way_in_keeps_shape_and_dtype(dtype, shape):
    values = np.ones(shape, dtype)
    np.testing.assert_array_equal(lk.tensor(Foreign(values)).numpy(), values, strict=True)


def test_the_way_in_copies_any_layout():
    values = np.arange(12.0).reshape(3, 4)
    tensor, wanted = lk.tensor(Foreign(values.T[::-2])), values.T[::-2].copy()
    values[:] = 0
    np.testing.assert_array_equal(tensor, wanted)


def test_an_exported_array_outlives_its_tensor_and_misses_later_updates():
    variable = lk.Variable(np.ones(1000))
    arrays = [np.from_dlpack(variable), np.from_dlpack(lk.ops.ones(1000) * 1)]
    lk.optimizers.SGD(1.0).apply([lk.ops.ones(1000, "float64")], [variable])
    assert not variable.numpy().any()
    del variable
    gc.collect()
    for _ in range(4):
        lk.ops.ones(1000) * 7
    np.testing.assert_array_equal(arrays, 1)


def test_layers_and_models_take_foreign_arrays():
    x, stack = np.ones((3, 2), "float32"), lk.Sequential([lk.layers.Dense(2)])
    for call in (stack, stack.layers[0], lambda x: stack.predict(x, verbose=0)):
        np.testing.assert_array_equal(call(Foreign(x)), stack(x))
    model = lk.Model(stack.inputs, stack.outputs)
    np.testing.assert_array_equal(model(Foreign(x)), stack(x))


def test_a_symbolic_tensor_has_nothing_to_share():
    with pytest.raises(SymbolicError, match="no values"):
        np.from_dlpack(Older(lk.Input((2,))))
