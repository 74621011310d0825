"""Bounding boxes. `layerkit.utils.bounding_boxes` exports these functions."""
