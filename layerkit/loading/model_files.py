"""Builds models from any file that layerkit or Keras wrote, and from JSON."""

from collections.abc import Mapping
from typing import Any

from layerkit.checkpoint.format.manifest import Manifest, some_of
from layerkit.checkpoint.format.reading import SavedFile
from layerkit.checkpoint.io import limits
from layerkit.checkpoint.restore import Restore
from layerkit.checkpoint.tying import tie_weights
from layerkit.core.context import context
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError
from layerkit.core.garbage_collector import collector_paused
from layerkit.core.serialization import (
    UnknownObjectError,
    custom_object_scope,
    deserialize,
    values_follow,
)
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.variable import variable_allowance
from layerkit.layers.base.layer import Layer
from layerkit.loading import keras_models
from layerkit.loading.lora import enable_saved_lora
from layerkit.models.model import Model
from layerkit.saving.weights_files import Part, open_any, refuse_part


@with_short_traceback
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

    Example:
        ```python
        import layerkit as keras

        model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
        model.save("model.keras")
        twin = keras.models.load_model("model.keras")
        assert twin.count_params() == 5
        ```
    """
    if not isinstance(custom_objects, Mapping | None):
        raise ArgumentError(f"custom_objects must be a dict by name, got {custom_objects!r:.80}")
    with collector_paused(), open_any(filepath) as saved, custom_object_scope(custom_objects):
        if not isinstance(saved, SavedFile):
            refuse_part(part, saved)
            return keras_models.load_keras_model(saved, compile)
        root = saved.manifest.find(part)
        restore = Restore(saved.manifest, filepath, root, into_model=True, rebuilt=True)
        restore.start(saved, model := _rebuild(restore, compile))
    return model


def model_from_json(json_string: str, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """A model with new weights, from a description in JSON.

    Args:
        json_string: What `Model.to_json` gave, here or in Keras 2 or 3.
        custom_objects: Your own classes and functions, by name.
    """
    try:
        entry = limits.parse_json(json_string, "the JSON")
    except limits.DamagedFileError as error:
        raise ArgumentError(f"expected the JSON that Model.to_json gives: {error}") from None
    limits.check_repeats(entry, "the JSON")
    with custom_object_scope(custom_objects):
        is_old = isinstance(entry, dict) and "keras_version" in entry
        model = keras_models.model_from_keras_2(entry) if is_old else deserialize(entry, "models")
    if not isinstance(model, Model):
        raise ArgumentError(f"expected the JSON of a model, got {json_string!r:.80}")
    return model


def _rebuild(restore: Restore, compile: bool) -> Any:
    manifest, root = restore.manifest, restore.root
    node, name = manifest.nodes[root], manifest.name
    if "config" not in node:
        raise CheckpointError(_why_no_model(manifest, root))
    entry = dict(node["config"])
    settings = entry.pop("compile_config", None)
    limits.check_repeats([entry, settings if compile else None], name)
    try:
        with variable_allowance(limits.most_expanded_bytes(manifest.total_bytes)):
            context.most_bytes = max(context.most_bytes or 0, limits.MOST_TENSOR_BYTES)
            with values_follow():
                model = deserialize(entry, "layers")
            if isinstance(model, Layer):
                enable_saved_lora(restore, model)
                tie_weights(restore, model)  # before the optimizer makes a slot for each
            if compile and settings and hasattr(model, "compile_from_config"):
                model.compile_from_config(settings)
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
