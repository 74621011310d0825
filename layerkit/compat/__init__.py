"""Runs programs that were written for TensorFlow or Keras, unchanged."""
