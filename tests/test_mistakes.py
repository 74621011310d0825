"""The mistakes that beginners make most. Each gets a short traceback that says what to do."""

import traceback

import numpy as np
import pytest

import layerkit as keras
from layerkit import Input, layers
from layerkit.core.errors import PACKAGE_FOLDER, LayerkitError, LayerkitWarning

X = np.linspace(0, 1, 48, dtype="float32").reshape(6, 8)
IMAGES = np.zeros((6, 5, 5), "float32")
LABELS = np.arange(6) % 3
ONE_HOT = np.eye(3)[LABELS]
SPARSE, CATEGORICAL = "sparse_categorical_crossentropy", "categorical_crossentropy"


def stack(*items, loss="mse", **options):
    model = keras.Sequential(items)
    model.compile("sgd", loss, **options)
    return model


def classifier(units=3, activation="softmax", loss=SPARSE, shape=(8,), **options):
    return stack(Input(shape), layers.Dense(units, activation, name="top"), loss=loss, **options)


def convnet(channels=3, loss="mse"):
    return stack(Input((5, 5, channels)), layers.Conv2D(3, 3, activation="softmax"), loss=loss)


def fit(model, x=X, y=LABELS, **options):
    model.fit(x, y, verbose=0, **options)


MISTAKES = {
    "too few features": (
        lambda: fit(classifier(), X[:, :7]),
        r"/top' \(Dense\): expected .* size 8 along axis -1, got shape \(6, 7\)\. .* built for",
    ),
    "no batch axis": (
        lambda: classifier().predict(X[0]),
        r"\(None, 8\), got \(8,\)\. .* pass x\[None\]\.$",
    ),
    "the rows in the Input's shape": (
        lambda: fit(classifier(shape=X.shape)),
        r"Input\(shape=\(8,\)\)",
    ),
    "images for a flat Input": (
        lambda: fit(classifier(shape=(25,)), IMAGES),
        r"x\.reshape\(-1, 25\)",
    ),
    "grey images for a colour model": (
        lambda: fit(convnet(), IMAGES),
        r"Input\(shape=\(5, 5, 1\)\)",
    ),
    "channels first": (lambda: convnet().predict(np.zeros((2, 3, 5, 5))), "moveaxis"),
    "no channel axis": (
        lambda: stack(Input((5, 5)), layers.Conv2D(2, 3)),
        r"\(Conv2D\): expected .* 4 axes.* got shape \(None, 5, 5\)\. .* x\[\.\.\., None\]",
    ),
    "too much pooling": (
        lambda: stack(Input((4, 4, 1)), layers.MaxPooling2D(), layers.Conv2D(2, 3)),
        r"\(Conv2D\).* padding='same'",
    ),
    "no return_sequences": (
        lambda: stack(Input((4, 2)), layers.LSTM(2), layers.LSTM(2)),
        r"\(LSTM\): .* return_sequences=True",
    ),
    "no Flatten, with labels": (lambda: fit(convnet(1, SPARSE), IMAGES), "Flatten"),
    "no Flatten, one-hot": (lambda: fit(convnet(1, CATEGORICAL), IMAGES, ONE_HOT), "Flatten"),
    "a Reshape that loses values": (
        lambda: layers.Reshape((5, 5))(Input((8,))),
        "must multiply to 8",
    ),
    "unequal branches": (lambda: layers.Add()([Input((3,)), Input((4,))]), "to one shape"),
    "unequal skip connection": (
        lambda: layers.Concatenate()([Input((3, 2)), Input((4, 3))]),
        "Pad, crop or pool",
    ),
    "an id past the vocabulary": (
        lambda: stack(Input((2,)), layers.Embedding(5, 2)).predict(np.array([[1, 5]])),
        r"\(Embedding\): .* index 5 .* input_dim",
    ),
    "labels for a one-hot loss": (lambda: fit(classifier(loss=CATEGORICAL)), "use the 'sparse'"),
    "one-hot for a sparse loss": (lambda: fit(classifier(), y=ONE_HOT), "without 'sparse'"),
    "one-hot in validation alone": (
        lambda: fit(classifier(), validation_data=(X, ONE_HOT)),
        "^in the validation data: .* without 'sparse'",
    ),
    "labels from 1": (lambda: fit(classifier(), y=LABELS + 1), "label 3 .* classes from 0"),
    "too many units": (
        lambda: fit(classifier(4, loss=CATEGORICAL), y=ONE_HOT),
        "last layer to 3",
    ),
    "two units for a binary loss": (
        lambda: fit(classifier(2, loss="binary_crossentropy"), y=LABELS % 2),
        "one unit",
    ),
    "three classes for a binary loss": (
        lambda: fit(classifier(1, "sigmoid", "binary_crossentropy")),
        "one is 2. .* categorical loss",
    ),
    "no softmax": (lambda: fit(classifier(activation=None), X * 99), "from_logits=True"),
    "Accuracy for accuracy": (
        lambda: fit(classifier(metrics=[keras.metrics.Accuracy()])),
        'in the metric Accuracy: .* the metric "accuracy"',
    ),
    "fewer labels than rows": (lambda: fit(classifier(), y=LABELS[:4]), "6 in x, 4 in y"),
    "no labels": (lambda: fit(classifier(), y=None), "Pass `y`"),
    "text labels": (lambda: fit(classifier(), y=np.array([*"abcabc"])), "'a'. .*StringLookup"),
    "numbers as text": (lambda: fit(classifier(), X.astype(str)), "got text. .*astype"),
    "None in the data": (lambda: fit(classifier(), np.where(X > 0.5, None, X)), "Fill or drop"),
    "rows of unequal length": (lambda: fit(classifier(), [[1, 2], [3]], [0, 1]), "pad_sequences"),
    "a list of rows": (lambda: fit(classifier(), list(X)), r"got 8 in x, 6 in y\. .* np\.stack"),
    "a Dataset with no batches": (
        lambda: fit(classifier(), keras.data.Dataset.from_tensor_slices((X, LABELS)), None),
        r"dataset\.batch\(32\)",
    ),
    "not compiled": (lambda: fit(keras.Sequential([layers.Dense(1)])), r"call compile\(\)"),
    "no loss": (lambda: fit(classifier(loss=None)), "pass one to compile"),
    "not built": (
        lambda: keras.Sequential([layers.Dense(1)]).save_weights("unbuilt.weights.h5"),
        "not built.* Call it on some data",
    ),
    "no validation to monitor": (
        lambda: fit(classifier(), callbacks=[keras.callbacks.EarlyStopping()]),
        "Give fit validation_data",
    ),
    "a layer's class": (lambda: stack(layers.Flatten), "Call the class"),
    "a callback's class": (
        lambda: fit(classifier(), callbacks=[keras.callbacks.EarlyStopping]),
        "Call the class",
    ),
    "layers that are not in a list": (
        lambda: keras.Sequential(layers.Dense(2), layers.Dense(1)),
        "in one list",
    ),
    "a layer that was not called": (lambda: layers.Dense(1)(layers.Dense(2)), "Call that layer"),
    "another Input": (
        lambda: keras.Model(Input((3,)), layers.Dense(1)(Input((3,)))),
        "the same Input",
    ),
    "a misspelt loss": (
        lambda: classifier(loss="categorical_cross_entropy"),
        "Did you mean 'categorical_crossentropy'",
    ),
}
# A constructor's own frames stay, since nothing wraps it.
IN_CONSTRUCTORS = {
    "a tensor for a layer's options": (lambda: layers.Flatten(Input((3,))), r"Flatten\(...\)\(x\)"),
    "arrays for a loss's options": (lambda: keras.losses.MeanSquaredError(X, X), "then call it"),
    "a misspelt option": (lambda: layers.Dense(1, activaton="relu"), "Did you mean 'activation'"),
    "a misspelt activation": (lambda: layers.Dense(1, "Relu"), "Did you mean 'relu'"),
}


@pytest.mark.parametrize("name", MISTAKES | IN_CONSTRUCTORS)
def test_a_mistake_is_explained_briefly(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mistake, explanation = (MISTAKES | IN_CONSTRUCTORS)[name]
    with pytest.raises(LayerkitError, match=explanation) as caught:
        mistake()
    report = "".join(traceback.format_exception(caught.value))
    assert report.count("Traceback") == 1 and "\n" not in str(caught.value)
    assert report.count(f'File "{PACKAGE_FOLDER}') <= (3 if name in IN_CONSTRUCTORS else 0)


def test_nan_in_the_data_is_found():
    with pytest.warns(LayerkitWarning, match="x holds NaN or infinite values, first in row 3"):
        fit(classifier(), np.where(X > 0.5, np.nan, X))
