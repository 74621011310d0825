"""Fine-tunes a network that was trained on ImageNet, on a folder with one subfolder a class."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import layerkit as lk
from layerkit import layers
from layerkit.applications import resnet_v2

parser = argparse.ArgumentParser(description=__doc__)
source = parser.add_mutually_exclusive_group(required=True)
source.add_argument("folder", nargs="?", help="the images, as in flowers/daisy/1.jpg")
source.add_argument("--quick", action="store_true", help="a few drawn images, and no download")
args = parser.parse_args()

SIZE, BATCH_SIZE, EPOCHS = (32, 12, 2) if args.quick else (160, 32, 5)


def draw_images(folder):
    """Noise with a tint, for a trial run."""
    rng = np.random.default_rng(0)
    for name, tint in {"red": (150, 0, 0), "blue": (0, 0, 150)}.items():
        Path(folder, name).mkdir()
        for number in range(30):
            pixels = rng.uniform(0, 100, (40, 40, 3)) + tint
            lk.utils.save_img(Path(folder, name, f"{number}.png"), pixels, scale=False)


def train(learning_rate):
    """Compiling anew gives the optimizer the weights that are trainable now."""
    model.compile(
        optimizer=lk.optimizers.Adam(learning_rate),
        loss="sparse_categorical_crossentropy",
        metrics=["accuracy"],
    )
    model.fit(training, validation_data=validation, epochs=EPOCHS)


lk.utils.set_random_seed(0)
if args.quick:
    scratch = tempfile.TemporaryDirectory()
    draw_images(scratch.name)
training, validation = lk.utils.image_dataset_from_directory(
    args.folder or scratch.name,
    image_size=(SIZE, SIZE),
    batch_size=BATCH_SIZE,
    validation_split=0.2,
    subset="both",
    seed=0,
)

base = resnet_v2.ResNet50V2(
    weights=None if args.quick else "imagenet", include_top=False, pooling="avg"
)
images = lk.Input((SIZE, SIZE, 3))
x = images
for augment in layers.RandomFlip("horizontal"), layers.RandomRotation(0.05), layers.RandomZoom(0.1):
    x = augment(x)  # in training only
x = layers.Dropout(0.2)(base(resnet_v2.preprocess_input(x)))
model = lk.Model(images, layers.Dense(len(training.class_names), activation="softmax")(x))

# First only the new layer learns, since its random start would disturb the trained weights.
base.trainable = False
train(1e-2 if args.quick else 1e-3)

# Then the last block too, slowly. Its BatchNormalization keeps the statistics of ImageNet.
base.trainable = True
for layer in base.layers:
    is_last = layer.name.startswith("conv5_block3")
    layer.trainable = is_last and not isinstance(layer, layers.BatchNormalization)
train(1e-5)

loss, accuracy = model.evaluate(validation, verbose=0)
print(f"held-out accuracy {accuracy:.1%} on {', '.join(training.class_names)}")
if args.quick:
    scratch.cleanup()
else:
    model.save("fine_tuned.keras")
