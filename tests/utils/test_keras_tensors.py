import layerkit as lk
from layerkit import utils


def test_source_inputs():
    a, b, _ = (lk.Input((2,), name=name) for name in "abc")
    y = lk.layers.Dense(1)(a + b) + a
    assert [x.name for x in utils.get_source_inputs(y)] == ["a", "b"]
    assert utils.is_keras_tensor(y) and not utils.is_keras_tensor(lk.tensor(1))
