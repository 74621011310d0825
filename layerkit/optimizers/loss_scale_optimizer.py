"""Dynamic loss scaling, for programs that were written for mixed precision."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import depends_on
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.serialization import serialize
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.core.variable import Variable
from layerkit.distribution.group import active
from layerkit.ops.numpy.gather import RowGradient
from layerkit.optimizers.base_optimizer import VariableList
from layerkit.optimizers.optimizer import (
    COMMON_OPTIONS,
    Optimizer,
    conform_gradients,
    number,
    pair_gradients,
    prepare_variables,
    scalar_variable,
)

_DEFAULT_SCALE, _DEFAULT_GROWTH_STEPS = 2.0**15, 2000
# In float32 no gradient overflows to stop the growth before the scale itself would.
_LARGEST_SCALE = 2.0**64


class LossScaleOptimizer(Optimizer):
    """Scales the loss up and the gradients down again, and skips a step that is not finite.

    Scaling keeps small gradients from vanishing in float16. layerkit computes in float32, where a
    scale that is a power of two changes no result. `compile` wraps its optimizer in one under the
    policy "mixed_float16". To be able to skip a step it copies the weights and their state, which
    `auto_scale_loss=False` spares. Settings such as `learning_rate` are the inner optimizer's.

    In a loop of your own, differentiate `scale_loss(loss)`, and `apply` unscales the gradients.
    Or, as in Keras 2, use `get_scaled_loss` and `get_unscaled_gradients`, and then it does not.

    Args:
        inner_optimizer: The optimizer that takes the steps.
        initial_scale: The first scale. A skipped step halves it, down to 1.
        dynamic_growth_steps: After this many finite steps in a row, the scale doubles.
        name: A name for display.
        dynamic: As in Keras 2, False keeps the scale fixed and skips no step.

    Example:
        ```python
        import layerkit as keras

        weight = keras.Variable(3.0)
        optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.25))
        with keras.GradientTape() as tape:
            loss = optimizer.scale_loss(weight * weight)
        optimizer.apply(tape.gradient(loss, [weight]), [weight])
        assert float(weight) == 1.5
        ```
    """

    _lk_own_config = ("dynamic", "is_automatic")
    inner_optimizer: Optimizer

    def __init__(
        self,
        inner_optimizer: Optimizer,
        initial_scale: float | None = _DEFAULT_SCALE,
        dynamic_growth_steps: int | None = _DEFAULT_GROWTH_STEPS,
        name: str | None = None,
        *,
        dynamic: bool = True,
        **kwargs: Any,
    ) -> None:
        if not isinstance(inner_optimizer, Optimizer) or isinstance(inner_optimizer, type(self)):
            raise DTypeError(f"expected an optimizer such as Adam(), got {inner_optimizer!r:.80}")
        is_automatic = bool(kwargs.pop("is_automatic", False))  # whether `compile` made it
        for option in kwargs.keys() & COMMON_OPTIONS:
            if kwargs.pop(option) not in (None, False, 0.99):  # Keras's files have the defaults
                raise ArgumentError(f"give `{option}` to the inner optimizer instead")
        if (fixed := kwargs.pop("loss_scale", "dynamic")) != "dynamic":  # before TensorFlow 2.4
            initial_scale, dynamic = fixed, False
        if initial_scale is None or initial_scale is True or initial_scale == "dynamic":
            initial_scale = _DEFAULT_SCALE  # Keras 2's ways to ask for it
        super().__init__(0.0, name=name, **kwargs)
        for option in COMMON_OPTIONS:
            delattr(self, option)
        self._learning_rate = scalar_variable(self, 0, "float64", "learning_rate")  # for files
        self._lk_optimizer.first_learning_rate = None
        self.initial_scale = number("initial_scale", initial_scale, 1 / _LARGEST_SCALE)
        self.dynamic_growth_steps = whole_number(
            "dynamic_growth_steps", dynamic_growth_steps or _DEFAULT_GROWTH_STEPS
        )
        self.dynamic, self.is_automatic = bool(dynamic), is_automatic
        self.step_counter = self.add_variable((), "zeros", "int32", name="step_counter")
        self.dynamic_scale = self.add_variable((), self.initial_scale, "float32", name="scale")
        # A `train_step` that knows nothing of this wrapper does not scale its loss.
        self._lk_unscales = not is_automatic
        inner_optimizer.loss_scale_factor = None
        self.inner_optimizer = inner_optimizer

    def __getattr__(self, name: str) -> Any:
        if _is_inner_setting(self, name):
            return getattr(self.inner_optimizer, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_inner_setting(self, name):
            setattr(self.inner_optimizer, name, value)
        else:
            super().__setattr__(name, value)

    @property
    def learning_rate(self) -> Any:
        return self.inner_optimizer.learning_rate

    @learning_rate.setter
    def learning_rate(self, value: Any) -> None:
        if "inner_optimizer" in vars(self):
            self.inner_optimizer.learning_rate = value

    @property
    def iterations(self) -> Any:
        return self.inner_optimizer.iterations

    @property
    def variables(self) -> list[Variable]:
        return VariableList(super().variables + self.inner_optimizer.variables)

    @property
    def loss_scale(self) -> Tensor:
        """Keras 2's name for the value of `dynamic_scale`."""
        return self.dynamic_scale.value

    @property
    def dynamic_counter(self) -> Variable:
        """Keras 2's name for `step_counter`: the finite steps since the scale last changed."""
        return self.step_counter

    def scale_loss(self, loss: Any) -> Any:
        self._lk_unscales = True
        return ops.multiply(loss, self.dynamic_scale)

    def get_scaled_loss(self, loss: Any) -> Any:
        """The loss times the scale, as in Keras 2. Give its gradients to `get_unscaled_gradients`.

        Args:
            loss: A tensor, or a function that gives one. A function gives a function.
        """
        if callable(loss):
            return lambda: self.get_scaled_loss(loss())
        return ops.multiply(loss, self.dynamic_scale)

    def get_unscaled_gradients(self, grads: Iterable[Any]) -> list[Any]:
        """The gradients over the scale, as in Keras 2. `apply` then takes them as they are.

        Args:
            grads: The gradients of a scaled loss. None stays None.
        """
        self._lk_unscales = False
        return [_over(gradient, self.loss_scale) for gradient in grads]

    def compute_gradients(
        self, loss: Any, var_list: Any, tape: GradientTape | None = None
    ) -> list[tuple[Any, Variable]]:
        self._lk_unscales = False
        return self.inner_optimizer.compute_gradients(loss, var_list, tape)

    def check_finite(self, grads: Iterable[Any]) -> Tensor:
        """Whether every value of every gradient is finite.

        Args:
            grads: The gradients. None is passed over.
        """
        parts = (g.values if type(g) is RowGradient else g for g in grads if g is not None)
        # A sum is the cheapest test. It overflows only where the square in an update would too.
        total = functools.reduce(ops.add, map(ops.sum, parts), as_tensor(0.0))
        if (group := active()) is not None:
            total = group.mean(total, "checking the gradients")
        return ops.isfinite(total)

    def build(self, variables: Sequence[Variable]) -> None:
        super().build(variables)
        prepare_variables(self.inner_optimizer, variables)

    def apply(
        self, grads: Iterable[Any], trainable_variables: Iterable[Variable] | None = None
    ) -> None:
        gradients, variables = pair_gradients(self, grads, trainable_variables)
        if not variables:
            return
        if not self._lk_optimizer.indices.keys() >= set(variables):
            self.build(variables)
        depends_on(self)
        gradients, variables = conform_gradients(self, gradients, variables)
        if self._lk_unscales:
            gradients = [
                g if getattr(v, "overwrite_with_gradient", False) else _over(g, self.loss_scale)
                for g, v in zip(gradients, variables)
            ]
        if self.dynamic:
            _step_if_finite(self, gradients, variables)
        else:
            self.inner_optimizer.apply(gradients, variables)
        self._iterations.assign_add(1)

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        self.inner_optimizer.exclude_from_weight_decay(var_list, var_names)

    def finalize_variable_values(self, var_list: Iterable[Variable]) -> None:
        self.inner_optimizer.finalize_variable_values(var_list)

    def _lk_slot_groups(self) -> list[tuple[str, ...]]:
        return []

    def _lk_copy_names(self) -> tuple[str, ...]:
        return ()

    def _lk_pause(self) -> None:
        self.inner_optimizer._lk_pause()

    def _lk_go_on(self) -> None:
        self.inner_optimizer._lk_go_on()

    def _lk_depends_on_step(self) -> bool:
        return self.inner_optimizer._lk_depends_on_step()

    def get_config(self) -> dict[str, Any]:
        names = ("name", "inner_optimizer", "initial_scale", "dynamic_growth_steps")
        config = {name: getattr(self, name) for name in (*names, *self._lk_own_config)}
        return dict(serialize(config))


