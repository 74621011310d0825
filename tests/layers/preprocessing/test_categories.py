"""Expected values are those of Keras 3."""

import json

import numpy as np
import pandas as pd
import pytest

import layerkit as lk
from layerkit.data import Dataset
from layerkit.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError, StateError
from layerkit.layers import (
    CategoryEncoding,
    Discretization,
    Hashing,
    IntegerLookup as Integers,
    StringLookup as Strings,
    TextVectorization as Texts,
)

TEXTS = ["b a c b", "A, d! ß É\u00a0 xy", "c b"]
AB = {"vocabulary": ["a", "b"]}
UNKNOWN = ["a", "x", "y", "zzzz", "m"]
NUMBERS = [4, 7, 8, -1, -5, 0]
SPREAD = {"vocabulary": [4, 5], "num_oov_indices": 3}
LOG2 = np.log(2)


def adapted(layer, data=TEXTS):
    layer.adapt(data)
    return layer


CALLS = [
    (Strings(**AB, num_oov_indices=3), UNKNOWN, [3, 2, 2, 2, 0]),
    (Strings(**AB, num_oov_indices=3, salt=7), UNKNOWN, [3, 0, 2, 2, 0]),
    (Strings(**AB, mask_token=""), [["", "b", "?"]], [[0, 3, 1]]),
    (Strings(vocabulary=["é"], encoding="latin-1"), [b"\xe9"], [1]),
    (Strings(**AB, invert=True), [0, 1, 2, 3, -2], ["[UNK]", "a", "b", "[UNK]", "[UNK]"]),
    (Strings(**AB, output_mode="one_hot"), [["a"], ["x"]], [[0, 1, 0], [1, 0, 0]]),
    (Strings(**AB, output_mode="one_hot", mask_token=""), [["a", ""]], [[[0, 1, 0], [0, 0, 0]]]),
    (Strings(**AB, output_mode="one_hot"), "a", [[0, 1, 0]]),
    (Strings(**AB, output_mode="multi_hot"), ["a", "x", "a"], [1, 1, 0]),
    (Strings(4, **AB, output_mode="count", pad_to_max_tokens=True), [["a", "a"]], [[0, 2, 0, 0]]),
    (Strings(**AB, output_mode="tf_idf", idf_weights=[0.5, 2]), [["a", "a", "x"]], [[1.25, 1, 0]]),
    (
        adapted(Strings(output_mode="tf_idf"), [["a", "a"], ["b", "a"]]),
        [["a", "b", "x"]],
        [[0.6019864, 0.5108256, LOG2]],
    ),
    (Integers(**SPREAD), NUMBERS, [3, 1, 2, 2, 1, 0]),
    (Integers(**SPREAD, oov_method="farmhash"), NUMBERS, [3, 1, 1, 0, 0, 1]),
    (Integers(**SPREAD, oov_method="farmhash", salt=[1, 2]), NUMBERS, [3, 1, 0, 2, 2, 2]),
    (Integers(vocabulary=[4, 5], mask_token=0, invert=True), [0, 1, 3, 9, -1], [0, -1, 5, -1, -1]),
    (Integers(vocabulary=[9, -1], num_oov_indices=0, mask_token=0), [-1, 0, 9], [2, 0, 1]),
    (Integers(vocabulary=[2**40 + 1]), np.array([2.0**40 + 1, 2.0**40]), [1, 0]),
    (Integers(vocabulary=[4], mask_token=0, output_mode="count"), [[0, 4, 4, 7]], [[1, 2]]),
    (adapted(Texts()), TEXTS, [[2, 4, 3, 2, 0], [4, 8, 6, 5, 7], [3, 2, 0, 0, 0]]),
    (adapted(Texts()), "b a", [2, 4]),
    (adapted(Texts()), [["b a"], [""]], [[2, 4], [0, 0]]),
    (adapted(Texts(output_sequence_length=2)), ["b z a", "c"], [[2, 1], [3, 0]]),
    (adapted(Texts(ngrams=2)), ["b a c"], [[2, 5, 4, 13, 15]]),
    (adapted(Texts(split="character", standardize=None), ["ab é"]), ["é A"], [[2, 5, 1]]),
    (adapted(Texts(split=None, output_sequence_length=3)), TEXTS, [3, 4, 2]),
    (adapted(Texts(split=None), [["a", "b"]]), [["A", "b"]], [[3, 2]]),
    (adapted(Texts(4, output_mode="multi_hot")), TEXTS, [[0, 1, 1, 1], [1, 0, 0, 1], [0, 1, 1, 0]]),
    (adapted(Texts(4, output_mode="count")), "b b", [0, 2, 0, 0]),
    (adapted(Texts(4, output_mode="tf_idf")), ["b b x"], [[LOG2, 2 * LOG2, 0, 0]]),
    (Hashing(3, mask_value=""), ["A", "B", "", "C", "D"], [1, 1, 0, 2, 2]),
    (Hashing(1, mask_value=""), ["A", ""], [0, 0]),
    (Hashing(3, output_mode="count"), [["A", "B", "C"]], [[1, 2, 0]]),
    (Hashing(1000003), np.array([1.7, 2.0]), [361198, 476982]),
    (CategoryEncoding(3, "one_hot"), [[0], [2]], [[1, 0, 0], [0, 0, 1]]),
    (CategoryEncoding(3, "one_hot"), [2], [[0, 0, 1]]),
    (CategoryEncoding(3), [[0, 0, 2]], [[1, 0, 1]]),
    (Discretization([0, 1]), [[-1, 0, 0.5, 1, np.nan]], [[0, 1, 1, 2, 2]]),
    (Discretization([0, 1], output_mode="count"), [[-1, -2, 3]], [[2, 0, 1]]),
    (adapted(Discretization(num_bins=2, output_mode="one_hot"), [1, 2, 3, 4]), [2], [[0, 1]]),
]


