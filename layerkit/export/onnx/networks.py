"""Translations of convolution, pooling, normalization, attention and recurrence."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dim import Shape, is_known
from layerkit.core.errors import UnsupportedError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.export.onnx.elementwise import activated
from layerkit.export.onnx.graph import Graph, composed, rule
from layerkit.export.onnx.layout import channels_first, channels_last, is_channels_first
from layerkit.export.onnx.tracing import Traced
from layerkit.ops.nn.attention import attention_scores, query_minus_key, weighted_values
from layerkit.ops.nn.rnn import ACTIVATIONS, Form
from layerkit.ops.nn.rnn_steps import advance, as_loop, reverse_time
from layerkit.ops.nn.windows import Window

_HIDDEN = -1e30  # so large that a score added to it is lost in rounding

# For each cell: ONNX's op, and the order in which that wants our gates.
_CELLS = {
    "simple": ("RNN", [0]),
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru_reset_after": ("GRU", [0, 1, 2]),
    "gru_reset_before": ("GRU", [0, 1, 2]),
}


def _filters(graph: Graph, kernel: Tensor, bias: Tensor | None) -> list[Any]:
    rank = kernel.ndim
    first = graph.transpose(kernel, [rank - 1, rank - 2, *range(rank - 2)])
    return [first] if bias is None else [first, bias]


def _geometry(window: Window, image: Shape) -> dict[str, Any]:
    options = {"kernel_shape": window.size, "strides": window.strides}
    unknown = [stride > 1 and not is_known(size) for size, stride in zip(image, window.strides)]
    if window.padding == "same" and any(unknown):
        return {**options, "auto_pad": "SAME_UPPER"}
    before, after = zip(*window.pads(tuple(size if is_known(size) else 1 for size in image)))
    return {**options, "pads": before + after}


def _covered(graph: Graph, x: Tensor, window: Window) -> str:
    """The images, channels first, less any end that lies past the last window.

    With that end, a runtime would find a negative padding, and fail or shift the windows.
    """
    image, first = x._spec.shape[1:-1], channels_first(graph, x)
    if "auto_pad" not in _geometry(window, image):
        return first
    cuts = [
        (0, (size - 1) // stride * stride + extent, axis)
        for axis, (size, stride, extent) in enumerate(
            zip(image, window.strides, window.extents()), 2
        )
        if stride > extent
    ]
    return graph.add("Slice", first, *zip(*cuts)) if cuts else first


@rule("conv")
def _conv(
    graph: Graph,
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
) -> str:
    options = {**_geometry(window, x._spec.shape[1:-1]), "dilations": window.dilation}
    operands = (_covered(graph, x, window), *_filters(graph, kernel, bias))
    result = activated(graph, graph.add("Conv", *operands, group=groups, **options), activation)
    return channels_last(graph, result, x.ndim)


@rule("conv_transpose")
def _conv_transpose(
    graph: Graph,
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
    image: Shape,
) -> str:
    options = _geometry(window, image)
    before = options.get("pads", ())[: len(image)]
    axes = zip(x._spec.shape[1:-1], window.strides, window.extents(), before, image)
    after = [(size - 1) * step + extent - cut - kept for size, step, extent, cut, kept in axes]
    if not (after and is_known(*after)):
        raise UnsupportedError("this transposed convolution needs images of a fixed size")
    options["pads"] = [*before, *(max(cut, 0) for cut in after)]
    options.update(output_padding=[max(-cut, 0) for cut in after], dilations=window.dilation)
    operands = (channels_first(graph, x), *_filters(graph, kernel, bias))
    result = graph.add("ConvTranspose", *operands, group=groups, **options)
    return channels_last(graph, activated(graph, result, activation), x.ndim)


def _pool(kind: str, graph: Graph, x: Tensor, window: Window, **options: Any) -> str:
    options |= _geometry(window, x._spec.shape[1:-1])
    pooled = graph.add(kind, _covered(graph, x, window), **options)
    return channels_last(graph, pooled, x.ndim)


@rule("max_pool")
def _max_pool(graph: Graph, x: Tensor, window: Window) -> str:
    return _pool("MaxPool", graph, x, window)


@rule("average_pool")
def _average_pool(graph: Graph, x: Tensor, window: Window, counts_padding: bool = False) -> str:
    return _pool("AveragePool", graph, x, window, count_include_pad=int(counts_padding))


@rule("linear_upsampling")
def _linear_upsampling(graph: Graph, x: Tensor, factors: list[int]) -> str:
    scales = np.array([1, 1, *factors], "float32")
    result = graph.add("Resize", channels_first(graph, x), None, scales, mode="linear")
    return channels_last(graph, result, x.ndim)


@rule("batch_norm_inference")
def _batch_norm_inference(graph: Graph, x: Tensor, *vectors: Tensor, epsilon: float) -> Any:
    if not (x.ndim == 2 or is_channels_first(graph, x) or id(x) in graph.before_windows):
        gamma, beta, mean, variance = vectors
        return graph.translate(lambda: (x - mean) * (ops.rsqrt(variance + epsilon) * gamma) + beta)
    result = graph.add("BatchNormalization", channels_first(graph, x), *vectors, epsilon=epsilon)
    return channels_last(graph, result, x.ndim)


def _batch_norm(x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> list[Tensor]:
    mean, variance = ops.moments(x, tuple(range(x.ndim - 1)))
    return [(x - mean) * ops.rsqrt(variance + epsilon) * gamma + beta, mean, variance]


composed("batch_norm", _batch_norm)


@rule("layer_norm")
def _layer_norm(
    graph: Graph, x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float, centres: bool
) -> Any:
    if centres:
        return graph.add("LayerNormalization", x, gamma, beta, epsilon=float(epsilon))
    return graph.translate(
        lambda: x * ops.rsqrt(ops.mean(x * x, -1, True) + epsilon) * gamma + beta
    )


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *rest: Tensor,
    scale: float,
    causal: bool,
    spreads: bool,
    has_mask: bool,
) -> Tensor:
    """In the form that runtimes fuse: scaled scores, plus a bias that hides keys, and a softmax."""
    scores, mask = attention_scores(query, key, 1.0) * scale, rest[0] if has_mask else None
    if causal:
        earlier = query_minus_key(*scores._spec.shape[-2:]) >= 0
        mask = earlier if mask is None else mask & earlier
    if mask is not None:
        scores += ops.where(mask, ops.zeros((), query.dtype), _HIDDEN)
    weights = ops.softmax(scores)
    mixed = weighted_values(weights * rest[-1] if rest[has_mask:] else weights, value)
    if spreads or not has_mask:
        return mixed
    return mixed * ops.cast(ops.transpose(ops.any(mask, -1, True), (0, 2, 1, 3)), query.dtype)


composed("attention", _attention)


@rule("recurrence")
def _recurrence(graph: Graph, projected: Tensor, weights: Tensor, *rest: Any, **form: Any) -> Any:
    """ONNX's own RNN ops where they can do it, since runtimes have fast kernels for them."""
    options = Form(**form)
    states, optional = rest[: options.states], iter(rest[options.states :])
    flags = (options.has_bias, options.has_mask, options.has_dropout)
    bias, mask, dropout = (next(optional) if present else None for present in flags)
    source = graph.makers.get(id(projected))
    functions = {options.activation, *[options.gate_activation] * (options.cell != "simple")}
    is_usual = (
        projected.dtype == "float32"
        and mask is None
        and dropout is None
        and functions <= {"relu", "sigmoid", "tanh"}
        and source is not None
        and source.op == "matmul"
        and not any(source.attributes.values())
        and source.inputs[1].ndim == 2
        and SymbolicTensor not in map(type, (*source.inputs[1:], weights, bias))
    )
    if source is not None and is_usual:
        return _native(graph, options, states, weights, bias, *source.inputs)
    parameters = (weights, bias, dropout)
    return graph.translate(lambda: _step_by_step(options, projected, states, mask, parameters))


