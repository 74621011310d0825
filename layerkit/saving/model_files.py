"""Writes models and their weights. One writer serves every format."""

import contextlib
import datetime
import json
import os
import zlib
from typing import Any

from layerkit.checkpoint import score
from layerkit.checkpoint.capture import Capture
from layerkit.checkpoint.checkpoint import save_once
from layerkit.checkpoint.format import layout
from layerkit.checkpoint.io.archive import write_archive
from layerkit.checkpoint.io.atomic import replacing, write
from layerkit.checkpoint.io.source import is_stream
from layerkit.checkpoint.listing import list_as_latest
from layerkit.checkpoint.replacing import has_no_weights_yet, refuse_worse
from layerkit.core.errors import ArgumentError, CheckpointError, UnsupportedError, warn
from layerkit.core.garbage_collector import collector_paused
from layerkit.core.trackable import find_all
from layerkit.core.version import __version__
from layerkit.layers.base.layer import Layer
from layerkit.layers.recurrent.rnn import RecurrentStates
from layerkit.saving.keras_files.grouped_names import keras_datasets
from layerkit.saving.keras_files.legacy_writing import h5_pieces

_KERAS_VERSION = "3.15.0"  # the release whose files ours are modelled on
_NATIVE_ENDINGS = (".h5", ".hdf5")


class ExistingFileError(CheckpointError, FileExistsError):
    """There is a file at the path, and it may not be replaced."""


def save_model(
    model: Any,
    filepath: Any,
    overwrite: bool = True,
    zipped: bool | None = None,
    *,
    include_optimizer: bool = True,
    save_format: str | None = None,
) -> None:
    """Writes a model's config, weights and optimizer, for `load_model`.

    Whatever goes wrong, a path holds the whole of either the old file or the new one. Sound weights
    are not replaced by NaN, nor by a model that is yet to be built.

    Args:
        model: A model, or any layer.
        filepath: A path that ends in ".h5", the native format, or in ".keras", which Keras opens
            too. A binary file object gets the latter.
        overwrite: Whether a file that is there may be replaced.
        zipped: False writes the members of a ".keras" archive into a folder of any name.
        include_optimizer: False leaves out the optimizer and the settings of `compile`.
        save_format: "h5" or "keras", in place of the path's ending.
    """
    _check_model(model)
    form = _format_of(filepath, zipped, save_format)

    @collector_paused()
    def save() -> None:
        _check_free(filepath, overwrite)
        left_out = [] if include_optimizer else [getattr(model, "optimizer", None)]
        capture = _capture(model, left_out)
        refuse_worse(
            capture, os.path.join(filepath, layout.WEIGHTS_MEMBER) if form == "folder" else filepath
        )
        supplied, root = capture.add_configs(), capture.nodes[0]
        if not include_optimizer:
            root.get("config", {}).pop("compile_config", None)
        if form == "h5":
            write(filepath, h5_pieces(model, capture, _KERAS_VERSION))
        elif form == "weights":
            write(filepath, capture.pieces(_keras_names(model, capture)))
        elif form == "keras":
            write_archive(filepath, _members(model, capture))
        else:
            _write_folder(filepath, _members(model, capture))
        _warn_of_gaps(model, root, supplied)
        if has_no_weights_yet(capture):
            warn(f"the model {model.name!r} is not built, so it had no weights to save")

    save_once(filepath, save)


def save_weights(
    model: Any, filepath: Any, overwrite: bool = True, max_shard_size: Any = None
) -> None:
    """Writes the weights and the optimizer's state, for `load_weights`.

    A stateful layer's states are left out. Sound weights are not replaced by NaN.

    Args:
        model: A model, or any layer.
        filepath: A path or a binary file object. If the path ends in ".weights.h5", the datasets
            take Keras's names, so that Keras opens the file too. One that does not end in ".h5" is
            listed for `tf.train.latest_checkpoint`, as in Keras 2.
        overwrite: Whether a file that is there may be replaced.
        max_shard_size: Must be None.
    """
    _check_model(model)
    if max_shard_size is not None:
        raise UnsupportedError("max_shard_size is not supported: a file may be of any size")
    name = ".weights.h5" if is_stream(filepath, "write") else os.fsdecode(filepath)
    if name.endswith(".keras"):
        raise ArgumentError(f"{name!r} names a whole model: end a file of weights in .weights.h5")

    @collector_paused()
    def save() -> None:
        _check_free(filepath, overwrite)
        capture = _capture(model, find_all(model, RecurrentStates))
        if has_no_weights_yet(capture):
            raise CheckpointError(
                f"the model {model.name!r} is not built, so it has no weights to save. Call it on "
                "some data, or build it, first."
            )
        refuse_worse(capture, filepath)
        capture.add_configs()
        for_keras = name.endswith(".weights.h5")
        write(filepath, capture.pieces(_keras_names(model, capture) if for_keras else None))
        if not name.endswith(_NATIVE_ENDINGS):
            list_as_latest(name)

    save_once(filepath, save)