@pytest.mark.parametrize(("layer", "inputs", "expected"), CALLS, ids=lambda x: type(x).__name__)
def test_values_before_and_after_a_config(layer, inputs, expected):
    config = json.loads(json.dumps(lk.layers.serialize(layer)))
    for each in (layer, lk.layers.deserialize(config)):
        outputs = np.asarray(each(inputs))
        assert outputs.shape == np.shape(expected)
        if outputs.dtype.kind == "f":
            np.testing.assert_allclose(outputs, expected, rtol=1e-6)
        else:
            assert outputs.tolist() == expected


def test_count_weights():
    counts = CategoryEncoding(3, "count")([[0, 0, 2]], count_weights=[[0.5, 0.25, 2]])
    assert counts.tolist() == [[0.75, 0, 2]]


def test_functions_standardize_and_split_one_string():
    layer = adapted(Texts(standardize=str.casefold, split=lambda s: s.split(",")), ["É,ß,é"])
    assert layer.get_vocabulary(include_special_tokens=False) == ["é", "ss"]


SOURCES = {
    "list": list,
    "array": np.array,
    "Series": pd.Series,
    "DataFrame": pd.DataFrame,
    "Dataset": Dataset.from_tensor_slices,
    "labelled batches": lambda x: Dataset.from_tensor_slices((x, range(len(x)))).batch(4),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_adapt_orders_by_count_and_then_from_the_last(source):
    words = ["b", "a", "c", "b", "d", "", "[UNK]"]
    layer = adapted(Strings(5, 2, mask_token=""), source(words))
    assert layer.get_vocabulary() == ["", "[UNK]", "[UNK]", "b", "d"]
    layer = adapted(Integers(), source([5, 3, 9, 5, 10, -4]))
    assert layer.get_vocabulary() == [-1, 5, 10, 9, 3, -4] and layer.vocabulary_size() == 6
    layer = adapted(Texts(6), source(TEXTS))
    assert layer.get_vocabulary() == ["", "[UNK]", "b", "c", "a", "é"]
    layer = adapted(Discretization(num_bins=4), source([n * n for n in range(10)]))
    assert layer.bin_boundaries == [2.5, 16, 42.5]


def test_quantiles_of_more_data_than_the_sketch_holds():
    for data, expected in (
        (np.arange(1037), [256.5, 514, 771.5]),
        (Dataset.range(1000).batch(250), [249, 499, 749]),
    ):
        found = adapted(Discretization(num_bins=4), data).bin_boundaries
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_graph_notices_a_new_vocabulary_and_refuses_unknowns():
    layer = Integers(vocabulary=[7, 8], num_oov_indices=0)
    look_up = lk.function(lambda x: layer(x))
    assert [look_up(lk.tensor([8])).tolist() for _ in range(3)] == [[1]] * 3
    with pytest.raises(OutOfRangeError, match="9 is not in the vocabulary"):
        look_up(lk.tensor([9]))
    layer.adapt([8, 8, 9])
    assert look_up(lk.tensor([8])).tolist() == [0]


MISTAKES = [
    (lambda: Strings()(["a"]), StateError, "adapt"),
    (lambda: Integers()([1]), StateError, "adapt"),
    (lambda: Discretization(num_bins=2)([1.0]), StateError, "adapt"),
    (lambda: Strings(**AB, num_oov_indices=0)(["q"]), OutOfRangeError, "'q' is not in"),
    (lambda: Strings(**AB)([1]), DTypeError, "IntegerLookup"),
    (lambda: Strings(**AB)(pd.Series([None, "a"])), DTypeError, "fillna"),
    (lambda: Integers(vocabulary=[1])(["a"]), DTypeError, "StringLookup"),
    (lambda: Integers().adapt([1.5]), DTypeError, "1.5"),
    (lambda: Strings(vocabulary=["a", "a"]), ArgumentError, "more than once"),
    (lambda: Strings(vocabulary=["a", "[UNK]"]), ArgumentError, "special token"),
    (lambda: Strings(vocabulary={"a"}), ArgumentError, "sorted"),
    (lambda: Strings(2, **AB), ArgumentError, "max_tokens is 2"),
    (lambda: Strings(**AB, output_mode="tf_idf"), ArgumentError, "idf_weights"),
    (lambda: Texts(**AB)([["a", "b"]]), ShapeError, "split=None"),
    (lambda: Texts().adapt(Dataset.from_tensor_slices(TEXTS).repeat()), ArgumentError, "end"),
    (lambda: CategoryEncoding(3)([[3]]), OutOfRangeError, r"3 is out of range.*\[0, 3\)"),
    (lambda: Discretization([1, 0]), ArgumentError, "rising"),
    (lambda: Hashing(3, mask_value="")([1]), DTypeError, "mask_value"),
]


@pytest.mark.parametrize(("attempt", "error", "words"), MISTAKES)
def test_mistakes_are_explained(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_a_pipeline_takes_text_and_is_saved_with_its_vocabulary(tmp_path):
    steps = [lk.layers.StringLookup(), lk.layers.CategoryEncoding(3, "one_hot")]
    steps[0].adapt(["a", "a", "b"])
    model = lk.Sequential([lk.Input((1,), dtype="string"), lk.layers.Pipeline(steps)])
    model.save(tmp_path / "model.keras")
    loaded = lk.models.load_model(tmp_path / "model.keras")
    assert loaded.predict(np.array([["b"], ["?"]])).tolist() == [[0, 0, 1], [1, 0, 0]]
