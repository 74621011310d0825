"""The TensorFlow ops in Keras 2's models. Each becomes calls of `layerkit.ops` as it is loaded."""

import base64
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import UnsupportedError
from layerkit.core.functions import FUNCTIONS
from layerkit.core.naming import snake_case
from layerkit.core.serialization import find_custom
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.layers.base.layer import Layer
from layerkit.tf_ops.nn.activations import bias_add

OP_LAYERS = (
    "TensorFlowOpLayer",
    "TFOpLambda",
    "SlicingOpLambda",
    "InstanceMethod",
    "InstanceProperty",
)
_DTYPES = {"DT_FLOAT": "float32", "DT_HALF": "float32", "DT_DOUBLE": "float64"}


class _Sizes:
    """What tf.shape gives. It is not a tuple, which would count as several outputs."""

    def __init__(self, sizes: Any) -> None:
        self.sizes = [size for part in flatten(sizes) for size in flatten(_plain(part))]


def _plain(value: Any) -> Any:
    return value.sizes if isinstance(value, _Sizes) else value


def _has_tensors(values: Any) -> bool:
    return any(isinstance(leaf, Tensor) for leaf in flatten(values))


def _operand(value: Any) -> Any:
    """A constant list as an array, since a list in a graph is a nest."""
    return np.array(value) if isinstance(value, list) and not _has_tensors(value) else value


def _unary(name: str) -> Callable[..., Any]:
    return lambda x: FUNCTIONS[name](x)


def _binary(name: str, on_sizes: Callable[[Any, Any], Any] | None = None) -> Callable[..., Any]:
    def function(x: Any, y: Any) -> Any:
        if (
            on_sizes
            and not _has_tensors([x, y])
            and not isinstance(x, list)
            and not isinstance(y, list)
        ):
            return on_sizes(x, y)
        return FUNCTIONS[name](_operand(x), _operand(y))

    return function


def _reduction(name: str) -> Callable[..., Any]:
    def function(x: Any, axis: Any = None, keepdims: Any = False, keep_dims: Any = False) -> Any:
        return FUNCTIONS[name](x, axis=axis, keepdims=bool(keepdims or keep_dims))

    return function


def _joining(name: str) -> Callable[..., Any]:
    def function(values: Any, axis: int = 0) -> Any:
        values = [_plain(value) for value in values]
        if not _has_tensors(values):
            return _Sizes(values)
        return FUNCTIONS[name]([_operand(value) for value in values], axis=axis)

    return function


def _blocks(x: Any, grouped: tuple[Any, ...], shape: tuple[Any, ...], data_format: str) -> Any:
    if data_format != "NHWC":
        raise UnsupportedError(f"expected the data format NHWC, got {data_format}")
    x = ops.transpose(ops.reshape(x, (-1, *grouped)), (0, 1, 3, 2, 4, 5))
    return ops.reshape(x, (-1, *shape))


def _depth_to_space(x: Any, block_size: int, data_format: str = "NHWC") -> Any:
    (_, height, width, depth), n = ops.shape(x), block_size
    depth //= n * n
    return _blocks(x, (height, width, n, n, depth), (height * n, width * n, depth), data_format)


def _space_to_depth(x: Any, block_size: int, data_format: str = "NHWC") -> Any:
    (_, height, width, depth), n = ops.shape(x), block_size
    height, width = height // n, width // n
    return _blocks(x, (height, n, width, n, depth), (height, width, depth * n * n), data_format)


def _index(x: Any, slice_spec: Any, var: None = None) -> Any:
    def key(item: Any) -> Any:
        is_slice = isinstance(item, dict)
        return slice(item["start"], item["stop"], item["step"]) if is_slice else item

    keys = tuple(map(key, slice_spec if isinstance(slice_spec, list | tuple) else [slice_spec]))
    if _has_tensors(x):
        return x[keys]
    return _Sizes(picked) if isinstance(picked := x[keys[0]], list) else picked


def _strided_slice(x: Any, begin: Any, end: Any, strides: Any, **masks: int) -> Any:
    keys: list[Any] = []
    for axis, (start, stop, step) in enumerate(zip(begin, end, strides)):
        flags = {name.removesuffix("_mask") for name, bits in masks.items() if bits >> axis & 1}
        if flags & {"ellipsis", "new_axis"}:
            keys.append(... if "ellipsis" in flags else None)
        elif "shrink_axis" in flags:
            keys.append(start)
        else:
            keys.append(
                slice(None if "begin" in flags else start, None if "end" in flags else stop, step)
            )
    return _index(x, keys)


def _matmul(
    a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, **flags: bool
) -> Any:
    if transpose_a or flags.get("adjoint_a") or flags.get("adj_x"):
        a = ops.swapaxes(_operand(a), -1, -2)
    if transpose_b or flags.get("adjoint_b") or flags.get("adj_y"):
        b = ops.swapaxes(_operand(b), -1, -2)
    return ops.matmul(_operand(a), _operand(b))


