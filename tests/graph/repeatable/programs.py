"""Writes random programs that keep a number somewhere in Python, use it in a step, and change it.

`python -m tests.graph.repeatable.programs 10000` compares that many, compiled and eager.
"""

import random
import sys
import textwrap

from layerkit.graph.compiler import Candidate

PRELUDE = """
import collections, dataclasses, functools, itertools, math, random, types
import numpy as np
import layerkit as lk
from layerkit import layers, ops

lk.utils.set_random_seed(0)
X = np.random.default_rng(0).normal(size=(12, 2)).astype("float32")
Y = X[:, :1] * 2
"""

# How the number is set up, read, and set to `v`. Each @ becomes a name of its own.
PLACES = {
    "global": ("@ = 1.0", "@", "global @; @ = v"),
    "list": ("@ = [0, 1.0]", "@[1]", "@[1] = v"),
    "length": ("@ = [0]", "len(@) / 4", "@.append(v)"),
    "dict": ("@ = {'a': {'b': 1.0}}", "@['a']['b']", "@['a']['b'] = v"),
    "key": ("@ = {1.0: 0}", "next(iter(@))", "@.clear(); @[v] = 0"),
    "set": ("@ = {1.0}", "max(@)", "@.clear(); @.add(v)"),
    "deque": ("@ = collections.deque([1.0], 2)", "@[-1]", "@.append(v)"),
    "defaultdict": ("@ = collections.defaultdict(lambda: 1.0)", "@[0]", "@[0] = v"),
    "array": ("@ = np.ones(2, 'float32')", "float(@[1])", "@[1] = v"),
    "view": ("@_all = np.ones(4); @ = @_all[2:]", "float(@.sum()) / 2", "@_all[3] = v"),
    "namespace": ("@ = types.SimpleNamespace(gain=1.0)", "@.gain", "@.gain = v"),
    "late attribute": ("@ = types.SimpleNamespace()", "getattr(@, 'gain', 1.0)", "@.gain = v"),
    "computed": ("@ = types.SimpleNamespace(g1=1.0)", "getattr(@, f'g{1}')", "@.g1 = v"),
    "vars": ("@ = types.SimpleNamespace(g=1.0)", "sum(vars(@).values())", "@.h = v"),
    "format": ("@ = types.SimpleNamespace(g=1.0)", "float('{0.g}'.format(@))", "@.g = v"),
    "slots": (
        "@_class = dataclasses.make_dataclass('C', ['gain'], slots=True); @ = @_class(1.0)",
        "@.gain",
        "@.gain = v",
    ),
    "named tuple": ("@ = collections.namedtuple('T', 'of')([1.0])", "@.of[0]", "@.of[0] = v"),
    "class": ("class @: gain = 1.0", "@.gain", "@.gain = v"),
    "base": ("class @_base: gain = 1.0\nclass @(@_base): pass", "@().gain", "@_base.gain = v"),
    "override": ("class @_base: gain = 1.0\nclass @(@_base): pass", "@.gain", "@.gain = v"),
    "shadow": ("class @_class: gain = 1.0\n@ = @_class()", "@.gain", "@.gain = v"),
    "property": (
        "class @_class:\n _g = 1.0\n gain = property(lambda self: self._g)\n@ = @_class()",
        "@.gain",
        "@._g = v",
    ),
    "special method": (
        "class @_class:\n g = 1.0\n def __float__(self): return self.g\n@ = @_class()",
        "float(@)",
        "@.g = v",
    ),
    "__getattr__": (
        "class @_class(dict): __getattr__ = dict.get\n@ = @_class(gain=1.0)",
        "@.gain",
        "@['gain'] = v",
    ),
    "closure": (
        "def @_make():\n g = 1.0\n def put(v):\n  nonlocal g; g = v\n return (lambda: g), put\n"
        "@, @_put = @_make()",
        "@()",
        "@_put(v)",
    ),
    "default": ("def @(kept=[1.0]): return kept[0]", "@()", "@.__defaults__[0][0] = v"),
    "new function": ("@ = lambda: 1.0", "@()", "global @; @ = lambda: v"),
    "function attribute": ("def @(): pass\n@.gain = 1.0", "@.gain", "@.gain = v"),
    "partial": ("@_of = [1.0]; @ = functools.partial(max, @_of)", "@()", "@_of[0] = v"),
    "bound method": ("@_of = {0: 1.0}; @ = @_of.get", "@(0)", "@_of[0] = v"),
    "module": ("@ = types.ModuleType('settings'); @.gain = 1.0", "@.gain", "@.gain = v"),
    "loose module": ("@ = [types.ModuleType('m')]; @[0].gain = 1.0", "@[0].gain", "@[0].gain = v"),
    "trackable": ("@ = lk.Trackable(); @.gain = 1.0", "@.gain", "@.gain = v"),
    "trackable's dict": ("@ = lk.Trackable(); @.gain = 1.0", "@.gain", "vars(@)['gain'] = v"),
    "callback": ("@ = lk.callbacks.Callback(); @.gain = 1.0", "@.gain", "@.gain = v"),
    "regularizer": ("@ = lk.regularizers.L2(1.0)", "@(ops.ones(1))", "@.l2 = v"),
    "layer option": (
        "@ = layers.LeakyReLU(1.0)",
        "-@(-ops.ones((1, 1)))[0, 0]",
        "@.negative_slope = v",
    ),
    "frozen": (
        "@ = layers.Dense(1); @.build((1, 1))",
        "len(@.trainable_weights) / 2 + 0.25",
        "@.trainable = not @.trainable",
    ),
    "variable": ("@ = lk.Variable(1.0, trainable=False)", "@.value", "@.assign(v)"),
    "new tensor": ("@ = [ops.ones(())]", "@[0]", "@[0] = ops.ones(()) * v"),
    "setting": ("", "lk.backend.epsilon() * 1e7", "lk.backend.set_epsilon(v / 1e7)"),
    "rare iterator": ("@ = iter([1.0] * 5 + [0.5] * 999)", "next(@)", "pass"),
    "rare generator": ("@ = (1 + i // 6 / 8 for i in range(999))", "next(@)", "pass"),
    "own generator": ("@ = np.random.default_rng(0)", "1 + (@.random() < 0.2)", "pass"),
    "numpy's generator": ("", "1 + (np.random.rand() < 0.2)", "pass"),
    "python's generator": ("", "1 + (random.random() < 0.2)", "pass"),
    "cache": (
        "@_of = [1.0]; @ = functools.cache(lambda: @_of[0])",
        "@()",
        "@_of[0] = v; @.cache_clear()",
    ),
    "eval": ("@ = 1.0", "eval('@')", "global @; @ = v"),
}

