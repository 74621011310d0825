import numpy as np

from layerkit import ops
from layerkit.ops.numpy.gather import RowGradient, embedding_lookup
from layerkit.ops.sparse.matmul import sparse_product
from tests.ops.table import composed, composed_like_numpy, like_numpy, row

READS_VALUES = {"symbolic": False, "composed": True}


def indexed(axis, dtype="int32", along=False):
    def inputs(d):
        shape = [d.size(1, 5), d.size(1, 4), d.size(1, 35)]
        places = [*shape[:axis], d.long(), *shape[axis + 1 :]] if along else [d.long(), 2]
        return [d.normal(*shape), d.integers(-shape[axis], shape[axis], *places, dtype=dtype)]

    inputs.__name__ = dtype
    return inputs


for axis, dtype in [(0, "int32"), (1, "int64"), (2, "int32")]:
    like_numpy("take", indexed(axis, dtype), axis)
    like_numpy("take_along_axis", indexed(axis, dtype, along=True), axis)
composed_like_numpy("take", indexed(2))
composed_like_numpy("take_along_axis", lambda d: [d.normal(1, 4, 3), d.integers(0, 4, 2, 5, 1)], 1)


def lookups(d):
    rows = d.long(1, 9)
    return [d.normal(rows, d.size()), d.integers(0, rows, d.long(0, 60))]


def merged_gradient(table, ids):
    """The table's gradient after repeated ids are merged, which optimizers work from."""
    squares = RowGradient(ids, 2 * embedding_lookup(table, ids), table.shape)
    ones = RowGradient(ids - len(table), ops.ones_like(squares.values), table.shape, wraps=True)
    return (squares + ones)._merged()


def merged_by_hand(table, ids):
    ids = np.concatenate([ids, ids])
    is_first = np.isin(np.arange(len(ids)), np.unique(ids, return_index=True)[1])
    sums = (2 * table[ids] + 1) * np.bincount(ids)[ids, None] / 2
    return np.where(is_first, ids, -1), sums * is_first[:, None]


row("embedding_lookup", embedding_lookup, lambda table, ids: table[ids], lookups)
row("row-gradient", merged_gradient, merged_by_hand, lookups, order=0, symbolic=False)


def small(d):
    return [d.distinct(4, 5, 6)]


for number, key in enumerate(
    [
        np.s_[-1],
        np.s_[1, ..., None, ::-2],
        np.s_[None, 9:, -9:2],
        np.s_[[3, 0, -1]],
        np.s_[:, [[0], [2]], [1, -1]],
        np.s_[[0, 1], :, [1, 2]],
        np.s_[0, 1:, [1, 2]],
        np.s_[:, 0, [1, 2]],
        np.s_[:, [0, 1], None, 2],
        np.s_[[]],
        np.s_[True],
        np.s_[[True, False, True, True], 1],
    ]
):
    composed(
        f"get_item-{number}",
        lambda x, key=key: x[key],
        lambda x, key=key: x[key],
        small,
        symbolic=number < 10,
    )
composed("get_item-mask", lambda x: x[:, x[0] > 0], lambda x: x[:, x[0] > 0], small, symbolic=False)
row(
    "get_item-pairs",
    lambda x, i: x[:, 0][i * 0, i],
    lambda x, i: x[0, 0][i],
    indexed(2),
)


def with_block(x, block):
    x = x.copy()
    x[1:3, :, 2:5] = block
    return x


def with_start(d):
    return [*small(d), np.array([1, 0, 2])]


composed("slice", lambda x: ops.slice(x, (1, 0, 2), (2, -1, 3)), lambda x: x[1:3, :, 2:5], small)
composed(
    "slice-at", lambda x, at: ops.slice(x, at, (2, 5, 3)), lambda x, _: x[1:3, :, 2:5], with_start
)
composed(
    "slice_update",
    lambda x, at: [ops.slice_update(x, start, 2 * x[:2, :, :3]) for start in (at, (1, 0, 2))],
    lambda x, _: [with_block(x, 2 * x[:2, :, :3])] * 2,
    with_start,
)


def updates(d):
    rows, count, width = d.long(1, 6), d.long(0, 12), d.size()
    values = 1 + 0.2 * d.distinct(2 * rows + count, width)
    places = np.stack([d.integers(0, 2, count), d.integers(-rows, rows, count)], 1)
    return [values[count:].reshape(2, rows, width), places, values[:count]]


def updated(combine):
    def reference(x, places, values):
        x = x.copy()
        for place, value in zip(map(tuple, places), values):
            x[place] = combine(x[place], value)
        return x

    return reference


