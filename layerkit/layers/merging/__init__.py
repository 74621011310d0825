"""Layers that merge several inputs."""

__all__: list[str] = []
