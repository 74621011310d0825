"""Pictures of images with their boxes and masks. Boxes need Pillow, and galleries matplotlib."""

from layerkit.core.exports import export as _export
from layerkit.visualization.drawing import (
    draw_bounding_boxes as draw_bounding_boxes,
    draw_segmentation_masks as draw_segmentation_masks,
)
from layerkit.visualization.galleries import (
    plot_bounding_box_gallery as plot_bounding_box_gallery,
    plot_image_gallery as plot_image_gallery,
    plot_segmentation_mask_gallery as plot_segmentation_mask_gallery,
)

_export(__name__)
