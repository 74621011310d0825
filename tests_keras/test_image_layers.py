"""Image layers, boxes and image functions beside real Keras's."""

import inspect
import operator

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import layerkit as lk
from layerkit.core.tree import flatten, map_nest
from layerkit.ops.boxes.formats import FORMATS

keras = pytest.importorskip("keras")
RNG = np.random.default_rng(0)
IMAGES = RNG.integers(0, 256, (3, 10, 14, 3)).astype("float32")
MASKS = RNG.integers(0, 5, (3, 10, 14, 1)).astype("float32")
CORNERS = RNG.uniform(1, 5, (3, 2, 4)).astype("float32") + np.float32([0, 0, 6, 4])
LABELS = np.eye(3, dtype="float32")

# Each layer's arguments, and the parts besides the images in which the two must agree. For the
# others, and for any other argument that is left out, see docs/augmentation.md.
LAYERS = {
    "AugMix": ({"num_chains": 2, "chain_depth": 2}, ""),
    "AutoContrast": ({}, "masks boxes"),
    "CenterCrop": ({"height": 5, "width": 9}, "masks boxes"),
    "ContrastLimitedAdaptiveHistogramEqualization": ({"tile_grid_size": (3, 4)}, ""),
    "CutMix": ({"factor": (1, 1)}, "labels"),
    "Equalization": ({"bins": 100}, "masks"),
    "MaxNumBoundingBoxes": ({"max_number": 3}, "boxes"),
    "MixUp": ({"alpha": 2}, "labels"),
    "Mosaic": ({}, "labels masks boxes"),
    "RandAugment": ({"num_ops": 3}, "masks"),
    "RandomBrightness": ({"factor": 0.3}, "masks boxes"),
    "RandomColorDegeneration": ({"factor": (0.1, 0.8)}, "masks"),
    "RandomContrast": ({"factor": (0.2, 0.6)}, "masks"),
    "RandomCrop": ({"height": 5, "width": 9}, "masks boxes"),
    "RandomErasing": ({"factor": (0.5, 1)}, "masks"),
    "RandomFlip": ({}, "masks boxes"),
    "RandomGaussianBlur": ({"factor": (0.5, 1), "kernel_size": (3, 5), "sigma": (0.5, 2)}, "masks"),
    "RandomGrayscale": ({"factor": 0.7}, "masks"),
    "RandomHue": ({"factor": 0.6}, "masks"),
    "RandomInvert": ({"factor": (0.5, 1)}, "masks"),
    "RandomPerspective": ({"factor": (0.5, 1), "scale": 0.6}, "masks"),
    "RandomPosterization": ({"factor": 6}, "masks"),
    "RandomRotation": ({"factor": 0.3}, "masks"),
    "RandomSaturation": ({"factor": (0.1, 0.5)}, "masks"),
    "RandomSharpness": ({"factor": 0.9}, "masks"),
    "RandomShear": ({"x_factor": (0.1, 0.3), "y_factor": 0.2}, "masks"),
    "RandomTranslation": ({"height_factor": 0.3, "width_factor": (0.1, 0.2)}, "masks boxes"),
    "RandomZoom": ({"height_factor": 0.3, "width_factor": (0.1, 0.2)}, "masks"),
    "Resizing": ({"height": 7, "width": 20}, "masks boxes"),
    "Solarization": ({"addition_factor": 0.3, "threshold_factor": 0.9}, "masks"),
    "RandomColorJitter": ({"brightness_factor": (0.1, 0.1), "contrast_factor": (0, 0)}, ""),
    "RandomElasticTransform": ({"factor": (0.5, 1)}, ""),
}
# Keras takes one histogram for a whole batch.
ONE_IMAGE = ("AugMix", "Equalization", "RandAugment")
DRAW_WITHIN = ("RandomColorJitter", "RandomElasticTransform")


def arrays(nest):
    def as_array(x):
        return keras.ops.convert_to_numpy(x) if keras.ops.is_tensor(x) else x

    return map_nest(lambda x: np.array(x) if isinstance(x, lk.Tensor) else as_array(x), nest)


def assert_same(ours, theirs, atol=5e-3):
    ours, theirs = (flatten(arrays(x)) for x in (ours, theirs))
    for a, b in zip(ours, theirs, strict=True):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, atol=atol, rtol=1e-5)


def both(name, **options):
    return [getattr(x.layers, name)(**LAYERS[name][0], **options) for x in (lk, keras)]


