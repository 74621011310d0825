"""The layers that stand in a model for `model.add_loss` and `model.add_metric`."""

from typing import Any

from layerkit import ops
from layerkit.layers.base.layer import Layer, check_added_metric


class AddLoss(Layer):
    """Adds the mean of its input to the loss, and gives the input."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        self.add_loss(ops.mean(inputs))
        return inputs


class AddMetric(Layer):
    """Reports the mean of its input, and gives the input.

    Args:
        aggregation: None or "mean", which are the same.
        metric_name: The metric's name in the logs.
    """

    def __init__(
        self, aggregation: str | None = None, metric_name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_added_metric(metric_name, aggregation)
        self.aggregation, self.metric_name, self.supports_masking = aggregation, metric_name, True

    def call(self, inputs: Any) -> Any:
        self.add_metric(inputs, self.metric_name)
        return inputs
