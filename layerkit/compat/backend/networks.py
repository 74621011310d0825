"""What layers and losses were built from in Keras 2."""

from collections.abc import Callable, Sequence
from typing import Any

from layerkit import activations, ops, tf
from layerkit.compat.backend.arrays import temporal_padding
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.settings import epsilon as _epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.core.validation import is_channels_first, one_of, per_axis
from layerkit.models.model import Model
from layerkit.ops.sparse.sparse_tensor import SparseTensor


def relu(x: Any, alpha: float = 0.0, max_value: Any = None, threshold: float = 0.0) -> Tensor:
    """`x` from `threshold` up to `max_value`, with the slope `alpha` below."""
    return activations.relu(x, alpha, max_value, threshold)


def hard_sigmoid(x: Any) -> Tensor:
    """0.2 `x` + 0.5, held from 0 to 1."""
    return ops.clip(ops.multiply(x, 0.2) + 0.5, 0.0, 1.0)


def bias_add(x: Any, bias: Any, data_format: str | None = None) -> Tensor:
    """`x` in `data_format`, plus a `bias` whose last axis is the channels."""
    if not is_channels_first(data_format):
        return ops.add(x, bias)
    return ops.moveaxis(ops.moveaxis(x, 1, -1) + bias, -1, 1)


def batch_normalization(
    x: Any, mean: Any, var: Any, beta: Any, gamma: Any, axis: int = -1, epsilon: float = 1e-3
) -> Tensor:
    """(`x` - `mean`) / sqrt(`var` + `epsilon`) * `gamma` + `beta`. Vectors lie along `axis`."""

    def placed(value: Any) -> Any:
        sizes = [1] * ops.ndim(x)
        sizes[axis] = -1
        return ops.reshape(value, sizes) if ops.ndim(value) == 1 else value

    y = ops.subtract(x, placed(mean)) * ops.rsqrt(ops.add(placed(var), epsilon))
    y = y if gamma is None else y * placed(gamma)
    return y if beta is None else y + placed(beta)


def conv1d(
    x: Any,
    kernel: Any,
    strides: int = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: int = 1,
) -> Tensor:
    """`ops.conv(x, kernel, strides, padding, data_format, dilation_rate)`, or with "causal"."""
    if padding == "causal":
        axis = 1 if is_channels_first(data_format) else 2
        before = (kernel.shape[0] - 1) * per_axis(dilation_rate, 1, "dilation_rate")[0]
        x = ops.moveaxis(temporal_padding(ops.moveaxis(x, axis, 2), (before, 0)), 2, axis)
        padding = "valid"
    return ops.conv(x, kernel, strides, padding, data_format, dilation_rate)


