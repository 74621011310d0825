"""DLPack with PyTorch and JAX themselves."""

import numpy as np
import pytest

import layerkit as lk


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("make", [lk.tensor, lk.Variable])
def test_pytorch_both_ways(make, dtype):
    torch = pytest.importorskip("torch")
    values = np.arange(6).reshape(2, 3).astype(dtype)
    source = make(values)
    shared = torch.from_dlpack(source)
    np.testing.assert_array_equal(lk.tensor(shared.T).numpy(), values.T, strict=True)
    shared.zero_()
    np.testing.assert_array_equal(source, values)


def test_jax_both_ways():
    jnp = pytest.importorskip("jax.numpy")
    source = lk.ops.arange(64.0)
    shared = jnp.from_dlpack(source)
    np.testing.assert_array_equal(lk.tensor(shared), source)
