"""The base of all layers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit.core import dtype_policy
from layerkit.core.context import context, isolated
from layerkit.core.dtype_policy import DTypePolicy, DTypePolicyMap
from layerkit.core.errors import ArgumentError, StateError, UnsupportedError
from layerkit.core.exports import Absent
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.pickling import is_built_in
from layerkit.core.serialization import resolve, serialize
from layerkit.core.symbolic import Node, SymbolicTensor, without_history
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import shorten_traceback
from layerkit.core.trackable import MODEL_KINDS, Kind, kind_of, state_grew
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import one_of
from layerkit.layers.base import building, calling
from layerkit.layers.base.advice import follow_padding
from layerkit.layers.base.arguments import check_flags, flag, refuse_input, refuse_unknown
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.network import Network
from layerkit.layers.base.nodes import add_node, first_node
from layerkit.layers.base.running import run, trace
from layerkit.layers.base.state import LayerMethods
from layerkit.metrics.reduction import Mean


class Replaceable:
    """A property whose name a subclass may take for an attribute of its own."""

    def __init__(self, getter: Callable[[Any], Any]) -> None:
        self.getter, self.__doc__ = getter, getter.__doc__

    def __get__(self, layer: Any, owner: Any) -> Any:
        return self if layer is None else self.getter(layer)


class Layer(BaseLayer):
    """A function with state. Subclasses make weights in `build` and compute in `call`.

    Call the layer itself, not its `call`: that builds it the first time, casts the inputs, and
    fills in `training` and `mask`. Layers and variables that it holds as attributes, or in lists
    and dicts, are trained and saved with it.

    Args:
        activity_regularizer: A penalty on the output, divided by the batch size.
        trainable: Whether the weights are trained.
        dtype: The dtype of the weights, to which float inputs are cast; or a DTypePolicy or its
            name. By default the global policy. Half precision, mixed or not, gives float32.
        autocast: Whether float inputs are cast.
        name: A name for display and for `get_layer`. Checkpoints do not use it.
        **kwargs: Keras 2's. `input_shape`, `batch_input_shape` or `input_dim` stands for an Input
            before a Sequential's first layer. `weights` goes to `set_weights` once the layer is
            built.

    Example:
        ```python
        import layerkit as keras

        class Scale(keras.Layer):
            def build(self, input_shape):
                self.factor = self.add_weight(input_shape[-1:], "ones", name="factor")

            def call(self, inputs):
                return inputs * self.factor

        layer = Scale()
        assert layer(keras.ops.ones((2, 3))).shape == (2, 3)
        assert layer.count_params() == 3
        ```
    """

    _lk_family = "layers"
    _lk_untracked = frozenset({"_lk_given_weights"})
    _lk_labels = {"_lk_means": "added_metrics"}
    enable_lora = Absent("Dense, EinsumDense, Embedding and Conv1D to Conv3D have it")
    quantize = Absent("export the model to ONNX, and quantize it there")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "compute_mask" in vars(cls) and "supports_masking" not in vars(cls):
            cls.supports_masking = True
        if cls.build not in building.WRAPPED_BUILDS:
            cls.build = building.marking_built(cls.build)  # type: ignore[method-assign]
        cls._lk_methods = _methods_of(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if (args or kwargs) and is_built_in(cls.__init__):
            check_flags(cls, args, kwargs)
            if args and cls._lk_kind not in MODEL_KINDS:
                refuse_input(cls, args[0])
        return super().__new__(cls, *args, **kwargs)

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
        state = self._lk_layer
        state.input_shape_argument = _input_shape_from(kwargs)
        if self._lk_kind not in MODEL_KINDS and (first := kwargs.pop("weights", None)) is not None:
            self._lk_given_weights = tuple(np.array(value) for value in first)
        if kwargs:
            refuse_unknown(type(self), kwargs)
        if name is not None and not isinstance(name, str):
            raise ArgumentError(f"a layer's name must be a string, got {name!r}")
        self.name = name or unique_name(snake_case(type(self).__name__))
        self.autocast = flag(autocast, "autocast")
        state.take_policy(dtype_policy.get(dtype), self.autocast)
        self._lk_trainable = flag(trainable, "trainable")
        self.activity_regularizer = resolve(activity_regularizer, "regularizers")
        if self._lk_is_stateless and is_built_in(type(self).build):
            self.built = state.awaits_shapes = True

    compute_dtype = variable_dtype = input_dtype = BaseLayer.dtype

    @property
    def dtype_policy(self) -> DTypePolicy:
        """The policy that the layer was given. It can be set, if the weights keep their dtype."""
        return self._lk_layer.policy or DTypePolicy(self._lk_layer.dtype)

    @dtype_policy.setter
    def dtype_policy(self, value: Any) -> None:
        policy, state = dtype_policy.get(value), self._lk_layer
        if self.built and policy._lk_dtype(self.path) != state.dtype:
            raise UnsupportedError("a layer's dtype cannot change once it is built")
        state.take_policy(policy, state.cast_to is not None, self.path)

    def build(self, input_shape: Any) -> None:
        """Makes the weights. It runs once, before the first call, outside any tape or graph.

        Args:
            input_shape: The input's shape, batch first, nested as the input is. If `call` takes
                several tensors, `build` may take `NAME_shape` for each.
        """

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Computes the output. It may also take `training` and `mask`, which are filled in."""
        raise UnsupportedError(f"{type(self).__name__} must define call(self, inputs)")

    def compute_mask(self, inputs: Any, previous_mask: Any = None, *, mask: Any = None) -> Any:
        """The output's mask. By default the input's, if the layer sets `supports_masking`.

        Args:
            inputs: What the layer was called on.
            previous_mask: Their mask, or None.
            mask: Another name for `previous_mask`.
        """
        return (previous_mask if mask is None else mask) if self.supports_masking else None

    def _lk_ends_mask(self, inputs: Any, outputs: Any) -> bool:
        """Whether a call on masked inputs neither read the mask nor passed it on."""
        return not self._lk_methods.call.takes_masks and calling.masks_of(outputs) is None

    def compute_output_shape(self, *args: Any, **kwargs: Any) -> Any:
        """The output's shape. Override it only if `call` needs values, and so cannot be traced.

        Args:
            *args: The shape of each of `call`'s tensors, with None for a size that is unknown.
            **kwargs: The same by name, as `NAME_shape`.
        """
        shapes = {name.removesuffix("_shape"): shape for name, shape in kwargs.items()}
        if not args and "input" in shapes:
            args = (shapes.pop("input"),)
        return calling.shapes_of(building.call_on_shapes(self, args, shapes))

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        """Symbolic tensors with the shapes and dtypes of the outputs for these arguments."""
        args, kwargs = self._lk_methods.call.normalise(*map_nest(without_history, (args, kwargs)))
        with isolated(symbolic=True):
            return trace(self, args, kwargs, ask_spec=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            try:
                cast_to = self._lk_layer.cast_to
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
                plain = not self._lk_layer.converts_inputs and self.input_spec is None
                return run(self, self.call, args, kwargs, plain)
            if len(args) == 1 and not kwargs and calling.is_plain_list(args[0], cast_to):
                return run(self, self.call, (args[0].copy(),), kwargs, True)
            args, kwargs = self._lk_methods.call.normalise(args, kwargs)
            leaves = flatten((args, kwargs))
            if SymbolicTensor not in map(type, leaves):
                if not (noted := [x for x in leaves if type(x) is Tensor and x._notes]):
                    return run(self, self.call, args, kwargs)
                outputs = run(self, self.call, args, dict(kwargs))
                return follow_padding(self, args, kwargs, noted, outputs)
            if context.symbolic:
                return trace(self, args, kwargs)
            with isolated(symbolic=True):
                bare_args, bare_kwargs = map_nest(without_history, (args, kwargs))
                node = Node(self, args, kwargs, trace(self, bare_args, bare_kwargs))
            return add_node(self, node).outputs
        except Exception as error:
            shorten_traceback(error)
            raise

    def stateless_call(
        self,
        trainable_variables: Sequence[Any],
        non_trainable_variables: Sequence[Any],
        *args: Any,
        return_losses: bool = False,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Calls the built layer with other values for its variables, which stay as they are.

        Gradients flow to those values. Other threads go on seeing the layer's own.

        Args:
            trainable_variables: A value for each of the layer's.
            non_trainable_variables: A value for each of the layer's, random streams included.
            *args: The call's arguments.
            return_losses: Whether to give the call's `losses` too.
            **kwargs: The call's arguments by name.

        Returns:
            The outputs, the new values of the non-trainable variables, and perhaps the losses.

        Example:
            ```python
            import layerkit as keras

            layer = keras.layers.Dense(1, use_bias=False)
            layer.build((None, 2))
            y, _ = layer.stateless_call([keras.ops.ones((2, 1))], [], keras.ops.ones((1, 2)))
            assert y.numpy().tolist() == [[2.0]]
            ```
        """
        from layerkit.graph.stateless import standing_in, values_of

        if not self.built:
            raise StateError(f"the layer {self.name!r} must be built before a stateless_call")
        with standing_in(
            trainable_variables=(self.trainable_variables, trainable_variables),
            non_trainable_variables=(self.non_trainable_variables, non_trainable_variables),
        ):
            results = values_of((self(*args, **kwargs), self.non_trainable_variables))
            return (*results, self.losses) if return_losses else results

    def add_metric(self, value: Any, name: str | None = None, aggregation: Any = None) -> None:
        """Within `call`, reports a running mean in the logs, as Keras 2 did.

        Args:
            value: A tensor of any shape, each of whose values counts once.
            name: Its key in the logs.
            aggregation: None or "mean".
        """
        one_of("aggregation", aggregation, (None, "mean"))
        if not isinstance(name, str):
            raise ArgumentError(f"add_metric needs a name for the logs, got {name!r}")
        if type(value) is SymbolicTensor and not context.symbolic:
            raise ArgumentError("only a Functional model's add_metric takes a symbolic tensor")
        means = vars(self).get("_lk_means", {})
        if name not in means:
            with isolated():
                self._lk_means = means = {**means, name: Mean(name=name)}
            state_grew(self)
        if not context.symbolic:
            means[name].update_state(value)

    @property
    def _lk_network(self) -> Network | None:
        """The calls that a model makes, if it was built from symbolic inputs."""
        return None

    @property
    def input(self) -> Any:
        """The symbolic input of the layer's first use in a model."""
        inputs = first_node(self, "input").inputs
        return inputs[0] if len(inputs) == 1 else inputs

    @property
    def output(self) -> Any:
        """The symbolic output of the layer's first use in a model."""
        return first_node(self, "output").outputs

    @Replaceable
    def input_shape(self) -> Any:
        """The shape of `input`, nested as it is."""
        return map_nest(lambda x: x.shape, self.input)

    @Replaceable
    def output_shape(self) -> Any:
        """The shape of `output`, nested as it is."""
        return map_nest(lambda x: x.shape, self.output)

    def _lk_common_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable, "dtype": _stored_policy(self)}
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
        shapes = self._lk_layer.build_shapes
        return shapes if not shapes or list(shapes) == ["input_shape"] else {"shapes_dict": shapes}

    def build_from_config(self, config: dict[str, Any]) -> None:
        """Builds the layer and its sublayers as they were built before.

        Args:
            config: What `get_build_config` gave.
        """
        if shapes := config.get("shapes_dict", config):
            building.rebuild(self, {k: calling.map_shapes(tuple, v) for k, v in shapes.items()})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}, built={self.built}>"


