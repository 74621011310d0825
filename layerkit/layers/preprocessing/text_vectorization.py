"""Text as token numbers."""

import itertools
import string
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.data.dataset import Dataset
from layerkit.data.text_files import check_encoding
from layerkit.layers.preprocessing import adapt_data, text_rules
from layerkit.layers.preprocessing.string_lookup import TextLayer, look_up_text
from layerkit.layers.preprocessing.vocabulary import (
    encode_ids,
    first_oov_index,
    rows_in,
    start_vocabulary,
)
from layerkit.ops.sparse.ragged_tensor import RaggedTensor


class TextVectorization(TextLayer):
    """Standardizes each text, splits it into tokens, and looks those up.

    In "int" mode, 0 is padding and 1 is any unknown token. Otherwise 0 is the unknown token.

    Case, punctuation and spaces are those of every script. Only for a vocabulary that was made by
    ASCII's rules, as Keras's are, do those rules apply. `unicode` says which, and is saved.

    Args:
        max_tokens: The largest size of the vocabulary, special tokens included.
        standardize: "lower_and_strip_punctuation", "lower", "strip_punctuation", None, or a
            function from one string to another.
        split: "whitespace", "character", None, or a function from a string to its tokens.
        ngrams: The most tokens to join into one, or a tuple of the lengths wanted.
        output_mode: "int", an encoding as in CategoryEncoding, or "tf_idf".
        output_sequence_length: In "int" mode, the length to pad or cut to. By default that of the
            batch's longest text.
        ragged: In "int" mode, whether to give a batch as a RaggedTensor, with no padding.
        pad_to_max_tokens: Whether encodings have `max_tokens` columns, however few are used.
        vocabulary: A sequence of tokens, or the path of a text file with one a line, in place of
            `adapt`.
        idf_weights: For "tf_idf", a weight for each token of `vocabulary`.
        sparse: Whether an encoding is a SparseTensor.
        encoding: That of inputs which are bytes, and of a vocabulary file.
        name: A name for display.

    Input shape:
        `(batch,)` or `(batch, 1)` texts. With `split=None`, `(batch, tokens)`.

    Output shape:
        `(batch, length)` for "int", and `(batch, vocabulary_size)` for "multi_hot", "count" and
        "tf_idf".

    Example:
        ```python
        import layerkit as keras

        vectorize = keras.layers.TextVectorization(output_sequence_length=4)
        vectorize.adapt(["The cat sat.", "The cat", "the"])
        assert vectorize(["the dog sat"]).tolist() == [[2, 1, 4, 0]]
        ```
    """

    _lk_own_config = ("unicode",)
    unicode = False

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
        unicode = kwargs.pop("unicode", None)  # from a config
        super().__init__(
            max_tokens, 1, "", "[UNK]", output_mode, pad_to_max_tokens, sparse, name=name, **kwargs
        )
        if not callable(standardize):
            one_of("standardize", standardize, text_rules.STANDARDS)
        self.standardize = standardize
        self.split = split if callable(split) else one_of("split", split, text_rules.SPLITS)
        if isinstance(ngrams, list | tuple):
            self._lk_widths = tuple(whole_number("ngrams", width) for width in ngrams)
        else:
            self._lk_widths = tuple(
                range(1, 2 if ngrams is None else whole_number("ngrams", ngrams) + 1)
            )
        self.ngrams = ngrams
        if output_sequence_length is not None:
            whole_number("output_sequence_length", output_sequence_length)
            if output_mode != "int":
                raise ArgumentError('output_sequence_length is only for output_mode="int"')
        self.output_sequence_length = output_sequence_length
        if ragged and (output_mode != "int" or output_sequence_length is not None):
            raise ArgumentError(
                'ragged is only for output_mode="int" with no output_sequence_length'
            )
        self.ragged, self.encoding = ragged, check_encoding(encoding)
        start_vocabulary(self, vocabulary, idf_weights)
        self.unicode = self.unicode if unicode is None else bool(unicode)

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Sets the tokens.

        Args:
            vocabulary: A sequence of tokens, or the path of a text file with one a line. It may
                start with the special tokens.
            idf_weights: For "tf_idf", a weight for each of them.
        """
        super().set_vocabulary(vocabulary, idf_weights)
        self.unicode = all(_survives_unicode(self, token) for token in self._lk_tokens or ())

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **({"unicode": True} if self.unicode else {})}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        layer = super().from_config({key: x for key, x in config.items() if key != "unicode"})
        if "output_mode" in config:  # or else it is a subclass's own, which sets the layer up anew
            layer.unicode = bool(config.get("unicode"))
        return layer

    def get_checkpoint_state(self) -> Any:
        return {**super().get_checkpoint_state(), "unicode": self.unicode}

    def set_checkpoint_state(self, state: Any) -> None:
        super().set_checkpoint_state(state)
        self.unicode = bool(state.get("unicode"))

    def _lk_from_line(self, line: str) -> str:
        return line.strip(string.whitespace) if self.split == "whitespace" else line

    def _lk_documents(self, piece: Any) -> Iterable[list[str]]:
        if self.split is None:
            rows = super()._lk_documents(piece)
            return (_with_ngrams(self, [_tokenize(self, s)[0] for s in row]) for row in rows)
        return (_with_ngrams(self, _tokenize(self, text)) for text in self._lk_as_tokens(piece))

    def adapt(  # type: ignore[override]
        self, data: Any, batch_size: int | None = None, steps: int | None = None
    ) -> None:
        """Takes the commonest tokens of some texts as the vocabulary.

        Args:
            data: An array, a list or a table's column; or a Dataset or other source of batches.
            batch_size: With `steps`, the size of the batches that an array is cut into.
            steps: The most batches to read.
        """
        if steps is not None and not adapt_data.is_stream(data):
            data = Dataset.from_tensor_slices(data).batch(batch_size or 32)
        super().adapt(data, steps)

    def _lk_tallied(self, tally: Any, piece: Any) -> Any:
        before, self.unicode = self.unicode, True
        try:
            return super()._lk_tallied(tally, piece)
        finally:
            self.unicode = before

    def _lk_take(self, tally: Any) -> None:
        super()._lk_take(tally)
        self.unicode = True

    def call(self, inputs: Any) -> Any:
        if isinstance(inputs, RaggedTensor):
            if self.output_mode in ("int", "one_hot") or isinstance(inputs.values, RaggedTensor):
                return inputs.with_values(self(inputs.values))
            return ops.stack([self(row) for row in rows_in(inputs)])
        length = self.output_sequence_length
        shape = inputs._spec.shape if isinstance(inputs, Tensor) else np.shape(inputs)
        rows = _rows_shape(self, shape)
        keeps_shape = (
            self.split is None and self._lk_widths == (1,) and (len(shape) < 2 or not length)
        )
        if isinstance(inputs, SymbolicTensor):
            return encode_ids(
                self, SymbolicTensor(shape if keeps_shape else (*rows, length), "int64")
            )
        if keeps_shape:
            tokens = [_tokenize(self, text)[0] for text in self._lk_as_tokens(inputs)]
            return encode_ids(self, as_tensor(look_up_text(self, tokens).reshape(shape)))
        documents = [tokens[:length] for tokens in self._lk_documents(inputs)]
        lengths = np.array(list(map(len, documents)), "int64")
        if self.ragged and len(rows) == 1:
            flat = look_up_text(self, [*itertools.chain(*documents)])
            return RaggedTensor.from_row_lengths(flat, lengths)
        length = length or int(lengths.max(initial=0))
        ids = np.full((len(documents), length), first_oov_index(self) - 1, "int64")
        ids[np.arange(length) < lengths[:, None]] = look_up_text(
            self, [*itertools.chain(*documents)]
        )
        return encode_ids(self, as_tensor(ids.reshape(*rows, length)))


def _tokenize(layer: TextVectorization, text: str) -> list[str]:
    if callable(layer.standardize):
        text = str(layer.standardize(text))
    else:
        text = text_rules.standardized(text, layer.standardize, layer.unicode)
    if callable(layer.split):
        return [x.decode(layer.encoding) if type(x) is bytes else str(x) for x in layer.split(text)]
    return text_rules.tokens_of(text, layer.split, layer.unicode)


def _survives_unicode(layer: TextVectorization, token: str) -> bool:
    """Whether some text still gives this token under the rules of every script."""
    if token.isascii():
        return True
    standard = None if callable(layer.standardize) else layer.standardize
    text = text_rules.standardized(token, standard, True)
    if layer.split == "whitespace":
        text = " ".join(text_rules.tokens_of(text, layer.split, True))
    return text == token


def _with_ngrams(layer: TextVectorization, tokens: list[str]) -> list[str]:
    if layer._lk_widths == (1,):
        return tokens
    return [
        " ".join(tokens[start : start + width])
        for width in layer._lk_widths
        for start in range(len(tokens) - width + 1)
    ]


def _rows_shape(layer: TextVectorization, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    """The shape less any axis of tokens."""
    if layer.split is None:
        return shape[:-1]
    if len(shape) > 1 and shape[-1] != 1:
        raise ShapeError(
            f"expected one text an example, in shape (batch,) or (batch, 1); got {shape}. "
            "If these are tokens already, pass split=None."
        )
    return shape[:-1] if len(shape) > 1 else shape
