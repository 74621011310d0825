"""A transformer that tells praise from complaint, starting from raw strings.

The reviews are made up on the spot. Each sets two clauses against each other, and the one after
"but" decides. So the words alone say nothing: the model has to use their order.
"""

import argparse
import random

import numpy as np

import layerkit as lk
from layerkit import layers, ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

LENGTH, WIDTH, HEADS = 16, 32, 2
OPENINGS = ["", "Honestly,", "I must say", "If you ask me,"]
SUBJECTS = ["the plot", "the cast", "the music", "the last scene", "it"]
ADVERBS = ["", "very", "a bit"]
ADJECTIVES = [["dull", "clumsy", "awful", "tiring"], ["great", "moving", "clever", "lovely"]]


def clause(liked):
    return (
        f"{random.choice(SUBJECTS)} was {random.choice(ADVERBS)} {random.choice(ADJECTIVES[liked])}"
    )


def review(liked):
    return f"{random.choice(OPENINGS)} {clause(1 - liked)}, but {clause(liked)}."


class WordsAndPositions(layers.Layer):
    def __init__(self, vocabulary_size, **kwargs):
        super().__init__(**kwargs)
        self.words = layers.Embedding(vocabulary_size, WIDTH)
        self.positions = layers.Embedding(LENGTH, WIDTH)

    def call(self, ids):
        return self.words(ids) + self.positions(ops.arange(LENGTH))

    def compute_mask(self, ids, mask=None):
        return ops.not_equal(ids, 0)  # attention and pooling then pass over the padding


def transformer_block(x):
    attended = layers.MultiHeadAttention(HEADS, WIDTH // HEADS, dropout=0.1)(x, x)
    x = layers.LayerNormalization()(layers.Add()([x, attended]))
    mixed = layers.Dense(WIDTH)(layers.Dense(2 * WIDTH, activation="gelu")(x))
    return layers.LayerNormalization()(layers.Add()([x, mixed]))


lk.utils.set_random_seed(0)
labels = np.random.randint(2, size=1500 if args.quick else 5000)
texts = np.array([review(label) for label in labels])
x_train, y_train, x_test, y_test = texts[300:], labels[300:], texts[:300], labels[:300]

vectorize = layers.TextVectorization(output_sequence_length=LENGTH)
vectorize.adapt(x_train)

strings = lk.Input((), dtype="string")
x = WordsAndPositions(vectorize.vocabulary_size())(vectorize(strings))
x = layers.GlobalAveragePooling1D()(transformer_block(x))
model = lk.Model(strings, layers.Dense(1, activation="sigmoid")(x))

model.compile(
    lk.optimizers.Adam(0.003), "binary_crossentropy", metrics=["accuracy"], run_eagerly=args.eager
)
model.fit(x_train, y_train, epochs=4 if args.quick else 6)

loss, accuracy = model.evaluate(x_test, y_test, verbose=0)
print(f"Held-out accuracy: {accuracy:.1%}")
pair = ["The plot was dull, but the cast was great.", "The cast was great, but the plot was dull."]
for text, (chance,) in zip(pair, model.predict(np.array(pair))):
    print(f"{chance:4.0%} praise: {text}")
