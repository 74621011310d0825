"""Reads the files of Keras 2 and 3 as plain configs and arrays."""

from layerkit.saving.keras_files.files import KerasFile, open_keras_file

__all__ = ["KerasFile", "open_keras_file"]
