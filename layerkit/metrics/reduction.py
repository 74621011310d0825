"""Sums and means, of values or of a function of targets and outputs."""

import math
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError
from layerkit.core.functions import published_name
from layerkit.core.pickling import is_built_in
from layerkit.core.serialization import deserialize, serialize
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.distribution.group import active
from layerkit.losses.alignment import (
    is_per_sample,
    is_pointwise,
    keep_weighted_axes,
    mask_of,
    without_unused,
)
from layerkit.losses.logits import current
from layerkit.losses.loss import as_floats, call_with_matched_ranks, function_name, option_of
from layerkit.metrics.kernels import ACCUMULATE
from layerkit.metrics.metric import Metric, add_accumulator, full_weights


def _values(values: Any) -> Tensor:
    """Floats. Whole numbers and Python's floats become float64, which holds them exactly."""
    if isinstance(values, Tensor) and values._spec.is_float:
        return values
    return as_tensor(
        values, "float32" if getattr(values, "dtype", None) == "float32" else "float64"
    )


class Sum(Metric):
    """The weighted sum of the values.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        values: A number, or a tensor of shape `(batch, ...)`.
        sample_weight: Weights, which line up with the values from the first axis.
    """

    total: Variable

    def __init__(self, name: str | None = "sum", dtype: Any = None) -> None:
        super().__init__(dtype, name)
        add_accumulator(self, "total")

    def update(self, values: Any, sample_weight: Any = None) -> None:
        """Adds values. Weights line up with them from the first axis."""
        weights = full_weights(values := _values(values), sample_weight, None)
        batch = (values,) if weights is None else (values, weights)
        apply(ACCUMULATE, (self.total, *batch), (False, 1.0))

    def result(self) -> Tensor:
        """The sum so far."""
        return self._lk_finish(self.total)


class Mean(Metric):
    """The weighted mean over samples. A sample that has many values counts once.

    Args:
        name: Its key in the logs.
        dtype: The result's dtype. It counts in float64 whatever this is.

    Call arguments:
        values: A number, or a tensor of shape `(batch, ...)`.
        sample_weight: Weights, which line up with the values from the first axis.
    """

    total: Variable
    count: Variable

    def __init__(self, name: str | None = "mean", dtype: Any = None) -> None:
        super().__init__(dtype, name)
        add_accumulator(self, "total")
        add_accumulator(self, "count")

    def update(self, values: Any, sample_weight: Any = None) -> None:
        """Adds values. Weights line up with them from the first axis."""
        _add(self, _values(values), sample_weight, None)

    def result(self) -> Tensor:
        """The mean so far, or 0 if there is nothing yet."""
        return self._lk_finish(ops.divide_no_nan(self.total, self.count))


def _add(metric: Mean, values: Tensor, sample_weight: Any, mask: Any) -> None:
    if sample_weight is None and not values._spec.ndim and (group := active()) is not None:
        values, sample_weight = group.weighted(values)
    shape, scale = values._spec.shape, 1.0
    if sample_weight is None or (type(sample_weight) is not int and ops.ndim(sample_weight)):
        shape = shape[1:]  # or else the whole batch counts as one sample
    elif type(sample_weight) is int:
        scale, sample_weight = sample_weight, None
    weights = full_weights(values, sample_weight, mask)
    batch = (values,) if weights is None else (values, weights)
    share = math.prod(shape)
    apply(
        ACCUMULATE,
        (metric.total, metric.count, *batch),
        (True, scale / (share if type(share) is int and share else 1)),
    )


class FunctionMean(Mean):
    """The mean of a function of targets and outputs. Each of its options is an attribute."""

    fn: Any
    _lk_options: tuple[str, ...] = ()
    _lk_has_warned = True  # about logits: the loss does that

    def _lk_wants_probabilities(self) -> bool:
        name = function_name(self.fn) if is_built_in(self.fn) else ""
        if name == "binary_accuracy":
            return bool(0 < option_of(self, "threshold", 0.5) < 1)
        return name.endswith(("entropy", "divergence")) and not option_of(self, "from_logits")

    def _lk_measure(self, y_true: Any, y_pred: Any) -> Any:
        return self.fn(
            y_true, y_pred, **{option: getattr(self, option) for option in self._lk_options}
        )

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:  # type: ignore[override]
        """Adds a batch. Steps that `y_pred`'s mask leaves out do not count."""
        mask = mask_of(y_pred)
        if mask is not None or sample_weight is not None:
            if is_pointwise(self.fn):
                y_true, y_pred = keep_weighted_axes(y_true, y_pred, sample_weight, mask)
            if is_per_sample(self.fn, option_of(self, "axis", -1)):
                y_true = without_unused(y_true, sample_weight, mask)
        outer, current.owner = current.owner, self
        try:
            values = as_float(self._lk_measure(y_true, y_pred))
        finally:
            current.owner = outer
        _add(self, values, sample_weight, mask)


def configure_mean(metric: FunctionMean, name: str | None, dtype: Any, **options: Any) -> None:
    Mean.__init__(metric, name, dtype)
    metric._lk_options = tuple(options)
    for option in options:
        setattr(metric, option, options[option])


class MeanMetricWrapper(FunctionMean):
    """The weighted mean of `fn(y_true, y_pred, **kwargs)`.

    Args:
        fn: A function that gives a value for each sample.
        name: Its key in the logs; by default, the function's name.
        dtype: The result's dtype. It counts in float64 whatever this is.
        **kwargs: Passed to `fn` on each call.
    """

    def __init__(
        self, fn: Callable[..., Any], name: str | None = None, dtype: Any = None, **kwargs: Any
    ) -> None:
        if not callable(fn):
            raise ArgumentError(f"expected a function of (y_true, y_pred), got {fn!r:.80}")
        super().__init__(name or function_name(fn), dtype)
        self.fn, self._fn_kwargs = fn, kwargs
        family = published_name(fn) or str(getattr(fn, "_lk_family", ""))
        if family.startswith(("losses", "metrics")) and self._direction is None:
            self._direction = "down" if family.startswith("losses") else "up"

    def _lk_measure(self, y_true: Any, y_pred: Any) -> Any:
        if published_name(self.fn):  # one of ours, which lines up its own arguments
            return self.fn(y_true, y_pred, **self._fn_kwargs)
        y_pred = as_floats(y_pred, None)
        y_true = as_floats(y_true, getattr(y_pred, "dtype", None))
        return call_with_matched_ranks(self.fn, y_true, y_pred, self._fn_kwargs)

    def _lk_common_config(self) -> dict[str, Any]:
        return {**super()._lk_common_config(), **serialize(self._fn_kwargs)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Makes the metric from what `get_config` gave."""
        return cls(**deserialize(config, "metrics"))


class MeanLoss(FunctionMean):
    """Its name is by default its function's."""

    _direction = "down"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        configure_mean(self, name or self.fn.__name__, dtype)
