"""From a model to an ONNX file."""

import itertools
from collections.abc import Iterator
from typing import Any

from layerkit.checkpoint.io.atomic import replacing
from layerkit.core.dim import Dim, is_known
from layerkit.core.dtypes import STRING, dtype_for_array, standardize_dtype
from layerkit.core.errors import (
    ArgumentError,
    LayerkitError,
    StateError,
    SymbolicError,
    UnsupportedError,
)
from layerkit.core.optional import require
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, is_nest, map_nest, pack_like
from layerkit.export.onnx import arrays, elementwise, networks, sampling  # noqa: F401  (rules)
from layerkit.export.onnx.graph import (
    ELEMENT_TYPES,
    Body,
    Graph,
    Node,
    describe_layer,
    without_dead_nodes,
)
from layerkit.export.onnx.layout import plan_layouts
from layerkit.export.onnx.tracing import trace
from layerkit.layers.base.calling import is_text, map_shapes
from layerkit.layers.base.input_spec import InputSpec

_OPSETS = range(18, 22)  # in which every op that the rules use means the same
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the nodes


def export_onnx(
    model: Any, target: Any, input_signature: Any = None, opset_version: int | None = None
) -> None:
    """Writes what `model(x, training=False)` computes. See `Model.export`."""
    onnx = require("onnx", "Export to ONNX")
    if (opset := opset_version or _OPSETS[0]) not in _OPSETS:
        raise ArgumentError(f"`opset_version` must be among {list(_OPSETS)}, got {opset!r}")
    if input_signature is None:
        arguments = _own_arguments(model)
    elif isinstance(input_signature, list | tuple):
        arguments = list(input_signature)
    else:
        arguments = [input_signature]
    try:
        graph, body = _trace(model, arguments)
    except (SymbolicError, UnsupportedError) as error:
        raise UnsupportedError(f"cannot export {model.name!r} to ONNX: {error}") from error
    used: set[str] = set()
    body = without_dead_nodes(body, used)
    constants = {name: array for name, array in graph.constants.items() if name in used}
    if (size := sum(array.nbytes for array in constants.values())) > _MOST_BYTES:
        raise UnsupportedError(
            f"an ONNX file holds under 2 GB, and the weights take {size:,} bytes"
        )
    proto = _graph_proto(onnx, model.name, body, _size_names(body))
    proto.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in constants.items())
    opsets = [onnx.helper.make_opsetid("", opset)]
    version = onnx.helper.find_min_ir_version_for(opsets)
    result = onnx.helper.make_model(
        proto, opset_imports=opsets, ir_version=version, producer_name="layerkit"
    )
    with replacing(target) as stream:
        stream.write(result.SerializeToString())


def _own_arguments(model: Any) -> list[Any]:
    """InputSpecs for the arguments of the model's call, with the batch size left open."""

    def spec(shape: tuple[Any, ...], dtype: str, name: str | None = None) -> InputSpec:
        return InputSpec(dtype, (None, *shape[1:]) if shape else (), name=name)

    if (network := model._lk_network) is not None:
        for node in network.nodes:
            if any(x.dtype == STRING for x in node.inputs):
                kind = type(node.operation).__name__
                raise UnsupportedError(
                    f"cannot export {model.name!r} to ONNX: the layer {node.operation.name!r} "
                    f"({kind}) reads text. Export a model of the layers after it."
                )
        return [map_nest(lambda x: spec(x.shape, x.dtype, x.name), network.inputs)]
    shapes = list((model._lk_layer.build_shapes or {}).values())
    if not shapes or shapes[0] is None:
        raise StateError(
            f"the shapes of {model.name!r}'s inputs are not known: call it on some data first, or "
            "pass `input_signature`"
        )
    dtypes = itertools.chain(model._lk_layer.first_dtypes, itertools.repeat(None))
    return [map_shapes(lambda shape: spec(shape, next(dtypes) or model.dtype), x) for x in shapes]


