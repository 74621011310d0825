import colorsys
import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

from layerkit import ops, random
from layerkit.core.dispatch import apply
from layerkit.ops import image
from layerkit.ops.image.resampling import RESAMPLE
from layerkit.ops.image.sampling import sample_pixels
from tests.ops.table import composed, row


def images(d):
    return [0.5 + d.distinct(2, d.size(5, 9), d.size(6, 12), 3) / 4]


def by_plane(function, x):
    return np.array(
        [[function(plane, i) for plane in each] for i, each in enumerate(x.transpose(0, 3, 1, 2))]
    ).transpose(0, 2, 3, 1)


def with_pillow(x, size, method):
    """Pillow works in float32, so it gives each axis's weights and NumPy applies them."""

    def weights(old, new):
        return np.array(Image.fromarray(np.eye(old, dtype="float32")).resize((old, new), method))

    return np.einsum(
        "ih,bhwc,jw->bijc", weights(x.shape[1], size[0]), x, weights(x.shape[2], size[1])
    )


for (name, method), size in itertools.product(
    {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos3": Image.LANCZOS}.items(),
    [(3, 13), (11, 4)],
):
    composed(
        f"resize-{name}-{size[0]}",
        lambda x, name=name, size=size: image.resize(x, size, name, antialias=True),
        lambda x, method=method, size=size: with_pillow(x, size, method),
        images,
        reference_dtype="float32",
    )
for name, order in [("nearest", 0), ("bilinear", 1)]:
    composed(
        f"resize-{name}",
        lambda x, name=name: image.resize(x, (16, 16 // 4 ** (name == "bilinear")), name),
        lambda x, order=order: by_plane(
            lambda p, _: ndimage.zoom(
                p,
                np.divide((16, 16 // 4**order), p.shape),
                order=order,
                mode="nearest",
                grid_mode=True,
            ),
            x,
        ),
        images,
    )

SCIPY_MODES = {
    "constant": "grid-constant",
    "nearest": "nearest",
    "wrap": "grid-wrap",
    "mirror": "mirror",
    "reflect": "reflect",
}
for (mode, theirs), order in itertools.product(SCIPY_MODES.items(), (0, 1)):
    composed(
        f"map_coordinates-{mode}-{order}",
        lambda x, at, how=(order, mode, 0.3): image.map_coordinates(x, at, *how),
        lambda x, at, how=(None, order, theirs, 0.3): ndimage.map_coordinates(x, at, *how),
        lambda d: [d.normal(3, 4, 5), d.uniform(-3, 7, 3, 9, 6)],
    )


def planes(d):
    """Of few channels, which share a vector, or of more than a vector holds."""
    return d.normal(d.size(1, 3), d.long(1, 6), d.size(1, 20), [1, 2, 3, 4, 5, 19][d.size(0, 5)])


def with_taps(d, x):
    tables = []
    for length, new in zip(x.shape[1:3], (d.long(0, 6), d.size(0, 12))):
        taps = d.size(1, 5)
        tables += [d.integers(0, length, new, taps), d.normal(new, taps)]
    return [x, *tables]


def resampled(x, rows, down, columns, across):
    return np.einsum("bisjtc,is,jt->bijc", x[:, rows][:, :, :, columns], down, across)


row(
    "resample",
    lambda x, *tables: apply(RESAMPLE, (x, *tables), (x.shape[3], True)),
    resampled,
    lambda d: with_taps(d, planes(d)),
)
row(
    "resample-bytes",
    lambda x, *tables: apply(RESAMPLE, (x, *tables), (3, True)),
    lambda x, *tables: resampled(x[..., :3], *tables),
    lambda d: with_taps(d, d.integers(0, 256, 2, 5, d.size(1), 4, dtype="uint8")),
)


def with_places(d):
    """Places keep clear of the kinks at whole numbers and at halves."""
    x = planes(d)
    shape = len(x), d.long(0, 6), d.size()
    places = d.integers(-60, 60, 2, *shape) / 2 + d.uniform(0.1, 0.4, 2, *shape)
    return [x, *(np.round(places * 64) / 64), d.normal(x.shape[3])]


def sampled(x, rows, columns, fill, order, mode):
    y = np.empty((*rows.shape, x.shape[3]))
    for i, c in np.ndindex(len(x), x.shape[3]):
        plane, at = x[i, ..., c], np.stack([rows[i], columns[i]]) + 40
        how = {"nearest": "edge", "mirror": "reflect", "reflect": "symmetric"}.get(mode, mode)
        padded = np.pad(
            plane, 40, how, **{"constant_values": fill[c]} if mode == "constant" else {}
        )
        y[i, ..., c] = ndimage.map_coordinates(padded, at, order=order)
    return y


for mode, (order, name) in itertools.product(SCIPY_MODES, enumerate(("nearest", "bilinear"))):
    row(
        f"sample_pixels-{mode}-{name}",
        lambda x, y, z, fill, how=(name, mode): sample_pixels(x, y, z, *how, fill),
        lambda *inputs, how=(order, mode): sampled(*inputs, *how),
        with_places,
        composed=order == 0 and mode != "constant",
    )


def warped(x, transforms):
    def warp(plane, i):
        rows, columns = np.indices(plane.shape)
        across, down, k = np.tensordot(
            np.append(transforms[i], 1).reshape(3, 3), [columns, rows, 0 * rows + 1], 1
        )
        return ndimage.map_coordinates(plane, [down / k, across / k], order=1, mode="grid-constant")

    return by_plane(warp, x)


composed(
    "affine_transform",
    image.affine_transform,
    warped,
    lambda d: [
        *images(d),
        [1, 0, 0, 0, 1, 0, 0, 0] + d.normal(2, 8) * np.repeat([0.3, 0.01], [6, 2]),
    ],
)


def windows(x):
    """Of 3 by 2 pixels, 2 apart, with axes (batch, row, column, channel, down, across)."""
    return np.lib.stride_tricks.sliding_window_view(x, (3, 2), (1, 2))[:, ::2, ::2]


def patches(x):
    y = np.moveaxis(windows(x), 3, -1)
    return y.reshape(*y.shape[:3], -1)


def folded(columns):
    x = np.zeros((2, 1, 5, 4))
    for place, (top, left) in enumerate(itertools.product((0, 2), (0, 2))):
        x[..., top : top + 3, left : left + 2] += columns[..., place].reshape(2, 1, 3, 2)
    return x[..., 1:-1, :]


composed("extract_patches", lambda x: image.extract_patches(x, (3, 2), 2), patches, images)
composed(
    "extract_patches-same",
    lambda x: image.extract_patches(x[:, :5, :5], (3, 2), 2, padding="same"),
    lambda x: patches(np.pad(x[:, :5, :5], [(0, 0), (1, 1), (0, 1), (0, 0)])),
    images,
)
composed(
    "unfold",
    lambda x: ops.unfold(ops.moveaxis(x, -1, 1), (3, 2), stride=2),
    lambda x: windows(x).reshape(2, -1, 18).swapaxes(1, 2),
    images,
)
composed(
    "fold",
    lambda x: ops.fold(x, (3, 4), (3, 2), 1, (1, 0), 2),
    folded,
    lambda d: [d.normal(2, 6, 4)],
)
composed(
    "crop-and-pad",
    lambda x: image.pad_images(image.crop_images(x[0], 1, 2, None, None, 3, 4), None, 1, 2, 0, 6),
    lambda x: np.pad(x[0, 1:4, 2:6], [(1, 2), (1, 0), (0, 0)]),
    images,
)
composed(
    "rgb_to_grayscale",
    lambda x: image.rgb_to_grayscale(ops.moveaxis(x, -1, 1), "channels_first"),
    lambda x: (x @ [0.2989, 0.587, 0.114])[:, None],
    images,
)
for name in ("rgb_to_hsv", "hsv_to_rgb"):
    composed(
        name,
        getattr(image, name),
        lambda x, name=name: np.apply_along_axis(lambda c: getattr(colorsys, name)(*c), -1, x),
        lambda d: [d.uniform(0.05, 1, 4, 5, 3)],
    )
composed(
    "extract_patches_3d",
    lambda x: image.extract_patches_3d(x, 2),
    lambda x: x.reshape(2, 2, 1, 2, 3, 2, 2).transpose(0, 2, 4, 1, 3, 5, 6).reshape(2, 1, 3, 16),
    lambda d: [d.normal(4, 2, 6, 2)],
)


composed(
    "gaussian_blur",
    lambda x: image.gaussian_blur(x, 5, 1.5),
    lambda x: ndimage.gaussian_filter(x, 1.5, mode="constant", radius=2, axes=(1, 2)),
    images,
)
composed(
    "sobel_edges",
    image.sobel_edges,
    lambda x: np.stack(
        [by_plane(lambda p, _, at=at: ndimage.sobel(p, at, mode="constant"), x) for at in (0, 1)],
        -1,
    ),
    images,
)


def similarity_by_hand(a, b):
    def local(x):
        return ndimage.gaussian_filter(x, 1.5, radius=1, axes=(1, 2))[:, 1:-1, 1:-1]

    mean_a, mean_b = local(a), local(b)
    light = (2 * mean_a * mean_b + 1e-4) / (mean_a**2 + mean_b**2 + 1e-4)
    spread = local(a * a) - mean_a**2 + local(b * b) - mean_b**2
    return (light * (2 * (local(a * b) - mean_a * mean_b) + 9e-4) / (spread + 9e-4)).mean((1, 2, 3))


composed(
    "ssim",
    lambda x: image.ssim(x, x * x, filter_size=3),
    lambda x: similarity_by_hand(x, x * x),
    images,
)
CORNERS = np.array([[0, 0], [4, 0], [0, 3], [5, 4]])
composed(
    "perspective_transform",
    lambda x: image.perspective_transform(x, CORNERS, CORNERS + np.array([2, 1])),
    lambda x: np.pad(x, [(0, 0), (1, 0), (2, 0), (0, 0)])[:, :-1, :-2],
    images,
)
composed(
    "reconstruct_patches",
    lambda x: image.reconstruct_patches(
        image.extract_patches(x, (3, 4), 2, padding="same"), (3, 4), x.shape[1:3], 2, "same"
    ),
    lambda x: x,
    images,
)
composed(
    "reconstruct_patches-sum",
    lambda x: image.reconstruct_patches(x, (2, 1), strides=(1, 2), reduction="sum"),
    lambda x: np.array([[x[0, 0, 0], x[0, 0, 1] + x[1, 0, 0], x[1, 0, 1]]]).T[..., None],
    lambda d: [d.normal(2, 1, 2)],
)
composed(
    "scale_and_translate",
    lambda x, scale, shift: image.scale_and_translate(x, (9,), scale, shift, [0], "linear"),
    lambda x, scale, shift: (
        np.interp(at := (np.arange(9) + 0.5 - shift) / scale - 0.5, range(4), x)
        * (abs(at - 1.5) <= 2)
    ),
    lambda d: [d.normal(4), d.uniform(1.6, 1.62, 1), d.uniform(1.2, 1.22, 1)],
)


def distorted(x):
    noise = np.array(random.normal((2, *x.shape[:3]), seed=1), float)
    shifts = 3 * 1.2 * ndimage.gaussian_filter(noise, 1.2, mode="constant", radius=3, axes=(2, 3))
    return by_plane(
        lambda p, i: ndimage.map_coordinates(
            p, np.indices(p.shape) + shifts[:, i], order=1, mode="reflect"
        ),
        x,
    )


composed(
    "elastic_transform",
    lambda x: ops.cast(image.elastic_transform(ops.cast(x, "float32"), 3, 1.2, seed=1), x.dtype),
    distorted,
    images,
    order=0,
    reference_dtype="float32",
)
