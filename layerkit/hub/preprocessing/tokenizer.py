"""Text to token ids and back."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.optional import require
from layerkit.core.text import as_text
from layerkit.core.tracebacks import with_short_traceback
from layerkit.hub.preprocessing.chat_template import render_chat
from layerkit.hub.preprocessing.tokenizer_files import tokenizer_arguments
from layerkit.hub.presets.preset import Location, Preset
from layerkit.layers.base.layer import Layer

_truncating = threading.Lock()  # before its version 1, the library keeps a length on the tokenizer


class Tokenizer(Layer):
    """Turns text into token ids and back. Calling it is the same as `tokenize`.

    Args:
        definition: The vocabulary and all the rules, as the text of a tokenizer.json.
        special_tokens: The text of each special token by its role, such as "bos_token",
            "eos_token" or "pad_token".
        chat_template: A Jinja template that writes a conversation as the model's prompt.
    """

    _lk_family = "hub"
    _lk_untracked = frozenset({"_lk_core"})

    def __init__(
        self,
        definition: str,
        special_tokens: Mapping[str, str] | None = None,
        chat_template: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.definition, self._lk_core = definition, _parsed(definition)
        self.special_tokens, self.chat_template = dict(special_tokens or {}), chat_template
        self.built = True

    @classmethod
    @with_short_traceback
    def from_preset(cls, preset: Location, **kwargs: Any) -> "Tokenizer":
        """The tokenizer of a published model.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            **kwargs: Arguments of the class, in place of what the preset says.
        """
        return cls(**tokenizer_arguments(Preset(preset)) | kwargs)

    @property
    def start_token_id(self) -> int | None:
        """The id of the token that begins a text, if there is one."""
        return _id_of(self, "bos_token", "cls_token")

    @property
    def end_token_id(self) -> int | None:
        """The id of the token that ends a text, if there is one."""
        return _id_of(self, "eos_token", "sep_token")

    @property
    def pad_token_id(self) -> int:
        """The id that fills up a batch's shorter texts. A mask keeps it from having any effect."""
        return _id_of(self, "pad_token") or 0

    def vocabulary_size(self) -> int:
        """The number of tokens."""
        return int(self._lk_core.get_vocab_size())

    def get_vocabulary(self) -> list[str]:
        """The tokens in the order of their ids."""
        vocabulary = self._lk_core.get_vocab()
        return sorted(vocabulary, key=vocabulary.get)

    def token_to_id(self, token: str) -> int | None:
        """A token's id, or None.

        Args:
            token: Its text, as the vocabulary spells it.
        """
        number: int | None = self._lk_core.token_to_id(token)
        return number

    def id_to_token(self, id: int) -> str | None:
        """A token's text as the vocabulary spells it, or None.

        Args:
            id: Its id.
        """
        token: str | None = self._lk_core.id_to_token(id)
        return token

    def call(self, inputs: Any) -> Any:
        return self.tokenize(inputs)

    def tokenize(self, inputs: Any) -> Any:
        """The ids of a text as a list, or a list of those. No special token is added.

        Args:
            inputs: A string, or a list or array of them.
        """
        texts = as_strings(inputs)
        rows = [each.ids for each in encode(self, texts.reshape(-1, 1), with_special=False)]
        return rows if texts.ndim else rows[0]

    def detokenize(self, inputs: Any, skip_special_tokens: bool = False) -> Any:
        """The text of some ids, or a list of texts.

        Args:
            inputs: A list or array of ids, or one such row for each text.
            skip_special_tokens: Whether padding and the other special tokens are left out.
        """
        rows = inputs if isinstance(inputs, list | tuple) else np.asarray(inputs)
        if len(rows) and np.ndim(rows[0]):
            return [self.detokenize(row, skip_special_tokens) for row in rows]
        if (ids := np.asarray(rows)).size and (ids.dtype.kind not in "iu" or ids.min() < 0):
            raise DTypeError(f"token ids are whole numbers from 0 up, got {inputs!r:.60}")
        return self._lk_core.decode(ids.tolist(), skip_special_tokens)

    def apply_chat_template(
        self,
        messages: Sequence[Mapping[str, Any]],
        add_generation_prompt: bool = False,
        **kwargs: Any,
    ) -> str:
        """A conversation as the text that the model was trained on.

        Args:
            messages: Dicts, each with a "role" such as "user" or "assistant", and a "content".
            add_generation_prompt: Whether the text ends with the start of the assistant's reply.
            **kwargs: Other variables of the template, such as `tools`.
        """
        if self.chat_template is None:
            raise ArgumentError("this model has no chat template: give it a string to continue")
        if not is_conversation(messages) or not all("role" in each for each in messages):
            raise ArgumentError(
                f'a conversation is a list of dicts with a "role" and a "content": {messages!r:.80}'
            )
        given = {"messages": list(messages), "add_generation_prompt": add_generation_prompt}
        variables = {"tools": None, "documents": None, **self.special_tokens, **given, **kwargs}
        return render_chat(self.chat_template, variables)

    def _lk_save(self) -> dict[str, Any]:
        return super()._lk_save() | {"core": self.definition}

    def _lk_load(self, state: dict[str, Any]) -> None:
        super()._lk_load(state | {"core": _parsed(state["core"])})


def _library() -> Any:
    return require("tokenizers", "A tokenizer")


def _is_before_version_1() -> bool:
    return str(_library().__version__).startswith("0.")


def _parsed(definition: str) -> Any:
    kind = _library().Tokenizer
    try:
        core = kind.from_str(definition)
        if _is_before_version_1():
            core.no_padding()
            return core
        core.padding = None
        return core.compile()
    except Exception as error:  # the library has no class of its own for errors
        raise ArgumentError(f"the tokenizer's definition is damaged: {error}") from None


def _id_of(tokenizer: Tokenizer, *roles: str) -> int | None:
    texts = [tokenizer.special_tokens[role] for role in roles if role in tokenizer.special_tokens]
    return tokenizer.token_to_id(texts[0]) if texts else None


def is_conversation(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and bool(value)
    return is_list and all(isinstance(message, Mapping) for message in value)


def as_strings(texts: Any) -> Any:
    """An array of Python strings. Bytes are UTF-8, and what is not valid there is replaced."""
    array = as_text(texts)
    data = [x if isinstance(x, bytes) else x.encode(errors="replace") for x in array.flat]
    return np.array([x.decode(errors="replace") for x in data], object).reshape(array.shape)


def encode(
    tokenizer: Tokenizer,
    rows: Any,
    with_special: bool = True,
    most_tokens: int = 2**31,
    keeps_end: bool = False,
) -> Iterator[Any]:
    """The library's encoding of each row, which holds one string or a pair.

    Its own call for batches would start threads, which a later fork does not survive.
    """
    core, direction = tokenizer._lk_core, "left" if keeps_end else "right"
    if not _is_before_version_1():
        cut = _library().Truncation(most_tokens, direction=direction)
        for row in rows:
            text = tuple(row) if len(row) > 1 else row[0]
            yield core.encode(text, add_special_tokens=with_special, truncation=cut)
        return
    for row in rows:
        with _truncating:
            core.enable_truncation(most_tokens, direction=direction)
            encoding = core.encode(*row, add_special_tokens=with_special)
        yield encoding
