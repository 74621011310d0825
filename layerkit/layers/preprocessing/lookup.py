"""Strings and whole numbers as their places in a vocabulary."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError, warn
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text
from layerkit.core.validation import one_of
from layerkit.data.text_files import check_encoding
from layerkit.layers.preprocessing import adapting
from layerkit.layers.preprocessing.encoding import as_ids, is_text
from layerkit.layers.preprocessing.vocabulary import _VocabularyLayer
from layerkit.ops.nn.categories import (
    REQUIRE_FOUND,
    UNKNOWN_PLACE,
    Salt,
    as_salt,
    hash_integers,
    hash_text,
    unknown_token,
)

__all__ = ["IntegerLookup", "StringLookup"]


class _TextLayer(_VocabularyLayer):
    """A vocabulary of strings, which are looked up before any compiled step."""

    salt: Salt = None
    _table: dict[str, int]

    def _as_tokens(self, values: Any) -> list[str]:
        if isinstance(values, Tensor) and values.size:
            raise DTypeError(f"expected text, got {values.dtype}. For numbers use IntegerLookup.")
        try:
            return [s if type(s) is str else s.decode(self.encoding) for s in as_text(values).flat]
        except UnicodeDecodeError as error:
            raise ArgumentError(
                f"{error.object!r:.60} is not {self.encoding} text: pass the layer its `encoding`"
            ) from None

    def _make_table(self) -> None:
        self._table = dict(zip(self._tokens or (), itertools.count(len(self._special_tokens))))
        if self.mask_token is not None:
            self._table[self.mask_token] = self._first_oov - 1

    def _look_up(self, tokens: list[str]) -> NDArray[Any]:
        self._require_vocabulary()
        found = map(self._table.get, tokens, itertools.repeat(UNKNOWN_PLACE))
        ids = np.fromiter(found, "int64", len(tokens))
        unknown = np.flatnonzero(ids == UNKNOWN_PLACE)
        ids[unknown] = self._first_oov
        if unknown.size and not self.num_oov_indices:
            raise unknown_token(tokens[unknown[0]])
        if self.num_oov_indices > 1:
            strays = np.array(tokens, object)[unknown]
            ids[unknown] += np.asarray(hash_text(strays, self.num_oov_indices, self.salt))
        return ids


def _checked_invert(invert: bool, output_mode: str) -> bool:
    if invert and output_mode != "int":
        raise ArgumentError(f'invert=True needs output_mode="int", got {output_mode!r}')
    return invert


class StringLookup(_TextLayer):
    """Each string's place in a vocabulary, which is given or comes from `adapt`.

    Args:
        max_tokens: The largest size of the vocabulary, special tokens included.
        num_oov_indices: Among how many numbers unknown strings are hashed. With 0 they are errors.
        mask_token: A string that gets the number 0, and that encodings leave out.
        oov_token: What stands for unknown strings in the vocabulary.
        vocabulary: A sequence of strings, or the path of a file with one a line.
        idf_weights: For "tf_idf", a weight for each string of `vocabulary`.
        invert: Whether to turn numbers into strings instead.
        output_mode: "int", an encoding as in CategoryEncoding, or "tf_idf".
        pad_to_max_tokens: Whether encodings have `max_tokens` columns.
        encoding: That of inputs which are bytes, and of a vocabulary file.
        salt: As in Hashing, for unknown strings.
    """

    _untracked = frozenset({"_tokens_by_number"})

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
        self.invert = _checked_invert(invert, output_mode)
        self.encoding, self.salt = check_encoding(encoding), as_salt(salt)
        self._start_with(vocabulary, idf_weights)

    def _from_line(self, line: str) -> str:
        return line

    def _read_file(self, path: str) -> list[Any]:
        tokens = super()._read_file(path)
        are_letters = all(len(token) <= 1 for token in tokens if token != self.oov_token)
        padded = next((x for x in tokens if x.strip() != x and not are_letters), None)
        if padded is not None:
            warn(f"{path} has the line {padded!r}, whose spaces count as part of a token")
        return tokens

    def call(self, inputs: Any) -> Any:
        if isinstance(inputs, SymbolicTensor):
            outputs = SymbolicTensor(inputs._spec.shape, STRING if self.invert else "int64")
            return self._encode(outputs)
        if not self.invert:
            ids = self._look_up(self._as_tokens(inputs)).reshape(np.shape(inputs))
            return self._encode(as_tensor(ids))
        self._require_vocabulary()
        ids, tokens = np.asarray(as_ids(inputs)), self._tokens_by_number
        return tokens[np.where((ids >= 0) & (ids < len(tokens)), ids, -1)]

    def _make_table(self) -> None:
        super()._make_table()
        self._tokens_by_number = np.array([*self.get_vocabulary(), self.oov_token], object)


class IntegerLookup(_VocabularyLayer):
    """Each whole number's place in a vocabulary. Most arguments are StringLookup's.

    Args:
        vocabulary_dtype: "int64", the only choice.
        oov_method: How unknown numbers are spread: "floormod" by remainder, or "farmhash".
    """

    _token_type = int

    def __init__(
        self,
        max_tokens: int | None = None,
        num_oov_indices: int = 1,
        mask_token: int | None = None,
        oov_token: int = -1,
        vocabulary: Any = None,
        vocabulary_dtype: str = "int64",
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        sparse: bool = False,
        pad_to_max_tokens: bool = False,
        oov_method: str = "floormod",
        salt: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        specials = num_oov_indices, mask_token, oov_token
        super().__init__(
            max_tokens, *specials, output_mode, pad_to_max_tokens, sparse, name=name, **kwargs
        )
        self.invert = _checked_invert(invert, output_mode)
        self.vocabulary_dtype = one_of("vocabulary_dtype", vocabulary_dtype, ["int64"])
        self.oov_method = one_of("oov_method", oov_method, ["floormod", "farmhash"])
        self.salt = as_salt(salt)
        if salt is not None and oov_method != "farmhash":
            raise ArgumentError('salt is only for oov_method="farmhash"')
        self._start_with(vocabulary, idf_weights)

    def _as_tokens(self, values: Any) -> list[int]:
        numbers = np.ravel(adapting.numbers(values))
        broken = numbers[~np.isfinite(numbers) | (numbers != np.floor(numbers))]
        if broken.size:
            raise DTypeError(f"expected whole numbers, got {broken[0]}")
        return numbers.astype("int64").tolist()

    def _make_table(self) -> None:
        # The extra entry is for what is not found, and gives even an empty table a last place.
        tokens = np.array([*self.get_vocabulary(), self.oov_token], "int64")
        first = len(self._special_tokens)
        order = first + np.argsort(tokens[first:-1])
        self._table = [as_tensor(x) for x in (tokens, tokens[order], np.append(order, -1))]

    def call(self, inputs: Any) -> Tensor:
        if is_text(inputs):
            raise DTypeError("expected whole numbers, got text: for that use StringLookup")
        x = as_ids(inputs)
        if isinstance(x, SymbolicTensor) and self._tokens is None:
            return self._encode(x)
        self._require_vocabulary()
        tokens, rising, order = self._table
        if self.invert:
            return ops.take(tokens, ops.where((x >= 0) & (x < len(tokens)), x, -1))
        places = ops.take(order, ops.searchsorted(rising, x))
        found = (ops.take(tokens, places) == x) & (places >= 0)
        if self.mask_token is not None:
            masked = x == self.mask_token
            places, found = ops.where(masked, self._first_oov - 1, places), found | masked
        if not self.num_oov_indices:
            return self._encode(apply(REQUIRE_FOUND, (ops.where(found, places, UNKNOWN_PLACE), x)))
        return self._encode(ops.where(found, places, self._number_for_unknown(x)))

    def _number_for_unknown(self, x: Tensor) -> Any:
        if self.num_oov_indices == 1:
            return self._first_oov
        if self.oov_method == "floormod":
            return self._first_oov + x % self.num_oov_indices
        return self._first_oov + hash_integers(x, self.num_oov_indices, self.salt)
