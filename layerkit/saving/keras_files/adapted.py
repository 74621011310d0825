"""What preprocessing layers learn with `adapt`, where it is in neither weights nor configs."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.checkpoint.io import limits
from layerkit.layers.preprocessing.discretization import Discretization
from layerkit.layers.preprocessing.vocabulary import (
    VocabularyLayer,
    check_tokens,
    install_vocabulary,
    special_tokens,
)
from layerkit.saving.keras_files.grouped_names import join
from layerkit.saving.keras_files.grouped_weights import Groups


def adapted_states(groups: Groups) -> list[Callable[[], None]]:
    """Reads and checks all of it, and gives the calls that hand it to the layers."""
    calls: list[Callable[[], None]] = []
    for path, layer in groups.found.values():
        if isinstance(layer, VocabularyLayer):
            if (vocabulary := _vocabulary(groups, path, layer)) is not None:
                calls.append(
                    functools.partial(functools.partial(install_vocabulary, layer), *vocabulary)
                )
        elif isinstance(layer, Discretization) and layer.bin_boundaries is None:
            for summary in groups.arrays_at(path):
                boundaries = _boundaries(summary.read(), layer.num_bins or 0)
                calls.append(functools.partial(setattr, layer, "bin_boundaries", boundaries))
    return calls


def _vocabulary(groups: Groups, path: str, layer: VocabularyLayer) -> tuple[list[Any], Any] | None:
    """The tokens less the special ones, and for tf-idf a weight for every token."""
    file, special = groups.file, special_tokens(layer)
    if (read := file.assets.get(join(path, "vocabulary.txt"))) is None:
        return None
    lines = _decoded(read()).replace("\r\n", "\n").rstrip("\n").split("\n")
    if len(lines) <= len(special):  # saved before `adapt`
        return None
    try:
        tokens = list(map(layer._lk_token_type, lines[len(special) :]))
    except ValueError as error:
        raise limits.damaged(file.name, f"the vocabulary of {layer.name!r}: {error}") from None
    check_tokens(layer, tokens, f"the vocabulary of {layer.name!r}")
    if layer.output_mode != "tf_idf":
        return tokens, None
    stored = file.arrays.get(join(path, "vars/idf_weights"))
    if stored is None or len(stored.shape) != 1 or stored.shape[0] < len(lines):
        raise limits.damaged(file.name, f"{layer.name!r} lacks a tf-idf weight for each token")
    return tokens, stored.read()[: len(lines)]


def _decoded(text: bytes) -> str:
    """Keras writes in the locale's encoding, which if not UTF-8 is most often that of Windows."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", errors="replace")


def _boundaries(summary: Any, bins: int) -> list[float] | None:
    """The quantiles of a summary, which has a row of values and a row of their counts."""
    if not summary.size:
        return None
    values, counts = summary
    shares = np.cumsum(counts) / counts.sum()
    return np.interp(np.arange(1, bins) / bins, shares, values).astype("float32").tolist()
