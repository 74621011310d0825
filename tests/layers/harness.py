"""What the contract tests, the export tests and the comparison with Keras do with a case."""

import numpy as np

import layerkit as lk
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from tests.layers.table import Data


def batch_of(case, batch=3, seed=0, floats="float32"):
    """(inputs, other arguments) as arrays."""
    rng = np.random.default_rng(seed)
    return case.arguments(lambda data: data.make(rng, case.batch or batch, floats))


def arrays_in(arguments):
    return [leaf for leaf in flatten(arguments) if isinstance(leaf, np.ndarray)]


def arrays_for(case, batch=3, seed=0):
    """The inputs of `model_of(case)`."""
    drawn = zip(flatten(batch_of(case, batch, seed)), flatten((case.inputs, case.call)))
    return [array for array, data in drawn if isinstance(data, Data)]


def as_tensors(nest):
    def convert(leaf):
        return lk.tensor(leaf) if isinstance(leaf, np.ndarray) and leaf.dtype != object else leaf

    return map_nest(convert, nest)


def as_arrays(outputs):
    return [np.array(leaf) for leaf in flatten(outputs) if leaf is not None]


def scramble(layer, seed=1):
    """Moves every trainable weight off its first value, so that a zero bias hides nothing."""
    rng = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(weight.numpy() + rng.uniform(-0.3, 0.3, weight.shape))


def reset(layer):
    """Clears what a stateful layer remembers from its last call."""
    for each in [layer, *getattr(layer, "layers", ())]:
        if getattr(each, "stateful", False):
            each.reset_state()


def built(case, floats="float32"):
    """(a built layer, inputs, other arguments), with the arguments as tensors."""
    lk.utils.set_random_seed(0)
    layer, (inputs, call) = case.make(), as_tensors(batch_of(case, floats=floats))
    layer(inputs, **call)
    scramble(layer)
    reset(layer)
    return layer, inputs, call


def model_of(case, framework=lk, layer=None, open_sizes=False):
    """A Functional model round the layer, with a flat list of inputs and of outputs.

    With `open_sizes`, only the last size of each input is known.
    """
    sources = []

    def symbolic(data):
        dtype = "float32" if data.dtype == "float" else data.dtype
        sizes = (*[None for _ in data.sizes[1:]], *data.sizes[-1:]) if open_sizes else data.sizes
        sources.append(framework.Input(sizes, case.batch, dtype))
        return sources[-1]

    inputs, call = case.arguments(symbolic)
    outputs = (layer or case.make())(inputs, **call)
    model = framework.Model(sources, [leaf for leaf in flatten(outputs) if leaf is not None])
    scramble(model)
    return model


def is_float(value):
    return isinstance(value, Tensor) and value.dtype.startswith("float")


def assert_close(got, wanted, tolerance=1e-5):
    got, wanted = as_arrays(got), as_arrays(wanted)
    assert [x.shape for x in got] == [x.shape for x in wanted]
    for x, y in zip(got, wanted):
        if y.dtype.kind == "f" and tolerance:
            np.testing.assert_allclose(x, y, rtol=0, atol=tolerance * np.abs(y).max(initial=1))
        else:
            np.testing.assert_array_equal(x, y)
