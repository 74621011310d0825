"""Predicts which customers leave, from a pandas table of numbers and categories. Needs pandas.

The scaling and the vocabularies are layers of the model, so it takes raw rows, also once saved.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use a smaller table")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

NUMBERS, CATEGORIES = ["months", "bill"], ["contract", "region"]


def made_up_customers(count):
    """Stands in for `pd.read_csv`."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "months": rng.integers(1, 72, count),
            "bill": rng.normal(65, 20, count).round(2),
            "contract": rng.choice(["monthly", "yearly"], count),
            "region": rng.choice(["north", "south", "east", "west"], count),
        }
    )
    urge = table.bill / 12 - table.months / 12 + 3 * (table.contract == "monthly") - 6
    return table.assign(left=urge + rng.logistic(size=count) > 0)


lk.utils.set_random_seed(0)
table = made_up_customers(2000 if args.quick else 20000)
train = table.sample(frac=0.8, random_state=0)
test = table.drop(train.index)

# One input for each column, matched to the table by name.
inputs, features = {}, []
for column in NUMBERS + CATEGORIES:
    if column in NUMBERS:
        dtype, encode = "float32", layers.Normalization(axis=None)
    else:
        dtype, encode = "string", layers.StringLookup(output_mode="one_hot")
    encode.adapt(train[column])
    inputs[column] = lk.Input((1,), dtype=dtype, name=column)
    features.append(encode(inputs[column]))

x = layers.Dense(32, activation="relu")(layers.Concatenate()(features))
model = lk.Model(inputs, layers.Dense(1, activation="sigmoid")(x))
model.compile(
    optimizer=lk.optimizers.Adam(0.01),
    loss="binary_crossentropy",
    metrics=["accuracy", lk.metrics.AUC(name="auc")],
    run_eagerly=args.eager,
)

x_train, x_test = dict(train[list(inputs)]), dict(test[list(inputs)])  # a Series for each input
stop = lk.callbacks.EarlyStopping("val_auc", patience=2, restore_best_weights=True)
model.fit(x_train, train.left, epochs=20, validation_split=0.2, callbacks=[stop])
scores = model.evaluate(x_test, test.left, return_dict=True, verbose=0)
print(f"Held-out accuracy {scores['accuracy']:.1%}, area under the ROC curve {scores['auc']:.3f}")

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "customers.h5"))
    loaded = lk.models.load_model(Path(folder, "customers.h5"))

# A category that training never saw, such as this region, gets the slot kept for unknown ones.
new = pd.DataFrame(
    {"months": [2, 60], "bill": [95.0, 40.0], "contract": ["monthly", "yearly"], "region": "abroad"}
)
new["risk"] = loaded.predict(dict(new))[:, 0]
print(new.round(3))
