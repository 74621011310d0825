"""The reference: a page for each public module, and the stubs from which mkdocstrings fills it.

mkdocstrings reads source, where it cannot see the functions that a factory makes or the members
of a private base class. So it is given stubs of the objects as `help` shows them.
"""

import ast
import inspect
from collections import defaultdict

from docs.scripts.public_names import is_ours, public_members, public_modules, public_objects

MOST_ON_A_PAGE = 100


def write_reference(folder, stubs):
    public, modules = public_objects(), public_modules()
    names_by_id = {id(item): name for item, name in public.items()}
    contents = []
    for module, items in sorted(modules.items(), key=lambda pair: _order(pair[0])):
        own = {n: x for n, x in items.items() if names_by_id.get(id(x)) == f"{module}.{n}"}
        stub = stubs.joinpath(*module.split("."), "__init__.py")
        stub.parent.mkdir(parents=True, exist_ok=True)
        _write(stub, [line for name, item in own.items() for line in _stub(name, item, public)])
        if not items:
            continue
        lines = [f"# {module}", ""]
        contents.append(f"- [{module.removeprefix('layerkit.')}]({module}.md)")
        for family, names in _families(module, own).items():
            entries = [f"::: {module}.{name}\n" for name in names]
            if family:
                _write(
                    folder / (page := f"{module}-{family}.md"), [f"# {module}: {family}", *entries]
                )
                links = ", ".join(f"[`{name}`][{module}.{name}]" for name in names)
                entries = [f"## [{family}]({page})", links, ""]
                contents.append(f"    - [{family}]({page})")
            lines += entries
        others = {name: names_by_id.get(id(x)) for name, x in items.items() if name not in own}
        lines += ["## Other names", ""] * bool(others)
        lines += [f"- `{n}`" + f" is [`{same}`][{same}]" * bool(same) for n, same in others.items()]
        _write(folder / f"{module}.md", lines)
    _write(folder / "SUMMARY.md", contents)


def _order(module):
    return module.startswith("layerkit.tf"), module


def _families(module, items):
    """A long module's names by the folder that defines them, as "recurrent" does LSTM."""
    families = defaultdict(list)
    for name, item in items.items():
        place = inspect.unwrap(item).__module__.split(".")
        is_split = len(items) > MOST_ON_A_PAGE and place[:2] == module.split(".") and place[3:]
        families[place[2] if is_split else ""].append(name)
    return dict(sorted(families.items(), key=lambda pair: (not pair[0], pair[0])))


def _stub(name, item, public):
    if not inspect.isclass(item):
        return _function(name, item, item)
    bases = [public[base] for base in item.__mro__[1:] if base in public][:1]
    lines = [repr(inspect.cleandoc(item.__doc__ or ""))]
    if is_ours(item.__init__):
        lines.append(f"def __init__{_signature(item.__init__)}: ...")
    for member, member_name in public_members(item, public):
        static = inspect.getattr_static(item, member_name)
        if isinstance(static, classmethod | staticmethod):
            lines.append(f"@{type(static).__name__}")
        elif static is not member:
            lines.append("@property")
        lines += _function(member_name, member, static if isinstance(static, property) else member)
    return [f"class {name}({', '.join(bases)}):", *(f"    {line}" for line in lines)]


def _function(name, function, documented):
    return [f"def {name}{_signature(function)}: {inspect.cleandoc(documented.__doc__ or '')!r}"]


def _signature(function):
    """Without annotations, since most are `Any`, and the docstring says what an argument takes."""
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def _shown(default):
    try:
        ast.literal_eval(repr(default))
    except (SyntaxError, ValueError):
        return default if default is inspect.Parameter.empty else ...
    return default


def _write(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
