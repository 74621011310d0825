"""Variables, modules, TensorArrays, specs, nests and checkpoints, beside TensorFlow's."""

# ruff: noqa: E501

import collections
import copy
import os
import pickle
import tempfile

import pytest

from tests_keras.tf.expressions import compare, table

Pair = collections.namedtuple("Pair", "first second")


@pytest.fixture
def names(tmp_path):
    def make(tf):
        class InnerPart(tf.Module):
            def __init__(self, value, name=None):
                super().__init__(name=name)
                with self.name_scope:
                    self.w = tf.Variable(value, name="w")
                self.count = tf.Variable(0, trainable=False)

            @tf.Module.with_name_scope
            def scope(self):
                return tf.get_current_name_scope()

        def module(**parts):
            made = tf.Module()
            for name, part in parts.items():
                setattr(made, name, part)
            return made

        folder = tempfile.mkdtemp(dir=tmp_path)
        return {
            "V": tf.Variable,
            "S": tf.TensorShape,
            "A": tf.TensorArray,
            "Spec": tf.TensorSpec,
            "C": tf.train.Checkpoint,
            "v": tf.Variable([[1.0, 2], [3, 4], [5, 6]], name="v"),
            "x": tf.constant([[1.0, 2], [3, 4], [5, 6]]),
            "folder": folder,
            "prefix": os.path.join(folder, "a"),
            "short": lambda path: path and os.path.basename(path),
            "Part": InnerPart,
            "module": module,
            "Pair": Pair,
            "collections": collections,
            "copy": copy,
            "pickle": pickle,
        }

    return make


@table("""
V(1), V(1.5), V([True]), V(np.ones(2)), V(1, dtype=tf.float64), V(lambda: [1.0]), V(v), V(x)
v.name, v.shape, v.dtype, v.trainable, V(1).name, V(1, False).trainable, v.get_shape(), v.constraint
w = V(1.0, synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.SUM); w.trainable
old = v.read_value(); v.assign(x * 2); v.assign_add(x); v.assign_sub(np.ones((3, 2))); old, v, v.value()
v.assign(x + 1).assign_add(x), v.assign_add(x, use_locking=True, name="n")
v[0].assign([9, 9]); v[1:, 1].assign([7, 8]); v, v[-1], v[..., None]
v.scatter_nd_update([[0, 1]], [9.0]); v.scatter_nd_add([[1], [1]], x[:2]); v.scatter_nd_sub([[2]], x[:1]); v
v.scatter_nd_max([[0]], [[0.0, 9]]); v.scatter_nd_min([[1]], [[0.0, 9]]); v, v.sparse_read([2, 0]), v.gather_nd([[1, 1]])
s = tf.IndexedSlices(x[:2], c([2, 0])); [tf.identity(getattr(v, "scatter_" + n)(s)) for n in "add mul sub div max min update".split()]
s = tf.IndexedSlices(x, c([2, 0, 2]), c([4, 2])); s.values, s.indices, s.dense_shape, s.dtype, s.shape, tf.convert_to_tensor(s), tf.convert_to_tensor(-s)
isinstance(x, tf.IndexedSlices), isinstance(tf.IndexedSlices(x, c([0, 1, 2])), tf.IndexedSlices)
! tf.convert_to_tensor(tf.IndexedSlices(x, c([0, 1, 2])))
v + 1, 2 * v, v @ tf.transpose(v), -v, abs(v), v**2, v > 2, v == x, v // 2, v % 2, list(v), float(V(2.0)), int(V(2))
{v.ref(): 1}[v.ref()], v.ref().deref() is v, x.ref() == x.ref(), x.ref() == v.ref()
w = copy.deepcopy(v); w.assign(x * 0); v, w, pickle.loads(pickle.dumps(v))
isinstance(v, tf.Variable), isinstance(v, tf.Tensor), isinstance(x, tf.Tensor), tf.is_tensor(v)
w = V([1.0], shape=[None]); w.assign([2.0]); w.numpy()
! v.assign([1.0])
! V(1).assign(1.5)
! V(1).assign_add(0.5)
V(1, dtype=tf.int64).assign(2**40), V([1], dtype=tf.int64).assign([2**40]), V(1).assign(np.float64(2))
! V([1.0], shape=[2])
! V()
tf.compat.v1.assign(v, x * 2); tf.compat.v1.assign_add(v, x); tf.compat.v1.assign_sub(v, x / 2); v
tf.compat.v1.scatter_update(v, [0], x[2:]); tf.compat.v1.scatter_add(v, [1, 1], x[:2]); tf.compat.v1.scatter_sub(v, [2], x[:1]); v
tf.zeros_initializer()([2]), tf.ones_initializer()([2], tf.int32), tf.constant_initializer(3)([2], tf.float32), tf.constant_initializer([1, 2, 3, 4])([2, 2], tf.float32)
moments(tf.random_normal_initializer()([9000]), 0, 0.05), moments(tf.random_uniform_initializer(1, 3, 0)([9000]), 2, 3**-0.5)
""")
def test_variables(line, names):
    compare(line, names)


