"""`unittest`, with assertions on tensors."""

import contextlib
import tempfile
import unittest
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.tape import GradientTape
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.tf import nest
from layerkit.tf_ops.conversion import is_tensor, operand
from layerkit.utils.session import set_random_seed


def main(argv: list[str] | None = None) -> None:
    """Runs the tests of the main module, with the command line `argv`."""
    unittest.main(argv=argv)


def _plain(value: Any) -> Any:
    if isinstance(value, RaggedTensor):
        return value.to_list()
    return value.numpy() if is_tensor(value) else value


def _array(value: Any) -> NDArray[Any]:
    """Text becomes bytes, as it is in a tensor."""
    array = np.asarray(nest.map_structure(_plain, value))
    return np.asarray(operand(array)) if array.dtype.kind in "OSU" else array


def _pairs(a: Any, b: Any) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """The arrays at each place. Dicts, and lists of unlike shapes, are taken apart."""
    a, b = _plain(a), _plain(b)
    with contextlib.suppress(ValueError):
        return [(_array(a), _array(b))]
    nest.assert_same_structure(dict.fromkeys(nest.keys_of(a)), dict.fromkeys(nest.keys_of(b)))
    return [pair for key in nest.keys_of(a) for pair in _pairs(a[key], b[key])]


class TestCase(unittest.TestCase):
    """A `unittest.TestCase` with a fixed seed, whose assertions take tensors and nests of them.

    Each assertion's `msg` is added to its failure.
    """

    def setUp(self) -> None:
        set_random_seed(0)

    def get_temp_dir(self) -> str:
        """A folder that is removed after the test."""
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return folder.name

    def evaluate(self, tensors: Any) -> Any:
        """A nest of `tensors`, as NumPy arrays."""
        return nest.map_structure(_plain, tensors)

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        """`a` and `b` have one shape, and `|a - b| <= atol + rtol * |b|`."""
        for x, y in _pairs(a, b):
            self.assertEqual(x.shape, y.shape, msg)
            np.testing.assert_allclose(x, y, rtol, atol, err_msg=msg or "")

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """`a` and `b` have one shape and the same values."""
        for x, y in _pairs(a, b):
            self.assertEqual(x.shape, y.shape, msg)
            np.testing.assert_array_equal(x, y, err_msg=msg or "")

    def assertNotAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        """`assertAllClose` fails."""
        with self.assertRaises(AssertionError, msg=msg):
            self.assertAllClose(a, b, rtol, atol)

    def assertNotAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        """`assertAllEqual` fails."""
        with self.assertRaises(AssertionError, msg=msg):
            self.assertAllEqual(a, b)

    def assertNear(self, f1: Any, f2: Any, err: float, msg: str | None = None) -> None:
        """The numbers `f1` and `f2` differ by at most `err`."""
        self.assertAllClose(f1, f2, 0, err, msg)

    assertArrayNear = assertNear

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        """Each value of `a` is above `comparison_target`."""
        self.assertGreater(_array(a).min(), _array(comparison_target))

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        """No value of `a` is below `comparison_target`."""
        self.assertGreaterEqual(_array(a).min(), _array(comparison_target))

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        """Each value of `a` is below `comparison_target`."""
        self.assertLess(_array(a).max(), _array(comparison_target))

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        """No value of `a` is above `comparison_target`."""
        self.assertLessEqual(_array(a).max(), _array(comparison_target))

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        """Each value of `target` is between the bounds, and is not one that is open."""
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(
            target, lower_bound
        )
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(target, upper_bound)

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: str | None = None) -> None:
        """`input_a` and `input_b` have one shape."""
        self.assertEqual(tuple(input_a.shape), tuple(input_b.shape), msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        """`target` has the `expected_dtype`."""
        self.assertEqual(operand(target).dtype, expected_dtype)

    def assertLen(self, container: Any, expected_len: int, msg: str | None = None) -> None:
        """`container` has `expected_len` items."""
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: str | None = None) -> None:
        """`container` has no items."""
        self.assertLen(container, 0, msg)


def compute_gradient(
    f: Callable[..., Any], x: Sequence[Any], delta: float | None = None
) -> tuple[tuple[NDArray[Any], ...], tuple[NDArray[Any], ...]]:
    """The Jacobians of `f(*x)` from a tape, and from central differences of step `delta`.

    Each has the shape (size of the result, size of that input). By default `delta` is 1/1024.
    """
    inputs, step = list(map(operand, x)), delta or 2**-10
    with GradientTape(persistent=True) as tape:
        tape.watch(inputs)
        outputs = ops.unstack(ops.ravel(f(*inputs)))
    rows = [tape.gradient(y, inputs, unconnected_gradients="zero") for y in outputs]
    exact = [np.stack([np.ravel(operand(row[at])) for row in rows]) for at in range(len(inputs))]

    def moved(at: int, change: NDArray[Any]) -> NDArray[Any]:
        changed = [*inputs[:at], inputs[at] + change.reshape(inputs[at].shape), *inputs[at + 1 :]]
        return np.ravel(f(*changed).numpy())

    estimated = [
        np.stack([moved(at, e) - moved(at, -e) for e in np.eye(each.size) * step], 1) / (2 * step)
        for at, each in enumerate(inputs)
    ]
    return tuple(exact), tuple(estimated)
