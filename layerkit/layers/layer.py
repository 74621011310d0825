"""The base of all layers."""

import weakref
from typing import Any, ClassVar

import numpy as np

from layerkit import constraints, initializers, regularizers  # noqa: F401  (files their names)
from layerkit.core.context import context, isolated
from layerkit.core.dtypes import FLOATS, standardize_dtype
from layerkit.core.errors import ArgumentError, StateError, UnsupportedError
from layerkit.core.exports import Absent
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.serialization import Configurable, resolve, serialize
from layerkit.core.symbolic import Node, without_history
from layerkit.core.tensor import Tensor
from layerkit.core.tree import map_nest
from layerkit.layers import building, calling
from layerkit.layers.running import run, trace
from layerkit.layers.state import LayerState

__all__ = ["Layer"]


class NoHistoryError(StateError, AttributeError):
    """A layer or model was asked for symbolic tensors that it does not have."""


class _Policy(str):
    name = compute_dtype = variable_dtype = property(str)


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
    _untracked = frozenset({"_call_nodes", "_build_shapes", "_accepted_spec", "input_spec"})
    # Whether arrays become tensors before `call`. Layers that read text or tables turn it off.
    _converts_inputs = True
    _call_signature: ClassVar[calling.Signature]
    _computes_masks: ClassVar[bool] = False
    _declares_shapes: ClassVar[bool] = False
    _declares_specs: ClassVar[bool] = False
    supports_masking = False
    activity_regularizer: Any = None
    input_spec: Any = None
    path: str | None = None  # the names of the layers that were being called when it was built
    _input_shape_argument: tuple[Any, ...] | None = None
    _build_shapes: dict[str, Any] | None = None
    _call_nodes: tuple[weakref.ref[Node], ...] = ()
    _accepted_spec: tuple[Any, Any] = (None, None)  # the last to pass, and the input_spec it passed
    add_metric = Absent("keep a Metric as an attribute, and update it in `call`")
    enable_lora = Absent("freeze the layer, and add a layer of your own for the low-rank term")
    quantize = Absent("export the model to ONNX, and quantize it there")
    stateless_call = Absent("call the layer, under a GradientTape for gradients")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._call_signature = calling.Signature(cls.call)
        cls._computes_masks = cls.compute_mask is not Layer.compute_mask
        cls._declares_shapes = cls.compute_output_shape is not Layer.compute_output_shape
        cls._declares_specs = cls.compute_output_spec is not Layer.compute_output_spec
        if "compute_mask" in vars(cls) and "supports_masking" not in vars(cls):
            cls.supports_masking = True
        if not hasattr(cls.build, "marks_built"):
            cls.build = building.marking_built(cls.build)  # type: ignore[method-assign]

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
        self._dtype, self.autocast = standardize_dtype(dtype), bool(autocast)
        self._cast_to = self._dtype if autocast and self._dtype in FLOATS else None
        self._trainable = bool(trainable)
        self.activity_regularizer = resolve(activity_regularizer, "regularizers")

    @property
    def dtype(self) -> str:
        """The dtype of the weights and of the arithmetic."""
        return self._dtype

    compute_dtype = variable_dtype = input_dtype = dtype

    @property
    def dtype_policy(self) -> "_Policy":
        """The dtype, with the `name`, `compute_dtype` and `variable_dtype` of Keras's policies."""
        return _Policy(self._dtype)

    @dtype_policy.setter
    def dtype_policy(self, value: Any) -> None:
        if standardize_dtype(value) != self._dtype:
            raise UnsupportedError("a layer's dtype cannot change: give `dtype` to its constructor")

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
        shapes = {name.removesuffix("_shape"): shape for name, shape in kwargs.items()}
        if not args and "input" in shapes:
            args = (shapes.pop("input"),)
        return calling.shapes_of(building.call_on_shapes(self, args, shapes))

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        """Symbolic tensors with the shapes and dtypes of the outputs for these arguments."""
        args, kwargs = self._call_signature.normalise(*map_nest(without_history, (args, kwargs)))
        with isolated(symbolic=True):
            return trace(self, args, kwargs, ask_spec=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            cast_to = self._cast_to
        except AttributeError:
            raise StateError(
                f"{type(self).__name__}.__init__ must call super().__init__()"
            ) from None
        if (
            len(args) == 1
            and type(x := args[0]) is Tensor
            and (x._notes is None or "mask" not in x._notes)
            and (x._spec.dtype == cast_to or cast_to is None or not x._spec.is_float)
            and (not kwargs or (len(kwargs) == 1 and "training" in kwargs))
        ):
            return run(self, self.call, args, kwargs, True)
        if len(args) == 1 and type(args[0]) is np.ndarray and kwargs.keys() <= {"training"}:
            plain = not self._converts_inputs and self.input_spec is None
            return run(self, self.call, args, kwargs, plain)
        if len(args) == 1 and not kwargs and calling.is_plain_list(args[0], cast_to):
            return run(self, self.call, (args[0].copy(),), kwargs, True)
        args, kwargs = self._call_signature.normalise(args, kwargs)
        if not calling.has_symbolic(args, kwargs):
            return run(self, self.call, args, kwargs)
        if context.symbolic:
            return trace(self, args, kwargs)
        with isolated(symbolic=True):
            bare_args, bare_kwargs = map_nest(without_history, (args, kwargs))
            node = Node(self, args, kwargs, trace(self, bare_args, bare_kwargs))
        return self._noted(node).outputs

    def _before_build(self, inputs: list[Any]) -> None:
        """Sees the first call's tensors and arrays, for a layer that needs more than shapes."""

    def _noted(self, node: Node) -> Node:
        self._call_nodes = (*(old for old in self._call_nodes if old()), weakref.ref(node))
        return node

    def _first_node(self, wanted: str) -> Node:
        for reference in self._call_nodes:
            if (node := reference()) is not None:
                return node
        raise NoHistoryError(
            f"the layer {self.name!r} has no {wanted}, since it is not part of a model that was "
            "built from an Input"
        )

    @property
    def input(self) -> Any:
        """The symbolic input of the layer's first use in a model."""
        inputs = self._first_node("input").inputs
        return inputs[0] if len(inputs) == 1 else inputs

    @property
    def output(self) -> Any:
        """The symbolic output of the layer's first use in a model."""
        return self._first_node("output").outputs

    def _common_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable, "dtype": self._dtype}
        if self.activity_regularizer is not None:
            config["activity_regularizer"] = serialize(self.activity_regularizer)
        if not self.autocast:
            config["autocast"] = False
        return config

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, from which `from_config` makes an equal layer."""
        config = super().get_config()
        for name, default in (("activity_regularizer", None), ("autocast", True)):
            if config.get(name) is default:
                config.pop(name, None)
        return config

    def get_build_config(self) -> dict[str, Any] | None:
        """The shapes that the layer was built for, or None."""
        if not self._build_shapes or list(self._build_shapes) == ["input_shape"]:
            return self._build_shapes
        return {"shapes_dict": self._build_shapes}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Builds the layer and its sublayers for the shapes that `get_build_config` gave."""
        if shapes := config.get("shapes_dict", config):
            building.rebuild(self, {k: calling.map_shapes(tuple, v) for k, v in shapes.items()})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _TRANSIENT}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}, built={self.built}>"


_TRANSIENT = {
    "_call_nodes",
    "_reachable",
    "_accepted_spec",
    "_added_losses",
    "_last_call",
    "_changed_at",
}


def _input_shape_from(kwargs: dict[str, Any]) -> tuple[Any, ...] | None:
    """Takes the older ways of giving a first layer's input out of `kwargs`."""
    batch_shape, shape = kwargs.pop("batch_input_shape", None), kwargs.pop("input_shape", None)
    if (size := kwargs.pop("input_dim", None)) is not None:
        shape = (size,)
    if batch_shape is not None:
        return tuple(batch_shape)
    return None if shape is None else (kwargs.pop("batch_size", None), *shape)


Layer._call_signature = calling.Signature(Layer.call)
Layer.build = building.marking_built(Layer.build, empty=True)  # type: ignore[method-assign]
