"""Building a layer: on its first call, by hand, or from the shapes in a config."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from layerkit.core.context import context, isolated, layer_path
from layerkit.core.serialization import is_built_in
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tree import flatten
from layerkit.layers import calling
from layerkit.layers.input_spec import check_inputs
from layerkit.layers.state import sublayers


def marking_built(build: Callable[..., Any], empty: bool = False) -> Callable[..., Any]:
    """Makes a `build` run outside tapes and graphs and note its shapes, whoever calls it."""
    signature = calling.Signature(build)

    @functools.wraps(build)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> None:
        shapes = signature.by_name(args, kwargs)
        if len(signature.names) <= 1:
            shapes = {"input_shape": next(iter((*args, *kwargs.values())), None)}
        outer = context.frame
        by_hand = outer is None or outer[0] is not self
        if by_hand and _is_done(self, shapes):
            return
        frozen = not (self._trainable or is_built_in(type(self)))
        settled = {id(part) for part in sublayers(self) if part.built} if frozen else set()
        try:
            if by_hand:
                context.frame = (self, outer, None, 0 if outer is None else outer[3])
            self.path = self.path or layer_path(context.frame)
            with isolated():
                if self._waiting is not None:
                    self._waiting.build_begins()
                takes_shapes = signature.names or signature.takes_any_position
                build(self, *args, **kwargs) if takes_shapes else build(self)
        finally:
            context.frame = outer
        for part in sublayers(self) if frozen else ():
            if id(part) not in settled:
                part.trainable = False
        self._build_shapes = shapes
        self.built = True
        self._state_grew()
        if empty and by_hand:
            _build_parts(self, shapes)

    vars(wrapper).update(marks_built=True, is_empty=empty)
    return wrapper


def _is_done(layer: Any, shapes: dict[str, Any]) -> bool:
    """Whether a second `build` would only replace or double the weights that the layer has."""
    if not (layer.built and layer._build_shapes and layer.weights):
        return False
    if layer._family == "models":
        return bool(layer._made_weights or shapes == layer._build_shapes)
    if layer.input_spec is not None and (first := next(iter(shapes.values()))) is not None:
        stand_in = functools.partial(SymbolicTensor, dtype=layer.dtype)
        check_inputs(layer.input_spec, calling.map_shapes(stand_in, first))
    return True


def build_for(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Builds the layer for the arguments of its first call."""
    if layer.input_spec is not None:
        check_inputs(layer.input_spec, args[0])
    layer._before_build([x for x in flatten((args, kwargs)) if hasattr(x, "dtype")])
    build, call = type(layer).build, layer._call_signature
    shapes = calling.shape_arguments(calling.signature_of(build), call, args, kwargs)
    calling.call_with_shapes(layer.build, shapes)
    if build.is_empty:  # only `call` builds its sublayers, so keep all that `call` needs
        shapes = {
            f"{name}_shape": calling.shapes_of(value)
            for name, value in call.by_name(args, kwargs).items()
            if not name.endswith("mask") and any(hasattr(x, "shape") for x in flatten(value))
        }
        if len(shapes) > 1:
            layer._build_shapes = shapes


def rebuild(layer: Any, shapes: dict[str, Any]) -> None:
    build = type(layer).build
    if not layer.built:
        if build.is_empty and len(shapes) > 1:
            layer.build(None)
            layer._build_shapes = shapes
        elif len(calling.signature_of(build).names) <= 1 or list(shapes) == ["input_shape"]:
            layer.build(next(iter(shapes.values())))
        else:
            layer.build(**shapes)
    _build_parts(layer, shapes)


def has_unbuilt_parts(layer: Any) -> bool:
    return not all(part.built for part in sublayers(layer))


def attempt(action: Callable[[], Any]) -> None:
    """For building early. What fails is left to the first real call, which says what is wrong."""
    with contextlib.suppress(Exception):
        action()


def _build_parts(layer: Any, shapes: dict[str, Any]) -> None:
    """Traces `call`, so that the sublayers that only it builds have their weights."""
    first, *others = shapes.items()
    if first[1] is not None and has_unbuilt_parts(layer):
        named = {name.removesuffix("_shape"): shape for name, shape in others}
        attempt(lambda: call_on_shapes(layer, (first[1],), named))


def call_on_shapes(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The symbolic outputs for inputs of these shapes: floats, or failing that ids or text."""
    errors = []
    for dtype in (layer.dtype, "int32", "string"):
        stand_in = functools.partial(SymbolicTensor, dtype=dtype)
        inputs = [calling.map_shapes(stand_in, shape) for shape in args]
        named = {name: calling.map_shapes(stand_in, shape) for name, shape in kwargs.items()}
        try:
            with isolated(symbolic=True), _tracing(layer):
                return layer(*inputs, **named)
        except Exception as error:
            errors.append(error)
    raise errors[0]


@contextlib.contextmanager
def _tracing(layer: Any) -> Any:
    """Has the layer run its `call`, since what it declares may be what is asking."""
    declarations = {"_declares_shapes": False, "_declares_specs": False}
    vars(layer).update(declarations)
    try:
        yield
    finally:
        for name in declarations:
            vars(layer).pop(name, None)
