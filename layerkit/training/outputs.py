"""Matches targets, weights, losses and metrics to a model's outputs."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.pickling import Picklable
from layerkit.core.tensor import Tensor
from layerkit.core.tree import children, describe, flatten, is_nest, pack_like, sorted_keys

Path = tuple[Any, ...]


def _leaves(nest: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if not is_nest(nest):
        yield path, nest
    else:
        for key, child in children(nest):
            yield from _leaves(child, (*path, key))


class Joint(Picklable):
    """A user's loss that is given all the outputs below `path` at once, nested as they are."""

    def __init__(self, loss: Any, path: Path) -> None:
        self.loss, self.path = loss, path


class Outputs:
    """One batch's outputs, flat. Their names are worked out only if something is given by name.

    Attributes:
        nest: The outputs as the model gave them.
        tensors: The outputs, with a dict's in the order of its sorted keys.
    """

    def __init__(self, nest: Any, layer_names: Callable[[], Sequence[str] | None]) -> None:
        self.nest, self._layer_names = nest, layer_names
        self._is_single = nest is not None and not is_nest(nest)
        self.tensors = [nest] if self._is_single else [tensor for _, tensor, _ in self._found]
        self._ragged: dict[int, Any] = {}  # by place, those that `tensors` has padded and masked
        for place, tensor in enumerate(self.tensors):
            if type(tensor) is not Tensor and rules_for(tensor) is not None and _is_ragged(tensor):
                self._ragged[place], self.tensors[place] = tensor, tensor.to_padded()

    @functools.cached_property
    def _found(self) -> list[tuple[Path, Any, str]]:
        """Each output's path, tensor and layer's name."""
        leaves, layer_names = list(_leaves(self.nest)), self._layer_names()
        if layer_names is None or len(layer_names) != len(leaves):
            layer_names = [""] * len(leaves)
        found = [(*leaf, name) for leaf, name in zip(leaves, layer_names) if leaf[1] is not None]
        return sorted(found, key=lambda entry: [(type(key).__name__, key) for key in entry[0]])

    @functools.cached_property
    def _paths(self) -> list[Path]:
        return [path for path, _, _ in self._found]

    @functools.cached_property
    def names(self) -> list[str | None]:
        """Each one's key, or else its layer's name, or else None."""
        return [
            "_".join(map(str, path)) if any(type(key) is str for key in path) else name or None
            for path, _, name in self._found
        ]

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        places = {name: place for place, (_, _, name) in enumerate(self._found) if name}
        return places | {name: place for place, name in enumerate(self.names) if name}

    def pack(self, values: Sequence[Any]) -> Any:
        """One value for each output, in the outputs' structure."""
        by_path = dict(zip(self._paths, values))
        return pack_like(self.nest, [by_path.get(path) for path, _ in _leaves(self.nest)])

    def targets(self, y: Any, losses: Any = None) -> list[Any]:
        """Each output's target, or None. The only output takes a whole nest, for a custom loss."""
        targets = self._targets_as_given(y, losses)
        for place, rows in self._ragged.items():
            if _is_ragged(target := targets[place]):
                if target.row_lengths().tolist() != rows.row_lengths().tolist():
                    raise ShapeError("the rows of a ragged target must be as long as the output's")
                targets[place] = target.to_tensor()
        return targets

    def _targets_as_given(self, y: Any, losses: Any) -> list[Any]:
        if len(self.tensors) > 1 and (found := self.for_those_with_losses(y, losses)):
            return found
        if len(self.tensors) == 1 and is_nest(y):
            leaves = flatten(y)
            if len(leaves) > 1 and not (isinstance(y, dict) and y.keys() & self._places.keys()):
                return [y]
        return self.spread(y, "y", shared=y is None)

    def for_those_with_losses(self, given: Any, losses: Any) -> list[Any] | None:
        """What each output gets, if `given` lists something only for those that have a loss."""
        if given is None or isinstance(given, dict) or not is_nest(losses):
            return None
        items = list(given) if is_nest(given) else [given]
        if len(items) >= len(self.tensors) or any(map(is_nest, items)):
            return None
        wanted = [loss is not None for loss in self.spread(losses, "loss")]
        if sum(wanted) != len(items):
            return None
        return [items.pop(0) if is_wanted else None for is_wanted in wanted]

    def spread(
        self,
        given: Any,
        what: str,
        shared: bool = True,
        several: bool = False,
    ) -> list[Any]:
        """What `given` holds for each output, or None.

        With `shared`, one value may serve many outputs. With `several`, an output may take a nest.
        """
        if self._is_single and not is_nest(given):
            return [given]
        found: list[Any] = [None] * len(self.tensors)
        if isinstance(given, dict) and given.keys() <= self._places.keys():
            for name, value in given.items():
                if not several and isinstance(value, list) and len(value) == 1:
                    value = value[0]
                found[self._places[name]] = value
            return found
        if several and len(found) == 1 and not isinstance(given, dict):
            return [given]
        waiting: list[tuple[Path, Any, Any]] = [((), self.nest, given)]
        while waiting:
            path, outputs, value = waiting.pop()
            places = [i for i, other in enumerate(self._paths) if other[: len(path)] == path]
            if not is_nest(value) or (
                several and not is_nest(outputs) and not self._is_by_name(value)
            ):
                if len(places) > 1 and not shared and value is not None:
                    raise self._mismatch(what, outputs, value)
                for place in places:
                    found[place] = value
            elif is_nest(outputs):
                pairs = self._pairs(what, outputs, value)
                waiting += [((*path, key), outputs[key], item) for key, item in pairs]
            elif len(value) == 1 and not self._is_by_name(value):
                waiting.append((path, outputs, children(value)[0][1]))
            else:
                raise self._mismatch(what, outputs, value)
        return found

    def _is_by_name(self, value: Any) -> bool:
        return isinstance(value, dict) and bool(self._places)

    def _pairs(self, what: str, outputs: Any, value: Any) -> list[tuple[Any, Any]]:
        if isinstance(value, dict):
            if isinstance(outputs, dict) and value.keys() <= outputs.keys():
                return list(value.items())
        elif len(value) == len(outputs):
            return list(zip(sorted_keys(outputs), value))
        raise self._mismatch(what, outputs, value)

    def _mismatch(self, what: str, outputs: Any, value: Any) -> ArgumentError:
        known = list(outputs) if isinstance(outputs, dict) else list(filter(None, self.names))
        if isinstance(value, dict):
            unknown = [key for key in value if key not in known and key not in self._places]
            choices = f"The outputs are {known}." if known else "They have no names: use a list."
            return ArgumentError(
                f"{what} has the keys {unknown or list(value)}, which match no output. {choices}"
            )
        by_name = f", or a dict with keys from {known}" if known else ""
        return ArgumentError(
            f"the model's output is {describe(outputs)}, but {what} is {describe(value)}. Give "
            f"one entry for each output{by_name}."
        )


def _is_ragged(value: Any) -> bool:
    from layerkit.ops.sparse.ragged_tensor import RaggedTensor

    return isinstance(value, RaggedTensor)
