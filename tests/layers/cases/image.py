from layerkit import layers
from tests.layers.table import case, uniform

IMAGE = uniform(0.3, 0.7, 5, 6, 3)

for name in ("RandomHeight", "RandomWidth"):
    case(
        name,
        lambda name=name: getattr(layers, name)((0.2, 3)),
        IMAGE,
        reference=lambda x: x,
        random=True,
        compiles=False,
        keras=False,
    )
