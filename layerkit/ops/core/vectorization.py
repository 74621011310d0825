"""Running a function of single items over broadcast batches of them."""

import functools
import math
import re
from collections.abc import Callable, Collection
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tree import map_nest
from layerkit.ops.core import control_flow
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.numpy.shapes import broadcast_to, reshape

_ITEMS = r"\([\w,]*\)(,\([\w,]*\))*"


def _item_ranks(signature: Any) -> list[int]:
    text = signature.replace(" ", "") if isinstance(signature, str) else ""
    if not re.fullmatch(f"{_ITEMS}->{_ITEMS}", text):
        raise ArgumentError(f"vectorize: expected a signature like '(m,n),(n)->(m)': {signature!r}")
    return [len(re.findall(r"\w+", item)) for item in text.partition("->")[0].split("),")]


def vectorize(
    pyfunc: Callable[..., Any], *, excluded: Collection[Any] | None = None, signature: Any = None
) -> Callable[..., Any]:
    """A function that broadcasts its arguments, and calls `pyfunc` on one item at a time.

    Args:
        pyfunc: A function of one item of each argument.
        excluded: The positions of arguments to pass on whole, as keyword arguments always are.
        signature: The axes of an item, as in "(m,n),(n)->(m)". By default items are scalars.
    """
    given_ranks = None if signature is None else _item_ranks(signature)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        places = [place for place in range(len(args)) if place not in (excluded or ())]
        xs, ranks = [as_tensor(args[place]) for place in places], given_ranks or [0] * len(places)
        if not xs or len(xs) != len(ranks) or any(x.ndim < rank for x, rank in zip(xs, ranks)):
            raise ShapeError(f"vectorize: shapes {[x.shape for x in xs]} do not fit {signature!r}")
        batch = broadcast_shapes(*(x._spec.shape[: x.ndim - rank] for x, rank in zip(xs, ranks)))
        rows = {}
        for place, x, rank in zip(places, xs, ranks):
            item = x._spec.shape[x.ndim - rank :]
            rows[place] = reshape(broadcast_to(x, batch + item), (math.prod(batch), *item))
        results = control_flow.map(
            lambda row: pyfunc(*(row.get(i, arg) for i, arg in enumerate(args)), **kwargs), rows
        )
        return map_nest(lambda y: reshape(y, batch + y._spec.shape[1:]), results)

    return vectorized
