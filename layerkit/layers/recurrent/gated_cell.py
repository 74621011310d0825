"""What the built-in cells share: weights, dropout, one step, and the way to the kernels."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

from layerkit import activations, ops, random
from layerkit.core.context import depends_on
from layerkit.core.errors import ArgumentError
from layerkit.core.functions import published_name
from layerkit.core.serialization import resolve
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, is_nest
from layerkit.core.variable import Variable
from layerkit.layers.base.layer import Layer
from layerkit.layers.recurrent.cell_calls import batch_size_from
from layerkit.ops.nn.rnn import ACTIVATIONS, recurrence
from layerkit.ops.nn.rnn_steps import GATES, advance, scan_time, through_gates
from layerkit.ops.numpy.matrix_product import dense


class _Held(threading.local):
    masks: dict[Any, Any] | None = None


_held = _Held()


@contextlib.contextmanager
def holding_dropout() -> Iterator[None]:
    """In the block each built-in cell drops the same units every time it is called."""
    outer, _held.masks = _held.masks, {}
    try:
        yield
    finally:
        _held.masks = outer


def own_arguments(scope: dict[str, Any]) -> dict[str, Any]:
    """A constructor's named arguments, from its `locals()`."""
    return {name: x for name, x in scope.items() if name not in ("self", "kwargs", "__class__")}


def keep_arguments(layer: Layer, arguments: dict[str, Any]) -> None:
    """Checks arguments by the kind that their names show, and makes each an attribute."""
    for name, value in arguments.items():
        kind = name.rpartition("_")[2]
        if kind == "activation":
            value = activations.get(value)
        elif kind in ("initializer", "regularizer", "constraint"):
            value = resolve(value, kind + "s")
        elif kind == "dropout":
            if not (hasattr(value, "real") and 0 <= value < 1):
                raise ArgumentError(f"{name} must be at least 0 and less than 1, got {value!r}")
            value = float(value)
        elif kind in ("units", "filters", "heads", "dim"):
            if not hasattr(value, "__index__") or value < 1:
                raise ArgumentError(f"{name} must be a positive whole number, got {value!r}")
            value = int(value)
        setattr(layer, name, value)


def _kernel_name(activation: Any) -> str | None:
    """The name by which the kernels know an activation, if they do."""
    name = published_name(activation).removeprefix("activations.")
    return name if name in ACTIVATIONS else None


