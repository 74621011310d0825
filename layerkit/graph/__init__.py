"""Graphs: eager code recorded once, then run as one C program."""

from layerkit.graph.compiled_function import function
from layerkit.graph.host import py_function
from layerkit.graph.profiler import profile

__all__ = ["function", "profile", "py_function"]
