import collections
import copy
import json

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops, optimizers
from layerkit.core.context import Observer, observed_by
from layerkit.optimizers import schedules
from tests.optimizers import update_rules

NAMES = sorted(
    set(optimizers.__all__) - {"LossScaleOptimizer", "MultiOptimizer", "Optimizer", "OptimizerMap"}
)
RECIPES = [(name, {}) for name in NAMES if name[0].isupper()] + [
    ("SGD", {"momentum": 0.9}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("RMSprop", {"momentum": 0.5}),
    ("RMSprop", {"centered": True}),
    ("RMSprop", {"momentum": 0.5, "centered": True}),
    ("Adam", {"amsgrad": True, "beta_2": 0.5}),
    ("Ftrl", {"l1_regularization_strength": 0.5}),
]
each_recipe = pytest.mark.parametrize("name, options", RECIPES, ids=[name for name, _ in RECIPES])
rng = np.random.default_rng(0)
START = [rng.normal(size=shape) for shape in ((7, 5), (19,))]
STEPS = [[scale * rng.normal(size=w.shape) for w in START] for scale in (1, 3, 0.1, 1)]


def variables(dtype="float64"):
    return [lk.Variable(w, dtype=dtype, name=name) for w, name in zip(START, ("kernel", "bias"))]


def trained(optimizer, steps=STEPS, weights=None, wrap=lambda step: step):
    weights = weights or variables()
    step = wrap(lambda gradients: optimizer.apply(gradients, weights))
    for gradients in steps:
        step(gradients)
    assert getattr(step, "trace_count", 1) == 1
    return flat(weights)


def flat(arrays):
    return np.concatenate([np.ravel(x) for x in arrays])


@each_recipe
def test_rules(name, options, isa):
    wanted, states = START, [collections.defaultdict(float) for _ in START]
    rule = getattr(update_rules, name.lower())
    for t, gradients in enumerate(STEPS, 1):
        wanted = [rule(*each, t, 0.05, **options) for each in zip(wanted, gradients, states)]
    for dtype, tolerance in (("float64", 1e-7), ("float32", 2e-5)):
        got = trained(getattr(optimizers, name)(0.05, **options), weights=variables(dtype))
        np.testing.assert_allclose(got, flat(wanted), rtol=0, atol=tolerance)


@each_recipe
def test_graphs_configs_and_copies_give_the_same_bits(name, options):
    rate = schedules.CosineDecay(0.05, 9)
    eager = getattr(optimizers, name)(rate, **options, use_ema=True, global_clipnorm=5)
    compiled = optimizers.deserialize(json.loads(json.dumps(optimizers.serialize(eager))))
    weights = variables()
    trained(eager, STEPS[:2], weights)
    resumed, weights = copy.deepcopy((eager, weights))
    np.testing.assert_array_equal(
        trained(resumed, STEPS[2:], weights), trained(compiled, wrap=lk.function)
    )
    assert int(resumed.iterations) == int(compiled.iterations) == 4


@each_recipe
def test_accumulation_steps_on_the_mean_gradient(name, options):
    make = getattr(optimizers, name)
    means = [[(a + b) / 2 for a, b in zip(*pair)] for pair in (STEPS[:2], STEPS[2:])]
    accumulating = make(0.05, **options, weight_decay=0.1, gradient_accumulation_steps=2)
    got = trained(accumulating, STEPS + STEPS[:1], wrap=lk.function)
    np.testing.assert_allclose(got, trained(make(0.05, **options, weight_decay=0.1), means))
    assert int(accumulating.iterations) == 2


@pytest.mark.parametrize("extras", [{}, {"weight_decay": 0.1, "clipvalue": 1.5}])
@each_recipe
def test_row_gradients_equal_their_dense_form(name, options, extras, threads):
    results = []
    for convert, team in ((ops.convert_to_tensor, 1), (lambda g: g, 1), (lambda g: g, 3)):
        threads(team)
        tables = [lk.Variable(np.sin(np.arange(n * 37.0)).reshape(n, 37)) for n in (1500, 300)]
        optimizer = getattr(optimizers, name)(0.05, **options, **extras)
        for ids in ([3, 299, 3, -1, 0], [5, 3, 3]):
            with lk.GradientTape() as tape:
                loss = sum(ops.sum(ops.take(table, ids, axis=0) ** 2) for table in tables)
            optimizer.apply(map(convert, tape.gradient(loss, tables)), tables)
        results.append(flat(tables).tobytes())
    assert results[0] == results[1] == results[2]


class Outputs(Observer):
    def __init__(self):
        self.seen = []

    def observe(self, op, inputs, attributes, result):
        self.seen.append((op.name, getattr(result, "shape", None)))


def test_a_step_is_one_op_and_makes_no_dense_table():
    optimizer, weights = optimizers.AdamW(), variables()
    with observed_by(outputs := Outputs()):
        trained(optimizer, STEPS[:1], weights)
    assert outputs.seen == [("optimizer_update", None)]
    with lk.GradientTape() as tape:
        loss = ops.take(weights[0], [1, 1], axis=0)
    gradients = tape.gradient(loss, weights[:1])
    with observed_by(outputs):
        optimizer.apply(gradients, weights[:1])
    assert (7, 5) not in [shape for _, shape in outputs.seen]


@pytest.mark.parametrize(
    "options, wanted",
    [
        ({"clipvalue": 3.5}, [3, 3.5, 3.5]),
        ({"clipnorm": 10}, [3, 4, 10]),
        ({"global_clipnorm": 6.5}, [1.5, 2, 6]),
        ({"loss_scale_factor": 2}, [1.5, 2, 6]),
    ],
)
def test_clipping_over_mixed_dtypes(options, wanted):
    weights = [lk.Variable([0.0, 0.0]), lk.Variable(0.0, dtype="float64")]
    optimizer = optimizers.SGD(1.0, **options)
    np.testing.assert_allclose(trained(optimizer, [[[-3, -4], -12]], weights), wanted, rtol=1e-6)
    assert int(optimizer.iterations) == 1


@pytest.mark.parametrize("name", ["SGD", "Nadam"])
def test_changes_reach_a_compiled_step(name):
    optimizer = getattr(optimizers, name)(0.5, weight_decay=1.0)
    kernel, bias = weights = [lk.Variable(64.0, name="kernel"), lk.Variable(64.0, name="bias")]
    step = lk.function(lambda: optimizer.apply([0.0, 0.0], weights))
    step()
    optimizer.learning_rate = 0.75
    step()
    assert (kernel.item(), bias.item(), step.trace_count) == (8, 8, 1)
    optimizer.exclude_from_weight_decay(var_names=["bi.s"])
    step()
    optimizer.learning_rate = lambda: rates.pop()
    rates = [0.5, 0.0]
    step(), step()
    assert (kernel.item(), bias.item()) == (1, 8)
    with pytest.raises(TypeError, match="schedule"):
        optimizer.learning_rate = 0.1


def test_moving_averages_and_constraints():
    weight = lk.Variable(0.0)
    weight.constraint = lambda w: ops.minimum(w, 10)
    optimizer = optimizers.SGD(1.0, use_ema=True, ema_momentum=0.5, ema_overwrite_frequency=2)
    assert [trained(optimizer, [[-g]], [weight])[0] for g in (4, 4, 100)] == [4, 6, 10]
    optimizer.finalize_variable_values([weight])
    assert weight.item() == 8


class Momentum(optimizers.Optimizer):
    def build(self, variables):
        if self.built:
            return
        super().build(variables)
        self.velocities = self.add_optimizer_variables(variables, "velocity")

    def update_step(self, gradient, variable, learning_rate):
        velocity = self.velocities[self._get_variable_index(variable)]
        self.assign(velocity, 0.9 * velocity - learning_rate * gradient)
        self.assign_add(variable, velocity)


class Doubled(optimizers.SGD):
    def update_step(self, gradient, variable, learning_rate):
        super().update_step(2 * gradient, variable, learning_rate)


@pytest.mark.parametrize("make", [lambda: Momentum(0.1), lambda: Doubled(0.05, momentum=0.9)])
def test_subclasses(make, tmp_path):
    wanted = trained(optimizers.SGD(0.1, momentum=0.9))
    np.testing.assert_allclose(trained(make(), wrap=lk.function), wanted)

    first, second = (lk.Checkpoint(optimizer=make(), weights=variables()) for _ in range(2))
    trained(first.optimizer, STEPS[:2], first.weights)
    first.save(tmp_path / "half.h5")
    second.restore(tmp_path / "half.h5")
    np.testing.assert_allclose(trained(second.optimizer, STEPS[2:], second.weights), wanted)


def test_new_variables_get_slots_unless_a_subclass_owns_build():
    weights, adam, own = variables(), optimizers.Adam(), Momentum(0.1)
    for optimizer in (adam, own):
        optimizer.apply(STEPS[0][:1], weights[:1])
    adam.apply(STEPS[0], weights)
    assert [v.name for v in adam.variables] == [
        "iteration",
        "learning_rate",
        "kernel_momentum",
        "kernel_velocity",
        "bias_momentum",
        "bias_velocity",
    ]
    with pytest.raises(ValueError, match="built without bias"):
        own.apply(STEPS[0], weights)


def test_multi_optimizer(tmp_path):
    def make():
        return optimizers.MultiOptimizer(
            optimizers.OptimizerMap(optimizers.SGD(0.1), {"k.*": optimizers.Adam(0.1)})
        )

    wanted = flat([trained(optimizers.Adam(0.1))[:35], trained(optimizers.SGD(0.1))[35:]])
    rebuilt = optimizers.deserialize(optimizers.serialize(make()))
    np.testing.assert_array_equal(trained(rebuilt, wrap=lk.function), wanted)
    assert not hasattr(rebuilt, "learning_rate")

    first, second = (lk.Checkpoint(optimizer=make(), weights=variables()) for _ in range(2))
    trained(first.optimizer, STEPS[:2], first.weights)
    first.save(tmp_path / "half.h5")
    second.restore(tmp_path / "half.h5")
    np.testing.assert_array_equal(trained(second.optimizer, STEPS[2:], second.weights), wanted)


def test_missing_gradients():
    optimizer, weights = optimizers.SGD(), variables()
    with pytest.raises(lk.errors.GradientError, match=r"any of kernel, bias.*tape"):
        optimizer.apply([None, None], weights)
    with pytest.warns(lk.errors.LayerkitWarning, match="depend on bias") as caught:
        got = trained(optimizer, [[START[0], None]] * 2, weights)
    assert len(caught) == 1
    np.testing.assert_allclose(got, flat([0.98 * START[0], START[1]]))


@pytest.mark.parametrize(
    "action, words",
    [
        (lambda: optimizers.Adam(rate=0.1), "no argument 'rate'"),
        (lambda: optimizers.Adam("fast"), "must be a number"),
        (lambda: optimizers.Adam(np.nan), "a number, got NaN"),
        (lambda: optimizers.Adam(beta_1=1), "below 1"),
        (lambda: optimizers.SGD(momentum=2), "from 0 to 1"),
        (lambda: optimizers.SGD(clipnorm=1, clipvalue=1), "only one"),
        (lambda: optimizers.SGD(gradient_accumulation_steps=1), "from 2 up"),
        (lambda: optimizers.SGD().apply(STEPS[0][::-1], variables()), "'kernel' has shape"),
        (lambda: optimizers.SGD().apply(STEPS[0][:1], variables()), "1 gradients for 2"),
        (lambda: optimizers.SGD().apply(variables(), STEPS[0]), "gradients come first"),
        (lambda: optimizers.SGD().apply(STEPS[0]), "variables too"),
        (lambda: schedules.PiecewiseConstantDecay([1], [1]), "need 2 values"),
        (lambda: schedules.CosineDecay(0.1, 0), "positive"),
    ],
)
def test_refusals(action, words):
    with pytest.raises(lk.errors.LayerkitError, match=words):
        action()


@pytest.mark.parametrize(
    "schedule, wanted",
    [
        (schedules.ExponentialDecay(1, 2, 0.25), [1, 0.5, 0.25, 0.125, 0.0625]),
        (schedules.ExponentialDecay(1, 2, 0.25, True), [1, 1, 0.25, 0.25, 0.0625]),
        (schedules.InverseTimeDecay(1, 2, 2), [1, 1 / 2, 1 / 3, 1 / 4, 1 / 5]),
        (schedules.PiecewiseConstantDecay([0, 2], [3, 2, 1]), [3, 2, 2, 1, 1]),
        (schedules.PolynomialDecay(5, 2, 1, 2), [5, 2, 1, 1, 1]),
        (schedules.PolynomialDecay(5, 2, 1, cycle=True), [5, 3, 1, 2, 1]),
        (schedules.CosineDecay(1, 2, 0.2), [1, 0.6, 0.2, 0.2, 0.2]),
        (schedules.CosineDecay(0, 2, warmup_target=1, warmup_steps=2), [0, 0.5, 1, 0.5, 0]),
        (schedules.CosineDecay(0, 2, warmup_target=1), [1, 0.5, 0, 0, 0]),
        (schedules.CosineDecayRestarts(1, 1, m_mul=0.5), [1, 0.5, 0.25, 0.25, (2 + 2**0.5) / 16]),
        (schedules.CosineDecayRestarts(1, 2, 1), [1, 0.5, 1, 0.5, 1]),
    ],
)
def test_schedules(schedule, wanted):
    rebuilt = schedules.deserialize(json.loads(json.dumps(schedules.serialize(schedule))))
    np.testing.assert_allclose(rebuilt(np.arange(5)), wanted, atol=1e-12)
    assert [float(schedule(step)) for step in range(5)] == pytest.approx(wanted)


@pytest.mark.parametrize("option", ["clipnorm", "global_clipnorm"])
@pytest.mark.parametrize("size, dtype", [(1e30, "float32"), (8e37, "float32"), (1e300, "float64")])
def test_a_huge_gradient_is_clipped_to_the_limit(option, size, dtype):
    weight = lk.Variable(np.zeros(2, dtype))
    optimizers.SGD(1.0, **{option: 1.0}).apply([np.array([3, 4], dtype) * size], [weight])
    np.testing.assert_allclose(weight, [-0.6, -0.8], rtol=1e-6)


@pytest.mark.parametrize("period, wanted", [(None, [1, -6]), (2, [3, -3])])
def test_a_marked_variable_takes_its_gradient(period, wanted):
    marked, plain = lk.Variable(5.0), lk.Variable(0.0)
    marked.overwrite_with_gradient = True
    optimizer = optimizers.SGD(1.5, gradient_accumulation_steps=period)
    for gradient in (3.0, 1.0):
        optimizer.apply([gradient, gradient], [marked, plain])
    assert [float(marked), float(plain)] == wanted


def test_adafactors_rate_is_capped_with_a_schedule_too():
    weight = lk.Variable([2.0])
    optimizer = optimizers.Adafactor(lambda: 0.9, relative_step=False)
    for _ in range(2):
        optimizer.apply([[1.0]], [weight])
    assert weight.item() == pytest.approx(0.2 * (1 - 0.5**0.5), 1e-4)