def arguments(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.fixture(autouse=True)
def seeded():
    lk.utils.set_random_seed(0)
    keras.utils.set_random_seed(0)


def test_every_layer_is_here_with_kerass_arguments_and_config():
    classes = {name: getattr(keras.layers, name) for name in dir(keras.layers)}
    theirs = {
        n for n, x in classes.items() if "image_preprocessing" in getattr(x, "__module__", "")
    }
    assert theirs == set(LAYERS)
    for name in LAYERS:
        ours, theirs = both(name, bounding_box_format="xywh")
        assert arguments(type(ours).__init__) == arguments(type(theirs).__init__), name
        assert ours.get_config().keys() == theirs.get_config().keys(), name
        for reader, writer in ((ours, theirs), (theirs, ours)):
            assert type(reader).from_config({**writer.get_config(), "dtype": "float32"})


@pytest.mark.parametrize("name", [name for name in LAYERS if name not in DRAW_WITHIN])
def test_the_same_transformation_gives_the_same_parts(name):
    ours, theirs = both(name, bounding_box_format="xyxy")
    count = 1 if name in ONE_IMAGE else 3
    parts = {
        "images": ("transform_images", IMAGES[:count]),
        "labels": ("transform_labels", LABELS[:count]),
        "masks": ("transform_segmentation_masks", MASKS[:count]),
        "boxes": (
            "transform_bounding_boxes",
            {"boxes": CORNERS, "labels": np.ones((3, 2), "int32")},
        ),
    }
    for _ in range(6 if "Aug" in name else 1):
        drawn = theirs.get_random_transformation(IMAGES[:count])
        for part in ["images", *LAYERS[name][1].split()]:
            method, x = parts[part]
            result = getattr(ours, method)(x, arrays(drawn))
            wanted = arrays(
                getattr(theirs, method)(map_nest(keras.ops.convert_to_tensor, x), drawn)
            )
            if "Aug" in name:  # a value at a level's edge may fall on either side
                assert np.mean(abs(np.array(result) - wanted) > 0.01) < 0.05
            else:
                assert_same(result, wanted)


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "RandomCrop"])
def test_inference(name):
    assert_same(*(layer(IMAGES, training=False) for layer in both(name)))


DRAWN_FOR_EACH_IMAGE = {
    "CutMix": "mix_weight",
    "MixUp": "mix_weight",
    "Mosaic": "mosaic_centers permutation_order",
    "RandomBrightness": "rgb_delta",
    "RandomColorDegeneration": "factor",
    "RandomContrast": "contrast_factor",
    "RandomElasticTransform": "apply_transform",
    "RandomErasing": "apply_erasing batch_masks fill_value",
    "RandomFlip": "flips",
    "RandomGaussianBlur": "should_apply_blur",
    "RandomHue": "factor",
    "RandomInvert": "apply_inversion",
    "RandomPerspective": "apply_perspective end_points",
    "RandomPosterization": "shift_factor",
    "RandomRotation": "angle rotation_matrix",
    "RandomSaturation": "factor",
    "RandomSharpness": "factor",
    "RandomShear": "shear_factor",
    "RandomTranslation": "translations",
    "RandomZoom": "height_zoom width_zoom",
    "Solarization": "additions thresholds",
}