def _stand_in(spec: Any, batch: Dim) -> SymbolicTensor:
    if getattr(spec, "shape", None) is None:
        raise ArgumentError(
            f"`input_signature` holds InputSpecs with a shape, Inputs or arrays; got {spec!r:.80}"
        )
    if is_text(spec) or spec.dtype == STRING:
        raise UnsupportedError("an input is text. Export a model of the layers after its reader.")
    shape, is_array = tuple(spec.shape), hasattr(spec.dtype, "kind")
    dtype = dtype_for_array(spec.dtype) if is_array else standardize_dtype(spec.dtype)
    if shape and (shape[0] is None or is_array or type(spec) is Tensor):
        shape = (batch, *shape[1:])
    return SymbolicTensor(shape, dtype, getattr(spec, "name", None))


def _names_in(nest: Any, name: str | None = None) -> Iterator[str | None]:
    """For each leaf, the key that it lies under, if any."""
    if not is_nest(nest):
        yield name
        return
    for key, item in nest.items() if isinstance(nest, dict) else zip(itertools.repeat(name), nest):
        yield from _names_in(item, key and str(key))


def _trace(model: Any, arguments: list[Any]) -> tuple[Graph, Body]:
    graph, batch = Graph(), Dim.unknown("batch")
    tensors = [_stand_in(spec, batch) for spec in flatten(arguments)]
    keys = _names_in(arguments)
    inputs = [graph.add_input(key or x.name or "input", x) for key, x in zip(keys, tensors)]
    given, results = pack_like(arguments, tensors), []
    if model._lk_network is not None and len(given) > 1:
        given = [given]

    def call() -> list[Any]:
        results.append(model(*given, training=False))
        return [leaf for leaf in flatten(results) if leaf is not None]

    try:
        traced = trace(call, graph.effects)
        plan_layouts(graph, traced.calls, tensors)
        names = graph.add_calls(traced)
    except (AttributeError, TypeError) as error:
        if isinstance(error, LayerkitError) or "layer_path" not in vars(error):
            raise
        path = vars(error)["layer_path"]
        raise SymbolicError(f"the layer {path!r} fails on shapes alone: {error}") from error
    _refuse_state(graph, model)
    outputs = []
    layer_names = itertools.chain(getattr(model, "output_names", ()), itertools.repeat(None))
    leaves = zip(flatten(results), _names_in(results), layer_names)
    for source, (tensor, key, layer) in zip(names, (x for x in leaves if x[0] is not None)):
        outputs.append((graph.new_name(key or layer or "output"), tensor))
        graph.nodes.append(Node("Identity", [source], [outputs[-1][0]], {}))
    return graph, Body(inputs, graph.nodes, outputs)


def _refuse_state(graph: Graph, model: Any) -> None:
    harmless = {id(variable) for variable in model.metrics_variables}
    read = {id(variable) for _, variable in graph.effects.reads.values()} - harmless
    for call in graph.effects.assignments:
        if id(call.inputs[0]) in read:
            raise UnsupportedError(
                f"{describe_layer(call.frame)}: each call changes {call.inputs[0].path!r}, and an "
                "ONNX graph keeps no state. Make the state an input and an output."
            )


def _size_names(body: Body) -> dict[Dim, str]:
    names: dict[Dim, str] = {}
    for name, tensor in body.inputs:
        for axis, size in enumerate(tensor._spec.shape):
            if not is_known(size):
                names.setdefault(size, f"{name}_axis_{axis}" if axis else "batch")
    return names


def _graph_proto(onnx: Any, name: str, body: Body, size_names: dict[Dim, str]) -> Any:
    def described(name: str, tensor: Any) -> Any:
        shape = [size if is_known(size) else size_names.get(size) for size in tensor._spec.shape]
        return onnx.helper.make_tensor_value_info(name, ELEMENT_TYPES[tensor.dtype], shape)

    def node_proto(node: Node) -> Any:
        attributes = {
            key: _graph_proto(onnx, key, value, size_names) if isinstance(value, Body) else value
            for key, value in node.attributes.items()
        }
        own_name = node.outputs[0]
        return onnx.helper.make_node(node.kind, node.inputs, node.outputs, own_name, **attributes)

    inputs, outputs = ([described(*end) for end in ends] for ends in (body.inputs, body.outputs))
    return onnx.helper.make_graph(list(map(node_proto, body.nodes)), name, inputs, outputs)
