"""The formats of `tf.io`, from bytes and to bytes. Nothing here opens a file."""
