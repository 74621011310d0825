"""Boxes, masks and labels follow their images, in every layout."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers as L, ops, tf
from layerkit.core.tree import map_nest
from layerkit.data import Dataset
from layerkit.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.ops.boxes.formats import FORMATS
from layerkit.utils.bounding_boxes import convert_format
from tests.layers.harness import assert_close

HEIGHT, WIDTH = 40, 56
BLANK = {"fill_mode": "constant"}
MOVING = {
    "flip": L.RandomFlip,
    "rotation": lambda **k: L.RandomRotation(0.3, **BLANK, **k),
    "translation": lambda **k: L.RandomTranslation(0.6, 0.6, **BLANK, **k),
    "zoom": lambda **k: L.RandomZoom(0.4, 0.4, **BLANK, **k),
    "shear": lambda **k: L.RandomShear(0.2, 0.2, **BLANK, **k),
    "perspective": lambda **k: L.RandomPerspective((1, 1), 0.4, **k),
    "elastic": lambda **k: L.RandomElasticTransform((1, 1), (0.8, 1), **k),
    "crop": lambda **k: L.RandomCrop(20, 24, **k),
    "crop of a small image": lambda **k: L.RandomCrop(50, 30, **k),
    "centre": lambda **k: L.CenterCrop(21, 16, **k),
    "centre of a small image": lambda **k: L.CenterCrop(20, 60, **k),
    "resize": lambda **k: L.Resizing(30, 70, **k),
    "resize and crop": lambda **k: L.Resizing(45, 30, crop_to_aspect_ratio=True, **k),
    "resize and pad": lambda **k: L.Resizing(45, 45, pad_to_aspect_ratio=True, **k),
    "height": lambda **k: L.RandomHeight(0.4, **k),
    "mosaic": L.Mosaic,
}
MIXING = {"cut": lambda **k: L.CutMix((1, 1), **k), "mix": L.MixUp}
PICKING = {
    "rand": lambda **k: L.RandAugment(factor=0.1, num_ops=4, **k),
    "aug": lambda **k: L.AugMix(num_chains=2, chain_depth=2, factor=0.1, **k),
}
COLORING = {
    "jitter": lambda **k: L.RandomColorJitter((0, 255), 0.1, 0.1, (0.3, 0.7), 0.1, **k),
    "erasing": lambda **k: L.RandomErasing((1, 1), fill_value=[1, 2, 3], **k),
    "blur": lambda **k: L.RandomGaussianBlur((1, 1), (3, 5), **k),
    "contrast": L.AutoContrast,
    "clahe": L.ContrastLimitedAdaptiveHistogramEqualization,
}
ALL = MOVING | MIXING | PICKING | COLORING


def each_of(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def scene(count=6):
    """Image i shows one white object of class i + 1, and its second box is padding."""
    rng = np.random.default_rng(0)
    boxes, masks = np.full((count, 2, 4), -1.0), np.zeros((count, HEIGHT, WIDTH, 1), "uint8")
    for i in range(count):
        left, top = rng.integers(14, 24), rng.integers(10, 16)
        boxes[i, 0] = left, top, left + 15, top + 11
        masks[i, top : top + 11, left : left + 15] = i + 1
    labels = np.stack([np.arange(1, count + 1), np.full(count, -1)], 1)
    return {
        "images": (masks > 0).repeat(3, -1) * np.uint8(255),
        "segmentation_masks": masks,
        "bounding_boxes": {"boxes": boxes, "labels": labels},
        "labels": np.eye(count, dtype="float32"),
    }


def run(make, data, format="xyxy", **options):
    lk.utils.set_random_seed(1)
    return map_nest(np.array, make(bounding_box_format=format, **options)(data))


def assert_boxes_fit_masks(result, slack):
    boxes, seen = result["bounding_boxes"], 0
    for mask, numbers, labels in zip(result["segmentation_masks"], boxes["boxes"], boxes["labels"]):
        assert set(mask.ravel()) - {0} <= set(labels)
        for label in set(labels) - {-1}:
            own, (rows, columns) = numbers[labels == label], np.nonzero(mask[..., 0] == label)
            around = np.array([*own[:, :2].min(0), *own[:, 2:].max(0)])
            if not len(rows):  # only a sliver is left
                assert min(around[2:] - around[:2]) <= slack
                continue
            shown = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            np.testing.assert_allclose(around, shown, atol=slack)
            seen += 1
    assert seen >= 3


@pytest.mark.parametrize("name", MOVING)
def test_boxes_and_masks_follow_the_image(name):
    result = run(MOVING[name], scene())
    masks, image = result["segmentation_masks"], result["images"][..., :1]
    assert masks.dtype == "uint8"
    assert (masks[image > 200] > 0).all() and not masks[image < 55].any()
    is_exact = name in ("flip", "crop", "centre", "mosaic")
    # The tip of a slanted corner may hold no pixel's centre.
    is_straight = name not in ("rotation", "shear", "perspective", "elastic")
    assert_boxes_fit_masks(result, 0 if is_exact else 0.51 if is_straight else 2)


@pytest.mark.parametrize("name", ["cut", "rand", "aug"])
def test_boxes_follow_masks_through_combinations(name):
    layer = ALL[name](bounding_box_format="xyxy", seed=0)
    for _ in range(4):
        assert_boxes_fit_masks(map_nest(np.array, layer(scene())), 0 if name == "cut" else 2.5)


def test_a_quarter_turn_moves_a_box_exactly():
    boxes = {"boxes": [[1, 2, 4, 7]], "labels": [0]}
    turn = L.RandomRotation((0.25, 0.25), bounding_box_format="xyxy")
    result = turn({"images": np.zeros((10, 10, 3)), "bounding_boxes": boxes})
    assert_close(result["bounding_boxes"]["boxes"], np.array([[2.0, 6, 7, 9]]))


def test_padding_stays_and_a_box_that_leaves_becomes_padding():
    boxes = run(lambda **k: L.RandomTranslation(0, (0.9, 0.9), **k), scene())["bounding_boxes"]
    assert (boxes["labels"] == -1).all() and (boxes["boxes"][:, 1] == -1).all()


@pytest.mark.parametrize("format", FORMATS)
def test_every_box_format_moves_alike(format):
    data, make = scene(2), MOVING["resize and crop"]
    wanted = run(make, data)["bounding_boxes"]["boxes"][:, 0]
    data["bounding_boxes"] = convert_format(data["bounding_boxes"], "xyxy", format, HEIGHT, WIDTH)
    moved = run(make, data, format)["bounding_boxes"]["boxes"][:, 0]
    assert_close(convert_format(moved, format, "xyxy", 45, 30), wanted, 1e-4)


@each_of(ALL)
def test_layouts_give_the_same_results(make):
    data, pictures = scene(2), ("images", "segmentation_masks")
    data["images"] = np.random.default_rng(0).uniform(0, 255, data["images"].shape)
    wanted = run(make, data)
    first = {**data, **{key: np.moveaxis(data[key], -1, 1) for key in pictures}}
    result = run(make, first, data_format="channels_first")
    assert_close(
        {**result, **{key: np.moveaxis(result[key], 1, -1) for key in pictures}}, wanted, 0
    )

    single = map_nest(lambda x: x[0], data)
    wanted = map_nest(lambda x: x[0], run(make, map_nest(lambda x: x[:1], data)))
    for each in (single, wanted):
        each["segmentation_masks"] = each["segmentation_masks"][..., 0]
    assert_close(run(make, single), wanted, 0)


@each_of({name: make for name, make in ALL.items() if name != "height"})
def test_dicts_compile_and_go_through_models(make):
    data, results = map_nest(ops.convert_to_tensor, scene(3)), []
    for wrap in (lambda f: f, lk.function):
        lk.utils.set_random_seed(0)
        layer = make(bounding_box_format="xyxy")
        step = wrap(lambda data, layer=layer: layer(data))
        results.append([step(data) for _ in range(4)])
    assert "compiled" in step.explain()
    assert_close(*results, 0)
    inputs = map_nest(lambda x: lk.Input(x.shape[1:], dtype=x.dtype), data)
    shapes = [map_nest(lambda x: str(x.shape[1:]), each) for each in (layer(inputs), step(data))]
    assert shapes[0] == shapes[1]


def test_fit_replays_the_layers():
    makers = [ALL[name] for name in ("crop", "rotation", "elastic", "jitter", "rand")]
    stack = [lk.Input((HEIGHT, WIDTH, 3)), *(make() for make in makers)]
    model = lk.Sequential([*stack, L.GlobalAveragePooling2D(), L.Dense(1)])
    model.compile("sgd", "mae")
    model.fit(scene()["images"], np.zeros(6), batch_size=1, verbose=0)
    assert "compiled" in model.explain() and "eager" not in model.explain()


def test_draws_in_a_pipeline_depend_on_the_pass_and_not_on_threads():
    passes = []
    for workers in (None, 3):
        lk.utils.set_random_seed(0)
        layers = [ALL[name](bounding_box_format="xyxy") for name in ("rand", "elastic", "cut")]
        batches = Dataset.from_tensor_slices(scene()).batch(2).map(L.Pipeline(layers), workers)
        passes.append([list(batches), list(batches)])
    assert_close(*passes, 0)
    assert not np.array_equal(*(each[0]["images"] for each in passes[0]))


@pytest.mark.parametrize("make", [L.CutMix, L.Mosaic, lambda: L.MixUp(2)])
def test_labels_are_mixed_as_the_pixels_are(make):
    colours = np.eye(6, dtype="float32")
    images = np.broadcast_to(colours[:, None, None], (6, 9, 11, 6))
    lk.utils.set_random_seed(0)
    result = make()({"images": images, "labels": colours, "segmentation_masks": images})
    assert not np.array_equal(result["labels"], colours)
    assert_close(ops.mean(result["images"], (1, 2)), result["labels"])
    assert_close(result["segmentation_masks"], result["images"], 0)


def test_each_of_several_labels_is_mixed():
    amounts = np.arange(6.0)
    data = {"images": amounts.reshape(6, 1, 1, 1), "labels": {"a": amounts, "b": (-amounts,)}}
    result = L.MixUp(2, seed=0)(data)
    mixed = ops.ravel(result["images"])
    assert_close(result["labels"], {"a": mixed, "b": (-mixed,)})


def test_the_global_layout_is_followed():
    images = np.arange(24.0).reshape(1, 3, 2, 4)
    lk.config.set_image_data_format("channels_first")
    try:
        results = [ALL[name]()(images).shape for name in (*COLORING, *PICKING, "resize")]
        grey = ops.image.rgb_to_grayscale(images)
    finally:
        lk.config.set_image_data_format("channels_last")
    assert results == [images.shape] * (len(results) - 1) + [(1, 3, 30, 70)]
    assert grey.shape == (1, 1, 2, 4)


def test_mix_up_keeps_both_sets_of_boxes_and_the_stronger_mask():
    data, layer = scene(2), L.MixUp()
    drawn = {"mix_weight": [0.9, 0.2], "permutation_order": [1, 0]}
    labels = layer.transform_bounding_boxes(data["bounding_boxes"], drawn)["labels"]
    assert labels.tolist() == [[1, -1, 2, -1], [2, -1, 1, -1]]
    masks = data["segmentation_masks"]
    assert_close(layer.transform_segmentation_masks(masks, drawn), masks[[0, 0]], 0)


def test_masks_keep_large_ids_and_are_not_filled_with_a_colour():
    data = {"images": np.zeros((4, 4, 3)), "segmentation_masks": np.full((4, 4), 2**30 + 1)}
    result = L.RandomTranslation((0.5, 0.5), 0, "constant", fill_value=128)(data)
    assert result["segmentation_masks"][:, 0].tolist() == [0, 0, 2**30 + 1, 2**30 + 1]
    assert result["images"][:, 0, 0].tolist() == [128, 128, 0, 0]


@pytest.mark.parametrize("wrap", [list, tf.ragged.constant])
def test_uneven_boxes_are_padded(wrap):
    boxes = {"boxes": wrap([[[0, 0, 1, 1], [1, 1, 2, 2]], []]), "labels": wrap([[3, 4], []])}
    data = {"images": np.zeros((2, 4, 4, 3)), "bounding_boxes": boxes}
    result = L.MaxNumBoundingBoxes(3)(data)["bounding_boxes"]
    assert result["labels"].tolist() == [[3, 4, -1], [-1, -1, -1]]
    assert result["boxes"][0].tolist() == [[0, 0, 1, 1], [1, 1, 2, 2], [-1] * 4]
    assert data["bounding_boxes"] is boxes


def test_real_boxes_are_the_last_to_be_dropped():
    boxes = {"boxes": np.arange(16).reshape(4, 4), "labels": [-1, 5, -1, 6]}
    data = {"images": np.zeros((4, 4, 3)), "bounding_boxes": {**boxes, "scores": np.arange(4)}}
    result = L.MaxNumBoundingBoxes(2)(data)["bounding_boxes"]
    kept = {"boxes": [[4, 5, 6, 7], [12, 13, 14, 15]], "labels": [5, 6], "scores": [1, 3]}
    assert {key: value.tolist() for key, value in result.items()} == kept


def test_an_image_without_boxes_and_with_text_passes():
    data = {"images": np.zeros((4, 4, 3)), "labels": "cat", "id": 7}
    data["bounding_boxes"] = {"boxes": [], "labels": []}
    result = L.RandomRotation(0.1, bounding_box_format="xywh")(data)
    assert (result["labels"], result["id"]) == ("cat", 7)
    assert result["bounding_boxes"]["boxes"].shape == (0, 4)


def test_subclasses_override_the_draw_and_the_parts():
    class AlwaysFlip(L.RandomFlip):
        def get_random_transformation(self, data, training=True, seed=None):
            drawn = super().get_random_transformation(data, training, seed)
            return {**drawn, "flips": ops.ones_like(drawn["flips"])}

        def transform_labels(self, labels, transformation, training=True):
            return 1 - labels

    image = np.arange(6.0).reshape(2, 3, 1)
    result = AlwaysFlip("horizontal")({"images": image, "labels": 1})
    assert (result["images"].tolist(), result["labels"].item()) == (image[:, ::-1].tolist(), 0)


def test_a_given_seed_replaces_the_layers_own():
    layer, images = L.RandomTranslation(0.5, 0.5), np.zeros((3, 8, 8, 1))
    first, second = (layer.get_random_transformation(images, seed=1) for _ in range(2))
    assert_close(first["translations"], second["translations"], 0)
    assert len(set(np.ravel(first["translations"]))) == 6


def given(**parts):
    return {"images": np.zeros((2, 4, 4, 3)), **parts}


def boxes_of(shape, labels):
    return given(bounding_boxes={"boxes": np.ones(shape), "labels": np.ones(labels)})


MISTAKES = [
    (L.RandomFlip, boxes_of((2, 1, 4), (2, 1)), ArgumentError, "bounding_box_format="),
    (L.RandomFlip, boxes_of((3, 1, 4), (3, 1)), ShapeError, r"batch of \(2,\)"),
    (L.RandomFlip, boxes_of((2, 1, 4), (2, 3, 1)), ShapeError, "a label for each"),
    (L.RandomFlip, given(bounding_boxes=np.ones((2, 1, 4))), ArgumentError, "dict"),
    (L.RandomFlip, given(segmentation_masks=np.ones((2, 4, 5, 1))), ShapeError, "height and"),
    (L.RandomFlip, {"image": 0}, ArgumentError, '"images"'),
    (L.MixUp, given(labels=np.array([0, 2])), ArgumentError, "one_hot"),
    (L.BaseImagePreprocessingLayer, given(), UnsupportedError, "define transform_images"),
    (lambda: L.RandomFlip(bounding_box_format="xy"), None, ArgumentError, "rel_xywh"),
    (lambda: L.RandomPosterization(0), None, ArgumentError, "from 1 to 8"),
    (lambda: L.RandomGaussianBlur(kernel_size=4), None, ArgumentError, "odd"),
    (lambda: L.AutoContrast((1, 1)), None, ArgumentError, "value_range"),
    (lambda: L.MixUp(0), None, ArgumentError, "alpha"),
]


@pytest.mark.parametrize(("make", "data", "error", "words"), MISTAKES)
def test_mistakes_are_explained(make, data, error, words):
    with pytest.raises(error, match=words):
        make()(data)
