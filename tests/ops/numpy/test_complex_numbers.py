import pickle

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.errors import DTypeError

RNG = np.random.default_rng(0)


def noise(*shape):
    return (RNG.normal(size=shape) + 1j * RNG.normal(size=shape)).astype("complex64")


def test_a_complex_gradient_holds_the_slopes_along_both_parts():
    def loss(z, library):
        y = library.exp(z * 0.3j) / (z + 3) * library.conj(z) + z[::-1] @ z + z**1.5
        return library.sum(library.abs(y) + library.angle(z) * library.imag(y))

    values = noise(5)
    z = lk.Variable(values)
    with lk.GradientTape() as tape:
        total = loss(z, ops)

    def slopes(unit):
        steps = np.eye(5) * unit * 1e-6
        return np.array([(loss(values + h, np) - loss(values - h, np)) / 2e-6 for h in steps])

    np.testing.assert_allclose(tape.gradient(total, z), slopes(1) + 1j * slopes(1j), rtol=1e-3)


@pytest.mark.parametrize("length", [1, 2, 17, 1024, 2 * 11**2, 4099, 3 * 2**14])
def test_the_transform_is_accurate_and_the_same_for_a_row_alone(length):
    z = noise(19, length)
    real, imaginary = map(np.asarray, ops.fft((z.real, z.imag)))
    wanted = np.fft.fft(z.astype("complex128"))
    assert np.abs(real + 1j * imaginary - wanted).max() < 1e-6 * np.abs(wanted).max()
    np.testing.assert_array_equal(ops.fft((z.real[7], z.imag[7])), [real[7], imaginary[7]])


def test_an_imaginary_part_is_dropped_only_by_a_cast():
    z = lk.tensor([1 + 2j])
    assert ops.cast(z, "float32").tolist() == [1] and (ops.ones(1) * 2j).tolist() == [2j]
    for use in (
        ops.softmax,
        ops.sort,
        ops.max,
        ops.tanh,
        lambda z: z < z,
        lk.Variable([0.0]).assign,
    ):
        with pytest.raises(DTypeError, match="complex"):
            use(z)


def test_narrow_integers_promote_and_saturate():
    small = lk.tensor(np.array([-128, 127], "int8"))
    assert (small + lk.tensor(np.uint8(255))).tolist() == [127, 382]
    assert (small != 255).tolist() == [True, True] and (small + 1).tolist() == [-127, -128]
    assert ops.saturate_cast(small, "uint8").tolist() == [0, 127]
    assert ops.cast([1e9, -1e9], "int16").tolist() == [32767, -32768]


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_narrow_integers_serve_as_labels_and_indices(dtype):
    labels, scores = np.array([2, 0], dtype), RNG.random((2, 3))
    for use in (lk.losses.sparse_categorical_crossentropy, lambda i, x: ops.take(x, i, 1)):
        np.testing.assert_array_equal(use(labels, scores), use(labels.astype("int32"), scores))


@pytest.mark.parametrize("values", [noise(2, 3), np.int8([-5, 7]), np.int16([-300, 300])])
def test_the_new_dtypes_are_saved(values, tmp_path):
    path, fresh = tmp_path / "state.h5", lk.Variable(np.zeros_like(values))
    lk.Checkpoint(v=lk.Variable(values)).save(path)
    lk.Checkpoint(v=fresh).restore(path)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fresh)).numpy(), values, strict=True)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["v"], values, strict=True)


def test_a_model_with_complex_constants_is_saved(tmp_path):
    x = lk.Input((3,))
    model = lk.Model(x, ops.abs(x * 2j + noise(3)))
    model.save(tmp_path / "model.keras")
    loaded = lk.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(np.ones((1, 3))), model(np.ones((1, 3))))
