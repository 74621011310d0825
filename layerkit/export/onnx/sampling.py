"""Translations of the draws that a model makes in inference, as a VAE's encoder does.

The runtime draws its own numbers, so only the distribution carries over.
"""

import functools
from typing import Any

import numpy as np

from layerkit.core.dim import Shape
from layerkit.core.errors import UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.export.onnx.graph import RULES, Graph, rule


@rule("next_key")
def _next_key(graph: Graph, state: Any) -> str:
    return graph.name_of([0, 0])  # nothing reads it


def _draw(kind: str, graph: Graph, key: Tensor, shape: Shape, dtype: str) -> str:
    maker = graph.makers.get(id(key))
    if maker is None or maker.op != "next_key":
        raise UnsupportedError(
            "ONNX cannot repeat the numbers of a fixed seed. Draw from a SeedGenerator."
        )
    return graph.add(kind, graph.add("Expand", np.zeros((), dtype), shape))


RULES["random_uniform"] = functools.partial(_draw, "RandomUniformLike")
RULES["random_normal"] = functools.partial(_draw, "RandomNormalLike")


@rule("dropout_mask")
def _dropout_mask(graph: Graph, key: Tensor, rate: Tensor, shape: Shape, dtype: str) -> str:
    kept = graph.add("GreaterOrEqual", _draw("RandomUniformLike", graph, key, shape, dtype), rate)
    return graph.add("Div", graph.cast(kept, dtype), graph.add("Sub", np.ones((), dtype), rate))
