"""What the rest of layerkit asks of a data-parallel job.

Each rank computes on its share of a batch as if that were all of it. The mean of the ranks'
results, weighted by their rows, is then one process's result for the whole batch.
"""

import contextlib
import itertools
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from layerkit import ops
from layerkit.core.context import context, depends_on, isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.custom_gradient import attach_gradient
from layerkit.core.errors import ArgumentError, warn
from layerkit.core.protocols import LayerLike, MetricLike, OptimizerLike
from layerkit.core.tape import GradientTape, is_taping
from layerkit.core.tensor import Tensor, allocate, array_over
from layerkit.core.trackable import Trackable
from layerkit.core.variable import Variable
from layerkit.distribution.ranks import Ranks
from layerkit.graph.py_function import py_function
from layerkit.ops.numpy.statistics import Job

T = TypeVar("T")

_BUFFER_BYTES = 2**25
_SEED_STRIDE = 0x9E3779B97F  # far from the gaps between the seeds that people choose


class _Current(Trackable):
    group: "Group | None" = None


current = _Current()


def active() -> "Group | None":
    """The job's group, or None in a process on its own and while shapes alone are traced."""
    depends_on(current)
    return None if current.group is None or context.symbolic else current.group


Job.active = active


def is_chief() -> bool:
    """Whether this process prints, logs and saves."""
    return current.group is None or current.group.rank == 0


def on_chief(save: Callable[[], object]) -> None:
    """Calls `save` on rank 0 alone. When this returns on another, the file is there to be read."""
    save() if current.group is None else current.group.ranks.after_rank_0(save)


@contextlib.contextmanager
def _untaped() -> Iterator[None]:
    observers = context.observers
    context.observers = tuple(each for each in observers if not isinstance(each, GradientTape))
    try:
        yield
    finally:
        context.observers = observers


def _buffers(tensors: Sequence[Any]) -> Iterator[list[int]]:
    """Groups the tensors' places into runs of one dtype that each fit a buffer."""
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        places, filled = list[int](), 0
        for place, tensor in enumerate(tensors):
            if tensor.dtype == dtype:
                if places and filled + tensor._spec.nbytes > _BUFFER_BYTES:
                    yield places
                    places, filled = [], 0
                places.append(place)
                filled += tensor._spec.nbytes
        yield places


