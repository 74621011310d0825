import numpy as np

from layerkit import layers
from tests.layers.table import case, floats, uniform

PAIR = [floats(3, 2), uniform(-2, 2, 3, 2)]
FIRST = "channels_first"

for cls, reference in [
    (layers.Add, sum),
    (layers.Subtract, lambda x: x[0] - x[1]),
    (layers.Average, lambda x: np.mean(x, 0)),
    (layers.Multiply, lambda x: np.prod(x, 0)),
    (layers.Maximum, lambda x: np.max(x, 0)),
    (layers.Minimum, lambda x: np.min(x, 0)),
    (layers.Concatenate, lambda x: np.concatenate(x, -1)),
]:
    case(cls.__name__.lower(), cls, PAIR, reference=reference, mask="keeps")
case("add_ranks", layers.Add, [floats(3, 2), floats(2)], {}, lambda x: x[0] + x[1][:, None])
case("concatenate_steps", lambda: layers.Concatenate(1), PAIR, {}, lambda x: np.concatenate(x, 1))
case(
    "dot",
    lambda: layers.Dot((1, 2)),
    [floats(3, 2), floats(3, 3)],
    reference=lambda x: np.einsum("bdi,bjd->bij", *x),
    mask="drops",
)
case(
    "dot_cosine",
    lambda: layers.Dot(-1, normalize=True),
    [floats(4), uniform(1, 2, 4)],
    reference=lambda x: (np.prod(x, 0).sum(1) / np.linalg.norm(x, axis=2).prod(0))[:, None],
)


def padded(*sides):
    return lambda x: np.pad(x, [(0, 0), *sides])


def repeated(*factors):
    return lambda x: np.kron(x, np.ones((1, *factors)))


for name, make, sizes, reference in [
    ("flatten", layers.Flatten, (2, 3), lambda x: x.reshape(-1, 6)),
    (
        "flatten_first",
        lambda: layers.Flatten(FIRST),
        (2, 3),
        lambda x: x.swapaxes(1, 2).reshape(-1, 6),
    ),
    ("reshape", lambda: layers.Reshape((-1, 2)), (2, 3), lambda x: x.reshape(-1, 3, 2)),
    ("permute", lambda: layers.Permute((3, 1, 2)), (2, 3, 2), lambda x: x.transpose(0, 3, 1, 2)),
    ("repeat_vector", lambda: layers.RepeatVector(2), (3,), lambda x: np.stack([x, x], 1)),
    ("padding1d", lambda: layers.ZeroPadding1D((1, 2)), (3, 2), padded((1, 2), (0, 0))),
    (
        "padding2d",
        lambda: layers.ZeroPadding2D((1, (0, 2)), FIRST),
        (2, 2, 3),
        padded((0, 0), (1, 1), (0, 2)),
    ),
    ("padding3d", layers.ZeroPadding3D, (1, 2, 1, 2), padded((1, 1), (1, 1), (1, 1), (0, 0))),
    ("cropping1d", layers.Cropping1D, (4, 2), lambda x: x[:, 1:-1]),
    ("cropping2d", lambda: layers.Cropping2D(((1, 0), (0, 2))), (3, 4, 2), lambda x: x[:, 1:, :-2]),
    (
        "cropping3d",
        lambda: layers.Cropping3D((0, 1, 0), FIRST),
        (2, 1, 3, 2),
        lambda x: x[:, :, :, 1:2],
    ),
    ("upsampling1d", lambda: layers.UpSampling1D(3), (3, 2), repeated(3, 1)),
    ("upsampling2d", lambda: layers.UpSampling2D((2, 3)), (2, 3, 2), repeated(2, 3, 1)),
    ("upsampling2d_bilinear", lambda: layers.UpSampling2D(2, FIRST, "bilinear"), (2, 3, 2), None),
    (
        "upsampling3d",
        lambda: layers.UpSampling3D((1, 2, 2), FIRST),
        (2, 2, 1, 2),
        repeated(1, 1, 2, 2),
    ),
]:
    case(name, make, floats(*sizes), reference=reference)
