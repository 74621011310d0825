"""An LSTM that predicts the next character of a text, and then writes some of its own.

With no file given, it learns a rule: the text is lines such as "three plus four is seven."
"""

import argparse
import random
from pathlib import Path

import numpy as np

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?", type=Path, help="a UTF-8 text to learn from")
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

LENGTH, UNITS = 48, 64
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight"]


def random_sum():
    a, b = random.randrange(5), random.randrange(5)
    return f"{NUMBERS[a]} plus {NUMBERS[b]} is {NUMBERS[a + b]}.\n"


lk.utils.set_random_seed(0)
text = args.file.read_text("utf-8") if args.file else "".join(random_sum() for _ in range(3000))
alphabet, ids = np.unique(list(text), return_inverse=True)
rows = ids[: len(ids) - len(ids) % (LENGTH + 1)].reshape(-1, LENGTH + 1)


class LanguageModel(lk.Model):
    def __init__(self):
        super().__init__()
        self.embedding = layers.Embedding(len(alphabet), 16)
        self.lstm = layers.LSTM(UNITS, return_sequences=True, return_state=True)
        self.head = layers.Dense(len(alphabet))

    def read(self, ids, state=None):
        """Gives the logits of the character after each of `ids`, and the state to go on from."""
        outputs, *state = self.lstm(self.embedding(ids), initial_state=state)
        return self.head(outputs), state

    def call(self, ids):
        return self.read(ids)[0]


model = LanguageModel()
model.compile(
    optimizer=lk.optimizers.Adam(0.01, global_clipnorm=1.0),
    loss=lk.losses.SparseCategoricalCrossentropy(from_logits=True),
    run_eagerly=args.eager,
)
# The target is the input, moved along by one character.
history = model.fit(rows[:, :-1], rows[:, 1:], epochs=2 if args.quick else 30, validation_split=0.1)
perplexity = np.exp(history.history["val_loss"][-1])
print(f"Held-out perplexity: {perplexity:.2f}. Blind guessing has {len(alphabet)}.")


def draw_next(character, state, temperature=0.5):
    logits, state = model.read(character, state)
    return lk.random.categorical(logits[:, -1] / temperature, 1), state


if not args.eager:
    draw_next = lk.function(draw_next)  # each call still draws fresh random numbers

character, state, sample = lk.tensor(ids[None, :1], "int32"), None, text[0]
for _ in range(200):
    character, state = draw_next(character, state)
    sample += alphabet[character.item()]
print(sample)
