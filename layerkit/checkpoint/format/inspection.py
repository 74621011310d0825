"""A manifest as a tree for people to read."""

import collections
import json
from collections.abc import Iterator

from layerkit.checkpoint.format.manifest import VERSION, Manifest, size_of

_MOST_INDENT = 40


def readable_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:,.0f} B" if unit == "B" else f"{size:,.1f} {unit}"


def describe(manifest: Manifest, root: int) -> Iterator[str]:
    """A line for each node under `root`. What is shared is listed once, and then referred to."""
    tree, paths, nodes = list(manifest.tree(root)), manifest.paths(root), manifest.nodes
    first_edges = {number: (parent, label) for number, parent, label in tree}
    sizes = collections.Counter[int | None]()
    for number, parent, _ in reversed(tree):
        sizes[number] += sum(size_of(manifest.values[n]) for n in manifest.values_of(number))
        sizes[parent] += sizes[number]
    yield f"{manifest.name}: checkpoint format {VERSION}, written by {manifest.writer}"
    waiting = [(paths[root] or "(root)", root, 0, True)]
    while waiting:
        label, number, depth, is_first = waiting.pop()
        start = f"{'  ' * min(depth, _MOST_INDENT)}{label}"
        if not is_first:
            yield f"{start}: the same as {paths[number] or 'the root'}"
            continue
        yield f"{start}: {_summary(manifest, number)}, {readable_size(sizes[number])}"
        children = [
            (name, child, depth + 1, first_edges[child] == (number, name))
            for name, child in nodes[number].get("edges", {}).items()
        ]
        slots = {
            slot: (f"{name} of {paths[owner]}", slot, depth + 1, True)
            for owner, name, slot in nodes[number].get("slots", ())
            if owner in paths and first_edges[slot] == (number, name)
        }
        waiting += reversed([*children, *slots.values()])


def _summary(manifest: Manifest, number: int) -> str:
    node = manifest.nodes[number]
    values = [manifest.values[value] for value in manifest.values_of(number)]
    if node["kind"] == "variable" or (values and node.get("state") == {"array": 0}):
        return f"{values[0]['dtype']} {tuple(values[0]['shape'])}"
    if node["kind"] == "data":
        return f"data {json.dumps(node['state']):.60}" if not values else "data"
    notes = [
        node.get("class", node["kind"]),
        repr(node["name"]) if "name" in node else "",
        "with config" if "config" in node else "",
    ]
    return " ".join(filter(None, notes))
