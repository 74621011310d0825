"""From strings to the dict of arrays that a text backbone takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.text import holds_text
from layerkit.core.tree import map_nest
from layerkit.core.validation import one_of, whole_number
from layerkit.data.packing import pack_x_y_sample_weight
from layerkit.hub.preprocessing.tokenizer import Tokenizer, as_strings, encode, is_conversation
from layerkit.hub.preprocessing.tokenizer_files import tokenizer_arguments, tokenizer_settings
from layerkit.hub.presets.preset import Preset
from layerkit.layers.base.layer import Layer

Features = dict[str, NDArray[Any]]


class Encoded(NamedTuple):
    """One text or pair as tokens."""

    ids: NDArray[np.int32]
    second: int  # where the second text of a pair begins, or the number of ids
    unpooled: int = 0  # how many of the first tokens an embedder leaves out


class TextPreprocessor(Layer):
    """Tokenizes texts or pairs of texts, adds the special tokens, and cuts what is too long.

    A task pads each batch only as far as it needs. Called by itself, this pads to the full length.

    Args:
        tokenizer: A `Tokenizer`.
        sequence_length: The most tokens in a text. Of a pair, the longer text is cut first.
        truncation_side: "right" keeps the start of a long text, and "left" its end.

    Input shape:
        A list of strings, a list of pairs, or a tuple of two lists.

    Output shape:
        A dict of "token_ids", "padding_mask" and "segment_ids", each (batch, sequence_length).
    """

    _lk_family = "hub"

    def __init__(
        self,
        tokenizer: Tokenizer,
        sequence_length: int = 512,
        truncation_side: str = "right",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(tokenizer, Tokenizer):
            raise ArgumentError(f"expected a hub.Tokenizer, got {tokenizer!r:.60}")
        self.tokenizer, self.sequence_length = tokenizer, sequence_length
        self.truncation_side = one_of("truncation_side", truncation_side, ("right", "left"))
        self._lk_layer.converts_inputs, self.built = False, True

    def call(self, inputs: Any) -> Any:
        rows = self._lk_encode(self._lk_rows(inputs))
        return map_nest(as_tensor, self._lk_pad(rows, len(rows), self.sequence_length))

    def _lk_reads(self, inputs: Any) -> bool:
        """Whether these are texts that lie in memory, and not token ids or a source of batches."""
        if isinstance(inputs, list | tuple) and not inputs:
            return True
        if isinstance(inputs, list) and all(_is_batch(item) for item in inputs):
            return False
        return holds_text(inputs)

    def _lk_rows(self, inputs: Any) -> NDArray[Any]:
        """The texts as an array, with a column for each text of a row."""
        is_columns = isinstance(inputs, tuple) and not any(
            isinstance(item, str | bytes | tuple) for item in inputs
        )
        texts = as_strings(inputs)
        texts = texts.T if is_columns else texts
        if texts.ndim > 2 or (texts.ndim == 2 and texts.shape[1] not in (1, 2)):
            raise ShapeError(f"expected a list of texts or of pairs, got shape {texts.shape}")
        rows: NDArray[Any] = texts if texts.ndim == 2 else texts.reshape(-1, 1)
        return rows

    def _lk_encode(self, rows: NDArray[Any]) -> list[Encoded]:
        length = whole_number("sequence_length", self.sequence_length)
        if len(rows) and length <= len(next(encode(self.tokenizer, [[""] * len(rows[0])])).ids):
            raise ArgumentError(f"a sequence_length of {length} has room only for special tokens")
        encodings = encode(self.tokenizer, rows, True, length, self.truncation_side == "left")
        return [Encoded(np.array(x.ids, "int32"), x.type_ids.count(0)) for x in encodings]

    def _lk_pad(self, rows: Sequence[Encoded], count: int, length: int) -> Features:
        """Arrays of shape (count, length). Rows past the given ones are all padding."""
        mask = _before([len(row.ids) for row in rows], count, length)
        ids = np.full(mask.shape, self.tokenizer.pad_token_id, "int32")
        ids[mask] = np.concatenate([row.ids for row in rows]) if rows else 0
        segments = mask & ~_before([row.second for row in rows], count, length)
        return {"token_ids": ids, "padding_mask": mask, "segment_ids": segments.astype("int32")}


def _is_batch(item: Any) -> bool:
    return isinstance(item, tuple) and not any(isinstance(x, str | bytes) for x in item)


def _before(ends: list[int], count: int, length: int) -> NDArray[np.bool_]:
    return np.arange(length) < np.array(ends + [0] * (count - len(ends)))[:, None]


def preprocessor_arguments(preset: Preset) -> dict[str, Any]:
    """What a preset says of any text preprocessor. The length may be more than the model takes."""
    settings = tokenizer_settings(preset)
    return {
        "tokenizer": Tokenizer(**tokenizer_arguments(preset)),
        "sequence_length": settings.number("model_max_length", settings.number("max_len", 2**31)),
        "truncation_side": settings.text("truncation_side", "right"),
    }


class TextEmbedderPreprocessor(TextPreprocessor):
    """A `TextPreprocessor` that can put a prompt before each text.

    Args:
        tokenizer: A `Tokenizer`.
        sequence_length: The most tokens in a text, with its prompt.
        truncation_side: "right" keeps the start of a long text, and "left" its end.
        prompts: The prompts that the model was trained with, by name.
        prompt: The one that is used unless `predict` is given another.
        pool_prompt: Whether a prompt's own tokens count in the pooling.
        lowercase: Whether texts are put in lower case before the tokenizer sees them.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        sequence_length: int = 512,
        truncation_side: str = "right",
        prompts: Mapping[str, str] | None = None,
        prompt: str = "",
        pool_prompt: bool = True,
        lowercase: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(tokenizer, sequence_length, truncation_side, **kwargs)
        self.prompts, self.prompt = dict(prompts or {}), prompt
        self.pool_prompt, self.lowercase = pool_prompt, lowercase

    def _lk_encode(self, rows: NDArray[Any], prompt: str | None = None) -> list[Encoded]:
        prompt = self.prompt if prompt is None else prompt
        texts = [[prompt + first, *rest] for first, *rest in [[""], *rows]]
        if self.lowercase:
            texts = [[text.lower() for text in row] for row in texts]
        alone, *encoded = super()._lk_encode(texts)  # type: ignore[arg-type]
        if self.pool_prompt or not prompt:
            return encoded
        last = self.tokenizer.id_to_token(alone.ids[-1])
        unpooled = len(alone.ids) - (last in self.tokenizer.special_tokens.values())
        return [row._replace(unpooled=unpooled) for row in encoded]

    def _lk_pad(self, rows: Sequence[Encoded], count: int, length: int) -> Features:
        features = super()._lk_pad(rows, count, length)
        if not self.pool_prompt:
            prompts = _before([row.unpooled for row in rows], count, length)
            features["pooling_mask"] = features["padding_mask"] & ~prompts
        return features


