"""Trains a small convnet to read handwritten digits. The data ships with layerkit."""

import argparse

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
args = parser.parse_args()

lk.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = lk.datasets.digits.load_data()
x_train, x_test = x_train[..., None] / 16, x_test[..., None] / 16

model = lk.Sequential(
    [
        lk.Input((8, 8, 1)),
        layers.Conv2D(32, 3, padding="same", activation="relu"),
        layers.Conv2D(64, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dropout(0.5),
        layers.Dense(10, activation="softmax"),
    ]
)
model.summary()
model.compile(lk.optimizers.Adam(0.003), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, epochs=8 if args.quick else 20)

loss, accuracy = model.evaluate(x_test, y_test, verbose=0)
print(f"Accuracy on {len(x_test)} held-out digits: {accuracy:.1%}")
print("Predicted:", model.predict(x_test[:15]).argmax(axis=1))
print("True:     ", y_test[:15])
