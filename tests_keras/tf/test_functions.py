"""Control flow, `tf.function`, gradients and calls into Python, beside TensorFlow's."""

# ruff: noqa: E501

from tests_keras.tf.expressions import compare, table


def names(tf):
    def taped(body, *watched, **options):
        with tf.GradientTape(**options) as tape:
            tape.watch(list(watched))
            return tape, body(tape)

    def gradient(body, source, **options):
        tape, y = taped(lambda _: body(), *tf.nest.flatten(source))
        return tape.gradient(y, source, **options)

    def halved_until_small(x):
        while tf.reduce_sum(x) > 1:
            x = x / 2 if x[0, 0] > 0.2 else x / 3
        return x

    def running_sums(x):
        sums, total = tf.TensorArray(tf.float32, tf.shape(x)[0]), tf.zeros_like(x[0])
        for at in tf.range(tf.shape(x)[0]):
            tf.autograph.experimental.set_loop_options(parallel_iterations=1)
            total += x[at]
            sums = sums.write(at, total)
        return sums.stack()

    return {
        "x": tf.constant([[1.0, 2], [3, 4], [5, 6]]),
        "v": tf.Variable([0.5, -1.0]),
        "F": tf.function,
        "Spec": tf.TensorSpec,
        "taped": taped,
        "gradient": gradient,
        "halved_until_small": halved_until_small,
        "running_sums": running_sums,
    }


@table("""
d tf.cond(x[0, 0] > 0, lambda: x * x, lambda: -x)
tf.cond(c(False), lambda: x, lambda: {"a": (x, x + 1)}), tf.cond(True, lambda: [x], lambda: [x]), F(lambda p: tf.cond(p, lambda: 1, lambda: 2))(c(False))
! tf.cond(c(True), x, x)
[tf.case([(c(a), lambda: x), (c(b), lambda: -x)], lambda: x * 0) for a in (True, False) for b in (True, False)]
! tf.case([(c(True), lambda: x), (c(True), lambda: x)], lambda: x, exclusive=True)
[tf.switch_case(c(n), [lambda: x, lambda: -x]) for n in (-1, 0, 1, 2)], tf.switch_case(c(5), {0: lambda: x}, lambda: x * 2)
! tf.switch_case(c(0), {1: lambda: x})
tf.while_loop(lambda i, z: i < 3, lambda i, z: (i + 1, z * 2), (c(0), x)), tf.while_loop(lambda i: i < 3, lambda i: [i + 1], [c(0)])
tf.while_loop(lambda i: i < 3, lambda i: i + 1, [c(0)]), tf.while_loop(lambda i: True, lambda i: [i + 1], [c(0)], maximum_iterations=2)
tf.while_loop(lambda i, z: i < 2, lambda i, z: (i + 1, {"k": tf.concat([z["k"]] * 2, 0)}), [c(0), {"k": x}], [tf.TensorShape([]), {"k": tf.TensorShape([None, 2])}])
d tf.while_loop(lambda i, z: i < 2, lambda i, z: (i + 1, z * x), (0, x))[1]
d tf.map_fn(lambda row: row * row[0], x)
tf.map_fn(lambda p: p[0] * p[1], (x, x), fn_output_signature=tf.float32), tf.map_fn(lambda r: (r, tf.size(r)), x, fn_output_signature=(tf.float32, tf.int32))
tf.map_fn(tf.range, c([2, 0, 1]), fn_output_signature=tf.RaggedTensorSpec([None], tf.int32)), tf.map_fn(tf.reduce_sum, R([[1, 2], []]), fn_output_signature=tf.int32)
tf.map_fn(tf.strings.upper, c(["a", "b"])), tf.map_fn(tf.square, np.arange(3)), tf.map_fn(tf.square, R([[1, 2], [3]]))
! tf.map_fn(tf.square, c(1.0))
d tf.vectorized_map(lambda p: p[0] * p[1], (x, x[:1]))
d tf.scan(lambda a, b: a * b, x)
tf.scan(lambda a, b: a - b, x, x[0], reverse=True), tf.scan(lambda a, _: (a[1], a[0] + a[1]), tf.range(5), (c(0), c(1)))
d tf.foldl(lambda a, b: a * 2 - b, x)
tf.foldr(lambda a, b: a * 2 - b, x), tf.foldl(lambda a, b: a + b[0] * b[1], (x, x), x[0]), tf.foldr(tf.add, x[:0], x[0])
tf.tuple([x, None, v]), tf.tuple([1, x], [x]), tf.group(x, v), tf.no_op(), inside(tf.control_dependencies([x]), lambda: x + 1)
d tf.tuple([x * x])[0]
""")
def test_control_flow(line):
    compare(line, names)


