"""Batch normalization."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.core.variable import Variable
from layerkit.distribution.group import Group, active
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.masks import fitted, over_features
from layerkit.layers.base.weight_options import add_weight_from_options
from layerkit.layers.normalization.base import (
    BaseNormalization,
    add_gamma_and_beta,
    configure_normalization,
    fix_axes,
)
from layerkit.ops.nn.normalization import BATCH_NORM, BATCH_NORM_INFERENCE, BLEND_MOMENTS, vector_or

_NO_CLIPPING = {"rmin": 0.0, "rmax": math.inf, "dmax": math.inf}


class BatchNormalization(BaseNormalization):
    """gamma * (inputs - mean) / sqrt(variance + epsilon) + beta, for each channel.

    Training uses the batch's mean and biased variance, without its masked places, and keeps moving
    averages of them. Inference uses those averages, and so does a layer that is not trainable. A
    batch that is empty, or masked whole, leaves them as they are.

    Args:
        axis: The axis of channels.
        momentum: How much of a moving average each step keeps: `average = momentum * average + (1 -
            momentum) * value`.
        epsilon: What is added to the variance, to keep the division finite.
        center: Whether there is a learnt offset, beta.
        scale: Whether there is a learnt factor, gamma.
        beta_initializer: The initial values of beta.
        gamma_initializer: The initial values of gamma.
        moving_mean_initializer: The initial values of the moving mean.
        moving_variance_initializer: The initial values of the moving variance.
        beta_regularizer: A penalty on beta.
        gamma_regularizer: A penalty on gamma.
        beta_constraint: Applied to beta after each update.
        gamma_constraint: Applied to gamma after each update.
        renorm: Whether training corrects the batch's moments towards averages (Ioffe, 2017).
        renorm_clipping: Bounds on that correction, by the keys "rmin", "rmax" and "dmax".
        renorm_momentum: The momentum of those averages.
        synchronized: Whether the moments are over the batches of all data-parallel processes.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Call arguments:
        inputs: A tensor whose size along `axis` is fixed.
        training: Whether to use the batch's moments, and update the averages.
        mask: The places that count towards the moments; by default, the input's own mask.

    Output shape:
        The input's.

    Example:
        ```python
        import layerkit as keras

        x = keras.random.normal((64, 3), mean=5.0)
        y = keras.layers.BatchNormalization()(x, training=True)
        assert abs(float(keras.ops.mean(y))) < 1e-3
        ```
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: dict[str, float] | None = None,
        renorm_momentum: float = 0.99,
        synchronized: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs.pop("fused", None)  # Keras 2's hint about speed
        configure_normalization(self, locals())
        self.axis = as_int(
            axis[0] if isinstance(axis, list | tuple) and len(axis) == 1 else axis, "`axis`"
        )
        self.momentum = number_in(momentum, "momentum", 0, 1)
        self.renorm, self.synchronized = bool(renorm), bool(synchronized)
        self.renorm_clipping = _checked_clipping(renorm_clipping)
        self.renorm_momentum = number_in(renorm_momentum, "renorm_momentum", 0, 1)

    def build(self, input_shape: Any) -> None:
        shape = fix_axes(self, self.axis, input_shape)
        add_gamma_and_beta(self, shape, self.scale, self.center)

        def average(like: str, **more: Any) -> Variable:
            return add_weight_from_options(self, like, shape, trainable=False, **more)

        self.moving_mean, self.moving_variance = average("moving_mean"), average("moving_variance")
        if self.renorm:
            self.moving_stddev = average("moving_variance", name="moving_stddev")
            self.renorm_mean = average("moving_mean", name="renorm_mean")
            self.renorm_stddev = average("moving_variance", name="renorm_stddev")
            for deviation in (self.moving_stddev, self.renorm_stddev):
                deviation.assign(ops.sqrt(deviation))

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Tensor:
        x, (size,) = as_tensor(inputs, self._lk_layer.dtype), self.moving_mean._spec.shape
        moved = self.axis not in (-1, x._spec.ndim - 1)
        if moved:
            x = ops.moveaxis(x, self.axis, -1)
        gamma = vector_or(self.gamma, 1, size, self._lk_layer.dtype)
        beta = vector_or(self.beta, 0, size, self._lk_layer.dtype)
        if not (training and self._lk_trainable):
            moments = self.moving_mean._as_tensor(), self.moving_variance._as_tensor()
            y = apply(BATCH_NORM_INFERENCE, (x, gamma, beta, *moments), (self.epsilon,))
        elif mask is None and not self.renorm and _ranks(self) is None and 0 not in x._spec.shape:
            y, mean, variance = apply(BATCH_NORM, (x, gamma, beta), (self.epsilon,))
            _update(self, mean, variance)
        else:
            mean, variance, count = _moments(self, x, _kept_places(self, inputs, x, mask))
            if self.renorm:
                gamma, beta = _corrected(self, gamma, beta, mean, variance)
            y = apply(BATCH_NORM_INFERENCE, (x, gamma, beta, mean, variance), (self.epsilon,))
            _update(self, mean, variance, count)
        return ops.moveaxis(y, -1, self.axis) if moved else y


