"""The table that `Model.summary` prints."""

import itertools
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from layerkit.console.output import encodable
from layerkit.core.errors import ArgumentError
from layerkit.core.protocols import is_model
from layerkit.core.symbolic import Node
from layerkit.core.tree import sorted_leaves
from layerkit.layers.base import building, calling
from layerkit.layers.base.layer import is_functional, network_of
from layerkit.layers.base.network import names_of, operation_key, operations_in_order
from layerkit.optimizers.optimizer import Optimizer

_TO_ASCII = str.maketrans("┌┬┐├┼┤└┴┘─│", "+++++++++-|")


def print_summary(
    model: Any,
    line_length: int | None,
    positions: Sequence[float] | None,
    print_fn: Callable[[str], Any] | None,
    expand_nested: bool,
    show_trainable: bool,
    layer_range: Sequence[str] | None,
) -> None:
    columns = ["Layer (type)", "Output Shape", "Param #"]
    columns += ["Connected to"] * _has_branches(model) + ["Trainable"] * bool(show_trainable)
    rows = _within(_rows(model, expand_nested), layer_range)
    cells = [columns, *([row[column] for column in columns] for row in rows)]
    lines = [f'Model: "{model.name}"', *_table(cells, _widths(cells, line_length, positions))]
    weights, trainable = model.weights, model.trainable_weights
    lines.append(_total("Total", weights))
    lines.append(_total("Trainable", trainable))
    lines.append(_total("Non-trainable", model.non_trainable_weights))
    if isinstance(model.optimizer, Optimizer) and model.optimizer.built:
        lines.append(_total("Optimizer", model.optimizer.variables))
    is_unicode = print_fn or "utf" in (getattr(sys.stdout, "encoding", None) or "utf").lower()
    for line in lines:
        (print_fn or print)(line if is_unicode else encodable(line.translate(_TO_ASCII)))


def _has_branches(model: Any) -> bool:
    if (network := model._lk_network) is None or not is_functional(model):
        return False
    calls = [x._origin[0] for x in network.sources] + network.nodes
    is_chain = all([x._origin[0] for x in b.inputs] == [a] for a, b in itertools.pairwise(calls))
    return not is_chain or len({id(operation_key(node)) for node in calls}) < len(calls)


def _rows(model: Any, expand: bool, depth: int = 0) -> list[dict[str, str]]:
    network, rows = model._lk_network, []
    names = names_of(network) if network else {}
    calls: dict[int, list[Node]] = {}
    numbers: dict[Node, int] = {}
    for node in [x._origin[0] for x in network.sources] + network.nodes if network else ():
        numbers[node] = len(calls.setdefault(id(operation_key(node)), []))
        calls[id(operation_key(node))].append(node)

    def row_of(item: Any) -> dict[str, str]:
        nodes, is_function = calls.get(id(item), []), isinstance(item, Node)
        kind = f"ops.{item.operation}" if is_function else type(item).__name__
        sources = [x._origin for node in nodes for x in node.inputs]
        shapes = {str(calling.shapes_of(node.outputs)) for node in nodes} or {_traced_shape(item)}
        weights = [] if is_function else item.weights
        count = f"{sum(weight.size for weight in weights):,}"
        return {
            "Layer (type)": "  " * depth + f"{names.get(id(item)) or item.name} ({kind})",
            "Output Shape": shapes.pop() if len(shapes) == 1 else "multiple",
            "Param #": count if is_function or item.built else f"{count} (unbuilt)",
            "Connected to": "\n".join(
                f"{names[id(operation_key(x))]}[{numbers[x]}][{index}]" for x, index in sources
            )
            or "-",
            "Trainable": "-" if not weights else "Y" if item.trainable else "N",
        }

    known: dict[int, dict[str, str]] = {}  # a Sequential lists a shared layer at each use
    for item in operations_in_order(network) if network and is_functional(model) else model.layers:
        if id(item) not in known:
            known[id(item)] = row_of(item)
        rows.append(known[id(item)])
        if expand and is_model(item):
            rows += _rows(item, expand, depth + 1)
    return rows


def _traced_shape(layer: Any) -> str:
    if (network := network_of(layer)) is not None:
        return str(calling.shapes_of(network.outputs))
    found = ["?"]
    if layer._lk_layer.build_shapes and sorted_leaves(
        list(layer._lk_layer.build_shapes.values())
    ) != [None]:
        first, *others = layer._lk_layer.build_shapes.items()
        building.attempt(lambda: found.append(layer.compute_output_shape(first[1], **dict(others))))
    return str(found[-1])


def _within(rows: list[dict[str, str]], patterns: Sequence[str] | None) -> list[dict[str, str]]:
    if patterns is None:
        return rows
    names = [row["Layer (type)"].strip().rpartition(" (")[0] for row in rows]
    found = [[i for i, name in enumerate(names) if re.match(each, name)] for each in patterns]
    if len(found) != 2 or not all(found):
        raise ArgumentError(f"`layer_range` must be two names among {names}, got {patterns}")
    ends = sorted((found[0][0], found[1][-1]))
    return rows[ends[0] : ends[1] + 1]


def _widths(cells: list[list[str]], length: int | None, ends: Sequence[float] | None) -> list[int]:
    widths = [
        max(len(line) for cell in column for line in cell.split("\n")) for column in zip(*cells)
    ]
    if length is None and ends is None:
        return widths
    borders = 3 * len(widths) + 1
    room = (length or sum(widths) + borders) - borders
    if ends is None:
        ends = list(itertools.accumulate(widths))
    elif len(ends) < len(widths):
        ends = [*ends, *(ends[-1] * (1 + 0.2 * n) for n in range(1, len(widths)))]
    edges = [0, *(round(room * end / ends[len(widths) - 1]) for end in ends[: len(widths)])]
    widths = [right - left for left, right in itertools.pairwise(edges)]
    if min(widths) < 1:
        raise ArgumentError("`line_length` and `positions` leave a column with no room")
    return widths


def _table(cells: list[list[str]], widths: list[int]) -> list[str]:
    def rule(left: str, middle: str, right: str) -> str:
        return left + middle.join("─" * (width + 2) for width in widths) + right

    def lines_of(row: list[str]) -> Iterable[str]:
        wrapped = [
            [part for line in cell.split("\n") for part in textwrap.wrap(line, width)]
            for cell, width in zip(row, widths)
        ]
        for parts in itertools.zip_longest(*wrapped, fillvalue=""):
            padded = [part.ljust(width) for part, width in zip(parts, widths)]
            padded[2] = parts[2].rjust(widths[2])
            yield f"│ {' │ '.join(padded)} │"

    body = [line for row in cells[1:] for line in lines_of(row)]
    return [rule(*"┌┬┐"), *lines_of(cells[0]), rule(*"├┼┤"), *body, rule(*"└┴┘")]


def _total(kind: str, variables: list[Any]) -> str:
    size = float(sum(variable._spec.nbytes for variable in variables))
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1024 or unit == "GB":
            break
        size /= 1024
    return f" {kind} params: {sum(x.size for x in variables):,} ({size:.2f} {unit})"
