"""Building a layer: on its first call, by hand, or from the shapes in a config."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.checkpoint.built_flag import BuiltForThisThread
from layerkit.core.context import context, isolated, layer_path
from layerkit.core.dtypes import STRING
from layerkit.core.pickling import is_built_in
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.trackable import MODEL_KINDS, state_grew
from layerkit.core.tree import flatten
from layerkit.layers.base import calling
from layerkit.layers.base.base_layer import BaseLayer, sublayers
from layerkit.layers.base.input_spec import check_inputs
from layerkit.layers.base.transaction import is_being_built, lock_of, transaction

WRAPPED_BUILDS: weakref.WeakSet[Callable[..., None]] = weakref.WeakSet()


def marking_built(build: Callable[..., Any], empty: bool = False) -> Callable[..., Any]:
    """Makes a `build` one transaction, outside tapes and graphs, whoever calls it."""
    signature = calling.Signature(build)
    takes_shapes = signature.names or signature.takes_any_position

    @functools.wraps(build)
    def wrapper(self: BaseLayer, *args: Any, **kwargs: Any) -> None:
        def run() -> None:
            build(self, *args, **kwargs) if takes_shapes else build(self)

        if is_being_built(self):  # `super().build`
            with isolated():
                run()
            self.built = self.built or BuiltForThisThread()  # type: ignore[assignment]
            return
        shapes = signature.by_name(args, kwargs)
        if len(signature.names) <= 1:
            shapes = {"input_shape": next(iter((*args, *kwargs.values())), None)}
        by_hand = context.frame is None or context.frame[0] is not self
        with lock_of(self):
            if by_hand and _is_done(self, shapes):
                return
            with transaction(self):
                _build(self, run, by_hand)
                if self._lk_given_weights is not None:
                    with isolated():
                        self.set_weights(self._lk_given_weights)
                    self._lk_given_weights = None
                self._lk_layer.build_shapes, self._lk_layer.awaits_shapes = shapes, False
                vars(self)["built"] = BuiltForThisThread()
                state_grew(self)
                self.built = True
        if empty and by_hand:
            _build_parts(self, shapes)

    WRAPPED_BUILDS.add(wrapper)
    return wrapper


def _build(layer: BaseLayer, run: Callable[[], None], by_hand: bool) -> None:
    frozen = not (layer._lk_trainable or is_built_in(type(layer)))
    already_built = {id(part) for part in sublayers(layer) if part.built} if frozen else set()
    outer = context.frame
    try:
        if by_hand:
            context.frame = (layer, outer, None, 0 if outer is None else outer[3])
        layer.path = layer.path or layer_path(context.frame)
        if (state := layer._lk_layer).policy is not None:  # which may go by the path
            state.take_policy(state.policy, state.cast_to is not None, layer.path)
        with isolated():
            if layer._lk_restore is not None:
                layer._lk_restore.build_begins()
            run()
    finally:
        context.frame = outer
    for part in sublayers(layer) if frozen else ():
        if id(part) not in already_built:
            part.trainable = False


def _is_done(layer: BaseLayer, shapes: dict[str, Any]) -> bool:
    """Whether a second `build` would only replace or double the weights that the layer has."""
    if not (layer.built and layer._lk_layer.build_shapes and layer.weights):
        return False
    if layer._lk_kind in MODEL_KINDS:
        return bool(layer._lk_layer.added_weights or shapes == layer._lk_layer.build_shapes)
    if layer.input_spec is not None and (first := next(iter(shapes.values()))) is not None:
        stand_in = functools.partial(SymbolicTensor, dtype=layer.dtype)
        check_inputs(layer.input_spec, calling.map_shapes(stand_in, first))
    return True


def build_for(layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Builds the layer for the arguments of its first call, unless another thread just has."""
    with lock_of(layer):
        if not layer.built or layer._lk_layer.awaits_shapes:
            _build_for(layer, args, kwargs)


def _build_for(layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if layer.input_spec is not None:
        check_inputs(layer.input_spec, args[0])
    if layer._lk_kind in MODEL_KINDS:
        inputs = [x for x in flatten((args, kwargs)) if hasattr(x, "dtype")]
        dtypes = (STRING if calling.is_text(x) else x.dtype for x in inputs)
        layer._lk_layer.first_dtypes = tuple(dtypes)
    build, call = type(layer).build, layer._lk_methods.call
    shapes = calling.shape_arguments(calling.signature_of(build), call, args, kwargs)
    calling.call_with_shapes(layer.build, shapes)
    if (
        not layer._lk_methods.build
    ):  # only `call` builds its sublayers, so keep all that `call` needs
        shapes = {
            f"{name}_shape": calling.shapes_of(value)
            for name, value in call.by_name(args, kwargs).items()
            if not name.endswith("mask") and any(hasattr(x, "shape") for x in flatten(value))
        }
        if len(shapes) > 1:
            layer._lk_layer.build_shapes = shapes


def rebuild(layer: BaseLayer, shapes: dict[str, Any]) -> None:
    build = type(layer).build
    if not layer.built or layer._lk_layer.awaits_shapes:
        if not layer._lk_methods.build and len(shapes) > 1:
            layer.build(None)
            layer._lk_layer.build_shapes = shapes
        elif len(calling.signature_of(build).names) <= 1 or list(shapes) == ["input_shape"]:
            layer.build(next(iter(shapes.values())))
        else:
            layer.build(**shapes)
    _build_parts(layer, shapes)


def has_unbuilt_parts(layer: BaseLayer) -> bool:
    return not all(part.built for part in sublayers(layer))


def attempt(action: Callable[[], Any]) -> None:
    """For building early. What fails is left to the first real call, which says what is wrong."""
    with contextlib.suppress(Exception):
        action()


def _build_parts(layer: BaseLayer, shapes: dict[str, Any]) -> None:
    """Traces `call`, so that the sublayers that only it builds have their weights."""
    first, *others = shapes.items()
    if first[1] is not None and has_unbuilt_parts(layer):
        named = {name.removesuffix("_shape"): shape for name, shape in others}
        attempt(lambda: call_on_shapes(layer, (first[1],), named))


def call_on_shapes(layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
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
def _tracing(layer: BaseLayer) -> Iterator[None]:
    """Has the layer run its `call`, since what it declares may be what is asking."""
    try:
        layer._lk_layer.must_trace = True
        yield
    finally:
        layer._lk_layer.must_trace = False
