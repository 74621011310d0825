"""Rules that fuse neighbouring nodes, one family a file. See `editor.rewrite`."""

from layerkit.graph.rewrites import normalization, products  # noqa: F401
