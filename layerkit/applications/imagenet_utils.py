"""Preparing images for the models that were trained on ImageNet, and reading their results."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from layerkit.applications import pixels
from layerkit.applications.architecture import IMAGENET_CLASSES
from layerkit.applications.published import CLASS_INDEX
from layerkit.core.errors import ShapeError
from layerkit.core.exports import export as _export
from layerkit.core.validation import one_of, whole_number

__all__ = ["decode_predictions", "preprocess_input"]

_MODES = {
    "caffe": pixels.center_as_bgr,
    "tf": pixels.scale_to_signed_unit,
    "torch": pixels.standardize_rgb,
}


def preprocess_input(x: Any, data_format: str | None = None, mode: str = "caffe") -> Any:
    """Scales pixels in one of the three ways that pretrained models expect.

    Args:
        x: An RGB image or a batch of them, from 0 to 255.
        data_format: "channels_last" or "channels_first". By default the global setting.
        mode: "caffe" gives BGR less ImageNet's mean, "tf" gives values from -1 to 1, and "torch"
            standardizes each channel by ImageNet's statistics.

    Returns:
        New floats of the same shape: an array for an array, and otherwise a tensor.

    Example:
        ```python
        import numpy as np

        import layerkit as keras

        white = np.full((1, 8, 8, 3), 255, "uint8")
        assert keras.applications.imagenet_utils.preprocess_input(white, mode="tf").max() == 1
        ```
    """
    return _MODES[one_of("mode", mode, _MODES)](x, data_format)


def decode_predictions(preds: Any, top: int = 5) -> list[list[tuple[str, str, Any]]]:
    """Names the likeliest classes of ImageNet. The list of names is downloaded once.

    Args:
        preds: Scores of shape (batch, 1000).
        top: How many classes to give for each image.

    Returns:
        For each image a list of (WordNet id, name, score), with the highest score first.
    """
    scores, top = np.asarray(preds), whole_number("top", top)
    if scores.shape[1:] != (IMAGENET_CLASSES,):
        raise ShapeError(
            f"expected scores of shape (batch, {IMAGENET_CLASSES}), from a model with ImageNet's "
            f"classifier; got shape {scores.shape}"
        )
    names = json.loads(Path(CLASS_INDEX.fetch()).read_bytes())
    return [
        [(*names[str(index)], row[index]) for index in row.argsort(kind="stable")[::-1][:top]]
        for row in scores
    ]


_export(__name__)
