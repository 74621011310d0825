"""The blocks that the transformers share."""
