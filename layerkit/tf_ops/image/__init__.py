"""The functions of `tf.image` that compute on pixels and boxes."""
