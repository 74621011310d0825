"""The part of a layer that holds weights, sublayers and losses."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, ClassVar

from numpy.typing import NDArray

from layerkit.core import added_losses
from layerkit.core.context import context, depends_on
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.foreign import is_keras_layer, is_keras_loaded, refuse_foreign
from layerkit.core.lora import Lora
from layerkit.core.pickling import fill_record, flatten_record
from layerkit.core.protocols import MetricLike, is_auxiliary, is_metric
from layerkit.core.serialization import Configurable, resolve
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import (
    Edges,
    Kind,
    Trackable,
    edges_of,
    find_all,
    mark_changed,
    remembered,
    walk,
)
from layerkit.core.validation import name_may_come_first, refuse
from layerkit.core.variable import Variable
from layerkit.layers.base.arguments import flag
from layerkit.layers.base.state import SAVED_FIELDS, LayerMethods, LayerState
from layerkit.ops.numpy.creation import zeros_like
from layerkit.ops.random.seed_generator import SeedGenerator


class BaseLayer(Trackable, Configurable):
    """A layer's weights, sublayers and losses, and the members that running a layer relies on."""

    _lk_kind = Kind.LAYER
    _lk_untracked = frozenset({"_lk_layer", "input_spec"})
    _lk_methods: ClassVar[LayerMethods]
    _lk_wraps_function: ClassVar[bool] = False  # whether a built-in `call` runs a user's code
    _lk_layer: LayerState
    _lk_given_weights: tuple[Any, ...] | None = None  # the `weights` argument, until it is built
    # Those given to `add_loss`, and then None for each that a copy has yet to be given.
    _lk_loss_functions: tuple[Callable[[], Any] | None, ...] = ()
    _lk_mixes_steps = False  # whether a padded step, unless it is masked, changes other results
    _lk_reads_columns = False  # whether it takes a table as a dict of columns
    _lk_is_stateless = False  # whether it needs no `build`, and so is `built` from the start
    _lk_trainable = True  # outside the record, so that graphs watch it

    name: str
    built = False
    supports_masking = False
    activity_regularizer: Any = None
    input_spec: Any = None
    path: str | None = None  # the names of the layers that were being called when it was built

    # Layer defines these.
    __call__: Callable[..., Any]
    build: Callable[..., None]
    call: Callable[..., Any]
    compute_mask: Callable[..., Any]
    compute_output_shape: Callable[..., Any]
    compute_output_spec: Callable[..., Any]
    _lk_ends_mask: Callable[..., bool]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        layer = super().__new__(cls, *args, **kwargs)
        vars(layer)["_lk_layer"] = LayerState()
        return layer

    def _lk_edges(self) -> Edges:
        # Last and one level down, so that a weight with an attribute of its own is known by that.
        return [*super()._lk_edges(), ("weights", self._lk_layer.added_weights)]

    def _lk_save(self) -> dict[str, Any]:
        state = flatten_record(super()._lk_save(), "layer", SAVED_FIELDS)
        if functions := self._lk_loss_functions:
            # A copy's lambda would go on reading the original's weights. Methods are copied.
            kept = [f for f in functions if not isinstance(f, FunctionType | None)]
            state["loss_functions"] = (*kept, *[None] * (len(functions) - len(kept)))
        return state

    def _lk_expect_loss_functions(self, count: int) -> None:
        """For a layer that was rebuilt from one with this many."""
        if (lost := count - len(self._lk_loss_functions)) > 0:
            self._lk_loss_functions += (None,) * lost

    def _lk_load(self, state: dict[str, Any]) -> None:
        # A network that was loaded first may have added nodes to the record already.
        fill_record(vars(self).setdefault("_lk_layer", LayerState()), state, SAVED_FIELDS)
        super()._lk_load(state)

    @property
    def _lk_lora(self) -> Lora | None:
        """The layer's low-rank update, if it has one."""
        return None

    @property
    def dtype(self) -> str:
        """The dtype of the weights and of the arithmetic. For half precision it is float32."""
        return self._lk_layer.dtype

    @name_may_come_first("shape", "dtype", "initializer", "regularizer", "trainable", "constraint")
    def add_weight(
        self,
        shape: Sequence[int] | None = None,
        initializer: Any = None,
        dtype: Any = None,
        trainable: bool = True,
        autocast: bool = True,
        regularizer: Any = None,
        constraint: Any = None,
        aggregation: str = "none",
        overwrite_with_gradient: bool = False,
        name: str | None = None,
        layout: Any = None,
    ) -> Variable:
        """Makes a variable that belongs to this layer, and returns it.

        Args:
            shape: Its sizes. None is a scalar.
            initializer: An initializer, its name, or the value. By default Glorot-uniform for
                floats, and otherwise zeros.
            dtype: By default, the layer's.
            trainable: Whether gradients train it. If not, the layer may assign to it itself.
            autocast: Accepted for Keras scripts. It concerns mixed precision.
            regularizer: A penalty on it, which is added to `losses`.
            constraint: A function that the optimizer applies to it after each update.
            aggregation: Accepted for Keras scripts. It concerns TensorFlow's replicas.
            overwrite_with_gradient: Whether an optimizer assigns it its gradient, in place of a
                step.
            name: A name for display, and the end of its `path`.
            layout: Must be None.
        """
        refuse("layout", layout, "every device holds the whole of a weight")
        dtype, trainable = dtype or self.dtype, flag(trainable, "trainable")
        if initializer is None:
            initializer = "glorot_uniform" if "float" in str(dtype) else "zeros"
        if isinstance(initializer, str | dict) or callable(initializer):
            initializer = resolve(initializer, "initializers")
        shape = () if shape is None else shape
        weight = Variable(initializer, shape, dtype, trainable, autocast, aggregation, name=name)
        if context.frame is None or context.frame[0] is not self:
            weight.path = f"{self.name}/{weight.name}"
        if overwrite_with_gradient:
            weight.overwrite_with_gradient = True
        weight.regularizer = resolve(regularizer, "regularizers")
        weight.constraint = resolve(constraint, "constraints")
        weight.trainable = bool(trainable and self._lk_trainable)
        self._lk_layer.added_weights += (weight,)
        mark_changed(self)
        return weight

    add_variable = add_weight

    @property
    def trainable(self) -> bool:
        """Whether the weights are trained. Setting it sets every sublayer's too."""
        return self._lk_trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        value = flag(value, "trainable")
        for layer in [self, *sublayers(self)]:
            layer._lk_trainable = value
            for weight in own_weights(layer):
                weight.trainable = bool(value and weight._made_trainable)
            if (lora := layer._lk_lora) is not None:
                lora.weight.trainable = False

    @property
    def weights(self) -> list[Variable]:
        """This layer's variables and then its sublayers', without metrics and random seeds."""
        return list(remembered(self, _weights))

    @property
    def trainable_weights(self) -> list[Variable]:
        """The weights that training changes."""
        depends_on(self)
        return list(remembered(self, _trainable_weights)) if self._lk_trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The weights that training leaves to the layer itself, or frozen."""
        return [weight for weight in self.weights if not (weight.trainable and self._lk_trainable)]

    @property
    def variables(self) -> list[Variable]:
        """The weights, and the state of the random streams."""
        return self.weights + remembered(self, _seed_variables)

    @property
    def trainable_variables(self) -> list[Variable]:
        """The same as `trainable_weights`."""
        return self.trainable_weights

    @property
    def non_trainable_variables(self) -> list[Variable]:
        """The non-trainable weights, and the state of the random streams."""
        return self.non_trainable_weights + remembered(self, _seed_variables)

    @property
    def metrics(self) -> list[Any]:
        """The metrics that this layer and its sublayers hold as attributes."""
        return list(remembered(self, _metrics))

    @property
    def metrics_variables(self) -> list[Variable]:
        """The state of those metrics."""
        return [variable for metric in self.metrics for variable in metric.variables]

    def get_weights(self) -> list[NDArray[Any]]:
        """Copies of the weights' values."""
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Assigns one array to each weight. If any does not fit, none is assigned.

        Args:
            weights: A list of arrays in the order of `self.weights`, as `get_weights` gives.
        """
        targets = self.weights
        if len(weights) != len(targets):
            unbuilt = "" if self.built else " It is not built yet: call it on some data first."
            raise ArgumentError(
                f"the layer {self.name!r} has {len(targets)} weights, but {len(weights)} values "
                f"were given.{unbuilt}"
            )
        values = [as_tensor(value, target.dtype) for target, value in zip(targets, weights)]
        for target, value in zip(targets, values):
            if value.shape != target.shape:
                raise ShapeError(f"{target.path} has shape {target.shape}, but got {value.shape}")
        for target, value in zip(targets, values):
            target.assign(value)

    def save_own_variables(self, store: dict[str, Any]) -> None:
        """Puts this layer's own weights in `store`. Override it to save further arrays.

        Args:
            store: A dict to fill with arrays. The weights' keys are "0", "1" and so on.
        """
        store.update({str(at): value.numpy() for at, value in enumerate(stored_values(self))})

    def load_own_variables(self, store: dict[str, Any]) -> None:
        """Takes back what `save_own_variables` stored.

        Args:
            store: The arrays, by the keys under which they were stored.
        """
        for at, weight in enumerate(stored_weights(self)):
            weight.assign(store[str(at)])
        if (lora := self._lk_lora) is not None:
            lora.b.assign(zeros_like(lora.b))

    def save_assets(self, dir_path: str) -> None:
        """Override it to write files, which are then saved with the layer.

        Args:
            dir_path: The folder to write them to.
        """

    def load_assets(self, dir_path: str) -> None:
        """Override it to read the files that `save_assets` wrote.

        Args:
            dir_path: The folder that holds them.
        """

    def count_params(self) -> int:
        """The number of values in all the weights."""
        if not self.built:
            raise StateError(
                f"the layer {self.name!r} is not built yet: call it on some data first"
            )
        return sum(weight.size for weight in self.weights)

    def add_loss(self, loss: Any) -> None:
        """Adds a term to the loss that `fit` minimises.

        Args:
            loss: Within `call`, a scalar tensor or a list of them, which are in `losses` until the
                next call. Or, as in Keras 2, a function of no arguments, to be called for each
                batch from now on. Files hold no code: unless `__init__` or `build` adds it, a
                loaded model predicts, but has no loss until it is added again. So does a deep copy
                or a pickle, unless the function is a method.
        """
        if callable(loss):
            if context.frame is not None and context.frame[0] is self and self.built is True:
                raise ArgumentError(
                    "a function given to add_loss stays for good, so each call would add one more. "
                    "In `call`, pass its result; or add it once, in __init__ or build."
                )
            known = self._lk_loss_functions
            at = len(known) - known.count(None)
            self._lk_loss_functions = (*known[:at], loss, *known[at + 1 :])
            return
        added = tuple(map(as_tensor, loss if isinstance(loss, list | tuple) else [loss]))
        if not context.symbolic:
            if SymbolicTensor in map(type, added):
                raise ArgumentError(
                    "only a Functional model's add_loss takes a symbolic tensor: compute the loss "
                    "in a layer's `call`, and put that layer in the model"
                )
            added_losses.add(self, added)

    @property
    def losses(self) -> list[Tensor]:
        """What this thread's last call gave to `add_loss`, sublayers too, then weight penalties."""
        depends_on(self)
        layers = [self, *remembered(self, sublayers)]
        computed = [_loss_from(layer, f) for layer in layers for f in layer._lk_loss_functions]
        losses = [as_tensor(x) for x in added_losses.added_by(layers) + computed if x is not None]
        penalised = remembered(self, _penalised_weights)
        return losses + [as_tensor(weight.regularizer(weight)) for weight in penalised]  # type: ignore[misc]


