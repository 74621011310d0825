"""Cross-entropies."""

__all__: list[str] = []
