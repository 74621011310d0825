"""What the compile path asks of an engine."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from layerkit.core.tensor import Tensor
from layerkit.graph.ir import Graph

# What pip must install for each kind of device.
JAX_PACKAGES = {"xla:cpu": "jax", "gpu": '"jax[cuda13]"', "tpu": '"jax[tpu]"'}


class Run(Protocol):
    """Steps that a device was given, and may still be working on."""

    def finish(self) -> None:
        """Waits for them, and raises the error of the first that failed."""


class Queue:
    """Lets a loop go on to its next batch while a device works. The loop must call `finish`.

    A step that fails changes nothing, and nor do those queued behind it. Its error comes from a
    later step, or from `finish`.
    """

    run: Run | None = None

    def finish(self) -> None:
        run, self.run = self.run, None
        if run is not None:
            run.finish()


class Program(Protocol):
    """A graph with no Python in it, ready to run."""

    def __call__(self, inputs: Sequence[Tensor], queue: Queue | None = None) -> Sequence[Any]:
        """The outputs. With a queue they may be stand-ins, which wait when they are read."""

    def run_rows(
        self,
        arrays: list[NDArray[Any]],
        order: NDArray[Any] | None,
        first: int,
        batch_rows: int,
        steps: int,
        seconds: float,
        collect: bool,
        queue: Queue | None,
    ) -> tuple[int, Sequence[Any]]:
        """As `CompiledStep.run_rows`, with an array for each of the graph's inputs."""


class Engine(Protocol):
    """Turns graphs into programs for one device, or for several that share each batch."""

    name: str

    def optimise(self, graph: Graph) -> None:
        """Runs the passes that suit this engine."""

    def compile(self, graph: Graph) -> Program:
        """Raises LoweringError if the device cannot run the graph."""


class LoweringError(Exception):
    """Its message ends the sentence "... runs on the CPU, because"."""