def unwrapped(optimizer: Any) -> Any:
    """The optimizer that takes the steps."""
    return optimizer.inner_optimizer if isinstance(optimizer, LossScaleOptimizer) else optimizer


def _is_inner_setting(wrapper: LossScaleOptimizer, name: str) -> bool:
    own = vars(wrapper)
    if name.startswith("_") or name in own or name == "built" or "inner_optimizer" not in own:
        return False
    return name in vars(own["inner_optimizer"])


def _over(gradient: Any, scale: Tensor) -> Any:
    if type(gradient) is RowGradient:
        return RowGradient(gradient.indices, gradient.values / scale, gradient.shape)
    return None if gradient is None else ops.divide(gradient, scale)


def _step_if_finite(
    wrapper: LossScaleOptimizer, gradients: list[Any], variables: Sequence[Variable]
) -> None:
    # A graph cannot branch, so the step is taken, and undone if it was not finite.
    inner, is_finite = wrapper.inner_optimizer, wrapper.check_finite(gradients)
    before = [(variable, variable.value) for variable in (*variables, *inner.variables)]
    inner.apply(gradients, variables)
    for variable, value in before:
        variable.assign(ops.where(is_finite, variable, value))
    count, scale = wrapper.step_counter + 1, wrapper.loss_scale
    is_due = count >= wrapper.dynamic_growth_steps
    larger = ops.where(is_due & (scale < _LARGEST_SCALE), 2 * scale, scale)
    wrapper.dynamic_scale.assign(
        ops.where(is_finite, larger, ops.where(scale >= 2, scale / 2, scale))
    )
    wrapper.step_counter.assign(ops.where(is_finite & ~is_due, count, 0))
