"""Logging a run for TensorBoard."""

import contextlib
import json
import math
import os
import time
from typing import Any

import numpy as np

from layerkit import summary
from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.errors import ArgumentError
from layerkit.core.trackable import walk
from layerkit.core.validation import refuse, whole_number
from layerkit.layers import Embedding
from layerkit.summary.values import strings_value

__all__ = ["TensorBoard"]


class TensorBoard(Callback):
    """Writes metrics under `log_dir`, in "train" and "validation". It needs tensorboardX.

    Args:
        histogram_freq: Every how many epochs the weights' histograms are written. 0 is never.
        write_graph: Whether the layers are written, for the Graphs page.
        write_images: Whether each histogram comes with a picture of the weight.
        write_steps_per_second: Whether the speed of training is written.
        update_freq: "epoch"; or "batch" or a number of batches, to write that often as well. Only
            then are `summary` calls within the training step written here too.
        profile_batch: 0, the only choice.
        embeddings_freq: Every how many epochs Embedding tables are written, for the Projector.
        embeddings_metadata: A file with a line for each row, or a dict of them by layer name.
    """

    _untracked = frozenset(
        {"_writers", "_batch_scope", "_epoch_start", "_steps_in_epoch", "_has_graph"}
    )
    _resumed = ("_steps",)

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
    ) -> None:
        refuse("profile_batch", profile_batch, "time the ops with layerkit.profile")
        if update_freq not in ("epoch", "batch"):
            whole_number('update_freq, if not "epoch" or "batch",', update_freq)
        self.log_dir = os.fspath(log_dir)
        self.histogram_freq = whole_number("histogram_freq", histogram_freq, least=0)
        self.write_graph, self.write_images = write_graph, write_images
        self.write_steps_per_second = write_steps_per_second
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self.embeddings_freq = whole_number("embeddings_freq", embeddings_freq, least=0)
        self.embeddings_metadata = embeddings_metadata
        self._writers: dict[str, summary.SummaryWriter] = {}
        self._batch_scope = contextlib.ExitStack()
        self._steps = self._steps_in_epoch = 0
        self._epoch_start, self._has_graph = 0.0, False

    def _writer(self, run: str) -> summary.SummaryWriter:
        if run not in self._writers:
            self._writers[run] = summary.create_file_writer(os.path.join(self.log_dir, run))
        return self._writers[run]

    def _write(self, run: str, tag: str, logs: dict[str, Any], step: int) -> None:
        for key, value in logs.items():
            if np.asarray(value).dtype.kind in "biuf":
                with self._writer(run).as_default(step):
                    (summary.scalar if np.size(value) == 1 else summary.histogram)(tag % key, value)

    def _needs_batches(self, mode: str) -> bool:
        # Where the length of an epoch is unknown, its steps must be counted.
        counts = self.write_steps_per_second and not (self.params or {}).get("steps")
        return mode == "train" and (self.update_freq != "epoch" or counts)

    def on_train_begin(self, logs: Logs = None) -> None:
        self._has_graph = False
        self._writer("train")  # so that a missing package or folder shows before any training

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._epoch_start, self._steps_in_epoch = time.perf_counter(), 0

    def _is_due(self) -> bool:
        return self.update_freq != "epoch" and self._steps % int(self.update_freq) == 0

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._steps += 1
        self._steps_in_epoch += 1
        self._batch_scope.close()
        if self._is_due():
            self._batch_scope.enter_context(self._writer("train").as_default(self._steps))

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        self._batch_scope.close()
        if self._is_due():
            self._write("train", "batch_%s", logs or {}, self._steps)

    def on_test_end(self, logs: Logs = None) -> None:
        if (optimizer := getattr(self.model, "optimizer", None)) is not None:
            step = int(optimizer.iterations)
            self._write("validation", "evaluation_%s_vs_iterations", logs or {}, step)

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
            steps = self._steps_in_epoch or self.params["steps"]
            training["steps_per_second"] = steps / (time.perf_counter() - self._epoch_start)
        self._write("train", "epoch_%s", training, epoch)
        self._write("validation", "epoch_%s", validation, epoch)
        if not self._is_chief:
            return
        if self.write_graph and not self._has_graph:
            self._has_graph = True
            self._write_graph()
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            self._write_weights(epoch)
        if self.embeddings_freq and epoch % self.embeddings_freq == 0:
            self._write_embeddings()

    def on_train_end(self, logs: Logs = None) -> None:
        self._batch_scope.close()
        while self._writers:
            self._writers.popitem()[1].close()

    def _write_graph(self) -> None:
        if self.model._network is None:  # how a subclass joins its layers is known only to its code
            return
        with contextlib.suppress(ArgumentError):  # a layer that has no config
            value = strings_value("graph_keras_model", [self.model.to_json().encode()], ())
            value.tag, value.metadata.plugin_data.content = "keras", b"1"
            self._writer("train")._write(value, 0)

    def _write_weights(self, epoch: int) -> None:
        with self._writer("train").as_default(epoch):
            for weight in self.model.weights:
                summary.histogram(f"{weight.path}/histogram", weight)
                if self.write_images and weight.size:
                    summary.image(f"{weight.path}/image", _picture(weight.numpy()))

    def _write_embeddings(self) -> None:
        tables = [node for node, _, _ in walk(self.model) if isinstance(node, Embedding)]
        metadata = self.embeddings_metadata
        if not isinstance(metadata, dict):
            metadata = {layer.name: metadata for layer in tables}
        if unknown := metadata.keys() - {layer.name for layer in tables}:
            raise ArgumentError(f"embeddings_metadata names {sorted(unknown)}: no such Embedding")
        config_path = os.path.join(self.log_dir, "projector_config.pbtxt")
        with open(config_path, "w", encoding="utf-8") as config:
            for number, layer in enumerate(tables):
                fields = {"tensor_name": layer.name, "tensor_path": f"embedding_{number}.tsv"}
                path = os.path.join(self.log_dir, fields["tensor_path"])
                np.savetxt(path, layer.embeddings.numpy(), "%.7g", "\t")
                if metadata.get(layer.name):
                    fields["metadata_path"] = os.fspath(metadata[layer.name])
                quoted = (
                    f"{key}: {json.dumps(value, ensure_ascii=False)}"
                    for key, value in fields.items()
                )
                config.write(f"embeddings {{ {' '.join(quoted)} }}\n")


def _picture(weight: Any) -> Any:
    """A weight as one grey image, with a column for each place on its last axis."""
    rows = weight.reshape(math.prod(weight.shape[:-1]), -1).astype("float32")
    return ((rows - rows.min()) / (np.ptp(rows) or 1))[None, ..., None]
