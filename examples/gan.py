"""Trains a DCGAN on the digits in a loop of its own, and then uses each half of it alone.

Kill it at any moment and run it again: it goes on from its last checkpoint, and ends with the same
weights as a run that was left alone. Delete the folder to start afresh.
"""

import argparse
from pathlib import Path

import numpy as np

import layerkit as lk
from layerkit import layers, ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="train only briefly")
parser.add_argument("--folder", type=Path, default="runs/gan", help="for checkpoints and samples")
args = parser.parse_args()

LATENT, BATCH_SIZE = 16, 64
STEPS, STEPS_PER_SAVE, WIDTH = (60, 20, 16) if args.quick else (4000, 200, 32)

lk.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = lk.datasets.digits.load_data()
x_train, x_test = (x[..., None].astype("float32") / 8 - 1 for x in (x_train, x_test))
dataset = lk.data.Dataset.from_tensor_slices(x_train).shuffle(len(x_train)).repeat()
batches = iter(dataset.batch(BATCH_SIZE))

generator = lk.Sequential(
    [
        lk.Input((LATENT,)),
        layers.Dense(2 * 2 * 2 * WIDTH, "relu"),
        layers.Reshape((2, 2, 2 * WIDTH)),
        layers.Conv2DTranspose(WIDTH, 4, strides=2, padding="same", use_bias=False),
        layers.BatchNormalization(momentum=0.9),
        layers.ReLU(),
        layers.Conv2DTranspose(1, 4, strides=2, padding="same", activation="tanh"),
    ]
)
discriminator = lk.Sequential(
    [
        lk.Input((8, 8, 1)),
        layers.Conv2D(WIDTH, 4, strides=2, padding="same", activation="leaky_relu"),
        layers.Conv2D(2 * WIDTH, 4, strides=2, padding="same", activation="leaky_relu"),
        layers.Flatten(name="features"),
        layers.Dropout(0.2),
        layers.Dense(1),
    ]
)
optimizers = [lk.optimizers.Adam(0.001, beta_1=0.5) for _ in range(2)]
seeds = lk.random.SeedGenerator(1)


@lk.function
def train_step(images):
    noise = lk.random.normal((BATCH_SIZE, LATENT), seed=seeds)
    with lk.GradientTape(persistent=True) as tape:
        real = discriminator(images, training=True)
        fake = discriminator(generator(noise, training=True), training=True)
        losses = ops.mean(ops.softplus(-fake)), ops.mean(ops.softplus(fake) + ops.softplus(-real))
    for model, optimizer, loss in zip((generator, discriminator), optimizers, losses):
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
    return losses


# All that the loop depends on, its place in the data and its random stream included.
run = lk.Checkpoint(
    generator=generator,
    discriminator=discriminator,
    optimizers=optimizers,
    batches=batches,
    seeds=seeds,
    step=0,
)
manager = lk.CheckpointManager(run, args.folder, max_to_keep=2)
if path := manager.restore_or_initialize():
    print(f"Going on from step {run.step}, in {path}")

while run.step < STEPS:
    losses = train_step(next(batches))
    run.step += 1
    if run.step % STEPS_PER_SAVE == 0:
        manager.save(run.step)
        print(f"Step {run.step}: generator {losses[0]:.3f}, discriminator {losses[1]:.3f}")

# The generator alone, from the file alone.
painter = lk.models.load_model(manager.latest_checkpoint, part="generator")
samples = painter.predict(lk.random.normal((100, LATENT), seed=2), verbose=0)
grid = np.pad(samples.reshape(10, 10, 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-1)
grid = grid.transpose(0, 2, 1, 3).reshape(100, 100).repeat(4, 0).repeat(4, 1)
pixels = (127.5 * (1 - grid)).astype("uint8")
try:
    lk.utils.save_img(picture := args.folder / "samples.png", pixels[..., None])
except ImportError:  # with no Pillow, a format that needs no library
    picture = args.folder / "samples.pgm"
    picture.write_bytes(b"P5 400 400 255\n" + pixels.tobytes())
print(f"Wrote {picture}")

# The discriminator has learnt what digits look like. Frozen, it is a classifier's backbone.
critic = lk.models.load_model(manager.latest_checkpoint, part="discriminator")
backbone = lk.Model(critic.input, critic.get_layer("features").output, trainable=False)
classifier = lk.Sequential([backbone, layers.Dense(10, "softmax")])
classifier.compile(
    lk.optimizers.Adam(0.02), "sparse_categorical_crossentropy", metrics=["accuracy"]
)
classifier.fit(x_train, y_train, epochs=5 if args.quick else 20, verbose=0)
_, accuracy = classifier.evaluate(x_test, y_test, verbose=0)
print(f"A linear classifier on the discriminator's features: {accuracy:.1%} test accuracy")
