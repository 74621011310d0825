"""What each image layer computes in training, against its definition and the law of its draws."""

import colorsys

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage, stats

import layerkit as lk
from layerkit import layers as L
from tests.layers.harness import assert_close

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 8, 12, 3)).astype("float32")
MANY = np.zeros((1000, 20, 30, 1), "uint8")
GREY = IMAGES @ [[0.2989], [0.587], [0.114]]


def in_hsv(change):
    def pixel(rgb):
        return colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*rgb)))

    return np.apply_along_axis(pixel, -1, IMAGES.astype(float))


def sharpened():
    smooth = ndimage.convolve(
        IMAGES, np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13, mode="constant", axes=(1, 2)
    )
    return np.clip(IMAGES + 0.8 * (IMAGES - smooth), 0, 255)


def by_pillow(change):
    return np.array([change(Image.fromarray(x.astype("uint8"))) for x in IMAGES], float)


def equalized():
    ranks = stats.rankdata(IMAGES.reshape(4, -1, 3), "max", axis=1)
    least = ranks.min(1, keepdims=True)
    return np.rint((ranks - least) * 255 / (96 - least)).reshape(IMAGES.shape)


BRIGHTER = np.minimum(IMAGES + 63.75, 255)
# Each with factors that leave no choice, for images from 0 to 255.
FIXED = {
    L.RandomColorDegeneration: (((0.3, 0.3),), lambda: 0.7 * IMAGES + 0.3 * GREY),
    L.RandomSaturation: (((0.6, 0.6),), lambda: in_hsv(lambda h, s, v: (h, min(1.5 * s, 1), v))),
    L.RandomSharpness: (((0.9, 0.9),), sharpened),
    L.RandomInvert: (((1, 1),), lambda: 255 - IMAGES),
    L.RandomPosterization: (((3, 3),), lambda: by_pillow(lambda x: ImageOps.posterize(x, 3))),
    L.Solarization: (
        ((0.25, 0.25), (0.5, 0.5)),
        lambda: np.where(BRIGHTER < 127.5, BRIGHTER, 255 - BRIGHTER),
    ),
    L.RandomGaussianBlur: (
        ((1, 1), 5, (2, 2)),
        lambda: ndimage.gaussian_filter(IMAGES, 2, mode="constant", radius=2, axes=(1, 2)),
    ),
    L.Equalization: ((), equalized),
}
# For each of many images: a number that is drawn, and its law.
LAWS = {
    L.RandomShear: (((0, 0.3), 0), lambda t: t["shear_factor"][:, 0], "uniform", -0.3, 0.6),
    L.RandomHue: ((0.4,), lambda t: t["factor"], "uniform", -0.2, 0.4),
    L.RandomSaturation: ((0.8,), lambda t: t["factor"] / (1 + t["factor"]), "uniform", 0, 0.8),
    L.RandomColorDegeneration: ((0.8,), lambda t: t["factor"], "uniform", 0, 0.8),
    L.Solarization: ((0, (0.2, 0.6)), lambda t: t["thresholds"], "uniform", 51, 102),
    L.RandomPerspective: (
        ((1, 1), 0.4),
        lambda t: t["end_points"][:, 3, 0] / 29,
        "uniform",
        0.8,
        0.4,
    ),
    L.MixUp: ((2,), lambda t: t["mix_weight"], "beta", 2, 2),
}
CHANCES = {
    L.RandomGrayscale: (0.3, lambda t: t),
    L.RandomInvert: (0.6, lambda t: t["apply_inversion"]),
    L.RandomErasing: ((0.2, 0.4), lambda t: t["apply_erasing"]),
    L.RandomGaussianBlur: (0.6, lambda t: t["should_apply_blur"]),
    L.RandomPerspective: (0.6, lambda t: t["apply_perspective"]),
    L.RandomElasticTransform: (0.6, lambda t: t["apply_transform"]),
}
# The classes that this file and test_parts.py check in training.
DEFINED = {*FIXED, *LAWS, *CHANCES, L.ContrastLimitedAdaptiveHistogramEqualization}
DEFINED |= {L.RandomColorJitter, L.RandAugment, L.AugMix, L.CutMix, L.Mosaic}


@pytest.fixture(autouse=True)
def seeded():
    lk.utils.set_random_seed(0)


@pytest.mark.parametrize("kind", FIXED)
def test_fixed_factors(kind):
    factors, wanted = FIXED[kind]
    np.testing.assert_allclose(kind(*factors)(IMAGES), wanted(), atol=2e-3)


@pytest.mark.parametrize("kind", [L.RandomSaturation, L.RandomInvert, L.Solarization])
def test_another_value_range_gives_the_same_picture(kind):
    factors, wanted = FIXED[kind]
    result = kind(*factors, value_range=(-1, 1))(IMAGES / 127.5 - 1)
    np.testing.assert_allclose((result + 1) * 127.5, wanted(), atol=2e-3)


