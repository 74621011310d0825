from xml.etree import ElementTree

import pydot
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.errors import ArgumentError, StateError

AWKWARD = r"_cost <b>&amp; $\nope$ 100%"


def texts_in(svg):
    return [element.text for element in ElementTree.parse(svg).iterfind(".//{*}text")]


def labels(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def branching_model():
    inner = lk.Sequential([layers.Dense(3, "relu", name="deep", trainable=False)], name="inner")
    x = lk.Input((3,), name="x")
    return lk.Model(x, layers.Add(name=AWKWARD)([x, lk.ops.exp(inner(x))]))


def test_plot_model_draws_each_call_and_keeps_names_as_text(tmp_path):
    figure = lk.utils.plot_model(branching_model(), tmp_path / "a.svg", True, show_layer_names=True)
    assert {f"{AWKWARD} (Add)", "output: (None, 3)"} <= set(texts_in(tmp_path / "a.svg"))
    kinds = [text.rpartition("(")[2] for text in labels(figure) if "put:" not in text]
    assert kinds == ["InputLayer)", "Sequential)", "ops.exp)", "Add)"]


@pytest.mark.parametrize("rankdir", ["TB", "LR"])
def test_plot_model_opens_nested_models(tmp_path, rankdir):
    shown = {"show_layer_activations": True, "show_trainable": True, "expand_nested": True}
    path = tmp_path / "a.png"
    figure = lk.utils.plot_model(branching_model(), path, rankdir=rankdir, dpi=30, **shown)
    assert labels(figure)[1:4] == ["inner/deep (Dense)", "activation: relu", "frozen"]
    assert path.read_bytes().startswith(b"\x89PNG")


def test_plot_model_lists_a_subclass_s_layers_once_it_is_built():
    class Net(lk.Model):
        def __init__(self):
            super().__init__()
            self.head = layers.Dense(1)

        def call(self, x):
            return self.head(x)

    with pytest.raises(StateError, match="not built"):
        lk.utils.plot_model(model := Net(), None)
    model(lk.ops.ones((1, 2)))
    assert labels(lk.utils.plot_model(model, None)) == ["Dense"]


@pytest.mark.parametrize(
    ("options", "validated"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"validation_freq": 3}, [3]),
        ({"validation_freq": 2, "initial_epoch": 1}, [2, 4]),
    ],
)
def test_history_plots_each_value_at_its_epoch(options, validated):
    model = lk.Sequential([layers.Dense(1)])
    model.compile("sgd", "mse")
    data = lk.ops.ones((2, 1)), lk.ops.zeros((2, 1))
    history = model.fit(*data, epochs=5, validation_data=data, verbose=0, **options)
    training, validation = history.plot().axes[0].lines
    assert training.get_ydata().tolist() == history.history["loss"]
    assert validation.get_ydata().tolist() == history.history["val_loss"]
    assert validation.get_xdata().tolist() == validated


def test_history_keeps_names_as_text(tmp_path):
    history = lk.callbacks.History()
    history.on_epoch_end(0, {"loss": 1.0, AWKWARD: 2.0, "note": "warm-up"})
    history.plot(to_file=tmp_path / "a.svg")
    assert {"loss", AWKWARD} <= set(texts_in(tmp_path / "a.svg"))
    with pytest.raises(ArgumentError, match="it has loss"):
        history.plot("accuracy")


def test_a_model_becomes_a_dot_graph():
    x = lk.Input((2,), name="in")
    hidden = lk.layers.Dense(2, name='a "b" \\')(x)
    model = lk.Model(x, lk.layers.Add(name="sum")([x, hidden]))
    graph = lk.utils.model_to_dot(model, show_shapes=True, rankdir="LR")
    (parsed,) = pydot.graph_from_dot_data(graph.to_string())
    labels = {node.get_name(): node.get_label() for node in parsed.get_nodes()}
    ends = [(labels[e.get_source()], labels[e.get_destination()]) for e in parsed.get_edges()]
    assert [(a[1:3], b[1:3]) for a, b in ends] == [("in", "a "), ("in", "su"), ("a ", "su")]
    assert r"a \"b\" \\ (Dense)\ninput: (None, 2)" in ends[0][1] and parsed.get_rankdir() == "LR"
    assert isinstance(lk.utils.model_to_dot(model, subgraph=True), pydot.Cluster)
