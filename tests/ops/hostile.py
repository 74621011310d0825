"""Turns good calls of the public functions, taken from the op table, into hostile ones."""

import collections
import functools
import inspect
import math
import sys

import numpy as np

import layerkit as lk
from layerkit import ops, random
from tests.ops.table import Draw, load_rows

VAST = 2**44
DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64", "complex64")
HUGE = (2**31 - 1, 2**31, 2**47, 2**62, 2**63 - 1, 2**63, 2**64 + 1, 10**400)
WHOLE = (-9, -3, -2, -1, 0, 1, 2, 3, 5, 9, np.int64(1), True, *HUGE, *(-size for size in HUGE))
FRACTIONS = (0.0, -0.5, 0.5, 2.0, 1e-300, 1e300, math.inf, -math.inf, math.nan)
JUNK = (None, "", "text", b"1", 1j, object(), {}, {"a": 1}, [[1], [1, 2]], [None], ..., range(2))
SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0)

PUBLIC = {
    function.function_name: function
    for module in (ops, ops.image, random)
    for function in map(functools.partial(getattr, module), module.__all__)
    if hasattr(function, "function_name")
}


@functools.cache
def good_calls():
    """The (args, kwargs) with which the table's rows call each public function."""
    calls, wrapper = collections.defaultdict(list), ops.add.__code__

    def note(frame, event, _):
        if event == "call" and frame.f_code is wrapper:
            if not frame.f_back.f_globals["__name__"].startswith("layerkit"):
                called = frame.f_locals
                calls[called["function"]].append((called["args"], called["kwargs"]))

    for row in load_rows():
        arrays = row.inputs(Draw(lambda low, high: min(low + 2, high)))
        inputs = [lk.tensor(x, "float32" if x.dtype == "float64" else None) for x in arrays]
        sys.setprofile(note)
        try:
            row.function(*inputs)
        finally:
            sys.setprofile(None)
    return {name: calls[function.__wrapped__] for name, function in PUBLIC.items()}


def is_array(value):
    return isinstance(value, lk.Tensor | lk.Variable | np.ndarray)


def is_vast(x):
    return max(x.shape, default=0) == VAST


def reshaped(x, rng):
    shape = list(x.shape)
    axis = rng.randrange(len(shape) or 1)
    shape = rng.choice(
        [
            [],
            shape[:axis] + shape[axis + 1 :],
            [*shape[:axis], rng.choice([0, 1, 2]), *shape[axis:]],
            *([*shape[:axis], size, *shape[axis + 1 :]] for size in (0, 0, 1, 17)),
            [0] * len(shape),
            [2] * 9,
            [1] * 31,
        ]
    )
    return np.resize(x, shape) if x.size else np.zeros(shape, x.dtype)


def vast_and_empty(x, rng):
    shape = [1] * min(max(x.ndim, 2), 9)
    empty, vast = rng.sample(range(len(shape)), 2)
    shape[empty], shape[vast] = 0, VAST
    return np.zeros(shape, x.dtype)


def with_extremes(x, rng):
    x = x.astype("int64" if x.dtype.kind == "i" and rng.random() < 0.5 else x.dtype)
    values = SPECIAL
    if x.dtype.kind not in "fc":
        values = (
            [0, 1] if x.dtype == bool else [np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, 0, 99]
        )
        values += [-1, -99, 2**47] * (x.dtype == "int64")
    for _ in range(rng.choice([1, x.size]) if x.size else 0):
        x.flat[rng.randrange(x.size)] = rng.choice(values)
    return x


def retyped(x, rng):
    with np.errstate(all="ignore"):
        return np.nan_to_num(x.real).clip(-99, 99).astype(rng.choice(DTYPES))


def hostile_array(x, rng):
    change = rng.choice([reshaped] * 4 + [with_extremes] * 3 + [retyped] * 2 + [vast_and_empty])
    return x if is_vast(x) else change(np.array(x), rng)


def hostile_value(value, rng):
    if callable(value) or rng.random() < 0.12:
        return rng.choice(JUNK)
    if is_array(value) and rng.random() < 0.9:
        return hostile_array(value, rng)
    if isinstance(value, list | tuple) and value and rng.random() < 0.7:
        items, place = list(value), rng.randrange(len(value))
        changed = [hostile_value(items[place], rng)]
        items[place : place + 1] = rng.choice([changed, changed, changed, [], changed * 2])
        return items if isinstance(value, list) else tuple(items)
    return rng.choice(
        [
            *[rng.choice(WHOLE)] * 4,
            *[rng.choice(FRACTIONS)] * (4 if isinstance(value, float) else 1),
            tuple(rng.choice(WHOLE) for _ in range(rng.randrange(4))),
            hostile_array(np.arange(3, dtype=rng.choice(["int32", "float32"])), rng),
        ]
    )


def hostile_call(name, rng):
    """A good call with one or two arguments spoiled, or with all of its arrays spoiled alike."""
    args, kwargs = rng.choice(good_calls()[name])
    args, kwargs = list(args), dict(kwargs)
    if rng.random() < 0.25:
        seed = rng.random()
        return [hostile_array(x, type(rng)(seed)) if is_array(x) else x for x in args], kwargs
    parameters = list(inspect.signature(PUBLIC[name]).parameters.values())
    later = [p for p in parameters[len(args) :] if p.default is not p.empty or p.name in kwargs]
    for _ in range(rng.choice([1, 1, 2])):
        place = rng.randrange(len(args) + len(later))
        if place < len(args):
            args[place] = hostile_value(args[place], rng)
        else:
            parameter = later[place - len(args)]
            given = kwargs.get(parameter.name, parameter.default)
            kwargs[parameter.name] = hostile_value(given, rng)
    return args, kwargs


def awkwardly_stored(x, rng):
    """The same values, reversed, strided, unaligned, read-only or in the other byte order."""
    x = np.array(x, x.dtype.newbyteorder() if rng.random() < 0.5 else x.dtype)
    if x.size and x.ndim < 30:
        unaligned = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
        backwards = np.flip(np.flip(x).copy()) if x.ndim else x
        x = rng.choice([unaligned, backwards, np.stack([x, x], -1)[..., 1], np.array(x, order="F")])
    x.flags.writeable = False
    return x