def _stored_policy(layer: Layer) -> Any:
    policy = layer.dtype_policy
    return serialize(policy) if isinstance(policy, DTypePolicyMap) else policy.name


def network_of(operation: object) -> Network | None:
    """The calls that a model makes, or None for anything that was not built from an Input."""
    return operation._lk_network if isinstance(operation, Layer) else None


def is_functional(operation: object) -> bool:
    """Whether this is a model that was made from its inputs and outputs."""
    return kind_of(operation) is Kind.MODEL and network_of(operation) is not None


def _methods_of(cls: type[Layer]) -> LayerMethods:
    return LayerMethods(
        call=calling.Signature(cls.call),
        build=cls.build is not Layer.build,
        compute_mask=cls.compute_mask is not Layer.compute_mask,
        compute_output_shape=cls.compute_output_shape is not Layer.compute_output_shape,
        compute_output_spec=cls.compute_output_spec is not Layer.compute_output_spec,
    )


def _input_shape_from(kwargs: dict[str, Any]) -> tuple[Any, ...] | None:
    """Takes the older ways of giving a first layer's input out of `kwargs`."""
    batch_shape, shape = kwargs.pop("batch_input_shape", None), kwargs.pop("input_shape", None)
    if (size := kwargs.pop("input_dim", None)) is not None:
        shape = (size,)
    if batch_shape is not None:
        return tuple(batch_shape)
    return None if shape is None else (kwargs.pop("batch_size", None), *shape)


Layer.build = building.marking_built(Layer.build, empty=True)  # type: ignore[method-assign]
Layer._lk_methods = _methods_of(Layer)
