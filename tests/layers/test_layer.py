"""What every subclass of Layer can count on."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.errors import ShapeError, UnsupportedError

X = np.ones((2, 3), "float32")


class Linear(layers.Layer):
    def __init__(self, units=2, **kwargs):
        super().__init__(**kwargs)
        self.units, self.builds = units, 0

    def build(self, input_shape):
        self.builds += 1
        self.w = self.add_weight((input_shape[-1], self.units), "ones")
        self.total = self.add_weight((), "zeros", trainable=False)

    def call(self, x):
        self.total.assign_add(ops.sum(x))
        return x @ self.w


class Holder(layers.Layer):
    def __init__(self, inner, **kwargs):
        super().__init__(**kwargs)
        self.inner = inner

    def call(self, x):
        return self.inner(x)


class Flag(layers.Layer):
    def call(self, x, training=None):
        return x * 0 + {None: 0, False: 1, True: 2}[training]


def test_build_runs_once_on_the_first_call_and_tracing_writes_nothing():
    layer = Linear()
    assert not layer.built and layer.weights == []
    assert layer(lk.Input((3,))).shape == (None, 2) and float(layer.total) == 0
    for _ in range(2):
        np.testing.assert_array_equal(layer(X), np.full((2, 2), 3))
    assert (layer.builds, float(layer.total), layer.count_params()) == (1, 12, 7)
    assert (layer.trainable_weights, layer.non_trainable_weights) == ([layer.w], [layer.total])


@pytest.mark.parametrize("make", [Linear, lambda: layers.Dense(2), layers.BatchNormalization])
def test_building_again_keeps_the_weights(make):
    layer = make()
    layer.compute_output_shape((None, 3))
    weights = layer.weights
    layer.build((5, 3))
    assert list(map(id, layer.weights)) == list(map(id, weights))


def test_building_again_for_another_width_is_refused():
    layer = layers.Dense(2)
    layer.build((None, 3))
    with pytest.raises(ShapeError, match="size 3"):
        layer.build((None, 4))


def test_build_gets_a_shape_for_each_argument_that_it_names():
    class Pair(layers.Layer):
        def build(self, left_shape, right_shape):
            self.shapes = left_shape, right_shape

        def call(self, left, right):
            return left

    layer = Pair()
    layer(X, right=X.T)
    assert layer.shapes == ((2, 3), (3, 2))


@pytest.mark.parametrize(
    ("given", "dtype", "wanted"),
    [("float64", None, "float32"), ("float32", "float64", "float64"), ("int64", None, "int64")],
)
def test_only_floats_are_cast(given, dtype, wanted):
    layer = Holder(lambda x: x, dtype=dtype)
    assert layer(X.astype(given)).dtype == wanted
    assert layer.dtype_policy.name == Linear(dtype=layer.dtype_policy).dtype == (dtype or "float32")


def test_losses_are_those_of_the_last_call():
    class Penalty(layers.Layer):
        def call(self, x):
            self.add_loss(ops.sum(x))
            return x

    penalty = Penalty()
    options = {"kernel_regularizer": "l1", "activity_regularizer": lk.regularizers.L1(1.0)}
    dense = layers.Dense(1, kernel_initializer="ones", **options)
    outer = Holder(lk.Sequential([penalty, penalty, dense]))
    for scale in (1, 2):
        outer(X * scale)
        assert list(map(float, outer.losses)) == pytest.approx([6 * scale] * 2 + [3 * scale, 0.03])
    dense.trainable = False
    assert len(outer.losses) == 3


def test_trainable_reaches_sublayers_and_spares_what_was_never_trained():
    outer = Holder(Linear(), trainable=False)
    outer(X)
    assert outer.trainable_weights == [] and not outer.inner.w.trainable
    outer.trainable = True
    assert outer.trainable_weights == [outer.inner.w]
    outer.inner.w.trainable = False
    assert outer.trainable_weights == [] and len(outer.non_trainable_weights) == 2


@pytest.mark.parametrize(("training", "wanted"), [(None, 0), (False, 1), (True, 2)])
def test_the_training_flag_passes_through_layers_that_do_not_take_it(training, wanted):
    x = lk.Input((3,))
    model = lk.Model(x, [Holder(lk.Sequential([Flag()]))(x), Flag()(x, training=True)])
    assert [float(y[0, 0]) for y in model(X, training=training)] == [wanted, 2]
    assert float(Flag()(X)[0, 0]) == 0


def test_masks_pass_through_nested_models_and_reach_call():
    class Lengths(layers.Layer):
        def call(self, x, mask=None):
            return ops.sum(ops.cast(mask, "int32"), 1)

    steps = lk.Input((None, 2))
    embed = lk.Sequential([layers.Embedding(3, 2, mask_zero=True), layers.Dropout(0.5)])
    model = lk.Sequential(
        [lk.Input((3,)), embed, lk.Model(steps, layers.Dense(2)(steps)), Lengths()]
    )
    assert model(np.array([[1, 0, 0], [2, 1, 0]])).tolist() == [1, 2]


@pytest.mark.parametrize(
    "hold",
    [
        lambda x: [[x]],
        lambda x: (1, {"a": x}),
        lambda x: collections.OrderedDict(a=[x, x]),
        lambda x: collections.deque([x]),
        lambda x: collections.namedtuple("Pair", "a b")(x, None),
    ],
)
def test_layers_are_found_in_containers(hold):
    layer = Linear()
    layer(X)
    assert Holder(hold(layer)).weights == layer.weights


def test_edits_to_a_list_count():
    holder, layer = Holder([]), Linear()
    layer(X)
    assert holder.weights == []
    holder.inner.append(layer)
    assert len(holder.weights) == 2
    holder.inner.clear()
    assert holder.weights == []


def test_a_container_that_cannot_be_tracked_raises():
    with pytest.raises(UnsupportedError, match=r"'inner'.*set"):
        _ = Holder({Linear()}).weights


def test_set_weights_assigns_all_or_nothing():
    layer = Linear()
    layer(X)
    with pytest.raises(ShapeError, match=r"\(\).*\(2,\)"):
        layer.set_weights([np.zeros((3, 2)), np.zeros(2)])
    assert layer.w.numpy().all()


def test_the_config_holds_the_constructors_arguments():
    twin = Linear.from_config(Linear(5, name="wide", trainable=False).get_config())
    assert (twin.units, twin.name, twin.trainable) == (5, "wide", False)


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: ops.reshape(x, (x.shape[0], x.shape[1] * 2, 2)), (None, None, 2)),
        (lambda x: x + ops.zeros(x.shape), (None, None, 4)),
        (lambda x: ops.stack([x[:, t, 0] for t in range(x.shape[1])], 1), (None, None)),
        (lambda x: x[:, : min(ops.shape(x)[1], 2)], (None, 2, 4)),
        (lambda x: ops.tile(x[:1], ops.stack([ops.shape(x)[0], 1, 1])), (None, None, 4)),
    ],
)
def test_call_may_use_unknown_sizes_as_numbers(function, shape):
    x, data = lk.Input((None, 4)), lk.random.normal((3, 5, 4))
    model = lk.Model(x, Holder(function)(x))
    assert model.output_shape == shape
    np.testing.assert_array_equal(model(data), function(data))


def test_a_layer_that_needs_values_declares_its_shape():
    class Median(layers.Layer):
        def call(self, x):
            return lk.tensor(np.median(x, 1))

        def compute_output_shape(self, input_shape):
            return input_shape[:1]

    model = lk.Sequential([lk.Input((3,)), Median()])
    assert model.output_shape == (None,) and model(X).tolist() == [1, 1]


@pytest.mark.parametrize(
    "layer",
    [
        lambda: layers.Dense(2, "softmax"),
        lambda: layers.Conv1D(2, 1, activation="softmax"),
        lambda: layers.EinsumDense("abc,cd->abd", (None, 2), "softmax"),
    ],
)
def test_an_activation_can_be_taken_off(layer):
    layer, x = layer(), lk.random.normal((2, 3, 4))
    probabilities = layer(x)
    layer.activation = None
    np.testing.assert_allclose(ops.softmax(layer(x)), probabilities, atol=1e-6)


def test_an_absent_method_says_what_to_use():
    with pytest.raises(AttributeError, match=r"quantize.*docs/keras.md"):
        lk.Sequential().quantize("int8")


def test_each_thread_has_its_own_added_losses():
    class Penalty(layers.Layer):
        def call(self, x):
            self.add_loss(ops.sum(x))
            return x

    model = lk.Sequential([Penalty()])
    model(X)
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(lambda: (model(2 * X), model.losses)[1]).result()
    assert [*map(float, model.losses + theirs)] == [X.sum(), 2 * X.sum()]


def test_masked_steps_add_nothing_to_an_activity_penalty():
    dense = layers.Dense(1, bias_initializer="ones", activity_regularizer="l2")
    model, penalties = lk.Sequential([layers.Embedding(3, 2, mask_zero=True), dense]), []
    for ids in ([[1, 2]], [[1, 2, 0, 0]]):
        model(np.array(ids))
        penalties.append(float(model.losses[0]))
    assert penalties[0] == pytest.approx(penalties[1])
    with pytest.raises(ValueError, match="training must be"):
        model(np.array(ids), training="False")
