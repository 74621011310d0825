"""A small residual network for the digits, built with the functional API."""

import argparse

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

EPOCHS, BATCH_SIZE = 2 if args.quick else 12, 32


def convolve(x, filters, size, strides=1):
    x = layers.Conv2D(filters, size, strides, padding="same", use_bias=False)(x)
    return layers.BatchNormalization(momentum=0.9)(x)  # the default, 0.99, suits longer runs


def residual_block(x, filters, strides=1):
    """Adds a learnt correction to x, so that gradients have a short way back."""
    correction = convolve(layers.ReLU()(convolve(x, filters, 3, strides)), filters, 3)
    if x.shape != correction.shape:
        x = convolve(x, filters, 1, strides)
    return layers.ReLU()(x + correction)


lk.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = lk.datasets.digits.load_data()
x_train, x_test = x_train[..., None] / 16, x_test[..., None] / 16

images = lk.Input((8, 8, 1))
x = layers.ReLU()(convolve(images, 16, 3))
x = residual_block(x, 16)
x = residual_block(x, 32, strides=2)
x = residual_block(x, 32)
x = layers.GlobalAveragePooling2D()(x)
model = lk.Model(images, layers.Dense(10, activation="softmax")(x))

rate = lk.optimizers.schedules.CosineDecay(0.01, EPOCHS * len(x_train) // BATCH_SIZE)
model.compile(
    optimizer=lk.optimizers.AdamW(rate),
    loss="sparse_categorical_crossentropy",
    metrics=["accuracy"],
    run_eagerly=args.eager,
)
model.fit(x_train, y_train, batch_size=BATCH_SIZE, epochs=EPOCHS)

loss, accuracy = model.evaluate(x_test, y_test, verbose=0)
print(f"{model.count_params():,} weights, held-out accuracy {accuracy:.1%}")
