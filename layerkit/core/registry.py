"""The op registry. One op is one record: attributes, shape rule, kernel and gradient."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError
from layerkit.native import lib

OPS: dict[str, "Op"] = {}


class Kernel:
    """A kernel of the C core, and values for the fields of its LK_PARAMS."""

    __slots__ = ("name", "dtype", "params")

    def __init__(self, name: str, dtype: str, /, **params: Any) -> None:
        self.name, self.dtype, self.params = name, storage_dtype(dtype), params


class Step:
    """One use of an op, as its gradient rule sees it."""

    __slots__ = (
        "inputs",
        "attributes",
        "output",
        "needed",
        "watched",
        "gated",
        "found",
        "maker_of",
    )

    inputs: tuple[Any, ...]
    attributes: tuple[Any, ...]
    output: Any  # a tuple if the op has several
    needed: list[bool]  # for each input, whether its gradient is wanted
    watched: bool  # whether a tape is recording the rule, which must then be differentiable
    gated: Any  # a gradient that has already passed the ReLU that it is on its way to
    found: dict[Any, Any]  # the gradients so far
    # The op and attributes that made an input, if it is next and alone sees the input's gradient.
    maker_of: Callable[[Any], tuple["Op", tuple[Any, ...]] | None]

    def take_gated(self, upstream: Any) -> bool:
        gated, self.gated = self.gated, None
        return upstream is gated

    def take_earlier(self, x: Any) -> tuple[Any, ...]:
        """The gradient that an input has so far, if any, which the rule must add to its own."""
        return (self.found.pop(x)._as_tensor(),) if x in self.found else ()


class Op:
    """A primitive. Run it with `dispatch.apply`.

    Args:
        name: Its name in errors, profiles, graphs and the test table.
        attributes: The names of its attributes, which are hashable Python values.
        rule: `rule(*input_specs, **attributes)` checks everything that the kernel relies on, and
            gives the output's Spec, or a tuple of any number. Sizes may be Dims.
        kernel: `kernel(output, *input_specs, **attributes)` gives the Kernel, where `output` is
            what the rule gave. It is not asked when all outputs are empty. None makes the op a
            view, whose output shares its input's memory.
        gradient: `gradient(step, upstream)` gives a gradient or None for each input, in ops. With
            several outputs `upstream` is a list, with None for each that nothing used.
        writes: Whether its first inputs are Variables, which the kernel updates in place.
        fault: `fault(value, limit, **attributes)` makes the error for a kernel that called
            lk_fail. An op that can fail must have one: programs roll back around it.
        flops: `flops(output, *input_specs, **attributes)` counts its arithmetic, for profiles.
    """

    def __init__(
        self,
        name: str,
        *,
        attributes: Sequence[str] = (),
        rule: Callable[..., Any],
        kernel: Callable[..., Kernel] | None,
        gradient: Callable[[Step, Any], Sequence[Any]] | None = None,
        writes: bool = False,
        fault: Callable[..., LayerkitError] | None = None,
        flops: Callable[..., int] | None = None,
    ) -> None:
        if name in OPS:
            raise ArgumentError(f"there is already an op named {name!r}")
        self.name, self.attributes = name, tuple(attributes)
        self.rule, self.kernel, self.gradient = rule, kernel, gradient
        self.writes, self.fault, self.flops = writes, fault, flops
        self.plans: dict[Hashable, Any] = {}
        OPS[name] = self

    def named(self, attributes: tuple[Any, ...]) -> dict[str, Any]:
        return dict(zip(self.attributes, attributes, strict=True))

    def __repr__(self) -> str:
        return f"<op {self.name}>"


def storage_dtype(dtype: str) -> str:
    return "uint8" if dtype == "bool" else dtype


@functools.cache
def block_function(name: str, dtype: str) -> int:
    """The address of an elementwise function of the C core, for a kernel's parameters."""
    address = lib.lk_block_find(name.encode(), storage_dtype(dtype).encode())
    if not address:
        raise DTypeError(f"{name} is not defined for {dtype}")
    return int(address)


def forget_plans() -> None:
    block_function.cache_clear()
    for op in OPS.values():
        op.plans.clear()
