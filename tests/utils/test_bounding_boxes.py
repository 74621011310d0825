import numpy as np
import pytest

from layerkit.errors import ArgumentError, ShapeError
from layerkit.utils import bounding_boxes as boxes

# One box in an image of 100 rows and 200 columns.
WRITTEN = {
    "xyxy": [20, 10, 60, 70],
    "yxyx": [10, 20, 70, 60],
    "xywh": [20, 10, 40, 60],
    "center_xywh": [40, 40, 40, 60],
    "center_yxhw": [40, 40, 60, 40],
    "rel_xyxy": [0.1, 0.1, 0.3, 0.7],
    "rel_yxyx": [0.1, 0.1, 0.7, 0.3],
    "rel_xywh": [0.1, 0.1, 0.2, 0.6],
    "rel_center_xywh": [0.2, 0.4, 0.2, 0.6],
}


def assert_near(actual, wanted):
    np.testing.assert_allclose(actual, wanted, atol=2e-5)


@pytest.mark.parametrize("source", WRITTEN)
def test_formats(source):
    for target, wanted in WRITTEN.items():
        assert_near(boxes.convert_format([WRITTEN[source]], source, target, 100, 200), [wanted])


def test_clipping_drops_boxes_that_are_outside_and_leaves_its_input():
    given = {"boxes": [[-5, 2, 10, 20], [12, 0, 3, 3]], "labels": np.array([1, 2], "uint8")}
    clipped = boxes.clip_to_image_size(given, 8, 10, "xywh")
    assert clipped["boxes"][0].tolist() == [0, 2, 5, 6] and clipped["labels"].tolist() == [1, -1]
    assert given["boxes"][0][0] == -5


def test_moves():
    assert boxes.crop([[2, 3, 9, 9]], 4, 1, 3, 20).tolist() == [[1, 0, 8, 3]]
    assert boxes.pad([[2, 3, 9, 9]], 4, 1).tolist() == [[3, 7, 10, 13]]
    turned = boxes.affine_transform([[[5, 5, 7, 6]]], [90], [0.1], [0], [2], [0], [0], 11, 11)
    assert_near(turned, [[[5, -1, 7, 3]]])


def test_overlap():
    first, second = [[0, 0, 2, 2], [-1, -1, -1, -1]], [[[1, 0, 3, 2], [0, 0, 2, 2], [5, 5, 6, 6]]]
    assert_near(boxes.compute_iou(first, second, "xyxy"), [[[1 / 3, 1, 0], [0, 0, 0]]])
    assert_near(boxes.compute_iou(first, second, "xyxy", True, -2)[0, 1], [-2] * 3)
    unlikeness = (2 / np.pi * (np.arctan(2) - np.pi / 4)) ** 2
    wanted = [1 / 3 - 1 / 13, 1, 0.5 - 1 / 20 - unlikeness**2 / (unlikeness + 0.5)]
    assert_near(boxes.compute_ciou(first[0], [*second[0][:2], [0, 0, 4, 2]], "xyxy"), wanted)


def test_deltas():
    anchors, box, variance = [[0, 0, 4, 2]], [[2, 0, 4, 8]], [0.1, 0.1, 0.2, 0.2]
    deltas = boxes.encode_box_to_deltas(anchors, box, "xyxy", "xywh", variance=variance)
    assert_near(deltas, [[15, 5, np.log(4) * 5, 0]])
    levels = {3: anchors}, {3: deltas}
    assert_near(boxes.decode_deltas_to_boxes(*levels, "xyxy", "xywh", variance=variance)[3], box)


def test_mistakes_are_explained():
    with pytest.raises(ArgumentError, match="height and width"):
        boxes.convert_format([[0, 0, 1, 1]], "xyxy", "rel_xyxy")
    with pytest.raises(ShapeError, match="last axis of 4"):
        boxes.convert_format([[0, 0, 1]], "xyxy", "xywh")
