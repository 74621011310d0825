"""The means of the hinge losses."""

from layerkit.losses.hinge_losses import categorical_hinge, hinge, squared_hinge
from layerkit.metrics.reduction import MeanLoss


class Hinge(MeanLoss):
    """The mean of `losses.hinge`."""

    fn = staticmethod(hinge)


class SquaredHinge(MeanLoss):
    """The mean of `losses.squared_hinge`."""

    fn = staticmethod(squared_hinge)


class CategoricalHinge(MeanLoss):
    """The mean of `losses.categorical_hinge`."""

    fn = staticmethod(categorical_hinge)