def _loss_from(layer: BaseLayer, function: Callable[[], Any] | None) -> Any:
    if function is None:
        raise StateError(
            f"{layer.name!r} was loaded or copied without the code of a function that its add_loss "
            "had been given. Give it to that add_loss again, or the loss would lack a term."
        )
    return function()


def _holds_weights(node: Any) -> bool:
    return not is_auxiliary(node)


def sublayers(layer: BaseLayer) -> list[BaseLayer]:
    return find_all(layer, BaseLayer, _holds_weights)[1:]


def is_between_layers(node: Any) -> bool:
    """Whether a walk from a layer to its own weights or its direct sublayers goes through this."""
    return not (is_auxiliary(node) or isinstance(node, BaseLayer))


def own_weights(layer: BaseLayer) -> list[Variable]:
    """Those from add_weight and those set as attributes, the trainable first, as Keras has them."""
    found = find_all(layer, Variable, is_between_layers)
    weights = dict.fromkeys((*layer._lk_layer.added_weights, *found))
    return sorted(weights, key=lambda weight: not weight._made_trainable)


def stored_weights(layer: BaseLayer) -> list[Variable]:
    """The own weights that Keras's files have a place for, which LoRA's factors are not."""
    weights, lora = own_weights(layer), layer._lk_lora
    return weights if lora is None else [w for w in weights if w is not lora.a and w is not lora.b]


