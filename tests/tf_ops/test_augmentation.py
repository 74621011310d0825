"""The random functions of `tf.image`: what they can give, and how often."""

import collections

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf

GRID = np.arange(12, dtype="float32").reshape(3, 4, 1)


@pytest.fixture(autouse=True)
def seeded():
    tf.random.set_seed(0)


def test_a_crop_starts_at_every_place_as_often():
    crop = tf.function(lambda: tf.image.random_crop(GRID, (2, 2, 1)))
    crops = [crop().numpy() for _ in range(600)]
    counts = collections.Counter(int(each[0, 0, 0]) for each in crops)
    assert sorted(counts) == [0, 1, 2, 4, 5, 6] and min(counts.values()) > 70
    assert all((each - each[0, 0]).ravel().tolist() == [0, 1, 4, 5] for each in crops)
    assert "compiled" in crop.explain()


@pytest.mark.parametrize(
    ("flip", "axis"), [(tf.image.random_flip_up_down, 0), (tf.image.random_flip_left_right, 1)]
)
def test_each_image_of_a_batch_is_flipped_or_not(flip, axis):
    images = flip(np.stack([GRID] * 400)).numpy()
    flipped = (images == np.flip(GRID, axis)).all((1, 2, 3))
    assert 160 < flipped.sum() < 240 and (images[~flipped] == GRID).all()


def test_brightness_covers_its_range_with_one_amount_for_a_batch():
    changes = np.array(
        [tf.image.random_brightness(np.zeros((2, 1, 1, 1)), 0.3) for _ in range(300)]
    )
    assert (changes[:, 0] == changes[:, 1]).all()
    assert -0.3 <= changes.min() < -0.28 and 0.28 < changes.max() <= 0.3


def test_a_stateless_function_follows_its_seed():
    first, again, other = (
        tf.image.stateless_random_contrast(GRID, 0.5, 2, (1, n)).numpy() for n in (2, 2, 3)
    )
    assert (first == again).all() and (first != other).any()


def test_a_sampled_box_keeps_its_bounds():
    sizes = set()
    for _ in range(50):
        begin, size, box = tf.image.sample_distorted_bounding_box(
            (100, 200, 3), [[[0.4, 0.4, 0.6, 0.6]]], 0, 0.9, (1, 2), (0.1, 0.4)
        )
        (top, left, _), (height, width, _) = begin.tolist(), size.tolist()
        covered = (min(top + height, 60) - max(top, 40)) * (min(left + width, 120) - max(left, 80))
        assert covered >= 0.9 * 20 * 40 and 2000 <= height * width <= 8000
        assert height <= width + 1 <= 2 * height + 3
        ends = [top / 100, left / 200, (top + height) / 100, (left + width) / 200]
        np.testing.assert_allclose(box, [[ends]], rtol=1e-6)
        sizes.add((height, width))
    assert len(sizes) > 30


@pytest.mark.parametrize("noise", ["uniform", "gaussian"])
def test_a_glimpse_is_filled_with_noise_in_the_images_range(noise):
    seen = tf.image.extract_glimpse(GRID[None] + 5, (9, 9), [[0, 0]], False, False, noise).numpy()
    np.testing.assert_array_equal(seen[0, :3, :4], GRID + 5)
    assert seen.min() >= 5 and seen.max() <= 16 and seen[0, 3:].std() > 1


def test_a_model_may_hold_them():
    images = lk.Input((3, 4, 1))
    model = lk.Model(images, tf.image.random_brightness(tf.image.random_flip_up_down(images), 0.1))
    seen = model(np.stack([GRID] * 50)).numpy()
    assert set(seen[:, 0, 0, 0].round().tolist()) == {0, 8}
