"""The functions of `tf.strings`."""
