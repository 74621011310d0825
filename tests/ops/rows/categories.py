import numpy as np

from layerkit.core.dispatch import apply
from layerkit.ops.nn.categories import HASH_TEXT, REQUIRE_FOUND, hash_integers
from tests.ops.table import row

BINS = 1_000_003
# What TensorFlow gives, for a length on each path of FarmHash.
FARM_TEXT = {
    "": 377723,
    "a": 291400,
    "é": 47472,
    "abcd": 267500,
    "abcdefgh": 229479,
    "a" * 17: 216284,
    "b" * 33: 307724,
    "c" * 65: 768076,
    "hello world, " * 12: 4540,
}
SIP_TEXT = {"": 953272, "a": 554259, "abcdefgh": 676107, "hello world, " * 12: 847270}
FARM_NUMBERS = {1: 361198, 2: 476982, -5: 537901, 2**40: 599946}


def text_row(name, known, salt):
    def inputs(draw):
        texts = [text.encode() for text in draw.rng.choice(list(known), draw.long())]
        ends = np.cumsum(list(map(len, texts)), dtype="int64")
        return [np.frombuffer(b"".join(texts), "uint8"), ends]

    def reference(text, ends):
        texts = [text[begin:end].tobytes().decode() for begin, end in zip([0, *ends], ends)]
        return np.array([known[each] for each in texts], "int64")

    row(name, lambda *x: apply(HASH_TEXT, x, (BINS, salt)), reference, inputs, order=0)


text_row("hash_text", FARM_TEXT, None)
text_row("hash_text salted", SIP_TEXT, (133, 137))
row(
    "hash_integers",
    lambda x: hash_integers(x, BINS),
    lambda x: np.array([FARM_NUMBERS[number] for number in x], "int64"),
    lambda draw: [draw.rng.choice(list(FARM_NUMBERS), draw.long())],
    order=0,
)
row(
    "require_found",
    lambda places: apply(REQUIRE_FOUND, (places, places)),
    lambda places: places,
    lambda draw: [draw.integers(-1, 9, draw.long(), dtype="int64")],
    order=0,
)
