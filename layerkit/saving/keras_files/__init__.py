"""Reads the files of Keras 2 and 3 as plain configs and arrays."""
