"""Renders a preset's chat template, which is a program from a stranger.

Jinja's sandbox keeps it from Python's insides, but not from running for ever or filling the
memory. So every value that it computes and every turn of a loop is charged to a budget, and it has
only those filters and methods whose result is not much larger than their arguments.
"""

import contextvars
import datetime
import functools
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NoReturn

from layerkit.core.errors import ArgumentError, LayerkitError
from layerkit.core.optional import require

_LONGEST_TEMPLATE = 100_000
_BUDGET = 2**25  # in characters, beside what the size of the conversation allows
_PASSES = 64  # how many times over a template may handle the conversation
_STEP = 64  # the cost of any value or turn, in characters
_MOST_SECONDS = 10  # of CPU time, for work that makes nothing, such as comparing long lists
_FILTERS = """abs capitalize count d default dictsort first float indent int items join last length
    list lower map max min reject rejectattr replace reverse safe select selectattr sort string
    title trim unique upper"""
_METHODS = frozenset(
    """capitalize count endswith find get index items join keys lower lstrip partition removeprefix
    removesuffix replace rfind rpartition rsplit rstrip split splitlines startswith strip title
    upper values""".split()  # noqa: SIM905
)

_left: contextvars.ContextVar[int] = contextvars.ContextVar("budget")
_deadline: contextvars.ContextVar[float] = contextvars.ContextVar("deadline")


def _spend(cost: int) -> None:
    _left.set(left := _left.get() - cost)
    if left < 0 or time.thread_time() > _deadline.get():
        raise ArgumentError("the chat template does far more work than a conversation needs")


