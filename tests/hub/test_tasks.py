"""What the tasks take, how they train, and that padding and compiling change nothing."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import layerkit as lk
from layerkit import errors, hub
from layerkit.core.trackable import find_all
from layerkit.hub.layers.packing import bucket
from tests.hub.presets import CHAT, PAIRS, TEXTS, images

MIXED = [" ".join(["the cat", "a dog"][n % 2] for n in range(3 * k % 17)) for k in range(64)]
ANIMALS, LABELS = ["the cat", "a dog and", "cat", "the dog the"] * 4, [0, 1] * 8


@pytest.mark.parametrize("name", ["every_pooling", "prompted", "roberta", "llama_embedder"])
def test_a_text_gives_the_same_bits_in_any_batch(name, load):
    model = load(name)
    alone = np.concatenate([model.predict(text) for text in TEXTS])
    for together in (
        model.predict(TEXTS * 30, verbose=0)[-4:],
        model.predict(TEXTS, batch_size=3, verbose=0),
        model.predict(lk.data.Dataset.from_tensor_slices(TEXTS).batch(3), verbose=0),
        model.predict(model.preprocessor(TEXTS)),
        model.predict_on_batch(TEXTS),
        model(TEXTS),
    ):
        np.testing.assert_array_equal(together, alone)


def test_texts_of_many_lengths_stay_compiled(load):
    model = load("bert")
    first = [model.predict([text]) for text in MIXED]
    for _ in range(3):
        np.testing.assert_array_equal(model.predict(MIXED, 5, verbose=0), np.concatenate(first))
    lines = model.explain().partition("predict_step")[2].strip().splitlines()
    assert 3 < len(lines) <= 12 and all("compiled for" in line for line in lines)


def test_buckets_hold_their_size_and_waste_little():
    for size in range(1, 3000):
        assert size <= bucket(size) < 1.5 * size + 1 and size <= bucket(size, 8) <= 1.125 * size
    assert len({bucket(size, least_step=8) for size in range(513)}) == 12


def test_the_forms_of_texts_and_pairs(load):
    model = load("bert_classifier")
    wanted, (firsts, seconds) = model.predict(PAIRS), map(list, zip(*PAIRS))
    for given in ((firsts, seconds), np.array(PAIRS), pd.DataFrame(PAIRS), [*map(list, PAIRS)]):
        np.testing.assert_array_equal(model.predict(given), wanted)
    np.testing.assert_array_equal(model.predict((firsts[:2], seconds[:2])), wanted[:2])
    wanted = model.predict(TEXTS)
    for given in (tuple(TEXTS), pd.Series(TEXTS), [text.encode() for text in TEXTS]):
        np.testing.assert_array_equal(model.predict(given), wanted)
    assert model.predict([]).shape == (0, 3)
    assert model.predict(["\ud800 a", b"\xff"]).shape == (2, 3)
    assert model.class_names == ["no", "maybe", "yes"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["a", None], "expected text, got the NoneType"),
        ([("a", "b", "c")], "texts or of pairs"),
        (np.ones((2, 5), "int32"), 'expected a dict with "token_ids"'),
        ({"token_ids": np.ones((1, 49), "int32")}, "at most 48 tokens"),
    ],
)
def test_bad_texts(given, words, load):
    with pytest.raises(errors.ArgumentError, match=words):
        load("bert_classifier").predict(given)


def test_sequence_length(load):
    short = load("bert", sequence_length=4)
    np.testing.assert_array_equal(short.predict("the cat and a dog"), short.predict("the cat"))
    with pytest.raises(errors.ArgumentError, match="takes at most 48"):
        load("bert", sequence_length=49)
    with pytest.raises(errors.ArgumentError, match="room only for special tokens"):
        load("bert", sequence_length=2).predict("a")


def test_an_embedders_prompts_and_options(load):
    model = load("prompted")
    named = model.predict(TEXTS, prompt_name="document")
    assert not np.allclose(named, model.predict(TEXTS))
    model.preprocessor.prompt = "d: "
    np.testing.assert_array_equal(model.predict(TEXTS), named)
    with pytest.raises(errors.ArgumentError, match="one of 'query', 'document'"):
        model.predict(TEXTS, prompt_name="passage")
    plain = load("bert").predict(["a cat the"])
    np.testing.assert_array_equal(load("bert").predict(["the"], prompt="a cat "), plain)
    np.testing.assert_array_equal(load("bert", truncate_dim=5).predict(["a cat the"]), plain[:, :5])


def test_num_classes_replaces_only_a_last_layer_of_another_size(load):
    published = load("distilbert")
    np.testing.assert_array_equal(load("distilbert", num_classes=3)(TEXTS), published(TEXTS))
    new = load("distilbert", num_classes=5)
    assert (
        new(TEXTS).shape == (4, 5) and new.class_names is None and np.any(new.output_dense.kernel)
    )
    np.testing.assert_array_equal(new.pooled_dense.kernel, published.pooled_dense.kernel)


def tuned(folder, **options):
    lk.utils.set_random_seed(0)
    model = hub.TextClassifier.from_preset(folder, num_classes=2)
    model.backbone.enable_lora(2)
    model.compile(lk.optimizers.Adam(0.03), **options)
    return model


def test_lora_learns_keeps_the_rest_and_is_the_same_compiled(preset):
    model, eager = tuned(preset("bert")), tuned(preset("bert"), run_eagerly=True)
    frozen = [(weight, weight.numpy()) for weight in model.non_trainable_weights]
    assert [weight.name for weight in model.backbone.trainable_weights] == 2 * [
        *("bias", "lora_kernel_a", "lora_kernel_b")
    ]
    for each in (model, eager):
        each.fit(ANIMALS, LABELS, 8, epochs=15, shuffle=False, verbose=0)
    assert model.evaluate(ANIMALS, LABELS, verbose=0)[1] == 1
    assert "compiled for" in model.explain().partition("test_step")[0]
    np.testing.assert_array_equal(model.predict(TEXTS), eager.predict(TEXTS))
    assert all((weight.numpy() == value).all() for weight, value in frozen)


def test_lora_training_goes_on_exactly_from_a_file(preset, tmp_path):
    model = tuned(preset("mpnet"))
    model.fit(ANIMALS, LABELS, 8, validation_data=(PAIRS, [0, 1, 0]), verbose=0)
    model.save(tmp_path / "tuned.keras")
    loaded = lk.models.load_model(tmp_path / "tuned.keras")
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    for each in (model, loaded):
        each.fit(ANIMALS, LABELS, 8, verbose=0)
    np.testing.assert_array_equal(loaded.predict(TEXTS), model.predict(TEXTS))


def test_packing_changes_no_gradient(load):
    features = {key: np.array(x) for key, x in load("roberta").preprocessor(TEXTS).items()}
    models = [load("roberta", dropout=0) for _ in range(2)]
    for model in models:
        model.backbone.enable_lora(2, ["query", "key", "down", "token_embedding"])
        for layer in find_all(model, lk.layers.Dropout):
            layer.rate = 0
        model.set_weights(models[0].get_weights())
        model.compile(lk.optimizers.SGD(1.0))
    models[0].train_on_batch(TEXTS, np.array([0, 1, 2, 0]))
    models[1].train_step((lk.tree.map_structure(lk.tensor, features), lk.tensor([0, 1, 2, 0])))
    for packed, padded in zip(*(model.get_weights() for model in models)):
        np.testing.assert_allclose(packed, padded, atol=1e-5)


def test_enable_lora_refuses_unknown_names_and_a_second_time(load):
    backbone = load("bert").backbone
    with pytest.raises(errors.ArgumentError, match=r"no layer 'q_proj'.*'query'"):
        backbone.enable_lora(2, ["q_proj"])
    assert not backbone.non_trainable_weights
    backbone.enable_lora(2)
    with pytest.raises(errors.StateError, match="already"):
        backbone.enable_lora(2)


@pytest.mark.parametrize(
    ("options", "targets", "metric"),
    [
        ({"num_classes": 1}, [0.5, 2], "loss"),
        ({"num_classes": 2, "activation": "softmax"}, [0, 1], "accuracy"),
        (
            {"num_classes": 2, "problem_type": "multi_label_classification"},
            [[0, 1], [1, 1]],
            "binary_accuracy",
        ),
    ],
)
def test_fit_compiles_with_a_loss_that_suits_the_head(options, targets, metric, preset):
    model = hub.TextClassifier.from_preset(preset("masked_lm"), **options)
    before = model.evaluate(PAIRS[:2], targets, verbose=0, return_dict=True)
    model.fit(tuple(map(list, zip(*PAIRS[:2]))), targets, epochs=5, verbose=0)
    assert metric in before
    assert model.evaluate(PAIRS[:2], targets, verbose=0, return_dict=True)["loss"] < before["loss"]


def test_an_embedder_trains_with_a_loss_of_ones_own(load):
    model, targets = load("projected"), np.eye(4, 6)
    model.compile(lk.optimizers.Adam(0.01), "mse")
    losses = model.fit(TEXTS, targets, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2


def test_a_task_is_a_layer_of_a_model_that_takes_strings(load, tmp_path):
    model = lk.Sequential([lk.Input((), dtype="string"), load("bert"), lk.layers.Dense(2)])
    model.compile("adam", "mse")
    model.fit(TEXTS, np.ones((4, 2)), verbose=0)
    model.save(tmp_path / "model.keras")
    loaded = lk.models.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded.predict(TEXTS), model.predict(TEXTS))


def test_a_language_models_loss_is_the_mean_over_real_tokens(load):
    model, texts = load("llama"), ["the cat and the cat and", "a"]
    end, terms = model.preprocessor.tokenizer.end_token_id, []
    for text in texts:
        ids = np.array([0, *model.preprocessor.tokenizer(text), end])
        logs = lk.ops.log_softmax(model({"token_ids": ids[None, :-1]}))[0].numpy()
        terms += list(-logs[np.arange(len(logs)), ids[1:]])
    assert model.evaluate(texts, verbose=0)[0] == pytest.approx(np.mean(terms), rel=1e-5)
    padded = model.evaluate(*model.preprocessor(texts)[:2], verbose=0)
    assert padded[0] == pytest.approx(np.mean(terms), rel=1e-5)
    with pytest.raises(errors.ArgumentError, match="pass no `y`"):
        model.evaluate(texts, [0, 1], verbose=0)


def test_a_language_model_learns_a_reply_and_where_to_stop(load):
    lk.utils.set_random_seed(0)
    model = load("llama")
    _, targets, counted = model.preprocessor([CHAT])
    targets, counted = np.ravel(targets), np.ravel(counted)
    assert [*targets[counted]].count(2) == 2 and 0 not in targets  # no start or end is doubled
    model.generate("the", 8)  # so that a step is compiled before there is LoRA
    model.backbone.enable_lora(4, ["query", "value", "up", "down", "token_embedding"])
    model.compile(lk.optimizers.Adam(0.03), sampler="greedy")
    model.fit(["the cat and a cat"] * 2, epochs=80, verbose=0)
    assert model.generate("the") == "the cat and a cat"
    assert np.isfinite(model.fit([CHAT, CHAT[:1]], verbose=0).history["loss"]).all()


def test_the_forms_of_images(load):
    model, (large, small) = load("resnet"), images()
    wanted = model.predict([large, small])
    np.testing.assert_array_equal(model.predict(large[None]), wanted[:1])
    np.testing.assert_array_equal(model.predict(small), wanted[1:])
    pictures = [Image.fromarray(large).convert("RGBA"), Image.fromarray(small)]
    np.testing.assert_array_equal(model.predict(pictures), wanted)
    np.testing.assert_allclose(model.predict(large[None].astype("float32")), wanted[:1], atol=0.05)
    grey = model.predict([large[..., 0], large[..., :1], large[..., [0, 0, 0]]])
    np.testing.assert_array_equal(grey, grey[[2, 2, 2]])
    with pytest.raises(errors.ShapeError, match="height, width, channels"):
        model.predict(large.transpose(2, 0, 1)[None])


def test_an_image_of_the_models_size_is_only_scaled(preset):
    converter, image = hub.ImageConverter.from_preset(preset("resnet")), images()[0][None, :32, :32]
    wanted = (image / 255 - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.25]
    np.testing.assert_allclose(converter(image), wanted, atol=1e-6)


@pytest.mark.parametrize("name", ["vit", "resnet"])
def test_an_image_classifier_learns_with_lora(name, load):
    lk.utils.set_random_seed(0)
    model, given = load(name, num_classes=2), [images()[0] // 4, images()[1]] * 2
    model.backbone.enable_lora(2)
    assert {weight.name for weight in model.backbone.trainable_weights} <= {
        *("bias", "lora_kernel_a", "lora_kernel_b")
    }
    model.compile(lk.optimizers.Adam(0.03))
    model.fit(given, [0, 1] * 2, epochs=20, verbose=0)
    assert model.evaluate(given, [0, 1] * 2, verbose=0)[1] == 1
    assert len(lk.models.clone_model(model).trainable_weights) == len(model.trainable_weights)


def test_a_file_serves_alone_in_a_new_process(load, tmp_path):
    model = load("llama")
    model.compile(sampler=hub.samplers.TopKSampler(3, seed=1))
    model.save(tmp_path / "model.keras")
    program = (
        "import sys, layerkit; print(layerkit.models.load_model(sys.argv[1]).generate('a', 9))"
    )
    command = [sys.executable, "-W", "error", "-X", "utf8", "-c", program, tmp_path / "model.keras"]
    assert (
        subprocess.check_output(command, encoding="utf-8").strip() == model.generate("a", 9).strip()
    )