@table("""
g = tf.random.Generator.from_seed(1); moments(g.normal([9000], 1, 2), 1, 2), moments(g.uniform([9000], 0, 2, tf.int32), 0.5, 0.5), moments(g.truncated_normal([9000]), 0, 0.88), moments(g.binomial([9000], 4.0, 0.5), 2, 1)
g = tf.random.Generator.from_seed(1); a, b = g.normal([3]), g.normal([3]); g.reset_from_seed(1); a == b, a == g.normal([3]), g.make_seeds(3) * 0, len(g.split(2)), g.uniform_full_int([2], tf.int64) * 0
g = tf.random.Generator.from_seed(1); k = C(g=g); path = k.save(prefix); a = g.normal([3]); k.restore(path); a == g.normal([3])
state = tf.random.create_rng_state(1, "philox"); a, b = (tf.random.Generator.from_state(state, "philox").normal([2]) for _ in "ab"); a == b, tf.random.Algorithm.PHILOX.value
old = tf.random.get_global_generator(); tf.random.set_global_generator(g := tf.random.Generator.from_seed(1)); now = tf.random.get_global_generator(); tf.random.set_global_generator(old); now is g
""")
def test_random_generators(line, names):
    compare(line, names)


@table("""
p = Part(1.0); p.name, p.w.name, p.scope(), Part(1.0, "own").w.name, inside(tf.name_scope("a"), lambda: Part(1.0)).scope()
m = module(z=V(1.0), b=[Part(2.0), {"y": V(3.0), "k": Part(4.0)}], a=V(5.0, False)); m.variables, m.trainable_variables, m.non_trainable_variables
m = module(b=module(inner=Part(1.0, "deep")), a=(Part(2.0, "near"),)); [each.name for each in m.submodules]
m = module(a=v, b=v, c=[]); m.me = m; before = m.variables; m.c.append(V(2.0)); before, m.variables, type(before).__name__
m = module(a=v); del m.a; m.variables, m.submodules
! tf.Module("no name")
""")
def test_modules(line, names):
    compare(line, names)


@table("""
a = A(tf.float32, 3).write(0, [1, 2]).write(2, [3, 4]); a.size(), a.stack(), a.dtype, a.element_shape
a = A(tf.int32, 0, True, False).write(0, 5).write(2, 7); a.read(2), a.gather([2, 0]), a.size(), a.dynamic_size
A(tf.float32, 3).unstack(x).read(1), A(tf.float32, 3).scatter([2, 0, 1], x).stack(), A(tf.float32, 3).unstack(x).concat()
a = A(tf.float32, 2, infer_shape=False).split(x, [1, 2]); a.concat(), a.read(1)
A(tf.float32, 0, element_shape=[2]).stack(), A(tf.float32, 2, element_shape=[2]).read(1), A(tf.string, 1).write(0, "a").identity().stack()
d A(tf.float32, 2).write(0, x).write(1, x * x).stack()
! A(tf.float32, 1).write(1, 1.0)
! A(tf.float32, 1).read(1)
! A(tf.float32, 2).write(0, [1.0]).write(1, [1.0, 2])
! A(tf.int32, 1).write(0, x)
! A(tf.float32)
""")
def test_tensor_arrays(line, names):
    compare(line, names)


