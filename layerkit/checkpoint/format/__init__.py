"""The checkpoint file's format, as docs/checkpoint-format.md specifies it."""
