"""Trains a convnet on Fashion-MNIST, and prints a digest of the trained weights.

The digest does not depend on the number of threads: compare `--threads 1` with `--threads 2`.
If the data is not on this machine and cannot be downloaded, the error says where to put it.
"""

import argparse
import hashlib

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use the small built-in digits instead")
parser.add_argument("--threads", type=int, help="the default is one for each core")
args = parser.parse_args()
if args.threads:
    lk.config.set_num_threads(args.threads)

EPOCHS, BATCH_SIZE = 4, 64

lk.utils.set_random_seed(0)
dataset = lk.datasets.digits if args.quick else lk.datasets.fashion_mnist
(x_train, y_train), (x_test, y_test) = dataset.load_data()
x_train, x_test = (
    x_train[..., None],
    x_test[..., None],
)  # the pixels stay bytes until a batch is cut

model = lk.Sequential(
    [
        lk.Input(x_train.shape[1:]),
        layers.Rescaling(1 / int(x_train.max())),
        layers.Conv2D(16, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.Conv2D(32, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dense(128, activation="relu"),
        layers.Dropout(0.2),
        layers.Dense(10),
    ]
)

# A rate that starts high and falls to zero gets further in a few epochs than a constant one.
rate = lk.optimizers.schedules.CosineDecay(0.005, EPOCHS * len(x_train) // BATCH_SIZE)
model.compile(
    optimizer=lk.optimizers.Adam(rate),
    loss=lk.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=["accuracy"],
)
model.fit(x_train, y_train, batch_size=BATCH_SIZE, epochs=EPOCHS)

loss, accuracy = model.evaluate(x_test, y_test, batch_size=500, verbose=0)
digest = hashlib.sha256(b"".join(weight.tobytes() for weight in model.get_weights())).hexdigest()
print(f"Accuracy on {len(x_test)} test images: {accuracy:.2%}")
print(f"Instruction set: {lk.config.isa()}. Threads: {lk.config.get_num_threads()}.")
print(f"Digest of the weights: {digest[:16]}")
