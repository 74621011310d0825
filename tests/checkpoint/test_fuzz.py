"""Manifests that are edited at random, and sealed again, either load or are refused clearly.

LAYERKIT_FUZZ_EXAMPLES=20000 makes a longer run, with a new seed each time.
"""

import copy
import functools
import io
import json
import os
import random
import warnings

import numpy as np
from hypothesis import Phase, given, settings, strategies as st

import layerkit as lk
from layerkit.checkpoint.format.inspection import describe
from layerkit.checkpoint.format.reading import open_saved
from layerkit.errors import CheckpointError
from tests.checkpoint.helpers import X, bits, file_of, manifest_of, regressor, resealed

EXAMPLES = int(os.environ.get("LAYERKIT_FUZZ_EXAMPLES", 0))
fuzzing = settings(
    max_examples=EXAMPLES or 60, derandomize=not EXAMPLES, phases=[Phase.generate], print_blob=True
)

WORDS = [
    *("", "object", "list", "dict", "variable", "data", "kind", "edges", "value", "state", "slots"),
    *("arrays", "array", "scalar", "tensor", "tuple", "items", "json", "bytes", "float", "config"),
    *("bool", "float16", "float64", "int64", "uint8", "Generator", "Random", "class_name", "built"),
    *("Dense", "Sequential", "__supplied__", "__class__", "_data", "layers", "0", "#0", "\ud800"),
]
words = st.sampled_from(WORDS)
numbers = st.integers(-2, 40) | st.sampled_from([2**31, 2**40, 2**63, -(2**63), 10**30])
junk = st.recursive(
    numbers | words | st.none() | st.booleans() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
places = st.integers(0, 2**32)
actions = st.sampled_from(["set", "set", "add", "delete", "copy", "rename"])


def everything(steps=0):
    model = regressor(steps=steps)
    mean = lk.metrics.Mean()
    mean.update(float(steps))
    return lk.Checkpoint(
        model=model,
        tied=[model.layers[0], {1: lk.Variable([True, False])}],
        mean=mean,
        iterator=iter(lk.data.Dataset.range(9).shuffle(4, seed=0)),
        notes={"text": np.array(["a", "bc"]), "pair": (b"x", float("inf"), np.float32(2))},
        arrays=[np.arange(3.0), lk.tensor([1, 2]), np.random.default_rng(0), random.Random(0)],
        step=steps,
    )


@functools.cache
def sample():
    return file_of(everything(steps=1))


def places_in(manifest):
    """Each (container, key), in a fixed order."""
    found, waiting = [], [manifest]
    while waiting:
        holder = waiting.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            found.append((holder, key))
            waiting += [holder[key]] if isinstance(holder[key], dict | list) else []
    return found


def edit(manifest, action, number, value, word):
    chance, found = random.Random(number), places_in(manifest)
    nodes = [holder for holder, key in found if key == "kind"]  # which the long configs outnumber
    holder, key = chance.choice(places_in(chance.choice(nodes)) if nodes and number % 2 else found)
    if action == "copy":  # from a place of the same name, so that it is often nearly right
        other, _ = chance.choice([place for place in found if place[1] == key])
        holder[key] = copy.deepcopy(other[key])
    elif action == "delete":
        del holder[key]
    elif action == "set" or isinstance(holder, list):
        holder[key] = value
    else:
        holder[word] = value if action == "add" else holder.pop(key)


def read_in_every_way(content):
    def look():
        with open_saved(io.BytesIO(content)) as saved:
            list(describe(saved.manifest, 0))
            saved.verify()

    def restore():
        repr(target.restore(io.BytesIO(content)))

    def load_weights():
        target.model.load_weights(io.BytesIO(content), part="model")

    def load_model():
        lk.models.load_model(io.BytesIO(content), part="model")

    def land():
        unbuilt = lk.Sequential([type(x).from_config(x.get_config()) for x in target.model.layers])
        unbuilt.compile("adam", "mse")
        lk.Checkpoint(model=unbuilt).restore(io.BytesIO(content))
        file_of(lk.Checkpoint(unbuilt))  # with what still waits
        unbuilt(X)
        unbuilt.optimizer.build(unbuilt.trainable_weights)

    target, refused = everything(), []
    for read in (look, restore, load_weights, load_model, land):
        before = bits(target.model), target.step
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                read()
        except CheckpointError:
            assert (bits(target.model), target.step) == before
            refused.append(read.__name__)
    return refused


def test_the_unedited_file_is_read_in_every_way():
    assert read_in_every_way(resealed(sample(), manifest_of(sample()))) == []


@fuzzing
@given(st.lists(st.tuples(actions, places, junk, words), min_size=1, max_size=3))
def test_edited_structure(edits):
    manifest = manifest_of(sample())
    for each in edits:
        edit(manifest, *copy.deepcopy(each))
    read_in_every_way(resealed(sample(), manifest))


@settings(fuzzing, max_examples=EXAMPLES // 4 or 30)
@given(
    places, st.integers(0, 4), st.binary(max_size=4) | st.text('0123456789-e.[]{}",\\', max_size=4)
)
def test_edited_text(number, cut, inserted):
    text = json.dumps(manifest_of(sample())).encode()
    at = random.Random(number).randrange(len(text))
    inserted = inserted.encode() if isinstance(inserted, str) else inserted
    read_in_every_way(resealed(sample(), text[:at] + inserted + text[at + cut :]))