# Where a model uses it: `read()` is the number, and `parts` are the layers after the first.
USES = {
    "layer": "class Own(layers.Layer):\n def call(self, x): return x * read()\nparts.append(Own())",
    "lambda": "parts.append(layers.Lambda(lambda x: x * read()))",
    "activation": "parts.append(layers.Dense(2, activation=lambda x: ops.tanh(x * read())))",
    "branch": "parts.append(layers.Lambda(lambda x: x + 1 if math.sin(9) < read() else x))",
    "added loss": (
        "class Adds(layers.Layer):\n def call(self, x):\n"
        "  self.add_loss(ops.mean(x * x) * read()); return x\nparts.append(Adds())"
    ),
    "penalty": "parts.append(layers.Dense(2, kernel_regularizer=lambda w: w.sum() * read()))",
    "constraint": "parts.append(layers.Dense(2, bias_constraint=lambda w: w * read()))",
    "gradient": (
        "parts.append(layers.Lambda(lk.custom_gradient(lambda x: (x * 1, lambda g: g * read()))))"
    ),
    "host": "parts.append(layers.Lambda(lambda x: lk.py_function(lambda y: y * read(), [x])))",
    "loss": "loss = lambda y, p: ops.abs(y - p) * read()",
    "metric": "def scaled(y, p): return p * read()\nmetrics = [scaled]",
    "schedule": (
        "class Rate(lk.optimizers.schedules.LearningRateSchedule):\n"
        " def __call__(self, step): return read() / 100\nrate = Rate()"
    ),
    "train_step": (
        "class Base(lk.Sequential):\n def train_step(self, data):\n"
        "  return super().train_step((data[0] * read(), data[1]))"
    ),
}

