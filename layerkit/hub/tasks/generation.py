"""The loop that generates tokens, over a cache of keys and values."""

import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.graph.steps import CompiledStep
from layerkit.hub.backbones.decoder import DecoderBackbone, decode_with_cache
from layerkit.hub.layers.attention import BlockCache
from layerkit.hub.layers.packing import bucket
from layerkit.hub.samplers.sampling import Sampler

_LEAST_CAPACITY = 256
_PROMPT_CHUNK = 256  # the positions of a prompt that are read at a time


def _step(caches: Sequence[BlockCache], backbone: DecoderBackbone, batch: Any) -> Tensor:
    """The logits that follow one more token in each row.

    The sampler stays outside: an op that can fail, once the cache is written, would have the
    program keep a copy of the cache to roll back to.
    """
    ids, starts = batch
    vectors = decode_with_cache(backbone, ids, starts, caches)
    return backbone.token_embedding(vectors[:, 0], reverse=True)


class Cache:
    """Every block's keys and values for a batch, and the compiled step that extends them.

    What a row holds past its own position is never read, so one cache serves call after call.
    """

    def __init__(self, backbone: DecoderBackbone, rows: int, capacity: int) -> None:
        self.backbone, self.rows, self.capacity = backbone, rows, capacity
        heads, size = backbone.blocks[0].num_key_value_heads, backbone.blocks[0].head_dim
        shapes = (rows, heads, size, capacity), (rows, heads, capacity, size)
        self.blocks = tuple(
            BlockCache(*(Variable("zeros", x, backbone.dtype, False, name="cache") for x in shapes))
            for _ in backbone.blocks
        )
        self.step = CompiledStep(functools.partial(_step, self.blocks), "generate_step")

    def doubled(self) -> "Cache":
        larger, none = Cache(self.backbone, self.rows, 2 * self.capacity), (0, 0)
        for old, new in zip(self.blocks, larger.blocks):
            new.keys.assign(ops.pad(old.keys, [none, none, none, (0, self.capacity)]))
            new.values.assign(ops.pad(old.values, [none, none, (0, self.capacity), none]))
        return larger


def _read_prompts(
    backbone: DecoderBackbone, prompts: Sequence[Sequence[int]], cache: Cache
) -> Tensor:
    """Fills the cache, and gives the logits that follow each prompt."""
    lengths = np.array([len(prompt) for prompt in prompts])
    ids = np.zeros((len(prompts), lengths.max()), "int32")
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.concatenate(prompts)
    last = ops.zeros((len(prompts), 1, backbone.hidden_dim), backbone.dtype)
    for start in range(0, ids.shape[1], _PROMPT_CHUNK):
        chunk = ops.convert_to_tensor(ids[:, start : start + _PROMPT_CHUNK])
        starts = ops.full((len(prompts),), start, "int32")
        vectors = decode_with_cache(backbone, chunk, starts, cache.blocks)
        ends = (lengths - 1 - start)[:, None, None]
        found = ops.take_along_axis(vectors, ends.clip(0, chunk.shape[1] - 1), 1)
        last = ops.where(ends >= 0, found, last)
    return backbone.token_embedding(last[:, 0], reverse=True)


def _penalised(logits: Tensor, seen: NDArray[np.bool_], penalty: float) -> Tensor:
    lowered = ops.where(logits < 0, logits * penalty, logits / penalty)
    return ops.where(seen, lowered, logits)


def generate_tokens(
    backbone: DecoderBackbone,
    prompts: Sequence[Sequence[int]],
    limits: Sequence[int],
    stop_ids: Collection[int],
    sampler: Sampler,
    repetition_penalty: float,
    idle: list[Cache],
) -> Iterator[list[int | None]]:
    """Yields each row's next token, or None for a row that has stopped or reached its limit.

    Args:
        idle: Holds a cache between calls, so that its step is compiled only once. A call takes it
            out while it runs, and so another thread or stream makes its own.
    """
    lengths = np.array([len(prompt) for prompt in prompts], "int32")
    if not (going := lengths < limits).any():
        return
    cache = _cache_for(backbone, len(prompts), int(lengths.max()), idle)
    try:
        seen = np.zeros((len(prompts), backbone.vocabulary_size), bool)
        logits = _read_prompts(backbone, prompts, cache)
        for row, prompt in enumerate(prompts):
            seen[row, prompt] = True
        while True:
            if repetition_penalty != 1:
                logits = _penalised(logits, seen, repetition_penalty)
            tokens = np.asarray(sampler(logits), "int32")
            yield [token if is_going else None for token, is_going in zip(tokens.tolist(), going)]
            seen[np.arange(len(tokens)), tokens] = True
            lengths += going
            going &= (lengths < limits) & [token not in stop_ids for token in tokens.tolist()]
            if not going.any():
                return
            if lengths.max() > cache.capacity:
                cache = cache.doubled()
            logits = cache.step(backbone, (tokens[:, None], lengths - 1))
    finally:
        idle[:] = [cache]


def _cache_for(backbone: DecoderBackbone, rows: int, length: int, idle: list[Cache]) -> Cache:
    with contextlib.suppress(IndexError):
        cache = idle.pop()
        if cache.backbone is backbone and cache.rows == rows and cache.capacity >= length:
            return cache
        del cache  # before its successor takes as much again
    return Cache(backbone, rows, max(_LEAST_CAPACITY, bucket(length + 64, per_octave=1)))
