"""What the attention layers do beyond the common contract."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, layers as L

RNG = np.random.default_rng(0)
X = RNG.standard_normal((2, 5, 4)).astype("float32")
MASK = np.array([[1, 1, 1, 0, 0], [1, 0, 1, 1, 1]], bool)


def by_hand(weights, x, allowed):
    q, k, v = (np.einsum("btf,fhd->bthd", x, w) + b for w, b in zip(weights[:6:2], weights[1::2]))
    k, v = (np.repeat(each, q.shape[2] // each.shape[2], 2) for each in (k, v))
    powers = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) / q.shape[-1] ** 0.5) * allowed
    scores = powers / powers.sum(-1, keepdims=True)
    return np.einsum("bhqk,bkhd,hdf->bqf", scores, v, weights[6]) + weights[7], scores


@pytest.mark.parametrize(
    "make", [L.MultiHeadAttention, lambda n, d, **k: L.GroupQueryAttention(d, n, 2, **k)]
)
def test_masks_windows_and_causality_combine(make):
    layer = make(4, 3, sliding_window=3, bias_initializer="random_normal")
    arguments = {"value_mask": MASK, "use_causal_mask": True}
    fused = layer(X, X, **arguments)
    composed, scores = layer(X, X, return_attention_scores=True, **arguments)
    allowed = MASK[:, None, None] * (np.tri(5) - np.tri(5, k=-3))
    wanted, wanted_scores = by_hand(layer.get_weights(), X, allowed)
    for got, right in ((fused, wanted), (composed, wanted), (scores, wanted_scores)):
        np.testing.assert_allclose(got, right, atol=1e-5)


def test_dropout_is_the_same_with_and_without_scores():
    first, second = (L.MultiHeadAttention(2, 3, dropout=0.5, seed=1) for _ in range(2))
    calm, _ = first(X, X), second(X, X)
    second.set_weights(first.get_weights())
    dropped = first(X, X, training=True)
    np.testing.assert_allclose(
        second(X, X, training=True, return_attention_scores=True)[0], dropped, atol=1e-5
    )
    assert not np.allclose(dropped, calm)


def test_an_embeddings_mask_hides_padding_and_is_passed_on():
    tokens = lk.Input((None,), dtype="int32")
    x = L.Embedding(9, 4, mask_zero=True)(tokens)
    model = lk.Model(tokens, L.GlobalAveragePooling1D()(L.MultiHeadAttention(2, 3)(x, x)))
    padded, plain = model(np.array([[3, 1, 4, 0, 0]])), model(np.array([[3, 1, 4]]))
    np.testing.assert_allclose(padded, plain, atol=1e-6)


def test_several_axes_are_attended_as_one():
    image, layer, flat = (
        RNG.standard_normal((2, 3, 2, 4)),
        *(L.MultiHeadAttention(2, 3) for _ in "ab"),
    )
    rows = image.reshape(2, 6, 4)
    got, _ = layer(image, image), flat(rows, rows)
    flat.set_weights(layer.get_weights())
    np.testing.assert_allclose(got.numpy().reshape(2, 6, 4), flat(rows, rows), atol=1e-5)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: L.MultiHeadAttention(0, 3), "num_heads"),
        (lambda: L.GroupQueryAttention(2, 3, 2), "must divide"),
        (lambda: L.MultiHeadAttention(2, 3)(X, X, X[:, :2]), "a value and a key"),
        (lambda: L.MultiHeadAttention(2, 3)(X, X, attention_mask=MASK), "broadcasts to"),
        (lambda: L.Attention()(X), r"\[query, value\]"),
        (lambda: lk.ops.dot_product_attention(X, X, X), "batch, time, heads, size"),
    ],
)
def test_mistakes_are_named(action, words):
    with pytest.raises(errors.ArgumentError, match=words):
        action()


def test_an_activity_regularizer_counts_each_projection_once():
    original = L.MultiHeadAttention(2, 3, activity_regularizer=lk.regularizers.L2(0.5))
    layer = L.MultiHeadAttention.from_config(original.get_config())
    output, _ = layer(X, X, return_attention_scores=True)
    losses = layer.losses
    parts = [layer.query_dense(X), layer.key_dense(X), layer.value_dense(X), output]
    wanted = [0.5 * np.sum(np.square(part)) / len(X) for part in parts]
    np.testing.assert_allclose(sorted(map(float, losses)), sorted(wanted), rtol=1e-5)