def _capture(model: Any, left_out: list[Any]) -> Capture:
    capture = Capture(model, without=left_out)
    if (best := score.current.get()) is not None:
        capture.nodes[0]["score"] = best._asdict()
    return capture


def _write_folder(folder: Any, members: dict[str, list[Any]]) -> None:
    """No member is replaced until all are written, and the weights go first."""
    with contextlib.ExitStack() as stack:
        for name, pieces in members.items():
            stream = stack.enter_context(replacing(os.path.join(folder, name)))
            write(stream, pieces)
            stream.flush()


def _check_model(model: Any) -> None:
    if not isinstance(model, Layer):
        raise ArgumentError(f"expected a model, got {model!r:.80}. Checkpoint saves other objects.")


def _check_free(filepath: Any, overwrite: bool) -> None:
    if not overwrite and not is_stream(filepath, "write") and os.path.exists(filepath):
        raise ExistingFileError(f"{os.fsdecode(filepath)} exists, and overwrite is False")


def _format_of(filepath: Any, zipped: bool | None, save_format: str | None) -> str:
    if save_format not in (None, "h5", "keras"):
        raise UnsupportedError(f"save_format must be 'h5' or 'keras', got {save_format!r}")
    if is_stream(filepath, "write"):
        if zipped is False:
            raise ArgumentError("zipped=False writes a folder, and so needs a path")
        return save_format or "keras"
    name = os.fsdecode(filepath)
    if name.endswith(_NATIVE_ENDINGS) if save_format is None else save_format == "h5":
        if zipped:
            raise ArgumentError(f"zipped=True is for .keras files, got {name!r}")
        return "weights" if name.endswith(".weights.h5") else "h5"
    if zipped is False:
        return "folder"
    if save_format is None and not name.endswith(".keras"):
        raise ArgumentError(
            f"a model's file must end in .keras or .h5, got {name!r}. For ONNX, use model.export."
        )
    return "keras"


def _keras_names(model: Any, capture: Capture) -> dict[int, str]:
    """Keras's name for each value that it knows of, by the value's number."""
    names: dict[int, str] = {}
    for path, variable in keras_datasets(model):
        if path.startswith("optimizer/") and id(model.optimizer) in capture.left_out:
            continue
        number = capture.value_of(variable)
        names[capture.store_extra(variable) if number is None or number in names else number] = path
    return names


def _members(model: Any, capture: Capture) -> dict[str, list[Any]]:
    """The weights hold the config too, so in a folder they alone decide."""
    metadata = {
        "keras_version": _KERAS_VERSION,
        "date_saved": datetime.datetime.now().strftime("%Y-%m-%d@%H:%M:%S"),
        "layerkit_version": __version__,
    }
    others = {
        layout.METADATA_MEMBER: json.dumps(metadata).encode(),
        layout.CONFIG_MEMBER: json.dumps(capture.nodes[0].get("config", {})).encode(),
    }
    digests = {name: zlib.crc32(content) for name, content in others.items()}
    weights = capture.pieces(_keras_names(model, capture), members=digests)
    members = {name: [content] for name, content in others.items()}
    return {**members, layout.WEIGHTS_MEMBER: weights}


def _warn_of_gaps(model: Any, root: dict[str, Any], supplied: dict[str, str]) -> None:
    if "no_config" in root:
        warn(
            f"only the weights of {model.name!r} were saved, for load_weights, since its config "
            f"could not be: {root['no_config']}"
        )
    elif supplied:
        things = "; ".join(f"{name!r} is {what}" for name, what in supplied.items())
        wanted = ", ".join(f"{name!r}: ..." for name in supplied)
        warn(f"no code is saved, and {things}. load_model will need custom_objects={{{wanted}}}.")
