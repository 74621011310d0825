"""Configs with random faults either load or raise a CheckpointError.

LAYERKIT_FUZZ_EXAMPLES=100000 makes it a long run, with new examples each time.
"""

import contextlib
import functools
import json
import os
import warnings

import numpy as np
from hypothesis import Phase, given, settings, strategies as st

import layerkit as lk
from layerkit.checkpoint.io.source import open_source
from layerkit.core.errors import CheckpointError
from layerkit.core.serialization import BUILT_IN
from layerkit.saving.keras_files.describing import describe
from layerkit.saving.keras_files.grouped_names import keras_datasets
from tests.interop import keras_files as files
from tests.interop.keras_files import called, graph, layer, normal, sequential, start
from tests.layers.harness import model_of
from tests.layers.table import load_cases

EXAMPLES = int(os.environ.get("LAYERKIT_FUZZ_EXAMPLES", 0))
CASES = load_cases()
TRAINING = {
    "optimizer_config": {"class_name": "Adam", "config": {"lr": 0.1, "decay": 0.1}},
    "loss": {"out": "mse"},
    "metrics": [["acc", {"class_name": "AUC", "config": {"num_thresholds": 9}}]],
    "loss_weights": [1.0],
}


def legacy_seeds():
    inner = sequential(layer("GRU", "gru", units=2, batch_input_shape=[None, 4, 3]))
    gru, dense = [normal(3, 6), normal(2, 6), normal(6)], [normal(2, 2), normal(2)]
    node = {"op": "Split", "attr": {"num_split": {"i": "1"}}}
    layers = [
        start("x", 4, 3),
        called(inner, ["x"]),
        layer("TensorFlowOpLayer", "split", [["stack", 1, 0]], node_def=node, constants={"0": 1}),
        layer("TFOpLambda", "tile", function="tile"),
        layer("Dense", "out", ["tile"], [["out", 0, 0]], units=2, activation="hard_sigmoid"),
    ]
    layers[3]["inbound_nodes"] = [["split", 0, 0, {"multiples": [1, 1]}]]
    yield graph(layers, ["x"], [["out", 1, 0]]), {"stack": gru, "out": dense}, "2.4.0"
    bare = [layer("Dense", "out", units=2, batch_input_shape=[None, 2]), layer("ELU", "elu")]
    yield {"class_name": "Sequential", "config": bare}, {"out": dense}, "2.0.4"
    old = {
        "nb_filter": 2,
        "filter_length": 1,
        "W_regularizer": {"name": "L1L2Regularizer", "l1": 1},
    }
    old = [layer("Convolution1D", "out", batch_input_shape=[None, 4, 2], **old)]
    yield {"class_name": "Sequential", "config": old}, {"out": [normal(1, 1, 2, 2), dense[1]]}, ""


LEGACY = list(legacy_seeds())


@functools.cache
def seed(number):
    """(JSON, what makes a file of it once parsed) for a legacy model, or a layer of the table."""
    if number < len(LEGACY):
        config, weights, version = LEGACY[number]
        slots = [np.int64(3), *[array for arrays in weights.values() for array in arrays] * 2]
        slots = slots if version else None  # Keras 1's have other shapes
        return json.dumps([config, TRAINING]), lambda both: files.legacy(
            both[0], weights, version, training=both[1], slots=slots
        )
    model, groups = model_of(CASES[number - len(LEGACY)]), {}
    model.compile("adam", "mse")
    for path, variable in keras_datasets(model):
        group, _, name = path.rpartition("/vars/")
        groups.setdefault(group, {})[name] = variable.numpy()
    weights = files.grouped(groups)
    return f"[{model.to_json()}]", lambda one: files.zipped(files.members(one[0], weights))


def places_in(value):
    """Each (container, key) below the top."""
    waiting, places = [value], []
    while waiting:
        node = waiting.pop()
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                waiting.append(node[key])
    return places


NAMES = sorted({name for family in BUILT_IN.values() for name in family})
SPECIAL = ["__lambda__", "__tuple__", "__numpy__", "__keras_tensor__", "function", "Merge", "os"]
NUMBERS = [-1, 0, 1, 2, 3, 10**5, 10**9, -(10**9), 2**31, 2**63, 10**30]
SCALARS = st.one_of(
    st.sampled_from(NUMBERS),
    st.sampled_from([None, True, False, *SPECIAL]),
    st.sampled_from(NAMES),
    st.floats(),
    st.text(max_size=4),
)
VALUES = SCALARS | st.lists(SCALARS, max_size=4) | st.dictionaries(st.text(max_size=2), SCALARS)
PLACE = st.integers(0, 10**6)
EDITS = st.tuples(st.sampled_from(["set", "set", "delete", "copy", "wrap"]), PLACE, PLACE, VALUES)
SEEDS = st.integers(0, len(LEGACY) - 1) | st.integers(0, len(LEGACY) + len(CASES) - 1)


def edited(text, edits):
    top = json.loads(text)
    for action, first, second, value in edits:
        places = places_in(top)
        (node, key), (other, other_key) = places[first % len(places)], places[second % len(places)]
        if action == "delete" and node is not top:
            del node[key]
        else:
            new = {"copy": other[other_key], "wrap": [node[key]]}.get(action, value)
            node[key] = json.loads(json.dumps(new))
    return top


def test_the_seeds_load():
    for number in range(len(LEGACY) + 1):
        text, make = seed(number)
        assert lk.models.load_model(make(json.loads(text))).optimizer is not None


@settings(max_examples=EXAMPLES or 100, derandomize=not EXAMPLES, phases=[Phase.generate])
@given(SEEDS, st.lists(EDITS, min_size=1, max_size=3))
def test_a_faulty_config_loads_or_is_refused(number, edits):
    text, make = seed(number)
    file = make(edited(text, edits))
    with contextlib.suppress(CheckpointError), open_source(file) as source:
        describe(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            assert isinstance(lk.models.load_model(file), lk.Model)
        except CheckpointError as error:
            assert type(error.__cause__) not in (MemoryError, RecursionError)
            assert "could not allocate" not in str(error)
