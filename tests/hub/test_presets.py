"""Reading a preset's files: their forms, their faults, and the Hub's cache."""

import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants, errors as hub_errors
from safetensors.numpy import load_file, save_file

import layerkit as lk
from layerkit import errors, hub
from tests.hub.presets import TEXTS, task_of, write_files

COMMIT = "a" * 40


def edit_weights(folder, edit):
    tensors = load_file(folder / "model.safetensors")
    save_file(edit(dict(tensors)), folder / "model.safetensors")
    return folder


def weights_of(folder):
    return hub.Backbone.from_preset(folder).get_weights()


def assert_equal_weights(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(one, other)


def test_shards_in_small_chunks(preset, monkeypatch):
    wanted = weights_of(folder := preset("gpt2"))
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    shards = {name: f"part-{number % 3}.safetensors" for number, name in enumerate(tensors)}
    for file in set(shards.values()):
        save_file({name: tensors[name] for name in shards if shards[name] == file}, folder / file)
    write_files(folder, {"model.safetensors.index.json": {"weight_map": shards}})
    monkeypatch.setattr("layerkit.hub.presets.weights._CHUNK_BYTES", 200)
    assert_equal_weights(weights_of(folder), wanted)


def test_float16(preset):
    folder = preset("llama")
    wanted = [x.astype("float16") for x in weights_of(folder)]
    edit_weights(folder, lambda tensors: {k: x.astype("float16") for k, x in tensors.items()})
    assert_equal_weights(weights_of(folder), wanted)


def test_bfloat16(preset):
    wanted = [(x.view("uint32") >> 16 << 16).view("float32") for x in weights_of(preset("llama"))]
    folder = edit_weights(
        preset("llama"),
        lambda t: {k: (x.view("uint32") >> 16).astype("uint16") for k, x in t.items()},
    )
    content = (file := folder / "model.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = content[8:end].replace(b'"U16"', b'"BF16"')
    file.write_bytes(len(header).to_bytes(8, "little") + header + content[end:])
    assert_equal_weights(weights_of(folder), wanted)


def test_older_names_and_a_tied_table_under_the_heads_name(preset):
    def aged(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    for name, rename in (
        ("masked_lm", aged),
        ("gpt2", lambda name: name.replace("transformer.wte", "lm_head")),
    ):
        wanted = weights_of(folder := preset(name))
        edit_weights(folder, lambda t, rename=rename: {rename(k): x for k, x in t.items()})
        assert_equal_weights(weights_of(folder), wanted)


def test_files_from_windows(preset, load):
    wanted, folder = load("roberta").predict(TEXTS), preset("roberta")
    for name in ("config.json", "vocab.json", "merges.txt"):
        content = (folder / name).read_text("utf-8").replace("\n", "\r\n")
        (folder / name).write_bytes(content.encode("utf-8-sig"))
    np.testing.assert_array_equal(hub.TextClassifier.from_preset(folder).predict(TEXTS), wanted)


@pytest.mark.parametrize(
    ("name", "config", "words"),
    [
        ("bert", {"model_type": "t5"}, "model_type='t5'.*only 'bert'"),
        ("bert", {"model_type": None}, "model_type in .* is missing"),
        ("bert", {"position_embedding_type": "relative_key"}, "position_embedding_type='rel"),
        ("bert", {"hidden_act": "xielu"}, "hidden_act='xielu'"),
        ("bert", {"auto_map": {"AutoModel": "mine.Model"}}, "code, which layerkit never runs"),
        ("bert", {"hidden_size": "16"}, "hidden_size in .*config.json must be a whole number"),
        ("bert", {"num_attention_heads": 3}, "3 heads must divide"),
        ("bert", {"num_hidden_layers": 2}, "lacks weights.*'encoder.layer.1.attention"),
        ("bert", {"num_hidden_layers": 10**6}, "at most 1000"),
        ("bert", {"vocab_size": 271}, r"word_embeddings.weight' .* shape \(270, 16\)"),
        ("bert", {"vocab_size": 2**30}, "past the limit"),
        ("gpt2", {"n_layer": 1}, "no place for: 'transformer.h.1"),
        ("gpt2", {"tie_word_embeddings": False}, "lacks weights.*'lm_head.weight'"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("llama", {"rope_scaling": {"rope_type": "longrope"}}, "rope_type='longrope'"),
        ("llama", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("llama", {"num_beams": 4}, "num_beams=4.*Pass a `sampler`"),
        ("linear", {"mlp_bias": False}, "no place for: .*mlp.*bias"),
        ("timm_resnet", {"architecture": "efficientnet_b0"}, "architecture='efficientnet_b0'"),
        ("timm_resnet", {"architecture": "resnetv2_50"}, "architecture='resnetv2_50'"),
    ],
)
def test_a_config_that_cannot_be_followed(name, config, words, preset):
    with pytest.raises(errors.LayerkitError, match=words):
        task_of(name).from_preset(preset(name, **config))


def module(path, kind="sentence_transformers.models.Transformer"):
    return {"path": path, "type": kind}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"model.safetensors": "short"}, "model.safetensors is damaged"),
        ({"config.json": "{"}, "config.json is damaged"),
        ({"config.json": "[]"}, "must be a JSON object"),
        ({"config.json": None}, "has no config.json"),
        ({"tokenizer.json": {"model": 3}}, "tokenizer of .* is damaged"),
        ({"vocab.txt": None}, "has no tokenizer.json"),
        ({"model.safetensors": None, "pytorch_model.bin": "x"}, "only as a pickle"),
        (
            {
                "model.safetensors": None,
                "model.safetensors.index.json": {"weight_map": {"w": "../w"}},
            },
            "'../w', which would lie outside it",
        ),
        ({"modules.json": [module("/elsewhere")]}, "would lie outside it"),
        ({"modules.json": [module("", "mine.Transformer")]}, "type='mine.Transformer'"),
        ({"modules.json": [module("")]}, "not a Transformer and a Pooling"),
        ({"1_Pooling/config.json": {"pooling_mode": "median"}}, "pooling_mode must be one of"),
    ],
)
def test_a_faulty_file(files, words, preset):
    folder = preset("bert")
    write_files(folder, {name: content for name, content in files.items() if content})
    for name in (name for name, content in files.items() if content is None):
        (folder / name).unlink()
    with pytest.raises(errors.LayerkitError, match=words):
        hub.TextEmbedder.from_preset(folder)


def test_a_cut_file_and_integer_weights(preset):
    file = preset("bert") / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(errors.CheckpointError, match="is damaged"):
        weights_of(file.parent)
    folder = edit_weights(preset("bert"), lambda t: {k: x.astype("int8") for k, x in t.items()})
    with pytest.raises(errors.UnsupportedError, match="is I8"):
        weights_of(folder)


@pytest.mark.parametrize(
    ("task", "name", "words"),
    [
        ("TextClassifier", "bert", "no head for SequenceClassification. Pass num_classes"),
        ("TextClassifier", "vit", "a model of images"),
        ("ImageClassifier", "bert", "a model of text"),
        ("CausalLM", "bert", "cannot generate"),
    ],
)
def test_a_preset_for_another_task(task, name, words, preset):
    with pytest.raises(errors.ArgumentError, match=words):
        getattr(hub, task).from_preset(preset(name))


def test_a_head_for_tokens_is_not_taken_for_one_for_texts(preset):
    folder = preset("bert_classifier", architectures=["BertForTokenClassification"])
    with pytest.raises(errors.ArgumentError, match="no head"):
        hub.TextClassifier.from_preset(folder)


def test_a_name_without_its_scheme_or_with_a_path():
    with pytest.raises(FileNotFoundError, match="hf://OWNER/NAME"):
        hub.Tokenizer.from_preset("owner/name")
    with pytest.raises(errors.ArgumentError, match="expected hf://OWNER/NAME"):
        hub.Tokenizer.from_preset("hf://owner/name@../../x")


class FakeHub:
    """The three calls of the client, over a folder. With a `fault`, each raises it."""

    def __init__(self, source, cache):
        self.source, self.cache = source, cache / "models--owner--name"
        self.snapshot, self.calls, self.fault = self.cache / "snapshots" / COMMIT, [], None

    def hf_hub_download(self, repository, name, revision):
        self.calls.append(name)
        if self.fault:
            raise self.fault
        (self.snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self.source / name, self.snapshot / name)

    def snapshot_download(self, repository, revision, allow_patterns):
        self.hf_hub_download(repository, *allow_patterns, revision)
        write_files(self.cache, {f"refs/{revision}": COMMIT})
        return self.snapshot

    def model_info(self, repository, revision, timeout):
        self.calls.append("listing")
        if self.fault:
            raise self.fault
        names = [x.relative_to(self.source).as_posix() for x in self.source.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])


