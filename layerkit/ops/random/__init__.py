"""Random ops and their seeds. `layerkit.random` exports them."""
