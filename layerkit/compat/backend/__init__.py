"""Keras 2's `backend` functions. `layerkit.backend` exports them."""
