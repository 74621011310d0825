"""Batch normalization."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int
from layerkit.core.variable import Variable
from layerkit.distribution.group import Group, active
from layerkit.layers.arguments import number_in
from layerkit.layers.normalization.base import _Normalization, fix_axes
from layerkit.layers.weight_options import add_weight_from_options
from layerkit.ops.nn.normalization import BATCH_NORM, BATCH_NORM_INFERENCE, BLEND_MOMENTS, vector_or

__all__ = ["BatchNormalization"]


class BatchNormalization(_Normalization):
    """gamma * (inputs - mean) / sqrt(variance + epsilon) + beta, for each channel.

    Training uses the batch's mean and biased variance, without its masked places, and keeps moving
    averages of them. Inference uses those averages, and so does a layer that is not trainable.

    Args:
        axis: The axis of channels.
        momentum: How much of a moving average each step keeps.
        center, scale: Whether there is a beta, and a gamma.
        renorm: Whether training corrects the batch's moments towards averages (Ioffe, 2017).
        renorm_clipping: Bounds on that correction, by the keys "rmin", "rmax" and "dmax".
        renorm_momentum: The momentum of those averages.
        synchronized: Whether the moments are over the batches of all data-parallel processes.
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
        self._configure(locals())
        self.axis = as_int(
            axis[0] if isinstance(axis, list | tuple) and len(axis) == 1 else axis, "`axis`"
        )
        self.momentum = number_in(momentum, "momentum", 0, 1)
        self.renorm, self.synchronized = bool(renorm), bool(synchronized)
        self.renorm_clipping = dict(renorm_clipping or {})
        self.renorm_momentum = number_in(renorm_momentum, "renorm_momentum", 0, 1)
        if self.renorm_clipping.keys() - {"rmin", "rmax", "dmax"}:
            raise ArgumentError(
                f"`renorm_clipping` takes 'rmin', 'rmax' and 'dmax', got {renorm_clipping}"
            )

    def build(self, input_shape: Any) -> None:
        shape = fix_axes(self, self.axis, input_shape)
        self._add_gamma_and_beta(shape, self.scale, self.center)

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
        x, (size,) = as_tensor(inputs, self._dtype), self.moving_mean._spec.shape
        moved = self.axis not in (-1, x._spec.ndim - 1)
        if moved:
            x = ops.moveaxis(x, self.axis, -1)
        gamma = vector_or(self.gamma, 1, size, self._dtype)
        beta = vector_or(self.beta, 0, size, self._dtype)
        if not (training and self._trainable):
            moments = self.moving_mean._as_tensor(), self.moving_variance._as_tensor()
            y = apply(BATCH_NORM_INFERENCE, (x, gamma, beta, *moments), (self.epsilon,))
        elif mask is None and not self.renorm and self._ranks() is None:
            y, mean, variance = apply(BATCH_NORM, (x, gamma, beta), (self.epsilon,))
            self._update(mean, variance)
        else:
            mean, variance = self._moments(x, mask)
            if self.renorm:
                gamma, beta = self._corrected(gamma, beta, mean, variance)
            y = apply(BATCH_NORM_INFERENCE, (x, gamma, beta, mean, variance), (self.epsilon,))
            self._update(mean, variance)
        return ops.moveaxis(y, -1, self.axis) if moved else y

    def _ranks(self) -> Group | None:
        """The data-parallel processes, if the moments are over all their batches."""
        return active() if self.synchronized else None

    def _moments(self, x: Tensor, mask: Any) -> tuple[Tensor, Tensor]:
        """The mean and variance of each channel, over the places that the mask keeps."""
        places, axes = x._spec.shape[:-1], tuple(range(x.ndim - 1))
        kept = ops.cast(True if mask is None else mask, x.dtype)
        if not shapes_agree(kept._spec.shape, places[: kept.ndim]):
            raise ShapeError(f"a mask of shape {kept.shape} does not fit inputs of shape {x.shape}")
        ranks = self._ranks()

        def total(own: Tensor) -> Tensor:
            return own if ranks is None else ranks.sum(own, "a BatchNormalization's moments")

        count = total(ops.sum(kept) * math.prod(places[kept.ndim :]))
        kept = ops.reshape(kept, kept._spec.shape + (1,) * (x.ndim - kept.ndim))
        mean = ops.divide_no_nan(total(ops.sum(x * kept, axes)), count)
        return mean, ops.divide_no_nan(total(ops.sum(ops.square(x - mean) * kept, axes)), count)

    def _corrected(
        self, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor
    ) -> tuple[Tensor, Tensor]:
        usual = ops.maximum(self.renorm_stddev, math.sqrt(self.epsilon))
        bounds = {"rmin": 0.0, "rmax": math.inf, "dmax": math.inf, **self.renorm_clipping}
        r = ops.clip(ops.sqrt(variance + self.epsilon) / usual, bounds["rmin"], bounds["rmax"])
        d = ops.clip((mean - self.renorm_mean) / usual, -bounds["dmax"], bounds["dmax"])
        return gamma * ops.stop_gradient(r), beta + gamma * ops.stop_gradient(d)

    def _update(self, mean: Tensor, variance: Tensor) -> None:
        if not self.synchronized and (group := active()) is not None:
            group.note_statistics(self)
        if not self.renorm:
            averages = (self.moving_mean, self.moving_variance)
            apply(BLEND_MOMENTS, (*averages, mean, variance), (float(self.momentum),))
            return
        _blend(self.moving_mean, mean, self.momentum)
        deviation = ops.sqrt(variance + self.epsilon)
        _blend(self.renorm_mean, mean, self.renorm_momentum)
        _blend(self.renorm_stddev, deviation, self.renorm_momentum)
        _blend(self.moving_stddev, deviation, self.momentum)
        self.moving_variance.assign(ops.relu(ops.square(self.moving_stddev) - self.epsilon))


def _blend(average: Variable, value: Tensor, momentum: float) -> None:
    average.assign(average * momentum + value * (1 - momentum))
