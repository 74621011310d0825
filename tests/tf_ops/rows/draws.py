"""The streams differ from TensorFlow's, so these compare a large sample's first two moments."""

from tests.tf_ops.table import floats, row

COUNT, SEED = [20_000], [1, 2]


def moments(tf, sample):
    x = tf.cast(sample, "float32")
    return tf.zeros_like(sample), tf.reduce_mean(x), tf.math.reduce_std(x)


def drawn(name, *args, **kwargs):
    row(f"random.{name}", *args, **kwargs).but(then=moments, tolerance=0.04, has_gradient=False)


for name, args in [
    ("normal", (2.0, 0.5)),
    ("truncated_normal", (2.0, 0.5)),
    ("uniform", (-1, 2)),
    ("uniform", (2, 5, "int64")),
    ("gamma", (3.0, 2.0)),
    ("poisson", (2.5,)),
]:
    drawn(name, COUNT, *args)
    drawn(f"stateless_{name}", COUNT, SEED, *args)
drawn("gamma", [5000], floats([1, 2, 3, 4]))
drawn("poisson", [5000], floats([0, 0.1, 40, 3000]))
drawn("stateless_binomial", COUNT, SEED, 10.0, 0.3)
drawn("stateless_parameterized_truncated_normal", COUNT, SEED, 0.0, 1.0, 6.0, 9.0)
drawn("categorical", floats([[0, -99, 1]]), 20_000)
drawn("stateless_categorical", floats([[0, -99, 1]]), 20_000, SEED)
row("random.shuffle", floats([3, 1, 2])).but(then=lambda tf, y: tf.sort(y), has_gradient=False)
row("random.split", SEED, 3).but(then=lambda tf, y: tf.zeros_like(y))
row("random.fold_in", SEED, 3).but(then=lambda tf, y: tf.zeros_like(y))
row("nn.dropout", floats([2] * 20_000), 0.25).but(then=moments, tolerance=0.04, has_gradient=False)
