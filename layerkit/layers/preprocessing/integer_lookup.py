"""Whole numbers as their places in a vocabulary."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.preprocessing import adapt_data
from layerkit.layers.preprocessing.category_encoding import as_ids, is_text, on_values
from layerkit.layers.preprocessing.string_lookup import checked_invert
from layerkit.layers.preprocessing.vocabulary import (
    VocabularyLayer,
    encode_ids,
    first_oov_index,
    require_vocabulary,
    special_tokens,
    start_vocabulary,
)
from layerkit.ops.nn.categories import (
    REQUIRE_FOUND,
    UNKNOWN_PLACE,
    as_salt,
    hash_integers,
)


class IntegerLookup(VocabularyLayer):
    """Each whole number's place in a vocabulary, which is given or comes from `adapt`.

    Args:
        max_tokens: The largest size of the vocabulary, special tokens included.
        num_oov_indices: Among how many numbers unknown values are spread. With 0 they are errors.
        mask_token: A value that gets the number 0, and that encodings leave out.
        oov_token: What stands for unknown values in the vocabulary.
        vocabulary: A sequence of values, or the path of a text file with one a line.
        idf_weights: For "tf_idf", a weight for each value of `vocabulary`.
        invert: Whether to turn places back into values instead.
        output_mode: "int" for the places; "one_hot", "multi_hot" or "count", as in
            CategoryEncoding; or "tf_idf" for counts times weights that favour rare values.
        pad_to_max_tokens: Whether encodings have `max_tokens` columns, however few are used.
        sparse: Whether an encoding is a SparseTensor.
        name: A name for display.
        vocabulary_dtype: "int64", the only choice.
        oov_method: How unknown values are spread: "floormod" by remainder, or "farmhash".
        salt: As in Hashing, for "farmhash".

    Input shape:
        Any, dense, ragged or sparse.

    Output shape:
        The input's for "int", and otherwise as in CategoryEncoding.
    """

    _lk_token_type = int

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
        self.invert = checked_invert(invert, output_mode)
        self.vocabulary_dtype = one_of("vocabulary_dtype", vocabulary_dtype, ["int64"])
        self.oov_method = one_of("oov_method", oov_method, ["floormod", "farmhash"])
        self.salt = as_salt(salt)
        if salt is not None and oov_method != "farmhash":
            raise ArgumentError('salt is only for oov_method="farmhash"')
        start_vocabulary(self, vocabulary, idf_weights)

    def _lk_as_tokens(self, values: Any) -> list[int]:
        numbers = np.ravel(adapt_data.numbers(values))
        broken = numbers[~np.isfinite(numbers) | (numbers != np.floor(numbers))]
        if broken.size:
            raise DTypeError(f"expected whole numbers, got {broken[0]}")
        return numbers.astype("int64").tolist()

    def _lk_make_table(self) -> None:
        # The extra entry is for what is not found, and gives even an empty table a last place.
        tokens = np.array([*self.get_vocabulary(), self.oov_token], "int64")
        first = len(special_tokens(self))
        order = first + np.argsort(tokens[first:-1])
        self._lk_table = [as_tensor(x) for x in (tokens, tokens[order], np.append(order, -1))]

    def call(self, inputs: Any) -> Any:
        if is_text(inputs):
            raise DTypeError("expected whole numbers, got text: for that use StringLookup")
        return encode_ids(self, on_values(lambda x: _look_up(self, as_ids(x)), inputs))


def _look_up(layer: IntegerLookup, x: Tensor) -> Tensor:
    if isinstance(x, SymbolicTensor) and layer._lk_tokens is None:
        return x
    require_vocabulary(layer)
    tokens, rising, order = layer._lk_table
    if layer.invert:
        return ops.take(tokens, ops.where((x >= 0) & (x < len(tokens)), x, -1))
    places = ops.take(order, ops.searchsorted(rising, x))
    found = (ops.take(tokens, places) == x) & (places >= 0)
    if layer.mask_token is not None:
        masked = x == layer.mask_token
        places, found = ops.where(masked, first_oov_index(layer) - 1, places), found | masked
    if not layer.num_oov_indices:
        return apply(REQUIRE_FOUND, (ops.where(found, places, UNKNOWN_PLACE), x))
    return ops.where(found, places, _number_for_unknown(layer, x))


def _number_for_unknown(layer: IntegerLookup, x: Tensor) -> Any:
    if layer.num_oov_indices == 1:
        return first_oov_index(layer)
    if layer.oov_method == "floormod":
        return first_oov_index(layer) + x % layer.num_oov_indices
    return first_oov_index(layer) + hash_integers(x, layer.num_oov_indices, layer.salt)