@pytest.fixture
def fake(preset, tmp_path, monkeypatch):
    made = FakeHub(preset("bert"), tmp_path / "cache")
    write_files(made.source, {"pytorch_model.bin": "never wanted"})
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    for name in ("hf_hub_download", "snapshot_download", "model_info"):
        monkeypatch.setitem(vars(huggingface_hub), name, getattr(made, name))
    return made


def embedded():
    return lk.hub.TextEmbedder.from_preset("hf://owner/name").predict(TEXTS)


def test_a_model_is_downloaded_once_and_then_asks_nothing(fake, load):
    np.testing.assert_array_equal(wanted := embedded(), load("bert").predict(TEXTS))
    assert "model.safetensors" in fake.calls and "pytorch_model.bin" not in fake.calls
    fake.calls.clear()
    np.testing.assert_array_equal(embedded(), wanted)
    assert fake.calls == []


def test_another_clients_cache_serves_offline_unless_the_pooling_is_unknown(fake, tmp_path):
    wanted, fake.fault = embedded(), ConnectionError("no network")
    shutil.rmtree(tmp_path / "assets")
    np.testing.assert_array_equal(embedded(), wanted)
    (fake.snapshot / "modules.json").unlink()
    with pytest.raises(errors.DataFileError, match=r"no modules.json .* cannot be reached"):
        embedded()


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (hub_errors.GatedRepoError, "is gated.*HF_TOKEN"),
        (hub_errors.RepositoryNotFoundError, "the Hub has no hf://owner/name"),
        (hub_errors.RevisionNotFoundError, "no such revision"),
        (ConnectionError, "not in the cache, and cannot be downloaded"),
    ],
)
def test_a_model_that_cannot_be_had(kind, words, fake):
    fake.fault = kind.__new__(kind)
    with pytest.raises(errors.DataFileError, match=words):
        embedded()