class GatedCell(Layer):
    kernel: Variable
    recurrent_kernel: Variable
    bias: Any
    _lk_cell_kind: str  # a key of GATES
    units: int
    activation: Any
    recurrent_activation: Any = staticmethod(activations.linear)
    use_bias: bool
    unit_forget_bias = False
    bias_initializer: Any
    dropout: float
    recurrent_dropout: float

    def __init__(self, arguments: dict[str, Any], implementation: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        keep_arguments(self, arguments)
        self._lk_drops_by_gate = implementation == 1
        self.seed_generator = random.SeedGenerator(arguments["seed"])

    @property
    def state_size(self) -> Any:
        """The width of the state, or of each state."""
        return [self.units] * 2 if self._lk_cell_kind == "lstm" else self.units

    @property
    def output_size(self) -> int:
        """The width of the output."""
        return self.units

    def get_initial_state(
        self, batch_size: Any = None, *, inputs: Any = None, dtype: Any = None
    ) -> list[Tensor]:
        """A list of zeros, one tensor for each state.

        Args:
            batch_size: The number of rows.
            inputs: A batch whose number of rows to take, in place of `batch_size`.
            dtype: Their dtype; by default, the cell's.
        """
        rows, dtype = batch_size_from(batch_size, inputs), dtype or self.dtype
        return [ops.zeros((rows, size), dtype) for size in flatten(self.state_size)]

    def build(self, input_shape: Any) -> None:
        add_cell_weights(self, (), input_shape[-1])

    def _lk_input_product(self, x: Tensor, kernel: Any, bias: Any = None) -> Tensor:
        return dense(x, kernel, bias)

    def _lk_state_product(self, h: Tensor, kernel: Any) -> Tensor:
        return dense(h, kernel)

    def call(self, inputs: Any, states: Any, training: bool = False) -> tuple[Tensor, Any]:
        """One step: gives the output and the new states."""
        old = state_list(self, states)
        x, bias = _project(self, inputs, _dropout(self, "dropout", ops.shape(inputs), training))
        dropout = _dropout(self, "recurrent_dropout", ops.shape(old[0]), training)
        new = _advance(self, x, old, self.recurrent_kernel._as_tensor(), bias, dropout)
        return new[0], new if is_nest(states) else new[0]

    def _lk_run_sequence(
        self, x: Tensor, states: Any, mask: Any, training: bool | None, **options: Any
    ) -> tuple[Tensor, list[Tensor]]:
        """What `scan_time` would give from `call`, with all the inputs projected at once."""
        depends_on(self)
        states, (batch, _, *features) = state_list(self, states), ops.shape(x)
        x, bias = _project(self, x, _dropout(self, "dropout", (batch, 1, *features), training))
        dropout = _dropout(self, "recurrent_dropout", ops.shape(states[0]), training)
        kernel = self.recurrent_kernel._as_tensor()
        activation, gates = _kernel_name(self.activation), _kernel_name(self.recurrent_activation)
        if activation and gates and kernel.ndim == 2:
            return recurrence(
                *(self._lk_cell_kind, x, kernel, states),
                bias=bias,
                mask=mask,
                dropout=dropout,
                activation=activation,
                gate_activation=gates,
                **options,
            )

        def step(projected: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            states = _advance(self, projected, states, kernel, bias, dropout)
            return states[0], states

        return scan_time(step, x, states, mask, first_output=states[0], **options)


def add_cell_weights(layer: GatedCell, window: tuple[int, ...], features: int | None) -> None:
    if features is None:
        raise ArgumentError("the number of input features must be known, but it is None")
    width = GATES[layer._lk_cell_kind] * layer.units

    def make(name: str, role: str, shape: tuple[int, ...], initializer: Any = None) -> Any:
        return layer.add_weight(
            shape,
            initializer or getattr(layer, f"{role}_initializer"),
            regularizer=getattr(layer, f"{role}_regularizer"),
            constraint=getattr(layer, f"{role}_constraint"),
            name=name,
        )

    layer.kernel = make("kernel", "kernel", (*window, features, width))
    layer.recurrent_kernel = make("recurrent_kernel", "recurrent", (*window, layer.units, width))
    bias_shape = (2, width) if layer._lk_cell_kind == "gru_reset_after" else (width,)
    initializer = functools.partial(_bias_that_remembers, layer) if layer.unit_forget_bias else None
    layer.bias = make("bias", "bias", bias_shape, initializer) if layer.use_bias else None


def _bias_that_remembers(layer: GatedCell, shape: Any, dtype: Any = None) -> Tensor:
    before, after = (layer.bias_initializer((n * layer.units,), dtype=dtype) for n in (1, 2))
    return ops.concatenate([before, ops.ones((layer.units,), dtype), after])


def _dropout(
    layer: GatedCell, name: str, shape: tuple[Any, ...], training: bool | None
) -> Tensor | None:
    """A stack of factors. As in Keras, recurrent dropout gives each gate its own."""
    if not training or not (rate := getattr(layer, name)):
        return None
    held = {} if _held.masks is None else _held.masks
    if (key := (id(layer), name, shape)) not in held:
        copies = (
            GATES[layer._lk_cell_kind] if layer._lk_drops_by_gate or layer.recurrent_dropout else 1
        )
        ones = ops.ones((copies, *shape), layer.dtype)
        held[key] = random.dropout(ones, rate, seed=layer.seed_generator)
    return held[key]


def _project(layer: GatedCell, x: Tensor, dropout: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """The input's share of every gate, and the recurrent bias if there is one."""
    bias, recurrent_bias = layer.bias, None
    if bias is not None and layer._lk_cell_kind == "gru_reset_after":
        bias, recurrent_bias = bias[0], bias[1]
    if not x._spec.is_float:
        x = ops.cast(x, layer.dtype)
    if dropout is None or dropout.shape[0] == 1:
        x = x if dropout is None else x * dropout[0]
        return layer._lk_input_product(x, layer.kernel, bias), recurrent_bias
    projected = through_gates(x, layer.kernel._as_tensor(), dropout, layer._lk_input_product)
    return projected if bias is None else projected + bias, recurrent_bias


def _advance(
    layer: GatedCell, x: Tensor, states: Any, kernel: Tensor, bias: Any, dropout: Any
) -> Any:
    functions = layer.activation, layer.recurrent_activation, layer._lk_state_product
    return advance(layer._lk_cell_kind, x, states, kernel, bias, dropout, *functions)


def state_list(layer: GatedCell, states: Any) -> list[Tensor]:
    leaves, wanted = flatten(states), 2 if layer._lk_cell_kind == "lstm" else 1
    if len(leaves) != wanted:
        raise ArgumentError(f"expected {wanted} state tensor(s), got {len(leaves)}")
    return leaves
