"""Dropout, noise and penalties."""

__all__: list[str] = []
