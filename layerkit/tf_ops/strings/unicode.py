"""Between encoded strings and their characters.

`errors` says what becomes of bytes or numbers that are no character: "replace" puts
`replacement_char` in their place, "ignore" drops them, and "strict" raises.
"""

import codecs
import functools
import sys
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.validation import one_of, whole_number
from layerkit.tf_ops.conversion import operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import map_strings, map_to_rows, reduce_rows

_ERRORS = ("replace", "ignore", "strict")
_OUTPUT_ENCODINGS = ("UTF-8", "UTF-16-BE", "UTF-32-BE")
_SURROGATES = range(0xD800, 0xE000)
_MARK = "layerkit.mark"


def _mark(error: Any) -> tuple[str, int]:
    """Stands for bad bytes with a surrogate, which no good text has, that gives their number."""
    return chr(_SURROGATES[error.end - error.start]), error.end


codecs.register_error(_MARK, _mark)


def _is_character(point: int) -> bool:
    return 0 <= point <= sys.maxunicode and point not in _SURROGATES


class _Decoder:
    def __init__(self, encoding: str, errors: str, replacement: int, no_controls: Any) -> None:
        try:
            self.preamble = len("".encode(encoding))
        except (LookupError, TypeError):
            raise ArgumentError(f"{encoding!r} is not an encoding that Python knows") from None
        if not _is_character(whole_number("replacement_char", replacement, 0)):
            raise ArgumentError(f"replacement_char is not a character: {replacement}")
        self.encoding, self.errors = encoding, one_of("errors", errors, _ERRORS)
        self.replacement, self.least = replacement, 32 if no_controls else 0

    def _marked(self, data: bytes) -> str:
        try:
            return data.decode(self.encoding, "strict" if self.errors == "strict" else _MARK)
        except UnicodeDecodeError as error:
            message = f"{data!r:.60} is not {self.encoding} text, from its byte {error.start}"
            raise ArgumentError(message) from None

    def _is_good(self, point: int) -> bool:
        return point >= self.least and point not in _SURROGATES

    def _is_kept(self, point: int) -> bool:
        return self.errors != "ignore" or self._is_good(point)

    def points(self, data: bytes) -> list[int]:
        kept = filter(self._is_kept, map(ord, self._marked(data)))
        return [point if self._is_good(point) else self.replacement for point in kept]

    def characters(self, data: bytes) -> list[bytes]:
        return [chr(point).encode(self.encoding, "replace") for point in self.points(data)]

    def offsets(self, data: bytes) -> list[int]:
        found, place = [], 0
        for character in self._marked(data):
            found += [place] * self._is_kept(point := ord(character))
            if point in _SURROGATES:
                place += point - _SURROGATES[0]
            else:
                place += len(character.encode(self.encoding)) - self.preamble
        return found


@published("strings.unicode_decode")
def unicode_decode(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """Each string's code points, as int32 along a new ragged axis."""
    decoder = _Decoder(input_encoding, errors, replacement_char, replace_control_characters)
    return map_to_rows(decoder.points, input, "int32")


@published("strings.unicode_decode_with_offsets")
def unicode_decode_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, Any]:
    """What `unicode_decode` gives, and the byte at which each character starts."""
    decoder = _Decoder(input_encoding, errors, replacement_char, replace_control_characters)
    return map_to_rows(decoder.points, input, "int32"), map_to_rows(decoder.offsets, input, "int64")


@published("strings.unicode_split")
def unicode_split(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """Each string's characters, as strings along a new ragged axis."""
    return map_to_rows(_Decoder(input_encoding, errors, replacement_char, False).characters, input)


@published("strings.unicode_split_with_offsets")
def unicode_split_with_offsets(
    input: Any,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> tuple[Any, Any]:
    """What `unicode_split` gives, and the byte at which each character starts."""
    decoder = _Decoder(input_encoding, errors, replacement_char, False)
    return map_to_rows(decoder.characters, input), map_to_rows(decoder.offsets, input, "int64")


def _encoded(encoding: str, errors: str, replacement: int, points: list[int]) -> bytes:
    if bad := [point for point in points if not _is_character(point)]:
        if errors == "strict" or not _is_character(replacement):
            raise ArgumentError(f"{bad[0]} is not the code point of a character")
        kept = filter(_is_character, points) if errors == "ignore" else points
        points = [point if _is_character(point) else replacement for point in kept]
    return "".join(map(chr, points)).encode(encoding)


@published("strings.unicode_encode")
def unicode_encode(
    input: Any,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """A string for each row of code points, in "UTF-8", "UTF-16-BE" or "UTF-32-BE"."""
    if not (x := operand(input)).dtype.is_integer:
        raise DTypeError(f"code points are integers, got {x.dtype}")
    encoding = one_of("output_encoding", output_encoding, _OUTPUT_ENCODINGS)
    options = encoding, one_of("errors", errors, _ERRORS), replacement_char
    return reduce_rows(functools.partial(_encoded, *options), x)


@published("strings.unicode_transcode")
def unicode_transcode(
    input: Any,
    input_encoding: str,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """Each string in another encoding: "UTF-8", "UTF-16-BE" or "UTF-32-BE"."""
    decoder = _Decoder(input_encoding, errors, replacement_char, replace_control_characters)
    encoding = one_of("output_encoding", output_encoding, _OUTPUT_ENCODINGS)
    return map_strings(lambda data: "".join(map(chr, decoder.points(data))).encode(encoding), input)
