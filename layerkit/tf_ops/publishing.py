"""How a function with one of TensorFlow's signatures is made public."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from layerkit.core.context import context
from layerkit.core.functions import RULED_NAMES, publish, rules_for
from layerkit.core.symbolic import SymbolicTensor, add_function_node
from layerkit.core.tree import flatten

F = TypeVar("F", bound=Callable[..., Any])


def published(path: str) -> Callable[[F], F]:
    """Decorates the function that TensorFlow calls `tf.<path>`.

    Given a symbolic tensor outside a layer, the whole call becomes one node, which a saved model
    names "tf.<path>". `register_rule` takes the function or that name. A type with no such rule
    is handed on to the functions of `layerkit.ops` that the body calls, and so to their rules.
    """
    name = f"tf.{path}"
    module = f"layerkit.{name}".rpartition(".")[0]

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def whole(*args: Any, **kwargs: Any) -> Any:
            if name in RULED_NAMES and (rule := _rule_for(name, (args, kwargs))):
                return rule(*args, **kwargs)
            result = function(*args, **kwargs)
            first = result[0] if isinstance(result, list | tuple) and result else result
            if type(first) is SymbolicTensor and not context.symbolic:
                return add_function_node(name, function, args, kwargs)  # in place of its parts
            return result

        return cast(F, publish(name, whole, module))

    return decorate


def _rule_for(name: str, arguments: Any) -> Callable[..., Any] | None:
    tables = filter(None, map(rules_for, flatten(arguments)))
    return next((rules[name] for rules in tables if name in rules), None)
