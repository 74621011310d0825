"""The TensorFlow ops in Keras 2's models. Each becomes a call of `layerkit.tf` as it is loaded.

What is here is only what those functions do not cover: Python's operators, TensorFlow 1's
arguments, and the ops of a graph, whose names and order of inputs differ from the functions'.
"""

import base64
import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.dtypes import FLOATS, name_of_half
from layerkit.core.errors import UnsupportedError
from layerkit.core.functions import Redirect, published_name
from layerkit.core.loader import loader
from layerkit.core.naming import snake_case
from layerkit.core.serialization import find_custom
from layerkit.core.size_tensors import formulas_of
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.layers.base.layer import Layer

Function = Callable[..., Any]

OP_LAYERS = (
    "TensorFlowOpLayer",
    "TFOpLambda",
    "SlicingOpLambda",
    "InstanceMethod",
    "InstanceProperty",
)
_DTYPES = {"DT_FLOAT": "float32", "DT_HALF": "float32", "DT_DOUBLE": "float64"}
# Arguments of TensorFlow 1's functions and attributes of graph ops, and their names today.
_RENAMED = {
    **dict.fromkeys(["dim", "dimension", "reduction_indices", "squeeze_dims"], "axis"),
    **dict.fromkeys(["dilation_rate", "rate", "rates"], "dilations"),
    "box_ind": "box_indices",
    "preferred_dtype": "dtype_hint",
    "keep_dims": "keepdims",
    "adj_x": "adjoint_a",
    "adj_y": "adjoint_b",
    "DstT": "dtype",
    "filter": "filters",
}
# What changes no result here, for a function that does not take it.
_IDLE = (
    *("explicit_paddings", "incompatible_shape_error", "num_split", "optimize", "seed2"),
    *("partition_strategy", "use_cudnn_on_gpu", "validate_indices"),
)
# The functions of these parts of tf_ops are plain compositions of `layerkit.ops`.
_PLAIN_PARTS = tuple(
    f"layerkit.tf_ops.{part}"
    for part in (
        *("arrays", "conversion", "linalg.products", "nn.activations"),
        *("math.clipping", "math.elementwise", "math.reductions"),
    )
)


def _tf(path: str) -> Function | None:
    return loader().published_function(f"tf.{path}")


def _draws(function: Function) -> bool:
    name = published_name(function)
    return name == "tf.nn.dropout" or ("random" in name and "stateless" not in name)


def _as_array(value: Any, dtype: str) -> Any:
    """A list of floats as an array, since to Keras 3 a list is a nest."""
    is_constant = isinstance(value, list) and {*map(type, flatten(value))} == {float}
    return np.array(value, str(dtype)) if is_constant and dtype in FLOATS else value


def _plain_matmul(a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False) -> Any:
    a, b = (
        ops.swapaxes(x, -1, -2) if turns else x for x, turns in ((a, transpose_a), (b, transpose_b))
    )
    return ops.matmul(a, b)


def _plain_gather(params: Any, indices: Any, axis: int = 0, batch_dims: int = 0) -> Any:
    indices = np.array(indices) if isinstance(indices, list) else indices
    return None if batch_dims else ops.take(params, indices, axis)


def _plain_resize(
    images: Any,
    size: Any,
    method: str = "bilinear",
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
) -> Any:
    is_usual = (
        type(images) is SymbolicTensor
        and images.dtype == "float32"
        and isinstance(size, list | tuple)
    )
    if preserve_aspect_ratio or not is_usual or method not in ("bilinear", "nearest"):
        return None
    return ops.image.resize(images, tuple(size), method, antialias, data_format="channels_last")


# The usual calls of some other functions, in `layerkit.ops`. Each gives None for an unusual one.
_PLAIN_FORMS: dict[str, Function] = {
    "tf.gather": _plain_gather,
    "tf.image.resize": _plain_resize,
    "tf.linalg.matmul": _plain_matmul,
    "tf.math.reduce_std": lambda x, axis=None, keepdims=False: ops.std(x, axis, keepdims),
}


