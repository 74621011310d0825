import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import layerkit as lk
from layerkit.errors import ArgumentError, DataFileError
from layerkit.utils import (
    image_batches,
    image_dataset_from_directory,
    text_dataset_from_directory,
)
from tests.systems import needs_links


@pytest.fixture
def pets(tmp_path):
    """Ten images of one shade each: cats from 0 to 5, and dogs from 6 to 9."""
    for shade in range(10):
        path = tmp_path / ("cats" if shade < 6 else "dogs") / f"{shade}.png"
        path.parent.mkdir(exist_ok=True)
        Image.new("L", (4 + shade, 6), shade).save(path)
    return tmp_path


def images_in(folder, **options):
    return image_dataset_from_directory(folder, **{"image_size": (2, 3), **options})


def shades(dataset):
    return [round(float(image[0, 0, 0])) for batch in dataset for image in batch[0]]


def test_images_keep_their_labels_through_each_shuffle(pets, capsys):
    dataset = images_in(pets, batch_size=4, seed=1)
    assert capsys.readouterr().out == "Found 10 files in 2 classes.\n"
    assert (dataset.class_names, len(dataset), len(dataset.file_paths)) == (["cats", "dogs"], 3, 10)
    first, second = shades(dataset), shades(dataset)
    assert first != second and sorted(first) == sorted(second) == list(range(10))
    assert shades(images_in(pets, batch_size=4, seed=1)) == first
    for x, y in dataset:
        assert (x.shape[1:], x.dtype, y.dtype) == ((2, 3, 3), "float32", "int32")
        assert_array_equal(y, x.numpy()[:, 0, 0, 0] > 5.5)


@pytest.mark.parametrize(
    ("options", "shape", "last_label"),
    [
        ({"label_mode": "binary", "color_mode": "grayscale"}, (10, 2, 3, 1), [1]),
        ({"label_mode": "categorical", "color_mode": "rgba"}, (10, 2, 3, 4), [0, 1]),
        ({"class_names": ["dogs"], "data_format": "channels_first"}, (4, 3, 2, 3), 0),
        ({"class_names": ["dogs", "cats"], "batch_size": None}, (2, 3, 3), 1),
        ({"labels": list(range(10, 20)), "image_size": 5}, (10, 5, 5, 3), 19),
        ({"labels": None, "crop_to_aspect_ratio": True}, (10, 2, 3, 3), None),
        ({"label_mode": None, "pad_to_aspect_ratio": True}, (10, 2, 3, 3), None),
    ],
)
def test_options(pets, options, shape, last_label):
    *_, last = images_in(pets, shuffle=False, **options)
    x, y = (last, None) if last_label is None else last
    assert x.shape == shape
    assert y is None or (y[-1] if y.ndim else y).numpy().tolist() == last_label


def test_padding_leaves_the_picture_whole_between_black_bars(tmp_path):
    Image.new("L", (8, 4), 200).save(tmp_path / "wide.png")
    (x,) = images_in(tmp_path, labels=None, image_size=(5, 4), pad_to_aspect_ratio=True)
    assert x[0, ..., 0].tolist() == [[shade] * 4 for shade in (0, 200, 200, 0, 0)]


def test_the_subsets_share_no_image(pets):
    split = {"validation_split": 0.3, "seed": 2}
    training, validation = map(shades, images_in(pets, subset="both", **split))
    assert (len(validation), sorted(training + validation)) == (3, list(range(10)))
    assert sorted(shades(images_in(pets, subset="validation", **split))) == sorted(validation)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"validation_split": 0.2, "subset": "training"}, "needs a seed"),
        ({"validation_split": 0.2}, "both validation_split and subset"),
        ({"validation_split": 0.01, "subset": "both", "seed": 1}, "leaves a subset empty"),
        ({"labels": [0, 1]}, "2 labels for 10 files"),
        ({"class_names": ["cows"]}, "among the folders"),
        ({"class_names": ["cats"], "label_mode": "binary"}, "needs 2 classes"),
        ({"image_size": (1, 2, 3)}, "image_size"),
    ],
)
def test_bad_options(pets, options, cause):
    with pytest.raises(ArgumentError, match=cause):
        images_in(pets, **options)


def test_a_folder_that_is_absent_or_has_no_classes(pets):
    with pytest.raises(FileNotFoundError, match="no folder"):
        images_in(pets / "cows")
    with pytest.raises(DataFileError, match="labels=None"):
        images_in(pets / "cats")


def test_each_rank_reads_only_its_share(pets, monkeypatch):
    opened, read = [], image_batches.read_pixels
    monkeypatch.setattr(image_batches, "read_pixels", lambda *a: opened.append(a[0]) or read(*a))
    state, seen = images_in(pets).get_checkpoint_state(), []
    for rank in range(2):
        dataset = images_in(pets, batch_size=4)
        dataset.set_checkpoint_state(state)  # as the ranks agree on the seeds
        iterator = iter(dataset)
        iterator._share(rank, 2)
        opened.clear()
        seen += shades(iterator)
        assert len(opened) == 5
    assert sorted(seen) == list(range(10))


def test_a_model_trains_on_a_folder_of_images(pets):
    lk.utils.set_random_seed(0)
    model = lk.Sequential([lk.layers.Flatten(), lk.layers.Dense(1, "sigmoid")])
    model.compile(lk.optimizers.Adam(0.05), "binary_crossentropy")
    losses = model.fit(images_in(pets), epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_model_trains_on_a_folder_of_texts(tmp_path):
    for label in ("bad", "good"):
        (tmp_path / label).mkdir()
        for number in range(3):
            (tmp_path / label / f"{number}.txt").write_text(f"{label} film {number}")
    cut = text_dataset_from_directory(tmp_path, shuffle=False, max_length=4)
    assert next(iter(cut))[0].tolist() == ["bad "] * 3 + ["good"] * 3

    dataset = text_dataset_from_directory(tmp_path, label_mode="binary", batch_size=4)
    words = lk.layers.TextVectorization(output_mode="multi_hot")
    words.adapt(dataset.map(lambda text, label: text))
    model = lk.Sequential([words, lk.layers.Dense(1, "sigmoid", kernel_initializer="zeros")])
    model.compile(lk.optimizers.Adam(0.1), "binary_crossentropy", metrics=["accuracy"])
    assert model.fit(dataset, epochs=6, verbose=0).history["accuracy"][-1] == 1


def test_the_seed_decides_the_split_whichever_subset_is_shuffled(pets):
    split = {"validation_split": 0.3, "seed": 2}
    training = shades(images_in(pets, subset="training", **split))
    validation = shades(images_in(pets, subset="validation", shuffle=False, **split))
    assert sorted(training + validation) == list(range(10)) and validation == sorted(validation)


def test_with_no_seed_the_end_of_each_class_is_held_out(pets):
    halves = images_in(pets, subset="both", validation_split=0.5, shuffle=False)
    assert list(map(shades, halves)) == [[0, 1, 2, 6, 7], [3, 4, 5, 8, 9]]


@pytest.mark.parametrize("seed", [None, 2])
def test_subsets_with_different_seeds_are_refused(pets, seed):
    images_in(pets, subset="training", validation_split=0.3, seed=1)
    with pytest.raises(ArgumentError, match="same seed"):
        images_in(pets, subset="validation", validation_split=0.3, seed=seed, shuffle=False)


@needs_links
def test_a_link_that_leads_back_gives_no_file_twice(pets):
    (pets / "cats" / "again").symlink_to(pets)
    assert len(images_in(pets, follow_links=True).file_paths) == 10
