import collections
import types

import pytest

import layerkit as lk
from layerkit import errors
from layerkit.core.trackable import Contents, remembered, walk


class Box(lk.Trackable):
    _lk_untracked = frozenset({"ignored"})

    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


def names_in(root):
    return [node.name for node, _, _ in walk(root) if isinstance(node, lk.Variable)]


def named(name):
    return lk.Variable(0.0, name=name)


def test_the_walk_finds_each_variable_once_in_order_through_containers_and_cycles():
    a, b, c = map(named, "abc")
    root = Box(
        first=[{"key": (a,)}, Box(inner=collections.deque([b, a]))], last=c, ignored=named("d")
    )
    root.first[1].parent = root
    root.first.append(root.first)
    assert names_in(root) == ["a", "b", "c"]


def test_the_walk_does_not_recurse():
    root = named("deep")
    for _ in range(2000):
        root = Box(child=[root])
    assert names_in(root) == ["deep"]


def test_answers_are_kept_until_something_reachable_changes():
    root = Box(child=Box(rate=0.5), items=[named("a")], table={})
    answer = remembered(root, names_in)
    root.child.rate, root.ignored = 1 / 2, Box(elsewhere=1)
    assert remembered(root, names_in) is answer
    for change, expected in [
        (lambda: setattr(root.child, "weight", named("b")), "ba"),
        (lambda: root.items.__setitem__(0, named("c")), "bc"),
        (lambda: root.table.update(key=named("d")), "bcd"),
        (lambda: delattr(root, "child"), "cd"),
    ]:
        change()
        assert remembered(root, names_in) == list(expected)


@pytest.mark.parametrize("holder", [lambda v: {v}, lambda v: types.SimpleNamespace(inner=[v])])
def test_a_variable_that_the_walk_would_miss_is_an_error(holder):
    variable = named("a")
    with pytest.raises(errors.UnsupportedError, match=r"'hidden' in a Box .* neither trained"):
        remembered(Box(hidden=holder(variable)), names_in)
    assert remembered(Box(hidden=holder(variable), shown=variable), names_in) == ["a"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda first, second: first.reverse(),
        lambda first, second: second.update(key=object()),
        lambda first, second: first.append(second.pop("key")),  # the same items in the same order
    ],
)
def test_an_edit_that_keeps_the_number_of_items_is_noticed(edit):
    containers = [[object(), object()], {"key": object()}]
    contents = Contents(containers)
    assert contents.unchanged()
    edit(*containers)
    assert not contents.unchanged()


class ListsItsValues(dict):
    def values(self):
        return list(super().values())


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        (ListsItsValues, lambda table: table.update(c=object())),
        (collections.OrderedDict, lambda table: table.move_to_end("a")),
    ],
)
def test_an_edit_to_another_kind_of_dict_is_noticed(kind, edit):
    table = kind(a=object(), b=object())
    contents = Contents([table])
    edit(table)
    assert not contents.unchanged()
