import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

from layerkit import visualization
from layerkit.errors import ArgumentError, DTypeError

RED = (255, 0, 0)
BOXES = {"boxes": [[[4, 40, 10, 8], [20, 2, 5, 5]]], "labels": [[1, -1]]}


@pytest.fixture(autouse=True)
def without_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def shown():
    return [np.array(image.get_array()) for cell in pyplot.gcf().axes for image in cell.images]


def test_boxes_are_outlined_and_padding_is_not():
    images = np.full((1, 1, 60, 60), 0.2)
    options = {"color": RED, "line_thickness": 1, "data_format": "channels_first"}
    wanted = np.full((1, 60, 60, 3), 51)
    wanted[0, [40, 48], 4:15] = wanted[0, 40:49, [4, 14]] = RED
    drawn = visualization.draw_bounding_boxes(images, BOXES, "xywh", **options)
    np.testing.assert_array_equal(drawn, wanted)
    named = visualization.draw_bounding_boxes(images, BOXES, "xywh", {1: "cat"}, **options)
    rows = np.nonzero(named != drawn)[1]
    assert len(rows) > 100 and rows.max() < 41


def test_masks_are_painted_by_class():
    images, masks = np.full((1, 1, 3, 3), 100, "uint8"), np.array([[[0, 2, 255]]])
    drawn = visualization.draw_segmentation_masks(images, masks, alpha=0.5, ignore_index=255)
    assert drawn[0, 0].tolist() == [[50, 50, 50], [51, 177, 81], [100, 100, 100]]
    drawn = visualization.draw_segmentation_masks(images, masks[..., None], 1, [RED], blend=False)
    assert drawn[0, 0].tolist() == [list(RED), [100] * 3, [100] * 3]
    with pytest.raises(DTypeError, match="integers"):
        visualization.draw_segmentation_masks(images, masks / 1)


def test_a_gallery_holds_every_image_with_its_title():
    images = np.linspace(0, 1, 5).reshape(5, 1, 1, 1)
    options = {"label_map": {0: "$a_", 1: "b$"}, "value_range": (0, 1), "show": False}
    visualization.plot_image_gallery(images, [0] * 5, [1] * 5, **options)
    assert [image[0, 0, 0] for image in shown()] == [0, 64, 128, 191, 255]
    assert pyplot.gcf().axes[0].get_title() == "Label: $a_  Pred: b$"
    pyplot.gcf().canvas.draw()  # which would fail on the title, if it were taken for a formula
    with pytest.raises(ArgumentError, match="label_map"):
        visualization.plot_image_gallery(images, [0] * 5)


def test_a_gallery_of_boxes_is_saved_and_closed(tmp_path):
    images, path = np.zeros((1, 60, 60, 3)), tmp_path / "boxes.png"
    options = {"true_color": RED, "line_thickness": 5, "legend": True, "path": path}
    visualization.plot_bounding_box_gallery(images, "xywh", BOXES, **options)
    assert (np.array(Image.open(path))[..., :3] == RED).all(-1).any()
    assert not pyplot.get_fignums()


def test_a_gallery_of_masks_has_a_row_for_each_image():
    images, masks = np.full((2, 1, 1, 3), 9), np.array([0, 1]).reshape(2, 1, 1, 1)
    options = {"color_mapping": [(1, 1, 1), RED], "blend": False, "show": False}
    visualization.plot_segmentation_mask_gallery(images, 2, (0, 255), masks, 1 - masks, **options)
    assert [image[0, 0, 0] for image in shown()] == [9, 1, 255, 9, 255, 1]
