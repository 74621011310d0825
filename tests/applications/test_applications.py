"""tests_keras compares every model with Keras's. These hold a few of its results, and the rest."""

import copy
import inspect
import json
import pickle

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import applications, layers
from layerkit.applications import published
from layerkit.applications.scaling import CustomScaleLayer, LayerScale
from layerkit.errors import ArgumentError, DataFileError, ShapeError
from tests.applications.samples import images_for, revive

PIXELS = np.array([[[[255, 0, 51]]]], "uint8")
SMALL = {"include_top": False, "input_shape": (32, 32, 3)}
V3_FILE = "weights_mobilenet_v3_small_minimalistic_224_1.0_float_no_top_v2.h5"

# From Keras 3.16: the numbers of layers and of values, the last layer, and the features' mean
# and deviation.
FROM_KERAS = {
    "ConvNeXtTiny": (133, 27820128, "layer_normalization", [-0.0069857, 1.0019]),
    "DenseNet121": (427, 7037504, "relu", [0.16146, 0.26823]),
    "EfficientNetB0": (237, 4049571, "top_activation", [0.0010493, 0.037437]),
    "EfficientNetV2B0": (270, 5919312, "top_activation", [0.012386, 0.1235]),
    "InceptionResNetV2": (780, 54336736, "conv_7b_ac", [0.2981, 0.44476]),
    "InceptionV3": (311, 21802784, "mixed10", [0.02053, 0.031391]),
    "MobileNet": (86, 3228864, "conv_pw_13_relu", [0.026355, 0.040578]),
    "MobileNetV2": (154, 2257984, "out_relu", [1.0124, 1.5097]),
    "MobileNetV3Small": (157, 939120, "activation_17", [0.0047422, 0.055072]),
    "NASNetMobile": (769, 4269716, "activation_187", [7.3054, 10.957]),
    "ResNet50": (175, 23587712, "conv5_block3_out", [1836.3, 2123.0]),
    "ResNet50V2": (190, 23564800, "post_relu", [4.2048, 6.5037]),
    "VGG16": (19, 14714688, "block5_pool", [10.112, 10.869]),
    "Xception": (132, 20861480, "block14_sepconv2_act", [195.96, 294.83]),
}


@pytest.mark.parametrize("name", FROM_KERAS)
def test_each_family_gives_what_keras_gave(name):
    lk.utils.clear_session()
    model = getattr(applications, name)(weights=None, include_top=False, input_shape=(75, 76, 3))
    *structure, features = FROM_KERAS[name]
    assert [len(model.layers), model.count_params(), model.layers[-1].name] == structure
    revive(model)
    y = model(images_for(name, (1, 75, 76, 3))).numpy()
    assert [y.mean(), y.std()] == pytest.approx(features, rel=1e-3)


def test_a_constructor_looks_like_any_function():
    function = applications.resnet50.ResNet50
    assert inspect.isfunction(function) and pickle.loads(pickle.dumps(function)) is function
    assert inspect.signature(function).parameters["name"].default == "resnet50"
    assert "224 by 224" in function.__doc__ and "alpha" in applications.MobileNet.__doc__


def legacy_file(model, path):
    """As the oldest published files are: no version, and arrays by their order alone."""
    with h5py.File(path, "w") as file:
        file.attrs["layer_names"] = [layer.name.encode() for layer in model.layers]
        for layer in model.layers:
            group, names = file.create_group(layer.name), [f"{w.name}:0" for w in layer.weights]
            group.attrs["weight_names"] = [name.encode() for name in names]
            for name, values in zip(names, layer.get_weights()):
                group[name] = values
    return path


def test_weights_are_downloaded_once_or_read_from_a_path(host, tmp_path):
    def make(weights):
        return applications.MobileNetV3Small(minimalistic=True, weights=weights, **SMALL)

    revive(source := make(None))
    path = legacy_file(source, tmp_path / "old.h5")
    checksum = published.CHECKSUMS["mobilenet_v3_small_minimalistic_224_1.0"][1]
    host.publish(published.in_folder("mobilenet_v3", V3_FILE), path.read_bytes(), checksum)
    x = images_for("MobileNetV3Small", (1, 32, 32, 3))
    for weights in ("imagenet", "imagenet", path):
        np.testing.assert_array_equal(make(weights)(x), source(x))
    assert len(host.asked) == 1 and (tmp_path / "home" / "models" / V3_FILE).is_file()


