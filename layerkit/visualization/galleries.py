"""Grids of images, drawn by matplotlib."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.optional import require
from layerkit.core.validation import is_channels_first, whole_number
from layerkit.visualization.drawing import as_bytes, draw_bounding_boxes, draw_segmentation_masks

_LAST = "channels_last"


def _grid(count: int, rows: int | None, columns: int | None) -> tuple[int, int]:
    rows = rows or math.ceil(count / columns if columns else math.sqrt(count))
    rows = whole_number("the number of rows", rows)
    return rows, whole_number("cols", columns or math.ceil(count / rows))


def plot_image_gallery(
    images: Any,
    y_true: Any = None,
    y_pred: Any = None,
    label_map: Mapping[int, str] | None = None,
    rows: int | None = None,
    cols: int | None = None,
    value_range: Any = (0, 255),
    scale: float = 2,
    path: Any = None,
    show: bool | None = None,
    transparent: bool = True,
    dpi: float = 60,
    legend_handles: Any = None,
    data_format: str | None = None,
) -> None:
    """Shows a batch of images in a grid, or saves that to a file.

    Args:
        images: A batch with 1, 3 or 4 channels.
        y_true: Each image's class, for its title.
        y_pred: Each image's predicted class, likewise.
        label_map: The name of each class. Titles need it.
        rows: The grid's rows. By default it is about square, and holds every image.
        cols: The grid's columns.
        value_range: The least and the greatest value that a pixel may have.
        scale: Each cell's side in inches.
        path: A file to save to, in place of showing.
        show: Whether to show it; by default, if there is no `path`. With neither, it stays
            matplotlib's current figure.
        transparent: Whether the file's background is.
        dpi: The file's dots per inch.
        legend_handles: matplotlib's handles for a legend below the grid.
        data_format: "channels_last" or "channels_first".

    Example:
        ```python
        import layerkit as keras

        images = keras.random.uniform((4, 16, 16, 3), 0, 255)
        keras.visualization.plot_image_gallery(images, path="gallery.png")
        ```
    """
    pyplot = require("matplotlib.pyplot", "a gallery")
    if path is not None and show:
        raise ArgumentError("give a path to save the gallery to, or show=True, but not both")
    given = {"Label": y_true, "Pred": y_pred}
    classes = {word: np.ravel(y).tolist() for word, y in given.items() if y is not None}
    if classes and label_map is None:
        raise ArgumentError("y_true and y_pred need a label_map, which names each class")
    names, pixels = label_map or {}, as_bytes(images, data_format, value_range)
    rows, cols = _grid(len(pixels), rows, cols)
    size = cols * scale, rows * scale
    figure, cells = pyplot.subplots(rows, cols, squeeze=False, figsize=size, layout="constrained")
    for cell in cells.flat:
        cell.axis("off")
    for i, (cell, image) in enumerate(zip(cells.flat, pixels)):
        cell.imshow(image)
        words = [
            f"{word}: {names.get(y[i], 'Unknown')}" for word, y in classes.items() if i < len(y)
        ]
        cell.set_title("  ".join(words), fontsize=8, parse_math=False)
    if legend_handles is not None:
        figure.legend(handles=legend_handles, loc="outside lower center", ncols=2)
    if path is None and show is False:
        return
    try:
        if path is None:
            pyplot.show()
        else:
            figure.savefig(path, transparent=transparent, dpi=dpi, bbox_inches="tight")
    finally:
        if path is not None or not pyplot.isinteractive():
            pyplot.close(figure)


def plot_bounding_box_gallery(
    images: Any,
    bounding_box_format: str,
    y_true: dict[str, Any] | None = None,
    y_pred: dict[str, Any] | None = None,
    value_range: Any = (0, 255),
    true_color: tuple[int, int, int] = (0, 188, 212),
    pred_color: tuple[int, int, int] = (255, 235, 59),
    line_thickness: int = 2,
    font_scale: float = 1.0,
    text_thickness: int | None = None,
    class_mapping: Mapping[int, str] | None = None,
    ground_truth_mapping: Mapping[int, str] | None = None,
    prediction_mapping: Mapping[int, str] | None = None,
    legend: bool = False,
    legend_handles: Any = None,
    rows: int | None = None,
    cols: int | None = None,
    data_format: str | None = None,
    **kwargs: Any,
) -> None:
    """Shows a batch of images in a grid, with their true and their predicted boxes.

    Args:
        images: A batch with 1, 3 or 4 channels.
        bounding_box_format: One of the formats of `utils.bounding_boxes.convert_format`.
        y_true: The true boxes, as a dict of "boxes" and "labels".
        y_pred: The predicted ones, which may also have "confidences".
        value_range: The least and the greatest value that a pixel may have.
        true_color: The red, green and blue of the true boxes.
        pred_color: Those of the predicted ones.
        line_thickness: In pixels.
        font_scale: The text's size, where 1 is 30 pixels.
        text_thickness: The strokes' weight. None means `line_thickness`.
        class_mapping: The name for each label.
        ground_truth_mapping: Names for the true boxes alone.
        prediction_mapping: Names for the predicted boxes alone.
        legend: Whether to add a legend of the two colours.
        legend_handles: matplotlib's handles for a legend of your own.
        rows: The grid's rows.
        cols: The grid's columns.
        data_format: "channels_last" or "channels_first".
        **kwargs: For `plot_image_gallery`, such as `path`.
    """
    patches = require("matplotlib.patches", "a gallery")
    if legend and legend_handles:
        raise ArgumentError("give legend=True or legend_handles, but not both")
    pixels = as_bytes(images, data_format, value_range)
    style = line_thickness, text_thickness, font_scale, _LAST
    handles = []
    for title, boxes, names, color in (
        ("Ground Truth", y_true, ground_truth_mapping or class_mapping, true_color),
        ("Prediction", y_pred, prediction_mapping or class_mapping, pred_color),
    ):
        if boxes is not None:
            pixels = draw_bounding_boxes(pixels, boxes, bounding_box_format, names, color, *style)
            handles.append(patches.Patch(color=np.divide(color, 255), label=title))
    kwargs |= {"rows": rows, "cols": cols, "legend_handles": handles if legend else legend_handles}
    plot_image_gallery(pixels, data_format=_LAST, **kwargs)


def plot_segmentation_mask_gallery(
    images: Any,
    num_classes: int,
    value_range: Any = (0, 255),
    y_true: Any = None,
    y_pred: Any = None,
    color_mapping: Any = None,
    blend: bool = True,
    alpha: float = 0.8,
    ignore_index: int = -1,
    data_format: str | None = None,
    **kwargs: Any,
) -> None:
    """Shows a row for each image: itself, then with its true mask, then with its predicted one.

    Args:
        images: A batch with 1, 3 or 4 channels.
        num_classes: The number of classes that are painted.
        value_range: The least and the greatest value that a pixel may have.
        y_true: A true class for each pixel, with one channel or none.
        y_pred: A predicted class for each pixel, likewise.
        color_mapping: The red, green and blue for each class, as a dict or a list.
        blend: False covers wholly, whatever `alpha` is.
        alpha: How much the paint covers, from 0 to 1.
        ignore_index: A class that is not painted.
        data_format: "channels_last" or "channels_first".
        **kwargs: For `plot_image_gallery`, such as `path`.
    """
    pixels = as_bytes(images, data_format, value_range)
    columns, style = [pixels], (num_classes, color_mapping, alpha, blend, ignore_index, _LAST)
    for masks in (ops.cast(y, "int32") for y in (y_true, y_pred) if y is not None):
        if masks.ndim == 4 and is_channels_first(data_format):
            masks = ops.moveaxis(masks, 1, -1)
        columns.append(draw_segmentation_masks(pixels, masks, *style))
    cells = np.stack(columns, 1).reshape(-1, *pixels.shape[1:])
    plot_image_gallery(cells, rows=len(pixels), cols=len(columns), data_format=_LAST, **kwargs)
