"""Constraints to and from names and configs."""

from layerkit.core.family import family_functions

get, serialize, deserialize = family_functions("constraints")
