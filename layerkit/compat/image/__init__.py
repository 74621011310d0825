"""Keras 2's ImageDataGenerator. `layerkit.preprocessing.image` exports it."""
