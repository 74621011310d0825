"""The functions of `tf.math` and `tf.bitwise`."""
