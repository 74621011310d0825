"""Several losses on one output, one loss on a group of outputs, and losses that are functions."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops

X = np.ones((4, 1), "float32")


def scores(arrange, loss, **options):
    """The logs of a model whose outputs a, b and c are 2, 3 and 5, for targets of 0."""
    x = lk.Input((1,))
    outputs = [lk.layers.Rescaling(scale, name=name)(x) for scale, name in zip((2, 3, 5), "abc")]
    model = lk.Model(x, arrange(*outputs))
    model.compile("sgd", loss, **options)
    return model.evaluate(X, arrange(X * 0, X * 0, X * 0), verbose=0, return_dict=True)


def product(y_true, y_pred):
    first, second = lk.tree.flatten(y_pred)
    return first * second + sum(lk.tree.flatten(y_true))


def test_an_output_takes_several_losses():
    expected = {"loss": 4 + 9 + 3, "a_loss": 4, "b_loss": 9, "b_loss_1": 3}
    assert scores(lambda a, b, _: [a, b], ["mse", ["mse", "mae"]]) == expected
    assert scores(lambda a, b, _: [a, b], {"a": "mse", "b": ["mse", "mae"]}) == expected


@pytest.mark.parametrize("weights", [[1, [10, 100]], [1, 10, 100]])
def test_each_of_them_has_a_weight(weights):
    logs = scores(lambda a, b, _: [a, b], ["mse", ["mse", "mae"]], loss_weights=weights)
    assert logs["loss"] == 4 + 90 + 300


def test_a_function_gets_a_group_of_outputs_whole():
    losses, metrics = {"pair": product, "c": "mae"}, {"c": "mse"}
    logs = scores(lambda a, b, c: {"pair": (a, b), "c": c}, losses, metrics=metrics)
    assert logs == {"loss": 6 + 5, "pair_loss": 6, "c_loss": 5, "c_mse": 25}


def test_a_built_in_loss_serves_each_output_of_a_group():
    assert scores(lambda a, b, c: {"pair": (a, b), "c": c}, {"pair": "mae"})["loss"] == 2 + 3


def test_a_list_may_hold_a_loss_for_all_outputs_beside_one_for_each():
    logs = scores(lambda a, b, _: {"a": a, "b": b}, [product, {"b": "mse"}])
    assert logs == {"loss": 6 + 9, "a_b_loss": 6, "b_loss": 9}
    logs = scores(lambda a, b, _: (a, b), [product, ("mae", "mse")])
    assert logs == {"loss": 6 + 2 + 9, "a_b_loss": 6, "a_loss": 2, "b_loss": 9}


def test_a_function_given_to_add_loss_counts_in_every_step():
    dense = lk.layers.Dense(1, kernel_initializer="ones", use_bias=False)
    model = lk.Sequential([lk.Input((1,)), dense])
    model.compile(lk.optimizers.SGD(0.25), "mse")
    model.fit(X * 0, X * 0, 1, verbose=0)
    dense.add_loss(lambda: ops.sum(ops.square(dense.kernel)))  # each step now halves the weight
    model.fit(X * 0, X * 0, 1, verbose=0)
    assert float(dense.kernel) == 1 / 16 and list(map(float, model.losses)) == [1 / 256]


def test_such_a_function_cannot_be_added_by_every_call():
    class Adding(lk.Layer):
        def call(self, x):
            self.add_loss(lambda: ops.sum(x))
            return x

    with pytest.raises(ValueError, match="pass its result"):
        Adding()(X)
