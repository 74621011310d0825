"""The public functions on tensors, by name, and how other types take them over.

A function runs as written until it meets something it cannot compute on: a symbolic tensor outside
any layer, or a type with rules of its own. That raises `Redirect`, which the function's wrapper
turns into a node of a Functional model or a call of the type's rule. Ordinary calls pay nothing.
"""

import functools
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any, TypeVar, cast

from layerkit.core.errors import ArgumentError, LayerkitError, SymbolicError
from layerkit.core.loader import loader
from layerkit.core.option_errors import wrong_option
from layerkit.core.tracebacks import shorten_traceback

F = TypeVar("F", bound=Callable[..., Any])

# Keys are paths below `layerkit`, less any "ops.": "add", "image.resize", "random.normal",
# "tf.math.reduce_sum". Saved models refer to functions by these names.
FUNCTIONS: dict[str, Callable[..., Any]] = {}
TYPE_RULES: dict[type, dict[str, Callable[..., Any]]] = {}
RULED_NAMES: set[str] = set()  # the functions for which some type has a rule

Handler = Callable[[str, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]


class Redirect(SymbolicError):
    """`handle(name, function, args, kwargs)` does what the interrupted function could not."""

    def __init__(self, message: str, handle: Handler) -> None:
        super().__init__(message)
        self.handle = handle


def publish(name: str, function: F, module: str) -> F:
    """Wraps a function on tensors for export from `module`, and registers it as `name`."""

    @functools.wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Redirect as redirect:
            handle = redirect.handle
        except LayerkitError as error:
            shorten_traceback(error)
            raise
        except (TypeError, ValueError, OverflowError) as error:
            if (clearer := wrong_option(name, function, args, kwargs)) is None:
                raise
            raise clearer from error
        return handle(name, function, args, kwargs)

    public.__module__ = module
    public.__name__ = public.__qualname__ = name.rpartition(".")[2]
    public.__dict__["function_name"] = name
    FUNCTIONS[name] = public
    return cast(F, public)


def published_name(function: object) -> str:
    """The name under which `publish` registered this function, or "" for anything else."""
    return str(getattr(function, "function_name", ""))


def publish_all(
    namespace: dict[str, Any], prefix: str = "", skip: Collection[Callable[..., Any]] = ()
) -> None:
    """Replaces each function that a package re-exports with its published form.

    The defining files keep the bare functions, so that when one calls another it is the outer one
    that becomes a node of a model. `skip` lists those that are not functions on tensors.
    """
    for name, value in namespace.items():
        is_public = isinstance(value, FunctionType) and not name.startswith("_")
        if is_public and value not in skip and "function_name" not in vars(value):
            namespace[name] = publish(prefix + name, value, namespace["__name__"])


def register_rule(function: Callable[..., Any] | str, kind: type) -> Callable[[F], F]:
    """Decorates what a function of `layerkit.ops` does when an argument is of type `kind`.

    The rule gets the arguments as they were given. Operators follow their functions, so a rule for
    `ops.add` also serves `tensor + value`.

    Args:
        function: The function, such as `ops.add`, or its name.
        kind: Your class. Its subclasses share the rule.
    """
    name = function if isinstance(function, str) else published_name(function)
    if loader().published_function(name) is None:
        raise ArgumentError(f"expected a function of layerkit.ops or its name, got {function!r}")

    def register(rule: F) -> F:
        TYPE_RULES.setdefault(kind, {})[name] = rule
        RULED_NAMES.add(name)
        return rule

    return register


def rules_for(value: object) -> dict[str, Callable[..., Any]] | None:
    return next((TYPE_RULES[kind] for kind in type(value).__mro__ if kind in TYPE_RULES), None)


def redirect_to_rules(value: object) -> Redirect:
    rules, kind = rules_for(value) or {}, type(value).__name__

    def handle(name: str, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if name not in rules:
            raise ArgumentError(
                f"{name} has no rule for a {kind}; these have: {', '.join(sorted(rules))}. "
                "Make it a dense tensor first, or add a rule with register_rule."
            )
        return rules[name](*args, **kwargs)

    return Redirect(f"expected a dense tensor, got a {kind}", handle)
