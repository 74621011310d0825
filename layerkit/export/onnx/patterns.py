"""Runs of primitives that ONNX has one op for, which runtimes then fuse with their neighbours.

A pattern looks back from the run's last call, and gives a call to translate in its place. The
earlier calls are dropped at the end if nothing else needs them.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from layerkit.core.dim import is_known
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.export.onnx.tracing import Call

Makers = Mapping[int, Call]  # by the id of each output

_FIXED_BOUNDS = {"relu": (0.0, math.inf), "relu6": (0.0, 6.0)}


def simplified(call: Call, makers: Makers) -> Call:
    if call.op not in _PATTERNS or call.outputs[0].dtype != "float32":  # which all runtimes take
        return call
    return _PATTERNS[call.op](call, makers) or call


def one_constant(x: Tensor) -> float | None:
    return np.asarray(x).item() if type(x) is Tensor and not x.ndim else None


def _made_by(op: str, x: Tensor, makers: Makers) -> Call | None:
    maker = makers.get(id(x))
    return maker if maker is not None and maker.op == op else None


def _with_constant(call: Call) -> tuple[Tensor, float]:
    """The operands of an op whose order does not matter. The number is NaN if there is none."""
    for x, other in (call.inputs, call.inputs[::-1]):
        if (constant := one_constant(other)) is not None:
            return x, constant
    return call.inputs[0], math.nan


def _clip(call: Call, makers: Makers) -> Call | None:
    """Any run of relu, and of maximum and minimum with a number."""
    if call.op in _FIXED_BOUNDS:
        x, bounds = call.inputs[0], _FIXED_BOUNDS[call.op]
    else:
        x, bound = _with_constant(call)
        if math.isnan(bound):
            return None
        bounds = (bound, math.inf) if call.op == "maximum" else (-math.inf, bound)
    if inner := _made_by("clip", x, makers):
        x, bounds = inner.inputs[0], tuple(np.clip(inner.attributes["bounds"], *bounds).tolist())
    return call._replace(op="clip", inputs=(x,), attributes={"bounds": bounds})


def _hard_sigmoid(call: Call, makers: Makers) -> Call | None:
    """clip(x + 3, 0, 6) / 6"""
    if call.op == "divide":
        clipped, is_sixth = call.inputs[0], one_constant(call.inputs[1]) == 6
    else:
        clipped, factor = _with_constant(call)
        is_sixth = factor == float(np.float32(1 / 6))
    clip = _made_by("clip", clipped, makers) if is_sixth else None
    if clip is None or clip.attributes["bounds"] != (0, 6):
        return None
    shift = _made_by("add", clip.inputs[0], makers)
    x, amount = _with_constant(shift) if shift else (None, None)
    return call._replace(op="hard_sigmoid", inputs=(x,)) if amount == 3 else None


def _product(call: Call, makers: Makers) -> Call | None:
    x, factor = _with_constant(call)
    return call._replace(op="identity", inputs=(x,)) if factor == 1 else _hard_sigmoid(call, makers)


def _is_never_negative(x: Tensor, makers: Makers) -> bool:
    attributes = makers[id(x)].attributes if id(x) in makers else {}
    return attributes.get("activation") == "relu" or attributes.get("bounds", (-1,))[0] >= 0


def _padded_window(call: Call, makers: Makers) -> Call | None:
    """Zeros around an image, and then a window with no padding of its own."""
    window, padding = call.attributes["window"], _made_by("unslice", call.inputs[0], makers)
    if padding is None or window.padding != "valid" or set(padding.attributes["steps"]) != {1}:
        return None
    x, sides = padding.inputs[0], (padding.attributes["starts"], padding.attributes["shape"])
    first, *pads, last = [
        (start, whole - start - size) for start, whole, size in zip(*sides, x._spec.shape)
    ]
    if not (first == last == (0, 0) and is_known(*flatten(pads))):
        return None
    # A pool's padding must be less than its window, and MaxPool's never wins over a pixel.
    if call.op != "conv" and any(max(pair) >= size for pair, size in zip(pads, window.size)):
        return None
    if call.op == "max_pool" and not _is_never_negative(x, makers):
        return None
    attributes = {**call.attributes, "window": window._replace(padding=tuple(pads))}
    if call.op == "average_pool":
        attributes["counts_padding"] = True
    return call._replace(inputs=(x, *call.inputs[1:]), attributes=attributes)


def _repeats(call: Call, makers: Makers) -> Call | None:
    """Each value repeated along some axes, by a broadcast over a new axis after each of them."""
    broadcast = _made_by("broadcast_to", call.inputs[0], makers)
    split = broadcast and _made_by("reshape", broadcast.inputs[0], makers)
    if not broadcast or not split or split.inputs[0].ndim != call.outputs[0].ndim:
        return None
    old, new = split.inputs[0]._spec.shape, call.outputs[0]._spec.shape
    factors = () if 0 in old else tuple(after // before for before, after in zip(old, new))
    if len(factors) < 3 or not is_known(*factors) or factors[0] != 1 or 0 in factors:
        return None
    narrow = flatten([(size, 1) if n > 1 else size for size, n in zip(old, factors)])
    wide = flatten([(size, n) if n > 1 else size for size, n in zip(old, factors)])
    if [narrow, wide] != [list(x.outputs[0]._spec.shape) for x in (split, broadcast)]:
        return None
    return call._replace(op="repeat", inputs=split.inputs[:1], attributes={"factors": factors})


def _is_linear(old: int, new: int, values: Any, rows: Any, columns: Any) -> bool:
    """Whether each new pixel weighs the two nearest old ones by their distance, and no other."""
    places = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
    cells, which = np.unique(rows.astype("int64") * old + columns, return_inverse=True)
    shares = np.maximum(1 - np.abs(cells % old - places[cells // old]), 0)
    sums_to_one = np.allclose(np.bincount(rows, values, new), 1, 0, 1e-6)
    return sums_to_one and np.allclose(np.bincount(which, values), shares, 0, 1e-6)


def _linear_upsampling(call: Call, makers: Makers) -> Call | None:
    """A bilinear enlargement by whole factors, which comes as one sparse product for each axis."""
    *entries, x = call.inputs
    axis, new = call.attributes["axis"], call.attributes["height"]
    old = x._spec.shape[axis]
    if x.ndim != 4 or axis not in (1, 2) or set(map(type, entries)) != {Tensor}:
        return None
    if not (is_known(old, new) and 0 < old < new and new % old == 0):
        return None
    if not _is_linear(old, new, *map(np.asarray, entries)):
        return None
    factors, other = [1, 1], _made_by("linear_upsampling", x, makers)
    if other and other.attributes["factors"][axis - 1] == 1:
        x, factors = other.inputs[0], list(other.attributes["factors"])
    factors[axis - 1] = new // old
    return call._replace(op="linear_upsampling", inputs=(x,), attributes={"factors": factors})


_PATTERNS: dict[str, Callable[[Call, Makers], Call | None]] = {
    **dict.fromkeys(("maximum", "minimum", *_FIXED_BOUNDS), _clip),
    **dict.fromkeys(("conv", "max_pool", "average_pool"), _padded_window),
    "divide": _hard_sigmoid,
    "multiply": _product,
    "reshape": _repeats,
    "sparse_product": _linear_upsampling,
}