@pytest.mark.parametrize("name", DRAWN_FOR_EACH_IMAGE)
def test_draws_have_kerass_shapes_and_distribution(name):
    images = np.zeros((1000, 20, 30, 1), "float32")
    ours, theirs = (arrays(layer.get_random_transformation(images)) for layer in both(name))
    assert ours.keys() >= theirs.keys()
    for key in DRAWN_FOR_EACH_IMAGE[name].split():
        assert ours[key].shape == theirs[key].shape
        a, b = (x[key].reshape(1000, -1).astype(float).round(4) for x in (ours, theirs))
        for column in range(0, a.shape[1], a.shape[1] // 9 + 1):
            assert stats.ks_2samp(a[:, column], b[:, column], method="asymp").pvalue > 1e-4, key


def test_color_jitter():
    assert_same(*(layer(IMAGES) for layer in both("RandomColorJitter")))


def test_elastic_distortions_are_as_large_and_as_smooth():
    ramp = np.broadcast_to(np.arange(64.0, dtype="float32")[:, None], (16, 64, 64, 1)).copy()
    measures = []
    for library in (lk, keras):
        layer = library.layers.RandomElasticTransform((1, 1), (0.8, 0.8))
        results = layer(ramp), library.ops.image.elastic_transform(ramp, 6.0, 2.0, seed=1)
        shifts = [(x - ramp)[:, 12:-12, 12:-12] for x in arrays(results)]
        measures.append([(x.std(), np.diff(x, axis=1).std()) for x in shifts])
    np.testing.assert_allclose(*measures, rtol=0.1)


PATCHES = RNG.normal(size=(2, 4, 5, 12)).astype("float32")
TERMS = [RNG.uniform(-0.3, 0.3, 3).astype("float32") * n for n in (90, 1, 1, 4, 60, 60)]
CALLS = {
    "ops.image.reconstruct_patches": [
        (PATCHES, (2, 3)),
        (PATCHES, (2, 3), None, (1, 4)),
        (PATCHES[0], 2, (7, 10), 2, "same"),
        (PATCHES, (3, 2), (7, 10), 2, "same", None, "sum"),
        (PATCHES.transpose(0, 3, 1, 2), (2, 3), None, (1, 2), "valid", "channels_first"),
        (PATCHES, (2, 1, 3), None, 1),
    ],
    "ops.image.scale_and_translate": [
        (IMAGES, (3, 8, 20, 3), np.float32([0.6, 1.7]), np.float32([1.2, -2]), (1, 2), *how)
        for how in [("linear",), ("cubic", False), ("lanczos3",), ("lanczos5", False)]
    ],
    "ops.image.gaussian_blur": [(IMAGES, (3, 5), (0.7, 2.0))],
    "utils.bounding_boxes.convert_format": [
        (CORNERS, *pair, 10, 14) for x in FORMATS for pair in (("xywh", x), (x, "yxyx"))
    ],
    "utils.bounding_boxes.clip_to_image_size": [
        ({"boxes": CORNERS - 3, "labels": np.ones((3, 2), "int32")}, 1, 5),
        ({"boxes": CORNERS / 4, "labels": np.ones((3, 2), "int32")}, None, None, "rel_xyxy"),
    ],
    "utils.bounding_boxes.affine_transform": [
        (CORNERS, *TERMS, 10, 14),
        (CORNERS, *TERMS, 10, 14, 0.2, 0.7),
    ],
    "utils.bounding_boxes.crop": [(CORNERS, 2, 3, 5, 6)],
    "utils.bounding_boxes.pad": [(CORNERS, 2, 3)],
    "utils.bounding_boxes.compute_iou": [
        (CORNERS, CORNERS[0], "xywh"),
        (CORNERS, CORNERS - np.float32([[0], [20]]), "xyxy", True),
        (CORNERS / 14, CORNERS / 12, "rel_yxyx", False, -1, (10, 14, 3)),
    ],
    "utils.bounding_boxes.compute_ciou": [(CORNERS, CORNERS[::-1], "xywh")],
    "utils.bounding_boxes.encode_box_to_deltas": [
        (CORNERS, CORNERS[::-1], "xyxy", "xywh", "center_xywh", [0.1, 0.1, 0.2, 0.2])
    ],
    "utils.bounding_boxes.decode_deltas_to_boxes": [
        (CORNERS, CORNERS / 9, "xyxy", "rel_xywh", "center_yxhw", [1, 2, 1, 2], (10, 14, 3))
    ],
    "visualization.draw_segmentation_masks": [(IMAGES, MASKS.astype("int32") - 1)],
    "visualization.draw_bounding_boxes": [],
    "visualization.plot_image_gallery": [],
    "visualization.plot_bounding_box_gallery": [],
    "visualization.plot_segmentation_mask_gallery": [],
}


@pytest.mark.parametrize("path", CALLS)
def test_functions(path):
    ours, theirs = (operator.attrgetter(path)(library) for library in (lk, keras))
    assert arguments(ours) == arguments(theirs)
    # Keras truncates to a byte where layerkit rounds.
    tolerance = 1 if "visualization" in path else 5e-3 if "image." in path else 1e-4
    for given in CALLS[path]:
        assert_same(ours(*given), theirs(*given), tolerance)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interpolation": "nearest"},
        {"interpolation": "lanczos3", "crop_to_aspect_ratio": True},
        {"pad_to_aspect_ratio": True},
    ],
)
def test_a_folder_gives_kerass_pixels(tmp_path, options):
    pytest.importorskip("tensorflow")
    for number, image in enumerate(IMAGES.astype("uint8")):
        Image.fromarray(image[:8, number:]).save(tmp_path / f"{number}.png")
    options |= {"labels": None, "shuffle": False, "image_size": (4, 17)}
    datasets = (x.utils.image_dataset_from_directory(tmp_path, **options) for x in (lk, keras))
    assert_same(*(next(iter(dataset)).numpy() for dataset in datasets))
