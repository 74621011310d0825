"""String tensors."""