@table("""
s = S([None, 3]); s.rank, s.ndims, len(s), list(s), s[1], s[:1], s + [2], [2] + s, s.concatenate([4]), s.num_elements(), S([2, 3]).num_elements(), str(s)
s = S(None); s.rank, bool(s), s.is_fully_defined(), s.with_rank(2), s.merge_with([1]), s.concatenate([1]), str(s), s[1:]
s = S([None, 3]); s.merge_with([2, None]), s.is_compatible_with([2, 3]), s.is_compatible_with([3]), s.with_rank_at_least(1), s.with_rank_at_most(2), s.most_specific_compatible_shape([2, 3])
S([2, 3]) == [2, 3], S([2, 3]) == (2, 3), S([2, 3]) != [2], S([None]) == S([None]), S(3), S(x.shape), S(c([1, 2])), S([2]).is_subtype_of(S([None]))
list(map(tf.compat.dimension_value, S([2, None]).dims)), tf.compat.dimension_value(x.shape[0]), tf.compat.dimension_value(tf.compat.dimension_at_index(x.shape, 1))
tf.broadcast_static_shape(S([None, 1]), S([3])), tf.get_static_value(x), tf.get_static_value(3), tf.is_symbolic_tensor(x)
! S([-2])
! S([2]).merge_with([3])
! S([2]).assert_has_rank(2)
! S([None]).assert_is_fully_defined()
! S(None).as_list()
s = Spec([None, 2], name="n"); s, s.name, s.is_compatible_with(x), s.is_compatible_with(Spec([3], tf.int32)), s == Spec([None, 2], tf.float32, "n")
Spec.from_tensor(x), Spec.from_spec(Spec(None, "int64")), Spec([1]).is_subtype_of(Spec([None])), len({Spec([1]), Spec([1])})
[tf.type_spec_from_value(z) for z in (x, 1, "a", np.ones(2), R([[1], []]), tf.sparse.from_dense(x))]
tf.SparseTensorSpec([None, 2]).is_compatible_with(tf.sparse.from_dense(x)), tf.RaggedTensorSpec([2, None]).ragged_rank
[isinstance(z, tf.TypeSpec) for z in (Spec([1]), tf.SparseTensorSpec([1]), tf.RaggedTensorSpec([1, None]), tf.data.DatasetSpec(Spec([])), x)]
[(t.name, t.size, t.is_floating, t.is_integer, t.is_unsigned, t.is_bool, t.is_complex, t.real_dtype, t.base_dtype, str(np.dtype(t.as_numpy_dtype))) for t in (tf.float32, tf.float64, tf.int8, tf.uint8, tf.int64, tf.bool, tf.complex64)]
[(float(t.min), float(t.max)) for t in (tf.float16, tf.float32, tf.int16, tf.uint8, tf.int64)], tf.uint8.limits, tf.float32.limits
[tf.as_dtype(t) for t in ("float32", "double", np.int64, np.dtype("uint8"), float, bool, tf.int8, np.bytes_)]
tf.float32 == "float32", tf.float32 == np.float32, tf.float32 != tf.int32, isinstance(x.dtype, tf.DType), tf.int32.is_compatible_with("int32"), {tf.float32: 1}[x.dtype]
! tf.as_dtype("other")
tf.compat.as_bytes("é"), tf.compat.as_str(b"a"), tf.compat.as_text("a"), tf.compat.as_str_any(1), tf.compat.path_to_str(__import__("pathlib").Path("a"))
! tf.compat.as_bytes(1)
""")
def test_shapes_specs_and_dtypes(line, names):
    compare(line, names)


@table("""
tf.nest.flatten({"b": [1, (2, None)], "a": Pair(3, "xy"), "c": {}}), tf.nest.flatten(collections.OrderedDict(b=1, a=2)), tf.nest.flatten(x.shape)
[tf.nest.is_nested(z) for z in ([], (), {}, "a", {1}, x, np.ones(1), None, {1: 2}.values())], tf.nest.flatten([{1: (2, 3)}.values()]), tf.nest.map_structure(abs, {1: -2}.values())
repr(tf.nest.pack_sequence_as({"b": Pair(0, [0]), "a": (0,)}, [1, 2, 3])), tf.nest.pack_sequence_as(0, [5])
repr(tf.nest.map_structure(lambda a, b: a + b, {"k": [1, Pair(2, 3)]}, {"k": [4, Pair(5, 6)]}))
repr(tf.nest.map_structure(max, [1, 5], (2, 3), check_types=False)), repr(tf.nest.map_structure(str, collections.OrderedDict(b=1, a=2)))
tf.nest.assert_same_structure({"a": [1]}, {"a": [x]}), tf.nest.flatten(R([[1], []])), tf.nest.flatten([x], expand_composites=True)
raises(TypeError, tf.nest.assert_same_structure, [1], (1,)), raises(ValueError, tf.nest.assert_same_structure, [1], [1, 2])
! tf.nest.assert_same_structure({"a": 1}, {"b": 1})
! tf.nest.pack_sequence_as([0, 0], [1])
! tf.nest.map_structure(max, [1], [[1]])
repr(tf.keras.tree.traverse(lambda z: 0 if isinstance(z, tuple) else None, [1, (2, 3), {"a": (4,), "b": 5}]))
seen = []; tf.keras.tree.traverse(lambda z: seen.append(repr(z)), [1, {"b": 2, "a": (3,)}]), seen
t = tf.keras.tree; repr(t.traverse(lambda z: sum(z) if isinstance(z, tuple) else t.MAP_TO_NONE if z == 1 else None, [1, (2, (3, 4))], top_down=False))
""")
def test_nests(line, names):
    compare(line, names)