@pytest.mark.parametrize(("contents", "cause"), [(None, "404"), (b"other", "checksum")])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(contents, cause, host, tmp_path):
    if contents:
        host.publish(published.in_folder("mobilenet_v3", V3_FILE), contents)
    with pytest.raises(DataFileError, match=cause) as failure:
        applications.MobileNetV3Small(minimalistic=True, **SMALL)
    assert f"save it as {tmp_path / 'home' / 'models' / V3_FILE}" in str(failure.value)
    assert not list((tmp_path / "home" / "models").iterdir())


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ({"input_shape": (96, 96, 3), "alpha": 1}, "1.0_96.h5"),
        ({"input_tensor": lk.Input((160, 160, 3)), "alpha": 0.5}, "0.5_160.h5"),
        ({"input_shape": (96, 128, 3), "include_top": False}, "1.0_224_no_top.h5"),
        ({"input_shape": [96, 96, 3], "alpha": 1.4, "name": "own"}, "1.4_224.h5"),
    ],
)
def test_mobilenet_takes_the_weights_for_its_width_and_size(options, file):
    with pytest.raises(DataFileError, match=f"kernels_{file}"):
        applications.MobileNetV2(**options)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("VGG16", {"weights": "imagnet"}, "no file 'imagnet'"),
        ("VGG16", {"weights": True}, "weights must be"),
        ("VGG16", {"classes": 10}, "include_top=False"),
        ("VGG16", {"classifier_activation": "sigmoid"}, "classifier_activation"),
        ("VGG16", {"input_shape": (64, 64, 3)}, r"takes input_shape=\(224, 224, 3\)"),
        ("VGG16", {"input_shape": (None, None, 3), "weights": None}, "fixed size"),
        ("VGG16", {"input_shape": (1, 224, 224, 3)}, "with no batch"),
        ("VGG16", {"input_tensor": np.ones((1, 32, 32, 3))}, "input_tensor"),
        ("VGG16", {**SMALL, "input_shape": (32, 32, 1)}, "3 channels"),
        ("VGG16", {**SMALL, "pooling": "mean"}, "pooling"),
        ("Xception", SMALL, "at least 71"),
        ("MobileNet", {"alpha": 0.3}, "alpha must be one of"),
        ("MobileNet", {"depth_multiplier": 2}, "depth_multiplier"),
        ("MobileNetV2", {"alpha": -1, "weights": None}, "alpha"),
        ("MobileNetV3Large", {"alpha": 0.75, "minimalistic": True}, "alpha"),
        ("NASNetMobile", {**SMALL, "input_shape": (None, 64, 3), "weights": None}, "be fixed"),
    ],
)
def test_bad_arguments_are_named_before_any_download(name, options, cause, host):
    with pytest.raises((ArgumentError, FileNotFoundError), match=cause):
        getattr(applications, name)(**options)
    assert not host.asked


def test_a_model_starts_at_the_inputs_behind_its_input_tensor():
    grey = lk.Input((32, 32, 1))
    options = {"alpha": 0.25, "weights": None, "classes": 3, "classifier_activation": None}
    model = applications.MobileNet(input_tensor=layers.Concatenate()([grey] * 3), **options)
    assert model.input.name == grey.name and model.output.shape == (None, 3)


@pytest.mark.parametrize("name", ["EfficientNetB0", "DenseNet121"])
def test_channels_first_gives_the_same_features(name):
    options = {"weights": None, "include_top": False, "pooling": "max"}
    revive(last := getattr(applications, name)(input_shape=(33, 36, 3), **options))
    x = images_for(name, (1, 33, 36, 3))
    lk.config.set_image_data_format("channels_first")
    try:
        first = getattr(applications, name)(input_shape=(3, 33, 36), **options)
    finally:
        lk.config.set_image_data_format("channels_last")
    first.set_weights(last.get_weights())
    np.testing.assert_allclose(first(x.transpose(0, 3, 1, 2)), last(x), 1e-4, 1e-5)


SCALED = {
    "resnet": [51 - 103.939, -116.779, 255 - 123.68],
    "xception": [1, -1, -0.6],
    "densenet": [0.515 / 0.229, -0.456 / 0.224, -0.206 / 0.225],
    "convnext": [255, 0, 51],
}


@pytest.mark.parametrize("module", SCALED)
def test_pixels_are_scaled_alike_in_arrays_tensors_and_models(module):
    scale, images = (
        getattr(applications, module).preprocess_input,
        lk.Input((1, 1, 3), dtype="uint8"),
    )
    variable = lk.Variable(floats := PIXELS.astype("float32"))
    results = [scale(x) for x in (PIXELS, lk.tensor(PIXELS), floats, variable)]
    results += [scale(PIXELS[0].transpose(2, 0, 1), "channels_first")]
    results += [lk.Model(images, scale(images))(PIXELS), lk.function(scale)(lk.tensor(PIXELS))]
    for result in results:
        np.testing.assert_allclose(np.ravel(result), SCALED[module], 1e-5)
    assert type(results[0]) is np.ndarray
    np.testing.assert_array_equal([floats, variable.numpy()], [PIXELS, PIXELS])


def test_grey_images_are_not_taken_for_colour():
    with pytest.raises(ShapeError, match="3 channels"):
        applications.imagenet_utils.preprocess_input(np.ones((1, 4, 4, 1)), mode="torch")


def test_a_model_with_these_layers_and_functions_is_compiled_saved_and_copied(tmp_path):
    images = lk.Input((1, 1, 3))
    caffe, torch = (
        layers.Lambda(module.preprocess_input)(images)
        for module in (applications.vgg16, applications.densenet)
    )
    model = lk.Model(images, CustomScaleLayer(0.5)([caffe, LayerScale(2.0, 3)(torch)]))
    twins = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), lk.models.clone_model(model)]
    for name in ("model.keras", "model.h5"):
        model.save(tmp_path / name)
        twins.append(lk.models.load_model(tmp_path / name))
    for twin in twins:
        wanted = np.add(SCALED["resnet"], SCALED["densenet"])
        np.testing.assert_allclose(np.ravel(twin(PIXELS)), wanted, 1e-5)

    @lk.function
    def step(x):
        return model(applications.xception.preprocess_input(x))

    for _ in range(3):
        step(lk.ops.ones((1, 1, 1, 3)))
    assert "eager" not in str(step.explain())


def test_predictions_are_named_best_first(host):
    names = {str(number): [f"n{number}", f"thing {number}"] for number in range(1000)}
    index = published.CLASS_INDEX
    host.publish(index.path, json.dumps(names).encode(), index.checksum)
    scores = np.zeros((2, 1000), "float32")
    scores[0, [7, 3]] = scores[1, [999, 0]] = 0.75, 0.25
    assert applications.resnet.decode_predictions(lk.tensor(scores), top=2) == [
        [("n7", "thing 7", 0.75), ("n3", "thing 3", 0.25)],
        [("n999", "thing 999", 0.75), ("n0", "thing 0", 0.25)],
    ]
    with pytest.raises(ShapeError, match=r"\(batch, 1000\)"):
        applications.resnet.decode_predictions(scores[0])
