"""Trains with a loop of your own: a tape, an optimizer and metrics, with no `fit`."""

import argparse

import layerkit as lk
from layerkit import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()

lk.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = lk.datasets.digits.load_data()
batches = lk.data.Dataset.from_tensor_slices((x_train, y_train)).shuffle(len(x_train)).batch(32)

model = lk.Sequential(
    [
        lk.Input((8, 8)),
        layers.Rescaling(1 / 16),
        layers.Flatten(),
        layers.Dense(128, "relu", kernel_regularizer=lk.regularizers.L2(1e-4)),
        layers.Dropout(0.2),
        layers.Dense(10),
    ]
)
crossentropy = lk.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = lk.optimizers.Adam(0.005)
mean_loss, test_accuracy = lk.metrics.Mean(), lk.metrics.SparseCategoricalAccuracy()


def train_step(images, labels):
    with lk.GradientTape() as tape:
        logits = model(images, training=True)  # dropout acts only when training
        loss = crossentropy(labels, logits) + sum(model.losses)  # those hold the L2 penalty
    gradients = tape.gradient(loss, model.trainable_weights)
    optimizer.apply(gradients, model.trainable_weights)
    mean_loss.update(loss, sample_weight=len(labels))  # the last batch is shorter


if not args.eager:
    train_step = lk.function(train_step)  # the whole step becomes one call into C

for epoch in range(1, 4 if args.quick else 21):
    mean_loss.reset()
    for images, labels in batches:
        train_step(images, labels)

    test_accuracy.reset()
    test_accuracy.update(y_test, model(x_test))
    accuracy = float(test_accuracy.result())
    print(f"Epoch {epoch}: loss {float(mean_loss.result()):.4f}, test accuracy {accuracy:.1%}")
