"""Each application is Keras's: its layers, their settings, its numbers and its published file."""

import contextlib
import inspect
import sys
import warnings
from unittest import mock

import numpy as np
import pytest

import layerkit as lk
from layerkit.applications import published
from layerkit.applications.scaling import CustomScaleLayer, LayerScale
from tests.applications.conftest import host  # noqa: F401
from tests.applications.samples import FAMILIES, images_for, revive
from tests.datasets.conftest import server  # noqa: F401

keras = pytest.importorskip("keras")
MODELS = [name for name in dir(keras.applications) if name[0].isupper()]
MODULES = [name for name in dir(keras.applications) if name[0].islower()]
SETTINGS = [
    "filters",
    "units",
    "kernel_size",
    "pool_size",
    "strides",
    "padding",
    "cropping",
    "groups",
    "depth_multiplier",
    "use_bias",
    "activation",
    "epsilon",
    "momentum",
    "scale",
    "offset",
    "max_value",
    "rate",
    "noise_shape",
    "keepdims",
    "mean",
    "variance",
    "init_values",
    "target_shape",
    "kernel_initializer",
    "depthwise_initializer",
]
HOST = published._HOST  # before the fixture puts the local server in its place
BARE, ODD = {"include_top": False}, {"input_shape": (75, 78, 3), "classes": 7}
VARIANTS = [
    *((name, {**BARE, "pooling": pooling}) for name in FAMILIES for pooling in ("avg", "max")),
    *((name, {**BARE, "input_shape": (81, 76, 1)}) for name in FAMILIES),
    ("MobileNet", {"alpha": 0.3, "depth_multiplier": 2, "dropout": 0.3, **ODD}),
    *(("MobileNetV2", {"alpha": alpha}) for alpha in (0.35, 1.3)),
    ("MobileNetV3Small", {"alpha": 0.75, "dropout_rate": 0, "include_preprocessing": False}),
    ("MobileNetV3Large", {"alpha": 1.25, "minimalistic": True}),
    ("EfficientNetV2B0", {"include_preprocessing": False}),
    ("ConvNeXtTiny", {"include_preprocessing": False, "name": "own"}),
]
RUNS = [
    *((name, {}) for name in [*FAMILIES, "EfficientNetV2S", "MobileNetV3Large"]),
    ("MobileNetV3Small", {"minimalistic": True}),
]
DOWNLOADS = [
    *((name, top) for name in MODELS for top in ({}, BARE)),
    *(("MobileNet", {"alpha": x, "input_shape": (160, 160, 3)}) for x in (0.25, 0.5, 0.75)),
    ("MobileNetV2", {"alpha": 0.35, "input_shape": (96, 96, 3), **BARE}),
    ("MobileNetV2", {"alpha": 1.4, "input_shape": (100, 90, 3), **BARE}),
    *(
        (name, {**options, **top})
        for name in ("MobileNetV3Small", "MobileNetV3Large")
        for options in ({"alpha": 0.75}, {"minimalistic": True})
        for top in ({}, BARE)
    ),
]


@contextlib.contextmanager
def in_keras(values=True):
    """Keras warns of sizes that work, and is slow to draw weights."""
    scope = contextlib.nullcontext() if values else keras.StatelessScope(initialize_variables=False)
    with warnings.catch_warnings(), scope:
        warnings.simplefilter("ignore")
        yield


def make(framework, name, options):
    framework.backend.clear_session()
    return getattr(framework.applications, name)(**{"weights": None, **options})


def plain(value):
    if isinstance(value, dict):  # an initializer
        return value["class_name"], [value["config"].get(key) for key in ("scale", "mode")]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def layers_of(model):
    for layer in model.layers:
        if hasattr(layer, "layers"):
            yield layer.name, list(layers_of(layer))
            continue
        settings = {key: plain(x) for key, x in layer.get_config().items() if key in SETTINGS}
        if settings.get("kernel_size") == [1, 1]:
            del settings["padding"]  # which changes nothing
        weights = [(w.name.partition("variable")[0], tuple(w.shape)) for w in layer.weights]
        settings = {key: x for key, x in settings.items() if x is not None}
        yield layer.name, type(layer).__name__, tuple(layer.output.shape), weights, settings


def keras_structure(name, options):
    with in_keras(values=False):
        model = make(keras, name, options)
        return model.name, list(layers_of(model))


@pytest.mark.parametrize(("name", "options"), [*((x, {}) for x in MODELS), *VARIANTS], ids=str)
def test_layers_and_their_settings(name, options):
    ours, (model_name, layers) = make(lk, name, options), keras_structure(name, options)
    assert ours.name == model_name
    for found, wanted in zip(layers_of(ours), layers, strict=True):
        assert found == wanted


def numbers_of(framework, name, options):
    """The logits in inference and in training, and the last statistics that training moved."""
    model = make(framework, name, {**ODD, "classifier_activation": None, **options})
    revive(model)
    for layer in model.layers:
        if isinstance(layer, framework.layers.Dropout):
            layer.rate = 0.0
    x = images_for(name, (4, *ODD["input_shape"]))
    results = [model(x, training=mode) for mode in (False, True)]
    results += [weight for weight in model.weights if "moving" in weight.name][-2:]
    return [np.array(framework.ops.convert_to_numpy(result)) for result in results]