# What runs the steps. `between(step)` may change the number.
LOOPS = {
    "epochs": """
hook = lk.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: between(4 * epoch))
results += model.fit(X, Y, 2, epochs=3, verbose=0, callbacks=[hook]).history.values()""",
    "batch hook": """
hook = lk.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: between(batch))
results += model.fit(X, Y, 1, verbose=0, callbacks=[hook]).history.values()""",
    "generator": """
batches = (between(step) or (X[step : step + 1], Y[:1]) for step in range(12))
results += model.fit(batches, verbose=0).history.values()""",
    "train_on_batch": """
for step in range(12):
    results.append(model.train_on_batch(X + step, Y))
    between(step)""",
    "predict": """
for step in (0, 4, 8):
    results.append(model.predict(X, 2, verbose=0))
    between(step)""",
    "function": """
def train(x):
    with lk.GradientTape() as tape:
        value = ops.mean(model(x, training=True) ** 2) * read() + sum(model.losses)
    model.optimizer.apply(tape.gradient(value, model.trainable_weights), model.trainable_weights)
    return value
train = train if EAGER else lk.function(train)
for step in range(12):
    results += [train(lk.tensor(X + step)), *model.losses]
    between(step)""",
}

# What the step itself does to the number, each time that it reads it.
EFFECTS = {
    "none": "",
    "same": "write(0.75)",
    "count": "calls[0] += 1; write(1 + calls[0] // 9 / 4)",
    "log": "log.append(0)",
    "once": "log or (log.append(0), write(0.5))",
    "and back": "log.append(0); log.pop()",
    "reset": "value = {read}; write(1.0); return value",
}


def source(seed):
    rng = random.Random(seed)
    lines, reads, writes = [PRELUDE], [], []
    for number, place in enumerate(rng.sample(list(PLACES), rng.randint(1, 2))):
        setup, read, write = (text.replace("@", f"state{number}") for text in PLACES[place])
        lines += [setup, f"def write{number}(v):\n    {write}"]
        reads.append(f"({read})")
        writes.append(f"write{number}(v)")
    read = " * ".join(reads)
    effect = EFFECTS[rng.choice([*EFFECTS, *["none"] * 7])].format(read=read)
    changes = {step: rng.choice([0.25, 0.5, 1.0, 1.25]) for step in rng.sample(range(12), 3)}
    changes = rng.choice([{}, changes, {4: 0.5}, {8: 0.25}, dict.fromkeys(range(12), 0.5)])
    lines += [
        f"def write(v):\n    {'; '.join(writes)}",
        f"def read():\n{textwrap.indent(effect, '    ')}\n    return {read}",
        f"changes = {changes}",
        f"def between(step):\n    if v := changes.get(step): {rng.choice(writes)}",
        "calls, log, results, parts = [0], [], [], []",
        "Base, loss, metrics, rate = lk.Sequential, 'mae', [], 0.01",
        *[USES[use] for use in rng.sample(list(USES), rng.randint(1, 2))],
        "model = Base([layers.Dense(2), *parts, layers.Dense(1)])",
        "model(X)" if rng.random() < 0.8 else "",
        "model.compile(lk.optimizers.SGD(rate), loss, metrics=metrics, run_eagerly=EAGER)",
        LOOPS[rng.choice(list(LOOPS))],
        f"results += [*model.get_weights(), calls, len(log), {read}]",
        "results = [np.asarray(each).tobytes() for each in results]",
    ]
    return "\n".join(lines)


def run(text, eager):
    """The program's results, and whether any step of it was replayed."""
    namespace, replays, result = {"__name__": "program", "EAGER": eager}, [], Candidate.result
    Candidate.result = lambda *arguments: replays.append(0) or result(*arguments)
    try:
        exec(compile(text, "program.py", "exec"), namespace)
    finally:
        Candidate.result = result
        namespace["lk"].backend.set_epsilon(1e-7)
    return namespace["results"], bool(replays)


def compare(seeds):
    """The seeds whose programs differ, and how many programs had a step replayed."""
    wrong, compiled = [], 0
    for seed in seeds:
        (wanted, _), (found, was_replayed) = (run(source(seed), eager) for eager in (True, False))
        wrong += [seed] * (found != wanted)
        compiled += was_replayed
    return wrong, compiled


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    wrong, compiled = compare(seeds)
    print(f"{len(wrong)} of {len(seeds)} differ {wrong}; {compiled} had steps replayed")
    sys.exit(bool(wrong))
