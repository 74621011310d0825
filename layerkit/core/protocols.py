"""Layers, optimizers and metrics, as the packages that come before theirs see them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeGuard

from numpy.typing import NDArray

from layerkit.core.lora import Lora
from layerkit.core.trackable import LAYER_KINDS, MODEL_KINDS, Kind, kind_of
from layerkit.core.variable import Variable

_AUXILIARY = (Kind.AUXILIARY, Kind.LOSS, Kind.METRIC, Kind.OPTIMIZER, Kind.SEED_GENERATOR)


class LayerRecord(Protocol):
    added_weights: tuple[Variable, ...]


class LayerLike(Protocol):
    name: str
    built: bool
    _lk_trainable: bool
    _lk_loss_functions: tuple[Callable[[], Any] | None, ...]

    @property
    def _lk_layer(self) -> LayerRecord: ...

    def _lk_expect_loss_functions(self, count: int) -> None: ...

    @property
    def _lk_lora(self) -> Lora | None: ...

    @property
    def trainable(self) -> bool: ...

    @property
    def non_trainable_weights(self) -> list[Variable]: ...

    @property
    def metrics(self) -> list[Any]: ...

    def save_own_variables(self, store: dict[str, Any]) -> None: ...

    def load_own_variables(self, store: dict[str, Any]) -> None: ...

    def save_assets(self, dir_path: str) -> None: ...

    def load_assets(self, dir_path: str) -> None: ...


class OptimizerRecord(Protocol):
    first_learning_rate: float | None

    @property
    def slots(self) -> Mapping[Variable, Mapping[str, Variable]]: ...


class OptimizerLike(Protocol):
    @property
    def _lk_optimizer(self) -> OptimizerRecord: ...

    @property
    def variables(self) -> list[Variable]: ...

    def get_config(self) -> dict[str, Any]: ...


class MetricLike(Protocol):
    name: str

    @property
    def variables(self) -> list[Variable]: ...

    def reset_state(self) -> None: ...

    def _lk_totals(self) -> list[NDArray[Any]]: ...

    def _lk_set_totals(self, totals: Sequence[NDArray[Any]], /) -> None: ...

    def _lk_merged(self, totals: Sequence[Sequence[NDArray[Any]]], /) -> list[NDArray[Any]]: ...


def is_layer(node: object) -> TypeGuard[LayerLike]:
    return kind_of(node) in LAYER_KINDS


def is_model(node: object) -> TypeGuard[LayerLike]:
    return kind_of(node) in MODEL_KINDS


def is_optimizer(node: object) -> TypeGuard[OptimizerLike]:
    return kind_of(node) is Kind.OPTIMIZER


def is_metric(node: object) -> TypeGuard[MetricLike]:
    return kind_of(node) is Kind.METRIC


def is_auxiliary(node: object) -> bool:
    """Whether its variables are not weights, so that a layer that holds it can do without them."""
    return kind_of(node) in _AUXILIARY
