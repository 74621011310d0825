"""Logging a run for TensorBoard."""

import contextlib
import json
import math
import os
import textwrap
import time
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback, Logs, Mode
from layerkit.core.errors import ArgumentError
from layerkit.core.trackable import find_all
from layerkit.core.tree import flatten
from layerkit.core.validation import refuse, whole_number
from layerkit.distribution.group import is_chief
from layerkit.graph.profiler import Profile
from layerkit.layers.core.embedding import Embedding
from layerkit.summary import recording
from layerkit.summary.values import strings_value
from layerkit.summary.writers import SummaryWriter, create_file_writer


class TensorBoard(Callback):
    """Writes metrics under `log_dir`, in "train" and "validation". It needs tensorboardX.

    Args:
        log_dir: A local folder for this run, which is made if need be.
        histogram_freq: Every how many epochs the weights' histograms are written. 0 is never.
        write_graph: Whether the layers are written, for the Graphs page.
        write_images: Whether each histogram comes with a picture of the weight.
        write_steps_per_second: Whether the speed of training is written.
        update_freq: "epoch"; or "batch" or a number of batches, to write that often as well. Only
            then are `summary` calls within the training step written here too.
        profile_batch: The batch to time, counted from 1 in each `fit`, or the first and the last
            as a pair or as "10,20". 0 is none. The Text page gets `layerkit.profile`'s table.
        embeddings_freq: Every how many epochs Embedding tables are written, for the Projector.
        embeddings_metadata: A file with a line for each row, or a dict of them by layer name.
        write_grads: Keras 2's, and must be off.
        batch_size: Keras 2's hint about speed, which changes nothing.
    """

    _lk_untracked = frozenset(
        {"_lk_writers", "_lk_batch_scope", "_lk_epoch_start", "_lk_steps_in_epoch", "_lk_has_graph"}
        | {"_lk_profiled", "_lk_profile", "_lk_batches"}
    )
    _lk_resumed = ("_lk_steps",)
    _lk_labels = {"_lk_steps": "_steps"}

    def __init__(
        self,
        log_dir: Any = "logs",
        histogram_freq: int = 0,
        write_graph: bool = True,
        write_images: bool = False,
        write_steps_per_second: bool = False,
        update_freq: str | int = "epoch",
        profile_batch: Any = 0,
        embeddings_freq: int = 0,
        embeddings_metadata: Any = None,
        *,
        write_grads: bool = False,
        batch_size: int | None = None,
    ) -> None:
        refuse("write_grads", write_grads, "log them with summary.histogram in a train_step")
        if update_freq not in ("epoch", "batch"):
            whole_number('update_freq, if not "epoch" or "batch",', update_freq)
        self.log_dir = os.fspath(log_dir)
        self.histogram_freq = whole_number("histogram_freq", histogram_freq, least=0)
        self.write_graph, self.write_images = write_graph, write_images
        self.write_steps_per_second = write_steps_per_second
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self.embeddings_freq = whole_number("embeddings_freq", embeddings_freq, least=0)
        self.embeddings_metadata = embeddings_metadata
        self._lk_profiled, self._lk_profile = _batches_to_profile(profile_batch), Profile()
        self._lk_batches = 0  # in this `fit`
        self._lk_writers: dict[str, SummaryWriter] = {}
        self._lk_batch_scope = contextlib.ExitStack()
        self._lk_steps = self._lk_steps_in_epoch = 0
        self._lk_epoch_start, self._lk_has_graph = 0.0, False

    def _lk_needs_batches(self, mode: Mode) -> bool:
        # Where the length of an epoch is unknown, its steps must be counted.
        counts = self.write_steps_per_second and not (self.params or {}).get("steps")
        return mode == "train" and bool(self.update_freq != "epoch" or counts or self._lk_profiled)

    def on_train_begin(self, logs: Logs = None) -> None:
        self._lk_has_graph, self._lk_batches, self._lk_profile = False, 0, Profile()
        self._lk_steps = max(self._lk_steps, _steps_before(self))
        _writer(self, "train")  # so that a missing package or folder shows before any training

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._lk_epoch_start, self._lk_steps_in_epoch = time.perf_counter(), 0

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._lk_steps += 1
        self._lk_steps_in_epoch += 1
        self._lk_batch_scope.close()
        if _is_due(self):
            self._lk_batch_scope.enter_context(_writer(self, "train").as_default(self._lk_steps))
        self._lk_batches += 1
        if self._lk_batches in self._lk_profiled:
            self._lk_batch_scope.enter_context(self._lk_profile)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._lk_batch_scope.close()
        if _is_due(self):
            _write(self, "train", "batch_%s", logs or {}, self._lk_steps)
        if self._lk_batches + 1 == self._lk_profiled.stop:
            _write_profile(self)

    def on_test_end(self, logs: Logs = None) -> None:
        if (optimizer := getattr(self.model, "optimizer", None)) is not None:
            step = int(optimizer.iterations)
            _write(self, "validation", "evaluation_%s_vs_iterations", logs or {}, step)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        items = (logs or {}).items()
        training = {key: value for key, value in items if not key.startswith("val_")}
        validation = {
            key.removeprefix("val_"): value for key, value in items if key not in training
        }
        rate = getattr(getattr(self.model, "optimizer", None), "learning_rate", None)
        if rate is not None:
            training.setdefault("learning_rate", rate)
        if self.write_steps_per_second:
            steps = self._lk_steps_in_epoch or self.params["steps"]
            training["steps_per_second"] = steps / (time.perf_counter() - self._lk_epoch_start)
        _write(self, "train", "epoch_%s", training, epoch)
        _write(self, "validation", "epoch_%s", validation, epoch)
        if not is_chief():
            return
        if self.write_graph and not self._lk_has_graph:
            self._lk_has_graph = True
            _write_graph(self)
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            _write_weights(self, epoch)
        if self.embeddings_freq and epoch % self.embeddings_freq == 0:
            _write_embeddings(self)

    def _lk_broken_off(self) -> None:
        self._lk_batch_scope.close()

    def on_train_end(self, logs: Logs = None) -> None:
        self._lk_batch_scope.close()
        if self._lk_batches in self._lk_profiled[:-1]:  # training ended within the range
            _write_profile(self)
        while self._lk_writers:
            self._lk_writers.popitem()[1].close()


