"""`tf.image`, beside TensorFlow's."""

# ruff: noqa: E501

import numpy as np

from tests_keras.tf.expressions import compare, table


def names(tf):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.6, (2, 30, 2))
    arrays = {
        "x": rng.uniform(0.05, 0.95, (2, 9, 7, 3)),
        "y": rng.uniform(0.05, 0.95, (2, 9, 7, 3)),
        "big": rng.uniform(0, 1, (1, 25, 22, 2)),
        "boxes": np.concatenate([corners, corners + rng.uniform(0.2, 0.5, (2, 30, 2))], -1),
        "scores": rng.uniform(0, 1, (2, 30, 3)),
    }
    tensors = {name: tf.constant(array.astype("float32")) for name, array in arrays.items()}
    return {"i": tf.image, "u": tf.constant(rng.integers(0, 256, (9, 7, 3), "uint8")), **tensors}


METHODS = "bilinear nearest bicubic area lanczos3 lanczos5 gaussian mitchellcubic"
RESIZES = "\n".join(
    f"[i.resize(x, size, {method!r}, antialias={antialias}) for size in ([4, 13], [9, 7], [20, 2])]"
    for method in METHODS.split()
    for antialias in (False, True)
)


@table(
    RESIZES
    + """
d i.resize(x, [5, 11])
d i.resize(x, c([4, 3]), "lanczos3", antialias=True)
i.resize(u, (3, 4)), i.resize(u, (3, 4), "nearest"), i.resize(u, [5, 5], preserve_aspect_ratio=True)
[i.resize(c(np.arange(n)[:, None, None]), [m, 1], "nearest") for n in (6, 14, 26) for m in range(1, 30)]
[getattr(i.ResizeMethod, name) for name in dir(i.ResizeMethod) if name.isupper()]
! i.resize(x[0, 0], [2, 2])
! i.resize(x, [0, 2])
! i.resize(x, [2, 2], "cubic")
i.resize_with_pad(x, 5, 8), i.resize_with_pad(u, 12, 4, "nearest"), i.resize_with_pad(x, 11, 11)
i.resize_with_crop_or_pad(x, 4, 10), i.resize_with_crop_or_pad(u, 12, 2)
d i.crop_to_bounding_box(x, c(1), 2, 3, 4)
d i.pad_to_bounding_box(x, 1, 2, 12, 9)
! i.crop_to_bounding_box(x, 7, 0, 3, 4)
! i.pad_to_bounding_box(x, 1, 0, 9, 7)
i.central_crop(x, 0.5), i.central_crop(u, 0.8), i.central_crop(u, 1.0)
i.flip_left_right(u), i.flip_up_down(x), i.transpose(x), [i.rot90(u, k) for k in (1, 2, -1, c(4))]
i.extract_patches(x, [1, 3, 2, 1], [1, 2, 2, 1], [1, 1, 2, 1], "SAME")
d i.crop_and_resize(x, boxes[0, :3], [0, 1, 1], [3, 4], extrapolation_value=2.0)
i.crop_and_resize(x, [[0.9, 0.8, 0.1, 0.0], [0, 0, 1, 1]], [1, 0], [1, 4], "nearest")
! i.crop_and_resize(x, [[0, 0, 1, 1]], [2], [2, 2])
[i.extract_glimpse(x, [3, 4], [[0.2, -0.9], [0.5, 0.3]], a, noise="zero") for a in (True, False)]
[i.extract_glimpse(x, [3, 4], [[2.0, -3.0], [7.0, 1.0]], a, False, "zero") for a in (True, False)]
[i.convert_image_dtype(u, t) for t in (tf.float32, tf.float64, tf.int32, tf.int16, tf.int8)]
[i.convert_image_dtype(x, t) for t in (tf.uint8, tf.int16, tf.float64)]
i.convert_image_dtype(x * 3 - 1, tf.uint8, True), i.convert_image_dtype(c([2**30]), tf.uint8)
i.adjust_brightness(x, 0.3), i.adjust_brightness(u, -0.2), i.adjust_brightness(x * 255, c(9.0))
i.adjust_contrast(x, 1.7), i.adjust_contrast(u, 0.4), i.adjust_gamma(x, 0.5, 2), i.adjust_gamma(u, 2)
[i.adjust_hue(z, delta) for z in (x, x * 255, x * 2 - 1) for delta in (0.2, -0.4)]
[i.adjust_saturation(z, factor) for z in (x, x * 255, x * 0) for factor in (0.0, 0.5, 3.0)]
i.rgb_to_hsv(x), i.hsv_to_rgb(x), i.rgb_to_hsv(x[0, 0, 0]), i.rgb_to_grayscale(u)
d i.rgb_to_grayscale(x)
i.rgb_to_yiq(x), i.yiq_to_rgb(x), i.rgb_to_yuv(x), i.yuv_to_rgb(x), i.grayscale_to_rgb(u[..., :1])
! i.rgb_to_grayscale(x[..., :2])
d i.per_image_standardization(x)
i.per_image_standardization(u), i.per_image_standardization(x * 0)
d i.psnr(x, y, 1.0)
i.psnr(u, u // 2, 255), i.psnr(x, y[0], 2.0), i.ssim(u, u // 2, 255, 5)
d i.ssim(x, y, 1.0, filter_size=3)
i.ssim(x, x * y, 1.0, 4, 1.0, 0.02, 0.05, True), i.ssim(big, big * big, 1.0)
! i.ssim(x, y, 1.0)
i.ssim_multiscale(big, big * big, 1.0, (0.2, 0.3, 0.5), 3)
d i.total_variation(x)
i.total_variation(x[0]), i.image_gradients(x)
d i.sobel_edges(x)
[i.non_max_suppression(boxes[0], scores[0, :, 0], 12, t, s) for t in (0.1, 0.5) for s in (0.0, 0.6)]
i.non_max_suppression(boxes[0, :0], scores[0, :0, 0], 3)
i.non_max_suppression_with_scores(boxes[0], scores[0, :, 0], 20, 0.4, 0.2, 0.3)
i.non_max_suppression_overlaps(big[0, :22, :, 0], scores[0, :22, 0], 9, 0.8)
i.non_max_suppression_padded(boxes[0], scores[0, :, 0], 20, 0.2)
i.non_max_suppression_padded(boxes, scores[..., 0], 20, 0.2, pad_to_max_output_size=True)
i.combined_non_max_suppression(boxes[:, :, None], scores, 4, 14, 0.3, 0.5)
i.combined_non_max_suppression(boxes[:, :, None], scores, 2, 14, pad_per_class=True, clip_boxes=False)
i.draw_bounding_boxes(x, boxes[:, :3], [[1.0, 0, 0], [0, 2.0, 0]])
[f(x, 0.0) for f in (i.random_brightness, i.random_hue)], i.random_crop(x, x.shape)
[f(x, 0.5, 0.500001) for f in (i.random_contrast, i.random_saturation)]
[f(x[:, :1, :1]) for f in (i.random_flip_left_right, i.random_flip_up_down)]
[f(x, 0.0, [1, 2]) for f in (i.stateless_random_brightness, i.stateless_random_hue)]
[f(x, 0.5, 0.500001, [1, 2]) for f in (i.stateless_random_contrast, i.stateless_random_saturation)]
[f(u[:1, :1], [1, 2]) for f in (i.stateless_random_flip_left_right, i.stateless_random_flip_up_down)]
i.stateless_random_crop(u, [2, 3, 3], [1, 2]).shape, i.random_jpeg_quality(x[0], 50, 90).shape
i.stateless_random_jpeg_quality(u, 50, 90, [1, 2]).shape, i.adjust_jpeg_quality(u * 0 + 128, 80)
! i.random_crop(x, [2, 10, 7, 3])
! i.random_brightness(x, -1)
i.sample_distorted_bounding_box([9, 7, 3], [[[0, 0, 1.0, 1]]], min_object_covered=1.0)
i.stateless_sample_distorted_bounding_box([9, 7, 3], [[[0, 0, 1.0, 1]]], [1, 2], 1.0)
"""
)
def test_images(line):
    compare(line, names)
