"""Runs each example in its quick mode, and checks what came of it."""

import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
from tests.hub.presets import write_preset

FOLDER = Path(__file__).parent.parent / "examples"

# What must hold of an example's global variables `g` and its printed `text` when it ends.
OUTCOMES = {
    "clip_gradient": lambda g, text: (
        g["plain_loss"] == g["clipped_loss"]
        and not np.isfinite(g["plain"]).all()
        and np.linalg.norm(g["clipped"]) == pytest.approx(1)
    ),
    "custom_loop": lambda g, text: g["accuracy"] > 0.9,
    "debugging": lambda g, text: (
        "layer 'sequential/root' made a NaN" in text
        and "(sqrt)" in text
        and g["profile"].by_op["matmul"].calls > 0
        and g["loss"] < np.log(10)
    ),
    "export_onnx": lambda g, text: g["accuracy"] > 0.85 and g["difference"] < 1e-5,
    "fashion_mnist": lambda g, text: g["accuracy"] > 0.85 and g["digest"][:16] in text,
    "fine_tune": lambda g, text: (
        g["accuracy"] > 0.9 and 2 < len(g["model"].trainable_weights) < len(g["base"].weights) / 10
    ),
    "gan": lambda g, text: g["accuracy"] > 0.8 and g["picture"].stat().st_size > 1000,
    "language_model": lambda g, text: g["perplexity"] < 2 and " plus " in g["sample"],
    "line_search": lambda g, text: np.allclose(g["x"], 1),
    "lora": lambda g, text: (
        g["losses"][-1] < g["losses"][0] and g["served"].class_names[1] == "positive"
    ),
    "pandas_table": lambda g, text: (
        g["scores"]["auc"] > 0.85 and g["new"].risk[0] > 0.5 > g["new"].risk[1]
    ),
    "quickstart": lambda g, text: g["accuracy"] >= 0.97,
    "resnet": lambda g, text: g["accuracy"] > 0.9,
    "semantic_search": lambda g, text: (
        np.allclose(np.linalg.norm(g["index"], axis=1), 1)
        and g["documents"][g["scores"].argmax()] in text.splitlines()[-2]
    ),
    "transformer": lambda g, text: g["accuracy"] > 0.9,
    "tree_network": lambda g, text: g["accuracy"] > 0.85,
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, threads):
    def run(name, *flags):
        path = str(FOLDER / f"{name}.py")
        monkeypatch.chdir(tmp_path)
        if '"--preset"' in Path(path).read_text("utf-8"):  # in place of a download
            flags = (*flags, "--preset", str(write_preset(tmp_path / "preset", "bert")))
        monkeypatch.setattr(sys, "argv", [path, "--quick", *flags])
        lk.utils.clear_session()
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            variables = runpy.run_path(path, run_name="__main__")
        return variables, capsys.readouterr().out

    return run


def results(variables):
    """The bytes of an example's tensors and of its model's weights."""
    tensors = [value for value in variables.values() if type(value) is lk.Tensor]
    weights = variables["model"].weights if "model" in variables else []
    assert tensors or weights
    return [np.asarray(value).tobytes() for value in [*tensors, *weights]]


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.py")))
def test_outcome_and_the_same_bits_when_eager(name, run):
    assert name in OUTCOMES, "each example needs a line in OUTCOMES"
    variables, text = run(name)
    assert OUTCOMES[name](variables, text), text
    if '"--eager"' in (FOLDER / f"{name}.py").read_text("utf-8"):
        assert results(run(name, "--eager")[0]) == results(variables)


def test_the_gan_goes_on_exactly_from_an_earlier_checkpoint(run):
    unbroken, _ = run("gan")
    Path(unbroken["manager"].latest_checkpoint).unlink()
    resumed, text = run("gan")
    assert "from step 40" in text
    assert resumed["samples"].tobytes() == unbroken["samples"].tobytes()


def test_the_digest_does_not_depend_on_threads(run):
    one, two = (run("fashion_mnist", "--threads", count)[0]["digest"] for count in "12")
    assert one == two