def _ranks(layer: BatchNormalization) -> Group | None:
    """The data-parallel processes, if the moments are over all their batches."""
    return active() if layer.synchronized else None


def _checked_clipping(given: dict[str, Any] | None) -> dict[str, float]:
    bounds = {key: bound for key, bound in dict(given or {}).items() if bound is not None}
    if bounds.keys() - _NO_CLIPPING.keys():
        raise ArgumentError(f"`renorm_clipping` takes 'rmin', 'rmax' and 'dmax', got {given}")
    bounds = {key: number_in(bound, key) for key, bound in bounds.items()}
    if bounds.get("rmin", 0) > bounds.get("rmax", math.inf):
        raise ArgumentError(f"in `renorm_clipping`, 'rmin' cannot be above 'rmax'; got {given}")
    return bounds


def _kept_places(layer: BatchNormalization, inputs: Any, x: Tensor, mask: Any) -> Tensor:
    """The mask with the rank of `x`, whose channels are last, and every size but theirs."""
    if mask is None:
        mask = True
    elif mask is getattr(inputs, "_keras_mask", None):  # of the leading axes, whichever they are
        mask = ops.moveaxis(over_features(mask, x.ndim), layer.axis, -1)
    mask = fitted(over_features(as_tensor(mask), x.ndim), x._spec.shape)
    return ops.broadcast_to(mask, (*x._spec.shape[:-1], mask._spec.shape[-1]))


def _moments(layer: BatchNormalization, x: Tensor, kept: Tensor) -> tuple[Tensor, ...]:
    """The mean and variance of each channel over the kept places, and how many those are."""
    axes, ranks = tuple(range(x.ndim - 1)), _ranks(layer)

    def total(values: Tensor) -> Tensor:
        own = ops.sum(values, axes)
        return own if ranks is None else ranks.sum(own, "a BatchNormalization's moments")

    count = total(ops.cast(kept, x.dtype))
    mean = ops.divide_no_nan(total(ops.where(kept, x, 0)), count)
    return mean, ops.divide_no_nan(total(ops.square(ops.where(kept, x - mean, 0))), count), count


def _corrected(
    layer: BatchNormalization, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    usual = ops.maximum(layer.renorm_stddev, math.sqrt(layer.epsilon))
    bounds = {**_NO_CLIPPING, **layer.renorm_clipping}
    r = ops.clip(ops.sqrt(variance + layer.epsilon) / usual, bounds["rmin"], bounds["rmax"])
    d = ops.clip((mean - layer.renorm_mean) / usual, -bounds["dmax"], bounds["dmax"])
    return gamma * ops.stop_gradient(r), beta + gamma * ops.stop_gradient(d)


def _update(
    layer: BatchNormalization, mean: Tensor, variance: Tensor, count: Tensor | None = None
) -> None:
    """Moves the averages, except where `count` says that the moments are of nothing."""
    if not layer.synchronized and (group := active()) is not None:
        group.note_statistics(layer)
    if count is None:
        averages = (layer.moving_mean, layer.moving_variance)
        apply(BLEND_MOMENTS, (*averages, mean, variance), (float(layer.momentum),))
        return
    has_data = count > 0

    def assign(average: Variable, value: Tensor) -> None:
        average.assign(ops.where(has_data, value, average))

    def blend(average: Variable, value: Tensor, momentum: float) -> None:
        assign(average, average * momentum + value * (1 - momentum))

    blend(layer.moving_mean, mean, layer.momentum)
    if not layer.renorm:
        blend(layer.moving_variance, variance, layer.momentum)
        return
    deviation = ops.sqrt(variance + layer.epsilon)
    blend(layer.renorm_mean, mean, layer.renorm_momentum)
    blend(layer.renorm_stddev, deviation, layer.renorm_momentum)
    blend(layer.moving_stddev, deviation, layer.momentum)
    assign(layer.moving_variance, ops.relu(ops.square(layer.moving_stddev) - layer.epsilon))
