"""The base of losses: weights, masks and reductions."""

from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core import dtype_policy
from layerkit.core.context import depends_on
from layerkit.core.conversion import as_float, as_tensor, is_array_like
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.functions import published_name
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.serialization import Configurable, deserialize, serialize
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tracebacks import shorten_traceback
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.tree import flatten, pack_like
from layerkit.core.validation import one_of
from layerkit.distribution.group import active
from layerkit.losses.alignment import (
    is_per_sample,
    is_pointwise,
    joint_mask,
    keep_weighted_axes,
    mask_of,
    match_ranks,
    weights_for,
    without_unused,
)
from layerkit.losses.logits import current
from layerkit.ops.numpy.slopes import weigh

MEAN = "sum_over_batch_size"

_REDUCTIONS = (MEAN, "mean", "mean_with_sample_weight", "sum", "none", None)


class Reduction:
    """Keras 2's names for the values of a loss's `reduction`."""

    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = MEAN

    @classmethod
    def all(cls) -> tuple[str, ...]:
        """The four values."""
        return cls.AUTO, cls.NONE, cls.SUM, cls.SUM_OVER_BATCH_SIZE

    @classmethod
    def validate(cls, key: str) -> None:
        """Raises unless a value is one of the four.

        Args:
            key: The value.
        """
        one_of("reduction", key, cls.all())


def optional_dtype(dtype: Any) -> str | None:
    if isinstance(dtype, dict):  # a policy, as Keras writes it
        dtype = dtype.get("config", {}).get("name")
    return None if dtype is None else dtype_policy.get(dtype)._lk_dtype()


def as_floats(value: Any, dtype: str | None) -> Any:
    """A tensor of floats, or a dict or list of them. A list of numbers is one tensor."""
    if type(value) is not Tensor and isinstance(value, dict | list | tuple):
        leaves = flatten(value)
        if isinstance(value, dict) or any(isinstance(leaf, TensorLike) for leaf in leaves):
            return pack_like(value, [as_floats(leaf, dtype) for leaf in leaves])
    if value is None:
        return None
    return as_float(value) if dtype is None else as_tensor(value, dtype)


def call_with_matched_ranks(
    function: Callable[..., Any], y_true: Any, y_pred: Any, options: Any
) -> Any:
    """Calls a user's loss or metric function, with (N,) and (N, 1) made alike."""
    if isinstance(y_true, Tensor) and isinstance(y_pred, Tensor):
        y_true, y_pred = match_ranks(y_true, y_pred)
    return function(y_true, y_pred, **options)


def function_name(function: Any) -> str:
    function = getattr(function, "func", function)  # a functools.partial
    name = getattr(function, "__name__", None) or getattr(function, "name", None)
    return str(name or snake_case(type(function).__name__)).strip("<>")


class Loss(Trackable, Configurable):
    """The base of losses. Subclasses define `call(y_true, y_pred)`, a value for each sample.

    Calling a loss weighs those values, leaves out the steps that `y_pred`'s mask hides, and reduces
    the rest to a scalar.

    Args:
        name: The loss's name; by default, made from that of the class.
        reduction: "sum_over_batch_size" or "mean" divides the weighted sum by the number of values
            that are not masked, and "mean_with_sample_weight" by the sum of their weights. "sum"
            does not divide, and "none" or None gives the weighted values.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.

    Call arguments:
        y_true: Targets, of shape `(batch, ...)`.
        y_pred: Predictions, of shape `(batch, ...)`.
        sample_weight: A weight for each sample, or for each of its steps.

    Example:
        ```python
        import layerkit as keras

        class Quartic(keras.Loss):
            def call(self, y_true, y_pred):
                return keras.ops.mean((y_pred - y_true) ** 4, axis=-1)

        assert float(Quartic()([[0.0], [1.0]], [[2.0], [1.0]])) == 8.0
        ```
    """

    _lk_family = "losses"
    _lk_untracked = frozenset({"_lk_has_warned"})
    _lk_has_warned = False
    _lk_kind = Kind.LOSS
    _lk_dtype: str | None = None
    reduction: str | None = MEAN

    def __init__(
        self, name: str | None = None, reduction: str | None = MEAN, dtype: Any = None
    ) -> None:
        if is_array_like(reduction) or is_array_like(name):
            raise ArgumentError(
                f"{type(self).__name__} takes its options first, but got an array. Make the loss "
                f"and then call it: {type(self).__name__}()(y_true, y_pred)."
            )
        if reduction == Reduction.AUTO:
            reduction = MEAN
        if reduction not in _REDUCTIONS:
            raise ArgumentError(f"reduction must be one of {_REDUCTIONS}, got {reduction!r}")
        self.name = name or unique_name(snake_case(type(self).__name__))
        self.reduction = reduction
        self._lk_dtype = optional_dtype(dtype)

    @property
    def dtype(self) -> str:
        """The dtype that was given, or floatx."""
        return standardize_dtype(self._lk_dtype)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        """The loss of each sample, before weights and the reduction.

        Args:
            y_true: Targets, cast to the predictions' dtype.
            y_pred: Predictions.

        Returns:
            A tensor of shape `(batch,)`, or `(batch, steps)` for sequences.
        """
        raise UnsupportedError(f"{type(self).__name__} must define call(self, y_true, y_pred)")

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        """The weighted and reduced loss. Steps that `y_pred`'s mask leaves out do not count."""
        depends_on(self)
        mask = mask_of(y_pred)
        if type(y_pred) is not Tensor or self._lk_dtype or not y_pred._spec.is_float:
            y_pred = as_floats(y_pred, self._lk_dtype)
        y_true, y_pred = self._lk_prepare(y_true, y_pred, sample_weight, mask)
        outer = current.owner
        current.owner = outer or self
        try:
            values = as_float(self.call(y_true, y_pred))
        except Exception as error:
            shorten_traceback(error)
            raise
        finally:
            current.owner = outer
        if sample_weight is None and mask is None and values._notes is None:
            if self.reduction == MEAN and values._spec.size != 0:
                return ops.mean(values)
        return _reduce(self, values, sample_weight, joint_mask(values, mask))

    def _lk_prepare(self, y_true: Any, y_pred: Any, *weights: Any) -> tuple[Any, Any]:
        return as_floats(y_true, getattr(y_pred, "dtype", self._lk_dtype)), y_pred

    def _lk_common_config(self) -> dict[str, Any]:
        config = {"name": self.name, "reduction": self.reduction}
        return config if self._lk_dtype is None else {**config, "dtype": self._lk_dtype}

    def _lk_config_value(self, name: str) -> Any:
        return self._lk_dtype if name == "dtype" else super()._lk_config_value(name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}>"