def _plain_body(
    function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Function | None:
    """What may do this call's work in `layerkit.ops`."""
    if (form := _PLAIN_FORMS.get(published_name(function))) is not None:
        names = inspect.signature(form).parameters
        is_alike = [*inspect.signature(function).parameters][1 : len(args)] == [*names][
            1 : len(args)
        ]
        others = [x for name, x in kwargs.items() if name not in names]
        if not is_alike or any(x is not False for x in others):
            return None
        return lambda *given, **named: form(
            *given, **{k: x for k, x in named.items() if k in names}
        )
    body: Function = inspect.unwrap(function)
    return body if body.__module__.startswith(_PLAIN_PARTS) and not _draws(function) else None


def _call(path: str | Function, *args: Any, **kwargs: Any) -> Any:
    """Calls a function of `layerkit.tf`. A plain one joins a model as ops that Keras 3 has too."""
    function: Any = _tf(path) if isinstance(path, str) else path
    symbols = [x for x in flatten((args, kwargs)) if type(x) is SymbolicTensor]
    if symbols and (body := _plain_body(function, args, kwargs)) is not None:
        if all(formulas_of(x) is None for x in symbols):
            with contextlib.suppress(Redirect):
                like = functools.partial(_as_array, dtype=symbols[0].dtype)
                results = body(*map(like, args), **{key: like(x) for key, x in kwargs.items()})
                if results is not None and all(
                    x._origin for x in flatten(results) if type(x) is SymbolicTensor
                ):
                    return results
    return function(*args, **kwargs)


def _index(x: Any, slice_spec: Any, var: None = None) -> Any:
    def key(item: Any) -> Any:
        is_slice = isinstance(item, dict)
        return slice(item["start"], item["stop"], item["step"]) if is_slice else item

    keys = tuple(map(key, slice_spec if isinstance(slice_spec, list | tuple) else [slice_spec]))
    return ops.convert_to_tensor(x)[keys]


def _select(condition: Any, x: Any = None, y: Any = None) -> Any:
    """TensorFlow 1's `where`, in which a vector of conditions chooses whole rows."""
    if x is not None and ops.ndim(condition) == 1 < ops.ndim(x):
        condition = ops.expand_dims(condition, tuple(range(1, ops.ndim(x))))
    return _call("where", condition, x, y)


def _divide(x: Any, y: Any) -> Any:
    """TensorFlow 1's `div`, which rounds the quotient of integers down."""
    return _call("math.floordiv" if "int" in ops.dtype(x) else "math.divide", x, y)


def _resize(method: str) -> Function:
    def resize(
        x: Any, size: Any, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Any:
        if align_corners or not half_pixel_centers:
            raise UnsupportedError("TensorFlow 1's way of resizing has no counterpart")
        return _call("image.resize", x, size, method)

    return resize


# By the path of a Python function. None is for one whose namesake in TensorFlow 2 differs from it.
_FUNCTIONS: dict[str, Function | None] = {
    "__operators__.add": lambda x, y: _call("math.add", x, y),
    "__operators__.eq": lambda x, other: _call("math.equal", x, other),
    "__operators__.ne": lambda x, other: _call("math.not_equal", x, other),
    "__operators__.getitem": _index,
    "compat.v1.div": _divide,
    "compat.v1.floor_div": lambda x, y: _call("math.floordiv", x, y),
    "compat.v1.batch_gather": lambda x, indices: _call("gather", x, indices, batch_dims=-1),
    "compat.v1.to_float": lambda x: _call("cast", x, "float32"),
    "compat.v1.to_int32": lambda x: _call("cast", x, "int32"),
    "compat.v1.where": _select,
    "compat.v1.image.resize": None,
    "compat.v1.image.resize_bilinear": _resize("bilinear"),
    "compat.v1.image.resize_nearest_neighbor": _resize("nearest"),
}
# Graph ops whose name in snake case, less any version, is not that of the function.
_GRAPH_NAMES = {
    **{name: f"reduce_{name}" for name in ("sum", "mean", "max", "min", "prod", "any", "all")},
    **{name: name.replace("_", "") for name in ("floor_div", "floor_mod", "arg_max", "arg_min")},
    **dict.fromkeys(["mat_mul", "batch_mat_mul"], "matmul"),
    "mul": "multiply",
    "sub": "subtract",
    "real_div": "realdiv",
    "div_no_nan": "divide_no_nan",
    "neg": "negative",
    "inv": "reciprocal",
    "unpack": "unstack",
    "select": "where",
    "mirror_pad": "pad",
    "matrix_band_part": "band_part",
    "random_standard_normal": "random.normal",
    "random_uniform": "random.uniform",
}
# Graph ops that take their inputs in another way than the function does, or None as above.
_GRAPH_OPS: dict[str, Function | None] = {
    "AddN": lambda *inputs: _call("math.add_n", list(inputs)),
    "ConcatV2": lambda *inputs: _call("concat", list(inputs[:-1]), inputs[-1]),
    "Einsum": lambda *inputs, equation: _call("linalg.einsum", equation, *inputs),
    "GatherV2": lambda x, at, axis, **more: _call("gather", x, at, axis=axis, **more),
    "IdentityN": lambda *inputs: list(inputs),
    "Pack": lambda *inputs, axis=0: _call("stack", list(inputs), axis),
    "PadV2": lambda x, paddings, value: _call("pad", x, paddings, constant_values=value),
    "ResizeBilinear": _resize("bilinear"),
    "ResizeNearestNeighbor": _resize("nearest"),
    "Select": _select,
    "Split": lambda axis, x, num_split: _call("split", x, num_split, axis),
    "SplitV": lambda x, sizes, axis: _call("split", x, sizes, axis),
    **dict.fromkeys(["Bincount", "Concat", "CTCLoss", "InTopK", "InTopKV2"]),
    **dict.fromkeys(["SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"]),
}


def _function_at(path: str) -> Function | None:
    if path in _FUNCTIONS:
        return _FUNCTIONS[path]
    return _tf(path.removeprefix("compat.v1.").removeprefix("compat.v2."))


def _function_of_graph_op(op: str) -> Function | None:
    if op in _GRAPH_OPS:
        return _GRAPH_OPS[op]
    name = snake_case(op.removesuffix("V2").removesuffix("V3"))
    paths = (space + _GRAPH_NAMES.get(name, name) for space in ("math.", "", "nn.", "linalg."))
    return next(filter(None, map(_tf, paths)), None)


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
    return name.startswith(("T", "_", "grad_")) or name in ("N", "Index", "SrcT", "index_type")


def _fitted(options: dict[str, Any], function: Function) -> dict[str, Any]:
    """The options under the names that the function has for them, less those that are idle."""
    names, fitted = inspect.signature(function).parameters, {}
    for name, value in options.items():
        key = name if name in names else _RENAMED.get(name, name)
        is_taken = key in names and (value is not None or names[key].default is names[key].empty)
        if key != "name" and (is_taken or not (value is None or name in _IDLE)):
            fitted[key] = "float32" if isinstance(value, str) and name_of_half(value) else value
    return fitted


def _as_number(value: Any) -> Any:
    """A size that is already known, as a constant of the model."""
    is_size = type(value) is Tensor and value.ndim <= 1 and value.dtype == "int32"
    return value.tolist() if is_size else value


class TensorFlowOp(Layer):
    """Stands in a config for one of OP_LAYERS. Calling it adds ops to the model, and not itself.

    Only a Sequential keeps it as a layer, and so saves it.
    """

    _lk_family = "interop"

    def __init__(self, kind: str, settings: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.settings = kind, settings

    def __call__(self, first: Any, **options: Any) -> Any:
        if self.kind != "TensorFlowOpLayer":
            keys = ("function", "method_name", "attr_name")
            path = str(next((self.settings[key] for key in keys if key in self.settings), None))
            function = _function_at(path) if "function" in self.settings else None
            return _run(self, path, function, [first], options)
        node, inputs = self.settings["node_def"], flatten([first])
        for place, constant in sorted(
            (int(i), x) for i, x in self.settings.get("constants", {}).items()
        ):
            inputs.insert(place, constant)
        attributes = {key: x for key, x in node.get("attr", {}).items() if not _is_about_types(key)}
        options = {key: _attribute(x) for key, x in attributes.items()}
        if options.get("seed") == 0:  # which in a graph means none
            del options["seed"]
        return _run(self, node["op"], _function_of_graph_op(node["op"]), inputs, options)


def _run(
    layer: TensorFlowOp, op: str, function: Any, inputs: list[Any], options: dict[str, Any]
) -> Any:
    supply = f"Pass a function of layerkit.ops in custom_objects={{{op!r}: ...}}."
    if (function := find_custom(op) or function) is None:
        raise UnsupportedError(
            f"the layer {layer.name!r} is TensorFlow's {op}, which layerkit lacks. {supply}"
        )
    if any(type(x) is SymbolicTensor for x in flatten((inputs, options))):
        inputs, options = map_nest(_as_number, (inputs, options))
    try:
        options = _fitted(options, function)
        if not published_name(function).startswith("tf."):
            return function(*inputs, **options)
        results = _call(function, *inputs, **options)
        if _draws(function) and type(results) is Tensor and context.frame is None:
            raise UnsupportedError("its shape is fixed, so it would be drawn only once")
        return results
    except (TypeError, UnsupportedError) as error:
        raise UnsupportedError(
            f"the layer {layer.name!r} uses TensorFlow's {op} in a way that layerkit cannot "
            f"follow ({error}). {supply}"
        ) from error
