"""tf.data's options. All are hints: results always come in order, and ranks always share rows."""

import copy
import enum
from typing import Any

from layerkit.core.errors import DTypeError
from layerkit.core.exports import AbsentNameError
from layerkit.data.stage import Blocks, Elements, Run, Stage, Table, UnaryStage, Wanted


class AutoShardPolicy(enum.IntEnum):
    """How tf.data divides a dataset among workers. layerkit gives each its rows of every batch."""

    OFF = -1
    AUTO = 0
    FILE = 1
    DATA = 2
    HINT = 3


class AutotuneAlgorithm(enum.Enum):
    """How tf.data chooses its numbers of threads."""

    DEFAULT = 0
    HILL_CLIMB = 1
    GRADIENT_DESCENT = 2
    MAX_PARALLELISM = 3
    STAGE_BASED = 4


class ExternalStatePolicy(enum.Enum):
    """What tf.data does on saving an iterator whose functions have state."""

    WARN = 0
    IGNORE = 1
    FAIL = 2


class _Options:
    """Each option is a class attribute, so that a misspelt one can be refused."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name):
            raise AbsentNameError(f"{type(self).__name__} has no option {name!r}")
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def _update(self, other: "_Options") -> None:
        for name, value in vars(other).items():
            if isinstance(value, _Options):
                getattr(self, name)._update(value)
            elif value is not None:
                setattr(self, name, value)


class AutotuneOptions(_Options):
    """`Options.autotune`."""

    enabled = cpu_budget = ram_budget = autotune_algorithm = None
    initial_parallelism = min_parallelism = None


class DistributeOptions(_Options):
    """`Options.experimental_distribute`."""

    auto_shard_policy = AutoShardPolicy.AUTO
    num_devices = None


class OptimizationOptions(_Options):
    """`Options.experimental_optimization`."""

    apply_default_optimizations = filter_fusion = filter_parallelization = inject_prefetch = None
    map_and_batch_fusion = map_and_filter_fusion = map_fusion = map_parallelization = None
    noop_elimination = parallel_batch = seq_interleave_prefetch = shuffle_and_repeat_fusion = None


class ThreadingOptions(_Options):
    """`Options.threading`."""

    max_intra_op_parallelism = private_threadpool_size = None


class Options(_Options):
    """For `Dataset.with_options`: tf.data's hints about speed. They change no result."""

    autotune: Any = None
    threading: Any = None
    experimental_distribute: Any = None
    experimental_optimization: Any = None
    experimental_threading: Any = None
    deterministic = experimental_deterministic = dataset_name = None
    experimental_slack = experimental_warm_start = None
    experimental_external_state_policy = experimental_symbolic_checkpoint = None

    def __init__(self) -> None:
        self.autotune, self.experimental_distribute = AutotuneOptions(), DistributeOptions()
        self.experimental_optimization = OptimizationOptions()
        self.threading = self.experimental_threading = ThreadingOptions()

    def merge(self, options: "Options") -> "Options":
        """These options, with those that `options` sets in their place."""
        merged = copy.deepcopy(self)
        merged._update(options)
        return merged


class WithOptions(UnaryStage):
    keeps_places = True

    def __init__(self, source: Stage, options: Any) -> None:
        super().__init__(source)
        if not isinstance(options, Options):
            raise DTypeError(f"expected tf.data.Options, got {type(options).__name__}")
        self.options = copy.deepcopy(options)

    def table(self) -> Table | None:
        return self.source.table()

    def blocks(self, run: Run) -> Blocks:
        return self.source.blocks(run)

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        return self.source.open(run, wanted)