class CausalLMPreprocessor(TextPreprocessor):
    """Turns texts or conversations into tokens, with each one's next token as its target.

    Args:
        tokenizer: A `Tokenizer`.
        sequence_length: The most tokens in a text for training, and by default for generation.
        truncation_side: "right" keeps the start of a long text, and "left" its end.
        add_end_token: Whether the end token follows each text, so that the model learns to stop.

    Input shape:
        A list of strings, or of conversations for `Tokenizer.apply_chat_template`.

    Output shape:
        (x, y, sample_weight), where `x` is a dict of "token_ids" and "padding_mask". Each array is
        (batch, sequence_length).
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        sequence_length: int = 1024,
        truncation_side: str = "right",
        add_end_token: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(tokenizer, sequence_length, truncation_side, **kwargs)
        self.add_end_token = add_end_token

    def call(self, inputs: Any) -> Any:
        rows = self._lk_encode(self._lk_rows(inputs))
        x, y = self._lk_shifted(rows, self.sequence_length)
        return map_nest(as_tensor, pack_x_y_sample_weight(x, y, x["padding_mask"]))

    def _lk_reads(self, inputs: Any) -> bool:
        return _are_conversations(inputs) or super()._lk_reads(inputs)

    def _lk_rows(self, inputs: Any) -> NDArray[Any]:
        if _are_conversations(inputs):
            inputs = list(map(self.tokenizer.apply_chat_template, inputs))
        if (rows := super()._lk_rows(inputs)).shape[1] > 1:
            raise ShapeError("a language model takes single texts: join each pair into one")
        return rows

    def _lk_encode(self, rows: NDArray[Any]) -> list[Encoded]:
        """Each row has one more token than the model sees, which is the last target."""
        kept = whole_number("sequence_length", self.sequence_length) + 1
        end, encoded = self.tokenizer.end_token_id, []
        for (text,), encoding in zip(rows, encode(self.tokenizer, rows)):
            ids = encoding.ids
            if ids[:2] == [self.tokenizer.start_token_id] * 2:  # a chat template has written one
                ids = ids[1:]
            if self.add_end_token and end is not None:
                is_there = text.rstrip().endswith(str(self.tokenizer.id_to_token(end)))
                ids += [] if is_there or ids[-1:] == [end] else [end]
            ids = ids[:kept] if self.truncation_side == "right" else ids[-kept:]
            encoded.append(Encoded(np.array(ids, "int32"), len(ids)))
        return encoded

    def _lk_shifted(self, rows: Sequence[Encoded], length: int) -> tuple[Features, NDArray[Any]]:
        """The inputs and the targets."""
        features = self._lk_pad(rows, len(rows), length + 1)
        ids, mask = features["token_ids"], features["padding_mask"]
        return {"token_ids": ids[:, :-1].copy(), "padding_mask": mask[:, 1:].copy()}, ids[
            :, 1:
        ].copy()


def _are_conversations(inputs: Any) -> bool:
    return isinstance(inputs, list) and bool(inputs) and all(map(is_conversation, inputs))
