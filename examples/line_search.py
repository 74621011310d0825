"""Minimises Rosenbrock's function by BFGS with a Wolfe line search: control flow on values.

The search loops and branches on tensors' values, so it is ordinary eager Python. The function that
it calls again and again has no such branch, and runs as a graph.
"""

import argparse
import math

import layerkit as lk
from layerkit import ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use fewer dimensions")
parser.add_argument("--eager", action="store_true", help="run op by op, with the same results")
args = parser.parse_args()


def value_and_gradient(x):
    """A curved, narrow valley whose lowest point is at (1, 1, ..., 1)."""
    with lk.GradientTape() as tape:
        tape.watch(x)  # a tape follows variables by itself, and tensors when asked
        value = ops.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
    return value, tape.gradient(value, x)


if not args.eager:
    value_and_gradient = lk.function(value_and_gradient)


def wolfe_search(x, value, gradient, direction):
    """Finds a step along `direction` that lowers the value enough and flattens the slope enough."""
    slope = ops.dot(gradient, direction)
    low, size, high = 0.0, 1.0, math.inf
    for _ in range(60):
        new_value, new_gradient = value_and_gradient(x + size * direction)
        if new_value > value + 1e-4 * size * slope:
            high = size  # too far
        elif ops.dot(new_gradient, direction) < 0.9 * slope:
            low = size  # still steeply downhill
        else:
            return size * direction, new_value, new_gradient
        size = 2 * low if high == math.inf else (low + high) / 2
    raise RuntimeError("no step meets the Wolfe conditions")


dimensions = 4 if args.quick else 30
x = ops.zeros(dimensions, "float64")
inverse_hessian = identity = ops.eye(dimensions, dtype="float64")
value, gradient = value_and_gradient(x)
iterations = 0

while ops.norm(gradient) > 1e-8:
    step, value, new_gradient = wolfe_search(x, value, gradient, -inverse_hessian @ gradient)
    change = new_gradient - gradient
    x, gradient = x + step, new_gradient

    curvature = ops.dot(step, change)  # positive, thanks to the second Wolfe condition
    mixer = identity - ops.outer(step, change) / curvature
    inverse_hessian = mixer @ inverse_hessian @ mixer.T + ops.outer(step, step) / curvature

    iterations += 1
    if iterations % 10 == 0:
        print(f"Iteration {iterations}: {float(value):.3g}")

print(
    f"After {iterations} iterations, x is within {float(ops.max(abs(x - 1))):.1e} of the minimum."
)
