"""Hostile arguments get the right answer or one of our errors, from every public function.

HOSTILE_ROUNDS sets the number of calls of each function, for a longer search.
"""

import copy
import math
import os
import warnings
from random import Random

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors
from layerkit.core import plan
from layerkit.core.spec import intern_spec
from layerkit.core.tree import flatten, map_nest
from layerkit.ops.random.seed_generator import set_global_seed
from tests.ops.hostile import PUBLIC, awkwardly_stored, good_calls, hostile_call, is_array, is_vast

ROUNDS = int(os.environ.get("HOSTILE_ROUNDS", 25))
# Here NumPy leaves the result open, at least for unsorted input, or means something else.
UNLIKE_NUMPY = {"argpartition", "digitize", "searchsorted", "empty", "empty_like"}
UNLIKE_NUMPY |= {"array", "dtype", "reciprocal", "vectorize", "nan_to_num"}
UNLIKE_NUMPY |= {"i0", "linspace"}  # NumPy turns an infinity into NaN
UNLIKE_NUMPY |= {"correlate"}  # its margins are zeros, which a NaN spreads to


def on_a_small_machine(shape, dtype):
    """Refuses the sizes that this machine might grant, and then spend minutes filling."""
    if 2**18 < math.prod(shape) < 2**44:
        raise errors.OutOfMemoryError(f"no room for shape {shape}")
    return intern_spec(shape, dtype)


def with_arrays(change, nest):
    return map_nest(lambda x: change(np.asarray(x)) if is_array(x) else x, nest)


def outcome(name, args, kwargs):
    """The results as arrays, or None if the call was refused."""
    set_global_seed(0)
    kwargs = {key: copy.deepcopy(x) if key == "seed" else x for key, x in kwargs.items()}
    floats = [x for x in flatten(args) if isinstance(x, lk.Tensor) and "float" in x.dtype]
    try:
        with lk.GradientTape() as tape:
            tape.watch(floats)
            results = flatten(PUBLIC[name](*args, **kwargs))
        targets = [y for y in results if isinstance(y, lk.Tensor) and "float" in y.dtype]
        for x, gradient in zip(floats, tape.gradient(targets, floats)):
            assert gradient is None or (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
    except errors.LayerkitError:
        return None
    return [np.asarray(y) for y in results if not callable(y)]


def is_ordinary(value):
    """Whether NumPy computes on it as we do, with no other rounding, overflow or promotion."""
    if is_array(value):
        return value.dtype == "float32" or (
            value.dtype == "int32" and (abs(value + 0.0) < 20).all()
        )
    if type(value) is int:
        return abs(value) < 20
    return value is None or (type(value) is str and value not in ("", "text"))


def assert_agrees_with_numpy(name, args, kwargs, results):
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            options = {key: x for key, x in kwargs.items() if x is not None or key == "axis"}
            options.update({"kind": "stable"} if name == "argsort" else {})
            expected = flatten(getattr(np, name)(*args, **options))
    except (ValueError, TypeError, IndexError, ArithmeticError, AttributeError):
        return
    for got, wanted in zip(results, map(np.asarray, expected), strict=True):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=1e-4, atol=1e-5)


def is_endless(bound):
    is_whole = type(bound) is int or (is_array(bound) and bound.dtype.kind == "i")
    return bound is None or (is_whole and (np.any(bound > 99) or np.any(bound < -99)))


def check(name, seed):
    rng = Random(f"{name} {seed}")
    call = with_arrays(lambda x: x, hostile_call(name, rng))
    leaves = flatten(call)
    if name.endswith("_loop") and any(map(is_endless, leaves)):
        return  # it would do as it is told, for years
    try:
        plain = outcome(name, *call)
        awkward = outcome(name, *with_arrays(lambda x: awkwardly_stored(x, rng), call))
        assert (plain is None) == (awkward is None)
        for got, wanted in zip(awkward or [], plain or [], strict=True):
            assert got.shape == wanted.shape
            assert got.dtype == object or got.astype(wanted.dtype).tobytes() == wanted.tobytes()
        results = outcome(name, *with_arrays(lk.tensor, call))
        if results is not None and hasattr(np, name) and name not in UNLIKE_NUMPY:
            if all(not (is_array(x) and is_vast(x)) and is_ordinary(x) for x in leaves):
                assert_agrees_with_numpy(name, *call, results)
    except Exception as error:
        shown = with_arrays(lambda x: x if 0 < x.size < 9 > x.ndim else f"{x.dtype}{x.shape}", call)
        raise AssertionError(f"round {seed}: {name}{shown}") from error


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("name", PUBLIC)
def test_hostile_arguments(name, monkeypatch):
    assert good_calls()[name], "no row of the op table calls this function"
    monkeypatch.setattr(plan, "intern_spec", on_a_small_machine)
    for seed in range(ROUNDS):
        check(name, seed)