def conv2d(
    x: Any,
    kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    """`ops.conv(x, kernel, strides, padding, data_format, dilation_rate)`, for images."""
    return ops.conv(x, kernel, strides, padding, data_format, dilation_rate)


def conv3d(
    x: Any,
    kernel: Any,
    strides: Any = (1, 1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = (1, 1, 1),
) -> Tensor:
    """`ops.conv(x, kernel, strides, padding, data_format, dilation_rate)`, for volumes."""
    return ops.conv(x, kernel, strides, padding, data_format, dilation_rate)


def conv2d_transpose(
    x: Any,
    kernel: Any,
    output_shape: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Any:
    """The transpose, applied to `x`, of `conv2d` from images of `output_shape`.

    `kernel`, `strides`, `padding`, `data_format` and `dilation_rate` are that convolution's.
    """
    shape = [tf.shape(x)[0], *(output_shape[axis] for axis in (1, 2, 3))]
    layout = "NCHW" if is_channels_first(data_format) else "NHWC"
    return tf.nn.conv2d_transpose(x, kernel, shape, strides, padding.upper(), layout, dilation_rate)


def depthwise_conv2d(
    x: Any,
    depthwise_kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    """`ops.depthwise_conv(x, depthwise_kernel, strides, padding, data_format, dilation_rate)`."""
    return ops.depthwise_conv(x, depthwise_kernel, strides, padding, data_format, dilation_rate)


def separable_conv2d(
    x: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = (1, 1),
) -> Tensor:
    """`conv2d` with `pointwise_kernel`, after a `depthwise_conv2d`.

    `x`, `depthwise_kernel`, `strides`, `padding`, `data_format` and `dilation_rate` go to that.
    """
    how = strides, padding, data_format, dilation_rate
    return ops.separable_conv(x, depthwise_kernel, pointwise_kernel, *how)


def pool2d(
    x: Any,
    pool_size: Any,
    strides: Any = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:
    """`ops.max_pool(x, pool_size, strides, padding, data_format)`; `pool_mode="avg"` averages."""
    is_max = one_of("pool_mode", pool_mode, ("max", "avg")) == "max"
    return (ops.max_pool if is_max else ops.average_pool)(
        x, pool_size, strides, padding, data_format
    )


def pool3d(
    x: Any,
    pool_size: Any,
    strides: Any = (1, 1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:
    """`pool2d(x, pool_size, strides, padding, data_format, pool_mode)`, for volumes."""
    return pool2d(x, pool_size, strides, padding, data_format, pool_mode)


def in_top_k(predictions: Any, targets: Any, k: int) -> Tensor:
    """Whether each of `targets` is among the `k` best of its row of `predictions`."""
    return ops.in_top_k(targets, predictions, k)


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1, ignore_class: Any = None
) -> Tensor:
    """-log of the chance in `output`, along `axis`, of each class in `target`.

    With `from_logits`, `output` has logits. Where the class is `ignore_class`, the result is 0.
    """
    output = ops.moveaxis(output, axis, -1)
    target = ops.cast(target, "int64")
    target = ops.squeeze(target, -1) if target.ndim == output.ndim else target
    if ignore_class is None:
        return ops.sparse_categorical_crossentropy(target, output, from_logits)
    counts = target != ignore_class
    losses = ops.sparse_categorical_crossentropy(ops.where(counts, target, 0), output, from_logits)
    return ops.where(counts, losses, 0)


def binary_focal_crossentropy(
    target: Any,
    output: Any,
    apply_class_balancing: bool = False,
    alpha: float = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
) -> Any:
    """`binary_crossentropy(target, output, from_logits)`, times the chance of a miss to `gamma`.

    With `apply_class_balancing`, class 1 weighs `alpha` and class 0 the rest.
    """
    chance = ops.sigmoid(output) if from_logits else as_tensor(output)
    target = ops.cast(target, chance.dtype)
    miss = target * (1 - chance) + (1 - target) * chance
    losses = miss**gamma * ops.binary_crossentropy(target, output, from_logits)
    return losses * (1 - alpha + target * (2 * alpha - 1)) if apply_class_balancing else losses


def categorical_focal_crossentropy(
    target: Any,
    output: Any,
    alpha: Any = 0.25,
    gamma: float = 2.0,
    from_logits: bool = False,
    axis: int = -1,
) -> Any:
    """The sum along `axis` of -`alpha` `target` (1 - p)^`gamma` log p.

    p is `output` scaled to add up to 1, or with `from_logits` its softmax.
    """
    p = ops.softmax(output, axis) if from_logits else output / ops.sum(output, axis, True)
    p = ops.clip(p, _epsilon(), 1 - _epsilon())
    return -ops.sum((1 - p) ** gamma * ops.log(p) * target * alpha, axis)


def ctc_batch_cost(y_true: Any, y_pred: Any, input_length: Any, label_length: Any) -> Tensor:
    """The CTC loss (batch, 1), with the last class for a blank.

    Args:
        y_true: Labels (batch, labels), of which the first `label_length` (batch, 1) count.
        y_pred: Chances (batch, steps, classes), of which the first `input_length` (batch, 1) count.
    """
    logits, blank = ops.log(ops.add(y_pred, _epsilon())), y_pred.shape[-1] - 1
    return ops.expand_dims(ops.ctc_loss(y_true, logits, label_length, input_length, blank), 1)


def ctc_decode(
    y_pred: Any, input_length: Any, greedy: bool = True, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Tensor], Tensor]:
    """A list of the likeliest labels (batch, steps), padded with -1, and their scores.

    `y_pred` and `input_length` are as in `ctc_batch_cost`. `greedy=False` asks for the `top_paths`
    of a search of `beam_width`, as in `ops.ctc_decode`.
    """
    logits, strategy = ops.log(ops.add(y_pred, _epsilon())), "greedy" if greedy else "beam_search"
    paths, scores = ops.ctc_decode(
        logits, input_length, strategy, beam_width, top_paths, True, None
    )
    return ops.unstack(ops.cast(paths, "int64")), scores


def ctc_label_dense_to_sparse(labels: Any, label_lengths: Any) -> SparseTensor:
    """The first `label_lengths` of each row of `labels` (batch, labels), as a sparse tensor."""
    labels = as_tensor(labels)
    counts = ops.arange(labels.shape[1]) < ops.reshape(label_lengths, (-1, 1))
    return SparseTensor(tf.where(counts), labels[counts], labels.shape)


def rnn(
    step_function: Callable[..., Any],
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Sequence[Any] | None = None,
    unroll: bool = False,
    input_length: Any = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> tuple[Any, Any, Any]:
    """Runs `output, states = step_function(step, states + constants)` over a sequence.

    It gives the last output, all outputs in the order in which they were made, and the states.

    Args:
        inputs: (batch, steps, ...), or with `time_major` (steps, batch, ...); or a nest of those.
        initial_states, constants: Lists of tensors.
        go_backwards: Whether to start at the last step.
        mask: (batch, steps). Where it is false, the states stay and the last output is repeated,
            or with `zero_output_for_mask` is zeros.
        unroll, input_length: Hints about speed.
        return_all_outputs: If false, the outputs have only the last step.
    """
    axis = 0 if time_major else 1

    def by_step(x: Any) -> Any:
        return ops.moveaxis(x, axis, 0)[:: -1 if go_backwards else 1]

    def run(x: Any, states: Any) -> tuple[Any, Any]:
        output, new = step_function(x, (*states, *(constants or ())))
        return output, pack_like(list(initial_states), flatten(new))

    def step(carry: Any, row: Any) -> Any:
        (last, states), (x, is_on) = carry, row
        output, new = run(x, states)
        if is_on is not None:
            last = (
                map_nest(ops.zeros_like, output) if zero_output_for_mask or last is None else last
            )
            output, new = _where(is_on, output, last), _where(is_on, new, states)
        return (output, new), output

    masks = None if mask is None else by_step(ops.cast(mask, "bool"))
    if masks is not None and masks.ndim > 2 and masks.shape[2:] != (1,):
        raise ShapeError(f"a mask has the shape (batch, steps), got {mask.shape}")
    rows = map_nest(by_step, inputs), masks
    (last, states), outputs = ops.scan(step, (None, list(initial_states)), rows)
    kept = slice(None if return_all_outputs else -1, None)
    return last, map_nest(lambda y: ops.moveaxis(y[kept], 0, axis), outputs), states


def _where(is_on: Any, new: Any, old: Any) -> Any:
    def chosen(a: Any, b: Any) -> Any:
        return ops.where(ops.reshape(is_on, (-1, *[1] * (a.ndim - 1))), a, b)

    return map_nest(chosen, new, old)


def function(inputs: Any, outputs: Any, name: str | None = None) -> Callable[[Any], Any]:
    """A function from arrays for a model's symbolic `inputs`, to arrays for its `outputs`.

    `name` is that of the Model behind it.
    """
    model = Model(flatten(inputs), flatten(outputs), name=name)

    def run(arrays: Any) -> Any:
        given = list(arrays) if isinstance(arrays, list | tuple) else [arrays]
        return pack_like(outputs, [y.numpy() for y in flatten(model(given))])

    return run