class Group:
    """Two or more ranks that train one model.

    Attributes:
        in_step: Whether a step of `fit` or the like is running, and so runs on every rank.
        iterator: A weak reference to the Dataset's iterator that gave the last share, if one did.
    """

    def __init__(self, ranks: Ranks) -> None:
        self.ranks, self.rank, self.size = ranks, ranks.rank, ranks.size
        self.in_step = False
        self.iterator: Callable[[], Any] | None = None
        self._rows: int | None = None
        self._share: float | None = None
        # By their ids: variables that all ranks hold alike, metrics that were fed shares, and
        # layers whose statistics have moved since they were last averaged.
        self._agreed: Any = weakref.WeakValueDictionary()
        self._partial: Any = weakref.WeakValueDictionary()
        self._updated: Any = weakref.WeakValueDictionary()
        self._updated_before: Any = weakref.WeakKeyDictionary()  # the same, for each optimizer

    # The batch

    def set_share(self, rows: int | None, total: int | None = None, iterator: Any = None) -> None:
        """Notes that this rank has `rows` of the batch. With None, all ranks count the same."""
        self._rows, self._share = rows, (rows or 0) / total if total else None
        self.iterator = None if iterator is None else weakref.ref(iterator)

    @contextlib.contextmanager
    def stepping(self) -> Iterator[None]:
        outer, self.in_step = self.in_step, True
        try:
            yield
        finally:
            self.in_step = outer

    def has_share(self) -> bool:
        """Whether the data in hand is known to be this rank's part of a batch."""
        return self.in_step or (self.iterator is not None and self.iterator() is not None)

    def _meet(self, purpose: str) -> float:
        """Gives this rank's fraction of the batch."""
        known = self._rows is not None and self.has_share()
        rows = self.ranks.meet(purpose, self._rows if known else 1)  # type: ignore[arg-type]
        self._share = rows[self.rank] / max(sum(rows), 1)
        return self._share

    def share(self, dtype: str) -> Tensor:
        """This rank's fraction of the batch's rows, as a tensor that compiled steps keep fresh."""

        def look_up() -> Tensor:
            if not self.has_share():
                return as_tensor(1 / self.size, dtype)
            return as_tensor(self._meet("a batch") if self._share is None else self._share, dtype)

        result: Tensor = py_function(look_up)
        return result

    def own_key(self, key: Tensor) -> Tensor:
        """A random key, made this rank's own if it is drawn for a batch and not for a weight."""
        frame = context.frame
        if not self.rank or (frame is not None and not frame[0].built):
            return key
        if self.has_share() or is_taping() or (frame is not None and frame[2]):
            return ops.add(key, as_tensor([self.rank * _SEED_STRIDE, 0], "int64"))
        return key

    # Arithmetic over the ranks

    def mean(self, x: Tensor, purpose: str) -> Tensor:
        """The mean of the ranks' `x`, weighted by rows. It is its own gradient."""

        def exchange(x: Tensor) -> Tensor:
            with isolated():
                share, total = self._meet(f"{purpose} ({x.size} numbers)"), allocate(x._spec)
                own = ops.multiply(x, share) if share else ops.zeros_like(x)  # even if x is NaN
                self.ranks.sum_into(own._view(), array_over(total._data, total._spec))
            return total

        with _untaped():
            y: Tensor = py_function(exchange, [x])
        attach_gradient([x], [y], lambda _, upstream: [self.mean(upstream[0], purpose)])
        return y

    def sum(self, x: Tensor, purpose: str) -> Tensor:
        """The sum of the ranks' `x`, less those with no rows."""
        return self.mean(ops.divide_no_nan(x, self.share(x.dtype)), purpose)

    def divisor(self, count: Tensor | None, dtype: str) -> Tensor:
        """What a rank divides its sum of losses by, where one process would use `count` or 1."""
        share = self.share(dtype)
        return share if count is None else ops.multiply(self.sum(count, "a loss's count"), share)

    def _means(self, tensors: Sequence[Any], purpose: str) -> list[Any]:
        results = list(tensors)
        for places in _buffers(tensors):
            joined = ops.concatenate([ops.reshape(tensors[place], (-1,)) for place in places])
            ends = list(itertools.accumulate(tensors[place].size for place in places))
            for place, piece in zip(places, ops.split(self.mean(joined, purpose), ends[:-1])):
                results[place] = ops.reshape(piece, tensors[place].shape)
        return results

    # Gradients and moving statistics

    def note_statistics(self, layer: LayerLike) -> None:
        """The layer has moved its non-trainable weights by this rank's rows alone."""
        self._updated[id(layer)] = layer

    def reduce_gradients(
        self, optimizer: OptimizerLike, gradients: Sequence[Any], variables: Sequence[Variable]
    ) -> list[Any]:
        """The gradients of the whole batch. Moving statistics are averaged in the same buffers."""
        # Kept, since a compiled forward pass notes its layers only while it is recorded.
        layers = self._updated_before.setdefault(optimizer, weakref.WeakValueDictionary())
        layers.update(self._updated)
        self._updated.clear()
        new = [variable for variable in variables if id(variable) not in self._agreed]
        if new and self.agree_on(new) and self.rank == 0:
            warn(
                "the ranks had different weights, so they take rank 0's only after this first "
                "gradient. Call distribution().broadcast(model) once the model is built."
            )
        return self._average(list(map(as_tensor, gradients)), layers.values(), "the gradients")

    def average_statistics(self) -> None:
        """Averages the statistics that no optimizer has."""
        layers = list(self._updated.values())
        self._updated.clear()
        self._average([], layers, "the moving statistics")

    def _average(
        self, tensors: list[Tensor], layers: Iterable[LayerLike], purpose: str
    ) -> list[Any]:
        statistics = [w for layer in layers if layer.trainable for w in layer.non_trainable_weights]
        statistics = [weight for weight in statistics if not weight._made_trainable]
        means = self._means(tensors + [weight.value for weight in statistics], purpose)
        for weight, mean in zip(statistics, means[len(tensors) :]):
            weight.assign(mean)
        return means[: len(tensors)]

    # Starting alike

    def require_same(self, what: str, lines: list[str]) -> None:
        """Raises on every rank, with the first difference, unless all have the same lines."""
        everyone = self.ranks.gather(what, lines)
        for rank, others in enumerate(everyone):
            for first, other in itertools.zip_longest(everyone[0], others, fillvalue="nothing"):
                if first != other:
                    raise ArgumentError(
                        f"the ranks differ in {what}: where rank 0 has {first}, rank {rank} has "
                        f"{other}"
                    )

    def has_agreed_on(self, variables: Iterable[Variable]) -> bool:
        return all(id(variable) in self._agreed for variable in variables)

    def agree_on(self, variables: Sequence[Variable]) -> bool:
        """Gives every rank rank 0's values, and says whether any had others."""
        with isolated():
            kinds = [f"variable {i} as {v.dtype}{list(v.shape)}" for i, v in enumerate(variables)]
            self.require_same("their models", kinds)
            own = [zlib.crc32(variable.value._view().data) for variable in variables]
            checksums = zip(*self.ranks.gather("comparing weights", own))
            differing = [v for v, sums in zip(variables, checksums) if len(set(sums)) > 1]
            for variable in differing:
                value = variable.numpy() if self.rank == 0 else None
                variable.assign(self.ranks.broadcast("taking rank 0's weights", value))
        self._agreed.update({id(variable): variable for variable in variables})
        return bool(differing)

    # Metrics

    def weighted(self, value: Tensor) -> tuple[Tensor, Tensor]:
        """A number that stands for this rank's rows, and its weight in a mean over the ranks."""
        share = self.share(value.dtype)
        return ops.where(ops.greater(share, 0), value, 0), share

    def note_update(self, metric: MetricLike) -> None:
        if self.has_share():
            self._partial[id(metric)] = metric

    def result_of(self, metric: MetricLike, result: Callable[[Any], Any]) -> Any:
        """A metric that was fed shares gives all the ranks' result, except within a step."""
        if self.in_step or context.recorder is not None or id(metric) not in self._partial:
            return result(metric)
        return self.pooled([metric], lambda: result(metric))

    def pooled(self, metrics: Sequence[MetricLike], read: Callable[[], T]) -> T:
        """What `read` gives on rank 0, once that has all the ranks' totals of these metrics."""
        with isolated(), self.stepping():
            self._pool(metrics)
            return self.ranks.broadcast("the results", read() if self.rank == 0 else None)  # type: ignore[return-value]

    def _pool(self, metrics: Sequence[MetricLike]) -> None:
        """Rank 0 ends with one process's totals, so its checkpoint is whole. The rest are reset."""
        names = ", ".join(metric.name for metric in metrics)
        everyone = self.ranks.gather(
            f"the metrics [{names}]", [each._lk_totals() for each in metrics]
        )
        for metric, states in zip(metrics, zip(*everyone)):
            if self.rank == 0:
                metric._lk_set_totals(metric._lk_merged(states))
            else:
                metric.reset_state()
