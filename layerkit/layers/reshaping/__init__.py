"""Layers that rearrange their input."""

__all__: list[str] = []
