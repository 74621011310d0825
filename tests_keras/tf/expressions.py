"""Evaluates each line of a table with TensorFlow and with layerkit, and compares the results.

A line that starts with "!" must fail on both. One that starts with "d " also compares the gradient
of its result with respect to the tensor `x`. Statements may come before the result, after
each of which is a semicolon.
"""

import ast

import numpy as np
import pytest

import layerkit.tf
from layerkit.errors import LayerkitError

tensorflow = pytest.importorskip("tensorflow")
FAILURES = (tensorflow.errors.OpError, ValueError, TypeError, IndexError, RuntimeError)


def table(text):
    return pytest.mark.parametrize("line", [line for line in text.splitlines() if line])


def plain(value):
    """Nested lists and dicts, with each tensor as its kind, dtype, shape and values."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "as_numpy_iterator"):
        return ["dataset", *map(plain, value)]
    if hasattr(value, "as_list"):
        return None if value.rank is None else value.as_list()
    if hasattr(value, "as_numpy_dtype"):
        return ["dtype", value.name]
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if hasattr(value, "row_splits"):
        return ["ragged", value.shape.as_list(), plain(value.row_splits), plain(value.values)]
    if hasattr(value, "dense_shape"):
        return ["sparse", *map(plain, (value.indices, value.values, value.dense_shape))]
    if hasattr(value, "numpy"):
        return ["tensor", value.dtype.name, np.array(value.numpy(), value.dtype.as_numpy_dtype)]
    if type(value).__name__.endswith("TensorSpec"):
        return [type(value).__name__, plain(value.shape), value.dtype.name]
    return np.asarray(value) if isinstance(value, np.generic) else value


def assert_same(ours, theirs):
    if isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (ours, theirs)
        if theirs.dtype.kind == "f":
            scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * scale)
        else:
            assert repr(ours.tolist()) == repr(theirs.tolist()), (ours, theirs)
    elif isinstance(theirs, dict):
        assert sorted(ours) == sorted(theirs), (ours, theirs)
        assert_same([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, list):
        assert type(ours) is list and len(ours) == len(theirs), (ours, theirs)
        for pair in zip(ours, theirs):
            assert_same(*pair)
    else:
        assert (type(ours), ours) == (type(theirs), theirs), (ours, theirs)


def inside(block, body):
    """A `with` statement as an expression."""
    with block:
        return body()


def raises(kind, function, *args, **kwargs):
    """For a line that says which class a program can catch."""
    with pytest.raises(kind):
        function(*args, **kwargs)
    return True


def moments(sample, mean, deviation):
    """The random streams differ, so each is held to the moments that it should have."""
    values = np.asarray(sample, "float64")
    error = 5 * deviation / np.sqrt(values.size)
    np.testing.assert_allclose([values.mean(), values.std()], [mean, deviation], 0, error)
    return np.zeros_like(np.asarray(sample))


def evaluate(line, tf, names):
    scope = {"tf": tf, "np": np, "c": tf.constant, "R": tf.ragged.constant}
    scope |= {"inside": inside, "raises": raises, "moments": moments, **names(tf)}
    if not line.startswith("d "):
        *statements, result = ast.parse(line.lstrip("! ")).body
        exec(compile(ast.Module(statements, []), "<table>", "exec"), scope)
        return plain(eval(ast.unparse(result), scope))
    with tf.GradientTape() as tape:
        tape.watch(scope["x"])
        y = eval(line[2:], scope)
        values = getattr(y, "flat_values", getattr(y, "values", y))
        weights = np.random.default_rng(0).normal(size=tuple(values.shape)).astype("float32")
        weighted = values * weights
    return plain([y, tf.convert_to_tensor(tape.gradient(weighted, scope["x"]))])


def compare(line, names=lambda tf: {}):
    if not line.startswith("!"):
        theirs = evaluate(line, tensorflow, names)
        return assert_same(evaluate(line, layerkit.tf, names), theirs)
    with pytest.raises(FAILURES):
        evaluate(line, tensorflow, names)
    with pytest.raises(LayerkitError):
        evaluate(line, layerkit.tf, names)
