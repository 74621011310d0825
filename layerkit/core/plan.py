"""Plans: an op bound to shapes, dtypes and attributes. Eager ops and graphs run the same ones."""

import functools
import struct
from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    LayerkitError,
    OutOfMemoryError,
    OutOfRangeError,
    add_context,
)
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec, intern_spec
from layerkit.native import ffi, lib
from layerkit.native.params import pack_params

_NOTHING_TO_DO = Kernel("copy", "any")
_SMALL_BYTES = 512


@functools.cache
def _bytes_type(count: int) -> Any:
    return ffi.typeof(f"char[{count}]")


class Plan:
    """`spec` is the only output's, or None if the op gives a tuple. A view has no `native`.

    `small` is the C type of a result that Python allocates itself, or None. That saves a call to
    release it, which is a fifth of the cost of a small op.
    """

    __slots__ = ("native", "spec", "specs", "variables", "small")

    def __init__(
        self, op: Op, inputs: Sequence[Spec], attributes: tuple[Any, ...], variables: int = 0
    ) -> None:
        output = infer(op, inputs, attributes)
        self.variables = variables
        self.specs = tuple(intern_spec(spec.shape, spec.dtype) for spec in as_tuple(output))
        self.spec: Any = None if isinstance(output, tuple) else self.specs[0]
        self.native: Any = None
        size = 0 if self.spec is None else self.spec.nbytes
        self.small = (
            _bytes_type(size) if 0 < size <= _SMALL_BYTES and len(inputs) in (1, 2) else None
        )
        if op.kernel is None:
            return
        idle = self.specs and not variables and not any(spec.size for spec in self.specs)
        try:
            kernel = _NOTHING_TO_DO if idle else op.kernel(output, *inputs, **op.named(attributes))
            self.native = _bind(kernel, variables, len(inputs) - variables, self.specs)
        except LayerkitError as error:
            add_context(error, op.name)
            raise


def as_tuple(output: Any) -> tuple[Any, ...]:
    return output if isinstance(output, tuple) else (output,)


def infer(op: Op, inputs: Sequence[Spec], attributes: tuple[Any, ...]) -> Any:
    try:
        return op.rule(*inputs, **op.named(attributes))
    except LayerkitError as error:
        add_context(error, op.name)
        raise


def _bind(kernel: Kernel, cells: int, inputs: int, outputs: Sequence[Spec]) -> Any:
    found = lib.lk_kernel_find(kernel.name.encode(), kernel.dtype.encode())
    if not found:
        raise DTypeError(f"there is no kernel for {kernel.dtype}; cast the input to float32")
    try:
        params = pack_params(ffi.string(lib.lk_kernel_fields(found)).decode(), kernel.params)
    except struct.error:
        raise ArgumentError(f"a size is too large or not a whole number: {kernel.params}") from None
    sizes = [spec.nbytes for spec in outputs]
    native = lib.lk_plan_new(found, params, len(params), cells, inputs, len(sizes), sizes)
    if not native:
        raise OutOfMemoryError("could not allocate a plan")
    return ffi.gc(native, lib.lk_plan_free)


def fault_error(op: Op | None, attributes: tuple[Any, ...] = ()) -> LayerkitError:
    """The error for this thread's last failed call into the core."""
    fault = lib.lk_last_fault()
    error: LayerkitError
    if fault.status == lib.LK_OUT_OF_MEMORY:
        error = OutOfMemoryError(f"could not allocate {fault.value:,} bytes")
    elif op is not None and op.fault is not None:
        error = op.fault(fault.value, fault.limit, **op.named(attributes))
    elif fault.status == lib.LK_OUT_OF_RANGE:
        error = OutOfRangeError(f"row {fault.value} is out of range for {fault.limit} rows")
    else:
        error = ArgumentError("one variable was given twice to an op that updates both")
    if op is not None:
        add_context(error, op.name)
    return error
