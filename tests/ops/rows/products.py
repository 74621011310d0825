import itertools

import numpy as np

from layerkit import ops
from layerkit.ops.numpy.matrix_product import dense, product
from tests.ops.table import row


def matrices(transpose_a=False, transpose_b=False, batched=False):
    def inputs(draw):
        batch = (draw.size(0, 3),) if batched else ()
        rows, depth, columns = draw.long(0, 19), draw.long(0, 19), draw.size(0, 70)
        a, b = draw.normal(*batch, rows, depth), draw.normal(*batch, depth, columns)
        return [flipped(a, transpose_a), flipped(b, transpose_b)]

    return inputs


def flipped(x, transposed):
    return np.swapaxes(x, -1, -2) if transposed else x


for ta, tb, batched in itertools.product([False, True], repeat=3):
    row(
        f"product-{'NT'[ta]}{'NT'[tb]}{'-batched' * batched}",
        lambda a, b, ta=ta, tb=tb: product(a, b, ta, tb),
        lambda a, b, ta=ta, tb=tb: flipped(a, ta) @ flipped(b, tb),
        matrices(ta, tb, batched),
    )


def dense_inputs(draw):
    depth, columns = draw.size(0, 9), draw.size(0, 70)
    return [
        draw.normal(draw.long(0, 9), 2, depth),
        draw.normal(depth, columns),
        draw.normal(columns),
    ]


for name, activation in {
    None: lambda y: y,
    "relu": lambda y: np.maximum(y, 0),
    "tanh": np.tanh,
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
}.items():
    row(
        f"dense-{name}",
        lambda x, kernel, bias, name=name: dense(x, kernel, bias, name),
        lambda x, kernel, bias, activation=activation: activation(x @ kernel + bias),
        dense_inputs,
    )

for label, first, second in [
    ("broadcast", (2, 1, 3, 4), (3, 4, 5)),
    ("vector-matrix", (4,), (2, 4, 5)),
    ("matrix-vector", (2, 3, 4), (4,)),
    ("vectors", (4,), (4,)),
]:
    row(
        f"matmul-{label}",
        ops.matmul,
        np.matmul,
        lambda draw, first=first, second=second: [draw.normal(*first), draw.normal(*second)],
    )
row(
    "matmul-int32",
    ops.matmul,
    np.matmul,
    lambda d: [d.integers(-9, 9, 2, 3, 4), d.integers(-9, 9, 4, 5)],
)


def long_and_thin(rows, depth, columns, transpose_a, transpose_b):
    def inputs(draw):
        size = draw.size(depth, depth + 40)
        return [
            flipped(draw.normal(rows, size), transpose_a),
            flipped(draw.normal(size, columns), transpose_b),
        ]

    return inputs


# Shapes that take the other paths: dot products, one row in place of one column, a sum in parts,
# and several blocks with packed operands.
for sizes, ta, tb in [
    ((301, 900, 3), False, False),
    ((19, 64, 1), False, True),
    ((2, 500, 411), False, True),
    ((300, 500, 1), True, False),
    ((21, 2100, 33), True, False),
    ((401, 280, 141), True, False),
    ((401, 280, 141), False, True),
    ((2, 90, 301), True, False),
]:
    row(
        f"product-{'NT'[ta]}{'NT'[tb]}-{sizes}",
        lambda a, b, ta=ta, tb=tb: product(a, b, ta, tb),
        lambda a, b, ta=ta, tb=tb: flipped(a, ta) @ flipped(b, tb),
        long_and_thin(*sizes, ta, tb),
        order=0,
    )
row(
    "relu-matmul",
    lambda a, b: ops.matmul(ops.relu(a), b),
    lambda a, b: np.maximum(a, 0) @ b,
    lambda draw: [draw.distinct(draw.long(), 19), draw.normal(19, draw.size())],
)
row(
    "matmul-one-row-of-a-large-matrix",
    ops.matmul,
    np.matmul,
    lambda draw: [draw.normal(draw.size(1, 2), 150), draw.normal(150, 131)],
    order=0,
)
