"""Loads the weights in the files that Keras wrote into models."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

from layerkit import ops
from layerkit.checkpoint.io.limits import MOST_TENSOR_BYTES, UnsuppliedError
from layerkit.checkpoint.io.source import Source
from layerkit.checkpoint.restore import assign_all
from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError, warn
from layerkit.core.serialization import UnknownObjectError
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Kind, find_all
from layerkit.core.variable import Variable, variable_allowance
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.core.embedding import Embedding
from layerkit.layers.recurrent.bidirectional import Bidirectional
from layerkit.layers.recurrent.rnn import RNN
from layerkit.saving.keras_files.adapted import adapted_states
from layerkit.saving.keras_files.files import KerasFile, open_keras_file
from layerkit.saving.keras_files.grouped_names import LayersOf, own_order
from layerkit.saving.keras_files.grouped_weights import Groups
from layerkit.saving.keras_files.legacy_weights import legacy_pairs, weights_in_order
from layerkit.saving.keras_files.optimizer_state import optimizer_values

_SPARE_BYTES = 16 * 2**20
_LAST_TO_SORT_SLOTS = (2, 0, 5)  # until then an optimizer's slots went by their weights' names


@contextlib.contextmanager
def as_errors_of(file: KerasFile) -> Iterator[None]:
    """A config is only data, so whatever goes wrong in following it is the file's fault."""
    try:
        yield
    except (CheckpointError, Warning):  # the caller may have made warnings errors
        raise
    except UnknownObjectError as error:
        raise UnsuppliedError(f"cannot load {file.name}: {error}") from None
    except LayerkitError as error:
        raise CheckpointError(f"cannot load {file.name}: {error}") from error
    except Exception as error:
        raise CheckpointError(
            f"cannot load {file.name}, whose config is damaged or unknown: {error!r:.300}"
        ) from error


@contextlib.contextmanager
def allowance_for(file: KerasFile) -> Iterator[None]:
    """A model's weights are all in its file. The margin is for copies, wider dtypes and states."""
    values = sum(math.prod(array.shape) for array in file.every_array)
    with variable_allowance(most := 16 * values + _SPARE_BYTES):
        context.most_bytes = max(most, MOST_TENSOR_BYTES)
        yield


def load_keras_weights(
    model: Any, source: Source | str, skip_mismatch: bool = False, by_name: bool = False
) -> None:
    """Assigns the weights in any of Keras's files: all, or if one does not fit, none."""
    with open_keras_file(source) as file:
        if by_name and not file.is_legacy:
            raise ArgumentError(
                f"by_name is for legacy .h5 files, but {file.name} is a {file.format}"
            )
        with as_errors_of(file):
            with allowance_for(file):
                build_by_weights(model, file)
            if not model.built and not model.weights:
                raise CheckpointError(
                    f"the model {model.name!r} has no weights yet. Call it on some data, or build "
                    f"it, before loading {file.name}."
                )
            matching = WeightMatching(model, file, own_order)
            skipped = matching.match_weights(skip_mismatch, by_name, whole=True)
            if not file.is_legacy and not matching.match_optimizer() and not skip_mismatch:
                skipped = "the optimizer's state, which does not fit"
            matching.finish()
    if skipped:
        warn(f"some of {file.name} was skipped: {skipped}")


def build_by_weights(model: Any, file: KerasFile) -> None:
    """A Sequential that was saved with no input shape takes one from its first kernel."""
    saved = [arrays[0].shape for arrays in file.layers.values() if arrays]
    if model.built or not saved or model._lk_kind is not Kind.SEQUENTIAL:
        return
    for layer in model.layers:
        if isinstance(layer, Embedding):
            return model.build((None, None))
        if hasattr(layer, "kernel_initializer") or isinstance(layer, Bidirectional):
            *window, features, _ = saved[0]
            steps = isinstance(layer, RNN | Bidirectional)
            return model.build((None, *[None] * (len(window) + steps), features))
        if not layer.supports_masking:  # it may change the shape
            return


class WeightMatching:
    """Matches a file's arrays with a model's variables. Nothing is assigned until all are read."""

    def __init__(self, model: Any, file: KerasFile, layers_of: LayersOf) -> None:
        self.model, self.file, self.layers_of = model, file, layers_of
        self.arrays: dict[Any, Any] = {}  # by variable
        self.adapted: list[Callable[[], None]] = []
        self.stores: list[tuple[Any, dict[str, Any]]] = []  # for layers that load their own

    def match_weights(self, skip_mismatch: bool, by_name: bool, whole: bool = False) -> str:
        """Says what was skipped. With `whole`, a saved layer that the model lacks is a fault."""
        faults: list[str] = []
        if self.file.is_legacy:
            found = legacy_pairs(self.model, self.file, self.layers_of, by_name, faults.append)
        else:
            groups = Groups(self.model, self.file, self.layers_of)
            found, self.adapted = groups.pairs(faults.append), adapted_states(groups)
            self.stores = groups.own_stores()
            faults += [f"{x} has no place in the model" for x in groups.left_out() if whole]
        for variable, array in found:
            if variable.shape == array.shape:
                self.arrays[variable] = array
            else:
                wanted = f"{variable.path} has shape {variable.shape}"
                faults.append(f"{wanted}, but {array.path} has {array.shape}")
        summary = "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if faults[5:] else "")
        if faults and not skip_mismatch:
            raise CheckpointError(
                f"{self.file.name} does not fit the model, so nothing was loaded: {summary}"
            )
        return summary

    def match_optimizer(self) -> bool:
        """Whether the file's state, if it has any, fits."""
        model, file = self.model, self.file
        if (optimizer := getattr(model, "optimizer", None)) is None:
            return True
        stored = file.optimizer or Groups(model, file, self.layers_of).arrays_of(optimizer)
        trained = [weight for weight in weights_in_order(model, self.layers_of) if weight.trainable]
        if not stored or not trained:
            return True
        if not optimizer.built:
            optimizer.build(trained)
        if file.release <= _LAST_TO_SORT_SLOTS:
            trained.sort(key=lambda weight: self.arrays[weight].path.split("/", 2)[-1])
        found = optimizer_values(optimizer, trained, stored, file)
        self.arrays.update(found or ())
        return found is not None

    def _cleared_lora_updates(self) -> list[tuple[Variable, Tensor]]:
        """A file that has no factors has their product in the weight already."""
        loras = [layer._lk_lora for layer in find_all(self.model, BaseLayer)]
        return [
            (lora.b, ops.zeros_like(lora.b))
            for lora in loras
            if lora is not None and lora.weight in self.arrays and lora.b not in self.arrays
        ]

    def finish(self) -> None:
        values = [as_tensor(array.read(), target.dtype) for target, array in self.arrays.items()]
        stores = [(layer, {k: x.read() for k, x in store.items()}) for layer, store in self.stores]
        earlier = [(weight, weight.value) for weight in self.model.weights if stores]
        for install in self.adapted:
            install()
        assign_all([*zip(self.arrays, values), *self._cleared_lora_updates()])
        try:
            for layer, store in stores:
                layer.load_own_variables(store)
        except BaseException:
            assign_all(earlier)
            raise
