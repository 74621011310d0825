"""Text as token numbers."""

import itertools
import re
import string
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, refuse, whole_number
from layerkit.data import Dataset
from layerkit.data.text_files import check_encoding
from layerkit.layers.preprocessing import adapting
from layerkit.layers.preprocessing.lookup import _TextLayer

__all__ = ["TextVectorization"]

# Case, punctuation and white space are ASCII's, as in Keras, so that its vocabularies fit.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_TRANSLATIONS: dict[str | None, dict[int, Any]] = {
    "lower_and_strip_punctuation": {**_LOWER, **_NO_PUNCTUATION},
    "lower": _LOWER,
    "strip_punctuation": _NO_PUNCTUATION,
    None: {},
}
_SPLITS: dict[str | None, Callable[[str], list[str]]] = {
    "whitespace": re.compile(r"\S+", re.ASCII).findall,
    "character": list,
    None: lambda text: [text],
}


class TextVectorization(_TextLayer):
    """Standardizes each text, splits it into tokens, and looks those up.

    In "int" mode, 0 is padding and 1 is any unknown token. Otherwise 0 is the unknown token.

    Args:
        max_tokens: The largest size of the vocabulary, special tokens included.
        standardize: "lower_and_strip_punctuation", "lower", "strip_punctuation", None, or a
            function from one string to another.
        split: "whitespace", "character", None, or a function from a string to its tokens.
        ngrams: The most tokens to join into one, or a tuple of the lengths wanted.
        output_mode: "int", an encoding as in CategoryEncoding, or "tf_idf".
        output_sequence_length: In "int" mode, the length to pad or cut to. By default that of the
            batch's longest text.
        pad_to_max_tokens, vocabulary, idf_weights, encoding: As in StringLookup.
    """

    def __init__(
        self,
        max_tokens: int | None = None,
        standardize: Any = "lower_and_strip_punctuation",
        split: Any = "whitespace",
        ngrams: Any = None,
        output_mode: str = "int",
        output_sequence_length: int | None = None,
        pad_to_max_tokens: bool = False,
        vocabulary: Any = None,
        idf_weights: Any = None,
        sparse: bool = False,
        ragged: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            max_tokens, 1, "", "[UNK]", output_mode, pad_to_max_tokens, sparse, name=name, **kwargs
        )
        if not callable(standardize):
            one_of("standardize", standardize, _TRANSLATIONS)
        self.standardize = standardize
        self.split = split if callable(split) else one_of("split", split, _SPLITS)
        if isinstance(ngrams, list | tuple):
            self._widths = tuple(whole_number("ngrams", width) for width in ngrams)
        else:
            self._widths = tuple(
                range(1, 2 if ngrams is None else whole_number("ngrams", ngrams) + 1)
            )
        self.ngrams = ngrams
        if output_sequence_length is not None:
            whole_number("output_sequence_length", output_sequence_length)
            if output_mode != "int":
                raise ArgumentError('output_sequence_length is only for output_mode="int"')
        self.output_sequence_length = output_sequence_length
        refuse("ragged", ragged, "rows are padded with 0, which Embedding(mask_zero=True) masks")
        self.ragged, self.encoding = ragged, check_encoding(encoding)
        self._start_with(vocabulary, idf_weights)

    def _from_line(self, line: str) -> str:
        return line.strip(string.whitespace) if self.split == "whitespace" else line

    def _tokenize(self, text: str) -> list[str]:
        if callable(self.standardize):
            text = str(self.standardize(text))
        else:
            text = text.translate(_TRANSLATIONS[self.standardize])
        return list(self.split(text)) if callable(self.split) else _SPLITS[self.split](text)

    def _with_ngrams(self, tokens: list[str]) -> list[str]:
        if self._widths == (1,):
            return tokens
        return [
            " ".join(tokens[start : start + width])
            for width in self._widths
            for start in range(len(tokens) - width + 1)
        ]

    def _rows_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        """The shape less any axis of tokens."""
        if self.split is None:
            return shape[:-1]
        if len(shape) > 1 and shape[-1] != 1:
            raise ShapeError(
                f"expected one text an example, in shape (batch,) or (batch, 1); got {shape}. "
                "If these are tokens already, pass split=None."
            )
        return shape[:-1] if len(shape) > 1 else shape

    def _documents(self, piece: Any) -> Iterable[list[str]]:
        if self.split is None:
            rows = super()._documents(piece)
            return (self._with_ngrams([self._tokenize(s)[0] for s in row]) for row in rows)
        return (self._with_ngrams(self._tokenize(text)) for text in self._as_tokens(piece))

    def adapt(  # type: ignore[override]
        self, data: Any, batch_size: int | None = None, steps: int | None = None
    ) -> None:
        """Takes the commonest tokens of some texts, or of their first `steps` batches."""
        if steps is not None and not adapting.is_stream(data):
            data = Dataset.from_tensor_slices(data).batch(batch_size or 32)
        super().adapt(data, steps)

    def call(self, inputs: Any) -> Tensor:
        length = self.output_sequence_length
        shape = inputs._spec.shape if isinstance(inputs, Tensor) else np.shape(inputs)
        rows = self._rows_shape(shape)
        keeps_shape = self.split is None and self._widths == (1,) and (len(shape) < 2 or not length)
        if isinstance(inputs, SymbolicTensor):
            return self._encode(SymbolicTensor(shape if keeps_shape else (*rows, length), "int64"))
        if keeps_shape:
            tokens = [self._tokenize(text)[0] for text in self._as_tokens(inputs)]
            return self._encode(as_tensor(self._look_up(tokens).reshape(shape)))
        documents = [tokens[:length] for tokens in self._documents(inputs)]
        lengths = np.array(list(map(len, documents)), "int64")
        length = length or int(lengths.max(initial=0))
        ids = np.full((len(documents), length), self._first_oov - 1, "int64")
        ids[np.arange(length) < lengths[:, None]] = self._look_up([*itertools.chain(*documents)])
        return self._encode(as_tensor(ids.reshape(*rows, length)))
