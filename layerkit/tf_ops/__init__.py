"""Pure functions with TensorFlow's signatures. `layerkit.tf` gives them their public names."""
