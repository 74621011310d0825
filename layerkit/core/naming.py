"""Default names, numbered as Keras numbers them: dense, dense_1, dense_2."""

import collections
import functools
import itertools
import re
import threading

_counters: collections.defaultdict[str, itertools.count] = collections.defaultdict(itertools.count)


@functools.cache
def snake_case(name: str) -> str:
    """Conv2D gives conv2d, SimpleRNN simple_rnn and LeakyReLU leaky_re_lu."""
    word_starts = r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])"
    return re.sub(word_starts, "_", re.sub(r"\W", "", name)).lower()


def unique_name(stem: str) -> str:
    number = next(_counters[stem])
    return f"{stem}_{number}" if number else stem


def reset_names() -> None:
    _counters.clear()
    name_scopes.prefix = ""


class _NameScope(threading.local):
    prefix = ""  # the enclosing `name_scope` blocks, each followed by "/"


name_scopes = _NameScope()


def scoped_name(name: str) -> str:
    return name_scopes.prefix + name
