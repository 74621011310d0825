"""From what a user gives `generate` to token ids, and from new tokens back to text."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.preprocessing.text_preprocessors import TextPreprocessor
from layerkit.hub.preprocessing.tokenizer import Tokenizer, as_strings, encode, is_conversation

_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"  # what the first bytes of a character decode to


def extend(rows: Sequence[list[int]], tokens: Sequence[int | None]) -> None:
    for row, token in zip(rows, tokens):
        if token is not None:
            row.append(token)


class Prompts:
    """One prompt or several.

    Attributes:
        ids: Each one's tokens.
        is_batch: Whether they came as a list.
    """

    def __init__(self, preprocessor: TextPreprocessor | None, inputs: Any) -> None:
        self._preprocessor = preprocessor
        self.is_batch = not (isinstance(inputs, str | bytes) or is_conversation(inputs))
        if isinstance(inputs, Mapping):
            tokens = Tokens(inputs)
            rows = zip(np.asarray(tokens.ids), np.asarray(tokens.mask))
            self.ids: list[list[int]] = [ids[mask].tolist() for ids, mask in rows]
            self._are_chats = [False] * len(self.ids)
        else:
            if not isinstance(inputs, Iterable):
                raise ArgumentError(f"a prompt is a string or a conversation, got {inputs!r:.60}")
            prompts = list(inputs) if self.is_batch else [inputs]
            self._are_chats = list(map(is_conversation, prompts))
            self.ids = list(map(self._encoded, prompts))
        if not all(self.ids):
            raise ArgumentError("a prompt is empty, and there is no start token to go on from")

    @property
    def _tokenizer(self) -> Tokenizer:
        if self._preprocessor is None:
            raise ArgumentError("a model with no preprocessor takes and gives only token ids")
        return self._preprocessor.tokenizer

    def _encoded(self, prompt: Any) -> list[int]:
        tokenizer, is_chat = self._tokenizer, is_conversation(prompt)
        text = as_strings(tokenizer.apply_chat_template(prompt, True) if is_chat else prompt)
        if text.ndim:
            raise ShapeError(f"a prompt is a string or a conversation, got {prompt!r:.60}")
        ids: list[int] = next(encode(tokenizer, [[text.item()]], with_special=not is_chat)).ids
        return ids or [x for x in [tokenizer.start_token_id] if x is not None]

    def texts(self, new: Sequence[list[int]], strip_prompt: bool) -> list[str]:
        """Each row's text with its new tokens. Of a conversation, it is always just the reply."""
        texts = []
        for ids, added, is_chat in zip(self.ids, new, self._are_chats):
            # Alone, a word's first token would lose the space before it.
            text = self._tokenizer.detokenize(added if is_chat else ids + added, True)
            if strip_prompt and not is_chat:
                text = text[len(self._tokenizer.detokenize(ids, True)) :]
            texts.append(text)
        return texts

    def pieces(self, steps: Iterable[Sequence[int | None]]) -> Iterator[list[str]]:
        """The text that each step's tokens add to each row, in whole characters."""
        new: list[list[int]] = [[] for _ in self.ids]
        sent = [0] * len(new)
        for tokens in itertools.chain(steps, [None]):
            extend(new, tokens or ())
            texts = self.texts(new, strip_prompt=True)
            texts = [text.rstrip(_INCOMPLETE) for text in texts] if tokens else texts
            yield [text[done:] for text, done in zip(texts, sent)]
            sent = list(map(max, sent, map(len, texts)))