for reduction, combine in {
    None: lambda old, new: new,
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
}.items():
    row(
        f"scatter_update-{reduction}",
        lambda *xs, reduction=reduction: ops.scatter_update(*xs, reduction),
        updated(combine),
        updates,
    )
composed(
    "scatter",
    lambda x, places, values: ops.scatter(places, values, x.shape),
    lambda x, *rest: updated(np.add)(0 * x, *rest),
    updates,
)
IDS = np.array([2, -1, 0, 2])
for name in ("sum", "prod", "max", "min"):
    composed(
        f"segment_{name}",
        lambda x, name=name: getattr(ops, f"segment_{name}")(x, IDS, 3)[::2],
        lambda x, name=name: np.stack([getattr(np, name)(x[i == IDS], 0) for i in (0, 2)]),
        small,
    )


def entries(d):
    length, count = d.size(1, 9), d.long(0, 60)
    places = [d.integers(0, 7, count), d.integers(0, length, count)]
    return [d.normal(count), *places, d.normal(d.size(0, 3), length, d.size())]


def product_by_hand(values, rows, columns, x):
    matrix = np.zeros((7, x.shape[1]))
    np.add.at(matrix, (rows, columns), values)
    return matrix @ x


row("sparse_product", lambda *xs: sparse_product(*xs, 1, 7), product_by_hand, entries)


def rows(d):
    return [d.distinct(d.long(0, 5), d.size(3, 120))]


def ties(dtype):
    def inputs(d):
        values = d.integers(-2, 3, d.size(0, 3), d.size(0, 120)) * (
            2.0**40 if "64" in dtype else 99
        )
        return [values.astype("int64").astype(dtype)]

    inputs.__name__ = dtype
    return inputs


def special_values(d):
    return [np.tile([np.nan, 0.0, -np.inf, -0.0, 1e-30, np.inf, -1.5, -np.nan], d.size(1, 12))]


def top_by_hand(x, k):
    places = np.argsort(-x, kind="stable")[:, :k]
    return np.take_along_axis(x, places, 1), places


like_numpy("sort", rows)
composed_like_numpy("sort", small, 0)
for inputs in (special_values, *map(ties, ("int32", "int64", "uint8"))):
    row(
        f"argsort-{inputs.__name__}",
        ops.argsort,
        lambda x: np.argsort(x, kind="stable"),
        inputs,
        order=0,
    )
row("top_k", lambda x: ops.top_k(x, 3), lambda x: top_by_hand(x, 3), rows)
composed(
    "top_k-many",
    lambda x: ops.top_k(x, 50),
    lambda x: top_by_hand(x, 50),
    lambda d: [d.integers(0, 9, 2, 70)],
)
composed(
    "argpartition",
    lambda x: ops.take_along_axis(x, ops.argpartition(x, 2), -1)[..., 2],
    lambda x: np.partition(x, 2)[..., 2],
    small,
)
composed(
    "in_top_k",
    lambda x, labels: ops.in_top_k(labels, x, 2),
    lambda x, labels: (top_by_hand(x, 2)[1] == labels[:, None]).any(1),
    lambda d: [d.distinct(9, 4), d.integers(0, 4, 9)],
)


def sorted_and_sought(d):
    return [np.sort(d.integers(-9, 9, d.size())) / 2, d.integers(-9, 9, d.long(), 9) / 2]


def labels(d):
    return [d.integers(0, 5, d.size(0, 12))]


def label_rows(d):
    return [d.integers(0, 2, d.size(1, 12), 3)]


for side in ("left", "right"):
    like_numpy("searchsorted", sorted_and_sought, side, row_options={"order": 0})
composed_like_numpy("digitize", labels, [1, 3])
composed_like_numpy("isin", labels, [4, 1])
composed_like_numpy("unravel_index", labels, (2, 3))
like_numpy("nonzero where", label_rows, row_options=READS_VALUES)
like_numpy("bincount", labels, minlength=3, row_options=READS_VALUES)
like_numpy("bincount", lambda d: [d.integers(0, 5, 9), d.normal(9)], row_options=READS_VALUES)
like_numpy("histogram", lambda d: [d.normal(9, 5)], 7, row_options={"composed": True, "order": 0})
like_numpy("histogram", labels, 2, (1, 3), row_options={"composed": True})
EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}
like_numpy("unique", labels, **EVERYTHING, row_options=READS_VALUES)
like_numpy("unique", label_rows, axis=0, return_counts=True, row_options=READS_VALUES)
composed("one_hot", lambda x: ops.one_hot(x - 1, 3, 0), lambda x: np.eye(5)[1:4, x], labels)
composed("multi_hot", lambda x: ops.multi_hot(x, 3), lambda x: np.eye(3)[x].max(1), label_rows)
