import numpy as np

import layerkit as lk
from layerkit.ops.nn.cached_attention import cached_attention
from tests.ops.table import row


def cache_inputs(draw):
    batch, key_heads, group = draw.size(0, 3), draw.size(1, 3), draw.size(1, 3)
    steps, size = draw.long(0, 9), draw.size(1, 37)
    capacity = steps + draw.size(0, 70)
    return [
        draw.normal(batch, key_heads, size, capacity),
        draw.normal(batch, key_heads, capacity, size),
        draw.normal(batch, steps, key_heads * group, size),
        draw.normal(batch, steps, key_heads, size),
        draw.normal(batch, steps, key_heads, size),
        draw.integers(-1, capacity + 1, batch),
    ]


def with_cache(keys, values, *new, window):
    cache = tuple(lk.Variable("zeros", x.shape, x.dtype).assign(x) for x in (keys, values))
    return [cached_attention(cache, *new, 0.3, window), *(x.value for x in cache)]


def reference(keys, values, query, key, value, starts, window):
    keys, values, result = keys.copy(), values.copy(), np.zeros_like(query)
    for sample, step, head in np.ndindex(*query.shape[:3]):
        own = head // (query.shape[2] // key.shape[2])
        at = np.clip(starts[sample], 0, keys.shape[3] - query.shape[1]) + step
        keys[sample, own, :, at] = key[sample, step, own]
        values[sample, own, at] = value[sample, step, own]
        seen = slice(max(0, at + 1 - window) if window else 0, at + 1)
        powers = np.exp(query[sample, step, head] @ keys[sample, own, :, seen] * 0.3)
        result[sample, step, head] = powers / powers.sum() @ values[sample, own, seen]
    return [result, keys, values]


for window in (None, 19):
    row(
        f"cached_attention-window={window}",
        lambda *inputs, window=window: with_cache(*inputs, window=window),
        lambda *inputs, window=window: reference(*inputs, window),
        cache_inputs,
        order=0,
        symbolic=False,
    )