def stored_values(layer: BaseLayer) -> list[Variable | Tensor]:
    """What those files hold for each of them: with LoRA, the update is merged into its weight."""
    lora = layer._lk_lora
    return [lora.merged() if lora and w is lora.weight else w for w in stored_weights(layer)]


def _weights(layer: BaseLayer) -> list[Variable]:
    if is_keras_loaded():  # a layer of Keras's would be neither trained nor saved
        for node, _, _ in walk(layer):
            for name, held in edges_of(node):
                if is_keras_layer(held):
                    refuse_foreign(held, f"a layer at {name!r} within {layer.name!r}")
    owners = [layer, *sublayers(layer)]
    return list(dict.fromkeys(weight for owner in owners for weight in own_weights(owner)))


def _trainable_weights(layer: BaseLayer) -> list[Variable]:
    return [weight for weight in _weights(layer) if weight.trainable]


def _penalised_weights(layer: BaseLayer) -> list[Variable]:
    return [weight for weight in _trainable_weights(layer) if weight.regularizer is not None]


def _metrics(layer: BaseLayer) -> list[MetricLike]:
    return [node for node, _, _ in walk(layer, _holds_weights) if is_metric(node)]


def _seed_variables(layer: BaseLayer) -> list[Variable]:
    return [seeds.state for seeds in find_all(layer, SeedGenerator, _holds_weights)]
