import copy
import pickle
import threading

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, ops


def address(variable):
    return np.asarray(variable).ctypes.data


def test_assignments_keep_the_dtype_and_give_the_variable():
    v = lk.Variable([1.0, 2.0])
    assert v.assign(np.array([3, 4])).assign_add(2).assign_sub([1, 0.5]) is v
    assert (v.tolist(), v.dtype) == ([4, 5.5], "float32")
    assert lk.Variable(2**40).assign_add(1).item() == 2**40 + 1


def test_first_values():
    assert lk.Variable("ones", (2,), "int32").tolist() == [1, 1]
    assert lk.Variable(lk.initializers.Constant(3), (1,)).tolist() == [3]
    assert lk.Variable(lambda shape, dtype: np.zeros(shape), (0, 2)).dtype == "float32"
    assert lk.Variable(np.zeros(1)).dtype == "float64"
    assert repr(lk.Variable([1], name="n")) == "Variable([1], shape=(1,), dtype=int32, path='n')"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: lk.Variable("zeros"), "needs a shape"),
        (lambda: lk.Variable("zeros", (None, 2)), "fully known"),
        (lambda: lk.Variable([1.0], (2,)), r"shape \(2,\), got \(1,\)"),
        (lambda: lk.Variable(0, dtype="string"), "holds numbers"),
        (lambda: lk.Variable("zeros", (2**40, 2**40)), "too large"),
    ],
)
def test_bad_first_values(attempt, message):
    with pytest.raises(errors.LayerkitError, match=message):
        attempt()


@pytest.mark.parametrize("value", [1.0, [1.0], np.ones((2, 1)), "text", None])
def test_a_refused_assignment_changes_nothing(value):
    v = lk.Variable([1.0, 2.0])
    with pytest.raises(errors.ArgumentError):
        v.assign(value)
    assert v.tolist() == [1, 2]


@pytest.mark.parametrize(
    "read", [lambda v: v.value, np.asarray, lk.tensor, lk.Variable, lambda v: v.reshape(1, 2)]
)
def test_what_was_read_never_sees_a_later_write(read):
    v = lk.Variable([1.0, 2.0])
    held = read(v)
    v.assign([3, 4]).assign_add(1)
    assert (np.ravel(held).tolist(), v.tolist()) == ([1, 2], [4, 5])


def test_a_variable_shares_nothing_with_its_sources():
    source = ops.zeros(2)
    first, second = lk.Variable(source), lk.Variable(source)
    second.assign(first)
    first.assign_add(1)
    second.assign(second).assign_add(second + 2)
    assert [x.tolist() for x in (source, first, second)] == [[0, 0], [1, 1], [2, 2]]


def test_a_write_is_in_place_unless_a_value_is_held():
    v = lk.Variable(np.zeros(100))
    before = address(v)
    assert address(v.assign_add(1)) == before
    held = v.value
    assert address(v.assign_add(1)) != before == address(held)


def test_a_reader_never_sees_half_a_write():
    v, values = lk.Variable(ops.zeros(50_000)), [ops.full(50_000, n) for n in (1, 2)]
    writer = threading.Thread(target=lambda: [v.assign(values[i % 2]) for i in range(500)])
    writer.start()
    spreads = {float(ops.ptp(v.value)) for _ in range(200)}
    writer.join()
    assert spreads == {0}


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))]
)
def test_a_copy_is_a_variable_of_its_own(clone):
    v = lk.Variable([1, 2], trainable=False, name="count")
    other = clone(v).assign_add(1)
    assert (v.tolist(), other.tolist()) == ([1, 2], [2, 3])
    assert (other.name, other.trainable, other.dtype) == ("count", False, "int32")
