"""`layerkit.profile`: where the time goes, by op and by layer."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from layerkit.core.context import add_observer, remove_observer
from layerkit.core.registry import Op
from layerkit.core.spec import Spec
from layerkit.graph.ir import Node
from layerkit.graph.sites import LayerTracker
from layerkit.native import lib

_NO_LAYER = "(outside layers)"


class Cost(NamedTuple):
    """What some ops took together. Only products, convolutions and the like count their flops."""

    calls: int = 0
    seconds: float = 0.0
    flops: int = 0

    @property
    def gflops(self) -> float:
        """Billions of floating-point operations a second."""
        return self.flops / self.seconds / 1e9 if self.seconds else 0.0


def _flops(op: Op, inputs: Sequence[Spec], attributes: tuple[Any, ...]) -> int:
    if op.flops is None:
        return 0
    return op.flops(op.rule(*inputs, **op.named(attributes)), *inputs, **op.named(attributes))


class _Timer(LayerTracker):
    needs_every_op = False

    def __init__(self) -> None:
        super().__init__()
        self.costs: dict[tuple[str, str], Cost] = defaultdict(Cost)
        self._kernel_seconds = lib.lk_timed_seconds()

    def _add(self, op: Op, layer: str, calls: int, seconds: float, flops: int) -> None:
        key = (op.name, layer or _NO_LAYER)
        self.costs[key] = _sum(self.costs[key], Cost(calls, seconds, flops * calls))

    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        earlier, self._kernel_seconds = self._kernel_seconds, lib.lk_timed_seconds()
        layer = self.layer_of(result)
        if op.kernel is not None:
            flops = _flops(op, [x._spec for x in inputs], attributes)
            self._add(op, layer, 1, self._kernel_seconds - earlier, flops)

    def observe_program(self, nodes: list[Node], seconds: Sequence[float], steps: int) -> None:
        for node, spent in zip(nodes, seconds):
            self._add(
                node.op,
                node.site.layer,
                steps,
                spent,
                _flops(node.op, node.input_specs, node.attributes),
            )


def _sum(first: Cost, second: Cost) -> Cost:
    return Cost(
        first.calls + second.calls, first.seconds + second.seconds, first.flops + second.flops
    )


class Profile:
    """The kernels that this thread ran in a `with` block, eagerly or compiled. Print it.

    Attributes:
        seconds: How long the block took, Python included.
    """

    def __init__(self) -> None:
        self._timer = _Timer()
        self.seconds = self._start = 0.0

    def __enter__(self) -> "Profile":
        lib.lk_time_kernels(1)
        add_observer(self._timer)
        self._start = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self._start
        remove_observer(self._timer)
        lib.lk_time_kernels(-1)

    def _totals(self, column: int) -> dict[str, Cost]:
        totals: dict[str, Cost] = defaultdict(Cost)
        for key, cost in self._timer.costs.items():
            totals[key[column]] = _sum(totals[key[column]], cost)
        return dict(sorted(totals.items(), key=lambda item: -item[1].seconds))

    @property
    def by_op(self) -> dict[str, Cost]:
        """The cost of each op, the dearest first."""
        return self._totals(0)

    @property
    def by_layer(self) -> dict[str, Cost]:
        """The cost of each layer by its path, forward and backward together, the dearest first."""
        return self._totals(1)

    def __str__(self) -> str:
        total = sum(cost.seconds for cost in self._timer.costs.values())
        lines = [f"{total * 1e3:.3f} ms in kernels, of {self.seconds * 1e3:.3f} ms"]
        for title, costs in (("op", self.by_op), ("layer", self.by_layer)):
            width = max(map(len, [title, *costs]))
            lines += [
                "",
                f"{title:{width}}  {'ms':>10}  {'share':>6}  {'calls':>8}  {'GFLOP/s':>8}",
            ]
            for name, cost in costs.items():
                share, rate = (
                    cost.seconds / (total or 1),
                    f"{cost.gflops:.1f}" if cost.flops else "",
                )
                figures = f"{cost.seconds * 1e3:10.3f}  {share:6.1%}  {cost.calls:8}  {rate:>8}"
                line = f"{name:{width}}  {figures}"
                lines.append(line.rstrip())
        return "\n".join(lines)

    __repr__ = __str__


def profile() -> Profile:
    """Times the ops in a `with` block: `with layerkit.profile() as p: ...`, then `print(p)`."""
    return Profile()
