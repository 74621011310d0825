"""Loads weights into a model, from any file that layerkit or Keras wrote."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from layerkit.checkpoint.format import layout
from layerkit.checkpoint.format.manifest import Manifest, some_of
from layerkit.checkpoint.format.reading import SavedFile, open_if_ours
from layerkit.checkpoint.io.source import Source, is_stream, open_source
from layerkit.checkpoint.restore import Restore
from layerkit.checkpoint.status import RestoreStatus
from layerkit.core.errors import ArgumentError, CheckpointError
from layerkit.core.garbage_collector import collector_paused
from layerkit.layers.base.layer import Layer
from layerkit.saving.keras_files.weights import load_keras_weights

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


def load_weights(
    model: Layer,
    filepath: Any,
    skip_mismatch: bool = False,
    *,
    by_name: bool = False,
    part: Part = None,
) -> RestoreStatus | None:
    """Loads weights, and the state of a like optimizer. If it fails, nothing has changed.

    Args:
        model: A model, or any layer.
        filepath: A path or a binary file object, of weights or of a whole model.
        skip_mismatch: Whether what does not fit is left alone, with a warning.
        by_name: Whether each of the model's layers takes the weights of the saved one of its name.
        part: The path within a file of layerkit's that stands for the model.

    Returns:
        As in Keras 2, a status for a file with a name such as "cp.ckpt", and otherwise None.
    """
    if not isinstance(model, Layer):
        raise ArgumentError(f"expected a model, got {model!r:.80}. Checkpoint loads other objects.")
    with collector_paused(), open_any(filepath) as saved:
        if not isinstance(saved, SavedFile):
            refuse_part(part, saved)
            load_keras_weights(model, saved, skip_mismatch, by_name)
            return None
        manifest, root = saved.manifest, saved.manifest.find(part)
        restore = Restore(manifest, filepath, root, skip_mismatch=skip_mismatch, into_model=True)
        if by_name:
            restore.start_each(saved, _pairs_by_name(model, manifest, root))
        else:
            restore.start(saved, model)
    if is_stream(filepath, "read") or os.fsdecode(filepath).endswith((".h5", ".hdf5", ".keras")):
        return None
    return RestoreStatus(restore)


def refuse_part(part: Part, source: Source | str) -> None:
    if part is not None:
        name = source if isinstance(source, str) else source.name
        raise CheckpointError(
            f"`part` is for files that layerkit wrote, and {name} is not one. Load all of it and "
            "use get_layer, or run `layerkit convert` on it first."
        )


def _pairs_by_name(model: Any, manifest: Manifest, root: int) -> list[tuple[Any, int]]:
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
