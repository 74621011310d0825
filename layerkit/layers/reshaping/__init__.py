"""Layers that rearrange, pad, crop or repeat values."""
