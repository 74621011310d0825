"""Each row of tests/tf_ops/rows/ beside TensorFlow: values, dtypes, gradients and arguments."""

import inspect

import numpy as np
import pytest

import layerkit.tf as ours
from tests.tf_ops.table import find, load_rows

theirs = pytest.importorskip("tensorflow")
ROWS = load_rows()
# TensorFlow runs these only in a graph, or only under XLA.
NEED_A_GRAPH = {"parallel_stack": False, "math.approx_max_k": True, "math.approx_min_k": True}
# Where TensorFlow's signature is **kwargs.
OTHER_SIGNATURES = {"linalg.einsum", "meshgrid"}


def as_arrays(tf, value):
    if value is None:
        return []
    if isinstance(value, tf.SparseTensor if tf is theirs else ()) or hasattr(value, "to_dense"):
        return [np.asarray(x) for x in (value.indices, value.values, tuple(value.shape))]
    if hasattr(value, "to_list"):
        return [np.asarray(x) for x in (value.flat_values, *value.nested_row_splits)]
    return [np.asarray(tf.convert_to_tensor(value))]


def outcome(tf, row):
    """The results, and the gradients of a weighted sum of them."""
    tf.random.set_seed(0)
    tensors = list(map(tf.constant, row.arrays))
    watched = [
        x for x in tensors if row.has_gradient and (x.dtype.is_floating or x.dtype.is_complex)
    ]
    call = lambda: row.call(tf, tensors)  # noqa: E731
    if tf is theirs and row.path in NEED_A_GRAPH:
        call, watched = tf.function(call, jit_compile=NEED_A_GRAPH[row.path]), []
    with tf.GradientTape() as tape:
        tape.watch(watched)
        outputs = call()
    arrays = [array for y in outputs for array in as_arrays(tf, y)]
    targets = [
        y
        for y in outputs
        if isinstance(y, tf.Tensor) and (y.dtype.is_floating or y.dtype.is_complex)
    ]
    if not (watched and targets) or row.path in NEED_A_GRAPH:
        return arrays

    def weights(y):
        turns = np.exp(1j * np.arange(1, np.prod(tuple(y.shape)) + 1)).reshape(tuple(y.shape))
        return tf.constant((turns if y.dtype.is_complex else turns.real).astype(y.dtype.name))

    gradients = tape.gradient(targets, watched, list(map(weights, targets)))
    return arrays + [
        as_arrays(tf, tf.zeros_like(x) if g is None else g)[0] for x, g in zip(watched, gradients)
    ]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.path)
def test_a_call_gives_what_tensorflow_gives(row):
    for number, (got, want) in enumerate(
        zip(outcome(ours, row), outcome(theirs, row), strict=True)
    ):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), number
        if want.dtype.kind not in "fc":
            np.testing.assert_array_equal(got, want, err_msg=f"result {number}")
            continue
        sizes = np.abs(want[np.abs(want) < 1e38])
        bound = row.tolerance * float(sizes.max(initial=1))
        np.testing.assert_allclose(got, want, 1e-7, bound, err_msg=f"result {number}")


def arguments(function):
    def shown(name, default):
        if name == "name":
            return None
        return getattr(default, "name", None) or getattr(default, "__name__", default)

    return [
        (name, shown(name, each.default))
        for name, each in inspect.signature(function).parameters.items()
    ]


@pytest.mark.parametrize("path", sorted({row.path for row in ROWS} - OTHER_SIGNATURES))
def test_a_function_has_tensorflows_arguments(path):
    wanted, found = arguments(find(theirs, path)), arguments(find(ours, path))
    assert [name for name, _ in found] == [name for name, _ in wanted]
    # For a layout, None stands for channels last.
    assert [x for x in found if x[0] != "data_format"] == [
        x for x in wanted if x[0] != "data_format"
    ]
