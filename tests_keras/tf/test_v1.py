"""What `tf.compat.v1` offers means what it does in TensorFlow."""

import inspect

import numpy as np
import pytest

import layerkit.tf as ours

real = pytest.importorskip("tensorflow")

V1 = ours.compat.v1
SHARED = [name for name in dir(V1) if getattr(V1, name) is getattr(ours, name, None)]


@pytest.mark.parametrize("name", SHARED)
def test_a_shared_name_has_its_arguments_in_the_same_order(name):
    old, new = getattr(real.compat.v1, name), getattr(real, name)
    if old is not new:
        pairs = zip(inspect.signature(old).parameters, inspect.signature(new).parameters)
        assert [pair for pair in pairs if pair[0] != pair[1] and "name" not in pair] == []


def test_ctc_loss_and_the_reordered_functions():
    logits = np.random.default_rng(0).normal(size=(6, 2, 4)).astype("float32")

    def results(tf):
        labels = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [0, 2, 1], [2, 2])
        return [
            tf.compat.v1.nn.ctc_loss(labels, logits, [6, 4]),
            tf.compat.v1.boolean_mask(logits, [True, False], "a", 1),
            tf.compat.v1.gather_nd(logits, [[1]] * 6, "a", 1),
        ]

    for found, expected in zip(results(ours), results(real)):
        np.testing.assert_allclose(found, expected, rtol=1e-5)
