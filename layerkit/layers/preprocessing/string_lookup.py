"""Strings as their places in a vocabulary."""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DataFileError, DTypeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text
from layerkit.core.validation import one_of
from layerkit.data.text_files import check_encoding
from layerkit.layers.preprocessing.category_encoding import as_ids, on_values
from layerkit.layers.preprocessing.vocabulary import (
    VocabularyLayer,
    encode_ids,
    first_oov_index,
    require_vocabulary,
    special_tokens,
    start_vocabulary,
)
from layerkit.ops.nn.categories import (
    UNKNOWN_PLACE,
    Salt,
    as_salt,
    hash_text,
    unknown_token,
)
from layerkit.ops.strings.string_tensor import as_result


class TextLayer(VocabularyLayer):
    """A vocabulary of strings, which are looked up before any compiled step."""

    salt: Salt = None
    _lk_table: dict[str, int]

    def _lk_as_tokens(self, values: Any) -> list[str]:
        if isinstance(values, Tensor) and values.size:
            raise DTypeError(f"expected text, got {values.dtype}. For numbers use IntegerLookup.")
        try:
            return [s if type(s) is str else s.decode(self.encoding) for s in as_text(values).flat]
        except UnicodeDecodeError as error:
            raise ArgumentError(
                f"{error.object!r:.60} is not {self.encoding} text: pass the layer its `encoding`"
            ) from None

    def _lk_make_table(self) -> None:
        self._lk_table = dict(
            zip(self._lk_tokens or (), itertools.count(len(special_tokens(self))))
        )
        if self.mask_token is not None:
            self._lk_table[self.mask_token] = first_oov_index(self) - 1


def look_up_text(layer: TextLayer, tokens: list[str]) -> NDArray[Any]:
    require_vocabulary(layer)
    found = map(layer._lk_table.get, tokens, itertools.repeat(UNKNOWN_PLACE))
    ids = np.fromiter(found, "int64", len(tokens))
    unknown = np.flatnonzero(ids == UNKNOWN_PLACE)
    ids[unknown] = first_oov_index(layer)
    if unknown.size and not layer.num_oov_indices:
        raise unknown_token(tokens[unknown[0]])
    if layer.num_oov_indices > 1:
        unknown_tokens = np.array(tokens, object)[unknown]
        ids[unknown] += np.asarray(hash_text(unknown_tokens, layer.num_oov_indices, layer.salt))
    return ids


def checked_invert(invert: bool, output_mode: str) -> bool:
    if invert and output_mode != "int":
        raise ArgumentError(f'invert=True needs output_mode="int", got {output_mode!r}')
    return invert


class StringLookup(TextLayer):
    """Each string's place in a vocabulary, which is given or comes from `adapt`.

    Args:
        max_tokens: The largest size of the vocabulary, special tokens included.
        num_oov_indices: Among how many numbers unknown strings are spread. With 0 they are errors.
        mask_token: A string that gets the number 0, and that encodings leave out.
        oov_token: What stands for unknown strings in the vocabulary.
        vocabulary: A sequence of strings, or the path of a text file with one a line.
        idf_weights: For "tf_idf", a weight for each string of `vocabulary`.
        invert: Whether to turn places back into strings instead.
        output_mode: "int" for the places; "one_hot", "multi_hot" or "count", as in
            CategoryEncoding; or "tf_idf" for counts times weights that favour rare strings.
        pad_to_max_tokens: Whether encodings have `max_tokens` columns, however few are used.
        sparse: Whether an encoding is a SparseTensor.
        name: A name for display.
        encoding: That of inputs which are bytes, and of a vocabulary file.
        salt: As in Hashing, for spreading unknown strings.

    Input shape:
        Any, dense, ragged or sparse.

    Output shape:
        The input's for "int", and otherwise as in CategoryEncoding.

    Example:
        ```python
        import layerkit as keras

        lookup = keras.layers.StringLookup(vocabulary=["red", "green"])
        assert lookup(["green", "mauve", "red"]).tolist() == [2, 0, 1]
        ```
    """

    _lk_untracked = frozenset({"_lk_tokens_by_number"})

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: str | None = None,
        oov_token: str = "[UNK]",
        vocabulary: Any = None,
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        pad_to_max_tokens: bool = False,
        sparse: bool = False,
        encoding: str = "utf-8",
        name: str | None = None,
        salt: Any = None,
        **kwargs: Any,
    ) -> None:
        one_of("oov_method", kwargs.pop("oov_method", "floormod"), ["floormod"])  # in Keras's files
        specials = num_oov_indices, mask_token, oov_token
        super().__init__(
            max_tokens, *specials, output_mode, pad_to_max_tokens, sparse, name=name, **kwargs
        )
        self.invert = checked_invert(invert, output_mode)
        self.encoding, self.salt = check_encoding(encoding), as_salt(salt)
        start_vocabulary(self, vocabulary, idf_weights)

    def _lk_from_line(self, line: str) -> str:
        return line

    def _lk_read_file(self, path: str) -> list[Any]:
        tokens = super()._lk_read_file(path)
        if all(len(token) <= 1 for token in tokens if token != self.oov_token):
            return tokens  # among letters, a space is one more
        while not tokens[-1].strip() and len(tokens) > 1:
            tokens.pop()
        for number, token in enumerate(tokens, 1):
            if token.strip() != token:
                raise DataFileError(
                    f"{path}, line {number}: {token!r:.60} has spaces round it. Remove them, or if "
                    "they are part of the token, pass the vocabulary as a list."
                )
        return tokens

    def call(self, inputs: Any) -> Any:
        return encode_ids(self, on_values(functools.partial(_look_up, self), inputs))

    def _lk_make_table(self) -> None:
        super()._lk_make_table()
        self._lk_tokens_by_number = np.array([*self.get_vocabulary(), self.oov_token], object)


def _look_up(layer: StringLookup, inputs: Any) -> Any:
    if isinstance(inputs, SymbolicTensor):
        return SymbolicTensor(inputs._spec.shape, STRING if layer.invert else "int64")
    if not layer.invert:
        return as_tensor(look_up_text(layer, layer._lk_as_tokens(inputs)).reshape(np.shape(inputs)))
    require_vocabulary(layer)
    ids, tokens = np.asarray(as_ids(inputs)), layer._lk_tokens_by_number
    return as_result(tokens[np.where((ids >= 0) & (ids < len(tokens)), ids, -1)])