def keras_numbers(name, options):
    with in_keras():
        return numbers_of(keras, name, options)


def assert_near(found, wanted):
    np.testing.assert_allclose(found, wanted, atol=1e-3 * np.abs(wanted).max())


@pytest.mark.parametrize(("name", "options"), RUNS, ids=str)
def test_numbers_in_inference_and_training(name, options):
    ours, theirs = numbers_of(lk, name, options), keras_numbers(name, options)
    for found, wanted in zip(ours, theirs, strict=True):
        assert_near(found, wanted)
    for found, wanted in zip(ours[:2], theirs):  # the part that depends on the image
        contrast = wanted[0] - wanted[1]
        np.testing.assert_allclose(found[0] - found[1], contrast, atol=0.02 * abs(contrast).max())


class Asked(Exception):
    pass


def request_of(holder, action):
    """What `get_file` is asked for. Nothing is fetched."""
    with mock.patch.object(holder, "get_file", side_effect=Asked) as get_file, pytest.raises(Asked):
        action()
    return get_file.call_args.args, {"file_hash": None, **get_file.call_args.kwargs}


def our_request(action):
    with mock.patch.object(published, "_HOST", HOST):
        return request_of(published, action)


def keras_request(name, options):
    with in_keras(values=False):
        create = getattr(keras.applications, name)
        return request_of(keras.src.utils.file_utils, lambda: create(**options))


@pytest.mark.parametrize(("name", "options"), DOWNLOADS, ids=str)
def test_the_published_file(name, options):
    ours = our_request(lambda: getattr(lk.applications, name)(**options))
    assert ours == keras_request(name, options)


def test_the_list_of_classes():
    scores = np.zeros((1, 1000))
    ours, theirs = (x.applications.vgg16.decode_predictions for x in (lk, keras))
    wanted = request_of(keras.src.utils.file_utils, lambda: theirs(scores))
    assert our_request(lambda: ours(scores)) == wanted


@pytest.mark.parametrize("module", MODULES)
def test_names_signatures_and_preprocessing(module):
    ours, theirs = (getattr(x.applications, module) for x in (lk, keras))
    for name in (x for x in dir(theirs) if x[0] != "_"):
        found, wanted = (inspect.signature(getattr(x, name)).parameters for x in (ours, theirs))
        assert [(k, x.default) for k, x in found.items()] == [
            (k, x.default) for k, x in wanted.items()
        ]
    pixels = np.random.default_rng(0).integers(0, 256, (2, 3, 4, 3))
    for layout in ("channels_last", "channels_first"):
        for x in (pixels.astype("uint8"), pixels[0, :, :3].astype("float64")):
            found, wanted = (y.preprocess_input(x.copy(), layout) for y in (ours, theirs))
            assert found.dtype == wanted.dtype
            np.testing.assert_allclose(found, wanted, 1e-6, 1e-6)


@pytest.mark.parametrize("name", ["EfficientNetB0", "ConvNeXtTiny", "MobileNetV3Small"])
def test_a_legacy_file_that_keras_wrote_is_downloaded_and_loaded(name, host, tmp_path):  # noqa: F811
    import h5py

    options = {**BARE, "weights": "imagenet", "input_shape": (33, 40, 3)}
    keras_files = sys.modules["keras.src.legacy.saving.legacy_h5_format"]
    no_download = mock.patch.object(keras.src.utils.file_utils, "get_file")
    with in_keras(), no_download as get_file, mock.patch.object(keras.Model, "load_weights"):
        theirs = make(keras, name, options)
    revive(theirs)
    with h5py.File(path := tmp_path / "weights.h5", "w") as file:
        keras_files.save_weights_to_hdf5_group(file, theirs)
    host.publish(
        get_file.call_args.args[1], path.read_bytes(), get_file.call_args.kwargs["file_hash"]
    )
    x = images_for(name, (2, 33, 40, 3))
    assert_near(make(lk, name, options)(x), keras.ops.convert_to_numpy(theirs(x)))


def test_the_layers_that_only_applications_have_go_to_keras_and_come_back(tmp_path):
    images, x = lk.Input((2, 2, 3)), np.ones((1, 2, 2, 3), "float32")
    revive(ours := lk.Model(images, CustomScaleLayer(0.1)([images, LayerScale(1.0, 3)(images)])))
    ours.save(tmp_path / "ours.keras")
    theirs = keras.models.load_model(tmp_path / "ours.keras")
    np.testing.assert_allclose(keras.ops.convert_to_numpy(theirs(x)), ours(x), 1e-6)
    for name in ("theirs.keras", "theirs.h5"):
        theirs.save(tmp_path / name)
        np.testing.assert_array_equal(lk.models.load_model(tmp_path / name)(x), ours(x))