def _split(x: Any, num_or_size_splits: Any, axis: int = 0, num: Any = None) -> Any:
    if isinstance(sizes := num_or_size_splits, int):
        return ops.split(x, sizes, axis)
    rest = ops.shape(x)[axis] - sum(sizes) - 1
    return ops.split(x, np.cumsum([rest if n < 0 else n for n in sizes[:-1]]).tolist(), axis)


def _cast(x: Any, dtype: str) -> Any:
    return ops.cast(x, "float32" if "float16" in dtype else dtype)


def _pad(x: Any, paddings: Any, mode: str = "CONSTANT", constant_values: Any = 0) -> Any:
    return ops.pad(
        x, paddings, mode.lower(), constant_values if mode.lower() == "constant" else None
    )


def _l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12) -> Any:
    return x * ops.rsqrt(ops.maximum(ops.sum(ops.square(x), axis, keepdims=True), epsilon))


def _resize(
    x: Any,
    size: Any,
    method: str = "bilinear",
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
) -> Any:
    if preserve_aspect_ratio:
        raise UnsupportedError("resize with preserve_aspect_ratio has no counterpart")
    return FUNCTIONS["image.resize"](x, tuple(size), method, antialias)


def _raw_resize(method: str) -> Callable[..., Any]:
    def function(
        x: Any, size: Any, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Any:
        if align_corners or not half_pixel_centers:
            raise UnsupportedError("TensorFlow 1's way of resizing has no counterpart")
        return _resize(x, size, method)

    return function


_SAME_NAME = """abs ceil cos cosh elu erf exp expm1 floor log log1p logical_not negative reciprocal
    relu relu6 round rsqrt selu sigmoid sign silu sin sinh softplus softsign sqrt square
    stop_gradient tan tanh zeros_like ones_like"""
_COMPARISONS = """equal not_equal less less_equal greater greater_equal logical_and logical_or
    maximum minimum divide_no_nan"""
_REDUCTIONS = ["sum", "mean", "max", "min", "prod", "any", "all", "logsumexp", "std"]

# By the last part of a Python function's name, with its arguments.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unary(name) for name in _SAME_NAME.split()},
    **{name: _binary(name) for name in _COMPARISONS.split()},
    **{f"reduce_{name}": _reduction(name) for name in _REDUCTIONS},
    **dict.fromkeys(["truediv", "divide", "realdiv"], _binary("divide")),
    "add": _binary("add", operator.add),
    "subtract": _binary("subtract", operator.sub),
    "multiply": _binary("multiply", operator.mul),
    "floordiv": _binary("floor_divide", operator.floordiv),
    "floormod": _binary("mod", operator.mod),
    "pow": _binary("power"),
    "eq": lambda x, other: ops.equal(x, _operand(other)),
    "ne": lambda x, other: ops.not_equal(x, _operand(other)),
    "concat": _joining("concatenate"),
    "stack": _joining("stack"),
    "add_n": lambda inputs: sum(inputs[1:], inputs[0]),
    "argmax": lambda x, axis=0, output_type="int64": _cast(ops.argmax(x, axis), output_type),
    "argmin": lambda x, axis=0, output_type="int64": _cast(ops.argmin(x, axis), output_type),
    "bias_add": lambda x, bias, data_format=None: bias_add(x, _operand(bias), data_format),
    "broadcast_to": lambda x, shape: ops.broadcast_to(_operand(x), shape),
    "cast": _cast,
    "clip_by_value": lambda x, clip_value_min, clip_value_max: ops.clip(
        x, clip_value_min, clip_value_max
    ),
    "convert_to_tensor": lambda x, dtype=None: x if dtype is None else _cast(x, dtype),
    "depth_to_space": _depth_to_space,
    "expand_dims": lambda x, axis: ops.expand_dims(x, axis),
    "gather": lambda x, indices, axis=0: ops.take(_operand(x), _operand(indices), axis),
    "gelu": lambda x, approximate=False: ops.gelu(x, approximate),
    "getitem": _index,
    "identity": lambda x: x,
    "l2_normalize": _l2_normalize,
    "leaky_relu": lambda x, alpha=0.2: ops.leaky_relu(x, alpha),
    "log_softmax": lambda x, axis=-1: ops.log_softmax(x, axis),
    "matmul": _matmul,
    "one_hot": lambda x, depth, axis=-1: ops.one_hot(ops.cast(x, "int32"), depth, axis),
    "pad": _pad,
    "reduce_variance": _reduction("var"),
    "reshape": lambda x, shape: ops.reshape(x, shape),
    "resize": _resize,
    "reverse": lambda x, axis: ops.flip(x, axis),
    "shape": lambda x, out_type=None: _Sizes(list(ops.shape(x))),
    "softmax": lambda x, axis=-1: ops.softmax(x, axis),
    "space_to_depth": _space_to_depth,
    "split": _split,
    "squared_difference": lambda x, y: ops.square(x - _operand(y)),
    "squeeze": lambda x, axis=None: ops.squeeze(x, axis),
    "strided_slice": _strided_slice,
    "swish": _unary("silu"),
    "tile": lambda x, multiples: ops.tile(x, multiples),
    "transpose": lambda x, perm=None, conjugate=False: ops.transpose(x, perm),
    "unstack": lambda x, num=None, axis=0: ops.unstack(x, num, axis),
    "where": lambda condition, x, y: ops.where(condition, _operand(x), _operand(y)),
}
# Graph ops whose name in snake case is not that of the function.
_RAW_NAMES = {
    **{name: f"reduce_{name}" for name in _REDUCTIONS},
    "mul": "multiply",
    "sub": "subtract",
    "real_div": "divide",
    "neg": "negative",
    "floor_div": "floordiv",
    "floor_mod": "floormod",
    "select": "where",
    "unpack": "unstack",
    "mat_mul": "matmul",
    "batch_mat_mul": "matmul",
    "arg_max": "argmax",
    "arg_min": "argmin",
}
# Graph ops that take their inputs and attributes in another way than the function does.
_RAW: dict[str, Callable[..., Any]] = {
    "add_n": lambda *inputs: _FUNCTIONS["add_n"](inputs),
    "cast": lambda x, **types: _cast(x, types["DstT"]),
    "concat": lambda *inputs: _FUNCTIONS["concat"](inputs[:-1], inputs[-1]),
    "mirror_pad": _pad,
    "pack": lambda *inputs, axis=0: _FUNCTIONS["stack"](inputs, axis),
    "pad": lambda x, paddings, value=0: _pad(x, paddings, constant_values=value),
    "resize_bilinear": _raw_resize("bilinear"),
    "resize_nearest_neighbor": _raw_resize("nearest"),
    "split": lambda axis, x, num_split: _split(x, num_split, axis),
    "split_v": lambda x, sizes, axis, num_split: _split(x, sizes, axis),
    "squeeze": lambda x, squeeze_dims=(): ops.squeeze(x, squeeze_dims or None),
}


