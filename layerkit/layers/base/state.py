"""What layerkit keeps on each layer, and on each class of layer."""

import weakref
from typing import Any, NamedTuple

from layerkit.core.dtype_policy import DTypePolicy
from layerkit.core.dtypes import FLOATS
from layerkit.core.spec import Spec
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.variable import Variable
from layerkit.layers.base.calling import Signature


class LayerMethods(NamedTuple):
    """How a class's `call` is called, and which of the optional methods it defines."""

    call: Signature
    build: bool
    compute_mask: bool
    compute_output_shape: bool
    compute_output_spec: bool


class LayerState:
    """A layer's `_lk_layer`. It is there from `__new__` on, and graphs do not watch it."""

    def __init__(self) -> None:
        self.dtype: str  # these two are unset until `Layer.__init__`
        self.cast_to: str | None  # the dtype that float inputs are given, if any
        self.policy: DTypePolicy | None = None  # if it says more than the dtype does
        self.converts_inputs: bool = True  # whether arrays become tensors before `call`
        self.input_shape_argument: tuple[Any, ...] | None = None
        self.input_tensor: SymbolicTensor | None = None  # what an InputLayer stands for
        self.build_shapes: dict[str, Any] | None = None
        self.first_dtypes: tuple[str | None, ...] = ()  # of the leaves of a model's first call
        self.added_weights: tuple[Variable, ...] = ()

        # The rest is not saved.
        self.nodes: list[weakref.ref[Node]] = []  # its symbolic calls
        # The last input to pass, and the `input_spec` that it passed.
        self.accepted: tuple[Spec | None, Any] = (None, None)
        self.awaits_shapes: bool = False  # it has been `built` from the start, but has met no input
        self.advised_on_mask: bool = False
        self.must_trace = False  # whether `call` is run even if the class declares its outputs

    def take_policy(self, policy: DTypePolicy, casts: bool, path: str | None = None) -> None:
        self.dtype = policy._lk_dtype(path)
        self.policy = None if policy.name == self.dtype else policy
        self.cast_to = self.dtype if casts and self.dtype in FLOATS else None


SAVED_FIELDS = (
    *("dtype", "cast_to", "converts_inputs", "input_shape_argument", "input_tensor"),
    *("build_shapes", "first_dtypes", "added_weights", "policy"),
)
