"""Scaled dot-product attention."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import Shape, Size, agree, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.settings import is_flash_attention_enabled
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.core.gradients import composed_gradient
from layerkit.ops.nn.softmaxes import softmax
from layerkit.ops.numpy.creation import arange
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import product
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, reshape, transpose
from layerkit.ops.numpy.strides import contiguous_strides
from layerkit.ops.numpy.trigonometry import tanh

_HIDDEN = -1e30  # finite, so that a query that sees nothing has even weights and no NaN


def _scores_shape(query: Spec, key: Spec, value: Spec) -> Shape:
    shapes = ", ".join(str(public_shape(x.shape)) for x in (query, key, value))
    if not query.ndim == key.ndim == value.ndim == 4:
        raise ShapeError(f"expected query, key and value as (batch, time, heads, size): {shapes}")
    (batch, queries, heads, size), (_, keys, key_heads, _) = query.shape, key.shape
    fits = shapes_agree(key.shape, (batch, *value.shape[1:3], size)) and agree(
        value.shape[0], batch
    )
    if not fits or (is_known(heads, key_heads) and (not key_heads or heads % key_heads)):
        raise ShapeError(
            "expected a query (batch, queries, heads, size), a key (batch, keys, key heads, size) "
            "and a value (batch, keys, key heads, any size), where the key heads divide the "
            f"heads; got shapes {shapes}"
        )
    return batch, heads, queries, keys


def _check_broadcasts(what: str, shape: Shape, scores: Shape) -> None:
    pairs = zip(reversed(shape), reversed(scores))
    if len(shape) > 4 or not all(size == 1 or agree(size, wanted) for size, wanted in pairs):
        raise ShapeError(
            f"expected {what} that broadcasts to (batch, heads, queries, keys) = "
            f"{public_shape(scores)}, got shape {public_shape(shape)}"
        )


def _rule(query: Spec, key: Spec, value: Spec, *rest: Spec, has_mask: bool, **_: Any) -> Spec:
    scores = _scores_shape(query, key, value)
    if has_mask:
        _check_broadcasts("a mask", rest[0].shape, scores)
        if rest[0].dtype != "bool" or rest[0].ndim != 4 or not agree(rest[0].shape[3], scores[3]):
            raise ShapeError(f"expected a boolean mask of rank 4 for every key, got {rest[0]}")
    for x in rest[has_mask:]:
        if not shapes_agree(x.shape, scores):
            raise ShapeError(f"expected dropout of shape {public_shape(scores)}, got {x}")
    if any(x.dtype != query.dtype for x in (key, value, *rest[has_mask:])):
        raise DTypeError(f"expected one dtype, got {query}, {key} and {value}")
    return Spec((*query.shape[:3], value.shape[3]), query.dtype)


def _gradient_rule(*inputs: Spec, **attributes: Any) -> tuple[Spec, ...]:
    result, upstream = _rule(*inputs[:-1], **attributes), inputs[-1]
    if not shapes_agree(result.shape, upstream.shape) or result.dtype != upstream.dtype:
        raise ShapeError(f"expected a gradient like {result}, got {upstream}")
    return inputs[:3]


def _kernel(name: str, inputs: Sequence[Spec], attributes: dict[str, Any]) -> Kernel:
    query, key, value = inputs[:3]
    mask = inputs[3].shape if attributes["has_mask"] else (1, 1, 1, 1)
    return Kernel(
        name,
        query.dtype,
        **dict(zip(("batch", "queries", "heads", "size"), query.shape)),
        keys=key.shape[1],
        key_heads=key.shape[2],
        value_size=value.shape[3],
        has_dropout=len(inputs) > 3 + attributes["has_mask"],
        mask_steps=[step * (size != 1) for step, size in zip(contiguous_strides(mask), mask[:3])],
        **attributes,
    )


def _score_flops(query: Spec, key: Spec, width: int) -> int:
    return int(2 * math.prod(query.shape[:3]) * key.shape[1] * width)


def _gradient(step: Step, upstream: Tensor) -> Sequence[Tensor | None]:
    scale, causal, spreads, has_mask = step.attributes
    if not step.watched:
        gradients = apply(ATTENTION_GRADIENT, (*step.inputs, upstream), step.attributes)
        return [*gradients, *[None] * (len(step.inputs) - 3)]

    def composed(query: Tensor, key: Tensor, value: Tensor, *rest: Tensor) -> Tensor:
        scores = attention_scores(query, key, scale)
        weights = attention_weights(scores, rest[0] if has_mask else None, causal, spreads)
        return weighted_values(weights * rest[-1] if len(rest) > has_mask else weights, value)

    return composed_gradient(composed, step, upstream)


# Inputs: query, key, value; perhaps a mask; perhaps factors for the weights, which are dropout.
ATTENTION = Op(
    "attention",
    attributes=["scale", "causal", "spreads", "has_mask"],
    rule=_rule,
    kernel=lambda _, *inputs, **attributes: _kernel("attention", inputs, attributes),
    gradient=_gradient,
    flops=lambda _, q, k, v, *rest, **__: _score_flops(q, k, k.shape[3] + v.shape[3]),
)
# The same inputs, and then the result's gradient.
ATTENTION_GRADIENT = Op(
    "attention_gradient",
    attributes=ATTENTION.attributes,
    rule=_gradient_rule,
    kernel=lambda _, *inputs, **attributes: _kernel("attention_gradient", inputs[:-1], attributes),
    flops=lambda _, q, k, v, *rest, **__: _score_flops(q, k, 3 * k.shape[3] + 2 * v.shape[3]),
)


def _heads_first(x: Tensor, heads: Size) -> Tensor:
    """[batch, heads, time, size], with each of fewer heads repeated."""
    batch, time, own, size = x._spec.shape
    x = transpose(x, (0, 2, 1, 3))
    if own != heads:
        x = broadcast_to(expand_dims(x, 2), (batch, own, heads // own, time, size))
    return reshape(x, (batch, heads, time, size))


def query_minus_key(queries: Size, keys: Size) -> Tensor:
    """How far each query's position is past each key's, as [queries, keys]."""
    return expand_dims(arange(queries, dtype="int32"), 1) - arange(keys, dtype="int32")


def attention_scores(query: Tensor, key: Tensor, scale: float) -> Tensor:
    heads = query._spec.shape[2]
    return product(_heads_first(query * scale, heads), _heads_first(key, heads), False, True)


def attention_weights(scores: Tensor, mask: Tensor | None, causal: bool, spreads: bool) -> Tensor:
    """Softmax over the allowed keys. With none allowed: zeros, or if it `spreads`, even weights."""
    if causal:
        earlier = query_minus_key(*scores._spec.shape[-2:]) >= 0
        mask = earlier if mask is None else mask & earlier
    if mask is None:
        return softmax(scores)
    weights = softmax(where(mask, scores, _HIDDEN))
    return weights if spreads else where(mask, weights, 0)


def weighted_values(weights: Tensor, value: Tensor) -> Tensor:
    return transpose(product(weights, _heads_first(value, weights._spec.shape[1])), (0, 2, 1, 3))


def fitted_mask(mask: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor | None:
    """Checks the operands, and gives the mask as the kernel takes it."""
    scores = _scores_shape(query._spec, key._spec, value._spec)
    if mask is None:
        return None
    mask = as_tensor(mask, "bool")
    _check_broadcasts("a mask", mask._spec.shape, scores)
    return broadcast_to(mask, (*(1, 1, 1, 1, *mask._spec.shape)[-4:-1], scores[3]))


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    scale: float,
    mask: Any = None,
    causal: bool = False,
    spreads: bool = False,
    dropout: Tensor | None = None,
) -> Tensor:
    """`weighted_values(attention_weights(attention_scores(...)) * dropout)` as one op."""
    if mask is not None:
        mask = fitted_mask(mask, query, key, value)
    if not is_flash_attention_enabled():
        weights = attention_weights(attention_scores(query, key, scale), mask, causal, spreads)
        return weighted_values(weights if dropout is None else weights * dropout, value)
    inputs = (query, key, value, *[x for x in (mask, dropout) if x is not None])
    return apply(ATTENTION, inputs, (scale, bool(causal), spreads, mask is not None))


def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: Any = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """softmax(scale * query key^T + bias) value, for each head.

    Args:
        query: (batch, queries, heads, size).
        key: (batch, keys, key heads, size). The key heads divide the heads.
        value: (batch, keys, key heads, size).
        bias: Added to the scores. It broadcasts to (batch, heads, queries, keys).
        mask: True where a query may see a key. It broadcasts in the same way.
        scale: 1 / sqrt(size) by default.
        is_causal: Whether a query sees only the keys up to its own position.
        flash_attention: A hint that changes no result. The scores are stored only if there is a
            bias or a cap.
        attn_logits_soft_cap: A bound c on the scores, as c * tanh(scores / c).

    Returns:
        Shape `(batch, queries, heads, size)`.
    """
    query, key, value = promote(query, key, value, floating=True)
    mask = fitted_mask(mask, query, key, value)
    if scale is None:
        scale = 1 / math.sqrt(query._spec.shape[3] or 1)
    elif not isinstance(scale, float):
        query, scale = query * as_tensor(scale, query.dtype), 1
    if bias is None and attn_logits_soft_cap is None:
        return attend(query, key, value, float(scale), mask, is_causal, spreads=True)
    scores = attention_scores(query, key, scale)
    if bias is not None:
        bias = as_tensor(bias, query.dtype)
        _check_broadcasts("a bias", bias._spec.shape, scores._spec.shape)
        scores += bias
    if attn_logits_soft_cap is not None:
        scores = attn_logits_soft_cap * tanh(scores / attn_logits_soft_cap)
    return weighted_values(attention_weights(scores, mask, is_causal, spreads=True), value)
