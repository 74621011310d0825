"""ImageDataGenerator. tests_keras compares its numbers with Keras's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import layerkit as lk
from layerkit.errors import LayerkitWarning, StateError
from layerkit.preprocessing.image import ImageDataGenerator, apply_affine_transform

X = np.random.default_rng(0).integers(256, size=(10, 6, 8, 3), dtype="uint8")
Y = np.arange(10) % 2
MOVES = {"rotation_range": 30, "width_shift_range": 0.2, "zoom_range": 0.2, "vertical_flip": True}


@pytest.fixture
def folder(tmp_path):
    for number, image in enumerate(X):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / "ab"[number % 2] / f"{number}.png")
    (tmp_path / ".ipynb_checkpoints").mkdir()
    (tmp_path / "a" / "._0.png").write_bytes(b"not an image")
    return tmp_path


def test_one_seed_moves_images_and_masks_alike_and_spares_numpys_generator():
    before = np.random.get_state()[1].copy()
    images = ImageDataGenerator(**MOVES, rescale=0.5).flow(X, batch_size=4, seed=1)
    masks = pickle.loads(
        pickle.dumps(ImageDataGenerator(**MOVES).flow(X[..., :1], None, 4, seed=1))
    )
    for _, image, mask in zip(range(5), images, masks):
        np.testing.assert_allclose(2 * image[..., :1], mask, atol=1e-3)
    assert (np.random.get_state()[1] == before).all()
    assert not np.allclose(images[0], images[0])


def test_a_shift_goes_along_its_own_axis_and_a_turn_is_about_the_centre():
    stripes = np.broadcast_to(np.arange(6.0)[:, None, None], (1, 6, 8, 1))
    np.testing.assert_allclose(
        next(ImageDataGenerator(width_shift_range=3.0).flow(stripes)), stripes, 1e-5
    )
    turned = apply_affine_transform(X[0], 180, row_axis=0, col_axis=1, channel_axis=2)
    np.testing.assert_array_equal(turned, X[0, ::-1, ::-1])


def test_brightness_keeps_images_from_0_to_1():
    dimmed = ImageDataGenerator(brightness_range=(0.5, 0.5)).flow(X / 255, shuffle=False)[0]
    np.testing.assert_allclose(dimmed, X / 510, atol=1e-6)


def test_a_subclass_gets_the_same_transforms_one_at_a_time():
    class Own(ImageDataGenerator):
        def standardize(self, x):
            assert x.ndim == 3
            return super().standardize(x) + 1

    options = {**MOVES, "brightness_range": (0.5, 1.5), "fill_mode": "constant", "rescale": 2}
    plain, own = (kind(**options).flow(X, seed=3)[0] for kind in (ImageDataGenerator, Own))
    np.testing.assert_array_equal(plain + 1, own)


def test_statistics_are_of_the_training_subset_as_it_is_preprocessed():
    source = ImageDataGenerator(
        featurewise_std_normalization=True, preprocessing_function=np.sqrt, validation_split=0.4
    )
    flow = source.flow(X, Y, subset="training")
    with pytest.raises(StateError, match=r"fit\(images\)"):
        next(flow)
    source.fit(X)
    images, _ = next(flow)
    np.testing.assert_allclose([images.mean(), images.std(), len(images)], [0, 1, 6], atol=1e-4)


def test_no_file_is_in_both_subsets(folder):
    source = ImageDataGenerator(validation_split=0.4)
    parts = [source.flow_from_directory(folder, subset=x) for x in ("training", "validation")]
    assert parts[0].class_indices == {"a": 0, "b": 1} and parts[1].classes.tolist() == [0, 0, 1, 1]
    names = parts[0].filenames + parts[1].filenames
    assert len(set(names)) == len(names) == 10

    table = pd.DataFrame({"filename": [*names, names[0], "absent.png"], "class": list("xy" * 6)})
    with pytest.warns(LayerkitWarning, match="absent.png"):
        first, second = (
            source.flow_from_dataframe(table, folder, subset=x, target_size=(2, 2))
            for x in ("training", "validation")
        )
    assert first.filenames == names[4:] and second.filenames == names[:4]
    assert [part.shape for part in first.next()] == [(6, 2, 2, 3), (6, 2)]


class Stop(lk.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        if int(self.model.optimizer.iterations) == 8:
            raise KeyboardInterrupt


def test_training_resumes_bit_for_bit_with_any_workers(tmp_path):
    def train(seed, workers, *callbacks):
        lk.utils.set_random_seed(seed)
        model = lk.Sequential([lk.Input((6, 8, 3)), lk.layers.Flatten(), lk.layers.Dense(1)])
        model.compile("adam", "mse")
        flow = ImageDataGenerator(**MOVES, rescale=1 / 255).flow(X, Y, batch_size=2)
        flow.workers = workers
        model.fit(flow, epochs=3, verbose=0, callbacks=list(callbacks))
        return model.get_weights()[0]

    with pytest.raises(KeyboardInterrupt):
        train(0, 2, lk.callbacks.BackupAndRestore(tmp_path, save_freq=1), Stop())
    resumed = train(1, 1, lk.callbacks.BackupAndRestore(tmp_path, save_freq=1))
    np.testing.assert_array_equal(resumed, train(0, 1))
