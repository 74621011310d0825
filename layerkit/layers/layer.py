"""The base of all layers: building on first call, the training flag, masks and symbolic calls."""

import functools
import itertools
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

from layerkit import constraints, initializers, ops, regularizers  # noqa: F401  (files their names)
from layerkit.core.context import Frame, context, isolated, layer_path
from layerkit.core.dim import Dim
from layerkit.core.dtypes import FLOATS, standardize_dtype
from layerkit.core.errors import ArgumentError, StateError, UnsupportedError, add_context
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.nest import flatten
from layerkit.core.serialization import Configurable, resolve, serialize
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.layers import calling
from layerkit.layers.input_spec import check_inputs
from layerkit.layers.state import LayerState

__all__ = ["Layer"]

_call_serials = itertools.count(1)


class Layer(LayerState, Configurable):
    """A function with state. Subclasses make weights in `build` and compute in `call`.

    Args:
        activity_regularizer: A penalty on the output, divided by the batch size.
        trainable: Whether the weights are trained.
        dtype: The dtype of the weights, to which float inputs are cast. floatx by default.
        autocast: Whether float inputs are cast.
        name: A name for display and for `get_layer`. Checkpoints do not use it.
        input_shape, batch_input_shape, input_dim: For a first layer in a Sequential, in place of
            an Input.
    """

    _family = "layers"
    _untracked = frozenset({"_nodes", "_build_shapes", "_accepted", "input_spec"})
    # Whether arrays become tensors before `call`. Layers that read text or tables turn it off.
    _converts_inputs: ClassVar[bool] = True
    _signature: ClassVar[calling.Signature]
    _computes_masks: ClassVar[bool] = False
    supports_masking = False
    activity_regularizer: Any = None
    input_spec: Any = None
    _input_shape_argument: tuple[Any, ...] | None = None
    _build_shapes: dict[str, Any] | None = None
    _nodes: tuple[weakref.ref[Node], ...] = ()
    _accepted: tuple[Any, Any] = (None, None)  # the last spec to pass, and the input_spec it passed

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._signature = calling.Signature(cls.call)
        cls._computes_masks = cls.compute_mask is not Layer.compute_mask
        if "compute_mask" in vars(cls) and "supports_masking" not in vars(cls):
            cls.supports_masking = True
        if not hasattr(cls.build, "marks_built"):
            cls.build = _marking_built(cls.build)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        activity_regularizer: Any = None,
        trainable: bool = True,
        dtype: Any = None,
        autocast: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._input_shape_argument = _input_shape_from(kwargs)
        if kwargs:
            raise ArgumentError(
                f"{type(self).__name__} has no argument {', '.join(map(repr, kwargs))}"
            )
        if name is not None and not isinstance(name, str):
            raise ArgumentError(f"a layer's name must be a string, got {name!r}")
        self.name = name or unique_name(snake_case(type(self).__name__))
        if isinstance(dtype, dict):  # a policy, as Keras writes it
            dtype = dtype.get("config", {}).get("name")
        self._dtype = standardize_dtype(dtype)
        self._cast_to = self._dtype if autocast and self._dtype in FLOATS else None
        self._trainable = bool(trainable)
        self.activity_regularizer = resolve(activity_regularizer, "regularizers")

    @property
    def dtype(self) -> str:
        """The dtype of the weights and of the arithmetic."""
        return self._dtype

    compute_dtype = variable_dtype = dtype

    def build(self, input_shape: Any) -> None:
        """Makes the weights. It runs once, before the first call, outside any tape or graph."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the output. It may also take `training` and `mask`, which are filled in."""
        raise UnsupportedError(f"{type(self).__name__} must define call(self, inputs)")

    def compute_mask(self, inputs: Any, previous_mask: Any) -> Any:
        """The output's mask. By default the input's, if the layer sets `supports_masking`."""
        return previous_mask if self.supports_masking else None

    def compute_output_shape(self, *args: Any, **kwargs: Any) -> Any:
        """The output's shape. Override it only if `call` needs values, and so cannot be traced."""
        args = tuple(calling.map_shapes(self._stand_in, shape) for shape in args)
        kwargs = {
            name.removesuffix("_shape"): calling.map_shapes(self._stand_in, shape)
            for name, shape in kwargs.items()
        }
        with isolated(symbolic=True):
            return calling.shapes_of(self._run(args, kwargs, False, self.call))

    def _stand_in(self, shape: tuple[Any, ...]) -> SymbolicTensor:
        return SymbolicTensor(shape, self._dtype)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            cast_to = self._cast_to
        except AttributeError:
            raise StateError(
                f"{type(self).__name__}.__init__ must call super().__init__()"
            ) from None
        if len(args) == 1 and type(x := args[0]) is Tensor and x._notes is None:
            plain = x._spec.dtype == cast_to or not x._spec.is_float
            if plain and (not kwargs or (len(kwargs) == 1 and "training" in kwargs)):
                return self._run(args, kwargs, True, self.call)
        args, kwargs = self._signature.normalise(args, kwargs)
        if not calling.has_symbolic(args, kwargs):
            return self._run(args, kwargs, False, self.call)
        if context.symbolic:
            return self._trace(args, kwargs)
        with isolated(symbolic=True):
            node = Node(self, args, kwargs, self._trace(args, dict(kwargs)))
        self._nodes = (*(earlier for earlier in self._nodes if earlier()), weakref.ref(node))
        return node.outputs

    def _trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Calls the layer on shapes alone. An exporter must see the ops, so gets no shortcut."""
        declared = type(self).compute_output_shape is not Layer.compute_output_shape
        use_declared = declared and not context.observers
        return self._run(args, kwargs, False, self._declared_outputs if use_declared else self.call)

    def _declared_outputs(self, *args: Any, **kwargs: Any) -> Any:
        method = calling.signature_of(type(self).compute_output_shape)
        shapes = calling.shape_arguments(method, self._signature, args, kwargs)
        batch = next(x for x in flatten((args, kwargs)) if isinstance(x, Tensor))._spec.shape[:1]

        def stand_in(shape: tuple[Any, ...]) -> SymbolicTensor:
            same_batch = shape[:1] == (None,) and batch and type(batch[0]) is Dim
            return self._stand_in(batch + shape[1:] if same_batch else shape)

        return calling.map_shapes(
            stand_in, calling.call_with_shapes(self.compute_output_shape, shapes)
        )

    def _run(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], plain: bool, call: Callable[..., Any]
    ) -> Any:
        """`plain` says that the input is one tensor, with no mask and no need of a cast."""
        signature, outer = self._signature, context.frame
        training = kwargs.pop("training", None) if kwargs else None
        if training is None and outer is not None:
            training = outer[2]
        if training is None:
            training = signature.default_training
        if training is not None and signature.takes_training:
            kwargs["training"] = training
        serial = next(_call_serials) if outer is None else outer[3]
        frame = context.frame = (self, outer, training, serial)
        try:
            if context.recorder is not None:
                context.recorder.depends_on(self)
            if not context.symbolic:
                self.__dict__["_last_call"] = serial
            if not plain:
                args, kwargs = self._prepare(args, kwargs)
            if not self.built:
                self._build_for(args, kwargs)
            if self.input_spec is not None:
                if not (plain and self._accepted == (args[0]._spec, self.input_spec)):
                    check_inputs(self.input_spec, args[0])
                    self._accepted = (args[0]._spec if plain else None, self.input_spec)
            if plain and not self._computes_masks:
                outputs = call(*args, **kwargs)
            else:
                outputs = self._call_with_masks(call, args, kwargs)
            if self.activity_regularizer is not None:
                self._penalise_activity(outputs)
            return outputs
        except Exception as error:
            _name_the_layer(error, frame)
            raise
        finally:
            context.frame = outer

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if self._converts_inputs:
            convert, dtype = calling.convert_input, self._cast_to
            args = (convert(args[0], dtype, first=True), *[convert(x, dtype) for x in args[1:]])
            kwargs = {name: convert(value, dtype) for name, value in kwargs.items()}
        if self._signature.takes_masks:
            calling.add_masks(self._signature, args, kwargs)
        return args, kwargs

    def _call_with_masks(
        self, call: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        mask, signature = kwargs.get("mask"), self._signature
        if "mask" not in signature.names and not (signature.takes_any_keyword and mask is not None):
            kwargs.pop("mask", None)
        outputs = call(*args, **kwargs)
        if not self.supports_masking:
            return outputs
        incoming = calling.masks_of(args[0]) if mask is None else mask
        return calling.attach_masks(outputs, self.compute_mask(args[0], incoming))

    def _build_for(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self.input_spec is not None:
            check_inputs(self.input_spec, args[0])
        method = calling.signature_of(type(self).build)
        shapes = calling.shape_arguments(method, self._signature, args, kwargs)
        calling.call_with_shapes(self.build, shapes)

    def _penalise_activity(self, outputs: Any) -> None:
        for output in flatten(outputs):
            if isinstance(output, Tensor):
                rows = ops.shape(output)[0] if output.ndim else 1
                self.add_loss(ops.divide(self.activity_regularizer(output), rows))

    def _first_node(self, wanted: str) -> Node:
        for reference in self._nodes:
            if (node := reference()) is not None:
                return node
        raise _NoHistoryError(
            f"the layer {self.name!r} has no {wanted}, since it is not part of a model that was "
            "built from an Input"
        )

    @property
    def input(self) -> Any:
        """The symbolic input of the layer's first use in a model."""
        return self._first_node("input").args[0]

    @property
    def output(self) -> Any:
        """The symbolic output of the layer's first use in a model."""
        return self._first_node("output").outputs

    def _common_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable, "dtype": self._dtype}
        if self.activity_regularizer is not None:
            config["activity_regularizer"] = serialize(self.activity_regularizer)
        if self._cast_to is None and self._dtype in FLOATS:
            config["autocast"] = False
        return config

    def get_build_config(self) -> dict[str, Any] | None:
        """The shapes that the layer was built for, or None."""
        if not self._build_shapes or list(self._build_shapes) == ["input_shape"]:
            return self._build_shapes
        return {"shapes_dict": self._build_shapes}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Builds the layer for the shapes that `get_build_config` gave."""
        shapes = config.get("shapes_dict", config)
        if shapes and not self.built:
            shapes = {name: calling.map_shapes(tuple, shape) for name, shape in shapes.items()}
            if len(calling.signature_of(type(self).build).names) <= 1:
                shapes = {"input_shape": next(iter(shapes.values()))}
            calling.call_with_shapes(self.build, shapes)

    def __getstate__(self) -> dict[str, Any]:
        transient = (
            "_nodes",
            "_reachable",
            "_accepted",
            "_added_losses",
            "_last_call",
            "_changed_at",
        )
        return {name: value for name, value in vars(self).items() if name not in transient}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}, built={self.built}>"


class _NoHistoryError(StateError, AttributeError):
    pass


def _marking_built(build: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a `build` run outside tapes and graphs and note its shapes, whoever calls it."""
    signature = calling.Signature(build)

    @functools.wraps(build)
    def wrapper(self: Layer, *args: Any, **kwargs: Any) -> None:
        shapes = signature.by_name(args, kwargs)
        if len(signature.names) <= 1:
            shapes = {"input_shape": next(iter((*args, *kwargs.values())), None)}
        outer = context.frame
        if outer is None or outer[0] is not self:
            context.frame = (self, outer, None, 0 if outer is None else outer[3])
        try:
            with isolated():
                build(self, *args, **kwargs) if signature.names else build(self)
        finally:
            context.frame = outer
        self._build_shapes = shapes
        self.built = True
        self._state_grew()

    wrapper.marks_built = True  # type: ignore[attr-defined]
    return wrapper


def _input_shape_from(kwargs: dict[str, Any]) -> tuple[Any, ...] | None:
    """Takes the older ways of giving a first layer's input out of `kwargs`."""
    batch_shape, shape = kwargs.pop("batch_input_shape", None), kwargs.pop("input_shape", None)
    if (size := kwargs.pop("input_dim", None)) is not None:
        shape = (size,)
    if batch_shape is not None:
        return tuple(batch_shape)
    return None if shape is None else (kwargs.pop("batch_size", None), *shape)


def _name_the_layer(error: Exception, frame: Frame) -> None:
    if "layer_path" not in vars(error):  # only the innermost layer speaks
        path = vars(error)["layer_path"] = layer_path(frame)
        add_context(error, f"in layer {path!r} ({type(frame[0]).__name__})")


Layer._signature = calling.Signature(Layer.call)
Layer.build = _marking_built(Layer.build)  # type: ignore[method-assign]
