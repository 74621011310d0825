"""Graphs: eager code recorded once, then run as one C program."""

from layerkit.graph.function import function
from layerkit.graph.profiler import profile
from layerkit.graph.py_function import py_function

__all__ = ["function", "profile", "py_function"]
