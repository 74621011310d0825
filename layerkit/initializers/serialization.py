"""Initializers to and from names and configs."""

from layerkit.core.family import family_functions

ALIASES = {"normal": "RandomNormal", "uniform": "RandomUniform", "one": "Ones", "zero": "Zeros"}

get, serialize, deserialize = family_functions("initializers")
