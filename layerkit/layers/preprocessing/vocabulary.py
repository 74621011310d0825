"""What the layers that look up tokens share: a vocabulary, learning it, and keeping it."""

import collections
import math
import os
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, DataFileError, StateError
from layerkit.core.serialization import deserialize
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.data.text_files import read_text
from layerkit.layers.preprocessing import adapting
from layerkit.layers.preprocessing.encoding import ENCODINGS, _CategoricalLayer, encode


class _VocabularyLayer(_CategoricalLayer):
    """Numbers its tokens after the special ones: the mask in "int" mode, then the unknowns."""

    _modes = ("int", *ENCODINGS, "tf_idf")
    _untracked = frozenset({"_tokens", "_idf", "_table"})
    _token_type: ClassVar[type] = str
    _tokens: list[Any] | None = None
    _idf: Tensor | None = None
    _expected_size: int | None = None  # from a config whose vocabulary is in a file of its own
    _version = 0  # tracked in place of the tables, so that graphs notice new ones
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
        super().__init__(
            {"binary": "multi_hot", "tf-idf": "tf_idf"}.get(output_mode, output_mode),
            sparse,
            **kwargs,
        )
        self.num_oov_indices = whole_number("num_oov_indices", num_oov_indices, least=0)
        self.mask_token, self.oov_token = mask_token, oov_token
        least = max(len(self._special_tokens), 2)
        self.max_tokens = (
            None if max_tokens is None else whole_number("max_tokens", max_tokens, least)
        )
        if pad_to_max_tokens and max_tokens is None:
            raise ArgumentError("pad_to_max_tokens needs max_tokens")
        self.pad_to_max_tokens = pad_to_max_tokens

    def _start_with(self, vocabulary: Any, idf_weights: Any) -> None:
        if vocabulary is not None:
            self.set_vocabulary(vocabulary, idf_weights)
        elif idf_weights is not None:
            raise ArgumentError("idf_weights needs a vocabulary")

    @property
    def _first_oov(self) -> int:
        return int(self.mask_token is not None and self.output_mode == "int")

    @property
    def _special_tokens(self) -> list[Any]:
        return [self.mask_token] * self._first_oov + [self.oov_token] * self.num_oov_indices

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The tokens, each at its own number. Without the special ones, the rest move up."""
        return (self._special_tokens if include_special_tokens else []) + (self._tokens or [])

    def vocabulary_size(self) -> int:
        """The number of tokens, the special ones included."""
        if self._tokens is None and self._expected_size:
            return self._expected_size
        return len(self._special_tokens) + len(self._tokens or ())

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Sets the tokens, from a sequence or a file with one a line, and any "tf_idf" weights."""
        if (idf_weights is None) == (self.output_mode == "tf_idf"):
            raise ArgumentError('give idf_weights if output_mode is "tf_idf", and only then')
        is_file = isinstance(vocabulary, str | os.PathLike)
        origin = os.fspath(vocabulary) if is_file else "the vocabulary"
        tokens = self._read_file(origin) if is_file else self._as_tokens(_in_order(vocabulary))
        if not tokens:
            raise ArgumentError(f"{origin} has no tokens")
        weights = None if idf_weights is None else np.asarray(idf_weights, "float64")
        if weights is not None and weights.shape != (len(tokens),):
            raise ArgumentError(f"expected {len(tokens)} idf_weights, got shape {weights.shape}")
        special = self._special_tokens
        tokens = tokens[len(special) :] if tokens[: len(special)] == special else tokens
        self._check_tokens(tokens, origin)
        self._install(tokens, weights)

    def _check_tokens(self, tokens: list[Any], origin: str) -> None:
        counts = collections.Counter(tokens)
        for token in self._reserved_tokens():
            if token in counts:
                raise ArgumentError(
                    f"{origin} has the special token {token!r} among its own. Leave it out, or "
                    f"start with all of {self._special_tokens}."
                )
        if len(counts) < len(tokens):
            repeated = [token for token, count in counts.items() if count > 1]
            raise ArgumentError(f"{origin} has these tokens more than once: {repeated[:10]}")
        size = len(self._special_tokens) + len(tokens)
        if size > (self.max_tokens or size):
            raise ArgumentError(
                f"{origin} has {size} tokens with the special ones, but max_tokens is "
                f"{self.max_tokens}"
            )

    def _reserved_tokens(self) -> list[Any]:
        return [self.mask_token, *self._special_tokens]

    def _read_file(self, path: str) -> list[Any]:
        lines = read_text(path, self.encoding).split("\n")
        while lines and not self._from_line(lines[-1]):
            lines.pop()
        tokens = []
        for number, line in enumerate(map(self._from_line, lines), 1):
            try:
                if not line and not (number == 1 and self.mask_token == ""):
                    raise ValueError("a blank line would move every later token's number")
                tokens.append(self._token_type(line))
            except ValueError as error:
                raise DataFileError(f"{path}, line {number}: {error}") from None
        return tokens

    def _from_line(self, line: str) -> str:
        """A file's line as a token: less any spaces that no token of this layer could have."""
        return line.strip()

    def _as_tokens(self, values: Any) -> list[Any]:
        """Any array of tokens, flattened, as Python's strings or ints."""
        raise NotImplementedError

    def _documents(self, piece: Any) -> Iterable[list[Any]]:
        """The tokens of each example in a piece of the data for `adapt`."""
        tokens, shape = self._as_tokens(piece), np.shape(piece)
        length = max(shape[-1] if shape else 1, 1)
        return (tokens[start : start + length] for start in range(0, len(tokens), length))

    def adapt(self, data: Any, steps: int | None = None) -> None:
        """Takes the commonest tokens of an array, a list, or `steps` batches of a dataset."""
        counts: collections.Counter[Any] = collections.Counter()
        documents_with: collections.Counter[Any] = collections.Counter()
        documents = 0
        for piece in adapting.pieces(data, steps):
            for tokens in self._documents(piece):
                documents += 1
                counts.update(tokens)
                if self.output_mode == "tf_idf":
                    documents_with.update(set(tokens))
        for token in self._reserved_tokens():
            del counts[token]
        if not counts:
            raise ArgumentError("cannot adapt to data that has no tokens")
        room = self.max_tokens and self.max_tokens - len(self._special_tokens)
        tokens = sorted(counts, key=lambda token: (counts[token], token), reverse=True)[:room]
        weights = None
        if self.output_mode == "tf_idf":
            weights = [math.log(1 + documents / (1 + documents_with[token])) for token in tokens]
        self._install(tokens, weights)

    def _install(self, tokens: list[Any] | None, weights: Any) -> None:
        if weights is not None and len(weights) == len(tokens or ()):  # unknowns get the mean
            weights = [*[np.mean(weights)] * self.num_oov_indices, *weights]
        self._tokens = tokens
        self._idf = None if weights is None else as_tensor(np.array(weights), self._float_dtype)
        self._make_table()
        self._version += 1

    def _make_table(self) -> None:
        raise NotImplementedError

    def _require_vocabulary(self) -> None:
        if self._tokens is None:
            raise StateError("there is no vocabulary yet: call adapt or set_vocabulary first")

    def _encode(self, ids: Tensor) -> Tensor:
        """In modes other than "int", the mask's number is -1, and counts for nothing."""
        if self.output_mode == "int":
            return ids
        if not (self.pad_to_max_tokens or self._expected_size):
            self._require_vocabulary()
        depth = (self.pad_to_max_tokens and self.max_tokens) or self.vocabulary_size()
        dtype = self._float_dtype if self.output_mode == "tf_idf" else "int64"
        encoded = encode(ops.maximum(ids, 0), self.output_mode, depth, dtype, ids >= 0)
        if self._idf is None:
            return encoded
        return encoded * ops.pad(self._idf, [(0, depth - self._idf.size)])

    def _config_value(self, name: str) -> Any:
        if name == "idf_weights":
            return None if self._idf is None else self._idf.tolist()
        if name == "vocabulary":
            return None if self._tokens is None else self.get_vocabulary()
        return super()._config_value(name)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        config = dict(config)
        size, vocabulary = config.pop("vocabulary_size", None), config.pop("vocabulary", None)
        weights = config.pop("idf_weights", None)
        layer = super().from_config(config)
        layer._expected_size = size
        vocabulary = deserialize(vocabulary) if isinstance(vocabulary, dict) else vocabulary
        if vocabulary is not None and not isinstance(vocabulary, str):  # a config names no file
            layer.set_vocabulary(vocabulary, deserialize(weights))
        return layer

    def get_checkpoint_state(self) -> Any:
        tokens = np.array(self._tokens or [], object if self._token_type is str else "int64")
        weights = None if self._idf is None else self._idf.numpy()
        return {"tokens": None if self._tokens is None else tokens, "idf_weights": weights}

    def set_checkpoint_state(self, state: Any) -> None:
        tokens = state["tokens"]
        self._install(None if tokens is None else self._as_tokens(tokens), state["idf_weights"])


def _in_order(vocabulary: Any) -> Any:
    if isinstance(vocabulary, set | frozenset):
        raise ArgumentError("a set has no fixed order: pass sorted(vocabulary)")
    vocabulary = vocabulary if hasattr(vocabulary, "__array__") else list(vocabulary)
    if np.ndim(vocabulary) != 1:
        raise ArgumentError(f"a vocabulary is a flat list, got shape {np.shape(vocabulary)}")
    return vocabulary
