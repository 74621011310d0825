"""What case, punctuation and white space are: in every script, or as in Keras in ASCII alone."""

import re
import string
import unicodedata
from collections.abc import Callable

STANDARDS = ("lower_and_strip_punctuation", "lower", "strip_punctuation", None)
SPLITS = ("whitespace", "character", None)

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_IN_ASCII: dict[str, dict[int, int | None]] = {
    "lower_and_strip_punctuation": {**_LOWER, **_NO_PUNCTUATION},
    "lower": {**_LOWER},
    "strip_punctuation": {**_NO_PUNCTUATION},
}
_ASCII_WORDS: Callable[[str], list[str]] = re.compile(r"\S+", re.ASCII).findall
_WORDS: Callable[[str], list[str]] = re.compile(r"[^\s\u200b]+").findall  # \u200b has no width
# Soft hyphens, marks of direction, word joiners and byte order marks, which no reader sees.
_UNSEEN = re.compile("[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


class _Punctuation(dict[int, int | None]):
    """A table for `str.translate`, which fills as characters are met."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        goes = unicodedata.category(character).startswith("P") or _UNSEEN.match(character)
        return self.setdefault(code, None if goes else code)


_PUNCTUATION = _Punctuation(_NO_PUNCTUATION)


def standardized(text: str, standard: str | None, unicode: bool) -> str:
    if standard is None:
        return text
    if not unicode or text.isascii():
        return text.translate(_IN_ASCII[standard])
    if standard != "strip_punctuation":
        text = text.replace("İ", "i").lower()  # which would keep its dot as a mark of its own
    text = text if standard == "lower" else text.translate(_PUNCTUATION)
    return unicodedata.normalize("NFC", text)  # an accent may be stored apart from its letter


def tokens_of(text: str, split: str | None, unicode: bool) -> list[str]:
    if split == "whitespace":
        return _WORDS(text) if unicode and not text.isascii() else _ASCII_WORDS(text)
    return list(text) if split == "character" else [text]
