"""Every public name has a docstring that explains its arguments, and its examples run.

A test is named after the file that defines its names, so `-k layers.recurrent` checks one package.
"""

import inspect
import re
import warnings
from collections import defaultdict

import pytest

import layerkit
from docs.scripts.public_names import is_ours, public_members, public_objects

# TensorFlow's names and Keras 2's mean what they mean there, so a summary is enough.
SUMMARY_ONLY = ("layerkit.tf.", "layerkit.tf_ops.", "layerkit.compat.")
OPERANDS = {"x", "y", "x1", "x2"}  # a function of these alone, such as `sin`, needs only a formula
USUAL_CALL_ARGUMENTS = {"inputs", "training", "mask"}


def names_by_file():
    public = public_objects()
    names = dict(public)
    for cls in filter(inspect.isclass, public):
        for member, name in public_members(cls, public):
            # A property may have been given its docstring as an argument.
            static = inspect.getattr_static(cls, name)
            if not isinstance(static, property) or static.__doc__ == member.__doc__:
                names.setdefault(member, f"{public[cls]}.{name}")
    files = defaultdict(dict)
    for item, name in names.items():
        files[inspect.unwrap(item).__module__][name] = item
    return dict(sorted(files.items()))


def docstring_of(item):
    """Its own docstring: `inspect.getdoc` would fall back on a base class's."""
    return inspect.cleandoc(item.__doc__ or "")


def entries(docstring, heading):
    """The names that a section explains, one an entry."""
    section = re.search(rf"^{heading}:\n((?: +.*\n|\n)*)", docstring + "\n", re.MULTILINE)
    return re.findall(r"^    (\S.*?):\s+\S", section[1], re.MULTILINE) if section else []


def arguments_of(function):
    """The names in a signature, with their stars and without `self` or `cls`."""
    parameters = inspect.signature(function).parameters.values()
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    names = [stars.get(parameter.kind, "") + parameter.name for parameter in parameters]
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def accepted_by(cls):
    """What a class's `__init__` names, and then what its `**kwargs` hands on to the bases."""
    for base in cls.__mro__:
        if is_ours(base) and (method := vars(base).get("__init__", vars(base).get("__new__"))):
            names = arguments_of(getattr(method, "__func__", method))
            yield names
            if not any(name.startswith("**") for name in names):
                return


def faults_in_section(docstring, heading, required, optional=()):
    explained = entries(docstring, heading)
    if missing := [name for name in required if name not in explained and name[0] != "*"]:
        yield f"`{heading}:` leaves out {', '.join(missing)}"
    if unknown := [name for name in explained if name not in (*required, *optional)]:
        yield f"`{heading}:` names what is no argument: {'; '.join(unknown)}"


def faults_in(item, summary_only=False):
    docstring = docstring_of(item)
    if not docstring:
        yield "has no docstring"
    elif summary_only:
        return
    elif not inspect.isclass(item):
        names = arguments_of(item)
        yield from faults_in_section(
            docstring, "Args", [] if {*names} <= OPERANDS else names, names
        )
    else:
        own, *inherited = list(accepted_by(item)) or [[]]
        handed_on = [name for names in inherited for name in names]
        if item is not layerkit.Layer and item.__init__ is layerkit.Layer.__init__:
            own, handed_on = [], own  # it has only the arguments that every layer has
        yield from faults_in_section(docstring, "Args", own, handed_on)
        if issubclass(item, layerkit.Layer):
            called_with = arguments_of(item.call)
            unusual = [name for name in called_with[1:] if name not in USUAL_CALL_ARGUMENTS]
            yield from faults_in_section(docstring, "Call arguments", unusual, called_with)


def examples_in(item):
    fence = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
    return [inspect.cleandoc("\n" + code) for _, code in fence.findall(docstring_of(item))]


def needs_only_a_summary(name, file):
    return name.startswith(SUMMARY_ONLY) or file.startswith(SUMMARY_ONLY)


def short(path):
    return path.removeprefix("layerkit.")


FILES = names_by_file()
EXAMPLES = [
    pytest.param(code, id=f"{short(file)}-{name.rpartition('.')[2]}")
    for file, names in FILES.items()
    for name, item in names.items()
    for code in examples_in(item)
]


@pytest.mark.parametrize("file", FILES, ids=short)
def test_every_name_is_explained(file):
    faults = [
        f"{short(name)}: {fault}"
        for name, item in FILES[file].items()
        for fault in faults_in(item, needs_only_a_summary(name, file))
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("an example must not use the network")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("socket.socket.connect", refuse)
    monkeypatch.setattr("socket.getaddrinfo", refuse)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        exec(compile(code, "<example>", "exec"), {"__name__": "example"})


def test_a_missing_and_an_invented_argument_are_caught():
    def scale(x, factor, *, offset=0):
        """Scales a tensor.

        Args:
            x: The tensor, with a line that runs on and names
                factor: which is no entry.
            shift: What is added.

        Returns:
            offset: Nor is this.
        """

    assert list(faults_in(scale)) == [
        "`Args:` leaves out factor, offset",
        "`Args:` names what is no argument: shift",
    ]
