"""Tensors, variables, dispatch and the tape. Private: `layerkit` exports what is public."""
