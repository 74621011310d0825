import numpy as np

from layerkit import layers as L
from tests.layers.table import case, uniform

IMAGE = uniform(0.3, 0.7, 5, 6, 3)
UNIT = (0, 1)


def same(x):
    return x


case("Resizing", lambda: L.Resizing(3, 8), IMAGE)
case("CenterCrop", lambda: L.CenterCrop(2, 3), IMAGE, reference=lambda x: x[:, 1:3, 1:4])
case(
    "CenterCrop channels_first",
    lambda: L.CenterCrop(2, 1, "channels_first"),
    IMAGE,
    reference=lambda x: x[:, :, 2:4, 1:2],
)
case(
    "RandomCrop",
    lambda: L.RandomCrop(2, 3),
    IMAGE,
    reference=lambda x: x[:, 1:3, 1:4],
    random=True,
    keras=False,
)
case(
    "AutoContrast",
    lambda: L.AutoContrast(UNIT),
    IMAGE,
    reference=lambda x: (x - x.min((1, 2), keepdims=True)) / np.ptp(x, (1, 2), keepdims=True),
    gradients=False,  # the brightest value lies on the clip
)
case("Equalization", lambda: L.Equalization(UNIT), IMAGE, gradients=False)
case(
    "CLAHE",
    lambda: L.ContrastLimitedAdaptiveHistogramEqualization(UNIT, tile_grid_size=(2, 2)),
    IMAGE,
    gradients=False,
)
case("MaxNumBoundingBoxes", lambda: L.MaxNumBoundingBoxes(3), IMAGE, reference=same)
for name, make in {
    "RandomHeight": lambda: L.RandomHeight((0.2, 3)),
    "RandomWidth": lambda: L.RandomWidth((0.2, 3)),
}.items():
    case(name, make, IMAGE, reference=same, random=True, compiles=False, keras=False)
for name, make in {
    "RandomFlip": L.RandomFlip,
    "RandomRotation": lambda: L.RandomRotation(0.2),
    "RandomZoom": lambda: L.RandomZoom(0.2, (0.1, 0.3)),
    "RandomTranslation": lambda: L.RandomTranslation(0.2, 0.1),
    "RandomShear": lambda: L.RandomShear(0.2, (0.1, 0.3)),
    "RandomPerspective": lambda: L.RandomPerspective((1, 1), 0.5),
    "RandomElasticTransform": lambda: L.RandomElasticTransform((1, 1), (0.5, 1)),
    "RandomBrightness": lambda: L.RandomBrightness(0.2, UNIT),
    "RandomContrast": lambda: L.RandomContrast((0.1, 0.2), UNIT),
    "RandomColorDegeneration": lambda: L.RandomColorDegeneration(0.8, UNIT),
    "RandomColorJitter": lambda: L.RandomColorJitter(UNIT, 0.1, 0.1, (0.4, 0.5), 0.1),
    "RandomHue": lambda: L.RandomHue(0.5, UNIT),
    "RandomSaturation": lambda: L.RandomSaturation(0.5, UNIT),
    "RandomSharpness": lambda: L.RandomSharpness(0.6, UNIT),
    "RandomGaussianBlur": lambda: L.RandomGaussianBlur((1, 1), sigma=(0.5, 2)),
    "RandomErasing": lambda: L.RandomErasing((1, 1), value_range=UNIT),
    "Solarization": lambda: L.Solarization(0.1, 0.9, UNIT),
    "MixUp": lambda: L.MixUp(2),
    "Mosaic": L.Mosaic,
}.items():
    case(name, make, IMAGE, reference=same, random=True)
# These have so few outcomes that they need a seed, for six draws to differ every time.
for name, make in {
    "RandomGrayscale": lambda: L.RandomGrayscale(seed=0),
    "RandomInvert": lambda: L.RandomInvert(value_range=UNIT, seed=0),
    "CutMix": lambda: L.CutMix((1, 1), seed=0),
}.items():
    case(name, make, IMAGE, reference=same, random=True)
for name, make in {
    "RandomPosterization": lambda: L.RandomPosterization(8, UNIT),
    "RandAugment": lambda: L.RandAugment(UNIT),
    "AugMix": lambda: L.AugMix(UNIT, num_chains=2, chain_depth=1),
}.items():
    case(name, make, IMAGE, reference=same, random=True, gradients=False)
