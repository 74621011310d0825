"""Nests of lists, tuples and dicts."""

from collections import namedtuple

import pytest

from layerkit.core import tree
from layerkit.errors import ArgumentError

Pair = namedtuple("Pair", "left right")
NEST = {"b": [1, (2, None)], "a": Pair(3, {"z": 4, "y": []})}


def test_leaves_come_in_the_order_of_insertion_or_of_keys():
    assert tree.flatten(NEST) == [1, 2, None, 3, 4]
    assert tree.sorted_leaves(NEST) == [3, 4, 1, 2, None]
    assert tree.flatten("text") == tree.sorted_leaves("text") == ["text"]
    assert tree.sorted_keys({"a": 0, 2: 0, 10: 0}) == [10, 2, "a"]


def test_packing_undoes_flattening_and_keeps_the_types():
    packed = tree.pack_like(NEST, tree.flatten(NEST))
    assert packed == NEST
    assert type(packed["a"]) is Pair


def test_paths_lead_to_their_leaves():
    paths = [("b", 0), ("b", 1, 0), ("b", 1, 1), ("a", 0), ("a", 1, "z")]
    assert tree.flatten_with_paths(NEST) == list(zip(paths, tree.flatten(NEST)))
    depths = tree.map_with_paths(lambda path, _: len(path), NEST)
    assert depths == {"b": [2, (3, 3)], "a": Pair(2, {"z": 3, "y": []})}


def test_is_leaf_keeps_a_part_whole():
    def is_shape(value):
        return isinstance(value, tuple)

    shapes = [(2, 3), {"x": ()}]
    assert tree.flatten(shapes, is_shape) == [(2, 3), ()]
    assert tree.flatten_with_paths(shapes, is_shape) == [((0,), (2, 3)), ((1, "x"), ())]
    assert tree.map_nest(len, shapes, is_leaf=is_shape) == [2, {"x": 0}]
    assert tree.map_nest(max, shapes, [(4,), {"x": (1,)}], is_leaf=is_shape) == [(4,), {"x": (1,)}]


def test_sequences_are_converted():
    lists = {"b": [1, [2, None]], "a": [3, {"z": 4, "y": []}]}
    assert tree.convert_sequences(NEST, list) == lists
    assert tree.convert_sequences([[1], [[2]]], tuple, lambda part: part == [2]) == ((1,), ([2],))


def test_several_nests_are_matched_by_key_down_to_the_leaves_of_the_first():
    result = tree.map_nest(lambda n, x: n * x, {"a": 2, "b": (1,)}, {"b": [[7]], "a": "x"})
    assert result == {"a": "xx", "b": ([7],)}


@pytest.mark.parametrize("other", [[1], {"a": 1, "b": 2}, 1])
def test_nests_that_differ_are_refused(other):
    with pytest.raises(ArgumentError, match="expected a list of 2, got a"):
        tree.map_nest(max, [1, 2], other)
