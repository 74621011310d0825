"""`tf.Module`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.naming import scoped_name, snake_case
from layerkit.core.pickling import PREFIX
from layerkit.core.protocols import is_layer, is_metric, is_optimizer
from layerkit.core.trackable import CONTAINERS, Edges, Trackable, edges_of, remembered, walk
from layerkit.core.tree import sorted_keys
from layerkit.core.variable import Variable
from layerkit.tf import scopes


class Module(Trackable):
    """A named holder of variables, layers and other modules, which checkpoints can save.

    Args:
        name: An identifier. By default the class's name in snake case.
    """

    _lk_name = _lk_scope = ""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not (isinstance(name, str) and name.isidentifier()):
            raise ArgumentError(f"a module's name must be a Python identifier, got {name!r:.60}")
        self._lk_name = name or ""
        self._lk_scope = scoped_name(f"{self.name}/")

    @property
    def name(self) -> str:
        """The name that it was given."""
        return self._lk_name or snake_case(type(self).__name__)

    @property
    def name_scope(self) -> scopes.name_scope:
        """A scope of this module's name, within those in which it was made."""
        return scopes.name_scope(self._lk_scope or f"{self.name}/")

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a `method` so that it runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Its own variables by their attributes' names, and then each submodule's."""
        return remembered(self, _variables)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return remembered(self, _trainable_variables)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """The rest of `variables`."""
        trainable = set(map(id, self.trainable_variables))
        return tuple(each for each in self.variables if id(each) not in trainable)

    @property
    def submodules(self) -> tuple[Any, ...]:
        """The modules and layers that it holds, at any depth."""
        return remembered(self, _submodules)


def _sorted_edges(node: Any) -> Edges:
    if isinstance(node, dict):
        return [(key, node[key]) for key in sorted_keys(node)]
    if not isinstance(node, Trackable):
        return edges_of(node)
    if is_layer(node) or is_optimizer(node) or is_metric(node):
        return enumerate(node.variables)  # type: ignore[union-attr]
    return sorted((edge for edge in edges_of(node) if not edge[0].startswith(PREFIX)), key=_name)


def _name(edge: tuple[str, Any]) -> str:
    return edge[0]


def _parts(holder: Trackable, seen: set[int]) -> Iterator[Trackable]:
    """What the holder has through containers alone, and then what each of those has."""
    nodes = walk(holder, lambda node: isinstance(node, CONTAINERS), edges=_sorted_edges)
    own = [node for node, _, _ in nodes if isinstance(node, Trackable) and id(node) not in seen]
    seen.update(map(id, own))
    yield from own
    for part in own:
        yield from _parts(part, seen)


def _variables(module: Module) -> tuple[Variable, ...]:
    return tuple(x for x in _parts(module, {id(module)}) if isinstance(x, Variable))


def _trainable_variables(module: Module) -> tuple[Variable, ...]:
    layers = filter(is_layer, _parts(module, {id(module)}))
    frozen = {id(weight) for layer in layers for weight in layer.non_trainable_weights}
    return tuple(x for x in _variables(module) if x.trainable and id(x) not in frozen)


def _submodules(module: Module) -> tuple[Any, ...]:
    return tuple(x for x in _parts(module, {id(module)}) if isinstance(x, Module) or is_layer(x))
