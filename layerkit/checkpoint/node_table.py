"""The nodes and the arrays of a file that is being made."""

from typing import Any

from numpy.typing import NDArray

from layerkit.checkpoint.format.manifest import Node, join

_MOST_NAME_CHARACTERS = 100
_SAFE_IN_NAMES = frozenset(map(chr, range(32, 127))) - set("%/\\")


class NodeTable:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.objects: list[Any] = []  # by node
        self.paths: list[str] = []  # by node, in a form that HDF5 takes
        self.numbers: dict[int, int] = {}  # of nodes, by their objects' ids
        self.arrays: list[NDArray[Any]] = []
        self.datasets: list[str] = []  # by array

    def append(self, node: Node, item: Any, path: str) -> int:
        self.nodes.append(node)
        self.objects.append(item)
        self.paths.append(path)
        return len(self.nodes) - 1

    def path_under(self, parent: int, label: str) -> str:
        return join(self.paths[parent], _hdf5_name(label))

    def store(self, array: NDArray[Any], path: str) -> int:
        self.arrays.append(array)
        self.datasets.append(path)
        return len(self.arrays) - 1


def _hdf5_name(label: str) -> str:
    """One link's name. What HDF5 would act on, or a terminal would, is written as in a URL."""
    if label.isidentifier() or label.isdecimal():
        return label[:_MOST_NAME_CHARACTERS]
    name = "".join(
        character
        if character in _SAFE_IN_NAMES or (character > "\x7f" and character.isprintable())
        else "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogatepass"))
        for character in label[:_MOST_NAME_CHARACTERS]
    )
    return "%2E" + name[1:] if name.startswith(".") else name or "%"
