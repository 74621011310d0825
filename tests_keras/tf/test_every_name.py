"""Each public callable of `layerkit.tf` is in a comparison with TensorFlow."""

import functools
import re
from pathlib import Path
from types import ModuleType

import pytest

import layerkit.tf
from tests.tf_ops.table import find, load_rows

tensorflow = pytest.importorskip("tensorflow")
NOT_COMPARED = {"distribute.cluster_resolver.TPUClusterResolver"}  # TensorFlow's uses the network


def public_callables(module, prefix=""):
    for name in dir(module):
        member = getattr(module, name)
        if isinstance(member, ModuleType) and member.__name__ == f"{module.__name__}.{name}":
            yield from public_callables(member, f"{prefix}{name}.")
        elif callable(member):
            yield prefix + name, member


def paths_in(source):
    """The dotted names that a file uses, with its short names for namespaces written out."""
    starts = {"tf": {""}}
    for short, path in re.findall(r'\b(\w+)(?:": | = )tf\.([\w.]+)(?=[,;}])', source):
        starts.setdefault(short, set()).add(f"{path}.")
    for short, rest in re.findall(r"(?<![\w.])(\w+)\.([\w.]+)", source):
        for start in starts.get(short, ()):
            steps = (start + rest).split(".")
            yield from (".".join(steps[:count]) for count in range(1, len(steps) + 1))


def is_in_tensorflow(path):
    return functools.reduce(lambda x, name: getattr(x, name, None), path.split("."), tensorflow)


def test_every_callable_is_compared():
    members = dict(public_callables(layerkit.tf))
    assert len(members) > 800
    here = Path(__file__).parent
    files = [*here.glob("*.py"), *here.parent.parent.glob("tests/tf_ops/rows/*.py")]
    named = {path for file in files for path in paths_in(file.read_text())} & members.keys()
    named |= {row.path for row in load_rows()} | NOT_COMPARED
    compared = {id(find(layerkit.tf, path)) for path in named}
    left = [path for path, member in members.items() if id(member) not in compared]
    assert not (left := list(filter(is_in_tensorflow, left))), " ".join(left)
