"""The basic layers."""

__all__: list[str] = []
