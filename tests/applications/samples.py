"""Weights and images for applications, which are the same in layerkit and in Keras."""

import sys

import numpy as np

import layerkit as lk

FAMILIES = [
    "ConvNeXtTiny",
    "DenseNet121",
    "EfficientNetB0",
    "EfficientNetV2B0",
    "InceptionResNetV2",
    "InceptionV3",
    "MobileNet",
    "MobileNetV2",
    "MobileNetV3Small",
    "NASNetMobile",
    "ResNet50",
    "ResNet50V2",
    "VGG16",
    "Xception",
]


def revive(model):
    """Sets weights under which the image still matters after a hundred layers."""
    rng = np.random.RandomState(0)
    noise = rng.uniform(-1, 1, 100_003).astype("float32")
    for weight in model.weights:
        if weight.name in ("mean", "variance", "count"):
            continue
        shape = tuple(weight.shape)
        values = np.resize(np.roll(noise, rng.randint(len(noise))), shape)
        if len(shape) > 1:
            fan_in = np.prod(shape[:2] if shape[3:] == (1,) else shape[:-1])
            weight.assign(values * np.float32((5 / fan_in) ** 0.5))
        elif weight.name in ("gamma", "moving_variance"):
            weight.assign(1 + values / 5)
        else:
            weight.assign(values / 20)


def images_for(name, shape):
    """Gradients of colour with some noise, scaled as the model wants them."""
    rng = np.random.RandomState(1)
    batch, height, width, channels = shape
    ramps = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j][..., None]
    colours = rng.uniform(0, 100, (2, batch, 1, 1, channels))
    pixels = colours[0] * ramps[0] + colours[1] * ramps[1] + rng.uniform(0, 55, shape)
    module = sys.modules[getattr(lk.applications, name).__module__]
    return module.preprocess_input(pixels.astype("float32"))
