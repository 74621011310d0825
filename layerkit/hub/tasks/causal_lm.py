"""Generating text, and training on each next token."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from layerkit.console.progress_bar import track
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import whole_number
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.hub.backbones.backbone import LANGUAGE_HEAD, Published
from layerkit.hub.backbones.decoder import DecoderBackbone
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.preprocessing.prompts import Prompts, extend
from layerkit.hub.preprocessing.text_preprocessors import CausalLMPreprocessor
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.preset import Location, Preset
from layerkit.hub.samplers import sampling
from layerkit.hub.tasks.generation import Cache, generate_tokens
from layerkit.hub.tasks.task import Task, class_objective
from layerkit.hub.tasks.text_task import (
    TextTask,
    features_of,
    padded_length,
    reads,
    with_preprocessor,
)
from layerkit.layers.base.arguments import number_in

_USUAL_LENGTH = 1024  # some models take a hundred times as many tokens, which nobody would wait for
# The options of generation that are not implemented, each with the value that turns it off.
_OFF: dict[str, Any] = {
    **dict.fromkeys(("num_beams", "num_beam_groups", "typical_p", "guidance_scale"), 1),
    **dict.fromkeys(("min_length", "min_new_tokens", "no_repeat_ngram_size", "min_p"), 0),
    **dict.fromkeys(("epsilon_cutoff", "eta_cutoff", "penalty_alpha", "top_h"), 0),
    **dict.fromkeys(("bad_words_ids", "suppress_tokens", "begin_suppress_tokens"), []),  # noqa: RUF024
    **dict.fromkeys(
        ("forced_bos_token_id", "forced_eos_token_id", "sequence_bias", "stop_strings")
    ),
}


class CausalLM(TextTask):
    """Continues a text or answers in a conversation, one token at a time.

    `fit` takes texts or conversations with no targets, and trains on each next token.

    Args:
        backbone: A `GPT2Backbone` or a `LlamaBackbone`.
        preprocessor: A `CausalLMPreprocessor`. With None, it takes the backbone's dict of arrays.
        sampler: One of `hub.samplers`, or "greedy", "top_k", "top_p" or "random".
        stop_token_ids: The tokens that end a text. By default the tokenizer's end token.
        repetition_penalty: Above 1, makes the tokens that a text already has less likely.
        max_length: Where `generate` stops by default, in tokens with the prompt's. If neither this
            nor the next is given, it is the preprocessor's `sequence_length`.
        max_new_tokens: The same, without the prompt's.

    Input shape:
        A list of strings, or of conversations.

    Output shape:
        (batch, length, vocabulary size): the logits of the token that follows each one.
    """

    _lk_learning_rate = 2e-5
    _lk_untracked = frozenset({"_lk_idle", "sampler"})
    _lk_idle: list[Cache]
    backbone: DecoderBackbone

    def __init__(
        self,
        backbone: DecoderBackbone,
        preprocessor: CausalLMPreprocessor | None = None,
        *,
        sampler: Any = "top_k",
        stop_token_ids: Sequence[int] | None = None,
        repetition_penalty: float = 1.0,
        max_length: int | None = None,
        max_new_tokens: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone, preprocessor, **kwargs)
        if not isinstance(backbone, DecoderBackbone):
            raise ArgumentError(f"a {type(backbone).__name__} cannot generate text")
        if stop_token_ids is None and preprocessor is not None:
            end = preprocessor.tokenizer.end_token_id
            stop_token_ids = None if end is None else [end]
        self.sampler, self.stop_token_ids = sampling.as_sampler(sampler), list(stop_token_ids or ())
        self.repetition_penalty = number_in(repetition_penalty, "repetition_penalty", 1e-6)
        self.max_length, self.max_new_tokens, self._lk_idle = max_length, max_new_tokens, []

    @classmethod
    @with_short_traceback
    def from_preset(cls, preset: Location, load_weights: bool = True, **kwargs: Any) -> "CausalLM":
        """A published language model, which samples and stops as its generation config says.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            load_weights: False gives the same architecture with new random weights.
            **kwargs: Arguments of the class, or the preprocessor's `sequence_length`. With a
                `sampler`, the preset's own way of choosing tokens is not read.
        """
        published = Published(Preset(preset), load_weights)
        if not issubclass(kind := published.family.backbone, DecoderBackbone):
            raise ArgumentError(f"{preset} holds a {kind.__name__}, which cannot generate text")
        arguments = _generation_arguments(published, "sampler" not in kwargs)
        kwargs = with_preprocessor(
            kwargs, CausalLMPreprocessor, published, sequence_length=_USUAL_LENGTH
        )
        backbone = published.backbone([LANGUAGE_HEAD])
        published.finish()
        return cls(backbone, **arguments | kwargs)

    def compile(self, *args: Any, sampler: Any = None, **kwargs: Any) -> None:
        """Sets how the model generates, how it trains, or both.

        Args:
            *args: As for `Task.compile`.
            sampler: One of `hub.samplers`, or its name. Given alone, it changes nothing else.
            **kwargs: As for `Task.compile`.
        """
        if sampler is not None:
            self.sampler = sampling.as_sampler(sampler)
        if args or kwargs or sampler is None:
            super().compile(*args, **kwargs)

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        inputs = _examples(self, inputs)[0] if reads(self, inputs) else features_of(self, inputs)
        tokens = Tokens(inputs)
        vectors = tokens.pack(self.backbone(inputs))
        return tokens.as_output(self.backbone.token_embedding(vectors, reverse=True))

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        # Each batch's outputs must have one length, so all the texts are padded together.
        return Task.predict(self, _examples(self, x)[0] if reads(self, x) else x, *args, **kwargs)

    @with_short_traceback
    def generate(
        self,
        inputs: Any,
        max_length: int | None = None,
        stop_token_ids: Any = "auto",
        strip_prompt: bool = False,
        *,
        max_new_tokens: int | None = None,
        batch_size: int = 16,
    ) -> Any:
        """The continued text, or for a conversation the reply; or a list of those.

        Args:
            inputs: A string, a conversation, or a list of either. A conversation is a list of
                dicts with a "role" and a "content". A dict of "token_ids" and "padding_mask" gives
                such a dict in return.
            max_length: The most tokens, with the prompt's.
            stop_token_ids: The tokens that end a text. "auto" is the model's own, and None none.
            strip_prompt: Whether to give only the new text.
            max_new_tokens: The most tokens, without the prompt's.
            batch_size: How many texts are generated at a time.
        """
        prompts, size = Prompts(self.preprocessor, inputs), whole_number("batch_size", batch_size)
        limits = _limits(self, prompts.ids, max_length, max_new_tokens)
        new: list[list[int]] = [[] for _ in prompts.ids]
        firsts = range(0, len(new), size)
        for first in track(firsts, "Generating", len(firsts), "batch", visible=len(firsts) > 1):
            rows = slice(first, first + size)
            for tokens in _tokens(self, prompts.ids[rows], limits[rows], stop_token_ids):
                extend(new[rows], tokens)
        if isinstance(inputs, Mapping):
            whole = new if strip_prompt else list(map(list.__add__, prompts.ids, new))
            mask = np.arange(max(limits, default=0)) < np.array([*map(len, whole)])[:, None]
            ids = np.zeros(mask.shape, "int32")
            ids[mask] = [token for row in whole for token in row]
            return {"token_ids": ids, "padding_mask": mask}
        texts = prompts.texts(new, strip_prompt)
        return texts if prompts.is_batch else texts[0]

    def stream(
        self,
        inputs: Any,
        max_length: int | None = None,
        stop_token_ids: Any = "auto",
        *,
        max_new_tokens: int | None = None,
    ) -> Iterator[Any]:
        """Yields the new text piece by piece. For a list of prompts, each item is a list of pieces.

        Args:
            inputs: A string, a conversation, or a list of either.
            max_length: The most tokens, with the prompt's.
            stop_token_ids: The tokens that end a text. "auto" is the model's own, and None none.
            max_new_tokens: The most tokens, without the prompt's.
        """
        prompts = Prompts(self.preprocessor, inputs)
        limits = _limits(self, prompts.ids, max_length, max_new_tokens)
        pieces = prompts.pieces(_tokens(self, prompts.ids, limits, stop_token_ids))
        return (each if prompts.is_batch else each[0] for each in pieces if any(each))

    def _lk_prepare_batch(self, batch: Any) -> Any:
        x, y, sample_weight = unpack_x_y_sample_weight(batch)
        if reads(self, x):
            if y is not None:
                raise ArgumentError("a CausalLM's targets are its texts' own tokens: pass no `y`")
            batch = pack_x_y_sample_weight(*_examples(self, x), sample_weight)
        return super()._lk_prepare_batch(batch)

    def _lk_objective(self) -> tuple[Any, Any]:
        return class_objective(None)

    def _lk_save(self) -> dict[str, Any]:
        return super()._lk_save() | {"idle": []}


def _examples(model: CausalLM, texts: Any) -> tuple[Any, Any]:
    rows = model.preprocessor._lk_encode(model.preprocessor._lk_rows(texts))
    longest = max((len(row.ids) - 1 for row in rows), default=0)
    examples: tuple[Any, Any] = model.preprocessor._lk_shifted(rows, padded_length(model, longest))
    return examples


def _limits(
    model: CausalLM, prompts: list[list[int]], max_length: int | None, max_new_tokens: int | None
) -> list[int]:
    """The length at which each row stops."""
    most, longest = model.backbone.max_sequence_length, max(map(len, prompts), default=0)
    if max_length is None and max_new_tokens is None:
        max_length, max_new_tokens = model.max_length, model.max_new_tokens
        if max_new_tokens is not None:
            max_length = None
        elif max_length is None and model.preprocessor is not None:
            max_length = model.preprocessor.sequence_length
    elif max_length is not None and whole_number("max_length", max_length) > most:
        raise ArgumentError(
            f"max_length is {max_length}, and the model takes at most {most} tokens"
        )
    limit = min(max_length or most, most)
    if longest > limit:
        way_out = (
            "Shorten it." if longest > most else "Pass max_new_tokens, or a larger max_length."
        )
        raise ArgumentError(f"a prompt has {longest} tokens, and the limit is {limit}. {way_out}")
    added = limit if max_new_tokens is None else whole_number("max_new_tokens", max_new_tokens, 0)
    return [min(len(prompt) + added, limit) for prompt in prompts]


def _tokens(
    model: CausalLM, prompts: list[list[int]], limits: list[int], stop_token_ids: Any
) -> Iterator[list[int | None]]:
    if isinstance(stop_token_ids, str) and stop_token_ids == "auto":
        stop_token_ids = model.stop_token_ids
    given = () if stop_token_ids is None else np.ravel(stop_token_ids).tolist()
    stops = {whole_number("each of stop_token_ids", token, least=0) for token in given}
    choice = model.sampler, model.repetition_penalty
    return generate_tokens(model.backbone, prompts, limits, stops, *choice, model._lk_idle)


def _generation_arguments(published: Published, reads_sampler: bool) -> dict[str, Any]:
    """Older presets have these options in the model's own config."""
    has_own = published.preset.has("generation_config.json")
    config = published.preset.config("generation_config.json") if has_own else published.config
    stops = (config if "eos_token_id" in config else published.config).numbers(
        "eos_token_id", [], int
    )
    arguments = {
        "stop_token_ids": stops or None,
        "repetition_penalty": config.number("repetition_penalty", 1),
        "max_new_tokens": config.get("max_new_tokens", None, int),
        # transformers used to write its own default of 20 into a model's config.
        "max_length": config.get("max_length", None, int) if has_own else None,
    }
    return arguments | {"sampler": _sampler_of(config)} if reads_sampler else arguments


def _sampler_of(config: Config) -> sampling.Sampler:
    try:
        config.require(**_OFF)
    except UnsupportedError as error:
        raise UnsupportedError(f"{error}. Pass a `sampler` to do without it.") from None
    if not config.flag("do_sample", False):
        return sampling.GreedySampler()
    k, temperature = config.whole("top_k", 50, least=0) or None, config.number("temperature", 1)
    return sampling.TopPSampler(config.number("top_p", 1), k, temperature=temperature)
