"""The functions of `tf.signal`."""