def _reduce(loss: Loss, values: Tensor, sample_weight: Any, mask: Tensor | None) -> Tensor:
    if sample_weight is not None and not values._spec.shape and ops.size(sample_weight) != 1:
        raise ShapeError(
            f"the loss {loss.name!r} gives one number for the whole batch, so sample_weight and "
            "class_weight cannot weigh its rows. Have it give one for each row: take the mean "
            "over axis=-1 alone."
        )
    weights = mask
    if sample_weight is not None:
        weights = weights_for(values, sample_weight)
        weights = weights if mask is None else weights * mask
    weighted = values if weights is None else weigh(values, weights)
    if loss.reduction in ("none", None):
        return weighted
    group = active()
    if group is not None and not group.has_share():
        group = None
    if loss.reduction == "sum":
        total = ops.sum(weighted)
        return (
            total if group is None else ops.divide_no_nan(total, group.divisor(None, total.dtype))
        )
    counted = weights if loss.reduction == "mean_with_sample_weight" else mask
    if counted is None:
        return ops.sum(weighted) if values._spec.size == 0 else ops.mean(weighted)
    count = ops.sum(ops.broadcast_to(counted, ops.shape(values)))
    return ops.divide_no_nan(
        ops.sum(weighted), count if group is None else group.divisor(count, count.dtype)
    )


class FunctionLoss(Loss):
    """A function as a loss. Each of its options is an attribute, which may be changed."""

    fn: Any
    _lk_options: tuple[str, ...] = ()

    def _lk_prepare(self, y_true: Any, y_pred: Any, *weights: Any) -> tuple[Any, Any]:
        if weights[0] is None and weights[1] is None:
            return y_true, y_pred
        if is_pointwise(self.fn):
            y_true, y_pred = keep_weighted_axes(y_true, y_pred, *weights)
        if is_per_sample(self.fn, option_of(self, "axis", -1)):
            # An ignored label lowers the count of values, even where its weight is 0.
            ignores = option_of(self, "ignore_class") is not None
            y_true = without_unused(y_true, *weights[ignores:])
        return y_true, y_pred

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.fn(y_true, y_pred, **{name: getattr(self, name) for name in self._lk_options})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Keras may also write the function, which the class already knows."""
        return super().from_config({key: config[key] for key in config if key != "fn"})


def option_of(owner: Any, name: str, default: Any = None) -> Any:
    """An option of a loss or a metric, which a wrapper or a partial keeps for its function."""
    bound = getattr(getattr(owner, "fn", owner), "keywords", {}) | getattr(owner, "_fn_kwargs", {})
    return bound[name] if name in bound else getattr(owner, name, default)


def configure_loss(
    loss: FunctionLoss, reduction: str | None, name: str | None, dtype: Any, **options: Any
) -> None:
    Loss.__init__(loss, name, reduction, dtype)
    loss._lk_options = tuple(options)
    for option, value in options.items():
        setattr(loss, option, value)


class LossFunctionWrapper(FunctionLoss):
    """The loss `fn(y_true, y_pred, **kwargs)`, with weights, masks and a reduction.

    Args:
        fn: A function that gives a value for each sample.
        reduction: "sum_over_batch_size" or "mean" averages the weighted values,
            "mean_with_sample_weight" divides their sum by that of the weights, "sum" adds them, and
            None keeps them.
        name: The loss's name; by default, the function's.
        dtype: The dtype of the arithmetic; by default, that of `y_pred`.
        **kwargs: Passed to `fn` on each call.
    """

    def __init__(
        self,
        fn: Callable[..., Any],
        reduction: str | None = MEAN,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        if not callable(fn):
            raise ArgumentError(f"expected a function of (y_true, y_pred), got {fn!r:.80}")
        super().__init__(name or function_name(fn), reduction, dtype)
        self.fn, self._fn_kwargs = fn, kwargs

    def _lk_prepare(self, y_true: Any, y_pred: Any, *weights: Any) -> tuple[Any, Any]:
        owner = FunctionLoss if published_name(self.fn) else Loss
        return owner._lk_prepare(self, y_true, y_pred, *weights)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        if published_name(self.fn):  # one of ours, which lines up its own arguments
            return self.fn(y_true, y_pred, **self._fn_kwargs)
        return call_with_matched_ranks(self.fn, y_true, y_pred, self._fn_kwargs)

    def _lk_common_config(self) -> dict[str, Any]:
        return {**super()._lk_common_config(), **serialize(self._fn_kwargs)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**deserialize(config, "losses"))


class PlainLoss(FunctionLoss):
    """One with no options. Its name is by default its function's."""

    def __init__(
        self, reduction: str | None = MEAN, name: str | None = None, dtype: Any = None
    ) -> None:
        configure_loss(self, reduction, self.fn.__name__ if name is None else name, dtype)