@table("""
k = C(v=v); paths = [k.save(prefix), k.save(prefix)]; v.assign(x * 0); k.restore(paths[0]).assert_consumed(); list(map(short, paths)), v, k.save_counter, short(tf.train.latest_checkpoint(folder))
path = C(v=v).write(prefix, tf.train.CheckpointOptions()); w = V(x * 0); C(v=w).read(path).assert_consumed(); short(path), w, tf.train.latest_checkpoint(folder)
path = C(m=module(a=[v], b={"k": V(2)})).save(prefix); m = module(); C(m=m).restore(path); m.a = [V(x * 0)]; m.b = {"k": V(0)}; m.variables
path = C(module(a=v)).save(prefix); w = V(x * 0); C(a=w).restore(path); w
path = C(a=v, b=V(1)).save(prefix); s = C(a=V(x)).restore(path).expect_partial(); s.assert_existing_objects_matched(); s.assert_nontrivial_match(); raises(AssertionError, s.assert_consumed)
path = C(a=v).save(prefix); raises(AssertionError, C(a=V(x), b=V(1)).restore(path).assert_existing_objects_matched)
raises(AssertionError, C(v=v).restore(None).assert_consumed), raises(tf.errors.NotFoundError, C(v=v).restore, prefix)
! C(v=V([1.0])).restore(C(v=v).save(prefix))
it = iter(tf.data.Dataset.range(5)); next(it); k = C(it=it); path = k.save(prefix); next(it); k.restore(path); next(it)
path = C(m=module(a=[v])).save(prefix); [each for each in tf.train.list_variables(folder) if "VARIABLE" in each[0]], tf.train.load_variable(path, "m/a/0/.ATTRIBUTES/VARIABLE_VALUE")
r = tf.train.load_checkpoint(C(v=v).save(prefix)); key = "v/.ATTRIBUTES/VARIABLE_VALUE"; r.get_tensor(key), r.has_tensor("v"), r.get_variable_to_dtype_map()[key], r.get_variable_to_shape_map()[key]
m = tf.train.CheckpointManager(C(v=v), folder, 2); m.latest_checkpoint, [short(m.save()) for _ in range(3)], short(m.save(9)), list(map(short, m.checkpoints)), short(m.latest_checkpoint)
M = tf.train.CheckpointManager; M(C(v=v), folder, 2, checkpoint_name="n").save(); m = M(C(v=(w := V(x * 0))), folder, 2); short(m.restore_or_initialize()), w, short(m.save()), list(map(short, m.checkpoints))
n = V(0); m = tf.train.CheckpointManager(C(n=n), folder, None, step_counter=n, checkpoint_interval=2); [short(m.save(n.assign_add(1))) for _ in range(5)]
m = tf.train.CheckpointManager(C(v=v), folder, 1, init_fn=lambda: v.assign(x * 0)); m.restore_or_initialize(), v
! tf.train.CheckpointManager(C(v=v), folder, 0)
before = tf.train.get_checkpoint_state(folder); C(v=v).save(prefix); s = tf.train.get_checkpoint_state(folder); before, short(s.model_checkpoint_path), list(map(short, s.all_model_checkpoint_paths))
C(v=v).save(prefix); list(map(short, tf.train.checkpoints_iterator(folder, timeout=0)))
e = tf.train.ExponentialMovingAverage(0.9); before = e.average(v); e.apply([v]); v.assign(x * 3); e.apply([v]); e.apply([v]); before, e.average(v), e.average(v).trainable, e.name
e = tf.train.ExponentialMovingAverage(0.9, V(3)); e.apply([v]); v.assign(x * 3); e.apply([v]); e.average(v)
! tf.train.ExponentialMovingAverage(0.9).apply([V(1)])
""")
def test_checkpoints_and_averages(line, names):
    compare(line, names)
