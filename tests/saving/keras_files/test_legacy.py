"""Legacy `.h5` files, against what their own Keras would have computed."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import special
from scipy.signal import convolve2d, correlate2d
from scipy.special import expit

import layerkit as lk
from layerkit.core.errors import CheckpointError, LayerkitWarning
from layerkit.models import load_model
from tests.saving.keras_files.writers import (
    called,
    graph,
    layer,
    layer_3,
    legacy,
    normal,
    sequential,
    start,
    start_3,
    tensor_3,
)

X, STEPS, IMAGES = normal(5, 3), normal(5, 4, 3), normal(2, 4, 4, 1)
DENSE, OTHER = [normal(3, 3), normal(3)], [normal(3, 3).T * 2, -normal(3)]
MEAN, VARIANCE = normal(3) / 2, np.array([1, 2, 3], "float32")


def dense(x, weights=DENSE):
    return x @ weights[0] + weights[1]


def check(file, x, wanted, **options):
    model = load_model(file, **options)
    np.testing.assert_allclose(model.predict(x, verbose=0), wanted, rtol=1e-4, atol=1e-5)
    return model


def alone(kind, x, weights=(), version="2.2.4", backend="tensorflow", **config):
    entry = layer(kind, "only", batch_input_shape=[None, *x.shape[1:]], **config)
    return legacy(sequential(entry), {"only": weights}, version, backend)


def one_dense(**options):
    config = sequential(start("x", 3), layer("Dense", "a", units=3))
    return legacy(config, {"a": DENSE}, **options)


def old_hard_sigmoid(x):
    return np.clip(0.2 * x + 0.5, 0, 1)


def lstm(x, kernel, recurrent, bias, gate=expit):
    h = c = np.zeros((len(x), len(recurrent)))
    for step in x.swapaxes(0, 1):
        i, f, new, o = np.hsplit(step @ kernel + h @ recurrent + bias, 4)
        c = gate(f) * c + gate(i) * np.tanh(new)
        h = gate(o) * np.tanh(c)
    return h


def gru(x, kernel, recurrent, bias):
    h, (u_z, u_r, u_h) = np.zeros((len(x), len(recurrent))), np.hsplit(recurrent, 3)
    b_z, b_r, b_h = np.split(bias[1], 3) if bias.ndim == 2 else (0, 0, None)
    for step in x.swapaxes(0, 1):
        z, r, new = np.hsplit(step @ kernel + np.atleast_2d(bias)[0], 3)
        z, r = expit(z + h @ u_z + b_z), expit(r + h @ u_r + b_r)
        h = z * h + (1 - z) * np.tanh(new + ((r * h) @ u_h if b_h is None else r * (h @ u_h + b_h)))
    return h


LSTM = [normal(3, 8), normal(2, 8), normal(8)]


@pytest.mark.parametrize(
    "config",
    [
        [layer("Dense", "a", units=3, batch_input_shape=[None, 3])],
        {"layers": [start("x", 3), layer("Dense", "a", units=3)]},
        {"layers": [layer("Dense", "a", units=3)], "build_input_shape": [None, 3]},
        {"layers": [layer("Dropout", "d", rate=0.5), layer("Dense", "a", units=3)]},
        {"layers": [layer("Dense", "a", units=3, kernel_initializer=layer("Mine", "mine"))]},
    ],
)
def test_each_form_of_a_sequential(config):
    check(legacy({"class_name": "Sequential", "config": config}, {"a": DENSE}), X, dense(X))


@pytest.mark.parametrize(
    "kind, config, reference",
    [
        ("LeakyReLU", {"alpha": 0.1}, lambda x: np.maximum(x, 0.1 * x)),
        ("ThresholdedReLU", {"theta": 0.5}, lambda x: x * (x > 0.5)),
        ("ReLU", {"max_value": {"type": "ndarray", "value": 0.5}}, lambda x: x.clip(0, 0.5)),
        ("Activation", {"activation": "hard_sigmoid"}, old_hard_sigmoid),
        ("Reshape", {"target_shape": {"class_name": "__tuple__", "items": [3]}}, lambda x: x),
    ],
)
def test_old_arguments(kind, config, reference):
    check(alone(kind, X, **config), X, reference(X))


def test_an_old_argument_that_mattered_is_refused_by_name():
    assert load_model(alone("LSTM", STEPS, LSTM, units=2, time_major=False, implementation=0))
    with pytest.raises(CheckpointError, match="time_major"):
        load_model(alone("LSTM", STEPS, LSTM, units=2, time_major=True))


@pytest.mark.parametrize(
    "version, gate", [("2.2.4-tf", old_hard_sigmoid), ("3.1.0", lambda x: (x / 6 + 0.5).clip(0, 1))]
)
def test_hard_sigmoid_is_that_of_the_release(version, gate, tmp_path):
    file = alone("LSTM", STEPS, LSTM, version, units=2, recurrent_activation="hard_sigmoid")
    check(file, STEPS, lstm(STEPS, *LSTM, gate)).save(tmp_path / "again.h5")
    check(tmp_path / "again.h5", STEPS, lstm(STEPS, *LSTM, gate))


@pytest.mark.parametrize("config, bias", [({}, normal(6)), ({"reset_after": True}, normal(2, 6))])
def test_a_gru_resets_first_unless_it_says(config, bias):
    weights = [normal(3, 6), normal(2, 6), bias]
    check(alone("GRU", STEPS, weights, units=2, **config), STEPS, gru(STEPS, *weights))


@pytest.mark.parametrize("kind, gates", [("LSTM", 4), ("GRU", 3)])
def test_cudnn_layouts(kind, gates):
    kernel, recurrent, bias = normal(3, 2 * gates), normal(2, 2 * gates), normal(2, 2 * gates)
    stored = [
        np.hstack([part.T.reshape(part.shape) for part in np.hsplit(matrix, gates)])
        for matrix in (kernel, recurrent)
    ]
    file = alone(f"CuDNN{kind}", STEPS, [*stored, bias.ravel()], units=2)
    run, bias = (lstm, bias.sum(0)) if kind == "LSTM" else (gru, bias)
    check(file, STEPS, run(STEPS, kernel, recurrent, bias))


@pytest.mark.parametrize("backend, slide", [("theano", convolve2d), ("tensorflow", correlate2d)])
def test_theano_flips_kernels(backend, slide):
    kernel = normal(2, 3, 1, 1)
    config = {"filters": 1, "kernel_size": [2, 3], "use_bias": False}
    wanted = [slide(image[..., 0], kernel[..., 0, 0], "valid")[..., None] for image in IMAGES]
    check(alone("Conv2D", IMAGES, [kernel], backend=backend, **config), IMAGES, wanted)


@pytest.mark.parametrize("version, row", [("2.2.4", [0, 2, 4, 4]), ("2.4.0", [0, 1, 3, 4])])
def test_bilinear_up_sampling_is_that_of_the_release(version, row):
    x = np.array([0, 4], "float32").reshape(1, 1, 2, 1)
    file = alone("UpSampling2D", x, version=version, size=[2, 2], interpolation="bilinear")
    check(file, x, np.reshape([row, row], (1, 2, 4, 1)))


@pytest.mark.parametrize("frozen", [False, True])
def test_a_nested_model_has_its_trainable_weights_first(frozen):
    norm = layer("BatchNormalization", "norm", ["a"], axis=[1], center=False, scale=False)
    first = layer("Dense", "a", ["in"], units=3, trainable=not frozen)
    layers = [start("in", 3), first, norm, layer("Dense", "b", ["norm"], units=3)]
    inner = called(graph(layers, ["in"], ["b"], "inner"), ["x"])
    named = [("a/kernel", DENSE[0]), ("a/bias", DENSE[1]), ("b/kernel", OTHER[0])]
    named += [("b/bias", OTHER[1])]
    named = named[2:] + named[:2] if frozen else named
    weights = dict([*named, ("norm/moving_mean", MEAN), ("norm/moving_variance", VARIANCE)])
    file = legacy(graph([start("x", 3), inner], ["x"], [["inner", 1, 0]]), {"inner": weights})
    check(file, X, dense((dense(X) - MEAN) / np.sqrt(VARIANCE + 1e-3), OTHER))


@pytest.mark.parametrize("shape, first", [({"batch_input_shape": [None, 3]}, 1), ({}, 0)])
def test_shared_layers_with_several_inputs_and_outputs(shape, first):
    stack = sequential(layer("Dense", "d", units=3, **shape))
    layers = [
        *(start("b", 3), start("a", 3)),
        layer("Dense", "shared", ["a"], [["stack", first + 1, 0]], units=3),
        called(stack, ["b"], ["shared"]),
    ]
    config = graph(layers, ["b", "a"], [["shared", 1, 0], ["stack", first, 0]])
    wanted = [dense(dense(dense(-X), OTHER)), dense(X, OTHER)]
    check(legacy(config, {"shared": DENSE, "stack": OTHER}), [X, -X], wanted)


def test_initial_states_among_the_inputs():
    rnn = layer("SimpleRNN", "rnn", ["x", "h"], units=3, use_bias=False)
    config = graph([start("x", 1, 3), start("h", 3), rnn], ["x", "h"], ["rnn"])
    file = legacy(config, {"rnn": [DENSE[0], OTHER[0]]})
    check(file, [X[:, None], -X], np.tanh(X @ DENSE[0] - X @ OTHER[0]))


def raw(op, constants=None, **attr):
    node = {"op": op, "attr": {"T": {"type": "DT_FLOAT"}, **attr}}
    return layer("TensorFlowOpLayer", "op", ["x"], node_def=node, constants=constants or {})


def function(path, kind="TFOpLambda", node=("x", 0, 0), **arguments):
    return {**layer(kind, "op", function=path), "inbound_nodes": [[*node, arguments]]}


TAIL = [{"class_name": "__ellipsis__"}, {"start": 1, "stop": None, "step": None}]


@pytest.mark.parametrize(
    "entry, wanted",
    [
        (raw("Sub", {"0": 1.0}), 1 - X),
        (raw("AddV2", {"1": [1.0, 2.0, 3.0]}), X + np.arange(1, 4)),
        (raw("Mean", {"1": 1}, keep_dims={"b": True}), X.mean(1, keepdims=True)),
        (
            raw("StridedSlice", {"1": [0, 1], "2": [0, 2], "3": [1, 1]}, end_mask={"i": "1"}),
            X[:, 1:2],
        ),
        (function("math.truediv", y=2.0), X / 2),
        (function("math.subtract", node=("_CONSTANT_VALUE", -1, 1.0), y=["x", 0, 0]), 1 - X),
        (function("math.reduce_sum", axis=1, name=None), X.sum(1)),
        (function("__operators__.getitem", "SlicingOpLambda", slice_spec=TAIL), X[:, 1:]),
        (function("math.erf"), special.erf(X)),
        (function("reduce_max", axis=1), X.max(1)),
        (function("compat.v1.reduce_sum", reduction_indices=1, keep_dims=None), X.sum(1)),
        (function("nn.swish"), X * special.expit(X)),
        (function("cast", dtype="float16"), X),
        (function("__operators__.eq", other=float(X[0, 0])), X[0, 0] == X),
        (raw("Cumsum", {"1": 1}, reverse={"b": True}), X[:, ::-1].cumsum(1)[:, ::-1]),
        (raw("GatherV2", {"1": [2, 0], "2": 1}, batch_dims={"i": "0"}), X[:, [2, 0]]),
        (raw("PadV2", {"1": [[0, 0], [1, 0]], "2": 7.0}), np.insert(X, 0, 7, 1)),
        (raw("IdentityN", {"1": 2.0}), X),
        (raw("ConcatV2", {"1": 0}, N={"i": "1"}), X),
    ],
)
def test_tensorflow_ops(entry, wanted):
    check(legacy(graph([start("x", 3), entry], ["x"], ["op"]), {}, "2.6.0"), X, wanted)


@pytest.mark.parametrize(
    "path", ["math.bessel_j9", "io.read_file", "print", "keras.ops.abs", "math.abs.__call__"]
)
def test_only_pure_functions_are_found_and_others_can_be_supplied(path):
    file = legacy(graph([start("x", 3), function(path)], ["x"], ["op"]), {}, "2.6.0")
    with pytest.raises(CheckpointError, match=f"{path}, which layerkit lacks.*custom_objects"):
        load_model(file)
    check(file, X, -X, custom_objects={path: lk.ops.negative})


def test_a_random_op_draws_on_each_call_or_is_refused():
    entries = [start("x", 3), {**function("compat.v1.shape"), "name": "shape"}]
    config = graph([*entries, function("random.normal", node=("shape", 0, 0))], ["x"], ["op"])
    model = load_model(legacy(config, {}, "2.6.0"))
    assert model(X).shape == X.shape and not np.array_equal(model(X), model(X))
    entries[0]["config"]["batch_input_shape"][0] = 2
    with pytest.raises(CheckpointError, match="drawn only once"):
        load_model(legacy(config, {}, "2.6.0"))


@pytest.mark.parametrize(
    "functional, stack",
    json.loads(Path(__file__).with_name("converted_ops.json").read_text("utf-8")),
)
def test_ops_that_earlier_releases_converted_still_open(functional, stack):
    for entry, wanted in ((functional, X @ [1, 2, 3] + 3), (stack, (X**2).max(1) / 2)):
        model = lk.models.model_from_json(json.dumps(entry))
        np.testing.assert_allclose(model(X)[:, 0], wanted, 1e-5)


def with_side_outputs(path):
    entries = [
        start("x", 3),
        layer("Activation", "y", ["x"], activation="linear"),
        function(path),
        layer("AddLoss", "add_loss", ["op"], unconditional=False),
        layer("AddMetric", "add_metric", ["x"], aggregation="mean", metric_name="level"),
    ]
    return legacy(graph(entries, ["x"], ["y"]), {}, "2.6.0")


def test_added_losses_and_metrics_come_along_if_they_can():
    (model := load_model(with_side_outputs("math.square"))).compile()
    logs = model.evaluate(X, verbose=0, return_dict=True)
    assert logs == pytest.approx({"loss": np.mean(X**2), "level": X.mean()})
    with pytest.warns(LayerkitWarning, match="added to its graph.*math.bessel_j9"):
        check(with_side_outputs("math.bessel_j9"), X, X)


def test_a_normalization_that_was_adapted_before_its_model_was_made():
    first = layer("Normalization", "n", axis=[-1], batch_input_shape=[None, None])
    statistics = [np.arange(3.0), np.full(3, 4.0), np.array(0)]
    check(legacy(sequential(first), {"n": statistics}, "2.9.0"), X, (X - np.arange(3)) / 2)


def test_keras_3_tells_ops_from_layers_of_one_name():
    op = {"class_name": "Add", "config": {"name": "op"}}
    op["inbound_nodes"] = [{"args": [tensor_3("x"), 2], "kwargs": {}}]
    merge = layer_3("Add", "merge")
    merge["inbound_nodes"] = [{"args": [[tensor_3("x"), tensor_3("op")]], "kwargs": {}}]
    config = graph([start_3(3), op, merge], ["x"], ["merge"])
    config["config"].update(input_layers=["x", 0, 0], output_layers=["merge", 0, 0])
    check(legacy(config, {}, "3.5.0"), X, 2 * X + 2)


def test_keras_1():
    parts = [dict(zip("ifco", np.split(array, 4, axis=-1))) for array in LSTM]
    weights = {f"l_{kind}_{gate}": x[gate] for gate in "icfo" for kind, x in zip("WUb", parts)}
    config = {"output_dim": 2, "inner_activation": "hard_sigmoid", "inner_init": "orthogonal"}
    file = alone("LSTM", STEPS, weights, None, dropout_W=0.1, consume_less="cpu", **config)
    check(file, STEPS, lstm(STEPS, *LSTM, old_hard_sigmoid))

    x, kernel = IMAGES.reshape(2, 1, 4, 4), normal(2, 1, 2, 3)
    config = {"nb_filter": 2, "nb_row": 2, "nb_col": 3, "dim_ordering": "th", "bias": False}
    wanted = [[correlate2d(image[0], each[0], "valid") for each in kernel] for image in x]
    with pytest.warns(LayerkitWarning, match="Theano"):
        check(alone("Convolution2D", x, [kernel], "1.2.2", **config), x, wanted)


def test_a_slash_in_a_layers_name():
    config = graph([start("x", 3), layer("Dense", "a/b", ["x"], units=3)], ["x"], ["a/b"])
    check(legacy(config, {"a/b": DENSE}), X, dense(X))


@pytest.mark.parametrize("kind", ["DepthwiseConv2D", "SeparableConv2D"])
def test_arguments_that_a_convolution_inherited_and_never_used(kind):
    penalty = {"class_name": "L1L2", "config": {"l2": 0.1}}
    config = {"kernel_size": 1, "use_bias": False, "groups": 1, "kernel_regularizer": penalty}
    weights = [np.full((1, 1, 1, 1), 2.0)]
    if kind == "SeparableConv2D":
        config["filters"], weights = 1, weights * 2
    assert not check(
        alone(kind, IMAGES, weights, **config), IMAGES, IMAGES * 2 ** len(weights)
    ).losses


def test_long_lists_of_names_are_split():
    file = one_dense()
    with h5py.File(file, "r+") as opened:
        group = opened["model_weights/a"]
        names = group.attrs.pop("weight_names")
        group.attrs.update(weight_names0=names[:1], weight_names1=names[1:])
    check(file, X, dense(X))


ADAM = {"class_name": "Adam", "config": {"lr": 0.25, "decay": 0.0, "epsilon": None}}


@pytest.mark.parametrize(
    "version, step, order",
    [("2.2.4", "iterations:0", [0, 1, 2, 3]), ("2.15.0", "iteration:0", [0, 2, 1, 3])],
)
def test_compile_settings_and_the_optimizer_come_along(version, step, order):
    moments = [*DENSE, *map(np.abs, OTHER)]
    slots = {step: np.int64(7), **{f"slot{n}": moments[n] for n in order}}
    training = {"optimizer_config": ADAM, "loss": "mean_squared_error", "metrics": ["mae"]}
    file = one_dense(version=version, training=training, slots=slots)
    model = load_model(file)
    assert model.evaluate(X, dense(X) + 2, verbose=0) == pytest.approx([4, 2])
    got = [variable.numpy() for variable in model.optimizer.variables]
    np.testing.assert_equal(got, [7, 0.25, *[moments[n] for n in (0, 2, 1, 3)]])
    assert not load_model(file, compile=False).compiled


def test_one_warning_says_what_was_left():
    training = {"optimizer_config": ADAM, "loss": "my_loss", "metrics": ["r2", "mae"]}
    with pytest.warns(LayerkitWarning, match="my_loss.*r2.*optimizer's state") as caught:
        model = check(one_dense(training=training, slots=[normal(9)]), X, dense(X))
    assert len(caught) == 1
    with pytest.raises(ValueError, match="my_loss"):
        model.fit(X, X, verbose=0)


def test_json_and_weights_that_were_saved_apart():
    config = sequential(layer("Dense", "b", units=3, batch_input_shape=[None, 3]))
    config["config"]["layers"].append(layer("Activation", "c", activation="hard_sigmoid"))
    model = lk.models.model_from_json(json.dumps({**config, "keras_version": "2.1.6"}))
    model.load_weights(legacy(None, {"empty": [], "a": DENSE}))
    np.testing.assert_allclose(model(X), old_hard_sigmoid(dense(X)), atol=1e-6)


def test_weights_that_do_not_fit_change_nothing_unless_skipped():
    layers = [lk.Input((3,)), lk.layers.Dense(3, name="a"), lk.layers.Dense(2, name="b")]
    model = lk.Sequential(layers)
    before = model.get_weights()
    with pytest.raises(CheckpointError, match=r"\(3, 2\).*\(3, 3\)"):
        model.load_weights(legacy(None, {"a": DENSE, "b": OTHER}))
    with pytest.raises(CheckpointError, match="by_name=True"):
        model.load_weights(legacy(None, {"a": DENSE}))
    np.testing.assert_equal(model.get_weights(), before)
    with pytest.warns(LayerkitWarning, match="skipped"):
        model.load_weights(legacy(None, {"b": OTHER, "a": DENSE}), skip_mismatch=True, by_name=True)
    np.testing.assert_equal(model.get_weights(), DENSE + before[2:])