def _charged(value: Any) -> Any:
    """Charges for a value's size as text. A list that is held twice counts twice."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        _spend(_STEP + _length(item) + (item.bit_length() if isinstance(item, int) else 0))
        if isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item
    return value


def _length(value: Any) -> int:
    return len(value) if isinstance(value, str | list | tuple | range) else 0


def _looked_at(value: Any) -> Any:
    """The same for a value that is only read, and may be the whole conversation."""
    _spend(_STEP + _length(value))
    return value


def _turns(items: Iterable[Any]) -> Iterator[Any]:
    return map(_looked_at, items)


def _repeats_text(name: str, arguments: list[Any]) -> None:
    """Charges beforehand for the calls that put one argument into another many times."""
    if name == "replace" and isinstance(text := arguments[0], str) and len(arguments) > 2:
        _spend(text.count(str(arguments[1])) * len(str(arguments[2])))
    elif name in ("replace", "join", "indent"):
        sizes = sorted(x if isinstance(x, int) else len(str(x)) for x in arguments)
        _spend(sizes[-1] * max(sizes[:-1], default=0))


def _listed(arguments: Iterable[Any]) -> list[Any]:
    return [list(_turns(x)) if isinstance(x, Iterator) else x for x in arguments]


def _bounded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def bounded(*args: Any, **kwargs: Any) -> Any:
        listed = _listed(args)
        given = listed[hasattr(function, "jinja_pass_arg") :]
        if name not in ("length", "count", "first", "last"):
            _repeats_text(name, _charged([*given, *kwargs.values()]))
        return _charged(function(*listed, **kwargs))

    return bounded


def _to_json(
    value: Any, ensure_ascii: bool = False, indent: int | None = None, **options: Any
) -> str:
    encoder = json.JSONEncoder(
        ensure_ascii=ensure_ascii, indent=indent and min(indent, 16), **options
    )
    return "".join(_turns(encoder.iterencode(value)))


def _refuse(message: str) -> NoReturn:
    raise ArgumentError(f"the chat template refuses these messages: {message}")


def _arithmetic(operator: str, left: Any, right: Any) -> Any:
    """`*`, `%` and `**` could make any amount of data in one step, from text or by powers."""
    if operator == "*":
        _spend(abs(left * len(str(right))) if isinstance(left, int) and _length(right) else 0)
        _spend(abs(right * len(str(left))) if isinstance(right, int) and _length(left) else 0)
    if operator == "**" or (operator == "%" and isinstance(left, str)):
        raise ArgumentError(f"the chat template uses `{operator}` in a way that is not allowed")
    result = left * right if operator == "*" else left % right
    if isinstance(result, int) and abs(result) > 2**64:
        _spend(_left.get() + 1)
    return result


@functools.cache
def _environment() -> Any:
    sandbox, runtime = (require(f"jinja2.{x}", "A chat template") for x in ("sandbox", "runtime"))

    class Namespace(runtime.Namespace):  # type: ignore[name-defined]
        def __repr__(self) -> str:  # its size is not known when it is charged for
            return "<namespace>"

    class Environment(sandbox.ImmutableSandboxedEnvironment):  # type: ignore[name-defined]
        intercepted_binops = frozenset({"*", "%", "**"})

        def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
            return _arithmetic(operator, left, right)

        def is_safe_attribute(self, owner: Any, name: str, value: Any) -> bool:
            is_allowed = name in _METHODS or isinstance(owner, Namespace | runtime.LoopContext)
            return is_allowed and super().is_safe_attribute(owner, name, value)

        def wrap_str_format(self, value: Any) -> None:
            """Jinja would hand out `str.format`, whose fields may be of any width."""

        def call(self, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            listed = _listed(args)
            if isinstance(text := getattr(function, "__self__", None), str):
                _repeats_text(function.__name__, _charged([text, *listed]))
            return super().call(context, function, *listed, **kwargs)

    options = {"trim_blocks": True, "lstrip_blocks": True, "optimized": False}
    environment = Environment(extensions=["jinja2.ext.loopcontrols"], **options)
    allowed = {name: _bounded(name, environment.filters[name]) for name in _FILTERS.split()}
    environment.filters = allowed | {"tojson": _to_json, "safe": _looked_at}
    environment.filters.update(charged=_charged, looked_at=_looked_at, turns=_turns)
    for name in ("divisibleby", "even", "odd"):  # which on text would be `%`
        test = environment.tests[name]
        environment.tests[name] = lambda x, *rest, test=test: not _length(x) and test(x, *rest)
    environment.globals = {
        "dict": dict,
        "namespace": Namespace,
        "range": sandbox.safe_range,
        "raise_exception": _refuse,
        "strftime_now": lambda form: datetime.datetime.now().strftime(form[:100]),
    }
    return environment


@functools.lru_cache(maxsize=16)
def _compiled(source: str) -> Any:
    environment = _environment()
    nodes, visitor = (require(f"jinja2.{x}", "A chat template") for x in ("nodes", "visitor"))
    making = (nodes.BinExpr, nodes.Call, nodes.Concat, nodes.Dict, nodes.List, nodes.Tuple)
    reading = (nodes.Const, nodes.Getattr, nodes.Getitem, nodes.Name, nodes.TemplateData)

    def through(name: str, node: Any) -> Any:
        return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)

    class Charging(visitor.NodeTransformer):  # type: ignore[name-defined]
        def visit(self, node: Any) -> Any:
            node = self.generic_visit(node)
            if isinstance(node, nodes.For):
                node.iter = through("turns", node.iter)
            elif isinstance(node, nodes.Output):
                node.nodes = [through("charged", each) for each in node.nodes]
            elif isinstance(node, making + reading) and getattr(node, "ctx", "load") == "load":
                return through("charged" if isinstance(node, making) else "looked_at", node)
            return node

    # These tags only mark the assistant's turns.
    source = re.sub(r"({%-?\s*(?:end)?)generation(\s*-?%})", _as_condition, source)
    tree = Charging().visit(environment.parse(source))
    return environment.from_string(tree.set_environment(environment))


def _as_condition(tag: "re.Match[str]") -> str:
    return tag[1] + ("if" if tag[1].endswith("end") else "if true") + tag[2]


def render_chat(template: str, variables: Mapping[str, Any]) -> str:
    """The text of a conversation, given the `messages` and whatever else the template names."""
    if len(template) > _LONGEST_TEMPLATE:
        raise ArgumentError(f"a chat template can be at most {_LONGEST_TEMPLATE:,} characters long")
    _left.set(_BUDGET + _PASSES * len(repr(variables)))
    _deadline.set(time.thread_time() + _MOST_SECONDS)
    try:
        return str(_compiled(template).render(variables))
    except LayerkitError:
        raise
    except Exception as error:  # whatever the template's code does wrong
        raise ArgumentError(f"the chat template failed: {error!r:.300}") from None
