"""Matching a DataFrame's columns with a model by their names."""

from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.trackable import find_all
from layerkit.core.tree import flatten
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.layer import network_of


def is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def is_frame(value: Any) -> bool:
    return is_pandas(value) and value.ndim == 2


def split_among_inputs(model: BaseLayer, frame: Any) -> Any:
    """A column for each of a model's named inputs, if it has them; or else the frame."""
    if (network := network_of(model)) is not None:
        return columns_for(network.inputs, frame)
    reads_columns = any(layer._lk_reads_columns for layer in find_all(model, BaseLayer))
    return dict(frame.items()) if reads_columns else frame


def columns_for(inputs: Any, frame: Any) -> Any:
    """The columns that these symbolic inputs name, nested as they are. A lone one may take all."""
    is_dict, leaves = isinstance(inputs, dict), [x for x in flatten(inputs) if x is not None]
    names = list(inputs) if is_dict else [x.name for x in leaves]
    missing = [name for name in names if name not in frame.columns]
    if len(names) == 1 and (missing or leaves[0].shape[1:] not in ((), (1,))):
        return frame
    if missing:
        raise ArgumentError(
            f"the model has the inputs {names}, but the DataFrame has no columns {missing}. Pass "
            "a dict or a list, with the columns for each input."
        )
    columns = {name: frame[name] for name in names}
    return columns if is_dict else [*columns.values()] if len(names) > 1 else frame[names]


def split_among_outputs(model: Any, frame: Any) -> Any:
    """A column of targets for each of several outputs, if the frame has all their names."""
    network = network_of(model)
    if network is None or len(flatten(network.outputs)) < 2:
        return frame
    names = list(network.outputs if isinstance(network.outputs, dict) else model.output_names)
    return {name: frame[name] for name in names} if set(names) <= set(frame.columns) else frame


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
