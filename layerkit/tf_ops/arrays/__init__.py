"""The functions at the top of `tf` that make, reshape, join and index tensors."""