@table("""
d F(halved_until_small)(x)
d F(running_sums)(x)
f = F(lambda a, k=2: {"y": a * k, "n": 1, "s": "t", "none": None}); f(x), f(np.ones(2), k=3), f(1.5), f(x, 5), f.python_function(1)
f = F(lambda a: a * 2, [Spec([None], tf.float32)]); f([1, 2]), f(np.ones(3, "float32")), f(v), f.input_signature
! F(lambda a: a, [Spec([None])])(x)
! F(lambda a: a, [Spec([None])])(c([1]))
f = F(lambda a: v.assign_add(a), jit_compile=False, reduce_retracing=True); [f(row) for row in x], v
f = F(lambda a: a + 1); [f(z) for z in (x, x + 1, x, x[0], x[1], x[0])], f.experimental_get_tracing_count()
g = F(lambda a, k: (a * k, tf.size(a))).get_concrete_function(Spec([None, 2]), 3); g(x), g(a=x[:1]), g.structured_outputs[0].shape, g.output_dtypes, g.inputs[0].shape
! F(lambda a: a).get_concrete_function(Spec([2]))(c([1, 2]))
f = F(lambda: tf.random.uniform([])); bool(f() != f())
F(lambda r: r * 2)(R([[1], []])), F(tf.strings.upper)(c("a")), F(lambda d: d.reduce(np.int64(0), tf.add))(tf.data.Dataset.range(4))
f = F(lambda: inside(tf.init_scope(), tf.executing_eagerly)); f(), tf.executing_eagerly(), tf.inside_function()
tf.autograph.set_verbosity(0); tf.autograph.to_graph(halved_until_small)(x), tf.autograph.experimental.do_not_convert(tf.square)(x), "halved_until_small(x)" in tf.autograph.to_code(halved_until_small)
d tf.py_function(lambda a: a * a, [x], tf.float32)
tf.py_function(lambda a, s: (a.numpy().sum(), s.numpy() + b"!"), [x, "a"], [tf.float32, tf.string]), tf.py_function(lambda: None, [], []), tf.py_function(lambda: 1, [], [tf.int64])
tf.py_function(Tout=tf.float32)(lambda a, k: a * k)(x, 2.0), tf.py_function(lambda r: r * 2, [R([[1], []])], tf.RaggedTensorSpec([2, None], tf.int32))
seen = []; f = F(lambda a: (tf.py_function(lambda z: seen.append(float(z)), [a], []), a)[1]); [f(c(z)) for z in (1.0, 2.0, 3.0)]; seen
tf.numpy_function(np.cumsum, [x], tf.float32), tf.numpy_function(lambda s, n: (s[0] * int(n), np.int64(len(s))), [["ab"], 2], (tf.string, tf.int64))
gradient(lambda: tf.numpy_function(np.square, [x], tf.float32), x)
t = tf.timestamp(); t.dtype, t.shape, abs(float(t) - __import__("time").time()) < 60
""")
def test_functions(line):
    compare(line, names)


@table("""
t, y = taped(lambda _: x * v); t.gradient(y, {"v": v, "x": [x]}), t.watched_variables()
t, y = taped(lambda _: x * v, x, watch_accessed_variables=False); t.gradient(y, [v, x])
t, y = taped(lambda _: (x * x, x * v), x, persistent=True); t.gradient(y[0], x), t.gradient(y, x), t.gradient(y[1], v, output_gradients=x)
! t, y = taped(lambda _: x * v); t.gradient(y, v), t.gradient(y, v)
gradient(lambda: x * 2, [x, v], unconnected_gradients=tf.UnconnectedGradients.ZERO), gradient(lambda: x * 2, v, unconnected_gradients="none")
! gradient(lambda: x * 2, x, unconnected_gradients="other")
gradient(lambda: gradient(lambda: x**3, x), x), gradient(lambda: tf.cast(tf.cast(x, tf.int32), tf.float32), x), gradient(lambda: v.assign_add(v) * 1, x)
t, y = taped(lambda t: x * inside(t.stop_recording(), lambda: x * x), x); t.gradient(y, x)
t, y = taped(lambda t: (z := x * x, t.reset(), t.watch(x), z + x)[-1], x); t.gradient(y, x)
t, y = taped(lambda _: tf.tanh(x * v), x, persistent=True); t.jacobian(y, [v, x]), t.batch_jacobian(y, x)
! t, y = taped(lambda _: x[:2], x); t.batch_jacobian(y, x)
! taped(lambda _: x, 1.0)
tf.convert_to_tensor(gradient(lambda: tf.gather(v, [1, 1]), v)), gradient(lambda: inside(tf.init_scope(), lambda: x * x) + x, x)
d tf.custom_gradient(lambda a: (a * a, lambda up: up * 7))(x)
f = tf.custom_gradient(lambda a, b: ((a * b, a), lambda p, q: (p + q, 2 * tf.reduce_sum(p, 0)))); w = x[0]; gradient(lambda: f(x, w), [x, w])
f = tf.custom_gradient(lambda a: (a * v, lambda up, variables: (up, [tf.ones(2) * 9]))); gradient(lambda: f(x), [x, v])
! f = tf.custom_gradient(lambda a: (a * v, lambda up: up)); gradient(lambda: f(x), v)
d F(tf.custom_gradient(lambda a: (tf.round(a / 4), lambda up: up * a)))(x)
d tf.grad_pass_through(tf.round)(x / 4)
gradient(lambda: tf.recompute_grad(lambda a: tf.sin(a * v))(x), [x, v])
[getattr(tf.AggregationMethod, name) for name in ("ADD_N", "DEFAULT", "EXPERIMENTAL_TREE", "EXPERIMENTAL_ACCUMULATE_N")]
""")
def test_gradients(line):
    compare(line, names)
