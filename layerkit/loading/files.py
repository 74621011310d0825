"""Loads models and their weights from any file that layerkit or Keras wrote."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from layerkit.checkpoint.collection import collector_paused
from layerkit.checkpoint.format import layout
from layerkit.checkpoint.format.manifest import Manifest, some_of
from layerkit.checkpoint.format.reading import SavedFile, open_if_ours
from layerkit.checkpoint.io import limits
from layerkit.checkpoint.io.source import Source, is_stream, open_source
from layerkit.checkpoint.restore import Restore
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError
from layerkit.core.serialization import UnknownObjectError, custom_object_scope, deserialize
from layerkit.core.variable import variable_allowance
from layerkit.layers import Layer
from layerkit.loading import keras_import

__all__ = ["load_model"]

Part = str | Sequence[str | int] | None


@contextlib.contextmanager
def open_any(filepath: Any) -> Iterator[SavedFile | Source | str]:
    """Gives a SavedFile if layerkit wrote it, and otherwise what the readers for Keras take."""
    if not is_stream(filepath, "read"):
        path = os.fsdecode(filepath)
        if path.endswith(".weights.json"):
            yield path
            return
        if os.path.isfile(weights := os.path.join(path, layout.WEIGHTS_MEMBER)):
            with open_source(weights) as source, open_if_ours(source) as saved:
                yield saved or path
            return
    with open_source(filepath) as source, open_if_ours(source) as saved:
        yield saved or source


def load_model(
    filepath: Any,
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
    *,
    part: Part = None,
) -> Any:
    """Rebuilds a model from a file of layerkit's or of Keras's, which is told by its content.

    Args:
        filepath: A path or a binary file object.
        custom_objects: Your own classes and functions by name, and lambdas by their layers' names.
        compile: Whether the settings of `compile` and the optimizer's state come along.
        safe_mode: Accepted for Keras scripts. No code in a file is ever run.
        part: The path of a model within a file of layerkit's, such as "gan/generator".
    """
    if not isinstance(custom_objects, Mapping | None):
        raise ArgumentError(f"custom_objects must be a dict by name, got {custom_objects!r:.80}")
    with collector_paused(), open_any(filepath) as saved, custom_object_scope(custom_objects):
        if not isinstance(saved, SavedFile):
            _refuse_part(part, saved)
            return keras_import.load_model(saved, compile)
        root = saved.manifest.find(part)
        model = _rebuild(saved.manifest, root, compile)
        Restore(saved.manifest, filepath, root, into_model=True, rebuilt=True).start(saved, model)
    return model


def load_weights(
    model: Any,
    filepath: Any,
    skip_mismatch: bool = False,
    *,
    by_name: bool = False,
    part: Part = None,
) -> None:
    """Loads weights, and the state of a like optimizer. If it fails, nothing has changed.

    Args:
        filepath: A path or a binary file object, of weights or of a whole model.
        skip_mismatch: Whether what does not fit is left alone, with a warning.
        by_name: Whether each of the model's layers takes the weights of the saved one of its name.
        part: The path within a file of layerkit's that stands for the model.
    """
    if not isinstance(model, Layer):
        raise ArgumentError(f"expected a model, got {model!r:.80}. Checkpoint loads other objects.")
    with collector_paused(), open_any(filepath) as saved:
        if not isinstance(saved, SavedFile):
            _refuse_part(part, saved)
            keras_import.load_weights(model, saved, skip_mismatch, by_name)
            return
        manifest, root = saved.manifest, saved.manifest.find(part)
        restore = Restore(manifest, filepath, root, skip_mismatch=skip_mismatch, into_model=True)
        if by_name:
            restore.start_each(saved, _namesakes(model, manifest, root))
        else:
            restore.start(saved, model)


def _refuse_part(part: Part, source: Source | str) -> None:
    if part is not None:
        name = source if isinstance(source, str) else source.name
        raise CheckpointError(
            f"`part` is for files that layerkit wrote, and {name} is not one. Load all of it and "
            "use get_layer, or run `layerkit convert` on it first."
        )


def _namesakes(model: Any, manifest: Manifest, root: int) -> list[tuple[Any, int]]:
    saved: dict[Any, int] = {}
    for number, _, _ in list(manifest.tree(root))[1:]:
        saved.setdefault(manifest.nodes[number].get("name"), number)
    pairs = [(layer, saved[layer.name]) for layer in model.layers if layer.name in saved]
    if not pairs:
        raise CheckpointError(
            f"no layer of {model.name!r} has a namesake in {manifest.name}, whose layers are "
            f"{some_of(filter(None, saved))}"
        )
    return pairs


def _rebuild(manifest: Manifest, root: int, compile: bool) -> Any:
    node, name = manifest.nodes[root], manifest.name
    if "config" not in node:
        raise CheckpointError(_why_no_model(manifest, root))
    entry = {
        key: item for key, item in node["config"].items() if compile or key != "compile_config"
    }
    limits.check_repeats(entry, name)
    try:
        with variable_allowance(limits.most_expanded_bytes(manifest.total_bytes)):
            model = deserialize(entry, "models")
    except UnknownObjectError as error:
        raise limits.UnsuppliedError(f"cannot load {name}: {error}") from None
    except Warning:  # which the caller has made an error
        raise
    except Exception as error:  # a config is only data, so whatever it leads to is the file's fault
        cause = str(error) if isinstance(error, LayerkitError) else f"{error!r:.300}"
        raise CheckpointError(f"cannot rebuild the model in {name}: {cause}") from error
    if not isinstance(model, Layer):
        raise CheckpointError(f"the config in {name} is not that of a model")
    return model


def _why_no_model(manifest: Manifest, root: int) -> str:
    node, paths = manifest.nodes[root], manifest.paths(0)
    if "no_config" in node:
        return (
            f"{manifest.name} has this model's weights but not its config ({node['no_config']}). "
            "Build the model, and call its load_weights."
        )
    where = repr(paths[root]) if root else "the root"
    models = [repr(path) for number, path in paths.items() if "config" in manifest.nodes[number]]
    way_out = f"Pass part= one of {some_of(models)}" if models else "Restore it with a Checkpoint"
    kind = node.get("class", node["kind"])
    return f"{where} of {manifest.name} is a {kind}, not a model. {way_out}."
