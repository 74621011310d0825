"""One call of a layer: the training flag, building, input checks, masks and penalties.

These are functions and not methods, so that they take no names from users' subclasses.
"""

import functools
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.added_losses import next_serial, note_call
from layerkit.core.context import Frame, context, layer_path
from layerkit.core.dim import Dim
from layerkit.core.errors import ArgumentError, add_context
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.layers.base import building, calling
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.input_spec import check_inputs
from layerkit.layers.base.unknown_sizes import call_with_unknown_sizes


def run(
    layer: BaseLayer,
    call: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    plain: bool = False,
) -> Any:
    """`call(*args, **kwargs)` as a call of `layer`. A `plain` input needs no cast and no mask."""
    state, methods, outer = layer._lk_layer, layer._lk_methods, context.frame
    signature = methods.call
    training = kwargs.pop("training", None) if kwargs else None
    if training is None:
        training = signature.default_training if outer is None or outer[2] is None else outer[2]
    elif type(training) is str:
        raise ArgumentError(f"training must be True, False or None, got the text {training!r}")
    if signature.takes_training and training is not None:
        kwargs["training"] = training
    serial = next_serial() if outer is None else outer[3]
    frame = (layer, outer, training, serial)
    try:
        context.frame = frame
        if context.recorder is not None:
            context.recorder.observe_call(layer, serial)
        if context.last_calls and not context.symbolic:
            note_call(layer, serial)
        if not plain:
            args, kwargs = _prepare(layer, args, kwargs)
        if not layer.built or state.awaits_shapes:
            building.build_for(layer, args, kwargs)
        if (input_spec := layer.input_spec) is not None:
            spec = args[0]._spec if plain and type(args[0]) is Tensor else None
            if spec is None or state.accepted != (spec, input_spec):
                check_inputs(input_spec, args[0])
                state.accepted = (spec, input_spec)
        if plain and not methods.compute_mask:
            outputs = call(*args, **kwargs) if kwargs else call(args[0])
        else:
            outputs = _call_with_masks(layer, call, args, kwargs, plain)
        if layer.activity_regularizer is not None:
            _penalise_activity(layer, outputs)
        return outputs
    except Exception as error:
        _name_the_layer(error, frame)
        raise
    finally:
        context.frame = outer


def trace(
    layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any], ask_spec: bool = True
) -> Any:
    """Calls the layer on shapes alone. An exporter must see the ops, so gets no shortcut."""
    methods, must_trace = layer._lk_methods, context.observers or layer._lk_layer.must_trace
    ask_spec = ask_spec and methods.compute_output_spec
    if must_trace or not (ask_spec or methods.compute_output_shape):
        return run(layer, functools.partial(call_with_unknown_sizes, layer), args, kwargs)
    return run(layer, functools.partial(_declared_outputs, layer, ask_spec), args, kwargs)


def _declared_outputs(layer: BaseLayer, ask_spec: bool, /, *args: Any, **kwargs: Any) -> Any:
    if building.has_unbuilt_parts(layer):
        building.attempt(lambda: layer.call(*args, **kwargs))
    if ask_spec:
        return layer.compute_output_spec(*args, **kwargs)
    method = calling.signature_of(type(layer).compute_output_shape)
    shapes = calling.shape_arguments(method, layer._lk_methods.call, args, kwargs)
    declared = calling.call_with_shapes(layer.compute_output_shape, shapes)
    return stand_ins(declared, layer.dtype, (args, kwargs))


def stand_ins(shapes: Any, dtype: str, inputs: Any) -> Any:
    """Symbolic tensors of these shapes, in which an unknown batch size is that of `inputs`."""
    batch = next(x for x in flatten(inputs) if isinstance(x, Tensor))._spec.shape[:1]

    def stand_in(shape: tuple[Any, ...]) -> SymbolicTensor:
        same_batch = shape[:1] == (None,) and batch and type(batch[0]) is Dim
        return SymbolicTensor(batch + shape[1:] if same_batch else shape, dtype)

    return calling.map_shapes(stand_in, shapes)


def _prepare(
    layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if layer._lk_layer.converts_inputs:
        convert, dtype = calling.convert_input, layer._lk_layer.cast_to
        args = (convert(args[0], dtype, first=True), *[convert(x, dtype) for x in args[1:]])
        kwargs = {name: convert(value, dtype) for name, value in kwargs.items()}
    if layer._lk_methods.call.takes_masks:
        calling.add_masks(layer._lk_methods.call, args, kwargs)
    return args, kwargs


def _call_with_masks(
    layer: BaseLayer,
    call: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    plain: bool,
) -> Any:
    mask, signature = kwargs.get("mask"), layer._lk_methods.call
    if "mask" not in signature.names and not (signature.takes_any_keyword and mask is not None):
        kwargs.pop("mask", None)
    outputs = call(*args, **kwargs)
    if not layer.supports_masking:
        return outputs
    incoming = calling.masks_of(args[0]) if mask is None and not plain else mask
    return calling.attach_masks(outputs, layer.compute_mask(args[0], incoming))


def _penalise_activity(layer: BaseLayer, outputs: Any) -> None:
    for output in flatten(outputs):
        if isinstance(output, Tensor):
            rows = ops.shape(output)[0] if output.ndim else 1
            if (mask := output._keras_mask) is not None:  # padding must not change the loss
                mask = ops.expand_dims(mask, tuple(range(mask.ndim, output.ndim)))
                output = ops.where(mask, output, 0)
            layer.add_loss(ops.divide(layer.activity_regularizer(output), rows or 1))


def _name_the_layer(error: Exception, frame: Frame) -> None:
    if "layer_path" not in vars(error):  # only the innermost layer is named
        path = vars(error)["layer_path"] = layer_path(frame)
        add_context(error, f"in layer {path!r} ({type(frame[0]).__name__})")
