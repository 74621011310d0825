"""Matching a DataFrame's columns with a model by their names."""

from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.tree import flatten


def is_frame(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 2


def split_among_inputs(model: Any, frame: Any) -> Any:
    """A column for each of a model's named inputs, if it has them; or else the frame."""
    network = getattr(model, "_lk_network", None)
    inputs: Any = None if network is None else network.inputs
    is_dict = isinstance(inputs, dict)
    names = list(inputs) if is_dict else [x.name for x in flatten(inputs) if x is not None]
    if not (is_dict or len(names) > 1):
        return frame
    if missing := [name for name in names if name not in frame.columns]:
        if len(names) == 1:
            return frame
        raise ArgumentError(
            f"the model has the inputs {names}, but the DataFrame has no columns {missing}. Pass "
            "a dict or a list, with the columns for each input."
        )
    return {name: frame[name] for name in names} if is_dict else [frame[name] for name in names]


def names_in(given: Any, what: str) -> dict[str, list[Any]]:
    """The names of each frame's columns in a nest, by its place, such as "x[0]"."""
    if is_frame(given):
        names = given.columns.tolist()
        is_plain = set(map(type, names)) <= {str, int} and len(set(names)) == len(names)
        return {what: names} if is_plain else {}
    if not isinstance(given, dict | list | tuple) or len(given) > 1000:  # a long list holds rows
        return {}
    items = given.items() if isinstance(given, dict) else enumerate(given)
    return {k: x for key, item in items for k, x in names_in(item, f"{what}[{key!r}]").items()}


def in_trained_order(frame: Any, trained: list[Any] | None, what: str) -> Any:
    """Columns that were renamed go by their places, as an array's do."""
    names = frame.columns.tolist()
    if trained is None or names == trained or len(names) != len(trained):
        return frame
    if set(names) == set(trained):
        return frame[trained]
    known = set(trained)
    for name, expected in zip(names, trained):
        if name != expected and isinstance(name, str) and name in known:
            raise ArgumentError(
                f"{what} has the column {name!r} where the model was trained on {expected!r}. Pass "
                "the columns of training, or to go by their places, frame.to_numpy()."
            )
    return frame
