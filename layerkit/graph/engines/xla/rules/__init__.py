"""The lowering rule of each primitive, one family a file."""