@pytest.mark.parametrize("kind", LAWS)
def test_laws_of_draws(kind):
    factors, pick, law, *parameters = LAWS[kind]
    drawn = pick(kind(*factors).get_random_transformation(MANY))
    assert stats.kstest(np.ravel(drawn), law, parameters).pvalue > 1e-4


@pytest.mark.parametrize("kind", CHANCES)
def test_chances(kind):
    factor, pick = CHANCES[kind]
    chosen = np.ravel(pick(kind(factor).get_random_transformation(MANY)))
    assert stats.binomtest(int(chosen.sum()), len(MANY), 0.3).pvalue > 1e-4
    layer, images = kind(factor), IMAGES.repeat(5, 0)
    drawn = layer.get_random_transformation(images)
    is_changed = (np.array(layer.transform_images(images, drawn)) != images).any((1, 2, 3))
    np.testing.assert_array_equal(is_changed, np.ravel(pick(drawn)))


def test_hue_and_grey():
    turned = L.RandomHue(0).transform_images(IMAGES, {"factor": [-0.3]})
    np.testing.assert_allclose(turned, in_hsv(lambda h, s, v: ((h - 0.3) % 1, s, v)), atol=2e-3)
    np.testing.assert_allclose(L.RandomGrayscale(1)(IMAGES), GREY.repeat(3, -1), atol=1e-4)


def test_shear_slides_rows():
    result = L.RandomShear(fill_mode="wrap").transform_images(IMAGES, {"shear_factor": [[1, 0]]})
    assert_close(result, np.stack([np.roll(IMAGES[:, y], -y, 1) for y in range(8)], 1), 0)


def test_erasing_covers_one_rectangle_of_the_given_area():
    erased = np.array(L.RandomErasing((1, 1), (0.25, 0.25), fill_value=300)(MANY[:50]))[..., 0]
    rows, columns = erased.any(2), erased.any(1)
    assert (rows.sum(1) == 10).all() and (columns.sum(1) == 15).all()
    assert_close(erased, 255.0 * (rows[:, :, None] & columns[:, None]), 0)


def test_flat_channels_are_left_alone():
    flat = np.full((4, 4, 3), 7.0)
    assert_close([L.AutoContrast()(flat), L.Equalization()(flat)], [flat, flat], 0)


def test_clahe_blends_the_limited_histograms_of_its_tiles():
    def table(tile):
        counts = np.minimum(np.bincount(tile.ravel(), minlength=256), 8 * tile.size / 256)
        below = np.cumsum(counts + (tile.size - counts.sum()) / 256)
        return (below - below[0]) * 255 / (tile.size - below[0])

    x = IMAGES[0, ..., 0].astype(int) // 16
    right = np.clip((np.arange(12) - 3) / 6, 0, 1)
    wanted = (1 - right) * table(x[:, :6])[x] + right * table(x[:, 6:])[x]
    layer = L.ContrastLimitedAdaptiveHistogramEqualization(clip_limit=8, tile_grid_size=(1, 2))
    np.testing.assert_allclose(layer(x[..., None] * 1.0)[..., 0], wanted, atol=1e-3)


def test_color_jitter_applies_its_layers_in_turn_with_unrelated_draws():
    layer = L.RandomColorJitter((0, 255), (0.1, 0.1), None, (0.3, 0.3), seed=1)
    wanted = L.RandomSaturation((0.3, 0.3))(L.RandomBrightness((0.1, 0.1))(IMAGES))
    assert_close(layer(IMAGES), wanted, 0)
    first, second = L.RandomColorJitter((0, 255), 0.2, 0.2, seed=1).get_random_transformation(MANY)
    pair = np.ravel(first["rgb_delta"]), np.ravel(second["contrast_factor"])
    assert stats.pearsonr(*pair).pvalue > 1e-4


def test_rand_augment_applies_the_layers_that_it_picked():
    layer = L.RandAugment()
    drawn = {**layer.get_random_transformation(IMAGES), "layer_idxes": [2, 9]}
    turned = layer.random_rotation.transform_images(IMAGES, drawn["transforms"]["random_rotation"])
    assert_close(layer.transform_images(IMAGES, drawn), L.AutoContrast()(turned), 0)
    picks = L.RandAugment(num_ops=200).get_random_transformation(IMAGES)["layer_idxes"]
    assert set(picks.tolist()) == set(range(11))


def test_aug_mix_blends_its_chains():
    layer = L.AugMix(num_chains=2, chain_depth=1)
    shares = {"weight_sample": 0.2, "chain_mixing_weights": [0.25, 0.75]}
    drawn = {**layer.get_random_transformation(IMAGES), **shares, "layer_idxes": [[11], [6]]}
    result = layer.transform_images(IMAGES, drawn)
    np.testing.assert_allclose(result, 0.4 * IMAGES + 0.6 * equalized(), atol=1e-4)
