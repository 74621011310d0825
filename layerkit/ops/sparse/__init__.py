"""Sparse and ragged tensors."""

from layerkit.core.pickling import note_moved_names

note_moved_names(__name__, "SparseTensor")