def _native(
    graph: Graph,
    form: Form,
    states: tuple[Tensor, ...],
    weights: Tensor,
    recurrent_bias: Tensor | None,
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None = None,
) -> list[str]:
    (kind, order), (units, width) = _CELLS[form.cell], weights.shape

    def by_gate(value: Tensor | None) -> Any:
        rows = np.zeros(width, "float32") if value is None else np.asarray(value).T
        return rows.reshape(len(order), units, -1)[order].reshape(1, *rows.shape)

    gate, main = form.gate_activation.capitalize(), form.activation.capitalize()
    functions = {"RNN": [main], "GRU": [gate, main], "LSTM": [gate, main, main]}[kind]
    options: dict[str, Any] = {"hidden_size": units, "activations": functions}
    if form.cell == "gru_reset_after":
        options["linear_before_reset"] = 1
    (steps,) = graph.translate(lambda: reverse_time(x) if form.backwards else x)
    sequence, *last = graph.add(
        kind,
        graph.transpose(steps, [1, 0, 2]),
        *(by_gate(kernel), by_gate(weights), np.hstack([by_gate(bias), by_gate(recurrent_bias)])),
        None,
        *[graph.add("Unsqueeze", state, [0]) for state in states],
        outputs=1 + len(states),
        **options,
    )
    last = [graph.add("Squeeze", state, [0]) for state in last]
    return [*last, graph.transpose(graph.add("Squeeze", sequence, [1]), [1, 0, 2])]


def _step_by_step(
    form: Form,
    projected: Tensor,
    states: Any,
    mask: Tensor | None,
    parameters: tuple[Any, Any, Any],
) -> list[Tensor]:
    functions = (ACTIVATIONS[form.activation], ACTIVATIONS[form.gate_activation])

    def step(x: Tensor, old: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        new = advance(form.cell, x, old, *parameters, *functions)
        return new[0], new

    scanned, options = (projected, mask), (form.backwards, form.zero_masked)
    sequence, _, last = as_loop(step, scanned, list(states), states[0], *options)
    return [*last, sequence]


@rule("scan")
def _scan(
    graph: Graph, *inputs: Tensor, step: Traced, stand_ins: list[Any], rows: int, reverse: bool
) -> list[str]:
    stacked = len(step.results) - (len(stand_ins) - rows)
    directions = {"scan_input_directions": [1] * rows, "scan_output_directions": [1] * stacked}
    return graph.add(
        "Scan",
        *inputs[: len(stand_ins)],
        outputs=len(step.results),
        body=graph.body(stand_ins, step),
        num_scan_inputs=rows,
        **{name: flags for name, flags in directions.items() if reverse and flags},
    )
