import numpy as np
import pandas as pd
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.data import Dataset
from layerkit.errors import ArgumentError, DTypeError, ShapeError

TABLE = np.random.default_rng(0).normal([1e6, 0, -3], [1, 5, 0.1], (50, 3))
SOURCES = {
    "array": np.asarray,
    "list": lambda x: x.astype("float32").tolist(),
    "pandas": lambda x: pd.DataFrame(x) if x.ndim == 2 else pd.Series(x),
    "rows": Dataset.from_tensor_slices,
    "labelled batches": lambda x: Dataset.from_tensor_slices((x, range(len(x)))).batch(7),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("data", [TABLE, TABLE[:, 1]], ids=["table", "column"])
def test_normalization_adapts(source, data):
    data = data.astype("float32").astype("float64")
    layer = layers.Normalization()
    layer.adapt(source(data))
    np.testing.assert_allclose(layer.mean, data.mean(0).reshape(1, -1), rtol=1e-6)
    np.testing.assert_allclose(layer.variance, data.var(0).reshape(1, -1), rtol=1e-6)
    mean = data.mean(0).astype("float32")
    np.testing.assert_allclose(layer(data), (data - mean) / data.std(0), atol=1e-5)


@pytest.mark.parametrize(("axis", "others"), [(None, (0, 1, 2)), (1, (0, 2)), ((2, 1), (0,))])
def test_normalization_axes_and_inverse(axis, others):
    x = np.random.default_rng(0).normal(2, 3, (6, 3, 4))
    forward, back = (layers.Normalization(axis, invert=i, dtype="float64") for i in (False, True))
    forward.adapt(x), back.adapt(x)
    expected = (x - x.mean(others, keepdims=True)) / x.std(others, keepdims=True)
    np.testing.assert_allclose(forward(x), expected, atol=1e-12)
    np.testing.assert_allclose(back(expected), x, atol=1e-12)


RAMP = np.arange(12.0).reshape(1, 3, 4, 1)
# With a factor that leaves no choice. The values are Keras's, for the first two rows.
FIXED = [
    (
        layers.RandomRotation((0.1, 0.1), "constant"),
        [0.270413, 1.510051, 4.431796, 5.093894, 0.759763, 3.919921, 7.080079, 10.240237],
    ),
    (layers.RandomZoom((0.3, 0.3), (-0.2, -0.2)), [0.3, 1.1, 1.9, 2.7, 4.3, 5.1, 5.9, 6.7]),
    (layers.RandomTranslation((0.2, 0.2), (-0.3, -0.3)), [1.2, 2.2, 3, 2.8, 2.8, 3.8, 4.6, 4.4]),
    (layers.RandomBrightness((0.1, 0.1), (1, 3)), [1, 1.2, 2.2, 3, 3, 3, 3, 3]),
]


@pytest.mark.parametrize(("layer", "expected"), FIXED, ids=lambda x: type(x).__name__)
def test_fixed_factors(layer, expected):
    np.testing.assert_allclose(np.ravel(layer(RAMP))[:8], expected, atol=1e-5)
    np.testing.assert_array_equal(layer(RAMP[0]), layer({"images": RAMP})["images"][0])


def test_center_crop_enlarges_a_small_image():
    cropped = layers.CenterCrop(4, 4)(np.arange(15).reshape(3, 5, 1))
    assert cropped[:2, :, 0].tolist() == [[1, 1.625, 2.375, 3], [4.125, 4.75, 5.5, 6.125]]


def test_draws_cover_their_range():
    square = np.tile(np.arange(4, dtype="uint8").reshape(2, 2, 1), (200, 1, 1, 1))
    for mode, corners in (("horizontal", {0, 1}), ("vertical", {0, 2})):
        assert set(layers.RandomFlip(mode, seed=0)(square)[:, 0, 0, 0].tolist()) == corners
    stretched = np.asarray(layers.RandomContrast(0.5, seed=0)(square + 100))
    scales = (stretched[:, 1, 1, 0] - 101.5) / 1.5
    assert 0.5 <= scales.min() < 0.55 and 1.45 < scales.max() <= 1.5
    crop = layers.RandomCrop(2, 2, seed=0)
    step = lk.function(lambda x: crop(x))
    assert {step(RAMP)[0, 0, 0, 0].item() for _ in range(60)} == {0, 1, 2, 4, 5, 6}


def test_images_of_unknown_size():
    stack = [
        layers.RandomRotation(0.1),
        layers.RandomTranslation(0.1, 0.1),
        layers.RandomCrop(2, 3),
    ]
    model = lk.Sequential([lk.Input((None, None, 1)), *stack, layers.CenterCrop(1, 2)])
    assert model.output_shape == (None, 1, 2, 1)
    assert model(RAMP, training=False).tolist() == [[[[0], [1]]]]


GAP = pd.DataFrame({"age": [1.0, 2.0], "size": [3.0, None]})
MISTAKES = [
    (lambda: layers.Normalization().adapt(GAP), ArgumentError, "row 1 and column 'size'"),
    (lambda: layers.Normalization().adapt(GAP.assign(city="Oslo")), DTypeError, "'city'"),
    (lambda: layers.Normalization().adapt(np.zeros((0, 2))), ArgumentError, "empty"),
    (lambda: layers.Normalization(mean=0), ArgumentError, "both"),
    (lambda: layers.Normalization(mean=[0, 0], variance=1)(TABLE), ShapeError, r"\(3,\)"),
    (lambda: layers.Normalization()(lk.Input((None,))), ShapeError, "axis=None"),
    (lambda: layers.RandomFlip()(np.zeros((2, 2))), ShapeError, "channels"),
    (lambda: layers.RandomZoom(2), ArgumentError, "height_factor"),
    (lambda: layers.RandomFlip()({"images": RAMP, "bounding_boxes": 0}), ValueError, "boxes"),
]


@pytest.mark.parametrize(("attempt", "error", "words"), MISTAKES)
def test_mistakes_are_explained(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()
