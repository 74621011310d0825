"""The reference: a page for each public module, and the stubs from which mkdocstrings fills it.

mkdocstrings reads source, where it cannot see the functions that a factory makes or the members
of a private base class. So it is given stubs of the objects as `help` shows them.
"""

import ast
import inspect
import re
from collections import defaultdict

from docs.scripts.public_names import is_ours, public_members, public_modules, public_objects

MOST_ON_A_PAGE = 100


def write_reference(folder, stubs):
    public = public_objects()
    best_names = {id(item): name for item, name in public.items()}  # a constant may have no hash
    contents = {"Keras": [], "TensorFlow": []}
    for module, items in sorted(public_modules().items()):
        same_as = {name: best_names.get(id(item)) for name, item in items.items()}
        own = {name: items[name] for name in items if same_as[name] == f"{module}.{name}"}
        stub = [line for name, item in own.items() for line in _stub(name, item, public)]
        _write(stubs.joinpath(*module.split("."), "__init__.py"), ["import layerkit", *stub])
        others = {name: best for name, best in same_as.items() if name not in own}
        entries = _write_pages(folder, module, _families(module, own), others)
        is_tensorflow = f"{module}.".startswith("layerkit.tf.")
        depth = max(module.count(".") - is_tensorflow, 1)
        contents["TensorFlow" if is_tensorflow else "Keras"] += [
            "    " * depth + entry for entry in entries
        ]
    summary = [line for title, entries in contents.items() for line in (f"- {title}", *entries)]
    _write(folder / "SUMMARY.md", summary)


def _write_pages(folder, module, families, others):
    """Writes a module's page and those of its families, and gives their lines of the contents."""
    lines, contents = [f"# {module}", ""], [f"- [{module.rpartition('.')[2]}]({module}.md)"]
    for family, names in families.items():
        entries = [f"::: {module}.{name}\n" for name in names]
        if family:
            page = f"{module}-{family}.md"
            _write(folder / page, [f"# {module}: {family}", *entries])
            contents.append(f"    - [{family.capitalize()}]({page})")
            links = ", ".join(f"[`{name}`][{module}.{name}]" for name in names)
            entries = [f"## {family.capitalize()}", links, ""]
        lines += entries
    if others:
        lines += ["## Other names", ""]
        lines += [
            f"- `{x}` is [`{best}`][{best}]" if best else f"- `{x}`" for x, best in others.items()
        ]
    _write(folder / f"{module}.md", lines)
    return contents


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
    lines = [_docstring(item)]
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
    return [f"def {name}{_signature(function)}: {_docstring(documented)}"]


def _docstring(item):
    """As a literal. mkdocstrings knows no `Call arguments:`, so its entries become a list."""

    def listed(section):
        return re.sub(r"^    ([*\w]+):", r"    - **`\1`**:", section[0], flags=re.MULTILINE)

    text = inspect.cleandoc(item.__doc__ or "")
    return repr(re.sub(r"^Call arguments:(\n    .*)+", listed, text, flags=re.MULTILINE))


def _signature(function):
    """Without annotations, since most are `Any`, and the docstring says what an argument takes."""
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def _shown(default):
    try:
        ast.literal_eval(repr(default))
    except (SyntaxError, ValueError):
        return default if default is inspect.Parameter.empty else ...
    return default


def _write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
