"""Each usual mistake gets an error of layerkit's that names the cause."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.errors import LayerkitError

X = np.ones((2, 3), "float32")


def model():
    x = lk.Input((3,), name="x")
    return lk.Model(x, layers.Dense(2, name="head")(x), name="net")


def second_width():
    block = lk.Sequential([layers.Dense(2, name="head")], name="block")
    block(X)
    block(X.T)


class Forgetful(layers.Layer):
    def __init__(self):
        pass


class Shadowing(lk.Model):
    def __init__(self):
        super().__init__()
        self.layers = []


def over(function):
    return lambda: function(lk.Input((3,), name="x"))


MISTAKES = {
    r"'block/head' \(Dense\).*size 3.*\(3, 2\)": second_width,
    r"'x'.*\(None, 3\), got \(3, 2\)": lambda: model()(X.T),
    r"x\[None\]": lambda: model()(X[0]),
    r"one input.*np.stack": lambda: model()([X, X]),
    r"\['x'\].*\['y'\] unknown": lambda: model()({"y": X}),
    r"got text.*dtype='string'": lambda: model()(np.array([["a"] * 3])),
    r"no layer 'tail'.*'head'": lambda: model().get_layer("tail"),
    r"2 weights, but 1": lambda: model().set_weights([X]),
    r"compile\(\)": lambda: model().fit(X, X),
    r"Conv2D.*4 axes.*\(None, 3\)": over(lambda x: layers.Conv2D(1, 1)(x)),
    r"LSTM.*3 axes": over(lambda x: layers.LSTM(1)(x)),
    r"Add.*\(None, 3\).*\(None, 2\)": over(lambda x: layers.Add()([x, x[:, :2]])),
    r"2 arguments.*in a list": over(lambda x: layers.Add()(x, x)),
    r"Reshape.*\(2, 2\)": over(lambda x: layers.Reshape((2, 2))(x)),
    r"Input 'x', which is not among": over(lambda x: lk.Model(lk.Input((3,)), -x)),
    r"comes from an Input, got <Dense": over(lambda x: lk.Model(x, layers.Dense(1))),
    r"both `inputs` and `outputs`": over(lambda x: lk.Model(inputs=x)),
    r"no values.*layerkit.ops": over(np.exp),
    r"no values.*output_shape": over(lambda x: layers.Lambda(np.exp)(x)),
    r"Dense.*tensor, got <Flatten": lambda: layers.Dense(1)(layers.Flatten()),
    r"add_loss.*`call`": over(lambda x: layers.Dense(1).add_loss(x.sum())),
    r"layout=.*not supported": lambda: layers.Layer().add_weight((), layout=("batch",)),
    r"last axis must be known": lambda: layers.Dense(1)(lk.Input((None,))),
    r"Conv2D.*window": lambda: layers.Conv2D(1, 3)(lk.Input((2, 2, 1))),
    r"tuple such as \(3,\)": lambda: lk.Input("3"),
    r"Call the class": lambda: lk.Sequential([layers.Flatten]),
    r"called 'a'": lambda: lk.Sequential([layers.ReLU(name="a"), layers.ReLU(name="a")]),
    r"Dense has no argument 'activaton'": lambda: layers.Dense(1, activaton="relu"),
    r"Did you mean 'sigmoid'": lambda: layers.Dense(1, "sigmod"),
    r"`units`.*got 2.5": lambda: layers.Dense(2.5),
    r"`quantization_config`": lambda: layers.Dense(2, quantization_config="int8"),
    r"Did you mean 'Conv2D'": lambda: layers.Conv2d,
    r"super\(\).__init__\(\)": lambda: Forgetful()(X),
    r"must define call": lambda: layers.Layer()(X),
    r"`layers`.*another name": Shadowing,
    r"not built yet": lambda: layers.Dense(1).count_params(),
    r"no output.*Input": lambda: layers.Dense(1).output,
    r"7.*4": lambda: layers.Embedding(4, 2)(np.array([[7]])),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises(LayerkitError, match=message) as caught:
        MISTAKES[message]()
    assert len(str(caught.value)) < 400


def test_a_users_own_error_keeps_its_type():
    with pytest.raises(ZeroDivisionError):
        lk.Sequential([lk.Input((3,)), layers.Lambda(lambda x: 1 / 0)])
