import numpy as np

from layerkit.core.dispatch import apply
from layerkit.training.kernels import SHUFFLED_ROWS, require_finite
from tests.ops.table import row

WORD = 2**64


def scramble(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31


def permuted(seed, number, rows, place):
    bits = max(8, (rows - 1).bit_length())
    widths = [bits // 2, bits - bits // 2]
    start = scramble((scramble(seed) + number) % WORD)
    while True:
        halves = list(divmod(place, 2 ** widths[1]))
        for turn in range(6):
            x = (halves[1 - turn % 2] + scramble((start + turn) % WORD)) * 0x9E3779B97F4A7C15 % WORD
            halves[turn % 2] ^= (x ^ x >> 32) * 0xBF58476D1CE4E5B9 % WORD >> 64 - widths[turn % 2]
        place = halves[0] * 2 ** widths[1] + halves[1]
        if place < rows:
            return place


row(
    "shuffled_rows",
    lambda key: apply(SHUFFLED_ROWS, (key,), (700, 40)),
    lambda key: np.array(
        [permuted(int(key[0]), int(key[1]), 700, int(key[2]) + i) for i in range(40)]
    ),
    lambda draw: [draw.integers(0, 600, 3, dtype="int64")],
    order=0,
)
row(
    "require_finite",
    lambda x: require_finite(x) or x + 1,
    lambda x: x + 1,
    lambda draw: [draw.normal()],
    order=0,
)
