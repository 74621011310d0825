"""Layers that resize, adjust and augment images, with their labels, boxes and masks."""