def _attribute(value: dict[str, Any]) -> Any:
    """A value from a NodeDef's JSON, in which numbers may be text and text is base64."""
    ((kind, content),) = value.items()
    if kind == "list":
        return [_attribute({key: item}) for key, items in content.items() for item in items]
    if kind == "s":
        return base64.b64decode(content).decode()
    if kind == "type":
        return _DTYPES.get(content, content.removeprefix("DT_").lower())
    return {"i": int, "f": float}.get(kind, lambda same: same)(content)


def _is_about_types(name: str) -> bool:
    return name.startswith(("T", "_", "grad_")) or name in (
        "N",
        "Index",
        "SrcT",
        "incompatible_shape_error",
    )


class TensorFlowOp(Layer):
    """Stands in a config for one of OP_LAYERS. Calling it adds ops to the model, and not itself."""

    _lk_family = "interop"

    def __init__(self, kind: str, settings: dict[str, Any], name: str) -> None:
        super().__init__(name=name)
        self.kind, self.settings = kind, settings

    def __call__(self, first: Any, **options: Any) -> Any:
        options = {key: _plain(x) for key, x in options.items() if key != "name" and x is not None}
        if self.kind != "TensorFlowOpLayer":
            keys = ("function", "method_name", "attr_name")
            path = str(next((self.settings[key] for key in keys if key in self.settings), None))
            name = path.rpartition(".")[2].strip("_")
            if name == "gather" and options.get("batch_dims") == 0:
                del options["batch_dims"]
            return _run(self, path, _FUNCTIONS.get(name), [first], options)
        node, inputs = self.settings["node_def"], flatten([first])
        for place, constant in sorted(
            (int(i), x) for i, x in self.settings.get("constants", {}).items()
        ):
            inputs.insert(place, constant)
        attributes = {key: x for key, x in node.get("attr", {}).items() if not _is_about_types(key)}
        options = {key: _attribute(x) for key, x in attributes.items()}
        if options.get("batch_dims") == 0:
            del options["batch_dims"]
        name = snake_case(node["op"].removesuffix("V2").removesuffix("V3"))
        function = _RAW.get(name) or _FUNCTIONS.get(_RAW_NAMES.get(name, name))
        return _run(self, node["op"], function, inputs, options)


def _run(
    layer: TensorFlowOp, op: str, function: Any, inputs: list[Any], options: dict[str, Any]
) -> Any:
    supply = f"Pass a function of layerkit.ops in custom_objects={{{op!r}: ...}}."
    if (function := find_custom(op) or function) is None:
        raise UnsupportedError(
            f"the layer {layer.name!r} is TensorFlow's {op}, which layerkit lacks. {supply}"
        )
    try:
        return function(*map(_plain, inputs), **options)
    except (TypeError, UnsupportedError) as error:
        raise UnsupportedError(
            f"the layer {layer.name!r} uses TensorFlow's {op} in a way that layerkit cannot "
            f"follow ({error}). {supply}"
        ) from error
