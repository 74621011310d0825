"""What the layers that look up tokens share: a vocabulary, learning it, and keeping it."""

import collections
import itertools
import math
import os
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from layerkit import ops
from layerkit.console.progress_bar import track
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, DataFileError, StateError
from layerkit.core.serialization import deserialize
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text, holds_text
from layerkit.core.validation import whole_number
from layerkit.data.text_files import read_text
from layerkit.layers.preprocessing import adapt_data
from layerkit.layers.preprocessing.adaptable import AdaptableLayer, adapt, progress_title
from layerkit.layers.preprocessing.category_encoding import (
    ENCODINGS,
    CategoricalLayer,
    encode,
    float_dtype_of,
    on_values,
)
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor

MOST_LINES, MOST_CHARACTERS_IN_A_LINE = 50_000_000, 2**20


class VocabularyLayer(CategoricalLayer, AdaptableLayer):
    """Numbers its tokens after the special ones: the mask in "int" mode, then the unknowns."""

    _lk_modes = ("int", *ENCODINGS, "tf_idf")
    _lk_untracked = frozenset({"_lk_tokens", "_lk_idf", "_lk_table"})
    _lk_token_type: ClassVar[type] = str
    _lk_tokens: list[Any] | None = None
    _lk_idf: Tensor | None = None
    _lk_expected_size: int | None = None  # from a config whose vocabulary is in a file of its own
    _lk_version = 0  # tracked in place of the tables, so that graphs notice new ones
    encoding = "utf-8"

    def __init__(
        self,
        max_tokens: int | None,
        num_oov_indices: int,
        mask_token: Any,
        oov_token: Any,
        output_mode: str,
        pad_to_max_tokens: bool,
        sparse: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(output_mode, sparse, **kwargs)
        self.num_oov_indices = whole_number("num_oov_indices", num_oov_indices, least=0)
        self.mask_token, self.oov_token = mask_token, oov_token
        least = max(len(special_tokens(self)), 2)
        self.max_tokens = (
            None if max_tokens is None else whole_number("max_tokens", max_tokens, least)
        )
        if pad_to_max_tokens and max_tokens is None:
            raise ArgumentError("pad_to_max_tokens needs max_tokens")
        self.pad_to_max_tokens = pad_to_max_tokens

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The tokens, each at its own number.

        Args:
            include_special_tokens: False leaves out the mask and the unknowns, so the rest move up.
        """
        return (special_tokens(self) if include_special_tokens else []) + (self._lk_tokens or [])

    def vocabulary_size(self) -> int:
        """The number of tokens, the special ones included."""
        if self._lk_tokens is None and self._lk_expected_size:
            return self._lk_expected_size
        return len(special_tokens(self)) + len(self._lk_tokens or ())

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Sets the tokens.

        Args:
            vocabulary: A sequence of tokens, or the path of a text file with one a line. It may
                start with the special tokens.
            idf_weights: For "tf_idf", a weight for each of them.
        """
        if (idf_weights is None) == (self.output_mode == "tf_idf"):
            raise ArgumentError('give idf_weights if output_mode is "tf_idf", and only then')
        is_file = isinstance(vocabulary, str | os.PathLike)
        origin = os.fspath(vocabulary) if is_file else "the vocabulary"
        tokens = (
            self._lk_read_file(origin) if is_file else self._lk_as_tokens(_in_order(vocabulary))
        )
        if not tokens:
            raise ArgumentError(f"{origin} has no tokens")
        weights = None if idf_weights is None else np.asarray(idf_weights, "float64")
        if weights is not None and weights.shape != (len(tokens),):
            raise ArgumentError(f"expected {len(tokens)} idf_weights, got shape {weights.shape}")
        special = special_tokens(self)
        tokens = tokens[len(special) :] if tokens[: len(special)] == special else tokens
        check_tokens(self, tokens, origin)
        install_vocabulary(self, tokens, weights)

    def _lk_read_file(self, path: str) -> list[Any]:
        text = read_text(path, self.encoding)
        if text.count("\n") > MOST_LINES:
            raise DataFileError(f"{path} has more than {MOST_LINES:,} lines, a vocabulary's limit")
        lines = text.split("\n")
        while lines and not self._lk_from_line(lines[-1]):
            lines.pop()
        tokens = []
        for number, line in enumerate(map(self._lk_from_line, lines), 1):
            try:
                if not line and not (number == 1 and self.mask_token == ""):
                    raise ValueError("a blank line would move every later token's number")
                if len(line) > MOST_CHARACTERS_IN_A_LINE:
                    raise ValueError(
                        f"a token has {MOST_CHARACTERS_IN_A_LINE:,} characters at most"
                    )
                tokens.append(token := self._lk_token_type(line))
                if isinstance(token, int) and not -(2**63) <= token < 2**63:
                    raise ValueError(f"{line:.40} does not fit in 64 bits")
            except ValueError as error:
                raise DataFileError(f"{path}, line {number}: {error}") from None
        return tokens

    def _lk_from_line(self, line: str) -> str:
        """A file's line as a token: less any spaces that no token of this layer could have."""
        return line.strip()

    def _lk_as_tokens(self, values: Any) -> list[Any]:
        """Any array of tokens, flattened, as Python's strings or ints."""
        raise NotImplementedError

    def _lk_documents(self, piece: Any) -> Iterable[list[Any]]:
        """The tokens of each example in a piece of the data for `adapt`."""
        tokens, shape = self._lk_as_tokens(piece), _shape_of(piece)
        length = max(shape[-1] if shape else 1, 1)
        return (tokens[start : start + length] for start in range(0, len(tokens), length))

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Takes the commonest tokens of the data as the vocabulary.

        Args:
            data: An array, a list or a table's column; or a Dataset or other source of batches.
            steps: The most batches to read from such a source.
        """
        if self.output_mode == "tf_idf" and not adapt_data.is_stream(data):
            if len(_shape_of(data)) == 1:  # a column, in which each item is one document
                data = np.reshape(as_text(data) if holds_text(data) else np.asarray(data), (-1, 1))
        adapt(self, data, steps)

    def finalize_state(self) -> None:
        """Takes the commonest tokens that `update_state` has counted, and forgets the counts."""
        super().finalize_state()
        self.reset_state()

    @property
    def _lk_is_adapted(self) -> bool:
        return self._lk_tokens is not None

    def _lk_tallied(self, tally: Any, piece: Any) -> Any:
        counts, documents_with, documents = tally or _no_counts()
        each = itertools.chain.from_iterable(map(self._lk_documents, rows_in(piece)))
        for tokens in track(each, progress_title(self), unit="row"):
            documents += 1
            counts.update(tokens)
            if self.output_mode == "tf_idf":
                documents_with.update(set(tokens))
        return counts, documents_with, documents

    def _lk_take(self, tally: Any) -> None:
        counts, documents_with, documents = tally or _no_counts()
        for token in _reserved_tokens(self):
            del counts[token]
        if not counts:
            raise ArgumentError("cannot adapt to data that has no tokens")
        room = self.max_tokens and self.max_tokens - len(special_tokens(self))
        tokens = sorted(counts, key=lambda token: (counts[token], token), reverse=True)[:room]
        weights = None
        if self.output_mode == "tf_idf":
            weights = [math.log(1 + documents / (1 + documents_with[token])) for token in tokens]
        install_vocabulary(self, tokens, weights)

    def _lk_make_table(self) -> None:
        raise NotImplementedError

    def _lk_config_value(self, name: str) -> Any:
        if name == "idf_weights":
            return None if self._lk_idf is None else self._lk_idf.tolist()
        if name == "vocabulary":
            return None if self._lk_tokens is None else self.get_vocabulary()
        return super()._lk_config_value(name)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        config = dict(config)
        size, vocabulary = config.pop("vocabulary_size", None), config.pop("vocabulary", None)
        weights = config.pop("idf_weights", None)
        layer = super().from_config(config)
        layer._lk_expected_size = size
        vocabulary = deserialize(vocabulary) if isinstance(vocabulary, dict) else vocabulary
        if vocabulary is not None and not isinstance(vocabulary, str):  # a config names no file
            layer.set_vocabulary(vocabulary, deserialize(weights))
        return layer

    def get_checkpoint_state(self) -> Any:
        tokens = np.array(self._lk_tokens or [], object if self._lk_token_type is str else "int64")
        weights = None if self._lk_idf is None else self._lk_idf.numpy()
        return {"tokens": None if self._lk_tokens is None else tokens, "idf_weights": weights}

    def set_checkpoint_state(self, state: Any) -> None:
        tokens = state["tokens"]
        install_vocabulary(
            self, None if tokens is None else self._lk_as_tokens(tokens), state["idf_weights"]
        )


def _no_counts() -> tuple[collections.Counter[Any], collections.Counter[Any], int]:
    """How often each token occurs, in how many documents it does, and the number of documents."""
    return collections.Counter(), collections.Counter(), 0


def rows_in(x: Any) -> list[Any]:
    """The innermost rows of a ragged or sparse tensor, or anything else whole."""
    if isinstance(x, SparseTensor):
        rows = x._flat(range(x.ndim - 1))
        order = ops.argsort(rows)
        x = RaggedTensor.from_value_rowids(x.values[order], rows[order], math.prod(x.shape[:-1]))
    if not isinstance(x, RaggedTensor):
        return [x]
    if isinstance(x.values, RaggedTensor):
        return rows_in(x.values)
    return [x.values[start:end] for start, end in itertools.pairwise(x.row_splits.tolist())]


def start_vocabulary(layer: VocabularyLayer, vocabulary: Any, idf_weights: Any) -> None:
    if vocabulary is not None:
        layer.set_vocabulary(vocabulary, idf_weights)
    elif idf_weights is not None:
        raise ArgumentError("idf_weights needs a vocabulary")


def first_oov_index(layer: VocabularyLayer) -> int:
    return int(layer.mask_token is not None and layer.output_mode == "int")


def special_tokens(layer: VocabularyLayer) -> list[Any]:
    return [layer.mask_token] * first_oov_index(layer) + [layer.oov_token] * layer.num_oov_indices


def check_tokens(layer: VocabularyLayer, tokens: list[Any], origin: str) -> None:
    counts = collections.Counter(tokens)
    for token in _reserved_tokens(layer):
        if token in counts:
            raise ArgumentError(
                f"{origin} has the special token {token!r} among its own. Leave it out, or "
                f"start with all of {special_tokens(layer)}."
            )
    if len(counts) < len(tokens):
        repeated = [token for token, count in counts.items() if count > 1]
        raise ArgumentError(f"{origin} has these tokens more than once: {repeated[:10]}")
    size = len(special_tokens(layer)) + len(tokens)
    if size > (layer.max_tokens or size):
        raise ArgumentError(
            f"{origin} has {size} tokens with the special ones, but max_tokens is "
            f"{layer.max_tokens}"
        )


def _reserved_tokens(layer: VocabularyLayer) -> list[Any]:
    return [layer.mask_token, *special_tokens(layer)]


def install_vocabulary(layer: VocabularyLayer, tokens: list[Any] | None, weights: Any) -> None:
    if weights is not None and len(weights) == len(tokens or ()):  # unknowns get the mean
        weights = [*[np.mean(weights)] * layer.num_oov_indices, *weights]
    layer._lk_tokens = tokens
    layer._lk_idf = None if weights is None else as_tensor(np.array(weights), float_dtype_of(layer))
    layer._lk_make_table()
    layer._lk_version += 1


def require_vocabulary(layer: VocabularyLayer) -> None:
    if layer._lk_tokens is None:
        raise StateError("there is no vocabulary yet: call adapt or set_vocabulary first")


def encode_ids(layer: VocabularyLayer, ids: Any) -> Any:
    """In modes other than "int", the mask's number is -1, and counts for nothing."""
    if layer.output_mode == "int":
        return ids
    depth = layer.vocabulary_size()
    is_unknown = layer._lk_tokens is None and not layer._lk_expected_size
    # A model may be made before `adapt`, for a vocabulary that is expected to be full.
    if layer.max_tokens and (
        layer.pad_to_max_tokens or (is_unknown and type(ids) is SymbolicTensor)
    ):
        depth = layer.max_tokens
    elif is_unknown:
        require_vocabulary(layer)
    dtype = float_dtype_of(layer) if layer.output_mode == "tf_idf" else "int64"
    is_counted = on_values(lambda x: x >= 0, ids)
    encoded = encode(layer, on_values(lambda x: ops.maximum(x, 0), ids), depth, dtype, is_counted)
    if layer._lk_idf is None:
        return encoded
    return encoded * ops.pad(layer._lk_idf, [(0, depth - layer._lk_idf.size)])


def _in_order(vocabulary: Any) -> Any:
    if isinstance(vocabulary, set | frozenset):
        raise ArgumentError("a set has no fixed order: pass sorted(vocabulary)")
    vocabulary = vocabulary if hasattr(vocabulary, "__array__") else list(vocabulary)
    if len(shape := _shape_of(vocabulary)) != 1:
        raise ArgumentError(f"a vocabulary is a flat list, got shape {shape}")
    return vocabulary


def _shape_of(values: Any) -> tuple[int, ...]:
    """NumPy's own would first make every string as long as the longest."""
    return np.shape(values if hasattr(values, "shape") else np.asarray(values, object))
