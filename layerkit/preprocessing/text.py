"""Keras 2's Tokenizer. New code should use `layers.TextVectorization`."""

from layerkit.compat.text import (
    Tokenizer as Tokenizer,
    hashing_trick as hashing_trick,
    one_hot as one_hot,
    text_to_word_sequence as text_to_word_sequence,
    tokenizer_from_json as tokenizer_from_json,
)
from layerkit.core.exports import export as _export

_export(__name__)
