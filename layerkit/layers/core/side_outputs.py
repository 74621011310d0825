"""The layers behind `model.add_loss` and `model.add_metric` of a symbolic tensor."""

from typing import Any

from layerkit import ops
from layerkit.layers.base.layer import Layer


class SideOutput(Layer):
    """A layer that a Functional model calls although no output depends on it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"autocast": False, **kwargs})


class AddLoss(SideOutput):
    """Adds its input's mean to the loss. `unconditional`, from Keras 2's files, is a label."""

    def __init__(self, unconditional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.unconditional = unconditional

    def call(self, inputs: Any) -> Any:
        self.add_loss(ops.mean(inputs))
        return inputs


class AddMetric(SideOutput):
    """Reports the mean of its input as `metric_name`. `aggregation` is as in `add_metric`."""

    def __init__(self, aggregation: Any = None, metric_name: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.aggregation, self.metric_name = aggregation, metric_name

    def call(self, inputs: Any) -> Any:
        self.add_metric(inputs, self.metric_name, self.aggregation)
        return inputs
