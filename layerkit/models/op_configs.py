"""Function nodes in configs. Keras stores `ops.mean(x, 1)` as Mean(axis=1), called on x."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.dim import Dim
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import UnsupportedError
from layerkit.core.functions import FUNCTIONS
from layerkit.core.loader import loader
from layerkit.core.naming import snake_case
from layerkit.core.serialization import deserialize
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import flatten

# By Keras's module, and by how many of the first arguments go to the call and not to the object.
_REGULAR = {
    ("numpy", 1): """absolute all amax amin any arccos arccosh arcsin arcsinh arctan arctanh argmax
        argmin argsort bincount bitwise_invert bitwise_not broadcast_to cbrt ceil clip concatenate
        copy cos cosh count_nonzero cumprod cumsum deg2rad diag diagonal diff dstack exp exp2
        expand_dims expm1 flip floor hstack isfinite isinf isnan log log10 log1p log2 logical_not
        max mean median min moveaxis nan_to_num negative ones_like prod ravel reciprocal repeat
        reshape roll rot90 round sign sin sinh sort split sqrt square squeeze stack std sum swapaxes
        tan tanh tile trace transpose tril triu trunc var vstack zeros_like""",
    ("numpy", 2): """add append arctan2 bitwise_and bitwise_or bitwise_xor cross digitize divide
        divide_no_nan dot equal floor_divide full_like get_item greater greater_equal hypot inner
        less less_equal logaddexp logical_and logical_or logical_xor matmul maximum minimum mod
        multiply not_equal outer power quantile subtract take take_along_axis tensordot true_divide
        vdot""",
    ("numpy", 3): "where",
    ("nn", 1): """average_pool celu elu gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh
        leaky_relu log_sigmoid log_softmax max_pool moments multi_hot normalize one_hot relu relu6
        selu sigmoid silu soft_shrink softmax softplus softsign sparse_plus sparsemax squareplus
        tanh_shrink threshold""",
    ("nn", 2): """binary_crossentropy categorical_crossentropy conv conv_transpose depthwise_conv
        sparse_categorical_crossentropy""",
    ("nn", 3): "separable_conv",
    ("math", 1): "erf erfinv logsumexp rsqrt top_k",
    ("math", 2): "in_top_k segment_max segment_sum",
    ("core", 1): "cast stop_gradient unstack",
    ("core", 2): "scatter slice",
    ("core", 3): "scatter_update slice_update",
    ("linalg", 1): "norm",
    ("image", 1): "image.crop_images image.extract_patches image.pad_images image.resize",
}
_PLACES = {name: place for place, names in _REGULAR.items() for name in names.split()}
_FUNCTION_OF_CLASS = {
    "BatchNorm": "batch_normalization",
    "LayerNorm": "layer_normalization",
    "RMSNorm": "rms_normalization",
    "ReLU": "activations.relu",
    "SearchSorted": "searchsorted",
}
_SAME_AS = {"abs": "absolute", "swish": "silu", "hard_swish": "hard_silu"}
_KEEP_LOGITS = ("activations.sigmoid", "activations.softmax")  # which Keras stores as plain ops
_OWN_MODULE = "layerkit.ops"


def describe(node: Node) -> tuple[dict[str, Any], tuple[Any, ...], dict[str, Any]]:
    """(entry, args, kwargs) for a function node: in Keras's form if it has one, else in ours."""
    name, args = _SAME_AS.get(node.operation, node.operation), node.args
    name = name.removeprefix("activations.") if name in _KEEP_LOGITS else name
    if name == "einsum" and not node.kwargs:
        return _entry("numpy", name, {"subscripts": args[0]}), args[1:], {}
    if name in _PLACES or name == "pad":
        bound = inspect.signature(FUNCTIONS[name]).bind(*args, **node.kwargs)
        bound.apply_defaults()
        module, count = _PLACES.get(name, ("numpy", 1))
        items = list(bound.arguments.items())
        args, options = tuple(value for _, value in items[:count]), dict(items[count:])
        if name == "pad":
            args += (options.pop("constant_values"),)
        if name == "get_item" and isinstance(args[1], list) and _is_constant(args[1]):
            args = (args[0], np.array(args[1]))  # JSON could not tell it from a tuple
        if _is_constant(options):
            entry = _entry(module, name, options)
            if node.operation in _KEEP_LOGITS:
                entry["keeps_logits"] = True
            return entry, args, {}
    entry = {
        "module": _OWN_MODULE,
        "class_name": "Function",
        "config": {"function": node.operation},
    }
    return entry, node.args, node.kwargs


def _is_constant(value: Any) -> bool:
    return not any(type(leaf) in (SymbolicTensor, Dim) for leaf in flatten(value))


def _entry(module: str, name: str, options: dict[str, Any]) -> dict[str, Any]:
    cls = "".join(map(str.capitalize, name.rpartition(".")[2].split("_")))
    if options.get("dtype") is not None:
        options["dtype"] = standardize_dtype(options["dtype"])
    path = f"keras.src.ops.{module}"
    return {"module": path, "class_name": cls, "config": options, "registered_name": cls}


def is_function(entry: dict[str, Any]) -> bool:
    module = str(entry.get("module"))
    return module == _OWN_MODULE or module.startswith(("keras.src.ops.", "keras.src.activations."))


def function_for(entry: dict[str, Any]) -> Callable[..., Any]:
    """What to call with a node's arguments, for the entry of a function."""
    module, cls = entry["module"], entry["class_name"]
    options = {key: deserialize(value) for key, value in entry["config"].items() if key != "name"}
    if module == _OWN_MODULE:
        name = str(options.pop("function", None))
    else:
        prefix = "activations." * bool(entry.get("keeps_logits")) + "image." * (".image" in module)
        name = prefix + _FUNCTION_OF_CLASS.get(cls, snake_case(cls))
    if (function := loader().published_function(name)) is None:
        raise UnsupportedError(f"the model uses ops.{name}, which layerkit does not have")
    if module == _OWN_MODULE:
        return function
    if name == "einsum":
        return lambda *operands: function(options["subscripts"], *operands)
    if name == "get_item":
        return lambda x, key: function(x, tuple(key) if isinstance(key, list) else key)
    parameters = inspect.signature(function).parameters
    if "dtype" not in parameters:
        options.pop("dtype", None)  # early versions gave every op a dtype policy
    free = [parameter for parameter in parameters if parameter not in options]
    return lambda *args, **kwargs: function(**dict(zip(free, args)), **{**options, **kwargs})
