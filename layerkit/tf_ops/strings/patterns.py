"""Regular expressions in RE2's syntax, which TensorFlow uses, run by Python's `re`."""

import functools
import itertools
import re
import sys
import unicodedata
from typing import Any

from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import map_strings, one_string

Ranges = list[tuple[int, int]]

# Each pair of characters is a range.
_NAMED_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "digit": "09",
    "cntrl": "\0\x1f\x7f\x7f",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "upper": "AZ",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
    "d": "09",
    "s": "\t\n\f\r  ",
    "w": "09AZ__az",
}
_CLASS = r"\\[dDsSwW]|\\[pP](?:\{[^}]*\}|.)"
_ESCAPE = r"\\x\{[0-9a-fA-F]+\}|\\x..|\\[0-7]{1,3}|\\."
_SET_ITEM = re.compile(rf"\[:\^?[a-z]+:\]|{_CLASS}|{_ESCAPE}|.", re.DOTALL)
_TOKEN = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]|{_CLASS}|{_ESCAPE}"
    r"|\(\?[ims]*(?:-[ims]+)?[:)]|\(\?<(?=\w)|\{,|.",
    re.DOTALL,
)
_OUTSIDE_SETS = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", r"\z": r"\Z", "(?<": "(?P<", "{,": r"\{,"}


@functools.cache
def _categories() -> list[tuple[str, int, int]]:
    runs, start = [], 0
    every = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    for category, run in itertools.groupby(every):
        end = start + len(list(run))
        runs.append((category, start, end - 1))
        start = end
    return runs


def _complement(ranges: Ranges) -> Ranges:
    starts = [0, *(last + 1 for _, last in ranges)]
    ends = [*(first - 1 for first, _ in ranges), sys.maxunicode]
    return [(first, last) for first, last in zip(starts, ends) if first <= last]


def _class_ranges(token: str) -> Ranges | None:
    """The characters of a class such as `\\w`, `\\p{Lu}` or `[:punct:]`; or None if it is none."""
    if token[:2] in (r"\p", r"\P"):
        name, negated = token[2:].strip("{^}"), (token[1] == "P") != ("^" in token)
        prefix = "" if name == "Any" else name or "?"
        ranges = [(first, last) for kind, first, last in _categories() if kind.startswith(prefix)]
        if not ranges:
            raise UnsupportedError(
                f"{token} is not one of Unicode's general categories, such as \\p{{L}}. For a "
                "script, write its ranges, as in [\\x{4e00}-\\x{9fff}]."
            )
    elif token.startswith("[:") or re.fullmatch(_CLASS, token):
        name, negated = token.strip("\\[:^]").lower(), "^" in token or token.isupper()
        if name not in _NAMED_CLASSES:
            raise ArgumentError(f"{token} is not a class of characters")
        ends = list(map(ord, _NAMED_CLASSES[name]))
        ranges = list(zip(ends[::2], ends[1::2]))
    else:
        return None
    return _complement(ranges) if negated else ranges


def _item(token: str) -> str:
    """A character or a class, as it is written within a set."""
    if (ranges := _class_ranges(token)) is not None:
        return "".join(f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges)
    if token.startswith(r"\x{"):
        return f"\\U{int(token[3:-1], 16):08x}"
    return token if len(token) > 1 else re.escape(token)


def _set(token: str) -> str:
    negated = token[1] == "^"
    items, parts, place = _SET_ITEM.findall(token[1 + negated : -1]), [], 0
    while place < len(items):
        is_range = items[place + 1 : place + 2] == ["-"] and place + 2 < len(items)
        is_range = is_range and _class_ranges(items[place]) is None
        parts.append("-".join(map(_item, items[place : place + 1 + 2 * is_range : 2])))
        place += 1 + 2 * is_range
    return "[" + "^" * negated + "".join(parts) + "]"


def _translated(pattern: str) -> str:
    # For each open group, the flags that were set partway through it. Python wants these scoped.
    scopes: list[list[str]] = [[]]
    multiline, parts = [False], []
    for token in _TOKEN.findall(pattern):
        if token.startswith("("):
            on, _, off = token[2:-1].partition("-")
            is_multiline = "m" in on or (multiline[-1] and "m" not in off)
            if token.endswith(")"):
                scopes[-1].append(token := token[:-1] + ":")
                multiline[-1] = is_multiline
            else:
                scopes.append([])
                multiline.append(is_multiline)
        elif token == "|":
            token = ")" * len(scopes[-1]) + "|" + "".join(scopes[-1])
        elif token == ")" and len(scopes) > 1:
            token *= len(scopes.pop()) + 1
            multiline.pop()
        elif token == "$" and not multiline[-1]:
            token = r"\Z"  # Python's $ also matches before a last line feed
        elif token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token.startswith("[") and len(token) > 1:
            token = _set(token)
        elif token.startswith(r"\x{") or _class_ranges(token) is not None:
            token = f"[{_item(token)}]"
        parts.append(_OUTSIDE_SETS.get(token, token))
    return "".join(parts) + ")" * len(scopes[0])


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


@functools.lru_cache(maxsize=256)
def _compiled(pattern: bytes) -> re.Pattern[str]:
    try:
        return re.compile(_translated(_text(pattern)))
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise ArgumentError(f"{_text(pattern)!r:.80} is not a valid pattern: {cause}") from None


@functools.lru_cache(maxsize=256)
def _template(rewrite: bytes, groups: int) -> tuple[str | int, ...]:
    """The text to put in, with a number for each group that it names."""
    parts: list[str | int] = []
    for token in re.findall(r"\\.?|[^\\]+", _text(rewrite), re.DOTALL):
        if token[0] != "\\" or token == "\\\\":
            parts.append(token.removeprefix("\\"))
        elif token[1:].isdecimal() and int(token[1:]) <= groups:
            parts.append(int(token[1:]))
        else:
            raise ArgumentError(
                f"the rewrite has {token}, but may have only \\\\ and \\0 to \\{min(groups, 9)}"
            )
    return tuple(parts)


@published("strings.regex_full_match")
def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    """Whether the whole of each string matches `pattern`."""
    match = _compiled(one_string(pattern, "pattern")).fullmatch
    return map_strings(lambda data: match(_text(data)) is not None, input, "bool")


@published("strings.regex_replace")
def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Any:
    """Each string with its matches of `pattern`, or the first alone, replaced by `rewrite`.

    In `rewrite`, `\\1` to `\\9` stand for groups and `\\0` for the whole match.
    """
    compiled = _compiled(one_string(pattern, "pattern"))
    template = _template(one_string(rewrite, "rewrite"), compiled.groups)

    def replaced(data: bytes) -> bytes:
        last_end = -1

        def replacement(match: re.Match[str]) -> str:
            nonlocal last_end
            if match.end() == last_end:  # RE2 finds no empty match right after another
                return ""
            last_end = match.end()
            return "".join([x if isinstance(x, str) else match[x] or "" for x in template])

        text = compiled.sub(replacement, _text(data), 0 if replace_global else 1)
        return text.encode(errors="surrogateescape")

    return map_strings(replaced, input)
