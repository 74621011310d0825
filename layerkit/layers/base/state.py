"""What layerkit keeps on each layer, and on each class of layer."""

import weakref
from dataclasses import dataclass, field
from typing import Any

from layerkit.core.dtype_policy import DTypePolicy
from layerkit.core.dtypes import FLOATS
from layerkit.core.spec import Spec
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.variable import Variable
from layerkit.layers.base.calling import Signature


@dataclass(frozen=True, slots=True)
class LayerMethods:
    """How a class's `call` is called, and which of the optional methods it defines."""

    call: Signature
    build: bool
    compute_mask: bool
    compute_output_shape: bool
    compute_output_spec: bool


@dataclass(slots=True, eq=False, repr=False)
class LayerState:
    """A layer's `_lk_layer`. It is there from `__new__` on, and graphs do not watch it."""

    dtype: str = field(init=False)  # these two are unset until `Layer.__init__`
    cast_to: str | None = field(init=False)  # the dtype that float inputs are given, if any
    policy: DTypePolicy | None = None  # if it says more than the dtype does
    converts_inputs: bool = True  # whether arrays become tensors before `call`
    input_shape_argument: tuple[Any, ...] | None = None
    input_tensor: SymbolicTensor | None = None  # what an InputLayer stands for
    build_shapes: dict[str, Any] | None = None
    first_dtypes: tuple[str | None, ...] = ()  # of the leaves of a model's first call
    added_weights: tuple[Variable, ...] = ()

    # The rest is not saved.
    nodes: list[weakref.ref[Node]] = field(default_factory=list)  # its symbolic calls
    accepted: tuple[Spec | None, Any] = (None, None)  # the last to pass, and the `input_spec`
    awaits_shapes: bool = False  # it has been `built` from the start, but has met no input
    advised_on_mask: bool = False
    must_trace: bool = False  # whether `call` is run even if the class declares its outputs

    def take_policy(self, policy: DTypePolicy, casts: bool, path: str | None = None) -> None:
        self.dtype = policy._lk_dtype(path)
        self.policy = None if policy.name == self.dtype else policy
        self.cast_to = self.dtype if casts and self.dtype in FLOATS else None


SAVED_FIELDS = (
    *("dtype", "cast_to", "converts_inputs", "input_shape_argument", "input_tensor"),
    *("build_shapes", "first_dtypes", "added_weights", "policy"),
)
