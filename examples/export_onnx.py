"""Trains a convnet, exports it to ONNX, and runs the file in ONNX Runtime.

Needs `pip install onnx onnxruntime`.
"""

import argparse

import numpy as np
import onnxruntime

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--output", default="digits.onnx", help="the file to write")
args = parser.parse_args()

lk.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = lk.datasets.digits.load_data()

# The scaling is a layer, so the file takes raw pixels.
model = lk.Sequential(
    [
        lk.Input((8, 8), name="pixels"),
        layers.Rescaling(1 / 16),
        layers.Reshape((8, 8, 1)),
        layers.Conv2D(16, 3, activation="relu"),
        layers.Flatten(),
        layers.Dropout(0.2),
        layers.Dense(10, activation="softmax", name="probabilities"),
    ]
)
model.compile(lk.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x_train, y_train, epochs=2 if args.quick else 15, verbose=2)
model.export(args.output, format="onnx")

# This part needs only the file and ONNX Runtime. Any batch size will do.
session = onnxruntime.InferenceSession(args.output)
(probabilities,) = session.run(["probabilities"], {"pixels": x_test.astype("float32")})
accuracy = np.mean(probabilities.argmax(axis=1) == y_test)
print(f"Accuracy of {args.output} in ONNX Runtime: {accuracy:.1%}")

difference = np.abs(probabilities - model.predict(x_test, verbose=0)).max()
print(f"Largest difference from layerkit: {difference:.1e}")
