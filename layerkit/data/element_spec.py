"""The specs of a pipeline's elements.

They are worked out stage by stage, with a `map`'s function called on symbolic tensors. Where that
cannot be done, as for a function that reads values, the first elements are read and compared.
"""

import functools
import itertools
from typing import Any

from layerkit.core.context import isolated
from layerkit.core.conversion import is_scipy_sparse
from layerkit.core.dtypes import STRING, dtype_for_array
from layerkit.core.errors import ArgumentError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.tree import convert_sequences, flatten, map_nest
from layerkit.data import position
from layerkit.data.batching import Batch, Padding, RaggedJoin, Rebatch, Unbatch, stack_elements
from layerkit.data.checking import Counted, IgnoreErrors, Unique
from layerkit.data.elements import as_element, padded_shapes
from layerkit.data.mapping import Cache, Filter, FlatMap, Map, Prefetch, call_with
from layerkit.data.mixing import Choose, Sample
from layerkit.data.nesting import GroupByWindow, Window
from layerkit.data.options import WithOptions
from layerkit.data.ordering import Repeat, Select, Shuffle
from layerkit.data.signature import (
    DatasetSpec,
    RaggedTensorSpec,
    TensorSpec,
    spec_of,
    with_shape,
)
from layerkit.data.sources import Concatenate, Progression, Slices, Zip
from layerkit.data.stage import Stage
from layerkit.data.storage import DiskCache
from layerkit.ops.random.seed_generator import DrawScope, drawing

_SAMPLES = 16
_PASSING = (Cache, Counted, Filter, IgnoreErrors, Prefetch, Repeat, Select, Shuffle, Unique)


def element_spec(stage: Stage) -> Any:
    if stage.spec is None:
        found = _worked_out(stage)
        stage.spec = _sampled(stage) if found is None else found
    return stage.spec


def _worked_out(stage: Stage) -> Any:
    if isinstance(stage, Slices):
        return map_nest(_row_of, stage.columns)
    if isinstance(stage, (*_PASSING, DiskCache, WithOptions)):
        return element_spec(stage.sources[0])
    if isinstance(stage, Zip):
        return map_nest(element_spec, stage.outline)
    if isinstance(stage, Concatenate | Sample | Choose):
        has_chooser = isinstance(stage, Choose) or getattr(stage, "weights", 0) is None
        return _common(map(element_spec, stage.sources[:-1] if has_chooser else stage.sources))
    if isinstance(stage, Window):
        return map_nest(DatasetSpec, element_spec(stage.sources[0]))
    if isinstance(stage, Batch):
        return _batched(stage)
    if isinstance(stage, Unbatch):
        return _reshaped(element_spec(stage.source), lambda shape: shape[1:])
    if isinstance(stage, Rebatch):
        size = stage.sizes[0] if stage.drop_remainder and len(set(stage.sizes)) == 1 else None
        first = TensorShape([size])
        return _reshaped(element_spec(stage.sources[0]), lambda shape: first.concatenate(shape[1:]))
    return _traced(stage) if isinstance(stage, Map) else None


def _reshaped(specs: Any, change: Any) -> Any:
    return map_nest(lambda spec: spec and with_shape(spec, change(spec.shape)), specs)


def _row_of(column: Any) -> Any:
    if column is None:
        return None
    if isinstance(column, Progression):
        return TensorSpec((), column.dtype)
    if not hasattr(column.dtype, "kind") or is_scipy_sparse(column):
        return with_shape(spec_of(column), tuple(column.shape)[1:])
    dtype = STRING if column.dtype.kind in "OSUT" else dtype_for_array(column.dtype)
    return TensorSpec(column.shape[1:], dtype)


def _batched(stage: Batch) -> Any:
    size = stage.size if stage.drop_remainder else None
    specs, join = element_spec(stage.source), stage.join
    if isinstance(join, Padding):
        shapes = padded_shapes(specs, join.shapes)
        specs = map_nest(
            lambda x, shape: x if shape is None else with_shape(x, shape), specs, shapes
        )
    elif isinstance(join, RaggedJoin):
        return map_nest(lambda spec: _ragged_batch(spec, size, join.dtype), specs)
    elif join is not stack_elements:
        return None
    return _reshaped(specs, TensorShape([size]).concatenate)


def ragged_rank(spec: Any) -> int:
    """How many axes of a batch of these must be ragged. -1 stands for all."""
    if type(spec) is not TensorSpec:
        return 0
    if spec.shape.rank is None:
        return -1
    return max((axis + 1 for axis, size in enumerate(spec.shape) if size is None), default=0)


def _ragged_batch(spec: Any, size: int | None, dtype: str) -> Any:
    shape = TensorShape([size]).concatenate(spec.shape)
    if not (rank := ragged_rank(spec)):
        return with_shape(spec, shape)
    return RaggedTensorSpec(shape, spec.dtype, max(rank, 1), dtype)


def _traced(stage: Map) -> Any:
    specs = element_spec(stage.source)
    if not all(type(x) is TensorSpec and x.shape.rank is not None for x in flatten(specs)):
        return None
    outer, drawing.scope = drawing.scope, DrawScope(0, {}, ())  # so that no generator moves on
    try:
        with isolated(symbolic=True):
            inputs = map_nest(lambda spec: SymbolicTensor(spec.shape, spec.dtype), specs)
            return map_nest(spec_of, as_element(call_with(stage.code.subject, inputs)))
    except Exception:  # it needs values. If it has a fault as well, reading an element will say so.
        return None
    finally:
        drawing.scope = outer


def _common(specs: Any) -> Any:
    def merged(a: Any, b: Any) -> Any:
        if a == b or not hasattr(a, "shape"):
            return a
        shape = a.shape.most_specific_compatible_shape(b.shape)
        return type(a)(shape, a.dtype) if shape.rank is None else with_shape(a, shape)

    return functools.reduce(lambda a, b: map_nest(merged, a, b), specs)


def _sampled(stage: Stage) -> Any:
    for code in stage.user_code():
        code.seed()
    with isolated(), stage.read(position.next_pass(stage)) as elements:
        specs = [map_nest(spec_of, x) for x in itertools.islice(elements, _SAMPLES)]
    if not specs:
        raise ArgumentError("this dataset's specs come from its elements, and it has none")
    found = convert_sequences(_common(specs), tuple)
    if isinstance(stage, FlatMap | GroupByWindow) or not stage.sources:
        return found
    first_axes = [getattr(x, "shape", ())[:1] for x in flatten(element_spec(stage.sources[0]))]
    if not all(axis == (None,) for axis in first_axes):
        return found
    # What is made from batches of any size has any size too, though the first ones are all full.
    return map_nest(
        lambda x: with_shape(x, (None, *x.shape[1:])) if getattr(x, "shape", None) else x, found
    )