def _batches_to_profile(given: Any) -> range:
    ends = given.split(",") if isinstance(given, str) else flatten(given or 0)
    if len(ends) > 2 or not all(str(end).strip().isdecimal() for end in ends):
        raise ArgumentError(
            f"profile_batch must be a batch's number or a pair of them, got {given!r:.60}"
        )
    first, last = int(ends[0]), int(ends[-1])
    if first > last:
        raise ArgumentError(f"profile_batch must give the earlier batch first, got {given!r}")
    return range(first, last + 1) if first else range(0)


def _write_profile(callback: TensorBoard) -> None:
    table = textwrap.indent(str(callback._lk_profile), "    ")  # Markdown's block of plain text
    with _writer(callback, "train").as_default(callback._lk_steps):
        recording.text("profile", table)


def _steps_before(callback: TensorBoard) -> int:
    """How many batches the model has trained on, for a run that goes on from an earlier one."""
    optimizer, progress = getattr(callback.model, "optimizer", None), callback._lk_progress
    by_epochs = progress.epoch * (callback.params.get("steps") or 0) if progress else 0
    if optimizer is None:
        return by_epochs
    return max(by_epochs, int(optimizer.iterations) * (optimizer.gradient_accumulation_steps or 1))


def _writer(callback: TensorBoard, run: str) -> SummaryWriter:
    if run not in callback._lk_writers:
        callback._lk_writers[run] = create_file_writer(os.path.join(callback.log_dir, run))
    return callback._lk_writers[run]


def _write(callback: TensorBoard, run: str, tag: str, logs: dict[str, Any], step: int) -> None:
    for key, value in logs.items():
        if np.asarray(value).dtype.kind in "biuf":
            with _writer(callback, run).as_default(step):
                (recording.scalar if np.size(value) == 1 else recording.histogram)(tag % key, value)


def _is_due(callback: TensorBoard) -> bool:
    return callback.update_freq != "epoch" and callback._lk_steps % int(callback.update_freq) == 0


def _write_graph(callback: TensorBoard) -> None:
    if (
        callback.model._lk_network is None
    ):  # how a subclass joins its layers is known only to its code
        return
    with contextlib.suppress(ArgumentError):  # a layer that has no config
        value = strings_value("graph_keras_model", [callback.model.to_json().encode()], ())
        value.tag, value.metadata.plugin_data.content = "keras", b"1"
        _writer(callback, "train")._write(value, 0)


def _write_weights(callback: TensorBoard, epoch: int) -> None:
    with _writer(callback, "train").as_default(epoch):
        for weight in callback.model.weights:
            recording.histogram(f"{weight.path}/histogram", weight)
            if callback.write_images and weight.size:
                recording.image(f"{weight.path}/image", _picture(weight.numpy()))


def _write_embeddings(callback: TensorBoard) -> None:
    tables = find_all(callback.model, Embedding)
    metadata = callback.embeddings_metadata
    if not isinstance(metadata, dict):
        metadata = {layer.name: metadata for layer in tables}
    if unknown := metadata.keys() - {layer.name for layer in tables}:
        raise ArgumentError(f"embeddings_metadata names {sorted(unknown)}: no such Embedding")
    config_path = os.path.join(callback.log_dir, "projector_config.pbtxt")
    with open(config_path, "w", encoding="utf-8") as config:
        for number, layer in enumerate(tables):
            fields = {"tensor_name": layer.name, "tensor_path": f"embedding_{number}.tsv"}
            path = os.path.join(callback.log_dir, fields["tensor_path"])
            np.savetxt(path, layer.embeddings.numpy(), "%.7g", "\t")
            if metadata.get(layer.name):
                fields["metadata_path"] = os.fspath(metadata[layer.name])
            quoted = (
                f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()
            )
            config.write(f"embeddings {{ {' '.join(quoted)} }}\n")


def _picture(weight: Any) -> Any:
    """A weight as one grey image, with a column for each place on its last axis."""
    rows = weight.reshape(math.prod(weight.shape[:-1]), -1).astype("float32")
    return ((rows - rows.min()) / (np.ptp(rows) or 1))[None, ..., None]
