"""Compares layerkit's public names and signatures with those of the installed Keras.

    python -m tests_keras.compare_names

prints the count, and writes the manual's lists of what is absent. A name is a path such as
`keras.ops.nn.relu` that ends in a class, a function or a constant. Each alias counts, and modules
do not. The reasons come from layerkit/core/absent.py, which error messages share.
"""

import collections
import functools
import inspect
import re
from pathlib import Path
from types import ModuleType

import keras

import layerkit
from layerkit.core.absent import KERAS_NAMES
from layerkit.core.exports import Absent

PAGE = Path(__file__).parent.parent / "docs" / "keras.md"
WRITTEN = re.compile(
    r"(?<=<!-- compare_names.py writes from here -->\n).*(?=<!-- to here -->)", re.S
)


def public_names(module, prefix=""):
    """Each path below Keras's `module`, with what it leads to."""
    for name in dir(module):
        if not name.startswith("_") and name != "src":
            if isinstance(item := getattr(module, name), ModuleType):
                yield from public_names(item, f"{prefix}{name}.")
            else:
                yield prefix + name, item


def ours(path):
    """layerkit's object at this path, or None."""
    try:
        return functools.reduce(getattr, path.split("."), layerkit)
    except AttributeError:
        return None


THEIRS = dict(public_names(keras))
ABSENT = [path for path in THEIRS if ours(path) is None]


def is_within(path, entry):
    return f"{path}.".startswith(f"{entry}.")


def unexplained():
    """The absent names that have no reason, and the reasons for names that are not absent."""
    entries = " ".join(KERAS_NAMES).split()
    no_reason = [path for path in ABSENT if not any(is_within(path, entry) for entry in entries)]
    covered = {entry: [path for path in THEIRS if is_within(path, entry)] for entry in entries}
    return no_reason + [
        entry for entry, paths in covered.items() if not paths or {*paths} - {*ABSENT}
    ]


def shared_objects():
    """Keras's object and layerkit's, under the shortest of their paths."""
    found = {}
    for path in sorted(THEIRS, key=lambda path: (path.count("."), path.islower(), path)):
        if path not in ABSENT and callable(THEIRS[path]):
            found.setdefault(THEIRS[path], (path, ours(path)))
    return sorted((path, theirs, own) for theirs, (path, own) in found.items())


def lacking_arguments(theirs, own):
    """The arguments that ours cannot be given. One under another name can be, by position."""
    given, taken = (inspect.signature(each).parameters.values() for each in (theirs, own))
    if any(each.kind is each.VAR_KEYWORD for each in taken):
        return []  # which of them it takes shows only in a call
    named = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    names = [each.name for each in taken]
    return [
        x.name for x in named if x.name not in names and (x.default is not x.empty or not names)
    ]


def documented_methods(cls):
    """The methods that Keras documents, each with the class that introduces it."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_") and method.__doc__ and method.__module__.startswith("keras"):
            first = [
                base for base in cls.__mro__ if hasattr(base, name) and base in THEIRS.values()
            ]
            yield name, method, first[-1].__name__


def lacking_members():
    """For each class or function, its absent methods and arguments."""
    found = collections.defaultdict(dict)
    for path, theirs, own in shared_objects():
        is_class = inspect.isclass(theirs)
        for argument in lacking_arguments(theirs, own):
            found[theirs.__name__ if is_class else path][f"{argument}="] = None
        for name, method, owner in documented_methods(theirs) if is_class else ():
            if isinstance(member := getattr(own, name, None), Absent | None):
                found[owner][name] = None
            elif inspect.isfunction(member):
                found[owner].update(
                    {f"{name}({x}=)": None for x in lacking_arguments(method, member)}
                )
    return {owner: list(members) for owner, members in sorted(found.items()) if members}


def listed(names, most=12):
    if len(names) > most:
        return f"{listed(names[:2])} and {len(names) - 2} more"
    return ", ".join(f"`{name}`" for name in names)


def count():
    present = len(THEIRS) - len(ABSENT)
    return (
        f"layerkit has {present:,} of the {len(THEIRS):,} public names of Keras {keras.version()}"
    )


def section():
    owners = collections.defaultdict(list)
    for owner, members in lacking_members().items():
        owners[listed(members)].append(owner)
    lines = [
        f"\n{count()}, with each alias counted. Asking for one of",
        "the others raises an error that gives the reason.\n",
        "| Names | Why, or what to use |\n|---|---|",
        *(f"| {listed(paths.split())} | {reason} |" for paths, reason in KERAS_NAMES.items()),
        "\nOf the methods and arguments that Keras documents for the rest, these are absent:\n",
        "| Of | Absent |\n|---|---|",
        *(f"| {listed(names)} | {members} |" for members, names in owners.items()),
    ]
    return "\n".join(lines) + "\n\n"


def main():
    print(count())
    PAGE.write_text(WRITTEN.sub(lambda _: section(), PAGE.read_text("utf-8")), "utf-8")
    if names := unexplained():
        raise SystemExit(f"bring KERAS_NAMES in layerkit/core/absent.py up to date for {names}")


if __name__ == "__main__":
    main()
