"""The base of metrics."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.context import depends_on
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError, StateError, UnsupportedError
from layerkit.core.naming import snake_case, unique_name
from layerkit.core.serialization import Configurable, resolve
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Edges, Kind, Trackable, find_all, state_grew
from layerkit.core.tree import map_nest
from layerkit.core.validation import name_may_come_first
from layerkit.core.variable import Variable
from layerkit.distribution.group import current
from layerkit.losses.alignment import joint_mask, weights_for
from layerkit.losses.loss import optional_dtype

_COMBINE: dict[str, Callable[[list[Any]], Any]] = {
    "sum": lambda values: np.sum(values, axis=0),
    "mean": lambda values: np.mean(values, axis=0),
    "none": lambda values: values[0],
    "only_first_replica": lambda values: values[0],
}


def full_weights(values: Tensor, sample_weight: Any, mask: Any) -> Tensor | None:
    """One weight for each value, which is 0 where it is masked; or None if all are 1."""
    weights = None if mask is None and values._notes is None else joint_mask(values, mask)
    if sample_weight is not None:
        given = weights_for(values, sample_weight)
        weights = given if weights is None else weights * given
    return None if weights is None else ops.broadcast_to(weights, values._spec.shape)


class Metric(Trackable, Configurable):
    """A statistic that is gathered batch by batch.

    `update_state` adds a batch, `result` gives the value so far, and `reset_state` starts afresh.
    Calling a metric does the first two.

    A subclass makes variables with `add_weight`, and defines `result` and either `update` or
    `update_state`, which are one method. So are `reset` and `reset_state`.

    Args:
        dtype: The dtype of the result. The built-in metrics count in float64, and give that unless
            this says otherwise.
        name: Its key in the logs.

    Example:
        ```python
        import layerkit as keras

        class WorstError(keras.Metric):
            def __init__(self, name="worst_error"):
                super().__init__(name=name)
                self.worst = self.add_weight(name="worst")

            def update_state(self, y_true, y_pred, sample_weight=None):
                errors = keras.ops.abs(keras.ops.subtract(y_pred, y_true))
                self.worst.assign(keras.ops.maximum(self.worst, keras.ops.max(errors)))

            def result(self):
                return self.worst

        assert float(WorstError()([0.0, 1.0], [2.0, 1.0])) == 2.0
        ```
    """

    _lk_family = "metrics"
    _lk_untracked = frozenset({"_lk_made", "_lk_aggregations", "_lk_has_warned"})
    _lk_kind = Kind.METRIC
    _direction: str | None = None  # "up" or "down": which way is better
    _lk_has_warned = False  # about logits
    _lk_dtype: str | None = None
    _lk_made: tuple[Variable, ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "reset_states" in vars(cls) and not vars(cls).keys() & {"reset", "reset_state"}:
            cls.reset_state = _reset_by_older_name  # type: ignore[assignment]
        for ours, theirs in (("update", "update_state"), ("reset", "reset_state")):
            defined = [name for name in (ours, theirs) if name in vars(cls)]
            if len(defined) == 1:
                method = vars(cls)[defined[0]]
                method = _noticed(method) if ours == "update" else method
                setattr(cls, ours, method)
                setattr(cls, theirs, method)
        if "result" in vars(cls):
            cls.result = _pooled(cls.result)  # type: ignore[method-assign, assignment]

    def __init__(self, dtype: Any = None, name: str | None = None) -> None:
        self.name = name or unique_name(snake_case(type(self).__name__))
        self._lk_dtype = optional_dtype(dtype)
        self._lk_aggregations: dict[Variable, str] = {}

    @property
    def dtype(self) -> str:
        """The dtype that was given, or floatx."""
        return standardize_dtype(self._lk_dtype)

    def add_variable(
        self,
        shape: Sequence[int],
        initializer: Any,
        dtype: Any = None,
        aggregation: str = "sum",
        name: str | None = None,
    ) -> Variable:
        """Makes a variable, which `reset` zeroes.

        Args:
            shape: Its sizes.
            initializer: An initializer or its name, for the first value. None is zeros.
            dtype: By default, the metric's.
            aggregation: How the processes of a data-parallel job combine theirs: "sum", "mean", or
                "none" or "only_first_replica" for rank 0's.
            name: A name for display.
        """
        if "_lk_aggregations" not in vars(self):
            raise StateError(f"{type(self).__name__}.__init__ must first call super().__init__()")
        if aggregation not in _COMBINE:
            raise ArgumentError(f"aggregation must be one of {list(_COMBINE)}, got {aggregation!r}")
        if isinstance(shape, str):
            raise ArgumentError(f"the shape comes first: pass name={shape!r} by keyword")
        start = "zeros" if initializer is None else initializer
        if isinstance(start, str | dict):
            start = resolve(start, "initializers")
        variable = Variable(start, shape or (), dtype or self.dtype, trainable=False, name=name)
        variable.path = f"{self.name}/{variable.name}"
        self._lk_made += (variable,)
        self._lk_aggregations[variable] = aggregation
        return variable

    @name_may_come_first("shape")
    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = None,
        dtype: Any = None,
        name: str | None = None,
    ) -> Variable:
        """`add_variable`, by default for a scalar that starts at zero.

        Args:
            shape: Its sizes.
            initializer: An initializer or its name, for the first value. None is zeros.
            dtype: By default, the metric's.
            name: A name for display.
        """
        return self.add_variable(shape, initializer, dtype, name=name)

    def _lk_edges(self) -> Edges:
        return [*super()._lk_edges(), ("variables", self._lk_made)]

    @property
    def variables(self) -> list[Variable]:
        """The metric's variables, and then those of any metrics that it holds."""
        metrics = find_all(self, Metric, _is_part)
        # Not those within lists, which may be a model's weights that the metric only reads.
        own = [x for metric in metrics for x in (*metric._lk_made, *vars(metric).values())]
        return list(dict.fromkeys(x for x in own if isinstance(x, Variable)))

    def update(self, *args: Any, **kwargs: Any) -> Any:
        """Adds a batch."""
        raise UnsupportedError(f"{type(self).__name__} must define update or update_state")

    def result(self) -> Any:
        """The statistic of all that was added since the last reset."""
        raise UnsupportedError(f"{type(self).__name__} must define result")

    def reset(self) -> None:
        """Sets all the variables to zero."""
        for variable in self.variables:
            variable.assign(ops.zeros_like(variable))

    update_state, reset_state = update, reset

    def reset_states(self) -> None:
        """Keras 2's name for `reset_state`. A subclass may define it instead."""
        resets = (vars(cls).get("reset_state") for cls in type(self).__mro__)
        next(each for each in resets if each and each is not _reset_by_older_name)(self)

    def merge_state(self, metrics: Iterable["Metric"]) -> None:
        """Adds what other metrics of the same kind and settings have gathered.

        Args:
            metrics: A list of those metrics, which are not changed.
        """
        shapes = [variable.shape for variable in self.variables]
        for other in (others := list(metrics)):
            if type(other) is not type(self) or [v.shape for v in other.variables] != shapes:
                raise ArgumentError(f"cannot merge {other!r} into {self!r}, whose settings differ")
        self._lk_set_totals(self._lk_merged([each._lk_totals() for each in (self, *others)]))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Adds a batch, and gives the result so far."""
        self.update_state(*args, **kwargs)
        return self.result()

    def stateless_update_state(
        self, metric_variables: Sequence[Any], *args: Any, **kwargs: Any
    ) -> list[Tensor]:
        """The values that a batch would lead to from given ones. The metric stays as it is.

        Args:
            metric_variables: A value for each of `variables`.
            *args: `update_state`'s arguments.
            **kwargs: The same by name.
        """
        with _starting_from(self, metric_variables):
            self.update_state(*args, **kwargs)
            return [variable.value for variable in self.variables]

    def stateless_result(self, metric_variables: Sequence[Any]) -> Any:
        """What `result` would give if the variables had other values.

        Args:
            metric_variables: A value for each of `variables`.
        """
        with _starting_from(self, metric_variables):
            return map_nest(as_tensor, self.result())

    def stateless_reset_state(self) -> list[Tensor]:
        """The values that `reset_state` would give the variables, which stay as they are."""
        with _starting_from(self, self.variables):
            self.reset_state()
            return [variable.value for variable in self.variables]

    def _lk_is_all_in_variables(self) -> bool:
        return True

    def _lk_by_key(self) -> Mapping[str, "Metric"]:
        """The metrics that this one reports, by their keys in the logs."""
        return {self.name: self}

    def _lk_wants_probabilities(self) -> bool:
        """Whether its settings make sense only for probabilities, and not for logits."""
        return False

    def _lk_finish(self, value: Any) -> Tensor:
        return as_tensor(value, self._lk_dtype)

    def _lk_totals(self) -> list[NDArray[Any]]:
        """What this process has gathered."""
        return [variable.numpy() for variable in self.variables]

    def _lk_merged(self, states: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """The state that one process would have, had it seen the data of all."""
        ways = [self._lk_aggregations.get(variable, "sum") for variable in self.variables]
        return [_COMBINE[way](list(values)) for way, values in zip(ways, zip(*states))]

    def _lk_set_totals(self, state: Sequence[NDArray[Any]]) -> None:
        for variable, value in zip(self.variables, state):
            variable.assign(value)

    def _lk_common_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self._lk_dtype}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={vars(self).get('name')}>"


def _reset_by_older_name(metric: Metric) -> None:
    metric.reset_states()


def _starting_from(
    metric: Metric, values: Sequence[Any]
) -> contextlib.AbstractContextManager[None]:
    from layerkit.graph.stateless import standing_in

    for part in find_all(metric, Metric, _is_part):
        if not part._lk_is_all_in_variables():
            raise UnsupportedError(
                f"{part.name} keeps every score, and so cannot be stateless: give it thresholds"
            )
    return standing_in(metric_variables=(metric.variables, values))


def add_accumulator(metric: Metric, name: str, *shape: int) -> Variable:
    variable = metric.add_weight(shape, dtype="float64", name=name)
    setattr(metric, name, variable)
    return variable


@contextlib.contextmanager
def totals_kept(metrics: Callable[[], Sequence[Metric]]) -> Iterator[None]:
    """Undoes what the block adds to these metrics, of which it may also make some."""
    before = {id(each): each._lk_totals() for each in metrics()}
    try:
        yield
    finally:
        for metric in metrics():
            metric.reset_state()
            metric._lk_set_totals(before.get(id(metric), ()))


def metrics_by_key(metrics: Iterable[Metric]) -> dict[str, Metric]:
    return {key: part for metric in metrics for key, part in metric._lk_by_key().items()}


def _is_part(node: Any) -> bool:
    """A metric may hold a model, whose variables are not its own to reset."""
    return isinstance(node, Metric) or not isinstance(node, Trackable)


def _noticed(method: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a graph that calls the method record again when the metric's attributes change."""

    @functools.wraps(method)
    def wrapper(self: Metric, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        depends_on(self)
        if current.group is not None:
            current.group.note_update(self)
        return result

    return wrapper


def _pooled(result: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Makes a result that of all the processes in a data-parallel job."""

    @functools.wraps(result)
    def wrapper(self: Metric) -> Any:
        return result(self) if current.group is None else current.group.result_of(self, result)

    return wrapper


class PerColumn(Metric):
    """A metric with accumulators for each class or output, whose number the first batch gives."""

    _lk_untracked = frozenset({"_lk_columns"})
    _lk_per_column: tuple[str, ...] = ()
    _lk_columns = 0

    def _lk_table_shape(self) -> tuple[int, ...]:
        return (self._lk_columns,)

    def merge_state(self, metrics: Iterable[Metric]) -> None:
        """Adds what other metrics of the same kind and settings have gathered."""
        fed = [each for each in metrics if not isinstance(each, PerColumn) or each._lk_columns]
        if fed and isinstance(fed[0], PerColumn):
            build_columns(self, fed[0]._lk_columns)
        super().merge_state(fed)

    def _lk_add_tables(self) -> None:
        for name in self._lk_per_column:
            add_accumulator(self, name, *self._lk_table_shape())

    def get_checkpoint_state(self) -> Any:
        """The number of columns, so that a restore can make the accumulators."""
        return self._lk_columns or None

    def set_checkpoint_state(self, state: Any) -> None:
        """Makes the accumulators, if this metric has seen no batch yet."""
        if state and not self._lk_columns:
            build_columns(self, state)


def build_columns(metric: PerColumn, columns: Any) -> int:
    if not metric._lk_columns and columns:
        metric._lk_columns = columns
        metric._lk_add_tables()
        state_grew(metric)
    if not columns or columns != metric._lk_columns:
        raise ShapeError(
            f"{metric.name} expects {metric._lk_columns or 'some'} columns of outputs, "
            f"got {columns}"
        )
    return metric._lk_columns
