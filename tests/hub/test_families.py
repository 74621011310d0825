"""Every family gives what its own library gives, and gives it again from a saved file."""

import io
import pickle

import numpy as np
import pytest

import layerkit as lk
from tests.hub import presets
from tests.hub.presets import JOBS, TEXTS, assert_same, outputs_of


@pytest.mark.parametrize("name", JOBS)
def test_outputs_are_the_librarys(name, load):
    assert_same(outputs_of(load(name), JOBS[name]), presets.recorded()[name]["outputs"])


@pytest.mark.parametrize(
    "name",
    ["projected", "prompted", "mpnet", "distilbert", "roberta", "gpt2", "llama3", "vit", "resnet"],
)
def test_a_file_holds_the_whole_task(name, load):
    load(name).save(file := io.BytesIO())
    file.seek(0)
    assert_same(
        outputs_of(lk.models.load_model(file), JOBS[name]), presets.recorded()[name]["outputs"]
    )


@pytest.mark.parametrize("name", ["bert", "gpt2", "basic_resnet"])
def test_a_pickle_holds_the_whole_task(name, load):
    wanted = outputs_of(model := load(name), JOBS[name])
    assert_same(outputs_of(pickle.loads(pickle.dumps(model)), JOBS[name]), wanted)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("bert", "BertBackbone"),
        ("distilbert", "DistilBertBackbone"),
        ("xlm_roberta", "XLMRobertaBackbone"),
        ("mpnet", "MPNetBackbone"),
        ("gpt2_untied", "GPT2Backbone"),
        ("llama", "LlamaBackbone"),
    ],
)
def test_a_backbone_serves_in_a_functional_model_and_ignores_padding(name, kind, preset):
    backbone = lk.hub.Backbone.from_preset(preset(name))
    assert type(backbone) is getattr(lk.hub, kind)
    inputs = {key: lk.Input((None,), dtype="int32") for key in ("token_ids", "padding_mask")}
    vectors = backbone(inputs)
    vectors = vectors["sequence_output"] if name == "bert" else vectors
    model = lk.Model(inputs, lk.layers.GlobalAveragePooling1D()(vectors))

    def run(*ids):
        return model({"token_ids": np.array([ids]), "padding_mask": np.array([ids]) != 9})

    for padded in (run(4, 7, 5, 9, 9), run(9, 9, 4, 7, 5)):
        np.testing.assert_allclose(padded, run(4, 7, 5), atol=1e-6)


def test_a_backbone_keeps_the_optional_parts_that_its_preset_has(preset, load):
    ids = {"token_ids": np.array([[2, 5, 3]])}
    assert "pooled_output" in lk.hub.BertBackbone.from_preset(preset("bert"))(ids)
    assert "pooled_output" not in lk.hub.BertBackbone.from_preset(preset("masked_lm"))(ids)
    by_hand = lk.hub.CausalLM(lk.hub.Backbone.from_preset(preset("llama")))
    np.testing.assert_array_equal(by_hand(ids), load("llama")(ids))
    with pytest.raises(ValueError, match="holds a LlamaBackbone, and not a BertBackbone"):
        lk.hub.BertBackbone.from_preset(preset("llama"))


def test_without_weights_the_architecture_is_the_same_and_random(preset, load):
    (folder := preset("bert_classifier")).joinpath("model.safetensors").unlink()
    new = lk.hub.TextClassifier.from_preset(folder, load_weights=False)
    assert [w.shape for w in new.weights] == [w.shape for w in load("bert_classifier").weights]
    assert np.ptp(new.predict(TEXTS), axis=0).all()


def test_float64_reaches_every_layer(preset):
    backbone = lk.hub.Backbone.from_preset(preset("llama"), dtype="float64")
    assert {weight.dtype for weight in backbone.weights} == {"float64"}
    assert backbone({"token_ids": np.array([[2, 5]])}).dtype == "float64"
