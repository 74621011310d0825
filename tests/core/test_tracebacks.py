import os
import re
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.core.errors import PACKAGE_FOLDER, ShapeError

X = np.ones((4, 3), "float32")
PAGE = Path(__file__).parents[2] / "docs" / "debugging.md"


def frames_of(action, kind):
    with pytest.raises(kind) as caught:
        action()
    assert caught.type is kind
    frames = traceback.extract_tb(caught.value.__traceback__)[1:]
    if sys.version_info < (3, 11) and lk.config.is_traceback_filtering_enabled():
        # There, `raise` puts back the one frame through which the error left layerkit.
        own = [frame for frame in frames if frame.filename.startswith(PACKAGE_FOLDER)]
        frames = [frame for frame in frames if frame not in own[:1]]
    return [frame.name for frame in frames]


def fail(*_):
    return {}["missing"]


class Failing(lk.Layer):
    def call(self, x):
        return fail()


def fit(layer, loss="mse", callbacks=None):
    model = lk.Sequential([lk.layers.Dense(3), layer])
    model.compile("sgd", loss)
    model.fit(X, X, callbacks=callbacks, verbose=0)


@pytest.mark.parametrize(
    ("action", "frames"),
    [
        (lambda: fit(Failing()), ["fit", "call", "fail"]),
        (lambda: fit(lk.layers.Identity(), fail), ["fit", "fail"]),
        (
            lambda: fit(lk.layers.Identity(), "mse", lk.callbacks.LambdaCallback(fail)),
            ["fit", "fail"],
        ),
        (lambda: Failing()(X), ["call", "fail"]),
        (lambda: lk.Sequential([Failing()]).predict(X), ["call", "fail"]),
        (lambda: lk.function(fail)(X), ["fail"]),
        (lambda: list(lk.data.Dataset.range(2).map(fail)), ["fail"]),
    ],
)
def test_all_of_the_users_frames_stay_and_no_other(action, frames):
    assert frames_of(action, KeyError) == ["<lambda>", *frames]


def test_filtering_can_be_turned_off_and_on():
    def mistake():
        ops.matmul(X, X)

    lk.config.disable_traceback_filtering()
    try:
        assert not lk.config.is_traceback_filtering_enabled()
        assert "apply" in frames_of(mistake, ShapeError)
    finally:
        lk.config.enable_traceback_filtering()
    assert frames_of(mistake, ShapeError) == ["mistake"]


def test_an_error_that_the_user_was_handling_is_still_shown():
    class Retrying(lk.Layer):
        def call(self, x):
            try:
                return fail()
            except KeyError:
                return ops.matmul(x, x)

    with pytest.raises(ShapeError) as caught:
        Retrying()(X)
    report = "".join(traceback.format_exception(caught.value))
    assert "KeyError: 'missing'" in report and "in fail" in report


def test_a_function_that_catches_an_error_is_still_compiled():
    @lk.function
    def product(x):
        try:
            return ops.matmul(x, x)
        except ShapeError:
            return x * x

    for _ in range(4):
        product(X)
    assert "compiled" in product.explain() and "eager" not in product.explain()


@pytest.mark.parametrize("setting", ["", "off"])
def test_a_shape_error_prints_as_in_the_manual_unless_filtering_is_off(setting, tmp_path):
    program, shown = re.findall(r"```\w+\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[:2]
    (script := tmp_path / "train.py").write_text(program)
    environment = {**os.environ, "LAYERKIT_TRACEBACK_FILTERING": setting}
    command = [sys.executable, "-m", "layerkit", "run", script]
    printed = subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    def words(text):  # less the marks under a line, which vary with Python's version
        return re.sub(r"[~^]", "", text.replace(str(script), script.name)).split()

    assert words(printed)[-30:] == words(shown)[-30:]
    assert (words(printed) == words(shown)) == (not setting)
