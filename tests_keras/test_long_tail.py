"""Keras's rarer names and structures, beside Keras's own. Each case is run on both libraries."""

import http.server
import threading

import numpy as np
import pytest
from scipy.io import wavfile

import layerkit as lk
from layerkit.core.tree import flatten_with_paths

keras = pytest.importorskip("keras")

X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")
LOGITS = np.random.default_rng(1).normal(size=(2, 6, 3)).astype("float32")
CASES = []
case = CASES.append


def network(k, name, width=5):
    hidden = k.layers.Dense(width, "tanh", name=f"{name}_hidden")
    model = k.Sequential([k.Input((4,)), hidden, k.layers.Dense(3, name=f"{name}_out")], name=name)
    draws = np.random.default_rng(len(name))
    model.set_weights([draws.normal(size=weight.shape) for weight in model.weights])
    return model


@case
def special_functions(k, _):
    return k.ops.gammainc(abs(X), X * X), k.ops.polar(X, X + 1)


@case
def eig(k, _):
    values, vectors = map(np.asarray, k.ops.eig(X[:4]))
    order = np.argsort(values.round(3))
    return values[order], abs(vectors[:, order])


@case
def beam_search(k, _):
    lengths = np.array([6, 4], "int32")
    labels, scores = k.ops.ctc_decode(LOGITS, lengths, "beam_search", 200, 3, mask_index=2)
    return labels, scores


@case
def function_and_operation(k, _):
    class Halve(k.Operation):
        def call(self, x):
            return x / 2

        def compute_output_spec(self, x):
            return k.KerasTensor(x.shape)

    a, b = k.KerasTensor((None, 4)), k.KerasTensor((None, 4))
    function = k.Function([a, b], {"y": Halve()(a) * b})
    return function([X, X]), function.compute_output_shape([(3, 4), (3, 4)])


@case
def distillation(k, _):
    losses = [
        k.distillation.LogitsDistillation(2.0),
        k.distillation.LogitsDistillation(loss="categorical_crossentropy"),
        k.distillation.LogitsDistillation(loss="mse"),
        k.distillation.FeatureDistillation("mae", "teacher_hidden", "pupil_hidden"),
    ]
    student = network(k, "pupil")
    distiller = k.distillation.Distiller(network(k, "teacher"), student, losses, [1, 2, 3, 4], 0.3)
    distiller.compile(k.optimizers.SGD(0.1), "mse")
    history = distiller.fit(X, X[:, :3], 4, 2, shuffle=False, verbose=0).history
    return history, student.get_weights(), isinstance(losses[0], k.distillation.DistillationLoss)


@case
def a_loss_on_a_group_of_outputs(k, _):
    def product(y_true, y_pred):
        return k.ops.abs(y_pred[0] * y_pred[1] - y_true[0])

    x = k.Input((4,))
    model = k.Model(x, {"pair": (x * 2, x + 1), "lone": x * x})
    model.compile("sgd", {"pair": product, "lone": ["mse", "mae"]})
    return model.evaluate(X, {"pair": (X, X), "lone": X}, verbose=0, return_dict=True)["loss"]


@case
def state_tree(k, _):
    model = network(k, "net")
    model.compile("sgd", "mse")
    tree = model.get_state_tree("numpy_array")
    branch = tree["trainable_variables"]
    model.set_state_tree({"trainable_variables": k.tree.map_structure(np.negative, branch)})
    return sorted(tree), k.tree.flatten(branch), model.get_weights()


@case
def channels_first(k, _):
    k.config.set_image_data_format("channels_first")
    try:
        layers = [k.layers.ZeroPadding2D(), k.layers.UpSampling2D(), k.layers.Flatten()]
        return k.Sequential(layers)(LOGITS[None]), k.ops.image.resize(LOGITS, (3, 3), "nearest")
    finally:
        k.config.set_image_data_format("channels_last")


@case
def settings(k, _):
    model = network(k, "net")
    model.compile("sgd", "mse")
    k.config.set_max_epochs(2)
    k.config.set_max_steps_per_epoch(3)
    k.config.disable_flash_attention()
    try:
        epochs = model.fit(X, X[:, :3], 1, 5, verbose=0).epoch
        limits = k.config.max_epochs(), k.config.max_steps_per_epoch()
        attended = k.ops.dot_product_attention(*[LOGITS[None]] * 3)
        return (
            epochs,
            limits,
            attended,
            k.config.is_flash_attention_enabled(),
            k.config.is_nnx_enabled(),
        )
    finally:
        k.config.set_max_epochs(None)
        k.config.set_max_steps_per_epoch(None)
        k.config.enable_flash_attention()


@case
def muon_s_parts(k, _):
    muon, x = k.optimizers.Muon(), k.ops.array(X)
    return muon.zeropower_via_newtonschulz5(x, 3), muon.lr_adjust(x)


@case
def config(k, _):
    config = k.utils.Config(b=1)
    config.a = 2
    config.update(c=3)
    config.freeze()
    return list(config), config.to_json(), config.get("d", 4), config.frozen, repr(config)


@case
def legacy_configs(k, _):
    entry = k.legacy.saving.serialize_keras_object(k.initializers.Constant(2.0))
    classes = {"Constant": k.initializers.Constant}
    return entry, k.utils.legacy.deserialize_keras_object(entry, classes).value


@case
def audio_folder(k, folder):
    for label, samples in (("a", 5), ("b", 8)):
        (folder / label).mkdir(exist_ok=True)
        wavfile.write(folder / label / "x.wav", 8000, (X[:samples, :2] * 9000).astype("int16"))
    options = {"label_mode": "categorical", "shuffle": False, "verbose": False}
    padded = k.utils.audio_dataset_from_directory(folder, **options)
    cut = k.utils.audio_dataset_from_directory(folder, output_sequence_length=6, **options)
    return list(padded), list(cut), padded.class_names


@case
def remote_monitor(k, _):
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            seen.append((self.path, self.headers["Content-Type"], body))
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for as_json in (False, True):
            root = f"http://127.0.0.1:{server.server_port}"
            k.callbacks.RemoteMonitor(root, send_as_json=as_json).on_epoch_end(1, {"loss": 0.5})
        server.shutdown()
    return seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("run", CASES, ids=lambda run: run.__name__)
def test_both_libraries_give_the_same(run, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ours, theirs = (dict(flatten_with_paths(run(library, tmp_path))) for library in (lk, keras))
    assert ours.keys() == theirs.keys()
    for path, expected in theirs.items():
        if isinstance(expected, str | bool):
            assert ours[path] == expected
        else:
            np.testing.assert_allclose(ours[path], expected, 1e-4, 1e-5, err_msg=str(path))


def test_a_dot_graph_has_the_same_nodes_and_edges():
    pytest.importorskip("pydot")
    graphs = []
    for k in (lk, keras):
        x = k.Input((4,))
        model = k.Model(x, k.layers.Add()([x, k.layers.Dense(4)(x)]))
        graphs.append(k.utils.model_to_dot(model))
    nodes = [[x for x in graph.get_nodes() if x.get_label()] for graph in graphs]
    assert len(nodes[0]) == len(nodes[1]) == 3
    assert len(graphs[0].get_edges()) == len(graphs[1].get_edges()) == 3
